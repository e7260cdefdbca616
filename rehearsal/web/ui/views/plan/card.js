// One merge: its customers side by side, the customer that they become, and its other questions.

import { keyId } from "../../lib/api.js";
import { shortName } from "../../lib/columns.js";
import { badge, button, notice, shortcut, unseen } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { count, number } from "../../lib/format.js";
import { avatar, customerKey, difference, isBlank, value } from "../../lib/text.js";
import { withdraw } from "./actions.js";
import { question } from "./conflicts.js";
import { isRevisable } from "./drafts.js";
import { decisionRow } from "./lists.js";

const NAMES_WIDTH = 110;
const COLUMN_WIDTH = 132;
const ORDERS_NAMED = 12;

const nameOf = (card, field) => field.columns.map((column) => shortName(column, card.fields.flatMap(({ columns }) => columns))).join(", ");
const isAlike = (field) => new Set(Object.values(field.held).map((values) => field.columns.map((column) => keyId(values[column])).join())).size === 1;
const isEmpty = (field) => Object.values(field.held).every((values) => Object.values(values).every(isBlank));

/** A field's values, one to a line. `show` draws each. */
function lines(field, values, show) {
  const filled = field.columns.filter((column) => !isBlank(values[column]));
  return h("span.lines", (filled.length ? filled : field.columns.slice(0, 1)).map((column) => h("span", { title: column }, show(values[column], column))));
}

/** A field's cell for each member, and for the result. */
function fieldCells(card, field, chosen, { pick, isBeingAsked }) {
  const own = field.held[card.merge] ?? {};
  const selected = field.options.find(({ id }) => id === chosen.selected(field));
  const canPick = Boolean(pick) && field.pickable && !chosen.isOff;
  const radioId = (option) => `pick-${field.id}-${option.id}`;
  const radio = (option, label) =>
    h("input", { type: "radio", id: radioId(option), name: `pick-${field.id}`, checked: option === selected, onclick: () => pick(field, option), "aria-label": label, "data-focus": radioId(option), "data-asks": field.id });

  function memberCell(index, isRepeated) {
    const { key, left_out } = card.members[index];
    const values = field.held[key];
    const option = field.options.find(({ customers }) => customers.includes(key));
    const classes = [left_out && "left-out", option && option === selected && field.pickable && !chosen.isOff && "chosen"].filter(Boolean).join(" ");
    if (!values) return h("td.muted", { class: classes }, h("span.pick", field.pickable ? "nothing else" : "–"));
    // The kept customer is marked only against a single other one.
    const against = index ? own : card.members.length === 2 ? (field.held[card.members[1].key] ?? own) : own;
    const text = lines(field, values, (stored, column) => (isBlank(against[column]) ? value(stored) : difference(stored, against[column])));
    if (!canPick || !option) return h("td", { class: classes }, h("span.pick", text));
    // A value that several members have is one choice, whichever of them is clicked.
    const control = option.customers[0] === key && !isRepeated ? radio(option, `Use the ${nameOf(card, field)} of customer ${key}`) : h("span.ditto");
    return h("td", { class: classes }, h("label.pick", { for: radioId(option) }, control, text));
  }

  function outcome() {
    if (!field.options.length) return h("span.absent", "in another table");
    if (chosen.isOff) return lines(field, own, value);
    if (isBeingAsked(field)) return h("span.absent", "See the question below");
    if (!selected) return field.open ? h("strong.tone.warn", "Pick one") : h("span.absent", field.policy ? `By its policy, ${field.policy}` : "Worked out when you record");
    if (!Object.keys(selected.values).length) return h("span.absent", selected.label);
    return lines(field, selected.values, (stored, column) => (stored === own[column] ? value(stored) : h("ins", value(stored))));
  }

  const others = canPick ? field.options.filter(({ customers }) => !customers.length) : [];
  const remark = chosen.isOff ? null : field.open && selected && !chosen.picks[field.id] ? "suggested" : field.policy && selected?.id === field.selected && !isAlike(field) && `by policy: ${field.policy}`;
  const resultCell = () =>
    h("td.result", h("span.outcome", outcome()), remark && [" ", h("span.remark", remark)], others.map((option) => h("label.combined", radio(option, `${nameOf(card, field)}: ${option.label}`), option.label)));
  return (index, isRepeated) => (index < card.members.length ? memberCell(index, isRepeated) : resultCell());
}

function memberHeading({ key, left_out }, index, toggle) {
  const shortKey = index < 9 ? String(index + 1) : null;
  const role = h("small.muted.grow", !index ? "kept" : left_out ? "left out" : "removed");
  const box = index > 0 && toggle && h("input", { type: "checkbox", checked: left_out, onchange: () => toggle(key), "aria-label": `Customer ${key} is someone else`, "aria-keyshortcuts": shortKey, "data-focus": `leave-${keyId(key)}` });
  return h("th", { scope: "col", class: left_out && "left-out" }, h("span.who", h("strong", customerKey(key)), role, box && shortKey && shortcut(shortKey)), box && h("label.leave", box, "Someone else"));
}

/** The positions of the columns of each table. What does not fit across goes on below, beside the kept customer again. */
function bands(columns, width) {
  const room = Math.max(2, Math.floor((width - NAMES_WIDTH) / COLUMN_WIDTH) - 1);
  const size = Math.ceil(columns / Math.ceil(columns / room));
  const others = Array.from({ length: columns }, (_, index) => index + 1);
  return [...Map.groupBy(others, (index) => Math.floor((index - 1) / size)).values()].map((band) => [0, ...band]);
}

function sideBySide(card, chosen, actions, width) {
  const isBeingAsked = (field) => !field.pickable && card.questions.some(({ kind, columns }) => kind !== "collision" && columns.some((column) => field.columns.includes(column)));
  const matters = (field) => field.open || field.pickable || !isAlike(field) || (field.identifies && !isEmpty(field));
  const rest = card.fields.filter((field) => !matters(field));
  const fields = [...card.fields.filter(matters), ...(actions.showsAll ? rest : [])];
  const heading = (index) =>
    index < card.members.length
      ? memberHeading(card.members[index], index, actions.toggle)
      : h("th.result", { scope: "col" }, h("strong", chosen.isOff ? "Not merged" : "Result"), h("small.muted", customerKey(card.merge)));
  function table(band, number) {
    function row(field) {
      const cell = fieldCells(card, field, chosen, { pick: actions.pick, isBeingAsked });
      const name = nameOf(card, field).split(/(?<=[_.[])/).map((part) => [value(part), h("wbr")]);
      return h("tr", { class: field.open && !chosen.isOff && "at-issue" }, h("th", { scope: "row" }, name, field.open && unseen(" (at issue)")), band.map((index) => cell(index, index === 0 && number > 0)));
    }
    return h("table.compare.members", { "aria-label": "The customers side by side" }, h("thead", h("tr", h("th", { scope: "col" }, unseen("Field")), band.map(heading))), h("tbody", fields.map(row)));
  }
  const label = `${actions.showsAll ? "Hide" : "Show"} ${count(rest.length, "field that is", "fields that are")} the same`;
  return [bands(card.members.length, width).map(table), rest.length > 0 && h("div.fold", button(label, actions.fold, { kind: "quiet small", "data-focus": "fold" }))];
}

/** Why the customers may not be one person. */
function doubts(card) {
  const differing = [...new Set(card.doubts.flatMap(({ columns }) => columns))];
  const unexplained = card.doubts.filter(({ columns }) => !columns.length).map(({ message }) => h("li", value(message)));
  const lead = h("li", h("strong", "Are these the same person? "), differing.length > 0 && ["They differ in ", value(differing.join(", ")), "."]);
  return notice("warn", h("ul", lead, unexplained));
}

function remarks(card, chosen) {
  const left = chosen.leave_out.map((key, index) => [index > 0 && ", ", customerKey(key)]);
  const said = chosen.isOff ? [] : [...card.fields.flatMap(({ warnings }) => warnings), ...card.notes];
  return [
    card.faults.length > 0 && notice("bad", h("strong", `This ${card.members.length === 1 ? "claim" : "merge"} blocks the plan.`), h("ul", card.faults.map((fault) => h("li", value(fault))))),
    card.doubts.length > 0 && doubts(card),
    left.length > 0 && notice("accent", left, " will be left out, and remembered as not being ", customerKey(card.merge), chosen.isOff ? ". Nothing is merged here." : "."),
    said.length > 0 && notice("accent", h("ul", said.map((line) => h("li", value(line))))),
  ];
}

function claimed(plan, { merge, claimed: orders }) {
  const hidden = orders.length - ORDERS_NAMED;
  const keys = [orders.slice(0, ORDERS_NAMED).map((order, index) => [index > 0 && ", ", value(order)]), hidden > 0 && ` and ${number(hidden)} more`];
  return [orders.length === 1 ? "Guest order " : "Guest orders ", keys, plan.kind === "undo" ? " taken back from " : " for ", customerKey(merge)];
}

function subtitle(plan, entry, card) {
  if (card.merge === null) return "These belong to no one merge.";
  const removed = card.members.slice(1).filter((member) => !member.left_out).map(({ key }, index) => [index > 0 && ", ", customerKey(key)]);
  const rows = card.tables.reduce((sum, { updated, deleted, inserted }) => sum + updated + deleted + inserted, 0);
  const link = h("a", { href: `#/plans/${plan.id}?${new URLSearchParams({ tab: "changes", merge: keyId(card.merge), at: keyId(card.merge) })}` }, `${number(rows)} row ${rows === 1 ? "change" : "changes"}`);
  if (!removed.length) return [claimed(plan, entry), " · ", link];
  // Both figures are the rehearsal's, and that still had everyone in the merge.
  const figures = !card.members.some((member) => member.left_out) && [` · ${count(entry.orders_moved, "order")} moved · `, link, entry.claimed.length > 0 && [h("br"), claimed(plan, entry)]];
  return [removed, removed.length > 0 && (plan.kind === "undo" ? " out of " : " into "), customerKey(card.merge), figures];
}

export const titleOf = ({ merge, label }) => (merge === null ? "Questions about the whole plan" : label ? value(label) : customerKey(merge));

function decisions(app, plan, card) {
  const all = card.decisions.map(({ decision }) => decision);
  const withdrawAll = () => withdraw(app, plan, all, ["Every decision on the card of ", h("strong", titleOf(card)), "."]);
  return h(
    "details.decided",
    h("summary", `${count(all.length, "decision")} on record`),
    h("ul.rows", card.decisions.map((one) => decisionRow(app, plan, one))),
    all.length > 1 && isRevisable(plan) && h("div.fold", button("Withdraw them all…", withdrawAll, { kind: "small" })),
  );
}

/** Without `actions.pick`, `toggle` and `answer`, the card is only shown. */
export function mergeCard(app, plan, { entry, card, chosen, state, actions, problem, footer, width }) {
  const said = remarks(card, chosen).filter(Boolean);
  return h(
    "article.card.merge",
    { "data-in-hand": true, "data-focus": "card", "data-merge": keyId(card.merge), tabindex: -1, "aria-label": "The merge in hand" },
    h("header.padded.person", card.label && avatar(card.label), h("div.grow", h("h2.title", titleOf(card)), h("p.muted", subtitle(plan, entry, card))), state && badge(...state)),
    card.fields.length > 0 && sideBySide(card, chosen, actions, width),
    said.length > 0 && h("div.remarks", said),
    card.questions.map((conflict) => question(conflict, chosen.answers[conflict.id], actions.answer)),
    card.decisions.length > 0 && decisions(app, plan, card),
    h("footer.card-footer", problem && h("p.tone.warn", { role: "alert" }, problem), footer),
  );
}
