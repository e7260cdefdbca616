// Correcting a mapping by picking from the database's own tables and columns.

import { ROLES } from "../lib/columns.js";
import { button, dropdown, field, notice } from "../lib/controls.js";
import { h, redraw } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { value } from "../lib/text.js";

export const POLICIES = new Map([
  ["", "Ask me"],
  ["keep", "The kept customer's value stays"],
  ["take", "The removed customer's value wins"],
  ["fill", "Fill it if it is blank"],
  ["sum", "Add them up"],
  ["min", "Use the smallest"],
  ["max", "Use the largest"],
  ["join", "Keep the entries of both"],
  ["must_match", "Forbid the merge"],
]);

/** The form, and `read()` for the mapping that it describes. What it has no control for passes through. */
export function mappingForm({ source, tables }) {
  const mapping = { fields: {}, ...structuredClone(source.mapping) };
  const { customers, orders } = mapping;
  const node = h("div.stack");
  const columnsOf = (part) => tables.find(({ name }) => name === part.table).columns;
  const retargeted = () => customers.table !== source.mapping.customers.table || orders.table !== source.mapping.orders.table;

  function one(label, part, name, options) {
    const onchange = ({ target }) => {
      part[name] = target.value;
      draw();
    };
    return field(label, dropdown(options, { value: part[name] ?? "", onchange, "data-focus": label }));
  }

  function several(label, role) {
    const chosen = customers[role] ?? [];
    const change = (columns) => {
      customers[role] = columns;
      draw();
    };
    const chip = (column) =>
      h("span.token", value(column), button(`Remove ${column} from ${label}`, () => change(chosen.filter((other) => other !== column)), { glyph: "close", iconOnly: true, kind: "quiet", "data-focus": label }));
    const free = columnsOf(customers).filter((column) => column !== customers.key && !chosen.includes(column));
    const add = dropdown([["", "Add a column…"], ...free], { "aria-label": `Add a column to ${label}`, onchange: ({ target }) => change([...chosen, target.value]), "data-focus": label });
    return h("div.field", { role: "group", "aria-label": label }, h("span", label), h("div.tokens", chosen.map(chip), add));
  }

  const policies = h("div.pairs");
  const standing = h("details", h("summary", "When two customers' values differ"), policies);
  const policy = (column) => field(value(column), dropdown([...POLICIES], { value: (mapping.fields[column] ?? "").replace(/^ask$/, ""), onchange: ({ target }) => (mapping.fields[column] = target.value) }));
  policies.append(...columnsOf(customers).filter((column) => column !== customers.key).map(policy));

  function draw() {
    const names = tables.map(({ name }) => name);
    const optional = [["", "None"], ...columnsOf(orders)];
    redraw(
      node,
      h("div.pairs", one("Customers are in", customers, "table", names), one("Orders are in", orders, "table", names)),
      retargeted()
        ? notice("accent", "Everything else is detected afresh for these tables. You can correct it after saving.")
        : [
            h("div.pairs", ROLES.map((role) => several(words(role), role)), several("Never shown", "secret"), one("Order total", orders, "total", optional), one("Currency", orders, "currency", optional)),
            standing,
          ],
    );
  }

  function read() {
    if (retargeted()) return { customers: { table: customers.table }, orders: { table: orders.table } };
    // What is left out would be detected again, so taking away a policy or a secret has to be said.
    const secret = customers.secret ?? [];
    const shown = [...(customers.not_secret ?? []), ...(source.mapping.customers.secret ?? [])].filter((column) => !secret.includes(column));
    const fields = Object.fromEntries(Object.entries(mapping.fields).map(([column, chosen]) => [column, chosen || "ask"]));
    return { ...mapping, customers: { ...customers, not_secret: shown }, fields };
  }

  draw();
  return { node, read };
}
