// A conflict of any kind, as a question on a card.

import { badge, comparison, unseen } from "../../lib/controls.js";
import { h, uniqueId } from "../../lib/dom.js";
import { words } from "../../lib/format.js";
import { customerKey, difference, value } from "../../lib/text.js";

const QUESTIONS = new Map([
  ["identity", "Are these the same person?"],
  ["value", "Which value should stay?"],
  ["collision", "Which row should stay?"],
  ["access", "Should the kept customer get this access?"],
  ["reference", "Is this column a reference?"],
  ["claim", "Are these guest orders this customer's?"],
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

/** Without `answer`, the question is only shown. */
export function question(conflict, given, answer) {
  const title = h("h3", { id: uniqueId() }, QUESTIONS.get(conflict.kind) ?? "Your decision is needed");
  function option(choice) {
    const radio = h("input", { type: "radio", name: title.id, checked: given === choice, onchange: () => answer(conflict, choice), "data-focus": `${conflict.id} ${choice}`, "data-asks": conflict.id });
    return h("label.option", radio, h("span.grow", h("strong", optionLabel(conflict, choice)), h("small.muted", value(conflict.effects[choice] ?? " "))));
  }
  return h(
    "section.conflict",
    h("header.padded.person", h("div.grow", title, h("p.muted", value(conflict.message))), badge(words(conflict.kind), "warn")),
    sideBySide(conflict),
    answer && h("div.options", { role: "radiogroup", "aria-labelledby": title.id }, conflict.choices.map(option)),
  );
}
