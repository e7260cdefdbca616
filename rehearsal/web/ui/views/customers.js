// Every customer, for merging those that the finder did not suggest.

import { keyId } from "../lib/api.js";
import { readable } from "../lib/columns.js";
import { button, pageHeader, searchForm, table, unseen } from "../lib/controls.js";
import { ask } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { empty, paged, tray } from "../lib/loading.js";
import { customerKey, value } from "../lib/text.js";
import { mergeEditor, newMerge, proposalOf, waysToFind } from "./merge.js";

/** With `tick`, each row begins with what that returns for its customer. */
export function customerTable(customers, mapping, tick) {
  const columns = readable(customers[0].values, mapping);
  const row = (customer) =>
    h("tr", tick && h("td.tick", tick(customer)), h("th", { scope: "row" }, customerKey(customer.key)), h("td", number(customer.orders)), columns.map((column) => h("td", value(customer.values[column]))));
  return table("Customers", [...(tick ? [unseen("Select")] : []), "Customer", "Orders", ...columns.map(value)], customers.map(row), "grid");
}

export function customersView(app) {
  const { name: source, customers: mapping } = app.source;
  const picked = app.draft(`customers of ${source}`);
  const bar = tray();

  async function compare() {
    const customers = [...picked.values()];
    const merge = newMerge(customers, customers[0].key);
    const plan = await ask(app, {
      title: `Merge ${count(customers.length, "customer")}`,
      lead: "Choose whom to keep and which values to take. Rehearsing changes nothing.",
      body: h("div.card", mergeEditor(merge, mapping)),
      confirm: "Rehearse this merge",
      wide: true,
      submit: () => app.api.post("/plans", { merges: proposalOf([merge]), by: app.reviewer }, { source }),
    });
    if (!plan) return;
    picked.clear();
    await app.go(`/plans/${plan.id}`);
  }

  function drawTray() {
    const clear = () => {
      picked.clear();
      drawTray();
      return list.reload();
    };
    bar.show(
      picked.size > 0 && [
        h("strong", `${count(picked.size, "customer")} selected`),
        button("Clear", clear, { kind: "quiet" }),
        button("Compare", compare, { kind: "primary", key: "r", disabled: picked.size < 2 }),
      ],
    );
  }

  function tick(customer) {
    const id = keyId(customer.key);
    const onchange = ({ target }) => {
      if (target.checked) picked.set(id, customer);
      else picked.delete(id);
      drawTray();
    };
    return h("input", { type: "checkbox", checked: picked.has(id), onchange, "aria-label": `Select customer ${customer.key}`, "data-row": true });
  }

  const list = paged({
    app,
    load: (page) => app.api.get("/customers", { source, search: app.route.query.search, ...page }),
    render: (customers) => customerTable(customers, mapping, tick),
    nothing: () => empty("search", "No customer found", "Try part of a name, an email address or a phone number."),
  });

  app.onNews(list.refresh);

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
