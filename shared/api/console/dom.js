// Builds pages from elements and text nodes alone, so that no document's text can become markup.

export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else if (value != null) element[name] = value;
  }
  return fill(element, ...rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Groups the digits of a decimal string, which never passes through a float. */
export function money(amount, currency = "") {
  if (amount == null) return "";
  const [whole, fraction] = amount.split(".");
  return `${whole.replace(/\B(?=(\d{3})+$)/g, "\u202f")}${fraction ? `.${fraction}` : ""} ${currency ?? ""}`.trim();
}

export const amounts = (byCurrency) => Object.entries(byCurrency).map(([currency, amount]) => h("", money(amount, currency)));
export const time = (at) => new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const badge = (name, text = words(name)) => h(`span.badge.${name}`, text);
export const empty = (...text) => h(".empty", text);
export const field = (label, control) => h("label", label, control);
export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const jobLink = (id) => h("a", { href: href("jobs", id) }, `Job ${id.slice(-6)}`);
export const notice = (kind, ...text) => h(`.notice${kind && `.${kind}`}`, { role: kind === "bad" ? "alert" : "status" }, text);

export function select(options, value, properties = {}) {
  const entries = options.map((option) => (Array.isArray(option) ? option : [option, words(option)]));
  return h("select", properties, entries.map(([own, text]) => h("option", { value: own, selected: own === value }, text)));
}

/** A heading that starts with `>` is that of a column of numbers. */
export function table(headings, rows) {
  const side = (index) => (headings[index].startsWith(">") ? ".number" : "");
  const head = h("tr", headings.map((text, index) => h(`th${side(index)}`, { scope: "col" }, text.replace(">", ""))));
  const body = rows.map((cells) => h("tr", cells.map((cell, index) => h(`td${side(index)}`, cell))));
  return h(".scroll", h("table", h("thead", head), h("tbody", body)));
}

/** From `start` to `end`, as shares of the track. */
export function bar(start, end, kind = "") {
  return h(".track", h(`.bar${kind}`, { style: { left: `${100 * start}%`, width: `${100 * Math.max(end - start, 0)}%` } }));
}

let toastTimer;
export function toast(text) {
  const element = fill(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 5000);
}

/** Stays disabled while it acts, and tells what went wrong. */
export function button(label, act, selector = "button") {
  const onclick = async () => {
    element.disabled = true;
    await Promise.resolve().then(act).catch((error) => toast(error.message));
    element.disabled = false;
  };
  const element = h(selector, { type: "button", onclick }, label);
  return element;
}

/** Shows what `make` gives, and until then that it is loading. `reload` keeps the old content meanwhile. */
export function loaded(make) {
  const element = h("", h(".loading", { role: "status" }, "Loading…"));
  let latest = 0;
  element.reload = async () => {
    const own = ++latest;
    const failed = (error) => notice("bad", error.message, " ", button("Try again", element.reload, "button.link"));
    const content = await make().catch(failed);
    if (own === latest) fill(element, content);
  };
  element.reload();
  return element;
}

/** One page at a time, so that a list of any length costs the same. */
export function paged(fetchPage, show) {
  const cursors = [undefined];
  const element = loaded(async () => {
    const page = await fetchPage(cursors.at(-1));
    const turn = (label, change) => button(label, () => (change(), element.reload()));
    const controls = [
      cursors.length > 1 && turn("Previous", () => cursors.pop()),
      page.next_cursor && turn("Next", () => cursors.push(page.next_cursor)),
    ];
    const position = h("span.muted", `Page ${cursors.length}`, page.total > 0 && `, with ${page.total.toLocaleString("en")} in all`);
    return [show(page), controls.some(Boolean) && h(".row", controls, position)];
  });
  element.restart = () => (cursors.splice(1), element.reload());
  return element;
}

/** `submit` runs on the primary button or Enter. The dialog stays open, with the cause, if it fails. */
export function dialog(title, content, label, submit) {
  const error = h("");
  const onsubmit = async (event) => {
    event.preventDefault();
    await Promise.resolve().then(submit).then(() => element.close(), (cause) => fill(error, notice("bad", cause.message)));
  };
  const buttons = h(".row", submit && h("button.primary", label), button(submit ? "Cancel" : "Close", () => element.close()));
  const element = h("dialog", { onclose: () => element.remove() }, h("form.stack", { onsubmit }, h("h2", title), content, error, buttons));
  document.body.append(element);
  element.showModal();
}

/** `views` are functions by their label. */
export function tabs(views) {
  const [strip, panel] = [h("nav"), h("")];
  const open = (chosen) => {
    const onclick = (label) => (event) => (event.preventDefault(), open(label));
    fill(strip, Object.keys(views).map((label) => h("a", { href: "#", onclick: onclick(label), ariaCurrent: label === chosen ? "true" : null }, label)));
    fill(panel, views[chosen](open));
  };
  open(Object.keys(views)[0]);
  return h(".card.stack", strip, panel);
}

/** Says "the line total of line 1" where a message has `items[0].line_total`. */
export function plainly(message = "") {
  const words = (_, index, name) => `${name ? `the ${name.replaceAll("_", " ")} of ` : ""}line ${Number(index) + 1}`;
  return message.replace(/\bitems\[(\d+)\](?:\.(\w+))?/g, words);
}
