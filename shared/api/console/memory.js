// Searches, corrects and deletes what is remembered.

import { call, get, may, post } from "./api.js";
import { badge, button, dialog, empty, field, fill, h, jobLink, paged, select, table, time, toast, words } from "./dom.js";
import { TYPES } from "./jobs.js";

// What a person can set, with its keys.
const SETTABLE = {
  product_match: ["supplier", "line_code", "description", "product_code"],
  column_mapping: ["supplier", "price_column"],
  approved_product_groups: ["groups"],
  exchange_rate: ["from", "to", "rate"],
  report_currency: ["currency"],
  report_format: ["format"],
  scope: ["name", "supplier", "product_group", "period", "currency"],
};
const HINTS = { groups: "Office; Tools", from: "USD", to: "EUR", rate: "0.92", currency: "EUR", format: "xlsx, csv or html", period: "last-quarter" };
const TASKS = [...Object.entries(TYPES), ...Object.keys(SETTABLE), "reviewed_document", "finding_status"];

/** Inputs for a task's keys. `read` on the result gives the value. */
function valueFields(task, value = {}) {
  const inputs = (SETTABLE[task] ?? []).map((name) => h("input", { name, placeholder: HINTS[name], value: [value[name] ?? ""].flat().join("; ") }));
  const typed = ({ name, value: text }) => [name, name === "groups" ? text.split(";").map((group) => group.trim()).filter(Boolean) : text.trim() || null];
  return Object.assign(h(".fields", inputs.map((input) => field(words(input.name), input))), { read: () => Object.fromEntries(inputs.map(typed)) });
}

export function memoryView() {
  const filter = { q: h("input", { type: "search" }), entity: h("input"), task: select([["", "All"], ...TASKS]), period: h("input", { placeholder: "2026-Q1" }) };
  const done = (text) => (toast(text), list.reload());

  const add = () => {
    let values = valueFields("product_match");
    const [holder, period] = [h("", values), h("input", { placeholder: "Always, or such as 2026" })];
    const task = select(Object.keys(SETTABLE), "", { onchange: () => fill(holder, (values = valueFields(task.value))) });
    const save = () => post("memory", { task: task.value, value: values.read(), period: period.value || null }).then(() => done("Remembered."));
    dialog("Remember something", [field("What", task), holder, field("Holds for", period)], "Save", save);
  };
  const inspect = async (id) => {
    const record = await get(`memory/${id}`);
    const [values, note] = [valueFields(record.task, record.value), h("input", { value: record.note ?? "", maxLength: 2000 })];
    const revisions = table(["Since", "By", "Said"], [record, ...record.history].map((one) => [time(one.updated_at), one.made_by.person ?? "Its job", one.summary]));
    const save = () => call("PATCH", `memory/${id}`, { json: { value: values.read(), note: note.value, revision: record.revision } }).then(() => done("Corrected."));
    const content = [revisions, record.sources.length > 0 && h("p.muted", `Sources: ${record.sources.join(", ")}`), may("reviewer") && [values, field("Note", note)]];
    dialog(TYPES[record.task] ?? words(record.task), content, "Save", may("reviewer") ? save : null);
  };
  const remove = ({ id, summary, kind }) => {
    const effect = kind === "episode" ? "Its invoices leave the spend figures. The job's own result stays." : "It is never used again, so its question may come back.";
    dialog("Delete this record?", [h("p", summary), h("p.muted", effect)], "Delete", () => call("DELETE", `memory/${id}`).then(() => done("Deleted.")));
  };

  const row = (record) => [
    TYPES[record.task] ?? words(record.task),
    [h("", record.summary), record.note && h(".muted", record.note), record.stale && h("", badge("stale", "Stale: history only"), " ", record.changes.join("; "))],
    [record.made_by.person && h("", record.made_by.person.replace(/ \(key \w+\)$/, "")), record.made_by.job_id && jobLink(record.made_by.job_id)],
    time(record.updated_at),
    h(".row", button(may("reviewer") ? "Correct" : "History", () => inspect(record.id)), may("reviewer") && button("Delete", () => remove(record))),
  ];
  const query = () => Object.fromEntries(Object.entries(filter).map(([name, input]) => [name, input.value]));
  const none = () => empty(Object.values(query()).some(Boolean) ? "No record fits." : "Nothing is remembered yet. Completed jobs and reviewers' decisions will be.");
  const show = ({ records }) => (records.length ? table(["Kind", "What", "From", "Since", ""], records.map(row)) : none());
  const list = paged((cursor) => get("memory", { ...query(), cursor, limit: 25 }), show);
  const onsubmit = (event) => (event.preventDefault(), list.restart());
  const form = h("form.row", { onsubmit }, field("Words", filter.q), field("Supplier", filter.entity), field("Kind", filter.task), field("Period", filter.period), h("button", "Search"));
  return [h(".row", h("h1", "Memory"), may("reviewer") && h("span.push", button("Remember something…", add))), h(".card.stack", form, list)];
}
