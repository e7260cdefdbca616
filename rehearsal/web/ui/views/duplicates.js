// The queue of likely duplicates: a list beside the group in hand.

import { keyId } from "../lib/api.js";
import { badge, button, dropdown, field, linkButton, notice, pageHeader, switcher } from "../lib/controls.js";
import { decide, reasonField } from "../lib/dialogs.js";
import { fill, h, redraw } from "../lib/dom.js";
import { capital, count, words } from "../lib/format.js";
import { empty, paged, tray } from "../lib/loading.js";
import { avatar, customerKey, value } from "../lib/text.js";
import { mergeEditor, newMerge, proposalOf, waysToFind } from "./merge.js";

const TIERS = [{ id: "", label: "All" }, { id: "likely", label: "Likely" }, { id: "review", label: "Needs a look" }];
const VERDICTS = { same: ["good", "check"], similar: ["accent", "check"], different: ["bad", "close"], missing: ["plain"] };

const groupId = ({ group }) => group.customers.map(keyId).join();
const tierBadge = ({ tier }) => (tier === "likely" ? badge("Likely", "good") : badge("Needs a look", "warn"));
const chance = ({ score }) => `${Math.round(score * 100)}%`;
const nameOf = ({ group, customers }) => customers.find(({ key }) => key === group.keep).label;

function markDifferent(app, source, { customers }) {
  const options = customers.map(({ key, label }, index) => [index, `#${key} ${label}`]);
  const picker = (name, label, chosen) => field(label, dropdown(options, { name, value: chosen }));
  const isPair = customers.length === 2;
  return decide(app, {
    title: "Mark as different people",
    lead: [isPair ? [customerKey(customers[0].key), " and ", customerKey(customers[1].key)] : "They", " will never be merged, unless you withdraw this on the Database page."],
    body: [!isPair && [picker("first", "This customer", 0), picker("second", "is not", 1)], reasonField("Different addresses and order histories")],
    confirm: "Mark as different",
    submit: ({ first = 0, second = 1, ...form }) =>
      app.api.post("/pairs/mark", { first: customers[first].key, second: customers[second].key, ...form }, { source }),
  });
}

function warnings({ conflicts, forbidden }) {
  const lines = (messages) => h("ul", messages.map((message) => h("li", value(message))));
  const questions = h("summary", `As suggested, the plan will ask you ${count(conflicts.length, "question")}`);
  return [
    forbidden.length > 0 && notice("bad", h("strong", "A rule forbids this merge"), lines(forbidden)),
    conflicts.length > 0 && notice("warn", h("details", { open: conflicts.length <= 2 }, questions, lines(conflicts.map(({ message }) => message)))),
  ];
}

export function duplicatesView(app) {
  const { name: source, customers: mapping } = app.source;
  const merges = app.draft(`merges of ${source}`);
  const selected = app.draft(`selected in ${source}`);
  const bar = tray();
  let draw = () => {};
  let position = 0;

  function mergeOf(candidate) {
    const id = groupId(candidate);
    // The choices are kept, but the values shown are always the latest.
    merges.set(id, Object.assign(merges.get(id) ?? newMerge([], candidate.group.keep), { customers: candidate.customers }));
    return merges.get(id);
  }

  /** A customer of this group who is in another selected group: a plan can use a customer only once. */
  function clash(candidate) {
    if (selected.has(groupId(candidate))) return undefined;
    const taken = new Set([...selected.values()].flatMap(({ customers }) => customers.map(({ key }) => key)));
    return candidate.group.customers.find((key) => taken.has(key));
  }

  const isFree = (candidate) => clash(candidate) === undefined;

  function select(candidate, on = true) {
    if (!on) selected.delete(groupId(candidate));
    else if (isFree(candidate)) selected.set(groupId(candidate), mergeOf(candidate));
  }

  async function rehearse(chosen) {
    const plan = await app.api.post("/plans", { merges: proposalOf(chosen), by: app.reviewer }, { source });
    selected.clear();
    await app.go(`/plans/${plan.id}`);
  }

  async function rehearseLikely() {
    const plan = await app.api.post("/plans/found", { by: app.reviewer }, { source });
    await app.go(`/plans/${plan.id}`);
  }

  function drawTray() {
    const clear = () => {
      selected.clear();
      draw();
      drawTray();
    };
    bar.show(
      selected.size > 0 && [
        h("strong", `${count(selected.size, "merge")} selected`),
        button("Clear", clear, { kind: "quiet" }),
        button("Rehearse the selection", () => rehearse([...selected.values()]), { kind: "primary", key: "r" }),
      ],
    );
  }

  function detail(candidate, toggle) {
    const { group } = candidate;
    const isSelected = selected.has(groupId(candidate));
    const evidence = group.evidence.map(({ field, verdict }) => badge(`${words(field)}: ${verdict}`, ...VERDICTS[verdict]));
    const different = async () => {
      if (!(await markDifferent(app, source, candidate))) return;
      select(candidate, false);
      app.shell.done("Marked as different people.");
      await queue.reload();
    };
    return [
      h(
        "header.padded.stack",
        h("div.person", avatar(nameOf(candidate)), h("div.grow", h("h2.title", value(nameOf(candidate))), h("p.muted.small", `${chance(group)} chance of being one customer. `, "Suggested to keep: ", customerKey(group.keep), ". ", value(capital(group.why)), ".")), tierBadge(group)),
        h("div.chips", evidence),
      ),
      mergeEditor(mergeOf(candidate), mapping, group.evidence),
      h("div.padded.stack.tight", !isFree(candidate) && notice("accent", "Customer ", customerKey(clash(candidate)), " is in a group that you have selected. Merge that one first, then look at this again."), warnings(candidate)),
      h(
        "footer.card-footer",
        button("Different people", different, { glyph: "split", key: "d", "data-focus": "different" }),
        h("span.grow"),
        button(isSelected ? "Selected" : "Select", toggle, { glyph: isSelected ? "check" : "plus", key: "x", disabled: !isFree(candidate), "aria-pressed": isSelected, "data-focus": "select" }),
        !selected.size && button("Rehearse this merge", () => rehearse([mergeOf(candidate)]), { kind: "primary", key: "r" }),
      ),
    ];
  }

  function render(candidates, { total }, pager) {
    const node = h("div.queue");
    position = Math.min(position, candidates.length - 1);
    const change = (action) => (event) => {
      action(event);
      draw();
    };
    const entry = (candidate, index) =>
      h(
        "li",
        h("input", { type: "checkbox", checked: selected.has(groupId(candidate)), disabled: !isFree(candidate), "aria-label": `Select customers ${candidate.group.customers.join(", ")}`, "data-focus": `tick-${index}`, onchange: change(({ target }) => select(candidate, target.checked)) }),
        h(
          "button",
          { type: "button", "data-row": true, "data-focus": `row-${index}`, "aria-current": index === position, onclick: change(() => (position = index)) },
          avatar(nameOf(candidate)),
          h("span.grow", h("strong.clip", value(nameOf(candidate))), h("small.muted.clip", candidate.group.customers.map((key) => [customerKey(key), " "]))),
          h("small.muted", { title: "The chance that they are one customer" }, chance(candidate.group)),
          tierBadge(candidate.group),
        ),
      );
    const list = h("ul");
    const head = h("label.card-header");
    const current = h("section.card");
    draw = () => {
      const isIn = (candidate) => selected.has(groupId(candidate));
      const all = candidates.some(isIn) && candidates.filter(isFree).every(isIn);
      const onchange = change(() => candidates.forEach((candidate) => select(candidate, !all)));
      const inHand = candidates[position];
      redraw(head, h("input", { type: "checkbox", checked: all, onchange, "aria-label": "Select every group on this page", "data-focus": "all" }), h("strong.grow", count(total, "group")));
      redraw(list, candidates.map(entry));
      redraw(current, detail(inHand, change(() => select(inHand, !selected.has(groupId(inHand))))));
      drawTray();
    };
    draw();
    return fill(node, h("section.card.entries", head, list, pager), current);
  }

  function nothing() {
    draw = () => {};
    drawTray();
    const text = app.route.query.tier ? "No group is in this tier." : "No two customers look like one person. If you know of a pair, you can pick it yourself.";
    return h("div.card", empty("passed", "No duplicates to review", text, linkButton("Browse all customers", "#/customers")));
  }

  let shownOffset;
  const queue = paged({
    app,
    limit: 10,
    load: (page) => {
      if (page.offset !== shownOffset) position = 0;
      shownOffset = page.offset;
      return app.api.get("/candidates", { source, tier: app.route.query.tier, ...page });
    },
    render,
    nothing,
  });

  app.onNews(queue.refresh);

  function filter(tier) {
    app.remember({ tier });
    position = 0;
    queue.restart();
  }

  return h(
    "div.stack",
    pageHeader("Duplicates", "Customers who may be one person. Rehearsing runs on a copy, and changes nothing.", button("Rehearse all likely", rehearseLikely, { glyph: "bolt" })),
    h("div.toolbar", waysToFind(app), switcher("Tier", TIERS, app.route.query.tier ?? "", filter)),
    queue,
    bar,
  );
}
