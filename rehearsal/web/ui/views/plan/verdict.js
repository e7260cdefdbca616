// What a plan's status means, and what can be done next. The words come from render/statuses.py.

import { button, facts, linkButton, notice, verdict } from "../../lib/controls.js";
import { askName } from "../../lib/dialogs.js";
import { h, redraw } from "../../lib/dom.js";
import { count, exactTime, number, seconds } from "../../lib/format.js";
import { paged } from "../../lib/loading.js";
import { value } from "../../lib/text.js";
import { apply, approve, discard, refresh, rowCount, settle, tableCounts, undo } from "./actions.js";
import { clearChoices, recordButton, setAside } from "./record.js";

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

function approvals({ approvals: given, missing_approvals: missing, names_authenticated: authenticated, status }) {
  const waiting = Array.from({ length: status === "ready" ? missing : 0 }, () => h("span.muted", "Waiting"));
  const rows = [...given.map(({ by, at }) => [h("strong", value(by)), ", ", exactTime(at)]), ...waiting].map((line, n) => [`Approval ${n + 1}`, line]);
  const proof = authenticated ? "Each person is a database role, as the ledger's server authenticated it." : "Names on a local ledger are not authenticated: anyone can type any.";
  return h("div.approvals", { role: "group", "aria-label": "Approvals" }, facts(rows), h("p.muted.small", proof));
}

function reasons(app, plan) {
  return paged({
    limit: 5,
    load: (page) => app.api.get(`/plans/${plan.id}/reasons`, page),
    render: (lines) => h("ul.rows.reasons", lines.map((line) => h("li.row", value(line)))),
  });
}

/** One of the buttons that the server offers for the plan's status. */
function offered(app, plan, review, { action, label, primary }) {
  const kind = primary ? "primary" : undefined;
  const act = (handler, options) => button(label, () => handler(app, plan, review), { kind, "data-focus": action, ...options });
  return {
    approve: () => act(approve, { key: primary ? "a" : null }),
    apply: () => act(apply, { key: "a" }),
    set_aside: () => act(setAside),
    refresh: () => act(refresh, { glyph: "refresh" }),
    settle: () => act(settle),
    undo: () => act(() => undo(app, plan), { glyph: "undo", key: "u" }),
    open_successor: () => linkButton(label, `#/plans/${plan.successor}`, { kind }),
    open_duplicates: () => linkButton(label, "#/duplicates", { kind }),
  }[action]();
}

/** What stands in place of "ready" while the cards show choices that the plan does not hold. */
function unrecorded(app, plan, review) {
  const [begun, accepted] = [review.begun(), review.accepted()];
  const first = `#/plans/${plan.id}?tab=merges&show=review`;
  const actions = [button("Clear them…", () => clearChoices(app, review)), accepted.length ? recordButton(app, plan, review) : linkButton("Review them", first, { kind: "primary" })];
  return verdict("needs_review", `Your choices in ${count(begun.length, "merge")} are not recorded`, "This plan does not hold them. Accept and record them, or clear them, before you approve it.", actions);
}

export function planVerdict(app, plan, review) {
  const refusals = app.draft("refusals");
  // The route outlives a redrawing, and so does the refusal, until the plan moves on.
  if (refusals.has(plan.id)) app.route.refusal = { message: refusals.get(plan.id).message, state: `${plan.id} ${plan.status}` };
  const refusal = app.route.refusal?.state === `${plan.id} ${plan.status}` && app.route.refusal;
  refusals.delete(plan.id);
  const { title, explanation, buttons } = plan.verdict;
  const lacksApprovals = plan.status === "ready" && plan.missing_approvals > 0;
  const takeTurns = () => askName(app).then(() => app.redraw());
  const waiting = [h("span.muted", "You have approved it."), !app.overview.role && button("Change the reviewer…", takeTurns, { kind: "quiet" })];
  const actions = [
    review.editable && button("Discard…", () => discard(app, plan), { kind: "quiet", "data-focus": "discard" }),
    lacksApprovals && plan.approved_by_you ? waiting : buttons.map((one) => offered(app, plan, review, one)),
  ];
  const extra = [plan.counts.reasons > 0 && reasons(app, plan), (lacksApprovals || plan.approvals.length > 0) && approvals(plan), plan.receipt && receipt(plan.receipt)];
  const own = verdict(plan.status, title, explanation, actions, extra);
  const node = h("div", own);
  function draw() {
    if (plan.status === "ready" && review.begun().length) redraw(node, unrecorded(app, plan, review));
    else if (!node.contains(own)) redraw(node, own);
  }
  review.listen("verdict", draw);
  draw();
  return [refusal && h("div", { role: "alert" }, notice("bad", value(refusal.message))), node];
}
