// The sample shop's guided tour. Its proposals are a fixed script, and it says so wherever it shows.

import { badge, button, card, linkButton, pageHeader } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { empty, paged } from "../lib/loading.js";
import { customerTable } from "./customers.js";
import { openSample } from "./welcome.js";

const STEPS = [
  ["Try deletion only", "Delete the duplicates and see the checks catch the orders that would be orphaned."],
  ["Move the orders", "Rehearse a real merge, in which every order follows its customer."],
  ["Decide on the namesakes", "Two customers share a name and nothing else. Only a person can say."],
  ["Review and apply", "Read the exact row changes, approve their digest, and get a receipt."],
  ["See a stale plan refused", "Let an order arrive after a rehearsal, then try to apply it."],
];

// The customer that the last step's plan removes.
const ORDERING_CUSTOMER = 8;

const scripted = () => badge("Scripted, not a model's work", "accent", "play");

/** Which script each of the walkthrough's plans came from, and the last one seen in each sample. */
function memory(app) {
  const { plans = {}, latest = {} } = app.preferences.get("walkthrough") ?? {};
  return {
    scriptOf: (plan) => plans[plan.id] ?? plans[plan.parent],
    latest: (source) => latest[source],
    keep: (plan, script) =>
      app.preferences.set("walkthrough", { plans: { ...plans, [plan.id]: script }, latest: { ...latest, [plan.source]: plan.id } }),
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

/** The step's position, what to say, and what to offer. */
function advice(app, plan, script, say) {
  const next = (label, step, kind = "primary") => button(label, () => runScript(app, plan.source, step), { kind });
  const finish = linkButton("Connect your own database", "#/connect");
  async function simulate() {
    await app.api.post("/sample/order", { customer: ORDERING_CUSTOMER }, { source: plan.source });
    say(4, "An order has just arrived for customer 8, whom this plan removes. The page still says ready. Press Apply and see what happens.");
  }
  if (script === "deletion") {
    return [0, "Deleting the duplicates would leave their orders with no customer. The checks below caught that on a copy, and name each order.", next("Next: move the orders", "orders")];
  }
  if (script === "stale") {
    if (plan.status === "stale") return [4, "The shop changed after the rehearsal, so this plan is refused and nothing was written. Rehearse again to include the new order.", finish];
    if (plan.status === "ready" && !plan.parent) return [4, "This plan for the last pair is ready. But shops stay open: what if an order arrives before you apply it?", button("Simulate a new order", simulate, { kind: "primary" })];
    return [STEPS.length, "That is the whole job. The new order is part of this plan, which you can apply and undo like the other.", finish];
  }
  if (plan.status === "needs_review") {
    return [2, "Now the orders move, and every total holds. But the two Daniel Parks have different emails and phones. Answer below, and record your decision."];
  }
  if (plan.status === "ready") return [3, "Your decision made a new plan. Read its row changes, then press Apply.", next("Or see a stale plan refused", "stale", "")];
  if (plan.receipt) return [4, "Applied, with every order and cent intact. You can undo it from the receipt, or go on.", next("Next: a stale plan", "stale")];
  return [3, "This plan can no longer be applied as it stands. The box below says what to do."];
}

/** The guide above a plan that belongs to the walkthrough. */
export function guide(app, plan) {
  const script = memory(app).scriptOf(plan);
  if (!script) return null;
  memory(app).keep(plan, script);
  const text = h("div.guide-text", { "aria-live": "polite" });
  const steps = h("ol.progress-steps");
  function say(position, message, action) {
    const step = ([title], index) => h("li", { class: index < position && "done", "aria-current": index === position ? "step" : null }, h("span.number", index < position ? icon("check") : index + 1), h("span", title));
    fill(steps, STEPS.map(step));
    fill(text, h("p.grow", scripted(), message), action);
  }
  say(...advice(app, plan, script, say));
  return h("section.card.guide", { "aria-label": "Walkthrough" }, steps, text);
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
