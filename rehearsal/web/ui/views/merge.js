// Composing one merge: whom to keep, and whose values it ends with.

import { keyId } from "../lib/api.js";
import { identifying, readable, ROLES, shortName } from "../lib/columns.js";
import { button, comparison, shortcut, switcher, unseen } from "../lib/controls.js";
import { h, redraw, uniqueId } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { customerKey, difference, isBlank, value } from "../lib/text.js";

/** The ways to come by a proposal. */
export function waysToFind(app) {
  const ways = [{ id: "duplicates", label: "Suggested" }, { id: "customers", label: "All customers" }, { id: "guests", label: "Guest orders" }];
  return switcher("What to list", ways, app.route.section, (section) => app.go(`/${section}`));
}

/**
 * A table in which a person makes their `choices`, and `changed` hears of each. Of `evidence`, it adds what comes from
 * other tables, such as an address book.
 */
export function mergeEditor({ customers, pickable }, choices, mapping, { evidence = [], changed } = {}) {
  const node = h("div");
  const id = uniqueId();
  const columns = readable(customers[0].values, mapping);
  const valuesOf = (column) => customers.map(({ values }) => values[column]);
  const differs = (column) => new Set(valuesOf(column)).size > 1;
  const identifies = (column) => identifying(mapping).includes(column) && !valuesOf(column).every(isBlank);
  const leading = columns.filter(identifies);
  const [differing, alike] = [true, false].map((wanted) => columns.filter((column) => !identifies(column) && differs(column) === wanted));
  const related = evidence.filter(({ field }) => !columns.includes(field) && !mapping.secret?.includes(field) && !mapping[field]?.length);
  const keptAt = () => customers.findIndex(({ key }) => key === choices.keep);
  const meansTheSame = (column) => evidence.some(({ field, verdict }) => verdict === "same" && (field === column || (ROLES.includes(field) && mapping[field]?.includes(column))));
  let showsAll = false;

  function choice(group, customer, checked, choose, props) {
    // Not `change`, which a radio button that is already on never fires.
    const onclick = () => {
      choose();
      draw();
      changed?.();
    };
    return h("input", { type: "radio", name: `${id}-${group}`, checked, onclick, "data-focus": `${group}-${keyId(customer.key)}`, ...props });
  }

  function heading(customer, index) {
    const kept = customer.key === choices.keep;
    const key = index < 9 ? String(index + 1) : null;
    const keep = () => (choices.keep = customer.key);
    return h(
      "label.survivor",
      choice("keep", customer, kept, keep, { "aria-keyshortcuts": key, "aria-label": `Keep customer ${customer.key}` }),
      h("span.grow", h("strong", kept ? "Keep " : "Remove ", customerKey(customer.key)), h("small.muted", count(customer.orders, "order"), !kept && customer.orders > 0 && " to move")),
      key && shortcut(key),
    );
  }

  // The others are marked against the kept customer, who is marked only if there is just one other.
  function marked(values, index) {
    const against = index === keptAt() && values.length === 2 ? 1 - index : keptAt();
    return difference(values[index], values[against]);
  }

  /** Picking a value again withdraws the pick. */
  function take(column, { key }) {
    const donor = choices.donor(column) === key ? null : key;
    for (const name of pickable[column]) choices.pick(name, donor);
  }

  function row(column) {
    const values = valuesOf(column);
    const cell = (customer, index) => {
      if (!differs(column) && choices.donor(column) === undefined) return h("td.muted", value(values[index]));
      if (!Object.hasOwn(pickable, column)) return h("td.muted", { title: "This cannot be picked here" }, marked(values, index));
      const chosen = choices.donor(column) === customer.key;
      const radio = choice(columns.indexOf(column), customer, chosen, () => take(column, customer), { "aria-label": `Use the ${column} of customer ${customer.key}` });
      return h("td", h("label.pick", radio, marked(values, index)));
    };
    return h("tr", { class: meansTheSame(column) && "respelled" }, h("th", { scope: "row", title: column }, value(shortName(column, columns))), customers.map(cell));
  }

  function relatedRow({ field, values }) {
    const origin = h("span.origin", { title: "From a related table" }, icon("database"), unseen(" (from a related table)"));
    return h("tr", h("th", { scope: "row" }, value(field), origin), values.map((_, index) => h("td.muted", marked(values, index))));
  }

  function toggle() {
    showsAll = !showsAll;
    draw();
  }

  function draw() {
    const rows = [leading.map(row), related.map(relatedRow), differing.map(row), showsAll && alike.map(row)];
    const label = `${showsAll ? "Hide" : "Show"} ${count(alike.length, "field that is", "fields that are")} the same`;
    const scrolled = node.firstChild?.scrollLeft;
    redraw(
      node,
      comparison("The customers side by side", [unseen("Field"), ...customers.map(heading)], rows),
      h(
        "div.fold",
        columns.some(differs) && h("span.muted.small", "Where you pick no value, the mapping decides or the plan asks."),
        alike.length > 0 && button(label, toggle, { kind: "quiet small", "data-focus": "fold" }),
      ),
    );
    node.firstChild.scrollLeft = scrolled;
    for (const line of node.querySelectorAll("tr")) line.children[keptAt() + 1].classList.add("pinned");
  }

  draw();
  return node;
}
