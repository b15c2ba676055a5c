// Takes files, stores them and starts a job.

import { call, get, post, user } from "./api.js";
import { button, count, field, fill, h, href, notice } from "./dom.js";

const AT_ONCE = 6;
const MOST_NAMED = 8;
const LARGEST_FILE = 50 * 1024 * 1024;
const isClutter = (name) => /(^|\/)(\.|~\$|thumbs\.db$|desktop\.ini$|__macosx\/)/i.test(name);

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    found.push(await Promise.all(batch.map(filesIn)));
  }
  // As on the command line, an id is the path below the folder.
  const isTop = entry.fullPath.lastIndexOf("/") === 0;
  return found.flat(2).map(([path, file]) => [isTop ? path.slice(entry.fullPath.length) : path, file]);
}

/** `taken` has the files of all zones by their ids, since two files never share one. */
function zone(kind, title, hint, taken, onAdded) {
  const [list, stored] = [h(".listed"), h(".listed")];
  const own = () => [...taken].filter(([, entry]) => entry.kind === kind);
  const draw = () => {
    const ids = own().map(([id]) => id);
    const clear = button("Remove", () => (ids.forEach((id) => taken.delete(id)), draw()), "button.link");
    fill(list, ids.length > 0 && [h("strong", count(ids.length, "file")), " ", clear, ids.slice(0, MOST_NAMED).map((id) => h("", id)), ids.length > MOST_NAMED && "…"]);
  };
  const add = (files) => {
    for (const [name, file] of files.filter(([name]) => !isClutter(name))) {
      const isAnother = (other) => other && (other.file.size !== file.size || other.file.lastModified !== file.lastModified);
      let id = name;
      for (let copy = 2; isAnother(taken.get(id)); copy++) id = `${copy}/${name}`;
      taken.set(id, { kind, file });
    }
    draw();
    onAdded?.();
  };
  const onchange = () => (add([...input.files].map((file) => [file.name, file])), (input.value = ""));
  const input = h("input", { type: "file", multiple: true, name: kind, hidden: true, onchange });
  const ondrop = async ({ dataTransfer: { items, files } }) => {
    element.classList.remove("over");
    const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    add(entries.length ? (await Promise.all(entries.map(filesIn))).flat() : [...files].map((file) => [file.name, file]));
  };
  const hover = { ondragover: () => element.classList.add("over"), ondragleave: () => element.classList.remove("over") };
  const element = h(`.zone.${kind}`, { ondrop, ...hover }, h("h2", title), h("p.muted", hint), button("Choose files", () => input.click()), input, list, stored);
  element.offer = (ids) => {
    const boxes = ids.map((id) => h("label", h("input", { type: "checkbox", value: id }), id));
    fill(stored, ids.length > 0 && [h("p.muted", "Or use what is stored:"), boxes]);
  };
  element.ticked = () => [...stored.querySelectorAll(":checked")].map((box) => box.value);
  return element;
}

async function store(id, { kind, file }, labels) {
  if (file.size > LARGEST_FILE) throw new Error("A file may have at most 50 MB.");
  const [path, query] = [`documents/${encodeURIComponent(id)}`, { kind, ...(kind === "catalog" && labels) }];
  const headers = { "content-type": "application/octet-stream" };
  if (file.size <= user.signIn.largest_direct_upload) return call("PUT", path, { query, headers, body: file });
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  const sha256 = [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const address = await post("uploads", { document_id: id, sha256, bytes: file.size });
  const sent = await fetch(address.url, { method: "PUT", headers: address.headers, body: file });
  if (!sent.ok) throw new Error(`The upload was answered with ${sent.status}.`);
  return call("PUT", path, { query: { ...query, upload: sha256 } });
}

async function storeAll(taken, labels, onProgress) {
  const [waiting, versions] = [[...taken], new Map()];
  const work = async () => {
    for (let next; (next = waiting.pop()); onProgress(versions.size)) {
      const [id, entry] = next;
      const stored = await store(id, entry, labels).catch((error) => {
        waiting.length = 0;
        throw new Error(`${id}: ${error.message}`);
      });
      versions.set(id, stored.version);
    }
  };
  const failed = (await Promise.allSettled(Array.from({ length: AT_ONCE }, work))).find((one) => one.reason);
  if (failed) throw failed.reason;
  return versions;
}

export function uploadView(signal) {
  const [taken, status] = [new Map(), h("")];
  const zones = {
    invoice: zone("invoice", "Invoices", "Drop PDFs, e-invoices, scans or spreadsheets here, or a folder or ZIP file of them.", taken, () => fill(status)),
    catalog: zone("catalog", "Price lists", "CSV or Excel, with a product code or description and a price. Without one, only the sums are checked.", taken),
    contract: zone("contract", "Contracts", "Optional. As JSON, or in prose for a model or a reviewer to read.", taken),
  };
  get("references", { limit: 500 }).then(
    ({ documents }) => ["catalog", "contract"].forEach((kind) => zones[kind].offer(documents.filter((one) => one.kind === kind).map((one) => one.document_id))),
    (error) => fill(status, notice("bad", `The stored price lists cannot be listed. ${error.message}`)),
  );
  const [supplier, column] = [h("input"), h("input")];
  const start = async () => {
    if (![...taken.values()].some(({ kind }) => kind === "invoice")) return fill(status, notice("bad", "Add at least one invoice."));
    try {
      const onProgress = (done) => fill(status, `Storing ${done} of ${count(taken.size, "file")}`, h("progress", { max: taken.size, value: done }));
      const versions = await storeAll(taken, { supplier: supplier.value.trim(), price_column: column.value.trim() }, onProgress);
      const document_ids = [...versions.keys(), ...zones.catalog.ticked(), ...zones.contract.ticked()];
      const job = await post("analyses", { analysis_type: "invoice_catalog_reconciliation", document_ids, document_versions: Object.fromEntries(versions), resume: true });
      if (!signal.aborted) location.hash = href("jobs", job.job_id);
    } catch (error) {
      fill(status, notice("bad", error.message));
    }
  };
  const options = h("details", h("summary", "If a price list has no supplier column, or several price columns"), h(".row", field("Its supplier", supplier), field("Heading of the agreed prices", column)));
  return [h("h1", "Check invoices"), h(".card.stack", h(".zones", Object.values(zones)), options, status, h(".row", button("Start the check", start, "button.primary")))];
}
