// The audit trail: all of it, or one plan's.

import { button, dropdown, emblem, facts, notice, pageHeader, searchForm } from "../lib/controls.js";
import { download, fill, h } from "../lib/dom.js";
import { count, exactTime, json, number, shortId, through, when, words } from "../lib/format.js";
import { empty, paged } from "../lib/loading.js";
import { customerKey, value } from "../lib/text.js";

/** Each kind of event: what the filter calls it, and its icon and tone. */
const KINDS = {
  merge: ["Applied merges", "merge", "good"],
  undo: ["Applied undos", "undo", "accent"],
  proposal: ["Proposals", "plan", "plain"],
  decision: ["Decisions", "person", "accent"],
  approval: ["Approvals", "passed", "good"],
  settings: ["Mapping and settings", "database", "plain"],
  refusal: ["Refusals", "failed", "bad"],
  routine: ["Routines", "bolt", "plain"],
  other: ["Other events", "clock", "warn"],
};
const CHANGES_NAMED = 3;

const change = ([subject, before, after]) => h("li", h("span.cell", h("code", value(subject)), before !== null && h("del", value(before)), after !== null && h("ins", value(after))));

function entry(event) {
  const [, glyph, tone] = KINDS[event.kind];
  const hidden = event.customer_count - event.customers.length;
  const { changes } = event;
  const details = facts([
    changes.length > 0 && ["Changed in the mapping", h("ul.stack.tight", changes.map(change))],
    ["When", exactTime(event.at)],
    ["Account", [value(event.account), event.face !== "web" && (event.terminal ? ", at a terminal" : ", no terminal")]],
    event.role && ["Authenticated role", [value(event.role), event.label && event.label !== event.role && [", as “", value(event.label), "”"]]],
    event.plan && ["Plan", h("a.mono", { href: `#/plans/${event.plan}` }, event.plan)],
    event.digest && ["Digest", h("span.mono", event.digest)],
    event.customers.length > 0 && ["Customers", h("span.chips", event.customers.map(customerKey), hidden > 0 && `and ${number(hidden)} more`)],
    ...Object.entries(event.details).filter(([name]) => !name.startsWith("mapping")).map(([name, detail]) => [words(name), value(typeof detail === "object" && detail ? json(detail) : detail)]),
    [`Seal of event ${event.seq}`, h("span.mono", event.hash)],
  ]);
  const about = [
    !event.by && "The account ",
    value(event.by ?? event.account),
    ` ${through(event.face)}`,
    event.source && [" · ", value(event.source)],
    event.customer_count > 2 ? ` · ${count(event.customer_count, "customer")}` : event.customers.map((key, index) => [index ? " and " : " · ", customerKey(key)]),
    changes.length > 0 && [" · ", value(changes.slice(0, CHANGES_NAMED).map(([subject]) => subject).join(", ")), changes.length > CHANGES_NAMED && ` and ${number(changes.length - CHANGES_NAMED)} more`],
    event.kind === "refusal" && ` · ${words(event.details.action ?? "")}: ${words(event.details.code ?? "").toLowerCase()}`,
    event.reason && [" · “", value(event.reason), "”"],
  ];
  const title = h("strong", event.title, event.plan && [" ", h("code", shortId(event.plan))]);
  const summary = h("summary.row", { "data-row": true, "data-focus": `event-${event.seq}` }, emblem(glyph, tone), h("span.grow", title, h("small.muted", about)), h("span.muted.small", when(event.at)));
  return h("li", h("details.entry", { "data-fold": `event-${event.seq}` }, summary, details));
}

/** The events that match `filter()`, newest first. */
export function trail(app, filter) {
  const isFiltered = () => Object.values(filter()).some(Boolean);
  return paged({
    app,
    load: (page) => app.api.get("/audit", { ...filter(), ...page }),
    render: (events) => h("ul.rows", events.map(entry)),
    nothing: () => empty("shield", "No events", isFiltered() ? "None fits these filters." : "Every connection, proposal, decision, refusal and application is recorded here."),
  });
}

export async function auditView(app) {
  const { route } = app;
  const { query } = route;
  const { people, sources } = await app.api.get("/audit/filters");
  if (route !== app.route) return null;
  const outcome = h("div", { role: "status" });

  /** A day in the link is the reader's own, from its first moment to its last. */
  const moment = (day, time) => new Date(`${day}T${time}`).toJSON();
  const ofMerges = () => ({ source: query.database, customer: query.customer, since: moment(query.from, "00:00"), until: moment(query.to, "23:59:59.999") });
  const filters = () => ({ ...ofMerges(), person: query.person, kind: query.kind, text: query.text });
  const list = trail(app, filters);

  async function verify() {
    const { events, head, problems } = await app.api.get("/audit/verdict");
    const intact = [h("strong", `The chain of ${count(events, "event")} is intact. `), "Keep its last seal elsewhere to detect a rewrite of the whole chain: ", h("span.mono", head)];
    const broken = [h("strong", "The trail was tampered with."), h("ul", problems.map((problem) => h("li", problem)))];
    fill(outcome, problems.length ? notice("bad", broken) : notice("good", intact));
  }

  const exporter = (name, filter) => async () => download(`${name}.csv`, (await app.api.get(`/export/${name}`, { format: "csv", ...filter() })).text);

  function choose(changes) {
    app.remember(changes);
    list.restart();
  }

  function search(typed) {
    const [, customer] = /^#(\S+)$/.exec(typed) ?? [];
    choose({ customer, text: customer ? null : typed });
  }

  function menu(label, name, everything, names) {
    const node = dropdown([], { "aria-label": label, onchange: ({ target }) => choose({ [name]: target.value }) });
    node.offer = (options) => {
      const known = options.some((option) => [option].flat()[0] === query[name]);
      fill(node, [...dropdown([["", everything], ...options, ...(query[name] && !known ? [query[name]] : [])]).children]).value = query[name] ?? "";
    };
    node.offer(names);
    return node;
  }

  const personMenu = menu("Person", "person", "Anyone", people);
  const sourceMenu = menu("About the database", "database", "Any database", sources);
  const kindMenu = menu("Kind", "kind", "Any kind", Object.entries(KINDS).map(([kind, [label]]) => [kind, label]));
  const day = (label, name) => h("label.day", h("span.muted.small", label), h("input", { type: "date", value: query[name] ?? "", onchange: ({ target }) => choose({ [name]: target.value }) }));

  app.onNews(async () => {
    list.refresh();
    const now = await app.api.get("/audit/filters").catch(() => ({ people, sources }));
    if (now.people.length >= personMenu.length) personMenu.offer(now.people);
    if (now.sources.length >= sourceMenu.length) sourceMenu.offer(now.sources);
  });

  return h(
    "div.stack",
    pageHeader(
      "Audit trail",
      "Who did what, and why. Each event seals the one before it.",
      button("Download these events", exporter("events", filters), { glyph: "download", title: "Every event that fits the filters, as CSV" }),
      button("Export approvals", exporter("approvals", ofMerges), { glyph: "download", title: "One row for each applied merge of this database, customer and period" }),
      button("Verify the chain", verify, { glyph: "shield" }),
    ),
    outcome,
    h("div.toolbar.filter-bar", searchForm("Search, or #key", query.customer ? `#${query.customer}` : query.text, search), personMenu, sourceMenu, kindMenu, day("From", "from"), day("To", "to")),
    h("div.card", list),
  );
}
