// Shows a document's page, and highlights a place on it.

import { get } from "./api.js";
import { button, fill, h, notice } from "./dom.js";

const MARGIN = 2;

export function pageViewer(document_id, version) {
  const [controls, sheet, pages] = [h(".row"), h(".sheet", h(".loading", "Loading…")), new Map()];
  let [latest, current] = [0, 1];

  /** `place` has a `page`, and a `box` in points or a `row` or `line` of text. Without one, the highlight goes. */
  async function show(place = { page: current }) {
    const [own, page] = [++latest, place.page ?? 1];
    if (!pages.has(page)) pages.set(page, get("pages", { document_id, version, page }));
    const view = await pages.get(page).catch((error) => (pages.delete(page), { error }));
    if (own !== latest) return;
    if (view.error) return fill(sheet, notice("", `It cannot be shown. ${view.error.message}`));
    current = page;
    const turn = (label, to) => to >= 1 && to <= view.pages && button(label, () => show({ page: to }));
    fill(controls, h("h2", view.pages > 1 ? `Page ${page} of ${view.pages}` : "The document"), turn("Previous page", page - 1), turn("Next page", page + 1));
    const { scrollTop } = sheet;
    fill(sheet, view.picture ? picture(view, place.box) : text(view.text, place.row ?? place.line, place.excerpt)).scrollTop = scrollTop;
    const top = sheet.querySelector(".box, mark")?.offsetTop;
    if (top < scrollTop || top > scrollTop + sheet.clientHeight - 40) sheet.scrollTop = top - sheet.clientHeight / 3;
  }

  show();
  return Object.assign(h(".card.viewer", controls, sheet), { show });
}

function picture({ picture: src, size: [width, height] }, box) {
  const share = (points, whole) => `${(100 * points) / whole}%`;
  const [left, top, right, bottom] = box ?? [];
  const style = { left: share(left - MARGIN, width), top: share(top - MARGIN, height), width: share(right - left + 2 * MARGIN, width), height: share(bottom - top + 2 * MARGIN, height) };
  return h(".picture", h("img", { src, alt: "The document's page", style: { aspectRatio: `${width} / ${height}` } }), box && h(".box", { style }));
}

function text(whole, line, excerpt) {
  const lines = whole.split(/(?<=\n|\r(?!\n))/);
  if (!line || line > lines.length) return h("pre", whole);
  const lineStart = lines.slice(0, line - 1).join("").length;
  const quoted = excerpt?.replace(/…$/, "");
  const found = quoted ? whole.indexOf(quoted, lineStart) : -1;
  const [start, length] = found < 0 ? [lineStart, lines[line - 1].length] : [found, quoted.length];
  return h("pre", whole.slice(0, start), h("mark", whole.slice(start, start + length)), whole.slice(start + length));
}
