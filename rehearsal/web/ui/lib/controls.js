// The small parts that every view is made of.

import { h, uniqueId } from "./dom.js";
import { words } from "./format.js";
import { icon } from "./icons.js";

/** Runs `action` with `control` shown as busy. A failure goes to the app, which announces it. */
export async function whileBusy(control, action) {
  if (control.ariaBusy === "true") return;
  const app = control.closest(".app");
  control.ariaBusy = "true";
  // Counted on the app as well, because the control may be redrawn meanwhile.
  app.working = (app.working ?? 0) + 1;
  try {
    await action();
  } catch (error) {
    app.dispatchEvent(new CustomEvent("failure", { detail: error }));
  } finally {
    control.ariaBusy = null;
    app.working -= 1;
  }
}

/** `key` is its keyboard shortcut. With `iconOnly`, the label is for screen readers and the tooltip. */
export function button(label, action, { kind, glyph, key, iconOnly, ...props } = {}) {
  const node = h(
    "button.button",
    {
      type: "button",
      class: [kind, iconOnly && "square"].filter(Boolean).join(" "),
      "aria-keyshortcuts": key,
      "aria-label": iconOnly ? label : null,
      title: iconOnly ? label : null,
      onclick: () => whileBusy(node, action),
      ...props,
    },
    glyph && icon(glyph),
    !iconOnly && [label, key && shortcut(key)],
  );
  return node;
}

export const shortcut = (key) => h("kbd", { "aria-hidden": true }, key);

export function linkButton(label, href, { kind, glyph } = {}) {
  return h("a.button", { href, class: kind }, glyph && icon(glyph), label);
}

export const badge = (label, tone = "plain", glyph) => h("span.badge", { class: tone }, glyph && icon(glyph), label);

const STATUSES = {
  ready: ["good", "passed"],
  needs_review: ["warn", "question"],
  blocked: ["bad", "failed"],
  stale: ["warn", "clock"],
  applying: ["accent", "clock"],
  applied: ["accent", "merge"],
  undone: ["plain", "undo"],
  uncertain: ["bad", "alert"],
  superseded: ["plain", "arrow"],
  candidate: ["warn", "question"],
  approved: ["good", "passed"],
  suspended: ["bad", "alert"],
  completed: ["good", "passed"],
  stopped: ["warn", "info"],
  failed: ["bad", "failed"],
  refused: ["bad", "failed"],
  unknown: ["warn", "alert"],
};

/** The tone and icon of a plan's, routine's or run's status. */
export const look = (status) => STATUSES[status] ?? ["plain", "info"];

export const statusBadge = (status) => badge(words(status), ...look(status));

export const emblem = (glyph, tone = "accent") => h("span.emblem", { class: tone }, icon(glyph));

export function notice(tone, ...content) {
  return h("div.notice", { class: tone }, icon(tone === "bad" || tone === "warn" ? "alert" : "info"), h("div", content));
}

export function pageHeader(title, lead, ...actions) {
  return h("header.page-header", h("div", h("h1", title), h("p.lead", lead)), h("div.actions", actions));
}

export function card(title, content, ...actions) {
  return h("section.card", h("header.card-header", h("h2", title), h("div.actions", actions)), content);
}

/** What a status means and what can be done about it. */
export function verdict(status, title, explanation, actions, extra) {
  const [tone, glyph] = look(status);
  const text = h("div.grow", h("h2", title), h("p.muted", explanation));
  return h("section.card.verdict", { class: tone }, h("div.verdict-head", emblem(glyph, tone), text, h("div.actions", actions)), extra);
}

export function stat(label, figure, remark) {
  return h("div.stat", h("dt", label), h("dd.figure", figure), h("dd.remark", remark));
}

/** `rows` are [term, description] pairs; a falsy row is left out. */
export function facts(rows) {
  return h("dl.facts", rows.filter(Boolean).map(([term, detail]) => h("div", h("dt", term), h("dd", detail))));
}

/** Wide content scrolls sideways inside its card, and the keyboard can do that too. */
export function table(label, headings, rows, kind) {
  const head = h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading))));
  return h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, h("table", { class: kind }, head, h("tbody", rows)));
}

/** Records side by side, in columns of one width. The first heading is over the fields' names. */
export function comparison(label, headings, rows) {
  const node = table(label, headings, rows, "compare");
  node.style.setProperty("--sides", headings.length - 1);
  return node;
}

export const unseen = (text) => h("span.unseen", text);

export function field(label, control, hint) {
  control.id = uniqueId();
  const help = hint && h("small.muted", { id: uniqueId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

/** `options` are [value, label] pairs, or names that are both. */
export function dropdown(options, props) {
  const option = (given) => (Array.isArray(given) ? h("option", { value: given[0] }, given[1]) : h("option", { value: given }, given));
  return h("select", props, options.map(option));
}

export function checkbox(label, props) {
  return h("label.check", h("input", { type: "checkbox", ...props }), h("span", label));
}

/** One of several, as a row of buttons. `options` are { id, label, count }. */
export function switcher(label, options, current, choose, kind = "segments") {
  const buttons = options.map((option) =>
    h(
      "button",
      { type: "button", "aria-pressed": option.id === current, onclick: (event) => pick(event.currentTarget, option) },
      option.label,
      option.count != null && h("span.tally", option.count.toLocaleString("en-US")),
    ),
  );
  function pick(chosen, option) {
    for (const one of buttons) one.ariaPressed = String(one === chosen);
    choose(option.id);
  }
  return h("div", { class: kind, role: "group", "aria-label": label }, buttons);
}

export function searchForm(label, current, search) {
  const input = h("input", { type: "search", value: current ?? "", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", "data-focus": "search" });
  const onsubmit = (event) => {
    event.preventDefault();
    search(input.value.trim());
  };
  input.addEventListener("input", () => input.value || search(""));
  return h("form.search", { role: "search", onsubmit }, icon("search"), input);
}

/** The whole digest, in groups that the eye can compare. */
export function digest(text) {
  return h("code.digest", text.match(/.{1,8}/g).map((group) => h("span", group)));
}

export function checkRow(passed, name, summary, extra) {
  const mark = h("span", { class: passed ? "tone good" : "tone bad" }, icon(passed ? "passed" : "failed"), unseen(passed ? "Passed" : "Failed"));
  return h("li.row.top", mark, h("div.grow", h("strong", words(name)), h("p.muted", summary), extra));
}
