// One document beside its values and the prices for them. While it is open for review, it can be decided here.

import { get, may, post } from "./api.js";
import { button, fill, h, href, jobLink, loaded, money, notice, plainly, toast } from "./dom.js";
import { Form } from "./fields.js";
import { pageViewer } from "./page.js";

const TYPING_PAUSE = 250;
const SUMS = ["line_total_mismatch", "grand_total_mismatch", "tax_mismatch"];

export function reviewView(signal, jobId, documentId) {
  const url = `analyses/${encodeURIComponent(jobId)}`;
  return loaded(async () => {
    const open = (await get(`${url}/review`)).open.sort((one, other) => (other.at_stake ?? 0) - (one.at_stake ?? 0));
    if (!documentId) {
      if (!signal.aborted) location.replace(open.length ? href("reviews", jobId, open[0].document_id) : href("jobs", jobId));
      return null;
    }
    const preview = (form) => post(`${url}/preview`, { document_id: documentId, action: "correct", corrections: form?.corrections, matches: form?.matches });
    return screen({ signal, jobId, url, documentId, open, preview }, await preview());
  });
}

function screen({ signal, jobId, url, documentId, open, preview }, first) {
  const position = open.findIndex((one) => one.document_id === documentId);
  const reading = first.invoice ?? first.contract ?? first.extracted;
  const [viewer, checks, prices] = [pageViewer(documentId, reading.document_version), h(".stack", { ariaLive: "polite" }), h("")];
  const sources = new Map();
  const source = (id) => sources.get(id) ?? sources.set(id, get("sources", { id }).catch(() => null)).get(id);
  let [checked, timer, latest, line] = [first, 0, 0, 0];

  const showPrices = async () => {
    const [own, evidence] = [line, checked.lines?.[line]];
    if (!evidence) return fill(prices);
    const quote = async (id) => h(".quote", h(".muted", id.replace(/@\d+#/, ", ").replace(/term=|&box=.*/g, "").replace(/[=_]/g, " ")), h("pre", (await source(id))?.excerpt ?? "It cannot be shown."));
    const part = async (title, ids, none) => h("", h("strong", title), ids.length ? await Promise.all(ids.map(quote)) : h("p.muted", none));
    const parts = await Promise.all([part("Catalog", evidence.catalog, "No row fits this line."), part("Contract", evidence.contract, "No clause is about its price.")]);
    if (own === line) fill(prices, h(".card", h("h2", `Agreed for line ${line + 1}`), h(".agreed", parts)));
  };
  const point = async (path) => {
    const index = path.match(/^items\[(\d+)\]/)?.[1];
    const cited = reading.citations?.[path] ?? (index ? reading.invoice?.items[index]?.source_id : reading.invoice && `${documentId}@${reading.document_version}#field=${path}`);
    if (index) (line = Number(index)), showPrices();
    viewer.show(reading.places?.[path] ?? reading.places?.[path.replace(/\.\w+$/, "")] ?? (cited && (await source(cited))) ?? undefined);
  };
  const showChecks = () => {
    const { refusal, findings = [], lines = [] } = checked;
    const addsUp = lines.length > 0 && lines.every((one) => one.adds_up) && !findings.some((one) => SUMS.includes(one.rule));
    const finding = (one) => notice(SUMS.includes(one.rule) ? "bad" : "", button(label(one), () => point(one.path), "button.link"));
    fill(checks, refusal && position >= 0 ? notice("bad", `Not ready to approve: ${plainly(refusal)}`) : addsUp && notice("good", "The lines and totals add up."), findings.slice(0, 20).map(finding));
    values.showSums?.(lines);
    showPrices();
  };
  const check = async () => {
    const own = ++latest;
    const answer = await preview(form).catch((error) => ({ ...checked, refusal: error.message }));
    if (own === latest) (checked = answer), showChecks();
  };
  const form = new Form(position >= 0 && may("reviewer"), () => (clearTimeout(timer), (timer = setTimeout(check, TYPING_PAUSE))), point);
  const values = first.invoice ? form.invoice(reading.invoice ?? {}) : first.contract ? form.contract(reading.terms) : form.object(reading.object);
  showChecks();
  point(first.findings?.[0]?.path ?? reading.problems.join().match(/items\[\d+\](\.\w+)?/)?.[0] ?? "items[0]");

  const reasons = reading.problems.length ? reading.problems : [open[position]?.reason].filter(Boolean);
  const heading = h(".row", h("h1", documentId), position >= 0 && h("span.muted", `${position + 1} of ${open.length} to review`), h("span.push", jobLink(jobId)));
  const why = reasons.length > 0 && notice("", h("strong", "Why it needs a person"), reasons.slice(0, 5).map((text) => h("p", plainly(text.replace(`${documentId}: `, "")))));
  const decided = reading.review && notice("good", `Reviewed by ${reading.review.by}`, reading.review.comment && `: ${reading.review.comment}`);
  const actions = position >= 0 && (form.isEditable ? decisionBar({ signal, jobId, url, open, position, form }) : notice("", "Only a reviewer can decide on it."));
  return h(".stack", heading, h(".review", h(".stack.evidence", viewer, prices), h(".stack", why, decided, h(".card", values), checks, actions)));
}

function label({ path, message, amount, currency }) {
  const index = path.match(/^items\[(\d+)\]/)?.[1];
  return `${index ? `Line ${Number(index) + 1}` : "Invoice"}: ${message}${amount ? ` (${money(amount, currency)})` : ""}`;
}

function decisionBar({ signal, jobId, url, open, position, form }) {
  const comment = h("input", { placeholder: "Comment", ariaLabel: "Comment", maxLength: 2000 });
  const go = (step) => (location.hash = href("reviews", jobId, open.at((position + step) % open.length).document_id));
  let isDeciding = false;
  const decide = async (isApproved) => {
    if (isDeciding) return;
    isDeciding = true;
    const { document_id } = open[position];
    const changes = isApproved && form.hasChanges ? { action: "correct", corrections: form.corrections, matches: form.matches } : { action: isApproved ? "approve" : "reject" };
    const job = await post(`${url}/review`, { decisions: [{ document_id, comment: comment.value || null, ...changes }] }).catch((error) => {
      isDeciding = false;
      throw error;
    });
    toast(`${isApproved ? "Approved" : "Rejected"} ${document_id}`);
    if (job.status === "waiting_for_review") go(1);
    else location.hash = href("jobs", jobId);
  };
  const keyed = (key, text, act, selector) => [key, button([text, h("kbd", key.toUpperCase())], act, selector)];
  const keys = new Map([
    keyed("a", "Approve", () => decide(true), "button.primary"),
    keyed("r", "Reject", () => decide(false)),
    ...(open.length > 1 ? [keyed("k", "Back", () => go(-1)), keyed("j", "Skip", () => go(1))] : []),
  ]);
  const onKey = (event) => {
    const isTyping = event.target.matches("input");
    if (event.repeat) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) keys.get("a").click();
    else if (isTyping && event.key === "Escape") event.target.blur();
    else if (!isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) keys.get(event.key.toLowerCase())?.click();
  };
  addEventListener("keydown", onKey, { signal });
  const help = h("p.muted", "Approving confirms the values, not the payment. Rejecting leaves the document out. In a field, Ctrl+Enter approves and Esc leaves it.");
  return h(".card.actions", h(".row", [...keys.values()], comment), help);
}
