// What a plan's status means, and what can be done next.

import { button, facts, linkButton, notice, verdict } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { count, exactTime, number, seconds } from "../lib/format.js";
import { paged } from "../lib/loading.js";
import { value } from "../lib/text.js";
import { apply, refresh, rowCount, setAside, settle, tableCounts, undo } from "./plan-actions.js";

function receipt({ by, applied_at: at, lock_seconds: locked, recovered, tables }) {
  const rows = [
    ["Approved by", value(by)],
    ["Applied", exactTime(at)],
    ["Rows changed", [number(rowCount(tables)), ` in ${count(tables.length, "table")}`]],
    locked != null && ["Lock held for", seconds(locked)],
    recovered && ["Receipt", "Written after an interruption"],
  ];
  return h("div.receipt", { role: "group", "aria-label": "Receipt" }, facts(rows), tableCounts(tables));
}

function reasons(app, plan) {
  return paged({
    limit: 5,
    load: (page) => app.api.get(`/plans/${plan.id}/reasons`, page),
    render: (lines) => h("ul.rows.reasons", lines.map((line) => h("li.row", value(line)))),
  });
}

/** The title, the explanation and the actions. */
function meaning(app, plan) {
  const act = (label, action, options) => button(label, () => action(app, plan), options);
  const aside = plan.merges > 1 && act("Set unsettled merges aside", setAside);
  const again = (kind) => act("Rehearse again", refresh, { kind, glyph: "refresh" });
  const failed = plan.checks.filter(({ passed }) => !passed).length;
  switch (plan.status) {
    case "ready":
      return ["Ready to apply", "Every check passed and nothing is left to decide. Your database has not been changed yet.", act("Apply…", apply, { kind: "primary", key: "a" })];
    case "needs_review":
      return [`${count(plan.open_conflicts, "conflict needs", "conflicts need")} your decision`, "Answering makes a new plan, rehearsed again. Your database has not been changed.", aside];
    case "blocked":
      return [`Blocked: ${count(failed, "check")} failed`, "This plan cannot be applied. It ran on a copy, so your database has not been changed.", [aside, again()]];
    case "stale":
      return ["Out of date", "Something it relied on has changed. Rehearsing again keeps each decision that still holds.", again("primary")];
    case "superseded":
      return ["Replaced by a newer plan", "This one is kept for the record.", plan.successor && linkButton("Open the newer plan", `#/plans/${plan.successor}`, { kind: "primary" })];
    case "empty":
      return ["Nothing left to apply", "The decisions took every merge out of this plan.", linkButton("Back to duplicates", "#/duplicates")];
    case "applying":
      return ["Being applied", "If it was interrupted, Recover, at the top of the page, finds out from the database what happened.", null];
    case "uncertain":
      return ["The outcome is uncertain", "After an interruption, these rows match neither the state before the plan nor the state after it.", act("Settle…", settle, { kind: "primary" })];
    case "undone":
      return ["Undone", "This plan was applied, and all its merges have since been reversed.", null];
    default:
      if (plan.kind === "undo") return ["Undo applied", "The customers are back, and the result matched the rehearsal.", null];
      return ["Applied", plan.undos.length ? "Some of its merges have since been undone." : "This is the receipt. An undo is rehearsed and approved like any other plan.", !plan.erased && act("Rehearse an undo", undo, { glyph: "undo", key: "u" })];
  }
}

export function planVerdict(app, plan) {
  const refusals = app.draft("refusals");
  const refusal = refusals.get(plan.id);
  refusals.delete(plan.id);
  const extra = [plan.counts.reasons > 0 && reasons(app, plan), plan.receipt && receipt(plan.receipt)];
  return [refusal && h("div", { role: "alert" }, notice("bad", value(refusal.message))), verdict(plan.status, ...meaning(app, plan), extra)];
}
