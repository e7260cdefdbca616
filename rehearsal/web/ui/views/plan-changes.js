// The measured row changes, table by table.

import { badge, linkButton, switcher, unseen } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { empty, paged } from "../lib/loading.js";
import { value } from "../lib/text.js";

const ACTIONS = { update: ["Updated", "accent"], delete: ["Deleted", "bad"], insert: ["Added", "good"] };

const cell = (column, ...content) => h("span.cell", h("span.muted", value(column)), content);

function changeRow({ action, row, before, after, changed, stamped, note }) {
  const whole = after ?? before;
  const moved = (column) =>
    cell(column, h("del", value(before[column])), icon("arrow"), unseen("becomes"), stamped.includes(column) ? h("span.absent", "set by the server") : h("ins", value(after[column])));
  const plain = (column) => cell(column, value(whole[column]));
  const columns = Object.keys(whole);
  const rest = columns.filter((column) => !changed.includes(column));
  return h(
    "li.change",
    { class: action },
    h("div.change-name", badge(...ACTIONS[action]), h("code", value(row))),
    h(
      "div.grow",
      h("div.cells", action === "update" ? changed.map(moved) : columns.map(plain)),
      note && h("p.muted.small", value(note)),
    ),
    action === "update" && rest.length > 0 && h("details", h("summary", "Rest of the row"), h("div.cells", rest.map(plain))),
  );
}

function byTable(changes) {
  const section = ([name, rows]) => h("section.card", h("header.card-header", icon("database"), h("h3.mono.grow", value(name))), h("ul.rows", rows.map(changeRow)));
  return h("div.stack", [...Map.groupBy(changes, ({ table }) => table)].map(section));
}

export function changesPanel(app, plan) {
  const { query } = app.route;
  const list = paged({
    app,
    load: (page) => app.api.get(`/plans/${plan.id}/changes`, { table: query.table, merge: query.merge, ...page }),
    render: byTable,
    nothing: () => h("div.card", empty("plan", "No row changes", "Nothing here would be written.")),
  });
  const choose = (table) => {
    app.remember({ table });
    list.restart();
  };
  const tables = plan.tables.map(({ table, updated, deleted, inserted }) => ({ id: table, label: value(table), count: updated + deleted + inserted }));
  const filter = query.merge
    ? [h("span.muted", "Only the merge into #", value(query.merge)), linkButton("Show every row", `#/plans/${plan.id}?tab=changes`, { kind: "small" })]
    : tables.length > 1 && switcher("Table", [{ id: "", label: "All tables" }, ...tables], query.table ?? "", choose, "filters");
  return h("div.stack", filter && h("div.toolbar", filter), list);
}
