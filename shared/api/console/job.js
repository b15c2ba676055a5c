// One job, which the page follows until it has ended.

import { call, download, get, may, pause, post, preference } from "./api.js";
import { badge, button, dialog, empty, field, fill, h, href, loaded, notice, select, table, tabs, time, words } from "./dom.js";
import { TYPES } from "./jobs.js";
import { resultViews } from "./results.js";
import { spendTables } from "./spend.js";
import { timelineViews } from "./timeline.js";

const FORMATS = [["xlsx", "Excel"], ["csv", "CSV"], ["html", "Web page"]];
const isWorking = (job) => ["queued", "running", "retrying", "cancelling"].includes(job.status);

export function jobView(signal, id) {
  const [url, head, body] = [`analyses/${encodeURIComponent(id)}`, h(".stack", h(".loading", "Loading…")), h("")];
  // A decision or a redrive can set a resting job going again, so it is looked at now and then too.
  const follow = async () => {
    for (let shown, prefer = "wait=0"; !signal.aborted; prefer = "wait=1") {
      try {
        const job = await call("GET", url, { headers: { prefer } });
        const state = `${job.status} ${job.updated_at}`;
        if (state !== shown || isWorking(job)) fill(head, heading(job, url));
        if (state !== shown) fill(body, details(job, url));
        shown = state;
        if (["completed", "cancelled"].includes(job.status)) return;
        if (!isWorking(job)) await pause(2000);
      } catch (error) {
        fill(head, notice("bad", error.message, error.status === 404 ? "" : " Trying again…"));
        if (error.status === 404) return;
        shown = null;
        await pause(3000);
      }
    }
  };
  follow();
  return [head, body];
}

function heading(job, url) {
  const isOpen = job.status === "waiting_for_review" || (isWorking(job) && job.status !== "cancelling");
  const cancel = () => dialog("Cancel this job?", h("p", "It cannot be started again, but its files stay."), "Cancel the job", () => post(`${url}/cancel`));
  const action = may("submitter") && (isOpen ? button("Cancel job", cancel) : job.status === "failed" && button("Run again", () => post(`${url}/redrive`)));
  const step = job.current_step ? `Step ${job.completed_steps + 1} of ${job.total_steps}: ${words(job.current_step)}` : words(job.status);
  return [
    h(".row", h("h1", `${TYPES[job.analysis_type]} ${job.job_id.slice(-6)}`), badge(job.status), h("span.muted", time(job.created_at)), h("span.push", action)),
    isWorking(job) && h(".card", { role: "status" }, step, h("progress", { max: 1, value: job.progress })),
    job.error && notice("bad", job.error.message),
    job.status === "waiting_for_review" &&
      notice("", h(".row", "Some documents need a person, so this result is provisional.", h("a.button.primary", { href: href("reviews", job.job_id) }, "Review them"))),
  ];
}

function details(job, url) {
  const history = timelineViews(job, url);
  if (!["completed", "waiting_for_review"].includes(job.status)) return !isWorking(job) && tabs(history);
  if (job.analysis_type === "invoice_catalog_reconciliation") {
    const summary = loaded(async () => overview(job, url, await get(`${url}/overview`)));
    return h(".stack", h(".card", summary), tabs({ ...resultViews(job, url, summary.reload), ...history }));
  }
  const show = async () => {
    const result = await get(`${url}/result`);
    if (!result.documents) return h(".stack", h("p.lead", result.summary.text), await exports(job, url, []), spendTables(result));
    const row = (one) => [h("a", { href: href("jobs", job.job_id, one.document_id) }, one.document_id), badge(one.status), h("pre", JSON.stringify(one.object))];
    return [table(["Document", "Reading", "Object"], result.documents.slice(0, 200).map(row)), result.documents.length > 200 && empty("The API has the rest.")];
  };
  return tabs({ Result: () => loaded(show), ...history });
}

async function overview(job, url, { headlines: [first, ...rest], changes, warnings, hold, pay_less, pay, disputed_suppliers }) {
  const counts = [["hold", hold, "to hold"], ["pay_less", pay_less, "to pay less"], ["pay", pay, "to pay"]];
  return h(".stack",
    h("", h("p.lead", first), [...rest, changes].filter(Boolean).map((text) => h("p", text))),
    h(".row", counts.map(([name, number, label]) => number > 0 && badge(name, `${number.toLocaleString("en")} ${label}`))),
    warnings.length > 0 && h("details", { open: warnings.length <= 3 }, h("summary", `Warnings (${warnings.length})`), warnings.map((text) => h("p.muted", text))),
    await exports(job, url, disputed_suppliers),
  );
}

async function exports(job, url, suppliers) {
  const preferred = (await preference("report_format"))?.format;
  const save = (format, name, supplier) => download(`${url}/export`, { format, supplier }, `${name}-${job.job_id.slice(-6)}.${format}`);
  const chooseStatement = () => {
    const [supplier, format] = [select(suppliers.map((name) => [name, name])), select(FORMATS, preferred ?? "html")];
    const content = [h("p", "It lists what stands against one supplier, and can be sent as it is."), field("Supplier", supplier), field("Format", format)];
    dialog("Dispute statement", content, "Download", () => save(format.value, `statement-${supplier.value}`, supplier.value));
  };
  const ofFormat = ([format, label]) => button(label, () => save(format, "report"), format === preferred ? "button.primary" : "button");
  return h(".row", h("span.muted", "Download the report:"), FORMATS.map(ofFormat), suppliers.length > 0 && button("Dispute statement…", chooseStatement));
}
