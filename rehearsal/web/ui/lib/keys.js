// The keyboard. A control declares its key with aria-keyshortcuts, and a list its rows with data-row.

import { ask } from "./dialogs.js";
import { h } from "./dom.js";

const PLACES = { d: "/duplicates", p: "/plans", r: "/routines", a: "/audit", b: "/database" };

const HELP = [
  ["Anywhere", [["j k", "Next and previous row"], ["[ ]", "Previous and next page"], ["/", "Search"], ["?", "This list"]]],
  ["Go to", [["g d", "Duplicates"], ["g p", "Plans"], ["g r", "Routines"], ["g a", "Audit trail"], ["g b", "Database"]]],
  ["Duplicates", [["1 2", "Choose whom to keep"], ["x", "Select the group"], ["s", "Skip it"], ["d", "Different people"], ["r", "Rehearse"]]],
  ["A plan", [["y", "Accept the merge, and go on"], ["2 3", "Leave that customer out"], ["j k", "Skip, and go back"], ["d", "Drop the merge"], ["s", "Record what you accepted"], ["b", "Answer in bulk"], ["a", "Apply"], ["u", "Undo"]]],
];

export function showShortcuts(app) {
  const line = ([keys, effect]) => h("li", h("span.grow", effect), keys.split(" ").map((key) => h("kbd", key)));
  const groups = HELP.map(([title, lines]) => h("section", h("h3.eyebrow", title), h("ul", lines.map(line))));
  return ask(app, { title: "Keyboard shortcuts", body: h("div.shortcuts", groups), wide: true });
}

const withKey = (scope, key) =>
  [...scope.querySelectorAll("[aria-keyshortcuts]")].find((control) => control.getAttribute("aria-keyshortcuts") === key && !control.disabled);

function enter(row) {
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
  if (row?.matches("button")) row.click();
}

/** Past the end of a page, this goes on at the near end of the next. */
async function moveRow(root, from, step) {
  if (root.querySelector(".region[aria-busy] [data-row]")) return;
  const rows = [...root.querySelectorAll("[data-row]")];
  const current = from.closest("[data-row]") ?? rows.find((row) => row.ariaCurrent === "true");
  const next = rows[current ? rows.indexOf(current) + step : 0];
  if (next) return enter(next);
  const list = current?.closest(".region");
  const turner = list && withKey(list, step > 0 ? "]" : "[");
  if (!turner) return;
  turner.click();
  await list.loaded;
  enter([...list.querySelectorAll("[data-row]")].at(step > 0 ? 0 : -1));
}

/** Whether enough of `node` shows for a person to know what it asks. */
function isInSight(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height, innerHeight) / 2;
}

function press(root, from, key) {
  // A digit answers the question in hand, and never another one that happens to have more choices.
  const question = /^\d$/.test(key) && (from.closest("[data-question]") ?? root.querySelector("[data-question]"));
  const control = withKey(question || root, key);
  if (!control || control.closest(".region[aria-busy]")) return false;
  const subject = question || control.closest("[data-in-hand]");
  if (subject && !isInSight(subject)) {
    enter(subject);
    return true;
  }
  control.focus();
  control.click();
  if (question) moveRow(root, control, 1);
  return true;
}

export function listenToKeys(app, signal) {
  let leader = false;

  function handle(from, { key, repeat }) {
    const place = leader && PLACES[key];
    leader = key === "g";
    if (place) app.go(place);
    if (place || leader) return true;
    // What is still on screen is not what the key was meant for.
    if (app.isLoading) return false;
    if ((key !== "j" && key !== "k") || withKey(app.root, key)) return !repeat && !app.root.working && press(app.root, from, key);
    moveRow(app.root, from, key === "j" ? 1 : -1);
    return true;
  }

  function onKey(event) {
    const [from] = event.composedPath();
    const ours = (from === document.body || app.root.contains(from)) && app.root.checkVisibility();
    if (!ours || event.ctrlKey || event.metaKey || event.altKey || app.root.querySelector("dialog[open]")) return;
    if (from.matches("textarea, select, input:not([type=radio], [type=checkbox])")) return;
    if (handle(from, event)) event.preventDefault();
  }

  document.addEventListener("keydown", onKey, { signal });
}
