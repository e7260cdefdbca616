// One plan, laid out like a pull request: what it does, whether it may be applied, and the evidence.

import { button, card, digest, facts, notice, statusBadge, switcher } from "../lib/controls.js";
import { download, fill, h } from "../lib/dom.js";
import { shortId, through, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { value } from "../lib/text.js";
import { trail } from "./audit.js";
import { rowCount } from "./plan-actions.js";
import { changesPanel } from "./plan-changes.js";
import { conflictsPanel } from "./plan-conflicts.js";
import { checksPanel, decisionsPanel, discardedPanel, FEW_NOTES, mergesPanel, notesNotice, notesPanel, takesCard } from "./plan-lists.js";
import { planVerdict } from "./plan-verdict.js";
import { originBadges } from "./plans.js";
import { planTotals } from "./totals.js";
import { guide } from "./walkthrough.js";

function sections(app, plan) {
  return [
    plan.counts.conflicts > 0 && { id: "conflicts", label: "Conflicts", count: plan.counts.conflicts, panel: conflictsPanel },
    { id: "changes", label: "Row changes", count: rowCount(plan.tables), panel: changesPanel },
    { id: "checks", label: "Checks", count: plan.checks.length, panel: checksPanel },
    { id: "merges", label: "Merges", count: plan.merges, panel: mergesPanel },
    plan.counts.notes > FEW_NOTES && { id: "notes", label: "Worth knowing", count: plan.counts.notes, panel: notesPanel },
    plan.kind === "merge" && { id: "discarded", label: "Discarded", panel: discardedPanel },
    plan.counts.decisions > 0 && { id: "decisions", label: "Decisions", count: plan.counts.decisions, panel: decisionsPanel },
    { id: "history", label: "History", panel: () => h("div.card", trail(app, () => ({ plan: plan.id }))) },
  ].filter(Boolean);
}

function evidence(app, plan) {
  const all = sections(app, plan);
  const named = (wanted) => all.find(({ id }) => id === wanted);
  const first = named(app.route.query.tab) ?? (plan.status === "blocked" ? named("checks") : all[0]);
  const panel = h("div", first.panel(app, plan));
  function open(tab) {
    app.remember({ tab, offset: null, table: null, merge: null, topic: null });
    fill(panel, named(tab).panel(app, plan));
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

export async function planView(app, id) {
  const { route } = app;
  const plan = await app.api.get(`/plans/${id}`);
  if (route !== app.route) return null;
  app.preferences.set("source", plan.source);
  app.shell.update();
  app.onNews(() => {
    const status = app.overview.recent.find((recent) => recent.id === plan.id)?.status ?? plan.status;
    // What a person is confirming must not change under them. The server refuses it if it is out of date.
    if (status !== plan.status && !app.root.querySelector("dialog, .button[aria-busy]")) app.show();
  });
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
    planVerdict(app, plan),
    planTotals(plan),
    plan.counts.takes > 0 && takesCard(app, plan),
    plan.counts.notes > 0 && plan.counts.notes <= FEW_NOTES && notesNotice(app, plan),
    h("div.columns", evidence(app, plan), rail(app, plan)),
  );
}
