// Spend and overcharge over all checked invoices.

import { get } from "./api.js";
import { bar, button, empty, field, h, loaded, money, notice, table, tabs } from "./dom.js";

const MOST_BARS = 40;

/** One chart for each currency, since those share no scale. Floats only size the bars. */
function chart(heading, name, rows) {
  return h(".stack", [...Map.groupBy(rows, (row) => row.currency)].map(([currency, all]) => {
    const own = all.slice(0, MOST_BARS);
    const scale = (key) => Math.max(...own.map((row) => Number(row[key]))) || 1;
    const [spend, overcharge, hasStale] = [scale("spend"), scale("overcharge"), own.some((row) => Number(row.stale_overcharge))];
    const cells = (row) => [
      name(row), row.invoices, money(row.spend), bar(0, row.spend / spend), money(row.overcharge), bar(0, row.overcharge / overcharge, Number(row.overcharge) ? ".overcharge" : ".waiting"),
      ...(hasStale ? [money(row.stale_overcharge)] : []),
    ];
    const headings = [heading, ">Invoices", `>Spend, ${currency}`, "", `>Overcharge, ${currency}`, "", ...(hasStale ? [">Stale overcharge"] : [])];
    return h(".chart", table(headings, own.map(cells)), all.length > own.length && h("p.muted", `The first ${MOST_BARS} are shown.`));
  }));
}

export function spendTables({ totals, converted, suppliers, products, product_groups, periods, stale_jobs, applied, warnings }) {
  if (!totals.length) return empty("No checked invoice fits. Spend is added up from completed invoice checks.");
  const total = ({ spend, overcharge, currency }) => `${money(spend, currency)} spent, and ${money(overcharge, currency)} overcharged`;
  return h(".stack",
    h("",
      totals.map((row) => h("p.lead", total(row))),
      converted?.rates.length > 0 && h("p", `At the stated rates: ${total(converted)}`),
      converted?.without_rate.length > 0 && h("p", `There is no rate from ${converted.without_rate.join(" or ")} to ${converted.currency}, so that is not converted.`),
      applied.map(({ summary }) => h("p.muted", `From memory: ${summary}`)),
    ),
    stale_jobs.length > 0 && notice("", `Prices have changed since some invoices were checked: ${stale_jobs[0].changes[0]}. Their overcharge is shown as stale until they are checked again.`),
    warnings.slice(0, 5).map((text) => notice("", text)),
    tabs({
      "By supplier": () => chart("Supplier", (row) => row.supplier, suppliers),
      "By product": () => chart("Product", (row) => [row.product, h(".muted", row.supplier)], products),
      "By product group": () => chart("Product group", (row) => row.product_group, product_groups),
      "By month": () => chart("Month", (row) => row.period, periods.toReversed()),
    }),
  );
}

export function spendView() {
  const [supplier, period, currency] = [h("input"), h("input", { placeholder: "2026-Q1 or last-month" }), h("input", { placeholder: "EUR", size: 5 })];
  const result = loaded(async () => {
    const spend = await get("spend", { supplier: supplier.value.trim(), period: period.value.trim(), currency: currency.value.trim() });
    const choose = (name) => button(name, () => ((supplier.value = name), result.reload()));
    return spend.candidates.length ? h(".row", "Several suppliers fit. Which one?", spend.candidates.slice(0, 30).map(choose)) : spendTables(spend);
  });
  const onsubmit = (event) => (event.preventDefault(), result.reload());
  return [h("h1", "Spend"), h("form.row", { onsubmit }, field("Supplier", supplier), field("Period", period), field("Convert to", currency), h("button", "Show")), result];
}
