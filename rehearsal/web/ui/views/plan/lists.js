// The plainer parts of a plan: checks, decisions, and values taken, replaced or discarded.

import { keyId, queryString } from "../../lib/api.js";
import { badge, button, card, checkRow, notice, table } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { number, through, words } from "../../lib/format.js";
import { empty, paged } from "../../lib/loading.js";
import { customerKey, value } from "../../lib/text.js";
import { withdraw } from "./actions.js";
import { choiceLabel } from "./conflicts.js";
import { isRevisable } from "./drafts.js";

const KEYS_SHOWN = 8;

function part(app, plan, name, options) {
  return paged({ load: (page) => app.api.get(`/plans/${plan.id}/${name}`, page), ...options });
}

const rowsOf = (plan, merge) => `#/plans/${plan.id}${queryString({ tab: "changes", merge: keyId(merge) })}`;

const named = (label, key) => [label && [value(label), " "], customerKey(key)];

function people(customers, names) {
  const hidden = customers.length - KEYS_SHOWN;
  return [customers.slice(0, KEYS_SHOWN).map((key, index) => [index > 0 && ", ", named(names[index], key)]), hidden > 0 && ` and ${number(hidden)} more`];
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

function decisionTitle({ kind, choice, customers }, subject) {
  if (kind === "drop") return customers.length === 1 ? "Dropped the claim" : "Dropped the merge";
  if (["field", "value"].includes(kind) && ["keep", "take"].includes(choice)) return ["Chose the ", value(subject)];
  return [choiceLabel(choice), subject && kind !== "identity" && [": ", value(subject)]];
}

export function decisionRow(app, plan, { decision, names, subject, effect, stays, goes }) {
  const { kind, customers, by, reason, face, terminal } = decision;
  const summary = () =>
    h(
      "div.grow.decision",
      h("p", h("strong", decisionTitle(decision, subject)), customers.length > 0 && [" · ", people(customers, names)]),
      stays.length > 0 && h("p.cells", h("span.cell", stays.map((one) => h("ins", value(one))), goes.length > 0 && h("span.muted", "not"), goes.map((one) => h("del", value(one))))),
      effect && kind !== "identity" && h("p", value(effect)),
      h("p.muted", "“", value(reason), "” · ", value(by), ` ${through(face)}`),
    );
  return h(
    "li.row",
    summary(),
    !terminal && (face === "cli" || face === "api") && badge("No terminal attached", "warn", "alert"),
    badge(words(kind)),
    isRevisable(plan) && button("Withdraw…", () => withdraw(app, plan, [decision], summary()), { kind: "small" }),
  );
}

export function decisionsPanel(app, plan) {
  const render = (decisions) => h("ul.rows", decisions.map((one) => decisionRow(app, plan, one)));
  return h("div.card", paged({ app, render, load: (page) => app.api.get(`/review/${plan.id}/decisions`, page) }));
}

export function replacedPanel(app, plan) {
  const row = ({ merge, label, column, before, after }) =>
    h("tr", h("th", { scope: "row" }, named(label, merge)), h("td", value(column)), h("td", h("del", value(before))), h("td", h("ins", value(after))));
  const render = (values) => table("Replaced values", ["Customer", "Field", "Was", "Becomes"], values.map(row));
  const nothing = () => empty("passed", "No value is replaced", "Each kept customer's own row stays as it is.");
  return h("div.card", part(app, plan, "replaced", { app, render, nothing }));
}

export function discardedPanel(app, plan) {
  const row = (one) =>
    h("tr", h("th", { scope: "row" }, value(one.table), " ", h("code", value(one.row))), h("td", value(one.column)), h("td", h("del", value(one.value))), h("td", value(one.instead)));
  const render = (values) => table("Discarded values", ["Row", "Field", "Discarded", "What stays"], values.map(row));
  const nothing = () => empty("passed", "No value is lost", "Everything that the removed rows said is still in the database afterwards.");
  return h("div.card", part(app, plan, "discarded", { app, render, nothing }));
}

export function takesCard(app, plan, review) {
  const labels = new Map(review.entries.map(({ merge, label }) => [merge, label]));
  const row = ({ merge, column, donor, before, after }) =>
    h("tr", h("th", { scope: "row" }, named(labels.get(merge), merge)), h("td", value(column)), h("td", h("del", value(before))), h("td", h("ins", value(after))), h("td", customerKey(donor)));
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
