// One routine's card: all that a person approves.

import { badge, button, card, checkbox, checkRow, digest, facts, field, stat, statusBadge, verdict } from "../lib/controls.js";
import { decide, reasonField } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { capital, count, number, when, words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { value } from "../lib/text.js";
import { aheadBadge, aheadStats, effectBadge, followKata, readsAhead, runsCard, savingsStats } from "./routines.js";

const MEANINGS = {
  candidate: ["Waiting for your decision", "It cannot run until a person approves this exact version."],
  approved: ["Approved", "Your agent can call it as one tool."],
  suspended: ["Suspended", "It failed repeatedly, or lost tokens by reading ahead. Approving it again validates it again."],
  stale: ["Out of date", "One of its tools has changed, so it no longer runs."],
  retired: ["Retired", "It does not run. Approving it again validates it again."],
};

async function submitDecision(app, routine, verb, question, fields) {
  const submit = (form) => app.api.post(`/kata/routines/${routine.number}/${verb}`, fields(form));
  if (await decide(app, { ...question, submit })) await app.show();
}

function approve(app, routine) {
  const question = {
    title: "Approve this routine",
    lead: [value(routine.summary), " ", effectBadge(routine.effect)],
    body: [
      field("The tool's name", h("input.mono", { name: "name", value: routine.name, required: true, spellcheck: "false" })),
      digest(routine.digest),
      checkbox("I approve exactly the routine with this digest", { required: true, autofocus: true }),
    ],
    confirm: "Approve",
  };
  return submitDecision(app, routine, "approve", question, (form) => ({ ...form, digest: routine.digest }));
}

function approveAhead(app, routine) {
  const [first, ...later] = routine.steps;
  const question = {
    title: "Let this routine read ahead",
    lead: ["Whenever your agent makes the first step's call to ", h("strong.mono", value(first.tool)), ", Kata will make these reads unasked. The results go to the model, whether or not it would have asked for them."],
    body: [h("ol.rows", later.map(step)), digest(routine.digest), checkbox("I approve these reads, for the routine with this digest", { required: true, autofocus: true })],
    confirm: "Approve read-ahead",
  };
  return submitDecision(app, routine, "approve", question, ({ by }) => ({ by, digest: routine.digest, read_ahead: true }));
}

function stopAhead(app, routine) {
  const question = { title: "Stop reading ahead?", lead: "Your agent can still call the routine as a tool.", confirm: "Stop" };
  return submitDecision(app, routine, "approve", question, ({ by }) => ({ by, digest: routine.digest }));
}

function aheadCard(app, routine) {
  const { ahead, status, pays_ahead: pays } = routine;
  const on = readsAhead(routine);
  const offered = pays && !on && ["candidate", "approved", "suspended"].includes(status);
  const replay = [
    ["Replayed on", count(ahead.conversations, "conversation")],
    ["Needed", `${number(ahead.hits)} of ${count(ahead.reads, "read")}`],
    ["Net saving", `${count(ahead.requests_saved, "request")}, ${number(ahead.tokens_saved)} tokens`],
  ];
  return card(
    "Read-ahead",
    h(
      "div",
      facts(replay),
      h(
        "div.padded.stack.tight",
        h("p.muted.small", pays ? "Kata can make the later reads as soon as your agent makes the first call." : "Not offered: on your history it saves no tokens."),
        h("div.actions", offered && button("Read ahead…", () => approveAhead(app, routine)), on && button("Stop reading ahead…", () => stopAhead(app, routine))),
      ),
    ),
  );
}

function refuse(app, routine, verb, lead) {
  const question = { title: `${words(verb)} this routine?`, lead, body: reasonField("", { required: false }), confirm: words(verb), kind: "danger" };
  return submitDecision(app, routine, verb, question, ({ by, reason }) => ({ by, reason: reason.trim() || null }));
}

function standing(app, routine) {
  const { status, note, decided_by: by, decided_at: at } = routine;
  const [title, meaning] = MEANINGS[status] ?? [words(status), "It does not run."];
  const actions = [
    status === "candidate" && button("Reject…", () => refuse(app, routine, "reject", "A rejection is final: Kata will not propose it again.")),
    ["approved", "suspended", "stale"].includes(status) && button("Retire…", () => refuse(app, routine, "retire", "Your agent will no longer be able to call it.")),
    ["candidate", "suspended", "retired"].includes(status) && button("Approve…", () => approve(app, routine), { kind: "primary", key: "a" }),
  ];
  return verdict(status, title, [meaning, note && [" ", value(note)], by && [" Decided by ", value(by), ", ", when(at), "."]], actions);
}

function evidenceStats({ evidence }) {
  return h(
    "dl.stats",
    stat("Conversations", number(evidence.conversations), `${count(evidence.examples, "recorded run")} reproduced`),
    stat("Held-out fit", `${number(evidence.held_out_reproduced)} of ${number(evidence.held_out_tried)}`, "Rebuilt without each example"),
    stat("Confidence", `${Math.round(evidence.confidence * 100)}%`, `Of ${count(evidence.began, "run")} that began this way`),
    stat("Requests saved a run", number(evidence.requests_per_run), "The median of its examples"),
  );
}

function step({ number: position, tool, arguments: given, each, effect, reason, asks }) {
  const argument = ([name, origin]) => h("span.cell", h("span.muted", value(name)), h("code", value(origin)));
  return h(
    "li.row.top",
    h("span.number", position),
    h(
      "div.grow.stack.tight",
      h("div.actions", h("strong.mono", value(tool)), effectBadge(effect), asks && badge("Asks on every run", "accent"), each && h("span.muted", "for each ", h("code", value(each)))),
      h("div.cells", Object.entries(given).map(argument)),
      h("p.muted.small", value(capital(reason))),
    ),
  );
}

export async function routineView(app, id) {
  await followKata(app);
  const [routine, { savings }] = await Promise.all([app.api.get(`/kata/routines/${id}`), app.api.get("/kata")]);
  const saved = savings.routines.find((one) => one.routine === routine.id);
  const inputs = Object.entries(routine.input_schema.properties ?? {}).map(([name, { type }]) => (type ? `${name}: ${type}` : name));
  const chips = (names) => (names.length ? h("span.chips", names.map((name) => h("code", value(name)))) : value(null));
  const passed = routine.checks.filter((check) => check.passed).length;
  return h(
    "div.stack",
    h(
      "header.stack.tight",
      h("p.crumbs", h("a", { href: "#/routines" }, "Routines"), icon("right"), `No. ${routine.number}`),
      h("h1", value(routine.name)),
      h("div.actions", statusBadge(routine.status), effectBadge(routine.effect), aheadBadge(routine), h("span.muted", `Version ${routine.version}, found `, when(routine.found_at))),
    ),
    standing(app, routine),
    evidenceStats(routine),
    saved?.runs > 0 && savingsStats(saved),
    saved?.read_ahead.runs > 0 && aheadStats(saved.read_ahead),
    h(
      "div.columns",
      h(
        "div.stack",
        card("Steps and data flow", h("ol.rows", routine.steps.map(step))),
        runsCard(app, routine.id),
        card(`Checks: ${passed} of ${routine.checks.length} passed`, h("ul.rows", routine.checks.map((check) => checkRow(check.passed, check.name, value(capital(check.detail)))))),
      ),
      h(
        "div.stack.rail",
        card("What it may do", facts([["Inputs", chips(inputs)], ["Tools", chips(routine.tools)], routine.replaces && ["Replaces", h("a", { href: `#/routines/${routine.replaces}` }, "An earlier version")]])),
        routine.ahead && aheadCard(app, routine),
        card("Digest", h("div.padded", digest(routine.digest))),
      ),
    ),
  );
}
