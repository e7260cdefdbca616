// Every customer, for merging those that the finder did not suggest.

import { keyId } from "../lib/api.js";
import { Choices } from "../lib/choices.js";
import { readable, shortName } from "../lib/columns.js";
import { button, pageHeader, searchForm, table, unseen } from "../lib/controls.js";
import { ask } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { empty, paged, tray } from "../lib/loading.js";
import { customerKey, value } from "../lib/text.js";
import { mergeEditor, waysToFind } from "./merge.js";

/** With `tick`, each row begins with what that returns for its customer. */
export function customerTable(customers, mapping, tick) {
  const columns = readable(customers[0].values, mapping);
  const row = (customer) =>
    h("tr", tick && h("td.tick", tick(customer)), h("th", { scope: "row" }, customerKey(customer.key)), h("td", number(customer.orders)), columns.map((column) => h("td", value(customer.values[column]))));
  return table("Customers", [...(tick ? [unseen("Select")] : []), "Customer", "Orders", ...columns.map((column) => value(shortName(column, columns)))], customers.map(row), "grid");
}

export async function customersView(app) {
  const { name: source, customers: mapping } = app.source;
  const { route } = app;
  const [ticks, drafts] = await Promise.all(["ticked customers", "comparison"].map((topic) => app.drafts.open(topic, { source })));
  const bar = tray();

  /** The ticked customers as they are now. Those who have gone lose their tick. */
  async function ticked() {
    const keys = [...ticks].map(([, key]) => key);
    if (!keys.length) return { customers: [] };
    const now = await app.api.post("/customers/read", { keys }, { source });
    for (const key of keys) if (!now.customers.some((customer) => customer.key === key)) ticks.delete(keyId(key));
    drawTray();
    return now;
  }

  async function compare() {
    const { customers, pickable } = await ticked();
    if (customers.length < 2) throw new Error("A customer whom you selected has been merged or deleted since. Select another.");
    const keys = customers.map(({ key }) => key);
    const choices = new Choices(drafts, "compared", keys, keys[0]);
    function submit() {
      const picks = Object.keys(pickable).map((column) => [column, choices.donor(column)]);
      const merge = { keep: choices.keep, remove: keys.filter((key) => key !== choices.keep), take: Object.fromEntries(picks.filter(([, key]) => key !== undefined)) };
      return app.api.post("/plans", { merges: [merge], by: app.reviewer }, { source });
    }
    const plan = await ask(app, {
      title: `Merge ${count(customers.length, "customer")}`,
      lead: "Choose whom to keep and which values to take. Rehearsing changes nothing.",
      body: h("div.card", mergeEditor({ customers, pickable }, choices, mapping)),
      confirm: "Rehearse this merge",
      wide: true,
      submit,
    });
    if (!plan) return;
    ticks.clear();
    drafts.clear();
    await app.go(`/plans/${plan.id}`);
  }

  function drawTray() {
    const clear = () => {
      ticks.clear();
      drafts.clear();
      drawTray();
      return list.reload();
    };
    bar.show(
      ticks.size > 0 && [
        h("strong", `${count(ticks.size, "customer")} selected`),
        button("Clear", clear, { kind: "quiet" }),
        button("Compare", compare, { kind: "primary", key: "r", disabled: ticks.size < 2 }),
      ],
    );
  }

  function tick(customer) {
    const id = keyId(customer.key);
    const onchange = ({ target }) => {
      if (target.checked) ticks.set(id, customer.key, [customer.key]);
      else ticks.delete(id);
      drawTray();
    };
    return h("input", { type: "checkbox", checked: ticks.has(id), onchange, "aria-label": `Select customer ${customer.key}`, "data-row": true, "data-focus": id });
  }

  if (route !== app.route) return null;
  const list = paged({
    app,
    load: (page) => ticked().then(() => app.api.get("/customers", { source, search: route.query.search, ...page })),
    render: (customers) => customerTable(customers, mapping, tick),
    nothing: () => empty("search", "No customer found", "Try part of a name, an email address or a phone number, or a key such as #181."),
  });

  app.onNews(list.refresh);
  ticks.onChange(() => {
    drawTray();
    list.refresh();
  });

  function search(text) {
    app.remember({ search: text });
    list.restart();
  }

  drawTray();
  return h(
    "div.stack",
    pageHeader("Duplicates", "Pick two or more customers who are one person, then compare them."),
    h("div.toolbar", waysToFind(app), searchForm("Search customers", app.route.query.search, search)),
    h("div.card", list),
    bar,
  );
}
