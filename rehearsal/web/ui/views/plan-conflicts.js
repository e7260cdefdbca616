// A plan's open conflicts, side by side, answered one by one or a topic at a time.

import { badge, button, checkbox, field, shortcut, switcher, table, unseen } from "../lib/controls.js";
import { reasonField } from "../lib/dialogs.js";
import { fill, h, uniqueId } from "../lib/dom.js";
import { count, number, words } from "../lib/format.js";
import { paged, tray } from "../lib/loading.js";
import { customerKey, difference, value } from "../lib/text.js";
import { revise } from "./plan-actions.js";

const QUESTIONS = new Map([
  ["identity", "Are these the same person?"],
  ["value", "Which value should stay?"],
  ["collision", "Which row should stay?"],
  ["access", "Should the kept customer get this access?"],
  ["reference", "Does this column refer to customers?"],
  ["self_link", "May a customer refer to itself?"],
]);

const CHOICES = { same: "Same person", different: "Different people", keep: "Keep the kept customer's", take: "Take the other", sum: "Add them up" };

export const choiceLabel = (choice) => CHOICES[choice] ?? words(choice);

const isSavable = (kind) => kind === "value" || kind === "collision";
const saveField = () => checkbox("Answer the same way in future, without asking", { name: "save" });

function sideBySide({ sides, columns }) {
  if (!sides.length) return null;
  const names = [...new Set(sides.flatMap(({ values }) => Object.keys(values)))];
  function row(name) {
    const atIssue = columns.includes(name);
    const cells = sides.map(({ values }, index) =>
      h("td", atIssue ? difference(values[name], sides[index ? 0 : 1]?.values[name]) : value(values[name])),
    );
    return h("tr", { class: atIssue ? "at-issue" : "muted" }, h("th", { scope: "row" }, value(name), atIssue && unseen(" (at issue)")), cells);
  }
  return table("The records side by side", [unseen("Field"), ...sides.map(({ label }) => value(label))], names.map(row), "compare");
}

function conflictCard(conflict, answers, answered) {
  const title = h("h3", { id: uniqueId() }, QUESTIONS.get(conflict.kind) ?? "A rule asks for your decision");
  function option(choice, index) {
    const onchange = () => {
      answers.set(conflict.id, { choice, kind: conflict.kind });
      answered();
    };
    const radio = h("input", { type: "radio", name: title.id, checked: answers.get(conflict.id)?.choice === choice, onchange, "aria-keyshortcuts": index + 1 });
    return h("label.option", radio, h("span.grow", h("strong", choiceLabel(choice)), h("small.muted", value(conflict.effects[choice] ?? " "))), shortcut(String(index + 1)));
  }
  return h(
    "article.card.conflict",
    { "data-row": true, tabindex: -1 },
    h("header.padded", h("div.actions", title, badge(words(conflict.kind), "warn"), h("span.grow"), conflict.customers.slice(0, 6).map(customerKey)), h("p.muted", value(conflict.message))),
    sideBySide(conflict),
    answers && h("div.options", { role: "radiogroup", "aria-labelledby": title.id }, conflict.choices.map(option)),
  );
}

function topicLabel({ filter: { kind, table: name, column } }) {
  return [words(kind), name && [": ", value([name, column].filter(Boolean).join("."))]];
}

function answerAll(app, plan, topic) {
  const options = Object.entries(topic.offers).map(([choice, offered]) =>
    h("option", { value: choice }, choiceLabel(choice), offered < topic.count && ` (offered by ${number(offered)})`),
  );
  const select = h("select", { name: "choice", required: true }, h("option", { value: "" }, "Choose…"), options);
  const question = {
    title: `Answer ${count(topic.count, "conflict")} at once`,
    lead: [topicLabel(topic), ". This includes those on other pages. You will see the new plan before anything is applied."],
    body: [field("Answer", select), reasonField("Why this is right for all of them"), isSavable(topic.filter.kind) && saveField()],
    confirm: "Answer all",
  };
  return revise(app, plan, "resolve-all", question, (form) => ({ ...form, ...topic.filter, save: Boolean(form.save) }));
}

function record(app, plan, answers) {
  const given = [...answers];
  const tally = Map.groupBy(given, ([, { choice }]) => choice);
  const question = {
    title: `Record ${count(given.length, "decision")}`,
    lead: [...tally].map(([choice, some]) => `${choiceLabel(choice)}: ${number(some.length)}. `).join("") + "The plan is then rehearsed again.",
    body: [reasonField("Confirmed by phone"), given.some(([, { kind }]) => isSavable(kind)) && saveField()],
    confirm: "Record and rehearse",
  };
  const chosen = Object.fromEntries(given.map(([id, { choice }]) => [id, choice]));
  return revise(app, plan, "resolve", question, (form) => ({ ...form, answers: chosen, save: Boolean(form.save) }));
}

export function conflictsPanel(app, plan) {
  const answers = ["needs_review", "blocked"].includes(plan.status) ? app.draft(`answers to ${plan.id}`) : null;
  const bar = tray();
  const bulk = h("div.actions");
  const chosenTopic = () => (app.route.query.topic in plan.topics ? app.route.query.topic : "");

  function drawTray() {
    const clear = () => {
      answers.clear();
      drawTray();
      return list.reload();
    };
    bar.show(
      answers?.size > 0 && [
        h("strong", `${number(answers.size)} of ${number(plan.counts.conflicts)} answered`),
        button("Clear", clear, { kind: "quiet" }),
        button("Record decisions", () => record(app, plan, answers), { kind: "primary", key: "s" }),
      ],
    );
  }

  function drawBulk() {
    const topic = plan.topics[plan.topics.length === 1 ? 0 : chosenTopic()];
    if (!answers || plan.counts.conflicts < 2) return;
    if (!topic) fill(bulk, h("span.muted.small", "Choose a topic to answer it in bulk."));
    else if (topic.filter.kind === "access") fill(bulk, h("span.muted.small", "Access is decided one by one."));
    else fill(bulk, button(`Answer all ${number(topic.count)}…`, () => answerAll(app, plan, topic), { glyph: "bolt" }));
  }

  const list = paged({
    app,
    limit: 10,
    load: (page) => app.api.get(`/plans/${plan.id}/conflicts`, { topic: chosenTopic(), ...page }),
    render: (conflicts) => h("div.stack", conflicts.map((conflict) => conflictCard(conflict, answers, drawTray))),
  });

  function choose(topic) {
    app.remember({ topic });
    drawBulk();
    list.restart();
  }

  const topics = [{ id: "", label: "All" }, ...plan.topics.map((topic, index) => ({ id: String(index), label: topicLabel(topic), count: topic.count }))];
  drawTray();
  drawBulk();
  return h("div.stack", plan.counts.conflicts > 1 && h("div.toolbar", plan.topics.length > 1 && switcher("Topic", topics, chosenTopic(), choose, "filters"), bulk), list, bar);
}
