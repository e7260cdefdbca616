// The queue of likely duplicates: a list beside the group in hand. Every choice in it is a draft.

import { Choices, groupsMarked } from "../lib/choices.js";
import { badge, button, dropdown, linkButton, notice, pageHeader, searchForm, switcher } from "../lib/controls.js";
import { fill, h, redraw } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { empty, paged, tray } from "../lib/loading.js";
import { avatar, customerKey } from "../lib/text.js";
import { chance, groupHeader, groupWarnings, markDifferent, nameOf, tierBadge } from "./group.js";
import { mergeEditor, waysToFind } from "./merge.js";

const TIERS = [{ id: "", label: "All" }, { id: "likely", label: "Likely" }, { id: "review", label: "Needs a look" }];
const SHOWN = [["", "Any progress"], ["open", "Still to review"], ["selected", "Selected"], ["skipped", "Skipped"]];
const ORDERS = [["", "Surest first"], ["doubtful", "Least sure first"], ["largest", "Largest first"], ["name", "By name"], ["key", "By key"]];

/** The link holds the place in the queue. One that holds none goes on where the person left off, before any search. */
function keepPlace(app) {
  const name = `place in ${app.source.name}`;
  const { route } = app;
  if (Object.keys(route.query).length === 1) app.remember(app.preferences.get(name) ?? {});
  return (changes) => {
    if (route !== app.route) return;
    app.remember(changes);
    if (!route.query.search) app.preferences.set(name, { ...route.query });
  };
}

export async function duplicatesView(app) {
  const { name: source, customers: mapping } = app.source;
  const { route } = app;
  const remember = keepPlace(app);
  const drafts = await app.drafts.open("queue", { source });
  if (route !== app.route) return null;
  const bar = tray();
  const progress = h("div.queue-progress");
  const unselected = h("div", { role: "status" });
  /** The page on screen, and the position in it of the group in hand. */
  let shown = null;
  let position = 0;
  let drawPage = () => {};

  const choicesOf = ({ id, group }) => new Choices(drafts, id, group.customers, group.keep);
  const isSelected = (candidate) => choicesOf(candidate).mark === "selected";

  /** A customer of this group who is in another selected group: a plan can use a customer only once. */
  function clash(candidate) {
    if (isSelected(candidate)) return undefined;
    const taken = new Set(groupsMarked(drafts, "selected").flat());
    return candidate.group.customers.find((key) => taken.has(key));
  }

  const isFree = (candidate) => clash(candidate) === undefined;

  function select(candidate, on) {
    if (on ? isFree(candidate) : isSelected(candidate)) choicesOf(candidate).mark = on ? "selected" : null;
  }

  /** `which` is a group's id, "selected" or "likely". The server reads the choices from the drafts. */
  async function rehearse(which) {
    // The button that was pressed may be drawn anew, and no longer know that it is busy.
    if (app.root.working > 1) return;
    await app.drafts.saved();
    try {
      const { plan, waiting } = await app.api.post("/queue/rehearse", { which, by: app.reviewer }, { source });
      if (waiting) app.shell.done(`${count(waiting, "likely group shares", "likely groups share")} a customer with your selection, and will wait for the next plan.`);
      await app.go(`/plans/${plan}`);
    } catch (error) {
      if (error.code === "queue_changed") await Promise.all([app.drafts.refresh(), queue.reload()]);
      throw error;
    }
  }

  function clearSelection() {
    for (const [name, { part, choice }] of [...drafts]) if (part === "mark" && choice === "selected") drafts.delete(name);
    draw();
  }

  function draw() {
    const [selected, skipped] = ["selected", "skipped"].map((mark) => groupsMarked(drafts, mark).length);
    const groups = shown?.groups ?? 0;
    const figures = `${number(selected)} selected, ${number(skipped)} skipped, ${number(Math.max(0, groups - selected - skipped))} to review`;
    fill(progress, groups > 0 && [h("progress", { max: groups, value: selected + skipped, "aria-label": "Groups reviewed" }), h("span.muted.small", figures)]);
    bar.show(
      selected > 0 && [
        h("strong", `${count(selected, "merge")} selected`),
        button("Clear", clearSelection, { kind: "quiet" }),
        button("Rehearse the selection", () => rehearse("selected"), { kind: "primary", key: "r" }),
      ],
    );
    drawPage();
  }

  const thenDraw = (action) => (event) => {
    action(event);
    draw();
  };

  function detail(candidate) {
    const choices = choicesOf(candidate);
    const warnings = h("div.padded.stack.tight");
    const drawWarnings = () =>
      redraw(warnings, !isFree(candidate) && notice("accent", "Customer ", customerKey(clash(candidate)), " is in a group that you have selected. Merge that one first, then look at this again."), groupWarnings(candidate, choices));
    drawWarnings();
    async function different() {
      if (!(await markDifferent(app, source, candidate, choices.keep))) return;
      app.shell.done("Marked as different people.");
      await queue.reload();
    }
    const [selected, skipped] = [choices.mark === "selected", choices.mark === "skipped"];
    return [
      groupHeader(candidate),
      mergeEditor(candidate, choices, mapping, { evidence: candidate.group.evidence, changed: drawWarnings }),
      warnings,
      h(
        "footer.card-footer",
        button("Different people", different, { glyph: "split", key: "d", "data-focus": "different" }),
        button(skipped ? "Skipped" : "Skip", thenDraw(() => (choices.mark = skipped ? null : "skipped")), { key: "s", title: "Leave it out of “Rehearse all likely”", "aria-pressed": skipped, "data-focus": "skip" }),
        h("span.grow"),
        button(selected ? "Selected" : "Select", thenDraw(() => select(candidate, !selected)), { glyph: selected ? "check" : "plus", key: "x", disabled: !isFree(candidate), "aria-pressed": selected, "data-focus": "select" }),
        bar.hidden && button("Rehearse this merge", () => rehearse(candidate.id), { kind: "primary", key: "r" }),
      ),
    ];
  }

  function render(candidates, page, pager) {
    const list = h("ul");
    const head = h("label.card-header");
    const current = h("section.card.in-hand");
    const found = candidates.findIndex(({ id }) => id === route.query.group);
    position = found < 0 ? Math.min(position, candidates.length - 1) : found;

    function take(index, event) {
      position = index;
      remember({ group: candidates[index].id });
      drawPage();
      // Where the group stands below the list, a tap would otherwise seem to do nothing.
      if (event.detail && current.offsetLeft === list.parentNode.offsetLeft) current.scrollIntoView();
    }

    const entry = (candidate, index) =>
      h(
        "li",
        h("input", { type: "checkbox", checked: isSelected(candidate), disabled: !isFree(candidate), "aria-label": `Select customers ${candidate.group.customers.join(", ")}`, "data-focus": `tick-${candidate.id}`, onchange: thenDraw(({ target }) => select(candidate, target.checked)) }),
        h(
          "button",
          { type: "button", "data-row": true, "data-focus": `row-${candidate.id}`, "aria-current": index === position, onclick: (event) => take(index, event) },
          avatar(candidate.name),
          h("span.grow", h("strong.clip", nameOf(candidate)), h("small.muted.clip", candidate.group.customers.map((key) => [customerKey(key), " "]))),
          h("small.muted", { title: "The chance that they are one customer" }, chance(candidate.group)),
          choicesOf(candidate).mark === "skipped" ? badge("Skipped") : tierBadge(candidate),
        ),
      );

    drawPage = () => {
      const offered = candidates.filter((candidate) => choicesOf(candidate).mark !== "skipped");
      const all = offered.some(isSelected) && offered.filter(isFree).every(isSelected);
      const onchange = thenDraw(() => offered.forEach((candidate) => select(candidate, !all)));
      const total = page.total === page.groups ? count(page.total, "group") : `${number(page.total)} of ${count(page.groups, "group")}`;
      redraw(head, h("input", { type: "checkbox", checked: all, onchange, "aria-label": "Select every group on this page", "data-focus": "all" }), h("strong.grow", total));
      redraw(list, candidates.map(entry));
      const scrolled = current.dataset.group === candidates[position].id && current.querySelector(".scroller").scrollLeft;
      redraw(current, detail(candidates[position]));
      current.dataset.group = candidates[position].id;
      current.querySelector(".scroller").scrollLeft = scrolled;
    };
    shown = page;
    remember({ group: candidates[position].id });
    draw();
    return h("div.queue", h("section.card.entries", head, list, pager), current);
  }

  function nothing(page) {
    shown = page;
    drawPage = () => {};
    draw();
    const browse = linkButton("Browse all customers", "#/customers");
    if (!page.groups) return h("div.card", empty("passed", "No duplicates to review", "No two customers look like one person. If you know of a pair, you can pick it yourself.", browse));
    const everything = button(`Show all ${count(page.groups, "group")}`, () => app.go("/duplicates", { source, offset: 0 }));
    return h("div.card", empty("search", "No such group", "None fits this search and these filters.", everything, browse));
  }

  let lastAsked = null;

  async function load({ offset, limit }) {
    const { search, tier, show, order } = route.query;
    if (shown && offset !== shown.offset && offset !== lastAsked) {
      position = 0;
      remember({ group: null });
      // Groups that were marked on this page have left the filtered list, and would make the next page start too late.
      if (show && offset > shown.offset) offset -= shown.items.filter((candidate) => (choicesOf(candidate).mark ?? "open") !== show).length;
    }
    lastAsked = offset;
    await app.drafts.saved().catch(() => {});
    const page = await app.api.get("/queue", { source, search, tier, show, order, group: route.query.group, offset, limit });
    if (page.moved) await app.drafts.refresh();
    if (page.unselected) fill(unselected, notice("accent", `${count(page.unselected, "selected group was", "selected groups were")} merged or changed, and left the selection.`));
    return page;
  }

  const queue = paged({ app, limit: 10, load, render, nothing });
  app.onNews(() => (JSON.stringify(app.source?.customers) === JSON.stringify(mapping) && app.source.name === source ? queue.refresh() : app.redraw()));
  drafts.onChange(draw);

  function filter(changes) {
    remember({ ...changes, group: null });
    position = 0;
    queue.restart();
  }

  const menu = (label, name, options) => dropdown(options, { "aria-label": label, value: route.query[name] ?? "", onchange: ({ target }) => filter({ [name]: target.value }) });
  const everyLikely = button("Rehearse all likely", () => rehearse("likely"), { glyph: "bolt", title: "Every likely group that you have not skipped, and all that you have selected, with your survivors and values" });
  return h(
    "div.stack",
    pageHeader("Duplicates", "Customers who may be one person. Rehearsing runs on a copy, and changes nothing.", everyLikely),
    h("div.toolbar", waysToFind(app), progress),
    h("div.toolbar.filter-bar", searchForm("Search the groups", route.query.search, (search) => filter({ search })), switcher("Tier", TIERS, route.query.tier ?? "", (tier) => filter({ tier })), menu("Progress", "show", SHOWN), menu("Order", "order", ORDERS)),
    unselected,
    queue,
    bar,
  );
}
