// Kata: the routines that it found, their runs, and what those saved.

import { badge, button, card, emblem, look, pageHeader, stat, statusBadge, switcher } from "../lib/controls.js";
import { ask } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { count, json, number, seconds, when, words } from "../lib/format.js";
import { empty, paged } from "../lib/loading.js";
import { value } from "../lib/text.js";

const FILTERS = [
  { id: "", label: "Current" },
  { id: "candidates", label: "Candidates", status: ["candidate"] },
  { id: "approved", label: "Approved", status: ["approved"] },
  { id: "past", label: "Past", status: ["rejected", "retired", "superseded"] },
];

const EFFECTS = { read: ["Only reads", "good"], write: ["Writes", "warn"], external: ["External", "bad"] };

export const effectBadge = (effect) => badge(...(EFFECTS[effect] ?? ["Effect unknown", "plain"]));

export const readsAhead = (routine) => routine.status === "approved" && routine.read_ahead;

export function aheadBadge(routine) {
  if (readsAhead(routine)) return badge("Reads ahead", "accent");
  return routine.pays_ahead && badge("Pays ahead", "plain");
}

export function aheadStats({ runs, reads, used, asked_again: again, requests, tokens }) {
  return h(
    "dl.stats",
    stat("Reads made ahead", number(reads), `In ${count(runs, "run")}`),
    stat("Seen used", number(used), "Gave a value to a later call"),
    stat("Asked for again", number(again), "The model made the call anyway"),
    stat("Net tokens by reading ahead", number(tokens), `An estimate, with ${count(requests, "request")} saved`),
  );
}

export function savingsStats({ runs, completed, saved }) {
  const measured = (amount, show) => (amount == null ? ["–", "Not measured yet"] : [show(amount), "At this history's own rates"]);
  return h(
    "dl.stats",
    stat("Model requests saved", number(saved.requests), `In ${number(completed)} completed of ${count(runs, "run")}`),
    stat("Tool calls saved", number(saved.calls), "That the model did not make"),
    stat("Tokens saved", ...measured(saved.tokens, number)),
    stat("Time saved", ...measured(saved.seconds, seconds)),
  );
}

function trace(run) {
  const [tone, glyph] = look(run.status);
  const call = (step) =>
    h(
      "li.stack.tight",
      h("div.actions", h("span.number", step.step), h("strong.mono", value(step.tool)), statusBadge(step.status), h("span.muted.small", seconds(step.seconds), step.attempts > 1 && `, ${step.attempts} attempts`)),
      h("span.eyebrow", "Arguments"),
      h("code.block", value(json(step.arguments))),
      h("span.eyebrow", "Result"),
      h("pre", { tabindex: 0 }, value(step.result)),
    );
  const text = h("span.grow", h("strong.mono", value(run.name)), h("small.muted", value(run.message), run.ahead && " · Read ahead", " · ", when(run.at)));
  return h("li", h("details.entry", { "data-fold": `${run.name} ${run.at}` }, h("summary.row", emblem(glyph, tone), text, statusBadge(run.status)), h("ol.padded.stack", run.steps.map(call))));
}

/** The runs of one routine, or of all. */
export function runsCard(app, routine) {
  const list = paged({
    limit: 10,
    load: (page) => app.api.get("/kata/runs", { routine, ...page }),
    render: (runs) => h("ul.rows", runs.map(trace)),
    nothing: () => h("p.padded.muted", "None yet. Each run of an approved routine is traced here, step by step."),
  });
  return card("Runs", list);
}

function row(routine) {
  const { number: id, name, summary, status, effect, evidence } = routine;
  const text = h("span.grow", h("strong.mono", value(name)), h("small.muted", value(summary), ` · seen in ${count(evidence.conversations, "conversation")}`));
  return h("li", h("a.row", { href: `#/routines/${id}`, "data-row": true, "data-focus": `routine-${id}` }, emblem("bolt", look(status)[0]), text, h("span.actions", aheadBadge(routine), effectBadge(effect), statusBadge(status))));
}

async function switchRecording(app, { enabled, max_days: days, path }) {
  const submit = () => app.api.post("/kata/recording", { enabled: !enabled });
  const lead = [`Kata will keep your agent's tool calls and their results for up to ${count(days, "day")}, with secrets masked, in `, h("span.mono", value(path)), ". Nothing leaves this computer."];
  if (enabled) await submit();
  else if (!(await ask(app, { title: "Start recording?", lead, confirm: "Start recording", submit }))) return;
  await app.show();
}

/** Calls, imports and runs are no audit events, so these views ask after them too. */
export const followKata = (app) => app.follow(() => app.api.get("/kata/news"));

export async function routinesView(app) {
  await followKata(app);
  const { status, savings } = await app.api.get("/kata");
  const filter = () => FILTERS.find(({ id }) => id === app.route.query.show) ?? FILTERS[0];
  const why = status.enabled || status.calls
    ? "A routine is proposed once the same steps have recurred in three separate conversations."
    : "Kata records nothing until you turn it on. Then it looks for steps that your agent keeps repeating.";
  const list = paged({
    app,
    load: (page) => app.api.get("/kata/routines", { status: filter().status, ...page }),
    render: (routines) => h("ul.rows", routines.map(row)),
    nothing: () => empty("bolt", "No routines here", why),
  });

  async function discover() {
    const { candidates } = await app.api.post("/kata/discover");
    app.shell.done(`${count(candidates, "candidate awaits", "candidates await")} a decision.`);
    await list.reload();
  }

  function choose(show) {
    app.remember({ show });
    list.restart();
  }

  return h(
    "div.stack",
    pageHeader(
      ["Routines", status.enabled ? badge("Recording", "good") : badge("Not recording")],
      "Kata turns the tool calls that your agent repeats into one approved tool, with no model between the steps.",
      button(status.enabled ? "Stop recording" : "Start recording", () => switchRecording(app, status), { kind: !status.enabled && !status.calls && "primary" }),
      status.calls > 0 && button("Look for routines", discover, { kind: "primary", glyph: "search" }),
    ),
    savingsStats(savings),
    savings.read_ahead.runs > 0 && aheadStats(savings.read_ahead),
    h("div.toolbar", switcher("Which routines", FILTERS, filter().id, choose), h("span.muted.small", `${count(status.calls, "call")} recorded in ${count(status.conversations, "conversation")}`)),
    h("div.card", list),
    runsCard(app),
  );
}
