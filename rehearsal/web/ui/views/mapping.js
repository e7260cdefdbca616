// Correcting a mapping: by picking from the database's own tables and columns, or as text. Edits are drafts until saved.

import { ROLES } from "../lib/columns.js";
import { button, dropdown, field, notice } from "../lib/controls.js";
import { fill, h, redraw } from "../lib/dom.js";
import { count, json, words } from "../lib/format.js";
import { value } from "../lib/text.js";
import { mappingField } from "./connect.js";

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

const others = (names, without) => (names ?? []).filter((name) => !without.includes(name));

/** `said` with the form's edits. Whatever the form did not touch, or does not know, stays as it is. */
function edited(said, edits, inForce) {
  const retarget = (part) => edits.find(({ section, name }) => section === part && name === "table")?.to;
  const mapping = structuredClone(said);
  if (retarget("customers")) return { customers: { table: retarget("customers") }, orders: { table: retarget("orders") ?? inForce.orders.table } };
  if (retarget("orders")) {
    // Only these two sections name the columns of the orders without their table.
    mapping.orders = {};
    mapping.customers = { ...mapping.customers, table: inForce.customers.table };
    delete mapping.guests;
  }
  for (const { section, name, to, from } of edits) {
    const entries = (mapping[section] ??= {});
    if (name === "secret" && section === "customers") {
      // A secret that is merely left out would be detected again.
      const [hidden, shown] = [others(to, from), others(from, to)];
      entries.secret = [...others(entries.secret, [...shown, ...hidden]), ...hidden];
      entries.not_secret = [...others(entries.not_secret, [...shown, ...hidden]), ...shown];
    } else {
      entries[name] = to;
    }
  }
  return mapping;
}

/** The form, and `read()` for what to save. Its edits go onto the mapping as it is then, whoever has changed that since. */
export function mappingForm(app, { source, tables }, drafts) {
  const { mapping } = source;
  const node = h("div.stack");
  const id = (section, name) => json([section, name]);
  const now = (section, name) => drafts.get(id(section, name))?.to ?? mapping[section]?.[name];
  const columnsOf = (section) => tables.find(({ name }) => name === now(section, "table"))?.columns ?? [];
  const isRetargeted = (section) => drafts.has(id(section, "table"));

  function edit(section, name, to, unset) {
    const from = mapping[section]?.[name] ?? unset;
    if (section === "orders" && name === "table") for (const part of ["total", "currency"]) drafts.delete(id(section, part));
    if (json(to) === json(from)) drafts.delete(id(section, name));
    else drafts.set(id(section, name), { section, name, to, from });
    draw();
  }

  function one(label, section, name, options) {
    const chosen = now(section, name) ?? "";
    // It may be kept in another table, which this form does not offer.
    const offered = !chosen || options.includes(chosen) ? options : [...options, chosen];
    return field(label, dropdown(offered, { value: chosen, onchange: ({ target }) => edit(section, name, target.value, ""), "data-focus": label }));
  }

  function several(label, role) {
    const chosen = now("customers", role) ?? [];
    const change = (columns) => edit("customers", role, columns, []);
    const chip = (column) => h("span.token", value(column), button(`Remove ${column} from ${label}`, () => change(others(chosen, [column])), { glyph: "close", iconOnly: true, kind: "quiet", "data-focus": label }));
    const free = others(columnsOf("customers"), [mapping.customers.key, ...chosen]);
    const add = dropdown([["", "Add a column…"], ...free], { "aria-label": `Add a column to ${label}`, onchange: ({ target }) => change([...chosen, target.value]), "data-focus": label });
    return h("div.field", { role: "group", "aria-label": label }, h("span", label), h("div.tokens", chosen.map(chip), add));
  }

  function policy(column) {
    const onchange = ({ target }) => edit("fields", column, target.value || "ask", "ask");
    return field(value(column), dropdown([...POLICIES], { value: (now("fields", column) ?? "").replace(/^ask$/, ""), onchange, "data-focus": `policy of ${column}` }));
  }

  function discard() {
    drafts.clear();
    draw();
  }

  function draw() {
    const names = tables.map(({ name }) => name);
    const optional = [["", "None"], ...columnsOf("orders")];
    const fields = others([...new Set([...columnsOf("customers"), ...Object.keys(mapping.fields ?? {})])], [mapping.customers.key]);
    redraw(
      node,
      h("div.pairs", one("Customers are in", "customers", "table", names), one("Orders are in", "orders", "table", names)),
      isRetargeted("customers")
        ? notice("warn", "All else in the mapping is about ", h("code", value(mapping.customers.table)), ", and is dropped: its secrets, policies and references too. They are detected afresh, and the audit trail keeps the old mapping.")
        : [
            isRetargeted("orders") && notice("accent", "The orders' customer, total and currency are detected afresh for this table. All that is about the customers stays."),
            h("div.pairs", ROLES.map((role) => several(words(role), role)), several("Never shown", "secret"), !isRetargeted("orders") && [one("Order total", "orders", "total", optional), one("Currency", "orders", "currency", optional)]),
            h("details", h("summary", "When two customers' values differ"), h("div.pairs", fields.map(policy))),
          ],
      drafts.size > 0 && unsaved(`${count(drafts.size, "change is", "changes are")} not saved yet.`, discard),
    );
  }

  async function read() {
    const said = await app.api.get("/source/mapping", { source: source.name });
    return { mapping: edited(said.mapping, [...drafts].map(([, change]) => change), mapping), version: said.version };
  }

  draw();
  return { node, read };
}

const unsaved = (text, discard) => h("div.actions", h("span.muted.small.grow", text), button("Discard my changes", discard, { kind: "quiet small" }));

/** The editor, and `read()` for what to save. If the mapping has changed elsewhere, `read` shows that first. */
export async function mappingEditor(app, source, drafts) {
  const latest = () => app.api.get("/source/mapping", { source: source.name });
  let said = await latest();
  const box = mappingField(drafts.get("text")?.text ?? said.text);
  const editor = box.querySelector("textarea");
  const [status, newer] = [h("div"), h("div.stack.tight")];
  let version = drafts.get("text")?.version ?? said.version;

  function discard() {
    drafts.clear();
    [editor.value, version] = [said.text, said.version];
    fill(status);
    fill(newer);
  }

  const drawStatus = () => fill(status, drafts.has("text") && unsaved("Your text is kept until you save or discard it.", discard));

  function keep() {
    drafts.set("text", { text: editor.value, version });
    drawStatus();
  }

  async function read() {
    said = await latest();
    if (said.version === version) return { mapping: editor.value, version };
    version = said.version;
    keep();
    fill(newer, h("strong", "The mapping as it is now"), h("pre", { tabindex: 0 }, value(said.text)));
    throw new Error("The mapping was changed elsewhere while you were editing it, so nothing was saved. Copy what should stay into your text. Saving again replaces it.");
  }

  editor.addEventListener("input", keep);
  drawStatus();
  const whole = h("details", h("summary", "The whole mapping in force, to copy from"), h("pre.stack", { tabindex: 0 }, value(source.mapping_toml)));
  return { node: h("div.stack", box, status, whole, newer), read };
}
