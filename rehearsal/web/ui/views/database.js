// One database: what was detected in it, its settings, and the pairs marked as different people.

import { ROLES } from "../lib/columns.js";
import { badge, button, card, facts, field, linkButton, notice, pageHeader } from "../lib/controls.js";
import { ask, decide, reasonField } from "../lib/dialogs.js";
import { download, h } from "../lib/dom.js";
import { count, json, number, when, words } from "../lib/format.js";
import { failure, paged } from "../lib/loading.js";
import { customerKey, named, value } from "../lib/text.js";
import { locationField, optionFields, optionsFrom, profileOf } from "./connect.js";
import { effectsList, sendAccepting } from "./effects.js";
import { mappingEditor, mappingForm, POLICIES } from "./mapping.js";
import { shopTotals } from "./plan/totals.js";

const NAMES_SHOWN = 6;
const PROFILE_CHOICES = { auto: "Recognised from the tables", named: "Chosen by name", file: "Read from a file" };
const DIALECTS = { sqlite: "SQLite", postgresql: "PostgreSQL", mysql: "MySQL or MariaDB" };

function names(given, otherwise = "Not found") {
  const list = [given ?? []].flat();
  if (!list.length) return h("span.absent", otherwise);
  const chips = h("span.chips", list.map((name) => h("code", value(name))));
  return list.length > NAMES_SHOWN ? h("details", h("summary", `${list.length} in all`), chips) : chips;
}

function detected({ source: { mapping }, references, suspects, inert }) {
  const { customers = {}, orders = {}, fields = {} } = mapping;
  const policies = [...Map.groupBy(Object.keys(fields), (column) => fields[column])].map(([policy, columns]) => h("div", h("p.muted.small", POLICIES.get(policy) ?? POLICIES.get("")), names(columns)));
  return facts([
    ["Customers are in", names(customers.table)],
    ...ROLES.map((role) => [words(role), names(customers[role])]),
    ["Never shown", names(customers.secret, "No secret columns")],
    ["Orders are in", names(orders.table)],
    ["Order total", names(orders.total)],
    orders.currency && ["Currency", names(orders.currency)],
    ["Moved by a merge", names(references)],
    suspects.length > 0 && ["A plan will ask about", names(suspects)],
    policies.length > 0 && ["When values differ", h("div.stack.tight", policies)],
    inert.length > 0 && ["Accepted as inert", names(inert)],
  ]);
}

const BASES = {
  guessed: "Guessed from a name",
  measured: "Measured from the rows",
  declared: "Declared by the database",
  profile: "From the platform's profile",
  given: "Given in the mapping",
  saved: "Saved from an answer",
};

/** Every entry of the mapping under its basis, the guesses first. */
function bases(known) {
  const grouped = Map.groupBy(known, ({ basis }) => basis);
  const row = (fact) => h("li.row", h("div.grow", h("code", value(fact.subject)), " ", value(fact.value), h("p.muted", value(fact.why))));
  const section = (basis) => h("details.padded", { "data-fold": basis }, h("summary", `${BASES[basis]} (${grouped.get(basis).length})`), h("ul.rows", grouped.get(basis).map(row)));
  return h("div", Object.keys(BASES).filter((basis) => grouped.has(basis)).map(section));
}

/** A name is not needed for a change of settings, but the audit trail is the better for one. */
const changedBy = (app) => !app.reviewer && field("Changed by (optional)", h("input", { name: "by", maxlength: 200, autocomplete: "name" }));

function signature(app, form) {
  if (form.by?.trim()) app.setReviewer(form.by.trim());
  return app.reviewer || null;
}

/** `changes(form)` gives what to save. Once it is saved, `drafts` have served their purpose. */
async function configure(app, source, title, body, changes, drafts) {
  async function submit(form) {
    const settings = { ...(await changes(form)), by: signature(app, form) };
    await sendAccepting(app, (accepted) => app.api.post("/source/configure", { ...settings, ...accepted }, { source: source.name }));
    drafts?.clear();
  }
  const lead = "The history is kept. Open plans may have to be rehearsed again.";
  const saved = await ask(app, { title, lead, body: [body, changedBy(app)], submit, confirm: "Save", wide: true });
  if (saved) await app.show();
  else if (drafts?.size) app.shell.done("Not saved. Your changes are kept for when you open it again.");
}

/** Only what the person changed is sent, so that what someone else changed meanwhile stays. */
async function changeSettings(app, source) {
  const before = { ...source, profile: profileOf(source) };
  const profiles = await app.api.get("/profiles");
  return configure(app, source, "Settings", [locationField(source.location), optionFields(profiles, source)], (form) => {
    const changed = Object.entries(optionsFrom(form)).filter(([name, chosen]) => json(chosen) !== json(before[name]));
    // Saving is also how changed triggers come up for approval.
    return { ...Object.fromEntries(changed), ...(form.allow_effects && { allow_effects: true }) };
  });
}

async function disconnect(app, { name }) {
  const done = await ask(app, {
    title: ["Disconnect ", value(name), "?"],
    lead: "The database is not touched. Its plans and audit trail stay, and are its own again if you reconnect it.",
    body: changedBy(app),
    confirm: "Disconnect",
    kind: "danger",
    submit: (form) => app.api.post("/source/remove", { by: signature(app, form) }, { source: name }),
  });
  if (done) await app.go("/");
}

function whatWillGo(planned) {
  return facts([
    ["Customers", h("span.chips", planned.customers.map(customerKey))],
    planned.names.length > 0 && ["Known as", names(planned.names)],
    planned.deleted.length > 0 && ["Unapplied plans to delete", names(planned.deleted)],
    planned.redacted.length > 0 && ["Plans to redact", names(planned.redacted)],
    planned.merges_lost > 0 && ["Can never be undone afterwards", count(planned.merges_lost, "merge")],
    planned.reasons_erased > 0 && ["Reasons to erase", number(planned.reasons_erased)],
    planned.pairs_forgotten > 0 && ["“Different” pairs to forget", number(planned.pairs_forgotten)],
    planned.searches_deleted > 0 && ["Stored searches to delete", number(planned.searches_deleted)],
    planned.drafts_deleted > 0 && ["Drafts to delete", number(planned.drafts_deleted)],
  ]);
}

async function erase(app, { name }) {
  const request = (customer, by, dry_run) => app.api.post("/source/erase", { customer, by, dry_run }, { source: name });
  const planned = await decide(app, {
    title: "Erase a customer",
    lead: "This removes what the workspace stores about them. The database itself is not changed.",
    body: field("The customer's key", h("input", { name: "customer", required: true, autocomplete: "off" })),
    confirm: "Show what will go",
    submit: ({ customer, by }) => request(customer.trim(), by, true),
  });
  if (!planned) return;
  const done = await decide(app, {
    title: "Erase this for good?",
    body: [whatWillGo(planned), field("Type “erase” to confirm", h("input", { required: true, pattern: "erase", autocomplete: "off" }))],
    confirm: "Erase",
    kind: "danger",
    submit: ({ by }) => request(planned.customers[0], by, false),
  });
  if (done) await app.go("/audit");
}

function differentPairs(app, source) {
  const both = ({ customers, labels }) => [named({ key: customers[0], label: labels[0] }), " and ", named({ key: customers[1], label: labels[1] })];
  async function withdraw(pair) {
    const [first, second] = pair.customers;
    const done = await decide(app, {
      title: "Withdraw this decision?",
      lead: [both(pair), " can then be merged again."],
      body: reasonField("Marked by mistake"),
      confirm: "Withdraw",
      submit: (form) => app.api.post("/pairs/withdraw", { first, second, ...form }, { source }),
    });
    if (done) await list.reload();
  }
  const row = (pair) =>
    h(
      "li.row",
      h("div.grow", h("strong", both(pair)), h("p.muted", value(pair.reason), " · ", value(pair.by), " · ", when(pair.at))),
      button("Withdraw", () => withdraw(pair), { kind: "small" }),
    );
  const list = paged({
    load: (page) => app.api.get("/pairs", { source, ...page }),
    render: (pairs) => h("ul.rows", pairs.map(row)),
    nothing: () => h("p.padded.muted", "None yet. A pair that you mark as different people is never merged, by you or by an agent."),
  });
  return list;
}

async function editMapping(app, source) {
  const drafts = await app.drafts.open("mapping text", { source: source.name });
  const { node, read } = await mappingEditor(app, source, drafts);
  return configure(app, source, "Edit the mapping as text", node, read, drafts);
}

/** A database that has moved or changed is put right on this page, so the page must do without it. */
async function unreadable(app, name, error) {
  const source = (await app.api.get("/sources")).find((known) => known.name === name);
  const remedies = [["Change the settings", changeSettings], ["Edit the mapping", editMapping], ["Disconnect", disconnect]];
  const problem = failure(error, () => app.show(), remedies.map(([label, action]) => button(label, () => action(app, source))));
  return h("div.stack", pageHeader(value(name), h("span.mono", value(source.location))), h("div.card", problem));
}

export function databaseView(app) {
  const { name } = app.source;
  return app.api.get("/source", { source: name }).then((inspection) => inspected(app, inspection), (error) => unreadable(app, name, error));
}

function inspected(app, inspection) {
  const { source } = inspection;
  async function correct() {
    const drafts = await app.drafts.open("mapping form", { source: source.name });
    const { node, read } = mappingForm(app, inspection, drafts);
    return configure(app, source, "Correct the mapping", node, read, drafts);
  }
  const exportKeys = async () => download("key-map.csv", (await app.api.get("/export/keys", { source: source.name, format: "csv" })).text);
  const settings = facts([
    ["Kind", DIALECTS[source.dialect] ?? source.dialect],
    ["Platform", source.profile ? [value(source.profile_title), h("p.muted.small", PROFILE_CHOICES[source.profile_choice])] : source.profile_choice === "none" ? "No profile is used" : "None was recognised"],
    ["A plan goes stale", source.scope === "database" ? "On any change" : "When its rows change"],
    ["Rule packs", names(source.rules, "Built-in rules only")],
    ["Approvals", number(source.approvals)],
    ...Object.entries(source.fewer_approvals_asked).map(([by, wanted]) => ["Asked for fewer", [value(by), `: ${wanted}`]]),
    ["Connected", when(source.connected_at)],
  ]);
  return h(
    "div.stack",
    pageHeader(
      [value(source.name), source.sample && badge("Sample", "accent")],
      h("span.mono", value(source.location)),
      linkButton("Find duplicates", "#/duplicates", { kind: "primary", glyph: "search" }),
    ),
    app.route.query.connected && notice("good", h("strong", "Connected. "), source.profile && ["The profile for ", value(source.profile_title), " is in use. "], "Check that the tables and columns below are the right ones before you merge anything."),
    shopTotals(inspection.totals),
    h(
      "div.columns",
      h("div.stack", card("Detected mapping", detected(inspection), button("Edit as text", () => editMapping(app, source), { kind: "quiet small" }), button("Correct it", correct, { kind: "small" })), inspection.effects && card("Accepted effects", h("div.padded", effectsList(inspection.effects))), card("How each part is known", bases(inspection.facts)), card("Marked as different people", differentPairs(app, source.name))),
      h(
        "div.stack.rail",
        card("Settings", settings, button("Change", () => changeSettings(app, source), { kind: "small" })),
        button("Export the old-to-new key map", exportKeys, { glyph: "download" }),
        linkButton("Add another database", "#/welcome", { glyph: "plus" }),
        button("Erase a customer", () => erase(app, source), { kind: "quiet bad" }),
        button("Disconnect", () => disconnect(app, source), { kind: "quiet bad" }),
      ),
    ),
  );
}
