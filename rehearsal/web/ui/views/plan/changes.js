// The measured row changes, table by table.

import { readable } from "../../lib/columns.js";
import { badge, linkButton, switcher, unseen } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { capital } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { empty, paged } from "../../lib/loading.js";
import { isBlank, value } from "../../lib/text.js";

const ACTIONS = { update: ["Updated", "accent"], delete: ["Deleted", "bad"], insert: ["Added", "good"] };

const PREVIEWED = 4;

const cell = (column, ...content) => h("span.cell", h("span.muted", value(column)), content);

/** `mapping` is given for the rows of customers. */
function changeRow({ action, row, before, after, changed, stamped, note }, mapping = {}) {
  const whole = after ?? before;
  const moved = (column) =>
    cell(column, h("del", value(before[column])), icon("arrow"), unseen("becomes"), stamped.includes(column) ? h("span.absent", "set by the server") : h("ins", value(after[column])));
  const telling = readable(whole, mapping).filter((column) => !isBlank(whole[column]) && row !== `${column}=${whole[column]}`);
  const cells = action === "update" ? [...new Set([...changed, ...stamped])].map(moved) : telling.slice(0, PREVIEWED).map((column) => cell(column, value(whole[column])));
  const summary = h(
    "summary",
    { "data-row": true },
    h("span.change-name", badge(...ACTIONS[action]), h("code", value(row))),
    h("span.grow", h("span.cells", cells), note && h("small.muted", value(capital(note)))),
  );
  const fields = Object.entries(whole).map(([column, stored]) => h("div", h("dt", value(column)), h("dd", value(stored))));
  return h("li", h("details.entry.change", { class: action }, summary, h("dl.record", fields)));
}

function byTable(changes, mapping) {
  const section = ([name, rows]) =>
    h(
      "section.card",
      h("header.card-header", icon("database"), h("h3.mono.grow", value(name))),
      h("ul.rows", rows.map((change) => changeRow(change, name === mapping?.table ? mapping : undefined))),
    );
  return h("div.stack", [...Map.groupBy(changes, ({ table }) => table)].map(section));
}

export function changesPanel(app, plan) {
  const { query } = app.route;
  const list = paged({
    app,
    load: (page) => app.api.get(`/plans/${plan.id}/changes`, { table: query.table, merge: query.merge, ...page }),
    render: (changes) => byTable(changes, app.overview.sources.find(({ name }) => name === plan.source)?.customers),
    nothing: () => h("div.card", empty("plan", "No row changes", "Nothing here would be written.")),
  });
  const choose = (table) => {
    app.remember({ table });
    list.restart();
  };
  const tables = plan.tables.map(({ table, updated, deleted, inserted }) => ({ id: table, label: value(table), count: updated + deleted + inserted }));
  const filter = query.merge
    ? [h("span.muted", plan.claims ? "Only the rows for #" : "Only the merge into #", value(query.merge)), linkButton("Show every row", `#/plans/${plan.id}?tab=changes`, { kind: "small" })]
    : tables.length > 1 && switcher("Table", [{ id: "", label: "All tables" }, ...tables], query.table ?? "", choose, "filters");
  return h("div.stack", filter && h("div.toolbar", filter), list);
}
