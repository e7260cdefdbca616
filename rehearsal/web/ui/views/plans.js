// The list of plans, which follows the ledger while it is open.

import { badge, emblem, linkButton, look, pageHeader, statusBadge, switcher } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { count, shortId, when } from "../lib/format.js";
import { empty, paged } from "../lib/loading.js";
import { value } from "../lib/text.js";

const FILTERS = [
  { id: "", label: "Current", status: ["ready", "needs_review", "blocked", "stale", "applying", "applied", "undone", "uncertain"] },
  { id: "waiting", label: "Waiting for you" },
  { id: "applied", label: "Applied", status: ["applied", "undone"] },
  { id: "discarded", label: "Discarded", status: ["discarded"] },
  { id: "all", label: "All revisions" },
];

function byline(plan) {
  return [h("code", shortId(plan.id)), " on ", value(plan.source), " · ", value(plan.proposed_by), " · ", when(plan.created_at)];
}

export const originBadges = (plan) => [plan.kind === "undo" && badge("Undo", "plain", "undo"), plan.face === "tool" && badge("Agent", "accent", "bolt")];

function row(plan) {
  const [tone, glyph] = look(plan.status);
  const open = plan.status === "needs_review" && h("span.muted.small", count(plan.open_conflicts, "conflict"));
  const text = h("span.grow", h("strong", plan.summary), h("small.muted", byline(plan)));
  return h("li", h("a.row", { href: `#/plans/${plan.id}`, "data-row": true, "data-focus": plan.id }, emblem(glyph, tone), text, h("span.actions", open, originBadges(plan), statusBadge(plan.status))));
}

export function plansView(app) {
  const filter = () => FILTERS.find(({ id }) => id === app.route.query.show) ?? FILTERS[0];
  const list = paged({
    app,
    load: (page) => (filter().id === "waiting" ? app.api.get("/plans/waiting", { by: app.reviewer, ...page }) : app.api.get("/plans", { status: filter().status, ...page })),
    render: (plans) => h("ul.rows", plans.map(row)),
    nothing: () =>
      empty(
        "plan",
        app.overview.recent.length ? "No such plans" : "No plans yet",
        "A plan appears here as soon as you or an agent rehearses a merge.",
        linkButton("Review duplicates", "#/duplicates"),
      ),
  });
  app.onNews(list.reload);
  const choose = (show) => {
    app.remember({ show });
    list.restart();
  };
  return h(
    "div.stack",
    pageHeader("Plans", "Each plan is a rehearsed change. Only a person can apply one."),
    h("div.toolbar", switcher("Which plans", FILTERS, filter().id, choose)),
    h("div.card", list),
  );
}
