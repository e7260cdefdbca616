// The sample shop's guided tour. Its proposals are a fixed script, and it says so wherever it shows.

import { badge, button, card, linkButton, pageHeader } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { empty, paged } from "../lib/loading.js";
import { customerTable } from "./customers.js";
import { openSample } from "./welcome.js";

const STEPS = [
  ["Try deletion only", "Delete the duplicates and see the checks catch the orders that would be orphaned."],
  ["Move the orders", "Rehearse a real merge, in which every order follows its customer."],
  ["Decide on the namesakes", "Two customers share a name and nothing else. Only a person can say."],
  ["Review and apply", "Read the exact row changes, approve their digest, and get a receipt."],
  ["See a stale plan refused", "Let an order arrive after a rehearsal, and see the plan go out of date."],
];

// The customer that the last step's plan removes.
const ORDERING_CUSTOMER = 8;

const scripted = () => badge("Scripted, not a model's work", "accent", "play");

/** Which script each of the walkthrough's plans came from, and the last one seen in each sample. */
function memory(app) {
  const { plans = {}, latest = {}, ordered = {} } = app.preferences.get("walkthrough") ?? {};
  const store = (changes) => app.preferences.set("walkthrough", { plans, latest, ordered, ...changes });
  return {
    scriptOf: (plan) => plans[plan.id] ?? plans[plan.parent],
    latest: (source) => latest[source],
    keep: (plan, script) => store({ plans: { ...plans, [plan.id]: script }, latest: { ...latest, [plan.source]: plan.id } }),
    /** How many orders the sample had before the last one was simulated, if one was. */
    ordersBefore: (source) => ordered[source],
    noteOrder: (plan) => store({ ordered: { ...ordered, [plan.source]: plan.before.orders } }),
  };
}

async function runScript(app, source, step) {
  const rehearse = (source) => app.api.post("/plans/scripted", {}, { source, step });
  const plan = await rehearse(source).catch(async (error) => {
    // The script's customers have been merged already, as `rehearsal demo` leaves its sample.
    if (error.code !== "unknown_customer") throw error;
    return rehearse((await app.api.post("/sample")).name);
  });
  memory(app).keep(plan, step);
  await app.go(`/plans/${plan.id}`, { source: plan.source });
}

/** The last step: an order arrives after the rehearsal. */
function staleAdvice(app, plan, finish) {
  const before = memory(app).ordersBefore(plan.source);
  const [hasArrived, isIncluded] = [plan.before.orders === before, plan.before.orders > before];
  async function simulate() {
    await app.api.post("/sample/order", { customer: ORDERING_CUSTOMER }, { source: plan.source });
    memory(app).noteOrder(plan);
    await app.redraw();
  }
  if (plan.status === "stale") {
    const cause = hasArrived ? "An order has just arrived for customer 8, whom this plan removes." : "Something has changed since the rehearsal.";
    return [4, `${cause} So the plan can no longer be applied, and it has written nothing. Rehearse it again to catch up.`, finish];
  }
  if (plan.status === "ready" && !(plan.parent && isIncluded)) {
    return [4, "This plan for the last pair is ready. But shops stay open: what if an order arrives before you apply it?", button("Simulate a new order", simulate, { kind: "primary" })];
  }
  if (plan.status === "ready") return [STEPS.length, "That is the whole job. This plan was rehearsed after the new order arrived, and you can apply and undo it like any other.", finish];
  return plan.receipt && [STEPS.length, plan.status === "undone" ? "That is the whole job. This plan was applied, and then undone." : "That is the whole job.", finish];
}

/** The step's position, what to say, and what to offer. It says only what the plan bears out. */
function advice(app, plan, script) {
  const next = (label, step, kind = "primary") => button(label, () => runScript(app, plan.source, step), { kind });
  const otherwise = [script === "stale" ? 4 : 3, "This plan cannot be applied as it stands. The box below says why.", script !== "stale" && next("Next: a stale plan", "stale", "")];
  if (script === "deletion") {
    const caught = plan.checks.some(({ passed }) => !passed);
    return [0, caught ? "Deleting the duplicates would leave their orders with no customer. The checks below caught that on a copy, and name each order." : "No deletion that the checks would refuse is left in this plan.", next("Next: move the orders", "orders")];
  }
  if (script === "stale") return staleAdvice(app, plan, linkButton("Connect your own database", "#/connect")) || otherwise;
  if (plan.status === "needs_review") {
    return [2, "Now the orders move, and every total holds. But the customers below have different details. Tick “Someone else” if they are two people, accept the card, and record it."];
  }
  if (plan.status === "ready") return [3, "Nothing is left to decide. Read the row changes, then press Apply.", next("Or see a stale plan refused", "stale", "")];
  if (plan.status === "undone") return [4, "This plan was applied and then undone, so its customers are back.", next("Next: a stale plan", "stale")];
  if (plan.status !== "applied") return otherwise;
  return [4, plan.undos.length ? "Applied, and some of its merges have since been undone." : "Applied, with every order and cent intact. You can undo it from the receipt, or go on.", next("Next: a stale plan", "stale")];
}

/** The guide above a plan that belongs to the walkthrough. */
export function guide(app, plan) {
  const script = memory(app).scriptOf(plan);
  if (!script) return null;
  memory(app).keep(plan, script);
  const [position, message, action] = advice(app, plan, script);
  const step = ([title], index) => h("li", { class: index < position && "done", "aria-current": index === position ? "step" : null }, h("span.number", index < position ? icon("check") : index + 1), h("span", title));
  return h("section.card.guide", { "aria-label": "Walkthrough" }, h("ol.progress-steps", STEPS.map(step)), h("div.guide-text", h("p.grow", scripted(), message), action));
}

export function walkthroughView(app) {
  const { name: source, sample, customers: mapping } = app.source;
  const fresh = (label, kind) => button(label, () => openSample(app), { kind });
  if (!sample) return h("div.card", empty("play", "The walkthrough needs the sample shop", "It never runs on a real database.", fresh("Open the sample shop", "primary")));
  const latest = memory(app).latest(source);
  const begun = app.overview.recent.some((plan) => plan.id === latest);
  const actions = begun
    ? [fresh("Start over in a fresh sample"), linkButton("Continue", `#/plans/${latest}`, { kind: "primary" })]
    : button("Start: try deletion only", () => runScript(app, source, "deletion"), { kind: "primary", glyph: "play" });
  const customers = paged({ load: (page) => app.api.get("/customers", { source, ...page }), render: (rows) => customerTable(rows, mapping) });
  return h(
    "div.stack",
    pageHeader(["Walkthrough", scripted()], "The proposals are written in advance. The rehearsals, checks and writes are real, on an invented shop.", actions),
    h("ol.tour", STEPS.map(([title, text], index) => h("li.card", h("span.number", index + 1), h("strong", title), h("p.muted", text)))),
    card("The shop's customers", customers),
  );
}
