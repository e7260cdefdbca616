// The plainer parts of a plan: checks, merges, decisions, and values taken or discarded.

import { keyId, queryString } from "../lib/api.js";
import { badge, button, card, checkRow, linkButton, notice, table } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { count, number, through, words } from "../lib/format.js";
import { empty, paged } from "../lib/loading.js";
import { avatar, customerKey, value } from "../lib/text.js";
import { drop, undo } from "./plan-actions.js";
import { choiceLabel } from "./plan-conflicts.js";

const KEYS_SHOWN = 8;

function part(app, plan, name, options) {
  return paged({ load: (page) => app.api.get(`/plans/${plan.id}/${name}`, page), ...options });
}

const rowsOf = (plan, merge) => `#/plans/${plan.id}${queryString({ tab: "changes", merge: keyId(merge) })}`;

function keys(customers) {
  const hidden = customers.length - KEYS_SHOWN;
  return [customers.slice(0, KEYS_SHOWN).map((key, index) => [index > 0 && ", ", customerKey(key)]), hidden > 0 && ` and ${number(hidden)} more`];
}

function finding(plan, { message, merge }) {
  return [value(message), merge != null && [" ", h("a.small.aside", { href: rowsOf(plan, merge) }, "See the rows")]];
}

export function checksPanel(app, plan) {
  function row({ name, passed, summary, evidence, omitted }) {
    const lines = [evidence.map((one) => h("li", finding(plan, one))), omitted > 0 && h("li.muted", `and ${number(omitted)} more`)];
    return checkRow(passed, name, value(summary), evidence.length > 0 && h("ul.findings", { class: !passed && "bad" }, lines));
  }
  return h("div.card", h("ul.rows", plan.checks.toSorted((a, b) => a.passed - b.passed).map(row)));
}

export function mergesPanel(app, plan) {
  const isOpen = ["ready", "needs_review", "blocked"].includes(plan.status);
  const canUndo = plan.status === "applied" && plan.kind === "merge";
  function row(merge) {
    const moved = merge.reassign ? `moves ${count(merge.orders_moved, "order")}` : "deletes without moving anything";
    return h(
      "li.row",
      avatar(merge.label),
      h("div.grow", h("strong", value(merge.label)), h("p.muted", keys(merge.remove), plan.kind === "undo" ? " out of " : " into ", customerKey(merge.keep), ` · ${moved}`, merge.reason && [" · “", value(merge.reason), "”"])),
      h(
        "div.actions",
        merge.blocked && badge("Blocks the plan", "bad"),
        merge.open_conflicts > 0 && badge(count(merge.open_conflicts, "conflict"), "warn"),
        merge.undone && badge("Undone"),
        linkButton("Rows", rowsOf(plan, merge.keep), { kind: "small" }),
        isOpen && button("Drop", () => drop(app, plan, merge.keep), { kind: "small" }),
        canUndo && !merge.undone && button("Undo this one", () => undo(app, plan, [merge.keep]), { kind: "small" }),
      ),
    );
  }
  const nothing = () => empty("merge", "No merges", "None is left in this plan.");
  return h("div.card", part(app, plan, "merges", { app, nothing, render: (merges) => h("ul.rows", merges.map(row)) }));
}

export function decisionsPanel(app, plan) {
  const row = ({ kind, choice, customers, by, reason, face, terminal }) =>
    h(
      "li.row",
      h("div.grow", h("strong", choiceLabel(choice), customers.length > 0 && ": ", keys(customers)), h("p.muted", "“", value(reason), "” · ", value(by), ` ${through(face)}`)),
      !terminal && (face === "cli" || face === "api") && badge("No terminal attached", "warn", "alert"),
      badge(words(kind)),
    );
  return h("div.card", part(app, plan, "decisions", { app, render: (decisions) => h("ul.rows", decisions.map(row)) }));
}

export function discardedPanel(app, plan) {
  const row = (one) =>
    h("tr", h("th", { scope: "row" }, value(one.table), " ", h("code", value(one.row))), h("td", value(one.column)), h("td", h("del", value(one.value))), h("td", value(one.instead)));
  const render = (values) => table("Discarded values", ["Row", "Field", "Discarded", "What stays"], values.map(row));
  const nothing = () => empty("passed", "No value is lost", "Everything that the removed rows said is still in the database afterwards.");
  return h("div.card", part(app, plan, "discarded", { app, render, nothing }));
}

export function takesCard(app, plan) {
  const row = ({ merge, column, donor, before, after }) =>
    h("tr", h("th", { scope: "row" }, customerKey(merge)), h("td", value(column)), h("td", h("del", value(before))), h("td", h("ins", value(after))), h("td", customerKey(donor)));
  const render = (takes) => table("Values taken", ["Customer", "Field", "Was", "Becomes", "Taken from"], takes.map(row));
  return card("Values that the kept customers take", part(app, plan, "takes", { limit: 5, render }), badge("Check these", "warn", "alert"));
}

/** A few notes stand above the evidence. More than that get a tab, or they would push it off the screen. */
export const FEW_NOTES = 3;

export function notesNotice(app, plan) {
  return notice("accent", part(app, plan, "notes", { render: (notes) => h("ul", notes.map((note) => h("li", finding(plan, note)))) }));
}

export function notesPanel(app, plan) {
  const render = (notes) => h("ul.rows", notes.map((note) => h("li.row", h("span", finding(plan, note)))));
  return h("div.card", part(app, plan, "notes", { app, render }));
}
