// A plan's open conflicts, side by side, answered one by one or a topic at a time.

import { badge, button, checkbox, comparison, dropdown, field, shortcut, switcher, unseen } from "../lib/controls.js";
import { reasonField } from "../lib/dialogs.js";
import { fill, h, uniqueId } from "../lib/dom.js";
import { count, number, words } from "../lib/format.js";
import { paged, tray } from "../lib/loading.js";
import { avatar, customerKey, difference, value } from "../lib/text.js";
import { revise } from "./plan-actions.js";

const QUESTIONS = new Map([
  ["identity", "Are these the same person?"],
  ["value", "Which value should stay?"],
  ["collision", "Which row should stay?"],
  ["access", "Should the kept customer get this access?"],
  ["reference", "Is this column a reference?"],
  ["self_link", "May a customer refer to itself?"],
  ["irreversible", "Merge them, although it cannot be undone?"],
  ["later_reference", "Undo it, although these rows have been linked since?"],
]);

const CHOICES = { same: "Same person", different: "Different people", keep: "Keep what the kept customer has", take: "Take the other customer's", sum: "Add them up", join: "Keep the entries of both", setting: "It is a setting, not a count", both: "Keep both", revoke: "Delete them, now and in future", follow: "Yes, follow it", ignore: "No, leave it alone" };

export const choiceLabel = (choice) => CHOICES[choice] ?? words(choice);

function optionLabel({ merge, customers }, choice) {
  const others = customers.filter((key) => key !== merge);
  if (others.length !== 1 || customers.length !== 2) return choiceLabel(choice);
  if (choice === "keep") return ["Keep ", customerKey(merge), "'s"];
  return choice === "take" ? ["Take ", customerKey(others[0]), "'s"] : choiceLabel(choice);
}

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
  return comparison("The records side by side", [unseen("Field"), ...sides.map(({ label }) => value(label))], names.map(row));
}

function conflictCard(conflict, answers, answered) {
  const title = h("h3", { id: uniqueId() }, QUESTIONS.get(conflict.kind) ?? "A rule asks for your decision");
  function option(choice, index) {
    const onchange = () => {
      answers.set(conflict.id, { choice, kind: conflict.kind });
      answered();
    };
    const radio = h("input", { type: "radio", name: title.id, checked: answers.get(conflict.id)?.choice === choice, onchange, "aria-keyshortcuts": index + 1 });
    return h("label.option", radio, h("span.grow", h("strong", optionLabel(conflict, choice)), h("small.muted", value(conflict.effects[choice] ?? " "))), shortcut(String(index + 1)));
  }
  return h(
    "article.card.conflict",
    { "data-row": true, "data-question": true, tabindex: -1 },
    h(
      "header.padded.person",
      conflict.label && avatar(conflict.label),
      h("div.grow", title, h("p.muted", conflict.label && [h("strong", value(conflict.label)), " · "], value(conflict.message))),
      badge(words(conflict.kind), "warn"),
    ),
    sideBySide(conflict),
    answers && h("div.options", { role: "radiogroup", "aria-labelledby": title.id }, conflict.choices.map(option)),
  );
}

function topicLabel({ filter: { kind, table: name, column } }) {
  const subject = kind === "value" ? column : [name, column].filter(Boolean).join(".");
  return [words(kind), subject].filter(Boolean).join(": ");
}

const inBulk = (topic) => topic.filter.kind !== "access";

function answerAll(app, plan, chosen) {
  const topics = plan.topics.filter(inBulk);
  const details = h("div.stack");
  const label = (topic) => `${topicLabel(topic)} (${count(topic.count, "conflict")})`;
  const picker = dropdown(topics.map((topic, index) => [index, label(topic)]), { value: Math.max(0, topics.indexOf(chosen)), onchange: draw });
  function draw() {
    const { offers, count: all, filter } = topics[picker.value];
    const options = Object.entries(offers).map(([choice, offered]) => [choice, choiceLabel(choice) + (offered < all ? ` (offered by ${number(offered)})` : "")]);
    fill(details, field("Answer", dropdown([["", "Choose…"], ...options], { name: "choice", required: true })), isSavable(filter.kind) && saveField());
  }
  draw();
  const question = {
    title: "Answer in bulk",
    lead: [
      "One answer goes to every conflict of a topic, on every page. You will see the new plan before anything is applied.",
      topics.length < plan.topics.length && " Access is decided one by one.",
    ],
    body: [field("Topic", picker), details, reasonField("Why this is right for all of them")],
    confirm: "Answer all",
  };
  return revise(app, plan, "resolve-all", question, (form) => ({ ...form, ...topics[picker.value].filter, save: Boolean(form.save) }));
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

  const list = paged({
    app,
    limit: 10,
    load: (page) => app.api.get(`/plans/${plan.id}/conflicts`, { topic: chosenTopic(), ...page }),
    render: (conflicts) => h("div.stack", conflicts.map((conflict) => conflictCard(conflict, answers, drawTray))),
  });

  function choose(topic) {
    app.remember({ topic });
    list.restart();
  }

  const topics = [{ id: "", label: "All" }, ...plan.topics.map((topic, index) => ({ id: String(index), label: value(topicLabel(topic)), count: topic.count }))];
  drawTray();
  const bulk = answers && plan.topics.some((topic) => inBulk(topic) && topic.count > 1) && button("Answer in bulk…", () => answerAll(app, plan, plan.topics[chosenTopic()]), { glyph: "bolt", key: "b" });
  return h("div.stack", h("div.toolbar.topics", plan.topics.length > 1 && switcher("Topic", topics, chosenTopic(), choose, "filters"), bulk), list, bar);
}
