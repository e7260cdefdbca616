// Composing one merge: whom to keep, and whose values it ends with.

import { keyId } from "../lib/api.js";
import { shortcut, switcher, table, unseen } from "../lib/controls.js";
import { h, redraw, uniqueId } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { customerKey, difference, value } from "../lib/text.js";

/** `take` maps a column to the customer whose value it ends with. */
export const newMerge = (customers, keep) => ({ customers, keep, take: new Map() });

export function proposalOf(merges) {
  return merges.map(({ customers, keep, take }) => ({
    keep,
    remove: customers.map(({ key }) => key).filter((key) => key !== keep),
    take: Object.fromEntries(take),
  }));
}

/** The two ways to come by a merge. */
export function waysToFind(app) {
  const ways = [{ id: "duplicates", label: "Suggested" }, { id: "customers", label: "All customers" }];
  return switcher("What to list", ways, app.route.section, (section) => app.go(`/${section}`));
}

// The key is in the heading already, and cannot be taken.
function columnsOf(customers) {
  const isKey = (column) => customers.every(({ key, values }) => String(values[column]) === String(key));
  return Object.keys(customers[0].values).filter((column) => !isKey(column));
}

/** A table that edits `merge` in place, and calls `changed` when it has. */
export function mergeEditor(merge, changed = () => {}) {
  const { customers } = merge;
  const node = h("div");
  const id = uniqueId();

  function choice(group, customer, checked, choose, props) {
    const onchange = () => {
      choose();
      draw();
      changed();
    };
    return h("input", { type: "radio", name: `${id}-${group}`, checked, onchange, "data-focus": `${group}-${keyId(customer.key)}`, ...props });
  }

  function heading(customer, index) {
    const kept = customer.key === merge.keep;
    const key = index < 9 ? String(index + 1) : null;
    const keep = () => {
      merge.keep = customer.key;
      merge.take.clear();
    };
    return h(
      "label.survivor",
      choice("keep", customer, kept, keep, { "aria-keyshortcuts": key, "aria-label": `Keep customer ${customer.key}` }),
      h("span.grow", h("strong", kept ? "Keep " : "Remove ", customerKey(customer.key)), h("small.muted", count(customer.orders, "order"), !kept && customer.orders > 0 && " to move")),
      key && shortcut(key),
    );
  }

  function row(column, index) {
    const kept = customers.find(({ key }) => key === merge.keep);
    const other = customers.find(({ values }) => values[column] !== kept.values[column]);
    const cell = (customer) => {
      const own = customer.values[column];
      if (!other) return h("td.muted", value(own));
      const take = () => (customer === kept ? merge.take.delete(column) : merge.take.set(column, customer.key));
      const chosen = (merge.take.get(column) ?? merge.keep) === customer.key;
      const radio = choice(index, customer, chosen, take, { "aria-label": `Use the ${column} of customer ${customer.key}` });
      return h("td", h("label.pick", radio, difference(own, (customer === kept ? other : kept).values[column])));
    };
    return h("tr", h("th", { scope: "row" }, value(column)), customers.map(cell));
  }

  function draw() {
    redraw(node, table("The customers side by side", [unseen("Field"), ...customers.map(heading)], columnsOf(customers).map(row), "compare"));
  }

  draw();
  return node;
}
