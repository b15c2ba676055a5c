// Signs in, and shows the view that the address names.

import { call, get, may, user } from "./api.js";
import { button, empty, field, fill, h, href, notice } from "./dom.js";
import { jobView } from "./job.js";
import { deadLettersView, jobsView } from "./jobs.js";
import { memoryView } from "./memory.js";
import { queueView } from "./queue.js";
import { reviewView } from "./review.js";
import { spendView } from "./spend.js";
import { uploadView } from "./upload.js";

const [header, main] = [document.querySelector("header"), document.querySelector("main")];

// By the first part of the address: the name in the menu, the view, and the role that it needs.
const SECTIONS = {
  new: ["Check invoices", uploadView, "submitter"],
  reviews: ["Review queue", (signal, job, document) => (job ? reviewView(signal, job, document) : queueView())],
  jobs: ["Jobs", (signal, job, document) => (document ? reviewView(signal, job, document) : job ? jobView(signal, job) : jobsView())],
  spend: ["Spend", spendView],
  memory: ["Memory", memoryView],
  "dead-letters": ["Dead letters", deadLettersView],
};

// A view stops its timers and shortcuts when this is aborted.
let leaving = new AbortController();

function show() {
  leaving.abort();
  leaving = new AbortController();
  document.querySelector("dialog")?.close();
  if (!user.signIn) return showSignIn();
  const allowed = Object.entries(SECTIONS).filter(([, [, , role]]) => !role || may(role));
  const [wanted, ...ids] = location.hash.slice(2).split("/");
  const [current, [title, view]] = allowed.find(([name]) => name === wanted) ?? allowed[0];
  const links = allowed.map(([name, [label]]) => h("a", { href: href(name), ariaCurrent: name === current ? "page" : null }, label));
  const { workspace, role, name } = user.signIn;
  const signOut = button("Sign out", () => call("DELETE", "sign-in").then(user.onSignedOut));
  fill(header, h("strong", "Vouch"), h("nav", links), h("span.muted.push", { title: name }, `${workspace} · ${role}`), signOut);
  document.title = `${title} · Vouch`;
  try {
    fill(main, h(".stack", view(leaving.signal, ...ids.map(decodeURIComponent)))).focus({ preventScroll: true });
  } catch {
    fill(main, empty("There is no such page."));
  }
  scrollTo(0, 0);
}

function showSignIn() {
  const [key, error] = [h("input", { type: "password", name: "key", required: true, autocomplete: "current-password" }), h("")];
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      const authorization = `Bearer ${encodeURIComponent(key.value.trim())}`;
      user.signIn = await call("POST", "sign-in", { headers: { authorization } });
      show();
    } catch (cause) {
      fill(error, notice("bad", cause.message));
    }
  };
  const help = h("p.muted", "Your administrator has a key for you, or makes one with ", h("code", "vouch keys create --role reviewer"), ".");
  fill(header);
  fill(main, h("form.card.narrow.stack", { onsubmit }, h("h1", "Sign in to Vouch"), field("Key", key), error, h("button.primary", "Sign in"), help));
  key.focus();
}

user.onSignedOut = () => {
  user.signIn = null;
  show();
};
addEventListener("hashchange", show);
// A file that misses its drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
user.signIn = await get("sign-in").catch(() => null);
show();
