// The jobs that wait for a person.

import { get } from "./api.js";
import { amounts, count, empty, h, href, jobLink, paged, plainly, table, time } from "./dom.js";

function timeLeft(deadline) {
  const hours = (new Date(deadline) - Date.now()) / 3_600_000;
  if (hours < 1) return h("span.wrong", "Within the hour");
  return hours < 24 ? h("span.wrong", `In ${count(Math.floor(hours), "hour")}`) : `In ${count(Math.round(hours / 24), "day")}`;
}

export function queueView() {
  const row = ({ job_id, expires_at, open_documents, at_stake, first }) => [
    h("span", { title: time(expires_at) }, timeLeft(expires_at)), amounts(at_stake), open_documents, plainly(first?.reason), jobLink(job_id),
    h("a.button.primary", { href: href("reviews", job_id) }, "Review"),
  ];
  const show = ({ reviews }) => (reviews.length ? table(["Deadline", ">At stake", ">Documents", "First reason", "Job", ""], reviews.map(row)) : empty("Nothing waits for review."));
  return [
    h("h1", "Review queue"),
    h("p.muted", "The nearest deadline comes first, and then the largest amount due. What is not decided in time is left out of the result."),
    h(".card", paged((cursor) => get("reviews", { cursor }), show)),
  ];
}
