// One plan, laid out like a pull request: what it does, whether it may be applied, and the evidence.

import { button, card, digest, facts, notice, statusBadge, switcher } from "../../lib/controls.js";
import { download, fill, h } from "../../lib/dom.js";
import { shortId, through, when } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { failure, skeleton } from "../../lib/loading.js";
import { value } from "../../lib/text.js";
import { trail } from "../audit.js";
import { checkDialogs, rowCount } from "./actions.js";
import { changesPanel } from "./changes.js";
import { isRevisable, openReview } from "./drafts.js";
import { checksPanel, decisionsPanel, discardedPanel, FEW_NOTES, notesNotice, notesPanel, replacedPanel, takesCard } from "./lists.js";
import { reviewPanel } from "./review.js";
import { planVerdict } from "./verdict.js";
import { originBadges } from "../plans.js";
import { planTotals } from "./totals.js";
import { guide } from "../walkthrough.js";

function sections(app, plan, review) {
  const label = !plan.claims ? "Merges" : plan.merges ? "Merges and claims" : "Claims";
  return [
    { id: "merges", label, count: plan.merges + plan.claims, panel: reviewPanel },
    { id: "changes", label: "Row changes", count: rowCount(plan.tables), panel: changesPanel },
    { id: "checks", label: "Checks", count: plan.checks.length, panel: checksPanel },
    plan.counts.notes > FEW_NOTES && { id: "notes", label: "Worth knowing", count: plan.counts.notes, panel: notesPanel },
    plan.kind === "merge" && { id: "replaced", label: "Replaced", count: review.replaced, panel: replacedPanel },
    plan.kind === "merge" && { id: "discarded", label: "Discarded", panel: discardedPanel },
    plan.counts.decisions > 0 && { id: "decisions", label: "Decisions", count: plan.counts.decisions, panel: decisionsPanel },
    { id: "history", label: "History", panel: () => h("div.card", trail(app, () => ({ plan: plan.id }))) },
  ].filter(Boolean);
}

async function evidence(app, plan, review) {
  const all = sections(app, plan, review);
  const named = (wanted) => all.find(({ id }) => id === wanted);
  const toReview = plan.counts.conflicts > 0 || review.begun().length > 0;
  const first = named(app.route.query.tab) ?? named(plan.status === "blocked" ? "checks" : toReview || plan.claims ? "merges" : "changes");
  const panel = h("div", await first.panel(app, plan, review));
  async function open(tab) {
    app.remember({ tab, offset: null, table: null, merge: null });
    fill(panel, skeleton());
    const content = await Promise.resolve(named(tab).panel(app, plan, review)).catch((error) => failure(error, () => open(tab)));
    if (app.route.query.tab === tab) fill(panel, content);
  }
  return h("div.stack", switcher("Evidence", all, first.id, open, "tabs"), panel);
}

function lineage(plan) {
  const step = (label, id) => id && h("li", h("span.muted", label), h("a.mono", { href: `#/plans/${id}` }, shortId(id)));
  return h(
    "ol.lineage",
    step("Undoes", plan.reverses),
    step("Revises", plan.parent),
    h("li.here", h("strong", "This plan"), h("span.mono", shortId(plan.id))),
    step("Replaced by", plan.successor),
    plan.undos.map((id) => step("Undone by", id)),
  );
}

function rail(app, plan) {
  const copy = async () => {
    await navigator.clipboard.writeText(plan.digest);
    app.shell.done("Digest copied.");
  };
  const exporter = (label, what, format) => {
    const save = async () => download(`plan-${shortId(plan.id)}-${what}.${format}`, (await app.api.get(`/export/${what}`, { plan: plan.id, format })).text);
    return button(label, save, { glyph: "download", kind: "small" });
  };
  return h(
    "div.stack.rail",
    card(
      "Digest",
      h("div.padded.stack.tight", digest(plan.digest), h("p.muted.small", "It covers every row, check and decision here. Approval names it, so nothing else can be applied.")),
      navigator.clipboard && button("Copy the digest", copy, { glyph: "copy", iconOnly: true, kind: "quiet small" }),
    ),
    card("Lineage", lineage(plan)),
    h("details.card", h("summary", "Scope and rules"), facts([
      ["Goes stale", plan.scope === "database" ? "On any change" : "When its rows change"],
      ["Rules", h("span.chips", plan.rules.map((rule) => h("code", value(rule))))],
    ])),
    h("div.actions", exporter("Report", "report", "json"), exporter("Every row", "diff", "csv")),
  );
}

/** A plan that is revised while it is on screen gives way to its newest revision. One that is opened later does not. */
async function planOnScreen(app, route, id) {
  const read = (wanted) => app.api.get(`/plans/${wanted}`, { by: app.reviewer });
  let plan = await read(id);
  while (route.wasOpen && plan.successor) plan = await read(plan.successor);
  if (route === app.route && route.wasOpen && !plan.id.startsWith(id)) {
    route.id = plan.id;
    app.remember({ offset: null });
  }
  route.wasOpen = isRevisable(plan);
  return plan;
}

export async function planView(app, id) {
  const { route } = app;
  const plan = await planOnScreen(app, route, id);
  if (route !== app.route) return null;
  const review = await openReview(app, plan);
  const tabs = await evidence(app, plan, review);
  if (route !== app.route) return null;
  app.preferences.set("source", plan.source);
  app.shell.update();
  checkDialogs(app, plan);
  // While conflicts are open the figures are provisional, and the cards come first.
  const isUndecided = review.editable && plan.status !== "blocked" && plan.counts.conflicts > 0;
  const figures = [planTotals(plan), plan.counts.takes > 0 && takesCard(app, plan, review)];
  return h(
    "div.stack",
    guide(app, plan),
    h(
      "header.stack.tight",
      h("p.crumbs", h("a", { href: "#/plans" }, "Plans"), icon("right"), h("span.mono", shortId(plan.id))),
      h("h1", plan.summary),
      h("div.actions", statusBadge(plan.status), originBadges(plan), h("span.muted", "Rehearsed on ", h("strong", value(plan.source)), " by ", h("strong", value(plan.proposed_by)), ` ${through(plan.face)}, `, when(plan.created_at))),
    ),
    plan.erased && notice("warn", "A customer in this plan was erased from the workspace, so some details are gone."),
    planVerdict(app, plan, review),
    !isUndecided && figures,
    plan.counts.notes > 0 && plan.counts.notes <= FEW_NOTES && notesNotice(app, plan),
    h("div.columns", tabs, rail(app, plan)),
    isUndecided && figures,
  );
}
