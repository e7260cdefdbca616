// What a plan's status means, and what can be done next. The words come from render/statuses.py.

import { button, facts, linkButton, notice, verdict } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { count, exactTime, number, seconds } from "../lib/format.js";
import { paged } from "../lib/loading.js";
import { value } from "../lib/text.js";
import { apply, approve, refresh, rowCount, setAside, settle, tableCounts, undo } from "./plan-actions.js";

function receipt({ by, also_approved_by: others, applied_at: at, lock_seconds: locked, recovered, tables, logged }) {
  const rows = [
    ["Approved by", value([...others, by].join(" and "))],
    ["Applied", exactTime(at)],
    ["Rows changed", [number(rowCount(tables)), ` in ${count(tables.length, "table")}`]],
    ...Object.entries(logged).map(([log, added]) => ["Added by triggers", [count(added, "row"), " in ", value(log)]]),
    locked != null && ["Lock held for", seconds(locked)],
    recovered && ["Receipt", "Written after an interruption"],
  ];
  return h("div.receipt", { role: "group", "aria-label": "Receipt" }, facts(rows), tableCounts(tables));
}

function approvals({ approvals: given, names_authenticated: authenticated }) {
  const rows = given.map(({ by, at }, n) => [`Approval ${n + 1}`, [h("strong", value(by)), ", ", exactTime(at)]]);
  const proof = authenticated ? "Each person is a database role, as the ledger's server authenticated it." : "Names on a local ledger are not authenticated: anyone can type any.";
  return h("div", { role: "group", "aria-label": "Approvals" }, rows.length > 0 && facts(rows), h("p.padded.muted.small", proof));
}

function reasons(app, plan) {
  return paged({
    limit: 5,
    load: (page) => app.api.get(`/plans/${plan.id}/reasons`, page),
    render: (lines) => h("ul.rows.reasons", lines.map((line) => h("li.row", value(line)))),
  });
}

/** One of the buttons that the server offers for the plan's status. */
function offered(app, plan, { action, label, primary }) {
  const kind = primary ? "primary" : undefined;
  const act = (handler, options) => button(label, () => handler(app, plan), { kind, ...options });
  return {
    approve: () => act(approve),
    apply: () => act(apply, { key: "a" }),
    set_aside: () => act(setAside),
    refresh: () => act(refresh, { glyph: "refresh" }),
    settle: () => act(settle),
    undo: () => act(undo, { glyph: "undo", key: "u" }),
    open_successor: () => linkButton(label, `#/plans/${plan.successor}`, { kind }),
    open_duplicates: () => linkButton(label, "#/duplicates", { kind }),
  }[action]();
}

export function planVerdict(app, plan) {
  const refusals = app.draft("refusals");
  const refusal = refusals.get(plan.id);
  refusals.delete(plan.id);
  const { title, explanation, buttons } = plan.verdict;
  const lacksApprovals = plan.status === "ready" && plan.missing_approvals > 0;
  const waitsForOthers = lacksApprovals && plan.approvals.some(({ by }) => by === app.reviewer);
  const actions = waitsForOthers ? h("span.muted", "You have approved it.") : buttons.length > 0 && buttons.map((one) => offered(app, plan, one));
  const extra = [plan.counts.reasons > 0 && reasons(app, plan), (lacksApprovals || plan.approvals.length > 0) && approvals(plan), plan.receipt && receipt(plan.receipt)];
  return [refusal && h("div", { role: "alert" }, notice("bad", value(refusal.message))), verdict(plan.status, title, explanation, actions, extra)];
}
