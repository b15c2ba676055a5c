// The values of a document as inputs. Each input is named by the path under which it is corrected.

import { button, field, fill, h, table, words } from "./dom.js";

const HEADER = { supplier: "Supplier", invoice_number: "Invoice number", issue_date: "Date", due_date: "Due date", currency: "Currency", document_type: "Type" };
const TOTALS = { net_total: "Total without tax", tax_total: "Tax", grand_total: "Total with tax", amount_due: "Amount due" };
const ITEM = { product_code: "Code", description: "Description", quantity: "Quantity", unit_price: "Unit price", line_total: "Line total" };
const LISTS = { charges: ["amount"], allowances: ["amount"], taxes: ["percent", "amount"] };
const CONTRACT = ["supplier", "currency", "valid_from", "valid_to", "discount_percent", "payment_days"];
const LINES_PER_PAGE = 50;

/** Keeps what was typed apart from what was read. */
export class Form {
  corrections = {};
  matches = {};

  constructor(isEditable, onChange, onFocus) {
    Object.assign(this, { isEditable, onChange, onFocus });
  }

  get hasChanges() {
    return Object.keys({ ...this.corrections, ...this.matches }).length > 0;
  }

  input(name, read, ariaLabel, changes = this.corrections) {
    const original = String(read ?? "");
    const oninput = () => {
      const typed = element.value.trim();
      if (typed === original) delete changes[name];
      else changes[name] = typed || null;
      element.classList.toggle("changed", name in changes);
      this.onChange();
    };
    const value = name in changes ? (changes[name] ?? "") : original;
    const hint = this.isEditable && /date$|^valid_/.test(name) ? "YYYY-MM-DD" : null;
    const element = h(name in changes ? "input.changed" : "input", { name, value, placeholder: hint, ariaLabel, readOnly: !this.isEditable, autocomplete: "off", oninput, onfocus: () => this.onFocus(name) });
    return element;
  }

  fields(labels, values) {
    return Object.entries(labels).map(([name, label]) => field(label, this.input(name, values[name])));
  }

  /** `showSums` on the result marks each line as adding up or not. */
  invoice(invoice) {
    const [items, lines] = [[...(invoice.items ?? [])], h(".items")];
    let [first, evidence] = [0, []];
    const showSums = (latest = evidence) => {
      evidence = latest;
      for (const cell of lines.querySelectorAll("[data-line]")) {
        const { adds_up, computed } = evidence[cell.dataset.line] ?? {};
        fill(cell, adds_up ? h("span.ok", "✓") : h("span.wrong", adds_up === false ? `≠ ${computed}` : "?"));
      }
    };
    const row = (item, offset) => {
      const index = first + offset;
      const cells = Object.entries(ITEM).map(([name, label]) => this.input(`items[${index}].${name}`, item[name], `${label} of line ${index + 1}`));
      return [...cells, h("span", { "data-line": index }), this.input(`items[${index}]`, item.matched_code, `Catalog product of line ${index + 1}`, this.matches)];
    };
    const draw = (start) => {
      first = start;
      const add = () => draw(Math.floor((items.push({}) - 1) / LINES_PER_PAGE) * LINES_PER_PAGE);
      const turn = (label, to) => to >= 0 && to < items.length && button(label, () => draw(to));
      const rows = table([...Object.values(ITEM), ">Sum", "Match to code"], items.slice(first, first + LINES_PER_PAGE).map(row));
      fill(lines, items.length > 0 && rows, h(".row", turn("Earlier lines", first - LINES_PER_PAGE), turn("More lines", first + LINES_PER_PAGE), this.isEditable && button("Add a line", add, "button.link")));
      showSums();
    };
    draw(0);
    const others = Object.entries(LISTS).flatMap(([list, names]) =>
      (invoice[list] ?? []).flatMap((entry, index) => names.map((name) => field(`${entry.reason ?? words(list)}: ${name}`, this.input(`${list}[${index}].${name}`, entry[name])))),
    );
    return Object.assign(h(".stack", h(".fields", this.fields(HEADER, invoice)), lines, h(".fields", others, this.fields(TOTALS, invoice))), { showSums });
  }

  contract(terms) {
    return this.object({ ...Object.fromEntries(CONTRACT.map((name) => [name, null])), ...terms });
  }

  /** Any JSON, with a way to add a value by its path. */
  object(object) {
    const leaves = (value, path) =>
      value instanceof Object
        ? Object.entries(value).flatMap(([key, member]) => leaves(member, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key))
        : [[path, value]];
    const ofPath = ([path, value]) => field(words(path), this.input(path, value));
    const [grid, path] = [h(".fields", leaves(object, "").map(ofPath)), h("input", { placeholder: "prices[0].unit_price" })];
    const add = () => path.value.trim() && grid.append(ofPath([path.value.trim()]));
    return h(".stack", grid, this.isEditable && h(".row", field("Another value's path", path), button("Add", add)));
  }
}
