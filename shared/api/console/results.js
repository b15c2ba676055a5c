// A reconciliation's verdicts, findings and causes.

import { get, may, post } from "./api.js";
import { badge, button, count, dialog, empty, field, h, href, money, paged, select, table, time, toast, words } from "./dom.js";

const STATUSES = ["open", "disputed", "waived", "credited"];
const limit = 50;

/** `onChange` is called when a status has been set. */
export function resultViews(job, url, onChange) {
  const link = (id, text) => h("a", { href: href("jobs", job.job_id, id), title: id }, text ?? id);
  let cause = null;

  const setStatus = (title, current, target, list) => {
    const [status, comment] = [select(STATUSES, current === "open" ? "disputed" : current), h("input", { maxLength: 2000 })];
    const help = h("p.muted", "Open and disputed findings count against the invoice. Waived and credited ones do not. The status stays when the invoice is checked again.");
    dialog(title, [field("Status", status), field("Comment", comment), help], "Save", async () => {
      const change = { ...target, status: status.value, comment: comment.value || null };
      let [all, set] = [0, 0];
      do all += set = (await post(`${url}/findings`, change)).findings;
      while (target.cause_id && set > 0);
      toast(`${count(all, "finding")} set to ${status.value}.`);
      await Promise.all([list.reload(), onChange()]);
    });
  };

  const invoices = () => {
    const verdict = select([["", "All"], "hold", "pay_less", "pay"], "", { onchange: () => list.restart() });
    const q = h("input", { type: "search", placeholder: "Supplier, number or file", oninput: () => list.restart() });
    const row = (one) => [
      badge(one.verdict), link(one.document_id, one.invoice_number), one.supplier, one.issue_date,
      money(one.amount_due, one.currency), money(one.less), h("strong", money(one.payable, one.payable && one.currency)), one.reason,
    ];
    const show = ({ verdicts }) => (verdicts.length ? table(["Verdict", "Invoice", "Supplier", "Date", ">Amount due", ">Less, net", ">Payable", "Why"], verdicts.map(row)) : empty("No invoice fits."));
    const list = paged((cursor) => get(`${url}/verdicts`, { cursor, limit, verdict: verdict.value, q: q.value }), show);
    return h(".stack", h(".row", field("Verdict", verdict), field("Search", q)), list);
  };

  const findings = (open) => {
    const [chosen, status] = [cause, select([["", "All"], ...STATUSES], "", { onchange: () => list.restart() })];
    cause = null;
    const standing = (one) => {
      const text = one.provisional ? "Provisional" : words(one.status) + (one.is_minor ? ", minor" : "");
      const change = () => setStatus(`${one.title}: ${one.invoice_number}`, one.status, { finding_ids: [one.id] }, list);
      const { status: decided, by, at, comment } = one.settlement ?? {};
      const who = by && h(".muted", `${words(decided)} by ${by.replace(/ \(key \w+\)$/, "")}, ${time(at)}`, decided !== one.status && ", for a smaller amount", comment && `: ${comment}`);
      return [one.id && may("reviewer") ? button(`${text}…`, change) : text, who];
    };
    const row = (one) => [money(one.amount, one.amount && one.currency), [h("strong", one.title), h("", one.message)], one.product_code, link(one.document_id, one.invoice_number), one.supplier, standing(one)];
    const show = ({ findings: all }) => (all.length ? table([">Amount", "Finding", "Product", "Invoice", "Supplier", "Status"], all.map(row)) : empty("There are no such findings."));
    const list = paged((cursor) => get(`${url}/findings`, { cursor, limit, status: status.value, cause_id: chosen?.id }), show);
    const narrowed = chosen && h("span", `Only: ${chosen.title} ${chosen.product_code ?? ""} `, button("Show all", () => open("Findings"), "button.link"));
    return h(".stack", h(".row", field("Status", status), narrowed), list);
  };

  const causes = (open) => {
    const row = (one) => [
      money(one.amount, one.amount && one.currency), one.title, one.product_code, one.supplier,
      button(count(one.findings, "finding"), () => ((cause = one), open("Findings")), "button.link"),
      may("reviewer") && button("Set all…", () => setStatus(`${one.title}: ${one.supplier}`, "open", { cause_id: one.id }, list)),
    ];
    const show = ({ causes: all }) => (all.length ? table([">Amount", "Cause", "Product", "Supplier", "Findings", ""], all.map(row)) : empty("No finding stands."));
    const list = paged((cursor) => get(`${url}/causes`, { cursor, limit }), show);
    return list;
  };

  return { Invoices: invoices, Findings: findings, Causes: causes };
}
