// One group of the queue: its evidence, its warnings, and marking some of its customers as different people.

import { shortName } from "../lib/columns.js";
import { badge, checkbox, notice } from "../lib/controls.js";
import { decide, reasonField } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { count, when, words } from "../lib/format.js";
import { avatar, customerKey, named, value } from "../lib/text.js";

const VERDICTS = { same: ["good", "check"], similar: ["accent", "check"], different: ["bad", "close"], missing: ["plain"] };

export const chance = ({ score }) => `${Math.round(score * 100)}%`;
export const nameOf = ({ name }) => (name ? value(name) : "No name");

export function tierBadge({ group, marked }) {
  if (marked.length) return badge("Once marked", "bad");
  return group.tier === "likely" ? badge("Likely", "good") : badge("Needs a look", "warn");
}

export function groupHeader(candidate) {
  const { group, customers } = candidate;
  const tie = group.why === "has the lowest key" && `ties on orders (${customers[0].orders}) and `;
  const about = h("p.muted.small", `${chance(group)} chance that these ${customers.length} are one customer. Suggested to keep: `, customerKey(group.keep), ", who ", tie, value(group.why), ".");
  return h(
    "header.padded.stack",
    h("div.person", avatar(candidate.name), h("div.grow", h("h2.title", nameOf(candidate)), about), tierBadge(candidate)),
    h("div.chips", group.evidence.map(({ field, verdict }) => badge(`${words(shortName(field, group.evidence.map((other) => other.field)))}: ${verdict}`, ...VERDICTS[verdict]))),
  );
}

export function groupWarnings({ conflicts, forbidden, marked }, choices) {
  const lines = (messages) => h("ul", messages.map((message) => h("li", value(message))));
  const open = conflicts.filter(({ kind, columns }) => kind !== "value" || columns.some((column) => choices.donor(column) === undefined));
  const questions = h("summary", `As suggested, the plan will ask you ${count(open.length, "question")}`);
  const mark = ({ customers: [first, second], by, at, reason }) =>
    notice("bad", h("strong", customerKey(first), " and ", customerKey(second), " were marked as different people"), " by ", value(by), ", ", when(at), ": “", value(reason), "”. One has changed or been replaced since, so the mark no longer keeps them apart.");
  return [
    marked.map(mark),
    forbidden.length > 0 && notice("bad", h("strong", "A rule forbids this merge"), lines(forbidden)),
    open.length > 0 && notice("warn", h("details", { open: open.length <= 2, "data-fold": "questions" }, questions, lines(open.map(({ message }) => message)))),
  ];
}

/** Those who are ticked are marked against each of the rest, so that exactly they leave the group. */
export function markDifferent(app, source, { customers }, keep) {
  const isPair = customers.length === 2;
  const option = (customer, index) => checkbox([named(customer), customer.key === keep && h("span.muted", " (to be kept)")], { name: `leaves-${index}` });
  function submit({ by, reason, ...ticks }) {
    const leaves = (index) => (isPair ? index === 0 : `leaves-${index}` in ticks);
    const [these, those] = [true, false].map((side) => customers.filter((_, index) => leaves(index) === side).map(({ key }) => key));
    if (!these.length || !those.length) throw new Error("Tick whoever is someone else, and leave the rest unticked.");
    return app.api.post("/queue/apart", { these, those, by, reason }, { source });
  }
  const subject = isPair ? [named(customers[0]), " and ", named(customers[1]), " will never be merged"] : "Whoever you tick leaves the group, and will never be merged with those who stay";
  return decide(app, {
    title: "Mark as different people",
    lead: [subject, ", unless you withdraw this on the Database page."],
    body: [!isPair && h("div.stack.tight", { role: "group", "aria-label": "Who is someone else?" }, h("strong", "Who is someone else?"), customers.map(option)), reasonField("Different addresses and order histories")],
    confirm: "Mark as different",
    submit,
  });
}
