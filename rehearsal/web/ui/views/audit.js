// The audit trail: all of it, or one plan's.

import { button, emblem, facts, notice, pageHeader, searchForm } from "../lib/controls.js";
import { download, fill, h } from "../lib/dom.js";
import { count, exactTime, json, number, shortId, through, when, words } from "../lib/format.js";
import { empty, paged } from "../lib/loading.js";
import { customerKey, value } from "../lib/text.js";

// The first pattern that an event's name matches gives its icon and tone.
const LOOKS = [
  [/refus|reject|fail|uncertain/, "failed", "bad"],
  [/stale|suspend/, "clock", "warn"],
  [/applied|approved|approval_given/, "passed", "good"],
  [/undone/, "undo", "accent"],
  [/kata|routine/, "bolt", "plain"],
  [/decid|decision|resolv|pair|different|settle/, "person", "accent"],
  [/source|connect/, "database", "plain"],
  [/./, "plan", "plain"],
];

function entry(event) {
  const [, glyph, tone] = LOOKS.find(([pattern]) => pattern.test(event.event));
  const hidden = event.customer_count - event.customers.length;
  const details = facts([
    ["When", exactTime(event.at)],
    ["Account", [value(event.account), event.face !== "web" && (event.terminal ? ", at a terminal" : ", no terminal")]],
    event.role && ["Authenticated role", [value(event.role), event.label && event.label !== event.role && [", as “", value(event.label), "”"]]],
    event.plan && ["Plan", h("a.mono", { href: `#/plans/${event.plan}` }, event.plan)],
    event.digest && ["Digest", h("span.mono", event.digest)],
    event.customers.length > 0 && ["Customers", h("span.chips", event.customers.map(customerKey), hidden > 0 && `and ${number(hidden)} more`)],
    ...Object.entries(event.details).map(([name, detail]) => [words(name), value(typeof detail === "object" && detail ? json(detail) : detail)]),
    [`Seal of event ${event.seq}`, h("span.mono", event.hash)],
  ]);
  const about = [value(event.by ?? event.account), ` ${through(event.face)}`, event.source && [" · ", value(event.source)], event.customer_count > 0 && ` · ${count(event.customer_count, "customer")}`, event.reason && [" · “", value(event.reason), "”"]];
  const title = h("strong", words(event.event), event.plan && [" ", h("code", shortId(event.plan))]);
  return h("li", h("details.entry", h("summary.row", { "data-row": true }, emblem(glyph, tone), h("span.grow", title, h("small.muted", about)), h("span.muted.small", when(event.at))), details));
}

/** The events that match `filter()`, newest first. */
export function trail(app, filter) {
  return paged({
    app,
    load: (page) => app.api.get("/audit", { ...filter(), ...page }),
    render: (events) => h("ul.rows", events.map(entry)),
    nothing: () => empty("shield", "No events", "Every connection, proposal, decision, refusal and application is recorded here."),
  });
}

export function auditView(app) {
  const outcome = h("div", { role: "status" });
  const list = trail(app, () => ({ customer: app.route.query.customer }));
  app.onNews(list.refresh);

  async function verify() {
    const { events, head, problems } = await app.api.get("/audit/verdict");
    const intact = [h("strong", `The chain of ${count(events, "event")} is intact. `), "Keep its last seal elsewhere to detect a rewrite of the whole chain: ", h("span.mono", head)];
    const broken = [h("strong", "The trail was tampered with."), h("ul", problems.map((problem) => h("li", problem)))];
    fill(outcome, problems.length ? notice("bad", broken) : notice("good", intact));
  }

  const exportApprovals = async () => download("approvals.csv", (await app.api.get("/export/approvals", { format: "csv" })).text);

  function search(customer) {
    app.remember({ customer: customer.replace(/^#/, "") });
    list.restart();
  }

  return h(
    "div.stack",
    pageHeader("Audit trail", "Who did what, and why. Each event seals the one before it.", button("Export approvals", exportApprovals, { glyph: "download" }), button("Verify the chain", verify, { glyph: "shield" })),
    outcome,
    h("div.toolbar", searchForm("Filter by a customer's key", app.route.query.customer, search)),
    h("div.card", list),
  );
}
