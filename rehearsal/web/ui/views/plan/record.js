// Turning choices into decisions: the accepted cards, or one answer for many conflicts.

import { button, checkbox, dropdown, field, notice, table } from "../../lib/controls.js";
import { ask } from "../../lib/dialogs.js";
import { fill, h } from "../../lib/dom.js";
import { count, number, words } from "../../lib/format.js";
import { skeleton } from "../../lib/loading.js";
import { customerKey, value } from "../../lib/text.js";
import { confirmButton, reasonFor, revise, tableCounts, WIDE } from "./actions.js";
import { choiceLabel } from "./conflicts.js";

// As many as fit in one request.
const MOST_AT_ONCE = 3000;

function consequences(found) {
  const row = ({ merge, label, column, before, after }) =>
    h("tr", h("th", { scope: "row" }, label && [value(label), " "], customerKey(merge)), h("td", value(column)), h("td", h("del", value(before))), h("td", h("ins", value(after))));
  const warnings = [
    found.unasked > 0 && `${number(found.unasked)} of them would change only because the answer is saved to the mapping.`,
    found.left_out > 0 && `It takes ${count(found.left_out, "customer")} out of the merges.`,
    found.conflicts_raised > 0 && `It raises ${count(found.conflicts_raised, "new conflict")}.`,
    found.blocks && "It blocks the plan.",
  ].filter(Boolean);
  const more = found.values_changed - found.values.length;
  return [
    notice(warnings.length ? "warn" : "accent", h("strong", `This settles ${count(found.conflicts_settled, "conflict")}, and changes the outcome of ${count(found.merges_changed, "merge")}. `), warnings.join(" ")),
    found.values.length > 0 && h("div.card.sample", table("Values that change", ["Customer", "Field", "Without it", "With it"], found.values.map(row)), more > 0 && h("p.fold.muted", `and ${count(more, "more value")}`)),
    found.tables.length > 0 && h("div.stack.tight", h("p.muted", "The plan's row changes afterwards:"), h("div.card", tableCounts(found.tables))),
    found.saves && h("div.stack.tight", h("p.muted", "Saved to the mapping, for this plan and every later one:"), h("code.block", value(found.saves.trim()))),
  ];
}

/** Says what an answer will change. Its dialog cannot be confirmed until it has. */
function forecast(app, plan) {
  const node = h("div.stack", { role: "status" });
  let latest = 0;
  node.rehearse = async (trial) => {
    const turn = ++latest;
    fill(node, trial && skeleton());
    confirmButton(node).disabled = true;
    if (!trial) return;
    const read = async () => consequences(await app.drafts.saved().then(() => app.api.post(`/review/${plan.id}/preview`, trial)));
    const [content, isRefused] = await read().then((lines) => [lines, false], (error) => [notice("bad", value(error.message)), true]);
    if (turn !== latest || !node.isConnected) return;
    fill(node, content);
    confirmButton(node).disabled = isRefused || Boolean(node.closest("form").querySelector(".outdated"));
  };
  return node;
}

async function recordCards(app, plan, cards, { by, reason }) {
  await app.drafts.saved();
  return app.api.post(`/review/${plan.id}/record`, { cards, by, reason });
}

function record(app, plan, review) {
  const cards = review.accepted().slice(0, MOST_AT_ONCE);
  const leftOut = cards.reduce((sum, card) => sum + card.leave_out.length, 0);
  const later = review.begun().length - cards.length;
  const isWide = cards.some(({ picks, answers }) => Object.values({ ...picks, ...answers }).some((choice) => WIDE.includes(choice)));
  const ahead = isWide && forecast(app, plan);
  const question = {
    title: `Record ${count(cards.length, plan.merges ? "accepted merge" : "accepted claim")}`,
    lead: [
      "Each ends as its card shows. ",
      leftOut > 0 && `${count(leftOut, "customer is", "customers are")} left out, and remembered as someone else. `,
      later > 0 && `Your choices in ${count(later, "other merge")} are kept for later. `,
      "The plan is then rehearsed again, and nothing is applied yet.",
    ],
    body: [ahead, reasonFor(app, "record", "Compared with the order history")],
    confirm: "Record and rehearse",
    wide: isWide,
    opened: () => ahead && ahead.rehearse({ cards }),
  };
  return revise(app, plan, question, (form) => recordCards(app, plan, cards, form));
}

export const recordButton = (app, plan, review) => button("Record…", () => record(app, plan, review), { kind: "primary", key: "s", "data-focus": "record" });

export function clearChoices(app, review) {
  const begun = review.begun();
  const lead = "Each card goes back to what the plan has. No decision on record is touched.";
  return ask(app, { title: `Clear your choices in ${count(begun.length, "merge")}`, lead, confirm: "Clear them", kind: "danger", submit: () => review.forget(begun) });
}

function topicLabel({ filter: { kind, table: name, column } }) {
  const subject = kind === "value" ? column : [name, column].filter(Boolean).join(".");
  return [words(kind), subject].filter(Boolean).join(": ");
}

export const inBulk = (topic) => topic.filter.kind !== "access";

export function answerAll(app, plan, review) {
  const topics = plan.topics.filter(inBulk);
  const [details, ahead] = [h("div.stack"), forecast(app, plan)];
  const picker = dropdown(topics.map((topic, index) => [index, `${topicLabel(topic)} (${count(topic.count, "conflict")})`]), { onchange: () => rehearse(drawTopic()) });
  const bulk = ({ choice, save }) => ({ ...topics[picker.value].filter, choice, save: Boolean(save) });
  function rehearse() {
    const form = Object.fromEntries(new FormData(picker.form));
    return ahead.rehearse(form.choice ? { bulk: bulk(form) } : null);
  }
  function drawTopic() {
    const { offers, count: all, filter } = topics[picker.value];
    const options = Object.entries(offers).map(([choice, offered]) => [choice, choiceLabel(choice) + (offered < all ? ` (offered by ${number(offered)})` : "")]);
    const future = ["value", "collision"].includes(filter.kind) && checkbox("Answer the same way in future, without asking", { name: "save", onchange: rehearse });
    fill(details, field("Answer", dropdown([["", "Choose…"], ...options], { name: "choice", required: true, onchange: rehearse })), future);
  }
  drawTopic();
  const begun = review.begun().length;
  const question = {
    title: "Answer in bulk",
    lead: [
      "One answer goes to every open conflict of a topic, and no suggested value is taken.",
      begun > 0 && ` It leaves ${count(begun, "merge")} alone, in which you have made choices.`,
      " Where there are several values to take, the conflict stays open.",
      topics.length < plan.topics.length && " Access is decided one by one.",
    ],
    body: [field("Topic", picker), details, ahead, reasonFor(app, "bulk", "Why this is right for all of them")],
    confirm: "Answer all",
    wide: true,
    opened: rehearse,
  };
  async function submit(form) {
    await app.drafts.saved();
    return app.api.post(`/plans/${plan.id}/resolve-all`, { ...bulk(form), by: form.by, reason: form.reason });
  }
  return revise(app, plan, question, submit);
}

export function setAside(app, plan, review) {
  const accepted = review.accepted();
  const question = {
    title: "Set the unsettled merges aside",
    lead: "Every merge that is undecided or blocked leaves the plan, so that the rest can be applied. Those customers stay as they are.",
    body: reasonFor(app, "set aside", "To be checked with the customers"),
    confirm: "Set aside",
  };
  if (!accepted.length) return revise(app, plan, question, (form) => app.api.post(`/plans/${plan.id}/set-aside`, form));
  const lead = `You have accepted ${count(accepted.length, "merge")} that the plan still counts as undecided. Record them first, so that they stay in it.`;
  return ask(app, { title: question.title, lead, confirm: "Go on to record them", submit: () => true }).then((agreed) => agreed && record(app, plan, review));
}
