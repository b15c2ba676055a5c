// The lists of jobs and of dead letters.

import { get, may, post } from "./api.js";
import { badge, button, empty, h, href, jobLink, paged, table, time, toast, words } from "./dom.js";

export const TYPES = { invoice_catalog_reconciliation: "Invoice check", supplier_spend_analysis: "Spend analysis", structured_extraction: "Extraction" };

export function jobsView() {
  const row = (job) => [jobLink(job.job_id), TYPES[job.analysis_type], badge(job.status), job.usage.documents, time(job.created_at)];
  const none = () => empty("No job has run yet. ", may("submitter") && h("a", { href: href("new") }, "Check some invoices"));
  const show = ({ jobs }) => (jobs.length ? table(["Job", "Type", "Status", ">Documents", "Started"], jobs.map(row)) : none());
  return [h("h1", "Jobs"), h(".card", paged((cursor) => get("analyses", { cursor, limit: 25 }), show))];
}

export function deadLettersView() {
  const redrive = (id) => post(`analyses/${id}/redrive`).then(() => (location.hash = href("jobs", id)));
  const jobRow = (one) => [jobLink(one.job_id), time(one.failed_at), one.step && words(one.step), one.error, may("submitter") && button("Run again", () => redrive(one.job_id))];
  const showJobs = ({ dead_letters: all }) => (all.length ? table(["Job", "Failed", "Step", "Cause", ""], all.map(jobRow)) : empty("No job has used up its tries."));
  const resend = (id) => post(`analyses/${id}/notifications`).then(() => toast("The webhook is on its way again."));
  const webhookRow = (one) => [jobLink(one.job_id), one.type, one.last_error, may("admin") && button("Send again", () => resend(one.job_id))];
  const showWebhooks = ({ notifications: all }) => (all.length ? table(["Job", "Type", "Cause", ""], all.map(webhookRow)) : empty("No webhook has been given up."));
  return [
    h("h1", "Dead letters"),
    h("p.muted", "These failed for a cause that may have passed. A job that runs again goes on from its last finished step."),
    h(".card", h("h2", "Jobs"), paged((cursor) => get("dead-letters", { cursor }), showJobs)),
    h(".card", h("h2", "Webhooks"), paged((cursor) => get("dead-letters/notifications", { cursor }), showWebhooks)),
  ];
}
