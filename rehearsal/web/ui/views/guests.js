// The guest orders that have a customer's email, to select and claim.

import { keyId } from "../lib/api.js";
import { badge, button, linkButton, notice, pageHeader, table, unseen } from "../lib/controls.js";
import { h, redraw } from "../lib/dom.js";
import { count, words } from "../lib/format.js";
import { empty, paged, tray } from "../lib/loading.js";
import { avatar, customerKey, value } from "../lib/text.js";
import { waysToFind } from "./merge.js";

const ORDERS_SHOWN = 8;
const AGREEMENT = { same: ["good", "check"], similar: ["accent", "check"], different: ["bad", "close"], missing: ["plain"] };

/** The selected orders, as the claims of a proposal. */
function claimsOf(selected) {
  const claims = new Map();
  for (const [, { customer, order }] of selected) {
    if (!claims.has(keyId(customer))) claims.set(keyId(customer), { customer, orders: [] });
    claims.get(keyId(customer)).orders.push(order);
  }
  return [...claims.values()].sort((a, b) => (a.customer < b.customer ? -1 : 1));
}

export async function guestsView(app) {
  const { name: source } = app.source;
  const selected = await app.drafts.open("guest orders", { source });
  const unfolded = app.draft(`unfolded guest orders of ${source}`);
  const bar = tray();
  let draw = () => {};
  let hasEmail = true;

  async function rehearse(claims) {
    const plan = await app.api.post("/guest-orders/claim", { claims, by: app.reviewer }, { source });
    if (claims) selected.clear();
    await app.go(`/plans/${plan.id}`);
  }

  function update(change) {
    change?.();
    draw();
    bar.show(
      selected.size > 0 && [
        h("strong", `${count(selected.size, "order")} selected`),
        button("Clear", () => update(() => selected.clear()), { kind: "quiet" }),
        button("Rehearse the selection", () => rehearse(claimsOf(selected)), { kind: "primary", key: "r" }),
      ],
    );
  }

  /** A checkbox for these orders of one customer. */
  function tick({ customer }, orders, label, props) {
    const checked = orders.every((order) => selected.get(keyId(order))?.customer === customer);
    const choose = (order) => (checked ? selected.delete(keyId(order)) : selected.set(keyId(order), { customer, order }, [customer]));
    return h("td.tick", h("input", { type: "checkbox", checked, onchange: () => update(() => orders.forEach(choose)), "aria-label": label, "data-focus": label, ...props }));
  }

  function entry(found) {
    const { customer, label, orders, evidence, doubts } = found;
    const doubtful = new Set(found.doubtful);
    const details = (position) => evidence.map(({ values }) => h("td", value(values[position])));
    const hidden = unfolded.has(keyId(customer)) ? 0 : Math.max(0, orders.length - ORDERS_SHOWN);
    const own = h("tr.account", tick(found, orders, `Select all orders for customer ${customer}`, { "data-row": true }), h("th", { scope: "row" }, "Customer ", customerKey(customer)), details(0));
    const row = (order, index) =>
      h("tr", tick(found, [order], `Select order ${order}`), h("th", { scope: "row" }, "Order ", value(order), doubtful.has(order) && [" ", badge("Will ask", "warn")]), details(index + 1));
    const headings = [unseen("Select"), unseen("Record"), ...evidence.map(({ field }) => words(field))];
    return h(
      "section.card.guest-orders",
      h(
        "header.padded.person",
        avatar(label),
        h("div.grow", h("h2.title", value(label)), h("p.muted.small", count(orders.length, "guest order"))),
        h("div.chips", evidence.map(({ field, verdict }) => badge(`${words(field)}: ${verdict}`, ...AGREEMENT[verdict]))),
      ),
      table(`Customer ${customer} and the guest orders`, headings, [own, orders.slice(0, orders.length - hidden).map(row)]),
      hidden > 0 && h("div.fold", button(`Show ${count(hidden, "more order")}`, () => update(() => unfolded.set(keyId(customer), true)), { kind: "quiet small" })),
      doubts.length > 0 && h("div.padded", notice("warn", h("strong", `The plan will ask you about ${count(doubtful.size, "order")}`), h("ul", doubts.map((doubt) => h("li", value(doubt)))))),
    );
  }

  function render(items) {
    const node = h("div.stack");
    draw = () => redraw(node, items.map(entry));
    draw();
    return node;
  }

  function nothing() {
    draw = () => {};
    if (hasEmail) return h("div.card", empty("passed", "No guest orders to attach", "No order without a customer has the email of one."));
    const explanation = "Guest orders are matched by their email. If the orders have one, name it in the mapping under [guests].";
    return h("div.card", empty("search", "No email is known for the orders", explanation, linkButton("Open the database", "#/database")));
  }

  async function load(page) {
    const found = await app.api.get("/guest-orders", { source, ...page });
    hasEmail = found.has_email;
    return found;
  }

  selected.onChange(() => update());
  update();
  return h(
    "div.stack",
    pageHeader("Duplicates", "Orders placed without an account, under a customer's email. A claim lets that account see them.", button("Rehearse all plain matches", () => rehearse(), { glyph: "bolt" })),
    h("div.toolbar", waysToFind(app)),
    paged({ app, limit: 10, load, render, nothing }),
    bar,
  );
}
