// Where a job's time and money went, its transitions and its checkpoints.

import { get } from "./api.js";
import { badge, bar, count, empty, h, loaded, paged, table, words } from "./dom.js";

const WAITS = ["queued", "backoff", "review"];

function duration(milliseconds) {
  const units = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];
  const [size, unit] = units.find(([size]) => milliseconds >= size) ?? [1, "ms"];
  return `${(milliseconds / size).toFixed(1)} ${unit}`;
}

export function timelineViews({ job_id, trace_id, usage }, url) {
  const timeline = async () => {
    const [{ started_at, ended_at, phases }, { events }] = await Promise.all([get(`${url}/timeline`), get(`${url}/events`, { limit: 500 })]);
    const share = (at) => (new Date(at) - new Date(started_at)) / Math.max(new Date(ended_at) - new Date(started_at), 1);
    const row = (one) => [
      one.activity === "step" ? words(one.name) : `${words(one.activity)} ${one.name}`,
      bar(share(one.started_at), share(one.ended_at), WAITS.includes(one.activity) ? ".waiting" : ""),
      one.count, duration(one.milliseconds), one.tokens || "", one.cost_usd === "0" ? "" : `$${one.cost_usd}`,
    ];
    return h(".stack",
      h("p", `It counts $${usage.cost_usd} against the daily quota, with ${count(usage.model_calls, "model call")} and ${count(usage.tokens, "token")}.`),
      table(["What", "When", ">Times", ">Time", ">Tokens", ">Cost"], phases.map(row)),
      table(["Time", "State", "Reason"], events.map((event) => [new Date(event.at).toLocaleString(), badge(event.to), event.reason])),
      h("p.muted", `${job_id}, trace ${trace_id}`),
    );
  };
  const row = (step) => [
    words(step.name), step.chunk == null ? "" : step.chunk + 1, step.attempts, duration(new Date(step.completed_at) - new Date(step.started_at)),
    Object.values(step.versions).flatMap(Object.entries).map((pair) => pair.join(" ")).join(", "), count(step.source_count, "document"), step.side_effects.join("; "),
  ];
  const show = ({ steps }) => (steps.length ? table(["Step", ">Chunk", ">Tries", ">Time", "Versions", "Rests on", "Side effects"], steps.map(row)) : empty("No step has finished."));
  return { "Time and cost": () => loaded(timeline), Checkpoints: () => paged((cursor) => get(`${url}/steps`, { cursor, limit: 25 }), show) };
}
