// Going through a plan merge by merge: the list, the place in it, and the card in hand.

import { keyId } from "../../lib/api.js";
import { button, dropdown, searchForm, unseen } from "../../lib/controls.js";
import { h, redraw } from "../../lib/dom.js";
import { count, number } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { empty, failure, skeleton } from "../../lib/loading.js";
import { drop, undo } from "./actions.js";
import { mergeCard, titleOf } from "./card.js";
import { answerAll, inBulk, recordButton } from "./record.js";
import { choicesOn } from "./drafts.js";

const LISTED = 7;
const READ_AHEAD = 12;

const FILTERS = new Map([
  ["review", ["To review", (review, entry) => review.needsReview(entry)]],
  ["left", ["Not yet accepted", (review, entry) => review.needsReview(entry) && !review.isAccepted(entry)]],
  ["accepted", ["Accepted", (review, entry) => review.isAccepted(entry)]],
  ["blocked", ["Blocking", (_, entry) => entry.blocked]],
  ["all", ["All merges", () => true]],
]);

const byName = new Intl.Collator().compare;
const SORTS = new Map([
  ["plan", ["Plan's order", () => 0]],
  ["name", ["Name", (a, b) => byName(a.label, b.label)]],
  ["members", ["Most customers", (a, b) => b.remove.length - a.remove.length]],
  ["orders", ["Most orders moved", (a, b) => b.orders_moved - a.orders_moved]],
  ["conflicts", ["Most conflicts", (a, b) => b.open_conflicts - a.open_conflicts]],
]);

/** A merge's label, tone and icon, if there is anything to say. */
function stateOf(review, entry) {
  if (review.isAccepted(entry)) return ["Accepted", "good", "check"];
  if (review.hasLapsed(entry)) return ["Changed since you accepted it", "warn", "alert"];
  if (review.draftOf(entry)) return ["Not yet accepted", "accent", "clock"];
  if (entry.blocked) return ["Blocks the plan", "bad", "failed"];
  if (review.isUndone(entry)) return ["Undone", "plain", "undo"];
  return entry.open_conflicts > 0 && ["To review", "warn", "question"];
}

/** The cards that have been read, each for the members that its draft leaves out. */
function deck(app, plan, review) {
  const cards = new Map();
  const requests = new Map();
  const wanted = (entry) => ({ merge: entry.merge, leave_out: (review.draftOf(entry)?.leave_out ?? []).filter((key) => entry.remove.includes(key)) });
  const nameOf = ({ merge, leave_out }) => [merge, ...leave_out].map(keyId).join();
  return {
    get: (entry) => cards.get(nameOf(wanted(entry))),
    /** Resolves once the first of them is there. */
    read(entries) {
      const lacking = entries.map(wanted).filter((one) => !requests.has(nameOf(one)));
      const names = lacking.map(nameOf);
      if (lacking.length) {
        const request = app.api.post(`/review/${plan.id}/cards`, { cards: lacking }).then((read) => read.forEach((card, index) => cards.set(names[index], card)));
        for (const name of names) requests.set(name, request);
        request.catch(() => names.forEach((name) => requests.delete(name)));
      }
      return requests.get(nameOf(wanted(entries[0])));
    },
  };
}

export async function reviewPanel(app, plan, review) {
  const { route } = app;
  const { query } = route;
  const cards = deck(app, plan, review);
  const [progress, list, desk] = [h("div.review-progress"), h("div.strip"), h("div.region.desk")];
  const node = h("div.stack.review");
  const startsOpen = review.entries.some((entry) => entry.open_conflicts > 0) && review.editable;
  const filter = () => (FILTERS.has(query.show) ? query.show : startsOpen ? "review" : "all");
  const sort = () => (SORTS.has(query.sort) ? query.sort : "plan");
  const isToDo = (entry) => review.editable && review.needsReview(entry) && !review.isAccepted(entry);
  let [found, listed, current, problem, showsAll, drawing] = [null, [], null, null, false, 0];

  // Until the card is on the page, the page's width less its gutters stands for its own.
  let width = app.shell.main.clientWidth - 56;

  /** The list is fixed until it is asked for again, so that accepting a merge never moves the others. */
  function arrange(place) {
    const admits = (entry) => FILTERS.get(filter())[1](review, entry) && (!found || found.has(keyId(entry.merge)));
    listed = review.entries.filter(admits).sort(SORTS.get(sort())[1]);
    current = listed.find(({ merge }) => keyId(merge) === place) ?? listed.find(isToDo) ?? listed[0];
  }

  async function find() {
    const text = query.search;
    const merges = text ? await app.api.get(`/review/${plan.id}/search`, { text }) : null;
    if (text === query.search) found = merges && new Set(merges.map(keyId));
  }

  async function narrow(changes) {
    app.remember({ tab: "merges", ...changes });
    desk.ariaBusy = "true";
    await find().catch((error) => app.root.dispatchEvent(new CustomEvent("failure", { detail: error })));
    arrange(query.at);
    if (current && route === app.route) app.remember({ at: keyId(current.merge) });
    await draw();
  }

  async function moveTo(entry) {
    [current, problem] = [entry, null];
    app.remember({ tab: "merges", at: keyId(entry.merge) });
    app.preferences.set("place", { plan: plan.id, at: keyId(entry.merge) });
    await draw();
    const { top, bottom } = desk.getBoundingClientRect();
    const ceiling = Math.max(0, app.root.querySelector(".bar").getBoundingClientRect().bottom);
    const floor = Math.min(innerHeight, app.root.getBoundingClientRect().bottom);
    // The progress and the list stay in view too, if there is room.
    if (top < ceiling || bottom > floor) (bottom - node.getBoundingClientRect().top < floor - ceiling - 20 ? node : desk).scrollIntoView();
  }

  const neighbour = (step) => listed[listed.indexOf(current) + step];

  function accept(card, chosen) {
    // The browser's own keys, such as Enter, still reach a card that is about to be replaced.
    if (desk.ariaBusy) return;
    if (chosen.missing.length) {
      problem = `${count(chosen.missing.length, "choice is", "choices are")} still yours to make.`;
      draw();
      [...desk.querySelectorAll("[data-asks]")].find((control) => control.dataset.asks === chosen.missing[0].id)?.focus();
      return;
    }
    const next = listed.slice(listed.indexOf(current) + 1).find(isToDo);
    review.save(card, chosen.accepting);
    if (next) moveTo(next);
  }

  function actionsOn(card, chosen) {
    const fold = () => {
      showsAll = !showsAll;
      draw();
    };
    if (!review.editable) return { showsAll, fold };
    function change(changes) {
      if (desk.ariaBusy) return;
      problem = null;
      const draft = { leave_out: chosen.leave_out, picks: chosen.picks, answers: chosen.answers, ...changes };
      review.save(card, review.isAccepted(current) && !changes.leave_out ? choicesOn(card, draft).accepting : draft);
    }
    return {
      showsAll,
      fold,
      pick: (field, option) => change({ picks: { ...chosen.picks, [field.id]: option.id } }),
      answer: (conflict, choice) => change({ answers: { ...chosen.answers, [conflict.id]: choice } }),
      // What was chosen with them in the merge is kept, in case they come back.
      toggle: (key) => change({ ...review.draftOf(current), evidence: null, leave_out: card.members.filter((one) => one.left_out !== (one.key === key)).map((one) => one.key) }),
    };
  }

  function footer(card, chosen) {
    const step = (label, key, by, kind) => button(label, () => void moveTo(neighbour(by)), { key, kind, disabled: !neighbour(by), "data-focus": key });
    const label = chosen.isOff ? "Accept: do not merge" : card.doubts.length ? "Accept: same person" : "Accept";
    // A held Enter would click again and again, on cards that nobody has seen.
    const once = (event) => event.repeat && event.preventDefault();
    const canUndo = plan.status === "applied" && plan.kind === "merge" && !review.isUndone(current);
    const skipped = listed.slice(listed.indexOf(current)).some(isToDo) ? [] : listed.filter(isToDo);
    return [
      review.editable && card.merge !== null && button("Drop…", () => drop(app, plan, card), { kind: "quiet", key: "d", "data-focus": "drop" }),
      review.draftOf(current) && button("Reset", () => review.forget([current]), { kind: "quiet" }),
      canUndo && button("Undo this one", () => undo(app, plan, [card.merge]), { glyph: "undo" }),
      h("span.grow"),
      skipped.length > 0 && button(`Back to the ${number(skipped.length)} left`, () => void moveTo(skipped[0])),
      step("Previous", "k", -1, "quiet"),
      step(isToDo(current) ? "Skip" : "Next", "j", 1),
      review.editable && review.needsReview(current) && button(label, () => accept(card, chosen), { kind: "primary", key: "y", onkeydown: once, "data-focus": "accept" }),
    ];
  }

  function drawProgress() {
    const all = review.entries.filter(review.needsReview).length;
    const done = review.accepted().length;
    const canBulk = review.editable && plan.topics.some(inBulk);
    const meter = review.editable && all > 0 && [h("progress", { max: all, value: done, "aria-label": "Accepted" }), h("strong", { role: "status" }, `${number(done)} of ${number(all)} accepted`)];
    redraw(progress, meter, h("span.grow"), canBulk && button("Answer in bulk…", () => answerAll(app, plan, review), { glyph: "bolt", key: "b", "data-focus": "bulk" }), done > 0 && recordButton(app, plan, review));
    progress.hidden = !meter;
  }

  function drawList() {
    const at = listed.indexOf(current);
    const start = at - (at % LISTED);
    function row(entry) {
      const [label, tone, glyph] = stateOf(review, entry) || [];
      const text = h("span.grow.clip", titleOf(entry));
      const mark = label && h("span.tone", { class: tone, title: label }, icon(glyph), unseen(label));
      return h("li", h("button", { type: "button", "aria-current": entry === current, onclick: () => moveTo(entry), "data-focus": `merge-${keyId(entry.merge)}` }, mark, text));
    }
    const turn = (label, glyph, key, to) => button(label, () => void moveTo(listed[to]), { glyph, key, iconOnly: true, disabled: !listed[to], "data-focus": label });
    const pager = h("div.pager", h("span.muted", `${number(at + 1)} of ${number(listed.length)}`), listed.length > LISTED && [turn("Previous page", "left", "[", start - LISTED), turn("Next page", "right", "]", start + LISTED)]);
    redraw(list, h("ul", { "aria-label": "Merges" }, listed.slice(start, start + LISTED).map(row)), pager);
  }

  /** Draws at once if the card has been read. Until it has, the old one takes neither keys nor clicks. */
  async function draw() {
    const turn = ++drawing;
    drawProgress();
    list.hidden = listed.length < 2;
    if (!current) {
      desk.ariaBusy = null;
      return redraw(desk, h("div.card", review.entries.length ? empty("search", "No such merges", "Try another search or filter.") : empty("merge", "No merges", "None is left in this plan.")));
    }
    drawList();
    const ahead = listed.slice(listed.indexOf(current), listed.indexOf(current) + READ_AHEAD);
    if (!cards.get(current)) {
      desk.ariaBusy = "true";
      const error = await cards.read(ahead).then(() => null, (refusal) => refusal);
      if (turn !== drawing) return;
      desk.ariaBusy = null;
      if (error) return redraw(desk, h("div.card", failure(error, draw)));
    } else if (!ahead.slice(0, READ_AHEAD / 2).every(cards.get)) {
      cards.read(ahead)?.catch(() => {});
    }
    desk.ariaBusy = null;
    const card = cards.get(current);
    const chosen = choicesOn(card, review.draftOf(current));
    redraw(desk, mergeCard(app, plan, { entry: current, card, chosen, state: stateOf(review, current), actions: actionsOn(card, chosen), problem, footer: footer(card, chosen), width }));
  }

  const picker = (name, label, options, chosen) =>
    dropdown([...options].map(([id, [text]]) => [id, text]), { value: chosen, "aria-label": label, "data-focus": name, onchange: ({ target }) => narrow({ [name]: target.value }) });
  async function search(text) {
    await narrow({ search: text });
    if (text) desk.querySelector("[data-in-hand]")?.focus({ preventScroll: true });
  }
  const tools = (review.entries.length > 1 || query.search || query.show) && h("div.review-tools", searchForm(plan.merges ? "Search the merges" : "Search the claims", query.search, search), picker("show", "Which merges", FILTERS, filter()), picker("sort", "Sort by", SORTS, sort()));

  const last = app.preferences.get("place");
  await find();
  arrange(query.at ?? ([plan.id, plan.parent].includes(last?.plan) ? last.at : null));
  // Drawing the view again must not put another card in hand.
  if (current && route === app.route) query.at = keyId(current.merge);
  review.listen("cards", draw);
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width || Math.abs(contentRect.width - width) < 30) return;
    width = contentRect.width;
    requestAnimationFrame(draw);
  }).observe(desk);
  desk.append(skeleton());
  node.append(h("div.toolbar", tools, progress), list, desk);
  await draw();
  return node;
}
