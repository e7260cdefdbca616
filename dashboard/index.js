// Generated from rehearsal/web by `python scripts/bundle.py`. Do not edit.
(() => {
"use strict";
const $ui_lib_api_js = (() => {
// Talking to the router through whichever transport the host provides.

class Refusal extends Error {
  constructor({ code, message, cause, next_step }) {
    super(message, { cause });
    this.code = code;
    this.nextStep = next_step;
  }
}

// An integer that a JavaScript number would round travels as {"$int": "digits"}, and is a BigInt here.
function mapTree(value, convert) {
  const converted = convert(value);
  if (converted !== value || value === null || typeof value !== "object") return converted;
  if (Array.isArray(value)) return value.map((item) => mapTree(item, convert));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapTree(item, convert)]));
}

const tag = (value) => (typeof value === "bigint" ? { $int: String(value) } : value);
const untag = (value) => (/^-?\d+$/.test(value?.$int) ? BigInt(value.$int) : value);

const toWire = (value) => mapTree(value, tag);
const fromWire = (value) => mapTree(value, untag);

// Nobody is waiting for these.
const BACKGROUND = new Set(["/overview", "/drafts", "/kata/news"]);

/** A key as JSON text: unlike `String`, it tells the number 7 from the text "7". */
function keyId(key) {
  return typeof key === "string" ? JSON.stringify(key) : String(key);
}

function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const text = String(new URLSearchParams(pairs.filter(([, item]) => item != null && item !== "")));
  return text && `?${text}`;
}

// Every host reports a failed request as an Error whose message ends with the response's body.
function refusalFrom(error) {
  const text = String(error?.message ?? error);
  try {
    const refusal = JSON.parse(text.slice(text.indexOf("{"))).error;
    if (refusal.message) return new Refusal(refusal);
  } catch {
    // Not our router's answer: it was never reached.
  }
  const message =
    `Rehearsal did not answer (${text.slice(0, 120)}). Check that it is running. ` +
    "Work that had begun may still have finished, so reload before you repeat it.";
  return new Refusal({ code: "unreachable", message });
}

/** `onStage` hears what slow work is doing, and null once none is left. */
function createApi(request, onStage) {
  const stages = new Map();

  async function call(method, path, query, body) {
    const ticket = {};
    const announce = () => onStage([...stages.values()].at(-1) ?? null);
    try {
      let answer = await request(path + queryString(query), { method, body: toWire(body) });
      while (answer?.job) {
        if (!BACKGROUND.has(path)) stages.set(ticket, answer.stage ?? "Working");
        announce();
        answer = await request(`/jobs/${answer.job}`, { method: "GET" });
      }
      return fromWire(answer);
    } catch (error) {
      throw refusalFrom(error);
    } finally {
      if (stages.delete(ticket)) announce();
    }
  }

  return {
    get: (path, query = {}) => call("GET", path, query),
    post: (path, body = {}, query = {}) => call("POST", path, query, body),
  };
}
return { toWire, fromWire, keyId, queryString, createApi };
})();

const $ui_lib_dom_js = (() => {
// Building elements. A string only ever becomes a text node, so nothing here can turn text into markup.

const PROPERTIES = new Set(["value", "checked"]);

/** `h("a.link", { href }, "text", child)`. Arrays are flattened; null, false and "" are left out. */
function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  const names = [...classes, props.class].filter(Boolean);
  if (names.length) node.className = names.join(" ");
  fill(node, rest);
  for (const [name, value] of Object.entries(props)) {
    if (value == null || name === "class") continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (PROPERTIES.has(name)) node[name] = value;
    else if (typeof value === "boolean" && !name.startsWith("aria-")) node.toggleAttribute(name, value);
    else node.setAttribute(name, value);
  }
  return node;
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

/**
 * Redraws `node` without disturbing its reader. The focus goes back to the control that has the same `data-focus`,
 * with any search that they were typing, and what they had unfolded stays so.
 */
function redraw(node, ...children) {
  const active = node.getRootNode().activeElement;
  const name = active && node.contains(active) ? active.dataset.focus : undefined;
  const title = (details) => details.dataset.fold ?? details.firstElementChild?.textContent;
  const unfolded = new Set([...node.querySelectorAll("details[open]")].map(title));
  fill(node, children);
  for (const details of node.querySelectorAll("details")) details.open ||= unfolded.has(title(details));
  if (name === undefined) return;
  const successor = [...node.querySelectorAll("[data-focus]")].find((control) => control.dataset.focus === name);
  successor?.focus({ preventScroll: true });
  if (successor?.type !== "search") return;
  successor.value = active.value;
  successor.setSelectionRange(active.selectionStart, active.selectionEnd);
}

let lastId = 0;

function uniqueId() {
  return `rehearsal-${++lastId}`;
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
return { h, fill, redraw, uniqueId, download };
})();

const $ui_lib_drafts_js = (() => {
// What a person has chosen and not yet submitted. It is kept in the workspace, one entry for each choice.

const { fromWire, toWire } = $ui_lib_api_js;

const UNSENT = "rehearsal.unsent.v1";
const CHANGES_AT_ONCE = 500;
// Sending these again cannot help.
const HOPELESS = new Set(["unknown_plan", "unknown_source", "invalid_request", "too_large"]);

const text = (value) => JSON.stringify(toWire(value));

/** One topic's drafts, as a Map from a name to any JSON. A change shows at once, and is saved in the background. */
class Topic {
  entries = new Map();
  /** The changes that the server has not confirmed, by name. */
  unsent = new Map();
  listeners = [];

  constructor(query, changed) {
    this.query = query;
    this.changed = changed;
  }

  get size() {
    return this.entries.size;
  }

  [Symbol.iterator]() {
    return this.entries[Symbol.iterator]();
  }

  get(name) {
    return this.entries.get(name);
  }

  has(name) {
    return this.entries.has(name);
  }

  /** `customers` are the keys that it is about, by which an erasure finds it. */
  set(name, value, customers = []) {
    const change = { name, value, customers };
    this.unsent.set(name, change);
    this.#apply(change);
    this.changed();
  }

  delete(name) {
    if (this.has(name)) this.set(name, null);
  }

  /** Deletes only those that this tab has seen. */
  clear() {
    for (const name of [...this.entries.keys()]) this.delete(name);
  }

  /** Until the next view is shown, `listener` hears of changes that were made elsewhere. */
  onChange(listener) {
    this.listeners.push(listener);
  }

  /** Takes what the server has, under what it has not been sent yet. */
  receive(stored) {
    const before = this.entries;
    this.entries = new Map(stored);
    for (const change of this.unsent.values()) this.#apply(change);
    const isSame = before.size === this.size && [...before].every(([name, value]) => text(value) === text(this.get(name)));
    if (!isSame) for (const listener of this.listeners) listener();
  }

  #apply({ name, value }) {
    if (value == null) this.entries.delete(name);
    else this.entries.set(name, value);
  }
}

class Drafts {
  #topics = new Map();
  #inView = new Set();
  #lastRequest = Promise.resolve();
  #isDue = false;

  /** `onProblem` hears why drafts cannot be saved, and null once they are. */
  constructor(api, onProblem) {
    this.api = api;
    this.onProblem = onProblem;
    try {
      for (const [query, changes] of fromWire(JSON.parse(sessionStorage.getItem(UNSENT)) ?? [])) {
        for (const { name, value, customers } of changes) this.#topic(query).set(name, value, customers);
      }
    } catch {
      // The browser allows no storage.
    }
  }

  /** `about` is `{ source }`, `{ plan }` or `{}`. A plan shares its drafts with its revisions. */
  async open(name, about = {}) {
    const topic = this.#topic({ topic: name, ...about });
    this.#inView.add(topic);
    await this.#read(topic);
    return topic;
  }

  /** Reads again what the view has open. */
  refresh() {
    return Promise.all([...this.#inView].map((topic) => this.#read(topic)));
  }

  leaveView() {
    for (const topic of this.#inView) topic.listeners = [];
    this.#inView.clear();
  }

  /** Resolves once the server has every change. */
  saved() {
    return this.#inTurn(async () => {
      try {
        for (const topic of this.#topics.values()) while (topic.unsent.size) await this.#send(topic);
        this.onProblem(null);
      } catch (error) {
        this.onProblem(error);
        throw error;
      }
    });
  }

  #topic(query) {
    const id = JSON.stringify(query);
    if (!this.#topics.has(id)) this.#topics.set(id, new Topic(query, () => this.#saveSoon()));
    return this.#topics.get(id);
  }

  /** One request at a time, so that a read never overtakes a write. */
  #inTurn(request) {
    const answer = this.#lastRequest.then(request);
    this.#lastRequest = answer.catch(() => {});
    return answer;
  }

  #read(topic) {
    return this.#inTurn(async () => topic.receive((await this.api.get("/drafts", topic.query)).entries));
  }

  #saveSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    queueMicrotask(() => {
      this.#isDue = false;
      this.#keepUnsent();
      // A failure is shown, and the app's poll tries again.
      this.saved().catch(() => {});
    });
  }

  async #send(topic) {
    const changes = [...topic.unsent.values()].slice(0, CHANGES_AT_ONCE);
    const failure = await this.api.post("/drafts", { changes }, topic.query).then(() => null, (error) => error);
    if (failure && !HOPELESS.has(failure.code)) throw failure;
    for (const change of changes) if (topic.unsent.get(change.name) === change) topic.unsent.delete(change.name);
    this.#keepUnsent();
    if (failure) throw failure;
  }

  /** So that a reload right after a choice does not lose it. */
  #keepUnsent() {
    const waiting = [...this.#topics.values()].filter(({ unsent }) => unsent.size);
    try {
      sessionStorage.setItem(UNSENT, text(waiting.map(({ query, unsent }) => [query, [...unsent.values()]])));
    } catch {
      // They are still sent from this page.
    }
  }
}
return { Drafts };
})();

const $ui_lib_format_js = (() => {
// Numbers, times and the product's words, as people read them.

const { h } = $ui_lib_dom_js;

const number = (value) => value.toLocaleString("en-US");

function count(amount, noun, plural = `${noun}s`) {
  return `${number(amount)} ${amount === 1 ? noun : plural}`;
}

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `needs_review` as "Needs review". */
const words = (name) => capital(name.replace(/[_.-]+/g, " "));

const shortId = (id) => id.slice(0, 8);

const inCents = (column) => /(^|_)cents$/i.test(column ?? "") || /[a-z]Cents$/.test(column ?? "");

/** Works on the decimal's digits, because a float could change them. */
function money(amount, column) {
  const parts = /^(-?)(\d+)(?:\.(\d+))?$/.exec(amount);
  if (!parts) return amount;
  let [, sign, whole, fraction = ""] = parts;
  if (inCents(column)) {
    const digits = whole.padStart(3, "0");
    [whole, fraction] = [digits.slice(0, -2), digits.slice(-2) + fraction];
  }
  return sign + number(BigInt(whole)) + (fraction && `.${fraction.replace(/0+$/, "").padEnd(2, "0")}`);
}

function seconds(value) {
  if (value < 1) return `${Math.max(1, Math.round(value * 1000))} ms`;
  return value < 120 ? `${value.toFixed(1)} s` : `${number(Math.round(value / 60))} min`;
}

function exactTime(stamp) {
  return new Date(stamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

function when(stamp) {
  const minutes = Math.floor((Date.now() - new Date(stamp)) / 60_000);
  let text = new Date(stamp).toLocaleDateString(undefined, { dateStyle: "medium" });
  if (minutes < 1) text = "just now";
  else if (minutes < 60) text = `${minutes} min ago`;
  else if (minutes < 24 * 60) text = `${Math.floor(minutes / 60)} h ago`;
  return h("time", { datetime: stamp, title: exactTime(stamp) }, text);
}

function json(value) {
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
}

const FACES = { api: "Python", cli: "the command line", web: "this app", hermes: "a slash command", tool: "an agent's tool call" };

const through = (face) => `through ${FACES[face] ?? face}`;
return { number, count, capital, words, shortId, inCents, money, seconds, exactTime, when, json, through };
})();

const $ui_lib_icons_js = (() => {
// Strokes on a grid of 24.

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";

const PATHS = {
  alert: "M12 4l9 16H3zM12 10v4M12 17v.01",
  arrow: "M5 12h14M14 7l5 5-5 5",
  bolt: "M13 3L5 14h6l-1 7 8-11h-6z",
  check: "M5 12.5l4.5 4.5L19 7",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  database: "M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  failed: `${RING}M9 9l6 6M15 9l-6 6`,
  info: `${RING}M12 11v5M12 8v.01`,
  keyboard: "M3 6h18v12H3zM7 10v.01M12 10v.01M17 10v.01M8 14h8",
  left: "M14 6l-6 6 6 6",
  merge: "M3 6h2c7 0 5 6 11 6h5M3 18h2c7 0 5-6 11-6M17.5 8.5L21 12l-3.5 3.5",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
  passed: `${RING}M8 12.5l2.7 2.7L16 9.5`,
  people: "M9 4a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7M2.5 20c0-7.5 13-7.5 13 0M16 4.3a3.5 3.5 0 0 1 0 6.4M18 14.7c2 .8 3.5 2.5 3.5 5.3",
  person: "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M5 21c0-8 14-8 14 0",
  plan: "M6 3h8l5 5v13H6zM12.5 8.5v5M10 11h5M10 17h5",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  question: `${RING}M9.5 9.5c0-3 5-3 5 0 0 2-2.5 2-2.5 4M12 16.5v.01`,
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5",
  right: "M10 6l6 6-6 6",
  search: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l4.5 4.5",
  shield: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM8.7 12l2.3 2.3 4.3-4.6",
  split: "M3 12h4c6 0 4-6 10-6h4M7 12c6 0 4 6 10 6h4",
  sun: "M12 8a4 4 0 1 0 0 8a4 4 0 0 0 0-8M12 2.5V4M12 20v1.5M2.5 12H4M20 12h1.5M5.3 5.3l1 1M17.7 17.7l1 1M5.3 18.7l1-1M17.7 6.3l1-1",
  undo: "M8.5 5L4 9.5 8.5 14M4 9.5h11a5 5 0 0 1 0 10h-4",
};

const SVG = "http://www.w3.org/2000/svg";

function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
return { icon };
})();

const $ui_lib_controls_js = (() => {
// The small parts that every view is made of.

const { h, uniqueId } = $ui_lib_dom_js;
const { words } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;

/** Runs `action` with `control` shown as busy. A failure goes to the app, which announces it. */
async function whileBusy(control, action) {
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
function button(label, action, { kind, glyph, key, iconOnly, ...props } = {}) {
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

const shortcut = (key) => h("kbd", { "aria-hidden": true }, key);

function linkButton(label, href, { kind, glyph } = {}) {
  return h("a.button", { href, class: kind }, glyph && icon(glyph), label);
}

const badge = (label, tone = "plain", glyph) => h("span.badge", { class: tone }, glyph && icon(glyph), label);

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
const look = (status) => STATUSES[status] ?? ["plain", "info"];

const statusBadge = (status) => badge(words(status), ...look(status));

const emblem = (glyph, tone = "accent") => h("span.emblem", { class: tone }, icon(glyph));

function notice(tone, ...content) {
  return h("div.notice", { class: tone }, icon(tone === "bad" || tone === "warn" ? "alert" : "info"), h("div", content));
}

function pageHeader(title, lead, ...actions) {
  return h("header.page-header", h("div", h("h1", title), h("p.lead", lead)), h("div.actions", actions));
}

function card(title, content, ...actions) {
  return h("section.card", h("header.card-header", h("h2", title), h("div.actions", actions)), content);
}

/** What a status means and what can be done about it. */
function verdict(status, title, explanation, actions, extra) {
  const [tone, glyph] = look(status);
  const text = h("div.grow", h("h2", title), h("p.muted", explanation));
  return h("section.card.verdict", { class: tone }, h("div.verdict-head", emblem(glyph, tone), text, h("div.actions", actions)), extra);
}

function stat(label, figure, remark) {
  return h("div.stat", h("dt", label), h("dd.figure", figure), h("dd.remark", remark));
}

/** `rows` are [term, description] pairs; a falsy row is left out. */
function facts(rows) {
  return h("dl.facts", rows.filter(Boolean).map(([term, detail]) => h("div", h("dt", term), h("dd", detail))));
}

/** Wide content scrolls sideways inside its card, and the keyboard can do that too. */
function table(label, headings, rows, kind) {
  const head = h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading))));
  return h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, h("table", { class: kind }, head, h("tbody", rows)));
}

/** Records side by side, in columns of one width. The first heading is over the fields' names. */
function comparison(label, headings, rows) {
  const node = table(label, headings, rows, "compare");
  node.style.setProperty("--sides", headings.length - 1);
  return node;
}

const unseen = (text) => h("span.unseen", text);

function field(label, control, hint) {
  control.id = uniqueId();
  const help = hint && h("small.muted", { id: uniqueId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

/** `options` are [value, label] pairs, or names that are both. */
function dropdown(options, props) {
  const option = (given) => (Array.isArray(given) ? h("option", { value: given[0] }, given[1]) : h("option", { value: given }, given));
  return h("select", props, options.map(option));
}

function checkbox(label, props) {
  return h("label.check", h("input", { type: "checkbox", ...props }), h("span", label));
}

/** One of several, as a row of buttons. `options` are { id, label, count }. */
function switcher(label, options, current, choose, kind = "segments") {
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

function searchForm(label, current, search) {
  const input = h("input", { type: "search", value: current ?? "", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", "data-focus": "search" });
  const onsubmit = (event) => {
    event.preventDefault();
    search(input.value.trim());
  };
  input.addEventListener("input", () => input.value || search(""));
  return h("form.search", { role: "search", onsubmit }, icon("search"), input);
}

/** The whole digest, in groups that the eye can compare. */
function digest(text) {
  return h("code.digest", text.match(/.{1,8}/g).map((group) => h("span", group)));
}

function checkRow(passed, name, summary, extra) {
  const mark = h("span", { class: passed ? "tone good" : "tone bad" }, icon(passed ? "passed" : "failed"), unseen(passed ? "Passed" : "Failed"));
  return h("li.row.top", mark, h("div.grow", h("strong", words(name)), h("p.muted", summary), extra));
}
return { whileBusy, button, shortcut, linkButton, badge, look, statusBadge, emblem, notice, pageHeader, card, verdict, stat, facts, table, comparison, unseen, field, dropdown, checkbox, switcher, searchForm, digest, checkRow };
})();

const $ui_lib_text_js = (() => {
// Showing customer text: never as markup, with nothing invisible, and with differences marked.

const { h } = $ui_lib_dom_js;

// Controls that hide or reorder text. Joiners are left alone: Persian and emoji need them.
const INVISIBLE = /((?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}])/u;

function spelledOut(text) {
  return text.split(INVISIBLE).map((part, index) => {
    if (index % 2 === 0) return part;
    return h("span.control", `U+${part.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  });
}

/** A stored value, or any text that may hold one. */
function value(stored) {
  if (stored == null) return h("span.absent", "none");
  if (stored === "") return h("span.absent", "empty");
  return h("bdi.value", spelledOut(String(stored)));
}

const customerKey = (key) => h("span.key", "#", value(key));

/** A customer by name, where they have one, and by key. */
const named = ({ key, label }) => [label && [value(label), " "], customerKey(key)];

const graphemes = (text) => Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
const tokens = (text) => text.match(/[\p{L}\p{M}]+|\p{N}+|[^\p{L}\p{M}\p{N}]+/gu) ?? [];

const LONGEST_TYPO = 2;
const MOST_COMPARED = 300;

/** Each of `mine` as [part, differs], where the parts that do not differ are the most that `theirs` has in order. */
function compared(mine, theirs) {
  if (Math.max(mine.length, theirs.length) > MOST_COMPARED) return [[mine.join(""), true]];
  const shared = Array.from({ length: mine.length + 1 }, () => new Uint16Array(theirs.length + 1));
  for (let i = mine.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      shared[i][j] = mine[i] === theirs[j] ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  let j = 0;
  return mine.map((part, i) => {
    while (j < theirs.length && part !== theirs[j] && shared[i][j + 1] > shared[i + 1][j]) j++;
    const differs = part !== theirs[j];
    if (!differs) j++;
    return [part, differs];
  });
}

/** A slip of a letter or two is marked by the letter, and anything more by the word. */
function stretches(text, other) {
  const [mine, theirs] = [graphemes(text), graphemes(other)];
  const letters = compared(mine, theirs);
  const same = letters.filter(([, differs]) => !differs).length;
  const isTypo = same > LONGEST_TYPO && Math.max(mine.length, theirs.length) - same <= LONGEST_TYPO;
  const parts = isTypo ? letters : compared(tokens(text), tokens(other));
  const joined = [];
  parts.forEach(([part, differs], index) => {
    // Punctuation that two different words happen to share would only chop the mark up.
    const marked = differs || Boolean(!isTypo && !/[\p{L}\p{N}]/u.test(part) && parts[index - 1]?.[1] && parts[index + 1]?.[1]);
    if (joined.at(-1)?.[1] === marked) joined.at(-1)[0] += part;
    else joined.push([part, marked]);
  });
  return joined;
}

/** `stored`, with what is not in `other` marked. */
function difference(stored, other) {
  if (stored == null || stored === "" || stored === other) return value(stored);
  // Digits that two numbers share mean nothing, so a number is marked whole.
  const parts = typeof stored === "string" ? stretches(stored, String(other ?? "")) : [[String(stored), true]];
  return h("bdi.value", parts.map(([part, marked]) => (marked ? h("mark", spelledOut(part)) : spelledOut(part))));
}

const isBlank = (stored) => stored == null || stored === "";

/** Initials, in a hue that the name always gets. */
function avatar(name) {
  const initials = (name.match(/\p{L}[\p{L}\p{M}]*/gu) ?? ["#"]).slice(0, 2).map((word) => [...word][0].toUpperCase()).join("");
  const node = h("span.avatar", { "aria-hidden": true }, initials);
  node.style.setProperty("--hue", [...initials].reduce((sum, letter) => sum * 47 + letter.codePointAt(0) * 29, 0) % 360);
  return node;
}
return { value, customerKey, named, difference, isBlank, avatar };
})();

const $ui_lib_dialogs_js = (() => {
// Questions to the person. Each resolves to null if it is dismissed.

const { button, field, notice } = $ui_lib_controls_js;
const { fill, h, uniqueId } = $ui_lib_dom_js;
const { value } = $ui_lib_text_js;

/**
 * `submit` gets the form's values. While it runs the dialog stays and shows the work's stage; if it is
 * refused, the dialog says why and keeps what was typed. `opened` is called once it is on screen.
 */
function ask(app, { title, lead, body, confirm, kind = "primary", submit, wide, opened }) {
  // It was asked for in a view that the person left while it was being prepared.
  if (app.leftAt === app.inputs) return Promise.resolve(null);
  return new Promise((resolve) => {
    let result = null;
    const heading = h("h2", { id: uniqueId() }, title);
    const problem = h("div", { role: "alert" });
    const cancel = button(confirm ? "Cancel" : "Close", close);
    const accept = confirm && h("button.button", { class: kind }, confirm);

    // The browser's own `close` event comes a frame later, and by then the person may have gone on.
    function close() {
      dialog.close();
      dialog.remove();
      resolve(result);
    }

    async function onsubmit(event) {
      event.preventDefault();
      if (cancel.disabled) return;
      cancel.disabled = true;
      accept.ariaBusy = "true";
      fill(problem);
      try {
        result = (await submit(Object.fromEntries(new FormData(event.target)))) ?? true;
        close();
      } catch (error) {
        fill(problem, notice("bad", value(error.message)));
        problem.scrollIntoView({ block: "nearest" });
      }
      cancel.disabled = false;
      accept.ariaBusy = null;
    }

    const footer = h("footer.actions", h("span.stage.muted.grow", { role: "status" }), cancel, accept);
    const dialog = h(
      "dialog",
      {
        class: wide && "wide",
        "aria-labelledby": heading.id,
        oncancel: (event) => (cancel.disabled ? event.preventDefault() : close()),
        // A browser lets a second Escape through, but the work goes on and its end must be seen.
        onclose: () => (cancel.disabled && dialog.isConnected ? dialog.showModal() : close()),
      },
      h("form.stack", { onsubmit }, h("div", heading, lead && h("p.muted", lead)), body, problem, footer),
    );
    app.host.location.hold();
    app.root.append(dialog);
    dialog.showModal();
    opened?.();
  });
}

async function askName(app) {
  if (app.overview?.role) {
    const lead = ["The shared ledger's server knows you as the role ", h("strong", value(app.reviewer)), ". To act as someone else, start the app with their role."];
    await ask(app, { title: "Who is reviewing?", lead });
    return;
  }
  const input = h("input", { name: "name", value: app.reviewer ?? "", required: true, maxlength: 200, pattern: ".*\\S.*", autocomplete: "name" });
  await ask(app, {
    title: "Who is reviewing?",
    lead: "Your name goes into the audit trail beside each decision and approval. Names on a local ledger are not authenticated.",
    body: field("Your name", input),
    confirm: "Continue",
    submit: ({ name }) => app.setReviewer(name.trim()),
  });
}

function reasonField(example, { required = true } = {}) {
  const input = h("input", { name: "reason", required, maxlength: 2000, placeholder: example, autocomplete: "off" });
  return field(required ? "Reason" : "Reason (optional)", input);
}

/** As `ask`, for what only a named person may do. `submit` also gets `by`. */
async function decide(app, question) {
  if (!app.reviewer) await askName(app);
  if (!app.reviewer) return null;
  return ask(app, {
    ...question,
    body: [question.body, h("p.muted.small", "Recorded in the audit trail as ", h("strong", app.reviewer), ".")],
    submit: (values) => question.submit({ ...values, by: app.reviewer }),
  });
}
return { ask, askName, reasonField, decide };
})();

const $ui_lib_keys_js = (() => {
// The keyboard. A control declares its key with aria-keyshortcuts, and a list its rows with data-row.

const { ask } = $ui_lib_dialogs_js;
const { h } = $ui_lib_dom_js;

const PLACES = { d: "/duplicates", p: "/plans", r: "/routines", a: "/audit", b: "/database" };

const HELP = [
  ["Anywhere", [["j k", "Next and previous row"], ["[ ]", "Previous and next page"], ["/", "Search"], ["?", "This list"]]],
  ["Go to", [["g d", "Duplicates"], ["g p", "Plans"], ["g r", "Routines"], ["g a", "Audit trail"], ["g b", "Database"]]],
  ["Duplicates", [["1 2", "Choose whom to keep"], ["x", "Select the group"], ["s", "Skip it"], ["d", "Different people"], ["r", "Rehearse"]]],
  ["A plan", [["y", "Accept the merge, and go on"], ["2 3", "Leave that customer out"], ["j k", "Skip, and go back"], ["d", "Drop the merge"], ["s", "Record what you accepted"], ["b", "Answer in bulk"], ["a", "Apply"], ["u", "Undo"]]],
];

function showShortcuts(app) {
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

function listenToKeys(app, signal) {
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
return { showShortcuts, listenToKeys };
})();

const $ui_lib_loading_js = (() => {
// Content that has to be fetched: its loading, empty and failed states, and its pages.

const { button, emblem } = $ui_lib_controls_js;
const { fill, h, redraw } = $ui_lib_dom_js;
const { number } = $ui_lib_format_js;
const { value } = $ui_lib_text_js;

function empty(glyph, title, explanation, ...actions) {
  return h("div.empty", emblem(glyph), h("h2", title), h("p.muted", explanation), h("div.actions", actions));
}

function failure(error, retry, ...remedies) {
  const again = button("Try again", retry, { glyph: "refresh" });
  const text = [h("h2", "This could not be loaded"), h("p.muted", value(error.message))];
  return h("div.empty", { role: "alert" }, emblem("alert", "bad"), text, h("div.actions", again, remedies));
}

function skeleton() {
  return h("div.skeleton", { role: "status", "aria-label": "Loading" }, [1, 2, 3, 4].map(() => h("div", h("i"), h("i"))));
}

/**
 * A region that shows what `render` resolves to, and keeps its old content until the new is there. During a
 * `reload` it is busy and takes no keys. A `refresh` is for news, and disturbs nobody.
 */
function region(render) {
  const node = h("div.region", skeleton());
  let latest = 0;
  async function load(turn) {
    const content = await render().catch((error) => failure(error, node.reload));
    if (turn !== latest) return node.loaded;
    node.ariaBusy = null;
    redraw(node, content);
  }
  node.refresh = () => (node.loaded = load(++latest));
  node.reload = () => {
    node.ariaBusy = "true";
    return node.refresh();
  };
  node.reload();
  return node;
}

/**
 * A list that the server pages. `load({ offset, limit })` gives { items, total } or { items, more }.
 * With `app` it is the page's main list: its position is kept in the link, and the keyboard turns it.
 * `render` may place the pager itself, which is its third argument.
 */
function paged({ load, render, nothing, limit = 25, app }) {
  const route = app?.route;
  let offset = Math.max(0, Number.parseInt(app?.route.query.offset) || 0);

  function moveTo(position) {
    offset = position;
    if (route === app?.route) app?.remember({ offset: offset || null });
  }

  async function turn(position) {
    moveTo(position);
    await node.reload();
    if (node.getBoundingClientRect().top < 0) node.scrollIntoView();
  }

  const node = region(async () => {
    const asked = offset;
    let page = await load({ offset, limit });
    if (asked !== offset) return null;
    if (!page.items.length && offset) {
      moveTo(page.total ? Math.floor((page.total - 1) / limit) * limit : 0);
      page = await load({ offset, limit });
    }
    if (!page.items.length) return nothing?.(page);
    // The server may have found the place elsewhere.
    if (page.offset !== offset) moveTo(page.offset);
    const turner = pager(page, limit, turn, Boolean(app));
    return [render(page.items, page, turner), !turner?.parentNode && turner];
  });
  node.restart = () => turn(0);
  return node;
}

function pager({ items, offset, total, more }, limit, turn, hasKeys) {
  const end = offset + items.length;
  const hasMore = more ?? end < total;
  if (!offset && !hasMore) return null;
  const step = (label, glyph, key, position, disabled) =>
    button(label, () => turn(position), { glyph, key: hasKeys ? key : null, disabled, iconOnly: true, "data-focus": label });
  return h(
    "div.pager",
    h("span.muted", `${number(offset + 1)}–${number(end)}`, total != null && ` of ${number(total)}`),
    step("Previous page", "left", "[", Math.max(0, offset - limit), !offset),
    step("Next page", "right", "]", end, !hasMore),
  );
}

/** A bar that floats at the foot of the page while there is something to act on. */
function tray() {
  const node = h("div.tray", { hidden: true });
  node.show = (...content) => {
    fill(node, content).hidden = !node.hasChildNodes();
  };
  return node;
}
return { empty, failure, skeleton, paged, tray };
})();

const $ui_lib_places_js = (() => {
// Where the app keeps its route and its few preferences.

/**
 * The route is the address's fragment, so every view has a link. `hold` adds a step to the history, so that Back
 * can close a dialog and stay in the view. `listen` is told if Back only took that step.
 */
function addressBar() {
  const read = () => location.hash.slice(1);
  let held = null;
  return {
    read,
    write(route, replace) {
      history[replace || held !== null ? "replaceState" : "pushState"](history.state, "", `#${route}`);
      if (!replace) held = null;
    },
    hold() {
      if (held !== null) return;
      held = read();
      history.pushState(history.state, "");
    },
    listen(changed, signal) {
      function onPop() {
        const stayed = held === read();
        held = null;
        changed(stayed);
      }
      window.addEventListener("popstate", onPop, { signal });
    },
  };
}

/** For a host whose address is its own. */
function inMemory() {
  let current = "";
  return { read: () => current, write: (route) => (current = route), hold: () => {}, listen: () => {} };
}

const STORAGE = "rehearsal.preferences.v1";

function stored() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE)) ?? {};
  } catch {
    return {};
  }
}

/** Kept for the visit alone where the browser allows no storage. */
function preferences() {
  const kept = { ...stored() };
  return {
    get: (name) => kept[name],
    set(name, value) {
      kept[name] = value;
      try {
        // Read again, so as not to lose what another tab has set.
        localStorage.setItem(STORAGE, JSON.stringify({ ...stored(), [name]: value }));
      } catch {
        // Asked for again next time.
      }
    },
  };
}
return { addressBar, inMemory, preferences };
})();

const $ui_lib_pointer_js = (() => {
// A click is lost if its control is replaced between the press and the release, so drawing waits for the release.

// A menu that the browser opens keeps the release to itself.
const LONGEST_PRESS_MS = 1000;

/** Returns a function whose result resolves once the press in progress, if any, has become a click. */
function watchPresses(signal) {
  let released = null;
  let release = () => {};
  function onPress() {
    released = new Promise((resolve) => {
      // The click comes after `pointerup`, in the same task.
      release = () => setTimeout(resolve);
      setTimeout(resolve, LONGEST_PRESS_MS);
    });
  }
  document.addEventListener("pointerdown", onPress, { capture: true, signal });
  for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, () => release(), { capture: true, signal });
  return () => released;
}
return { watchPresses };
})();

const $ui_shell_js = (() => {
// What surrounds every view: the top bar, warnings about the workspace, progress and toasts.

const { button, linkButton, notice } = $ui_lib_controls_js;
const { ask, askName } = $ui_lib_dialogs_js;
const { fill, h, redraw } = $ui_lib_dom_js;
const { count, number, shortId } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;
const { showShortcuts } = $ui_lib_keys_js;
const { value } = $ui_lib_text_js;

const TOAST_MS = 6000;

function navigation(app) {
  const { source, overview, route } = app;
  const current = ["customers", "guests"].includes(route.section) ? "duplicates" : route.section;
  const link = (section, label, tally) =>
    h("a", { href: `#/${section}`, "aria-current": section === current ? "page" : null, "data-focus": section }, label, tally);
  return h(
    "nav",
    { "aria-label": "Rehearsal" },
    source?.sample && link("walkthrough", "Walkthrough"),
    source ? link("duplicates", "Duplicates") : link("welcome", "Start"),
    link("plans", "Plans", overview?.waiting > 0 && h("span.tally.accent", { title: "Waiting for you" }, number(overview.waiting))),
    link("routines", "Routines"),
    link("audit", "Audit trail"),
    source && link("database", "Database"),
  );
}

function sourcePicker(app) {
  if (!app.source) return null;
  const options = app.overview.sources.map(({ name }) => h("option", { value: name }, name));
  const onchange = ({ target }) => (target.value ? app.go("/duplicates", { source: target.value }) : app.go("/welcome"));
  const props = { "aria-label": "Database", value: app.source.name, onchange, "data-focus": "source" };
  return h("div.picker", icon("database"), h("select", props, options, h("option", { value: "" }, "Add a database…")));
}

async function recover(app) {
  const outcomes = await app.api.post("/recover");
  await app.show();
  const lines = outcomes.map(({ plan, message }) => h("li", h("strong", `Plan ${shortId(plan)}. `), value(message)));
  ask(app, { title: "Recovery has finished", lead: "Nothing was replayed.", body: h("ul.stack", lines) });
}

function interruption(app) {
  const plans = app.overview?.interrupted ?? [];
  if (!plans.length) return null;
  const unread = plans.some(({ status }) => status === "applying");
  const text = h(
    "span.grow",
    h("strong", `${count(plans.length, "application was", "applications were")} interrupted. `),
    "No other plan can be applied to that database until this is settled.",
  );
  const action = unread ? button("Recover", () => recover(app), { glyph: "refresh" }) : linkButton("Open the plan", `#/plans/${plans[0].id}`);
  return notice("warn", h("div.actions", text, action));
}

function createShell(app) {
  const bar = h("div.bar-content");
  const interrupted = h("div");
  const connection = h("div", { role: "status" });
  const unsaved = h("div", { role: "status" });
  /** The toasts that announce a plan, by its id. */
  const announced = new Map();
  // A host's page has a main landmark of its own.
  const main = h(app.host.standalone ? "main.page" : "div.page", { tabindex: -1 });
  const progress = h("div.toast.progress", { hidden: true }, h("span.spinner"), h("span.stage"));
  const toasts = h("div.toasts", { "aria-live": "polite" }, progress);
  app.root.append(h("header.bar", bar, h("div.warnings", connection, unsaved, interrupted)), main, toasts);

  const hostIsDark = app.host.prefersDark ?? (() => matchMedia("(prefers-color-scheme: dark)").matches);
  const isDark = () => (app.preferences.get("theme") ?? (hostIsDark() ? "dark" : "light")) === "dark";

  function switchTheme() {
    // Choosing what the host has anyway goes back to following it.
    app.preferences.set("theme", isDark() === hostIsDark() ? (isDark() ? "light" : "dark") : null);
    update();
  }

  function paint() {
    app.root.dataset.theme = isDark() ? "dark" : "light";
  }

  function update() {
    paint();
    const tool = (label, action, options) => button(label, action, { kind: "quiet", "data-focus": options.glyph, ...options });
    redraw(
      bar,
      h("a.brand", { href: "#/", "aria-label": "Rehearsal home" }, h("span.logo", icon("merge")), h("span", "Rehearsal")),
      sourcePicker(app),
      navigation(app),
      h(
        "div.actions.tools",
        tool("Keyboard shortcuts", () => void showShortcuts(app), { glyph: "keyboard", key: "?", iconOnly: true, kind: "quiet keyboard" }),
        tool(isDark() ? "Light theme" : "Dark theme", switchTheme, { glyph: isDark() ? "sun" : "moon", iconOnly: true, "data-focus": "theme" }),
        app.reviewer && tool(h("span.name", app.reviewer), () => void askName(app), { glyph: "person", title: app.overview?.role ? "Your role on the shared ledger" : "Change the reviewer's name" }),
      ),
    );
    fill(interrupted, interruption(app));
    for (const [id, node] of announced) {
      const status = app.overview.recent.find((plan) => plan.id === id)?.status;
      if (app.route.id !== id && ["ready", "needs_review", "blocked"].includes(status)) continue;
      node.remove();
      announced.delete(id);
    }
  }

  function toast(tone, glyph, content, { stays } = {}) {
    const dismiss = button("Dismiss", () => node.remove(), { glyph: "close", iconOnly: true, kind: "quiet" });
    const node = h("div.toast", h("span.tone", { class: tone }, icon(glyph)), h("div.grow", content), dismiss);
    toasts.append(node);
    if (toasts.children.length > 4) progress.nextElementSibling.remove();
    if (!stays) setTimeout(() => node.remove(), TOAST_MS);
    return node;
  }

  app.root.addEventListener("failure", ({ detail }) => {
    toast("bad", "alert", value(detail.message), { stays: true }).role = "alert";
  });

  return {
    main,
    update,
    done: (message) => void toast("good", "passed", message),

    present(content, title) {
      fill(main, content).classList.remove("redrawn");
      if (app.host.standalone) document.title = title ? `${title} · Rehearsal` : "Rehearsal";
      (app.host.standalone ? document.scrollingElement : app.root).scrollTop = 0;
      (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
    },

    showStage(stage) {
      progress.hidden = stage === null;
      const text = stage ? `${stage}…` : "";
      for (const node of app.root.querySelectorAll(".stage")) if (node.textContent !== text) node.textContent = text;
    },

    /** Called after each poll, which is also when a host's change of theme is noticed. */
    showConnection(problem) {
      if (app.root.dataset.theme !== (isDark() ? "dark" : "light")) update();
      const text = problem?.code === "unreachable" ? "Rehearsal is not answering. This page keeps trying." : problem?.message;
      if (connection.textContent !== (text ?? "")) fill(connection, text && notice("bad", text));
    },

    showUnsaved(problem) {
      const text = problem ? `Your latest choices are in this tab only. ${problem.code === "unreachable" ? "They will be saved when Rehearsal answers." : problem.message}` : "";
      if (unsaved.textContent !== text) fill(unsaved, text && notice("warn", text));
    },

    /** The toast stays until the plan is opened, or waits no longer. */
    announcePlan(plan) {
      const link = h("a", { href: `#/plans/${plan.id}` }, "Review it");
      const who = plan.face === "tool" ? "An agent" : value(plan.proposed_by);
      announced.set(plan.id, toast("accent", "plan", [h("strong", who, " proposed a plan. "), plan.summary, " ", link], { stays: true }));
      update();
    },
  };
}
return { createShell };
})();

const $ui_views_audit_js = (() => {
// The audit trail: all of it, or one plan's.

const { button, dropdown, emblem, facts, notice, pageHeader, searchForm } = $ui_lib_controls_js;
const { download, fill, h } = $ui_lib_dom_js;
const { count, exactTime, json, number, shortId, through, when, words } = $ui_lib_format_js;
const { empty, paged } = $ui_lib_loading_js;
const { customerKey, value } = $ui_lib_text_js;

/** Each kind of event: what the filter calls it, and its icon and tone. */
const KINDS = {
  merge: ["Applied merges", "merge", "good"],
  undo: ["Applied undos", "undo", "accent"],
  proposal: ["Proposals", "plan", "plain"],
  decision: ["Decisions", "person", "accent"],
  approval: ["Approvals", "passed", "good"],
  settings: ["Mapping and settings", "database", "plain"],
  refusal: ["Refusals", "failed", "bad"],
  routine: ["Routines", "bolt", "plain"],
  other: ["Other events", "clock", "warn"],
};
const CHANGES_NAMED = 3;

const change = ([subject, before, after]) => h("li", h("span.cell", h("code", value(subject)), before !== null && h("del", value(before)), after !== null && h("ins", value(after))));

function entry(event) {
  const [, glyph, tone] = KINDS[event.kind];
  const hidden = event.customer_count - event.customers.length;
  const { changes } = event;
  const details = facts([
    changes.length > 0 && ["Changed in the mapping", h("ul.stack.tight", changes.map(change))],
    ["When", exactTime(event.at)],
    ["Account", [value(event.account), event.face !== "web" && (event.terminal ? ", at a terminal" : ", no terminal")]],
    event.role && ["Authenticated role", [value(event.role), event.label && event.label !== event.role && [", as “", value(event.label), "”"]]],
    event.plan && ["Plan", h("a.mono", { href: `#/plans/${event.plan}` }, event.plan)],
    event.digest && ["Digest", h("span.mono", event.digest)],
    event.customers.length > 0 && ["Customers", h("span.chips", event.customers.map(customerKey), hidden > 0 && `and ${number(hidden)} more`)],
    ...Object.entries(event.details).filter(([name]) => !name.startsWith("mapping")).map(([name, detail]) => [words(name), value(typeof detail === "object" && detail ? json(detail) : detail)]),
    [`Seal of event ${event.seq}`, h("span.mono", event.hash)],
  ]);
  const about = [
    !event.by && "The account ",
    value(event.by ?? event.account),
    ` ${through(event.face)}`,
    event.source && [" · ", value(event.source)],
    event.customer_count > 2 ? ` · ${count(event.customer_count, "customer")}` : event.customers.map((key, index) => [index ? " and " : " · ", customerKey(key)]),
    changes.length > 0 && [" · ", value(changes.slice(0, CHANGES_NAMED).map(([subject]) => subject).join(", ")), changes.length > CHANGES_NAMED && ` and ${number(changes.length - CHANGES_NAMED)} more`],
    event.kind === "refusal" && ` · ${words(event.details.action ?? "")}: ${words(event.details.code ?? "").toLowerCase()}`,
    event.reason && [" · “", value(event.reason), "”"],
  ];
  const title = h("strong", event.title, event.plan && [" ", h("code", shortId(event.plan))]);
  const summary = h("summary.row", { "data-row": true, "data-focus": `event-${event.seq}` }, emblem(glyph, tone), h("span.grow", title, h("small.muted", about)), h("span.muted.small", when(event.at)));
  return h("li", h("details.entry", { "data-fold": `event-${event.seq}` }, summary, details));
}

/** The events that match `filter()`, newest first. */
function trail(app, filter) {
  const isFiltered = () => Object.values(filter()).some(Boolean);
  return paged({
    app,
    load: (page) => app.api.get("/audit", { ...filter(), ...page }),
    render: (events) => h("ul.rows", events.map(entry)),
    nothing: () => empty("shield", "No events", isFiltered() ? "None fits these filters." : "Every connection, proposal, decision, refusal and application is recorded here."),
  });
}

async function auditView(app) {
  const { route } = app;
  const { query } = route;
  const { people, sources } = await app.api.get("/audit/filters");
  if (route !== app.route) return null;
  const outcome = h("div", { role: "status" });

  /** A day in the link is the reader's own, from its first moment to its last. */
  const moment = (day, time) => new Date(`${day}T${time}`).toJSON();
  const ofMerges = () => ({ source: query.database, customer: query.customer, since: moment(query.from, "00:00"), until: moment(query.to, "23:59:59.999") });
  const filters = () => ({ ...ofMerges(), person: query.person, kind: query.kind, text: query.text });
  const list = trail(app, filters);

  async function verify() {
    const { events, head, problems } = await app.api.get("/audit/verdict");
    const intact = [h("strong", `The chain of ${count(events, "event")} is intact. `), "Keep its last seal elsewhere to detect a rewrite of the whole chain: ", h("span.mono", head)];
    const broken = [h("strong", "The trail was tampered with."), h("ul", problems.map((problem) => h("li", problem)))];
    fill(outcome, problems.length ? notice("bad", broken) : notice("good", intact));
  }

  const exporter = (name, filter) => async () => download(`${name}.csv`, (await app.api.get(`/export/${name}`, { format: "csv", ...filter() })).text);

  function choose(changes) {
    app.remember(changes);
    list.restart();
  }

  function search(typed) {
    const [, customer] = /^#(\S+)$/.exec(typed) ?? [];
    choose({ customer, text: customer ? null : typed });
  }

  function menu(label, name, everything, names) {
    const node = dropdown([], { "aria-label": label, onchange: ({ target }) => choose({ [name]: target.value }) });
    node.offer = (options) => {
      const known = options.some((option) => [option].flat()[0] === query[name]);
      fill(node, [...dropdown([["", everything], ...options, ...(query[name] && !known ? [query[name]] : [])]).children]).value = query[name] ?? "";
    };
    node.offer(names);
    return node;
  }

  const personMenu = menu("Person", "person", "Anyone", people);
  const sourceMenu = menu("About the database", "database", "Any database", sources);
  const kindMenu = menu("Kind", "kind", "Any kind", Object.entries(KINDS).map(([kind, [label]]) => [kind, label]));
  const day = (label, name) => h("label.day", h("span.muted.small", label), h("input", { type: "date", value: query[name] ?? "", onchange: ({ target }) => choose({ [name]: target.value }) }));

  app.onNews(async () => {
    list.refresh();
    const now = await app.api.get("/audit/filters").catch(() => ({ people, sources }));
    if (now.people.length >= personMenu.length) personMenu.offer(now.people);
    if (now.sources.length >= sourceMenu.length) sourceMenu.offer(now.sources);
  });

  return h(
    "div.stack",
    pageHeader(
      "Audit trail",
      "Who did what, and why. Each event seals the one before it.",
      button("Download these events", exporter("events", filters), { glyph: "download", title: "Every event that fits the filters, as CSV" }),
      button("Export approvals", exporter("approvals", ofMerges), { glyph: "download", title: "One row for each applied merge of this database, customer and period" }),
      button("Verify the chain", verify, { glyph: "shield" }),
    ),
    outcome,
    h("div.toolbar.filter-bar", searchForm("Search, or #key", query.customer ? `#${query.customer}` : query.text, search), personMenu, sourceMenu, kindMenu, day("From", "from"), day("To", "to")),
    h("div.card", list),
  );
}
return { trail, auditView };
})();

const $ui_views_effects_js = (() => {
// A shop's triggers and generated columns, and asking a person to accept them.

const { ask } = $ui_lib_dialogs_js;
const { h } = $ui_lib_dom_js;
const { count } = $ui_lib_format_js;
const { value } = $ui_lib_text_js;

function triggerGroup({ does, triggers }) {
  const subject = triggers.length > 1 ? `Each of ${count(triggers.length, "trigger")} ` : "1 trigger ";
  const one = ({ name, table, definition }) => h("li.stack.tight", h("span", value(name), " on ", value(table)), h("pre", value(definition)));
  return h("details", h("summary", h("span", subject, value(does))), h("ul.stack.tight", triggers.map(one)));
}

function effectsList({ groups, generated }) {
  const firing = groups.filter((group) => group.fires);
  const dormant = groups.filter((group) => !group.fires);
  return h(
    "div.stack.tight",
    h("strong", firing.length ? "Triggers that a merge or its undo could fire" : "No merge or undo can fire a trigger."),
    firing.map(triggerGroup),
    dormant.length > 0 && [h("strong", "Triggers that fire only if an answer makes a merge write their table"), dormant.map(triggerGroup)],
    generated.length > 0 && [h("strong", "Generated columns, which are never written"), h("span.chips", generated.map((name) => h("code", value(name))))],
  );
}

/** `send` posts a source's settings. If effects come back instead, it is sent again once a person accepts them. */
async function sendAccepting(app, send) {
  const { effects_to_accept: effects, ...source } = await send({});
  if (!effects) return source;
  let result;
  const accepted = await ask(app, {
    title: "Accept these effects?",
    lead: "Triggers are never switched off. An application is rolled back if they write anything else. An undo does not restore the columns that they set, and neither a merge nor an undo changes the rows in a log.",
    body: [effectsList(effects), h("p.muted.small", "What they do was read from their text. Correct it under [[triggers]] in the mapping, and check that none reaches outside the database.")],
    confirm: "Accept",
    wide: true,
    submit: async () => {
      result = await send({ effects_digest: effects.digest });
      if (result.effects_to_accept) throw new Error("The triggers changed while you were reading. Cancel, and try again.");
    },
  });
  if (!accepted) throw new Error("The effects were not accepted. Nothing was changed.");
  return result;
}
return { effectsList, sendAccepting };
})();

const $ui_views_connect_js = (() => {
// Connecting a database, and the fields that its settings share.

const { checkbox, dropdown, field, notice, pageHeader, whileBusy } = $ui_lib_controls_js;
const { fill, h } = $ui_lib_dom_js;
const { value } = $ui_lib_text_js;
const { sendAccepting } = $ui_views_effects_js;

const SCOPES = [
  ["database", "When anything in the database changes"],
  ["touched", "Only when the rows it relies on change (for a shop that stays open)"],
];

const EXAMPLE = '[customers]\ntable = "Customer"\nname = ["FirstName", "LastName"]\n\n[orders]\ntable = "Invoice"';

const plainText = { spellcheck: "false", autocomplete: "off", autocapitalize: "off" };

function mappingField(toml = "") {
  const editor = h("textarea.mono", { name: "mapping", rows: Math.min(16, Math.max(7, toml.split("\n").length + 2)), value: toml, placeholder: EXAMPLE, ...plainText });
  return field("Mapping", editor, "TOML that names your tables and columns. Whatever it leaves out is detected.");
}

function locationField(location = "") {
  const input = h("input.mono", { name: "location", required: true, value: location, placeholder: "/srv/shop/shop.sqlite", ...plainText });
  return field("File or address", input, "A SQLite file's path, or an address such as postgresql://user@host/shop.");
}

const FROM_FILE = "in a file";

/** What a source's profile is set to, as the server takes it. Null is a file, which is read only when it is named. */
const profileOf = (source) => ({ auto: "auto", none: "none", named: source.profile })[source.profile_choice] ?? null;

function profileFields(profiles, source) {
  const path = h("input.mono", { name: "profile_path", placeholder: "/srv/shop/profile.toml", required: true, ...plainText });
  const pathField = field("The profile's file", path);
  const place = h("div.stack");
  const options = [
    ["auto", "Recognise it from the tables"],
    ["none", "None: use no profile"],
    ...profiles.map(({ name, title }) => [name, title]),
    ...(source?.profile_choice === "file" ? [["", `${source.profile_title}, as read from its file`]] : []),
    [FROM_FILE, "A profile of my own, in a file…"],
  ];
  const onchange = ({ target }) => (target.value === FROM_FILE ? place.append(pathField) : pathField.remove());
  const picker = dropdown(options, { name: "profile", value: source ? (profileOf(source) ?? "") : "auto", onchange });
  return fill(place, field("Platform", picker, "A platform's profile knows its tables. Your mapping overrules it."));
}

/** For a connected `source`, or with none for a new one. `profiles` are those that Rehearsal ships. */
function optionFields(profiles, source) {
  const scopes = source ? SCOPES : [["", "The usual choice for this kind of database"], ...SCOPES];
  const scope = dropdown(scopes, { name: "scope", value: source?.scope ?? "" });
  const rules = h("textarea.mono", { name: "rules", rows: 2, value: source?.rules.join("\n") ?? "", ...plainText });
  return [
    profileFields(profiles, source),
    field("A plan goes stale", scope),
    field("Approvals", h("input", { name: "approvals", type: "number", min: 1, max: 10, value: source?.approvals ?? "", placeholder: "1" }), "How many different people must approve each plan. Lowering the number takes as many."),
    field("Password variable", h("input.mono", { name: "password_env", ...plainText }), "The environment variable that holds a server's password. The password is never stored."),
    field("Rule packs", rules, "One name or file path a line. A pack is Python code, and runs on this computer."),
    checkbox("Accept views and triggers that can take no part in a merge", { name: "allow_inert", checked: source?.allow_inert ?? false }),
    checkbox("Accept triggers and generated columns, after showing me what they do", { name: "allow_effects", checked: source?.allow_effects ?? false }),
  ];
}

function optionsFrom(form) {
  return {
    location: form.location.trim(),
    profile: form.profile_path?.trim().replace(/^["']|["']$/g, "") || form.profile || null,
    scope: form.scope || null,
    approvals: form.approvals ? Number(form.approvals) : null,
    password_env: form.password_env.trim() || null,
    rules: form.rules.split("\n").map((line) => line.trim()).filter(Boolean),
    allow_inert: Boolean(form.allow_inert),
    allow_effects: Boolean(form.allow_effects),
  };
}

function nameFrom(location) {
  const stem = location.trim().replace(/^["'“‘]|["'”’]$/g, "").replaceAll("%20", " ").split("?")[0].split(/[\\/]/).at(-1).replace(/\.\w+$/, "");
  return stem.replace(/[^\p{L}\p{N}_.-]+/gu, "-").replace(/^[._-]+|[._-]+$/g, "").slice(0, 60);
}

// The next steps that a person takes under "Mapping and other options".
const STEPS_IN_OPTIONS = new Set([
  "give_mapping",
  "correct_mapping",
  "choose_profile",
  "accept_inert",
  "accept_effects",
  "remove_active_and_accept_inert",
  "give_password",
  "name_password_variable",
]);

async function connectView(app) {
  // Nothing here comes from the ledger, and drawing it again would lose what is being typed.
  app.onNews(() => {});
  // Only the mapping is kept as a draft. An address may hold a password.
  const [drafts, profiles] = await Promise.all([app.drafts.open("connect"), app.api.get("/profiles")]);
  const location = locationField();
  const name = h("input", { name: "name", required: true, placeholder: "shop", ...plainText, oninput: () => (named = true) });
  let named = false;
  location.querySelector("input").autofocus = true;
  location.addEventListener("input", ({ target }) => named || (name.value = nameFrom(target.value)));

  const mapping = mappingField(drafts.get("mapping"));
  const editor = mapping.querySelector("textarea");
  editor.addEventListener("input", () => drafts.set("mapping", editor.value || null));
  const more = h("details", { open: drafts.has("mapping") }, h("summary", "Mapping and other options"), h("div.stack", mapping, optionFields(profiles)));
  const problem = h("div", { role: "alert" });
  const connect = h("button.button.primary", "Connect and detect");

  async function submit(form) {
    fill(problem);
    try {
      const settings = { name: form.name.trim(), mapping: form.mapping.trim() ? form.mapping : null, by: app.reviewer || null, ...optionsFrom(form) };
      // The default leaves in force what was chosen when this database was connected before.
      if (settings.profile === "auto") delete settings.profile;
      const source = await sendAccepting(app, (accepted) => app.api.post("/sources", { ...settings, ...accepted }));
      drafts.clear();
      await app.go("/database", { source: source.name, connected: 1 });
    } catch (error) {
      const action = error.nextStep?.action;
      let message = error.message;
      // What the person typed is never replaced: they see the mapping to start from in the message.
      if (action === "give_mapping" && !editor.value.trim()) {
        editor.value = error.nextStep.detail;
        message = `${error.cause} Put the right names into this mapping, and try again:`;
      }
      const statements = action === "convert_tables" && error.nextStep.detail;
      fill(problem, notice("bad", value(statements ? message.replace(statements, "").trim() : message), statements && h("pre", { tabindex: 0 }, value(statements))));
      more.open ||= ["invalid_mapping", "invalid_profile"].includes(error.code) || STEPS_IN_OPTIONS.has(action);
      problem.scrollIntoView({ block: "center" });
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    whileBusy(connect, () => submit(Object.fromEntries(new FormData(event.target))));
  }

  return h(
    "div.narrow.stack",
    pageHeader("Connect a database", "Connecting only reads. You will see what was detected, and can correct it."),
    h("form.card.padded.stack", { onsubmit }, location, field("Name", name, "What you and your agent will call it."), problem, more, h("div.actions", connect)),
  );
}
return { mappingField, locationField, profileOf, optionFields, optionsFrom, connectView };
})();

const $ui_lib_choices_js = (() => {
// A person's choices about one group of customers, kept as drafts. finder/queue.py reads the queue's, and has their format.

class Choices {
  /** `suggested` is the survivor until the person chooses one. */
  constructor(drafts, id, keys, suggested) {
    Object.assign(this, { drafts, id, keys, suggested });
  }

  /** "selected", "skipped" or nothing. */
  get mark() {
    return this.#get("mark");
  }

  set mark(choice) {
    this.#set("mark", choice);
  }

  get keep() {
    return this.#member("keep") ?? this.suggested;
  }

  set keep(key) {
    this.#set("keep", key);
  }

  /** The customer whose value of `column` was picked, if one was. */
  donor(column) {
    return this.#member(`take ${column}`);
  }

  pick(column, key) {
    this.#set(`take ${column}`, key);
  }

  #get(part) {
    return this.drafts.get(`${this.id} ${part}`)?.choice;
  }

  #member(part) {
    return this.keys.find((key) => key === this.#get(part));
  }

  #set(part, choice) {
    const name = `${this.id} ${part}`;
    if (choice == null) this.drafts.delete(name);
    else this.drafts.set(name, { customers: this.keys, part, choice }, this.keys);
  }
}

/** The customers of each group that has this mark. */
const groupsMarked = (drafts, mark) => [...drafts].filter(([, { part, choice }]) => part === "mark" && choice === mark).map(([, { customers }]) => customers);
return { Choices, groupsMarked };
})();

const $ui_lib_columns_js = (() => {
// A customer's columns in the order in which a person wants them, whatever order the table has.

const ROLES = ["name", "email", "phone", "birth_date", "address"];

/** `mapping` is the [customers] part of a source's mapping. */
const identifying = (mapping) => ROLES.flatMap((role) => mapping[role] ?? []);

const attributeKey = (column) => /^[^[]+\[(.+)\]$/s.exec(column)?.[1] ?? column;

/** `usermeta[phone]` as `phone`, unless another of `columns` would be called that too. */
function shortName(column, columns) {
  return columns.some((other) => other !== column && attributeKey(other) === attributeKey(column)) ? column : attributeKey(column);
}

/** What identifies the person comes first. The key and the secrets are left out. */
function readable(values, mapping) {
  const hidden = [mapping.key, ...(mapping.secret ?? [])];
  return [...new Set([...identifying(mapping), ...Object.keys(values)])].filter((column) => Object.hasOwn(values, column) && !hidden.includes(column));
}
return { ROLES, identifying, shortName, readable };
})();

const $ui_views_merge_js = (() => {
// Composing one merge: whom to keep, and whose values it ends with.

const { keyId } = $ui_lib_api_js;
const { identifying, readable, ROLES, shortName } = $ui_lib_columns_js;
const { button, comparison, shortcut, switcher, unseen } = $ui_lib_controls_js;
const { h, redraw, uniqueId } = $ui_lib_dom_js;
const { count } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;
const { customerKey, difference, isBlank, value } = $ui_lib_text_js;

/** The ways to come by a proposal. */
function waysToFind(app) {
  const ways = [{ id: "duplicates", label: "Suggested" }, { id: "customers", label: "All customers" }, { id: "guests", label: "Guest orders" }];
  return switcher("What to list", ways, app.route.section, (section) => app.go(`/${section}`));
}

/**
 * A table in which a person makes their `choices`, and `changed` hears of each. Of `evidence`, it adds what comes from
 * other tables, such as an address book.
 */
function mergeEditor({ customers, pickable }, choices, mapping, { evidence = [], changed } = {}) {
  const node = h("div");
  const id = uniqueId();
  const columns = readable(customers[0].values, mapping);
  const valuesOf = (column) => customers.map(({ values }) => values[column]);
  const differs = (column) => new Set(valuesOf(column)).size > 1;
  const identifies = (column) => identifying(mapping).includes(column) && !valuesOf(column).every(isBlank);
  const leading = columns.filter(identifies);
  const [differing, alike] = [true, false].map((wanted) => columns.filter((column) => !identifies(column) && differs(column) === wanted));
  const related = evidence.filter(({ field }) => !columns.includes(field) && !mapping.secret?.includes(field) && !mapping[field]?.length);
  const keptAt = () => customers.findIndex(({ key }) => key === choices.keep);
  const meansTheSame = (column) => evidence.some(({ field, verdict }) => verdict === "same" && (field === column || (ROLES.includes(field) && mapping[field]?.includes(column))));
  let showsAll = false;

  function choice(group, customer, checked, choose, props) {
    // Not `change`, which a radio button that is already on never fires.
    const onclick = () => {
      choose();
      draw();
      changed?.();
    };
    return h("input", { type: "radio", name: `${id}-${group}`, checked, onclick, "data-focus": `${group}-${keyId(customer.key)}`, ...props });
  }

  function heading(customer, index) {
    const kept = customer.key === choices.keep;
    const key = index < 9 ? String(index + 1) : null;
    const keep = () => (choices.keep = customer.key);
    return h(
      "label.survivor",
      choice("keep", customer, kept, keep, { "aria-keyshortcuts": key, "aria-label": `Keep customer ${customer.key}` }),
      h("span.grow", h("strong", kept ? "Keep " : "Remove ", customerKey(customer.key)), h("small.muted", count(customer.orders, "order"), !kept && customer.orders > 0 && " to move")),
      key && shortcut(key),
    );
  }

  // The others are marked against the kept customer, who is marked only if there is just one other.
  function marked(values, index) {
    const against = index === keptAt() && values.length === 2 ? 1 - index : keptAt();
    return difference(values[index], values[against]);
  }

  /** Picking a value again withdraws the pick. */
  function take(column, { key }) {
    const donor = choices.donor(column) === key ? null : key;
    for (const name of pickable[column]) choices.pick(name, donor);
  }

  function row(column) {
    const values = valuesOf(column);
    const cell = (customer, index) => {
      if (!differs(column) && choices.donor(column) === undefined) return h("td.muted", value(values[index]));
      if (!Object.hasOwn(pickable, column)) return h("td.muted", { title: "This cannot be picked here" }, marked(values, index));
      const chosen = choices.donor(column) === customer.key;
      const radio = choice(columns.indexOf(column), customer, chosen, () => take(column, customer), { "aria-label": `Use the ${column} of customer ${customer.key}` });
      return h("td", h("label.pick", radio, marked(values, index)));
    };
    return h("tr", { class: meansTheSame(column) && "respelled" }, h("th", { scope: "row", title: column }, value(shortName(column, columns))), customers.map(cell));
  }

  function relatedRow({ field, values }) {
    const origin = h("span.origin", { title: "From a related table" }, icon("database"), unseen(" (from a related table)"));
    return h("tr", h("th", { scope: "row" }, value(field), origin), values.map((_, index) => h("td.muted", marked(values, index))));
  }

  function toggle() {
    showsAll = !showsAll;
    draw();
  }

  function draw() {
    const rows = [leading.map(row), related.map(relatedRow), differing.map(row), showsAll && alike.map(row)];
    const label = `${showsAll ? "Hide" : "Show"} ${count(alike.length, "field that is", "fields that are")} the same`;
    const scrolled = node.firstChild?.scrollLeft;
    redraw(
      node,
      comparison("The customers side by side", [unseen("Field"), ...customers.map(heading)], rows),
      h(
        "div.fold",
        columns.some(differs) && h("span.muted.small", "Where you pick no value, the mapping decides or the plan asks."),
        alike.length > 0 && button(label, toggle, { kind: "quiet small", "data-focus": "fold" }),
      ),
    );
    node.firstChild.scrollLeft = scrolled;
    for (const line of node.querySelectorAll("tr")) line.children[keptAt() + 1].classList.add("pinned");
  }

  draw();
  return node;
}
return { waysToFind, mergeEditor };
})();

const $ui_views_customers_js = (() => {
// Every customer, for merging those that the finder did not suggest.

const { keyId } = $ui_lib_api_js;
const { Choices } = $ui_lib_choices_js;
const { readable, shortName } = $ui_lib_columns_js;
const { button, pageHeader, searchForm, table, unseen } = $ui_lib_controls_js;
const { ask } = $ui_lib_dialogs_js;
const { h } = $ui_lib_dom_js;
const { count, number } = $ui_lib_format_js;
const { empty, paged, tray } = $ui_lib_loading_js;
const { customerKey, value } = $ui_lib_text_js;
const { mergeEditor, waysToFind } = $ui_views_merge_js;

/** With `tick`, each row begins with what that returns for its customer. */
function customerTable(customers, mapping, tick) {
  const columns = readable(customers[0].values, mapping);
  const row = (customer) =>
    h("tr", tick && h("td.tick", tick(customer)), h("th", { scope: "row" }, customerKey(customer.key)), h("td", number(customer.orders)), columns.map((column) => h("td", value(customer.values[column]))));
  return table("Customers", [...(tick ? [unseen("Select")] : []), "Customer", "Orders", ...columns.map((column) => value(shortName(column, columns)))], customers.map(row), "grid");
}

async function customersView(app) {
  const { name: source, customers: mapping } = app.source;
  const { route } = app;
  const [ticks, drafts] = await Promise.all(["ticked customers", "comparison"].map((topic) => app.drafts.open(topic, { source })));
  const bar = tray();

  /** The ticked customers as they are now. Those who have gone lose their tick. */
  async function ticked() {
    const keys = [...ticks].map(([, key]) => key);
    if (!keys.length) return { customers: [] };
    const now = await app.api.post("/customers/read", { keys }, { source });
    for (const key of keys) if (!now.customers.some((customer) => customer.key === key)) ticks.delete(keyId(key));
    drawTray();
    return now;
  }

  async function compare() {
    const { customers, pickable } = await ticked();
    if (customers.length < 2) throw new Error("A customer whom you selected has been merged or deleted since. Select another.");
    const keys = customers.map(({ key }) => key);
    const choices = new Choices(drafts, "compared", keys, keys[0]);
    function submit() {
      const picks = Object.keys(pickable).map((column) => [column, choices.donor(column)]);
      const merge = { keep: choices.keep, remove: keys.filter((key) => key !== choices.keep), take: Object.fromEntries(picks.filter(([, key]) => key !== undefined)) };
      return app.api.post("/plans", { merges: [merge], by: app.reviewer }, { source });
    }
    const plan = await ask(app, {
      title: `Merge ${count(customers.length, "customer")}`,
      lead: "Choose whom to keep and which values to take. Rehearsing changes nothing.",
      body: h("div.card", mergeEditor({ customers, pickable }, choices, mapping)),
      confirm: "Rehearse this merge",
      wide: true,
      submit,
    });
    if (!plan) return;
    ticks.clear();
    drafts.clear();
    await app.go(`/plans/${plan.id}`);
  }

  function drawTray() {
    const clear = () => {
      ticks.clear();
      drafts.clear();
      drawTray();
      return list.reload();
    };
    bar.show(
      ticks.size > 0 && [
        h("strong", `${count(ticks.size, "customer")} selected`),
        button("Clear", clear, { kind: "quiet" }),
        button("Compare", compare, { kind: "primary", key: "r", disabled: ticks.size < 2 }),
      ],
    );
  }

  function tick(customer) {
    const id = keyId(customer.key);
    const onchange = ({ target }) => {
      if (target.checked) ticks.set(id, customer.key, [customer.key]);
      else ticks.delete(id);
      drawTray();
    };
    return h("input", { type: "checkbox", checked: ticks.has(id), onchange, "aria-label": `Select customer ${customer.key}`, "data-row": true, "data-focus": id });
  }

  if (route !== app.route) return null;
  const list = paged({
    app,
    load: (page) => ticked().then(() => app.api.get("/customers", { source, search: route.query.search, ...page })),
    render: (customers) => customerTable(customers, mapping, tick),
    nothing: () => empty("search", "No customer found", "Try part of a name, an email address or a phone number, or a key such as #181."),
  });

  app.onNews(list.refresh);
  ticks.onChange(() => {
    drawTray();
    list.refresh();
  });

  function search(text) {
    app.remember({ search: text });
    list.restart();
  }

  drawTray();
  return h(
    "div.stack",
    pageHeader("Duplicates", "Pick two or more customers who are one person, then compare them."),
    h("div.toolbar", waysToFind(app), searchForm("Search customers", app.route.query.search, search)),
    h("div.card", list),
    bar,
  );
}
return { customerTable, customersView };
})();

const $ui_views_mapping_js = (() => {
// Correcting a mapping: by picking from the database's own tables and columns, or as text. Edits are drafts until saved.

const { ROLES } = $ui_lib_columns_js;
const { button, dropdown, field, notice } = $ui_lib_controls_js;
const { fill, h, redraw } = $ui_lib_dom_js;
const { count, json, words } = $ui_lib_format_js;
const { value } = $ui_lib_text_js;
const { mappingField } = $ui_views_connect_js;

const POLICIES = new Map([
  ["", "Ask me"],
  ["keep", "The kept customer's value stays"],
  ["take", "The removed customer's value wins"],
  ["fill", "Fill it if it is blank"],
  ["sum", "Add them up"],
  ["min", "Use the smallest"],
  ["max", "Use the largest"],
  ["join", "Keep the entries of both"],
  ["must_match", "Forbid the merge"],
]);

const others = (names, without) => (names ?? []).filter((name) => !without.includes(name));

/** `said` with the form's edits. Whatever the form did not touch, or does not know, stays as it is. */
function edited(said, edits, inForce) {
  const retarget = (part) => edits.find(({ section, name }) => section === part && name === "table")?.to;
  const mapping = structuredClone(said);
  if (retarget("customers")) return { customers: { table: retarget("customers") }, orders: { table: retarget("orders") ?? inForce.orders.table } };
  if (retarget("orders")) {
    // Only these two sections name the columns of the orders without their table.
    mapping.orders = {};
    mapping.customers = { ...mapping.customers, table: inForce.customers.table };
    delete mapping.guests;
  }
  for (const { section, name, to, from } of edits) {
    const entries = (mapping[section] ??= {});
    if (name === "secret" && section === "customers") {
      // A secret that is merely left out would be detected again.
      const [hidden, shown] = [others(to, from), others(from, to)];
      entries.secret = [...others(entries.secret, [...shown, ...hidden]), ...hidden];
      entries.not_secret = [...others(entries.not_secret, [...shown, ...hidden]), ...shown];
    } else {
      entries[name] = to;
    }
  }
  return mapping;
}

/** The form, and `read()` for what to save. Its edits go onto the mapping as it is then, whoever has changed that since. */
function mappingForm(app, { source, tables }, drafts) {
  const { mapping } = source;
  const node = h("div.stack");
  const id = (section, name) => json([section, name]);
  const now = (section, name) => drafts.get(id(section, name))?.to ?? mapping[section]?.[name];
  const columnsOf = (section) => tables.find(({ name }) => name === now(section, "table"))?.columns ?? [];
  const isRetargeted = (section) => drafts.has(id(section, "table"));

  function edit(section, name, to, unset) {
    const from = mapping[section]?.[name] ?? unset;
    if (section === "orders" && name === "table") for (const part of ["total", "currency"]) drafts.delete(id(section, part));
    if (json(to) === json(from)) drafts.delete(id(section, name));
    else drafts.set(id(section, name), { section, name, to, from });
    draw();
  }

  function one(label, section, name, options) {
    const chosen = now(section, name) ?? "";
    // It may be kept in another table, which this form does not offer.
    const offered = !chosen || options.includes(chosen) ? options : [...options, chosen];
    return field(label, dropdown(offered, { value: chosen, onchange: ({ target }) => edit(section, name, target.value, ""), "data-focus": label }));
  }

  function several(label, role) {
    const chosen = now("customers", role) ?? [];
    const change = (columns) => edit("customers", role, columns, []);
    const chip = (column) => h("span.token", value(column), button(`Remove ${column} from ${label}`, () => change(others(chosen, [column])), { glyph: "close", iconOnly: true, kind: "quiet", "data-focus": label }));
    const free = others(columnsOf("customers"), [mapping.customers.key, ...chosen]);
    const add = dropdown([["", "Add a column…"], ...free], { "aria-label": `Add a column to ${label}`, onchange: ({ target }) => change([...chosen, target.value]), "data-focus": label });
    return h("div.field", { role: "group", "aria-label": label }, h("span", label), h("div.tokens", chosen.map(chip), add));
  }

  function policy(column) {
    const onchange = ({ target }) => edit("fields", column, target.value || "ask", "ask");
    return field(value(column), dropdown([...POLICIES], { value: (now("fields", column) ?? "").replace(/^ask$/, ""), onchange, "data-focus": `policy of ${column}` }));
  }

  function discard() {
    drafts.clear();
    draw();
  }

  function draw() {
    const names = tables.map(({ name }) => name);
    const optional = [["", "None"], ...columnsOf("orders")];
    const fields = others([...new Set([...columnsOf("customers"), ...Object.keys(mapping.fields ?? {})])], [mapping.customers.key]);
    redraw(
      node,
      h("div.pairs", one("Customers are in", "customers", "table", names), one("Orders are in", "orders", "table", names)),
      isRetargeted("customers")
        ? notice("warn", "All else in the mapping is about ", h("code", value(mapping.customers.table)), ", and is dropped: its secrets, policies and references too. They are detected afresh, and the audit trail keeps the old mapping.")
        : [
            isRetargeted("orders") && notice("accent", "The orders' customer, total and currency are detected afresh for this table. All that is about the customers stays."),
            h("div.pairs", ROLES.map((role) => several(words(role), role)), several("Never shown", "secret"), !isRetargeted("orders") && [one("Order total", "orders", "total", optional), one("Currency", "orders", "currency", optional)]),
            h("details", h("summary", "When two customers' values differ"), h("div.pairs", fields.map(policy))),
          ],
      drafts.size > 0 && unsaved(`${count(drafts.size, "change is", "changes are")} not saved yet.`, discard),
    );
  }

  async function read() {
    const said = await app.api.get("/source/mapping", { source: source.name });
    return { mapping: edited(said.mapping, [...drafts].map(([, change]) => change), mapping), version: said.version };
  }

  draw();
  return { node, read };
}

const unsaved = (text, discard) => h("div.actions", h("span.muted.small.grow", text), button("Discard my changes", discard, { kind: "quiet small" }));

/** The editor, and `read()` for what to save. If the mapping has changed elsewhere, `read` shows that first. */
async function mappingEditor(app, source, drafts) {
  const latest = () => app.api.get("/source/mapping", { source: source.name });
  let said = await latest();
  const box = mappingField(drafts.get("text")?.text ?? said.text);
  const editor = box.querySelector("textarea");
  const [status, newer] = [h("div"), h("div.stack.tight")];
  let version = drafts.get("text")?.version ?? said.version;

  function discard() {
    drafts.clear();
    [editor.value, version] = [said.text, said.version];
    fill(status);
    fill(newer);
  }

  const drawStatus = () => fill(status, drafts.has("text") && unsaved("Your text is kept until you save or discard it.", discard));

  function keep() {
    drafts.set("text", { text: editor.value, version });
    drawStatus();
  }

  async function read() {
    said = await latest();
    if (said.version === version) return { mapping: editor.value, version };
    version = said.version;
    keep();
    fill(newer, h("strong", "The mapping as it is now"), h("pre", { tabindex: 0 }, value(said.text)));
    throw new Error("The mapping was changed elsewhere while you were editing it, so nothing was saved. Copy what should stay into your text. Saving again replaces it.");
  }

  editor.addEventListener("input", keep);
  drawStatus();
  const whole = h("details", h("summary", "The whole mapping in force, to copy from"), h("pre.stack", { tabindex: 0 }, value(source.mapping_toml)));
  return { node: h("div.stack", box, status, whole, newer), read };
}
return { POLICIES, mappingForm, mappingEditor };
})();

const $ui_views_plan_totals_js = (() => {
// A shop's customers, orders and revenue: as they are, or before and after a plan.

const { stat, unseen } = $ui_lib_controls_js;
const { h } = $ui_lib_dom_js;
const { inCents, money, number } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;
const { value } = $ui_lib_text_js;

// More decimals than any currency has come from adding floats.
const rounded = (amount) => (/\.\d{9}/.test(amount) ? new Intl.NumberFormat("en-US", { useGrouping: false, maximumFractionDigits: 2, minimumFractionDigits: 2 }).format(amount) : amount);
const revenue = (totals) => new Map(totals.revenue.map(({ currency, amount }) => [currency, money(rounded(amount), totals.column)]));
const inCurrency = (currency) => currency && h("span.unit", value(currency));

function unit({ column }) {
  if (!column) return "The orders have no total";
  return h("span", "Sum of ", value(column), inCents(column) && " ÷ 100");
}

function shopTotals(totals) {
  return h(
    "dl.stats",
    stat("Customers", number(totals.customers)),
    stat("Orders", number(totals.orders)),
    stat("Revenue", totals.revenue.length ? [...revenue(totals)].map(([currency, amount]) => h("div.shift", value(amount), inCurrency(currency))) : "–", unit(totals)),
  );
}

function shift(before, after, currency) {
  return h("div.shift", h("span.muted", value(before)), icon("arrow"), unseen(" becomes "), value(after), inCurrency(currency));
}

const exact = (totals, wanted) => totals.revenue.find(({ currency }) => currency === wanted)?.amount.replace(/(\.\d*?)0*$/, "$1").replace(/\.$/, "");

const remark = (tone, glyph, text) => h("span.tone", { class: tone }, icon(glyph), text);

function planTotals({ before, after, checks }) {
  const part = before.whole_shop ? "" : " involved";
  const gained = after.customers - before.customers;
  const failed = checks.filter((check) => !check.passed).length;
  const [was, is] = [revenue(before), revenue(after)];
  const held = (same) => (same ? remark("good", "check", "Unchanged") : remark("bad", "alert", "Changed"));
  const currencies = [...new Set([...was.keys(), ...is.keys()])];
  const lines = currencies.map((currency) => shift(was.get(currency), is.get(currency), currency));
  return h(
    "dl.stats",
    stat(`Customers${part}`, shift(number(before.customers), number(after.customers)), gained ? `${number(Math.abs(gained))} ${gained > 0 ? "restored" : "fewer"}` : "Unchanged"),
    stat(`Orders${part}`, shift(number(before.orders), number(after.orders)), held(before.orders === after.orders)),
    lines.length ? stat(`Revenue${part}`, lines, [held(currencies.every((currency) => exact(before, currency) === exact(after, currency))), unit(before)]) : stat("Revenue", "–", unit(before)),
    stat("Checks", `${checks.length - failed} of ${checks.length}`, failed ? remark("bad", "alert", `${failed} failed`) : remark("good", "check", "All passed")),
  );
}
return { shopTotals, planTotals };
})();

const $ui_views_database_js = (() => {
// One database: what was detected in it, its settings, and the pairs marked as different people.

const { ROLES } = $ui_lib_columns_js;
const { badge, button, card, facts, field, linkButton, notice, pageHeader } = $ui_lib_controls_js;
const { ask, decide, reasonField } = $ui_lib_dialogs_js;
const { download, h } = $ui_lib_dom_js;
const { count, json, number, when, words } = $ui_lib_format_js;
const { failure, paged } = $ui_lib_loading_js;
const { customerKey, named, value } = $ui_lib_text_js;
const { locationField, optionFields, optionsFrom, profileOf } = $ui_views_connect_js;
const { effectsList, sendAccepting } = $ui_views_effects_js;
const { mappingEditor, mappingForm, POLICIES } = $ui_views_mapping_js;
const { shopTotals } = $ui_views_plan_totals_js;

const NAMES_SHOWN = 6;
const PROFILE_CHOICES = { auto: "Recognised from the tables", named: "Chosen by name", file: "Read from a file" };
const DIALECTS = { sqlite: "SQLite", postgresql: "PostgreSQL", mysql: "MySQL or MariaDB" };

function names(given, otherwise = "Not found") {
  const list = [given ?? []].flat();
  if (!list.length) return h("span.absent", otherwise);
  const chips = h("span.chips", list.map((name) => h("code", value(name))));
  return list.length > NAMES_SHOWN ? h("details", h("summary", `${list.length} in all`), chips) : chips;
}

function detected({ source: { mapping }, references, suspects, inert }) {
  const { customers = {}, orders = {}, fields = {} } = mapping;
  const policies = [...Map.groupBy(Object.keys(fields), (column) => fields[column])].map(([policy, columns]) => h("div", h("p.muted.small", POLICIES.get(policy) ?? POLICIES.get("")), names(columns)));
  return facts([
    ["Customers are in", names(customers.table)],
    ...ROLES.map((role) => [words(role), names(customers[role])]),
    ["Never shown", names(customers.secret, "No secret columns")],
    ["Orders are in", names(orders.table)],
    ["Order total", names(orders.total)],
    orders.currency && ["Currency", names(orders.currency)],
    ["Moved by a merge", names(references)],
    suspects.length > 0 && ["A plan will ask about", names(suspects)],
    policies.length > 0 && ["When values differ", h("div.stack.tight", policies)],
    inert.length > 0 && ["Accepted as inert", names(inert)],
  ]);
}

const BASES = {
  guessed: "Guessed from a name",
  measured: "Measured from the rows",
  declared: "Declared by the database",
  profile: "From the platform's profile",
  given: "Given in the mapping",
  saved: "Saved from an answer",
};

/** Every entry of the mapping under its basis, the guesses first. */
function bases(known) {
  const grouped = Map.groupBy(known, ({ basis }) => basis);
  const row = (fact) => h("li.row", h("div.grow", h("code", value(fact.subject)), " ", value(fact.value), h("p.muted", value(fact.why))));
  const section = (basis) => h("details.padded", { "data-fold": basis }, h("summary", `${BASES[basis]} (${grouped.get(basis).length})`), h("ul.rows", grouped.get(basis).map(row)));
  return h("div", Object.keys(BASES).filter((basis) => grouped.has(basis)).map(section));
}

/** A name is not needed for a change of settings, but the audit trail is the better for one. */
const changedBy = (app) => !app.reviewer && field("Changed by (optional)", h("input", { name: "by", maxlength: 200, autocomplete: "name" }));

function signature(app, form) {
  if (form.by?.trim()) app.setReviewer(form.by.trim());
  return app.reviewer || null;
}

/** `changes(form)` gives what to save. Once it is saved, `drafts` have served their purpose. */
async function configure(app, source, title, body, changes, drafts) {
  async function submit(form) {
    const settings = { ...(await changes(form)), by: signature(app, form) };
    await sendAccepting(app, (accepted) => app.api.post("/source/configure", { ...settings, ...accepted }, { source: source.name }));
    drafts?.clear();
  }
  const lead = "The history is kept. Open plans may have to be rehearsed again.";
  const saved = await ask(app, { title, lead, body: [body, changedBy(app)], submit, confirm: "Save", wide: true });
  if (saved) await app.show();
  else if (drafts?.size) app.shell.done("Not saved. Your changes are kept for when you open it again.");
}

/** Only what the person changed is sent, so that what someone else changed meanwhile stays. */
async function changeSettings(app, source) {
  const before = { ...source, profile: profileOf(source) };
  const profiles = await app.api.get("/profiles");
  return configure(app, source, "Settings", [locationField(source.location), optionFields(profiles, source)], (form) => {
    const changed = Object.entries(optionsFrom(form)).filter(([name, chosen]) => json(chosen) !== json(before[name]));
    // Saving is also how changed triggers come up for approval.
    return { ...Object.fromEntries(changed), ...(form.allow_effects && { allow_effects: true }) };
  });
}

async function disconnect(app, { name }) {
  const done = await ask(app, {
    title: ["Disconnect ", value(name), "?"],
    lead: "The database is not touched. Its plans and audit trail stay, and are its own again if you reconnect it.",
    body: changedBy(app),
    confirm: "Disconnect",
    kind: "danger",
    submit: (form) => app.api.post("/source/remove", { by: signature(app, form) }, { source: name }),
  });
  if (done) await app.go("/");
}

function whatWillGo(planned) {
  return facts([
    ["Customers", h("span.chips", planned.customers.map(customerKey))],
    planned.names.length > 0 && ["Known as", names(planned.names)],
    planned.deleted.length > 0 && ["Unapplied plans to delete", names(planned.deleted)],
    planned.redacted.length > 0 && ["Plans to redact", names(planned.redacted)],
    planned.merges_lost > 0 && ["Can never be undone afterwards", count(planned.merges_lost, "merge")],
    planned.reasons_erased > 0 && ["Reasons to erase", number(planned.reasons_erased)],
    planned.pairs_forgotten > 0 && ["“Different” pairs to forget", number(planned.pairs_forgotten)],
    planned.searches_deleted > 0 && ["Stored searches to delete", number(planned.searches_deleted)],
    planned.drafts_deleted > 0 && ["Drafts to delete", number(planned.drafts_deleted)],
  ]);
}

async function erase(app, { name }) {
  const request = (customer, by, dry_run) => app.api.post("/source/erase", { customer, by, dry_run }, { source: name });
  const planned = await decide(app, {
    title: "Erase a customer",
    lead: "This removes what the workspace stores about them. The database itself is not changed.",
    body: field("The customer's key", h("input", { name: "customer", required: true, autocomplete: "off" })),
    confirm: "Show what will go",
    submit: ({ customer, by }) => request(customer.trim(), by, true),
  });
  if (!planned) return;
  const done = await decide(app, {
    title: "Erase this for good?",
    body: [whatWillGo(planned), field("Type “erase” to confirm", h("input", { required: true, pattern: "erase", autocomplete: "off" }))],
    confirm: "Erase",
    kind: "danger",
    submit: ({ by }) => request(planned.customers[0], by, false),
  });
  if (done) await app.go("/audit");
}

function differentPairs(app, source) {
  const both = ({ customers, labels }) => [named({ key: customers[0], label: labels[0] }), " and ", named({ key: customers[1], label: labels[1] })];
  async function withdraw(pair) {
    const [first, second] = pair.customers;
    const done = await decide(app, {
      title: "Withdraw this decision?",
      lead: [both(pair), " can then be merged again."],
      body: reasonField("Marked by mistake"),
      confirm: "Withdraw",
      submit: (form) => app.api.post("/pairs/withdraw", { first, second, ...form }, { source }),
    });
    if (done) await list.reload();
  }
  const row = (pair) =>
    h(
      "li.row",
      h("div.grow", h("strong", both(pair)), h("p.muted", value(pair.reason), " · ", value(pair.by), " · ", when(pair.at))),
      button("Withdraw", () => withdraw(pair), { kind: "small" }),
    );
  const list = paged({
    load: (page) => app.api.get("/pairs", { source, ...page }),
    render: (pairs) => h("ul.rows", pairs.map(row)),
    nothing: () => h("p.padded.muted", "None yet. A pair that you mark as different people is never merged, by you or by an agent."),
  });
  return list;
}

async function editMapping(app, source) {
  const drafts = await app.drafts.open("mapping text", { source: source.name });
  const { node, read } = await mappingEditor(app, source, drafts);
  return configure(app, source, "Edit the mapping as text", node, read, drafts);
}

/** A database that has moved or changed is put right on this page, so the page must do without it. */
async function unreadable(app, name, error) {
  const source = (await app.api.get("/sources")).find((known) => known.name === name);
  const remedies = [["Change the settings", changeSettings], ["Edit the mapping", editMapping], ["Disconnect", disconnect]];
  const problem = failure(error, () => app.show(), remedies.map(([label, action]) => button(label, () => action(app, source))));
  return h("div.stack", pageHeader(value(name), h("span.mono", value(source.location))), h("div.card", problem));
}

function databaseView(app) {
  const { name } = app.source;
  return app.api.get("/source", { source: name }).then((inspection) => inspected(app, inspection), (error) => unreadable(app, name, error));
}

function inspected(app, inspection) {
  const { source } = inspection;
  async function correct() {
    const drafts = await app.drafts.open("mapping form", { source: source.name });
    const { node, read } = mappingForm(app, inspection, drafts);
    return configure(app, source, "Correct the mapping", node, read, drafts);
  }
  const exportKeys = async () => download("key-map.csv", (await app.api.get("/export/keys", { source: source.name, format: "csv" })).text);
  const settings = facts([
    ["Kind", DIALECTS[source.dialect] ?? source.dialect],
    ["Platform", source.profile ? [value(source.profile_title), h("p.muted.small", PROFILE_CHOICES[source.profile_choice])] : source.profile_choice === "none" ? "No profile is used" : "None was recognised"],
    ["A plan goes stale", source.scope === "database" ? "On any change" : "When its rows change"],
    ["Rule packs", names(source.rules, "Built-in rules only")],
    ["Approvals", number(source.approvals)],
    ...Object.entries(source.fewer_approvals_asked).map(([by, wanted]) => ["Asked for fewer", [value(by), `: ${wanted}`]]),
    ["Connected", when(source.connected_at)],
  ]);
  return h(
    "div.stack",
    pageHeader(
      [value(source.name), source.sample && badge("Sample", "accent")],
      h("span.mono", value(source.location)),
      linkButton("Find duplicates", "#/duplicates", { kind: "primary", glyph: "search" }),
    ),
    app.route.query.connected && notice("good", h("strong", "Connected. "), source.profile && ["The profile for ", value(source.profile_title), " is in use. "], "Check that the tables and columns below are the right ones before you merge anything."),
    shopTotals(inspection.totals),
    h(
      "div.columns",
      h("div.stack", card("Detected mapping", detected(inspection), button("Edit as text", () => editMapping(app, source), { kind: "quiet small" }), button("Correct it", correct, { kind: "small" })), inspection.effects && card("Accepted effects", h("div.padded", effectsList(inspection.effects))), card("How each part is known", bases(inspection.facts)), card("Marked as different people", differentPairs(app, source.name))),
      h(
        "div.stack.rail",
        card("Settings", settings, button("Change", () => changeSettings(app, source), { kind: "small" })),
        button("Export the old-to-new key map", exportKeys, { glyph: "download" }),
        linkButton("Add another database", "#/welcome", { glyph: "plus" }),
        button("Erase a customer", () => erase(app, source), { kind: "quiet bad" }),
        button("Disconnect", () => disconnect(app, source), { kind: "quiet bad" }),
      ),
    ),
  );
}
return { databaseView };
})();

const $ui_views_group_js = (() => {
// One group of the queue: its evidence, its warnings, and marking some of its customers as different people.

const { shortName } = $ui_lib_columns_js;
const { badge, checkbox, notice } = $ui_lib_controls_js;
const { decide, reasonField } = $ui_lib_dialogs_js;
const { h } = $ui_lib_dom_js;
const { count, when, words } = $ui_lib_format_js;
const { avatar, customerKey, named, value } = $ui_lib_text_js;

const VERDICTS = { same: ["good", "check"], similar: ["accent", "check"], different: ["bad", "close"], missing: ["plain"] };

const chance = ({ score }) => `${Math.round(score * 100)}%`;
const nameOf = ({ name }) => (name ? value(name) : "No name");

function tierBadge({ group, marked }) {
  if (marked.length) return badge("Once marked", "bad");
  return group.tier === "likely" ? badge("Likely", "good") : badge("Needs a look", "warn");
}

function groupHeader(candidate) {
  const { group, customers } = candidate;
  const tie = group.why === "has the lowest key" && `ties on orders (${customers[0].orders}) and `;
  const about = h("p.muted.small", `${chance(group)} chance that these ${customers.length} are one customer. Suggested to keep: `, customerKey(group.keep), ", who ", tie, value(group.why), ".");
  return h(
    "header.padded.stack",
    h("div.person", avatar(candidate.name), h("div.grow", h("h2.title", nameOf(candidate)), about), tierBadge(candidate)),
    h("div.chips", group.evidence.map(({ field, verdict }) => badge(`${words(shortName(field, group.evidence.map((other) => other.field)))}: ${verdict}`, ...VERDICTS[verdict]))),
  );
}

function groupWarnings({ conflicts, forbidden, marked }, choices) {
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
function markDifferent(app, source, { customers }, keep) {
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
return { chance, nameOf, tierBadge, groupHeader, groupWarnings, markDifferent };
})();

const $ui_views_duplicates_js = (() => {
// The queue of likely duplicates: a list beside the group in hand. Every choice in it is a draft.

const { Choices, groupsMarked } = $ui_lib_choices_js;
const { badge, button, dropdown, linkButton, notice, pageHeader, searchForm, switcher } = $ui_lib_controls_js;
const { fill, h, redraw } = $ui_lib_dom_js;
const { count, number } = $ui_lib_format_js;
const { empty, paged, tray } = $ui_lib_loading_js;
const { avatar, customerKey } = $ui_lib_text_js;
const { chance, groupHeader, groupWarnings, markDifferent, nameOf, tierBadge } = $ui_views_group_js;
const { mergeEditor, waysToFind } = $ui_views_merge_js;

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

async function duplicatesView(app) {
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
return { duplicatesView };
})();

const $ui_views_guests_js = (() => {
// The guest orders that have a customer's email, to select and claim.

const { keyId } = $ui_lib_api_js;
const { badge, button, linkButton, notice, pageHeader, table, unseen } = $ui_lib_controls_js;
const { h, redraw } = $ui_lib_dom_js;
const { count, words } = $ui_lib_format_js;
const { empty, paged, tray } = $ui_lib_loading_js;
const { avatar, customerKey, value } = $ui_lib_text_js;
const { waysToFind } = $ui_views_merge_js;

const ORDERS_SHOWN = 8;
const AGREEMENT = { same: ["good", "check"], similar: ["accent", "check"], different: ["bad", "close"], missing: ["plain"] };

/** The selected orders, as the claims of a proposal. */
function claimsOf(selected) {
  const claims = new Map();
  for (const [, { customer, order }] of selected) {
    if (!claims.has(keyId(customer))) claims.set(keyId(customer), { customer, orders: [] });
    claims.get(keyId(customer)).orders.push(order);
  }
  return [...claims.values()].sort((a, b) => (a.customer < b.customer ? -1 : 1));
}

async function guestsView(app) {
  const { name: source } = app.source;
  const selected = await app.drafts.open("guest orders", { source });
  const unfolded = app.draft(`unfolded guest orders of ${source}`);
  const bar = tray();
  let draw = () => {};
  let hasEmail = true;

  async function rehearse(claims) {
    const plan = await app.api.post("/guest-orders/claim", { claims, by: app.reviewer }, { source });
    if (claims) selected.clear();
    await app.go(`/plans/${plan.id}`);
  }

  function update(change) {
    change?.();
    draw();
    bar.show(
      selected.size > 0 && [
        h("strong", `${count(selected.size, "order")} selected`),
        button("Clear", () => update(() => selected.clear()), { kind: "quiet" }),
        button("Rehearse the selection", () => rehearse(claimsOf(selected)), { kind: "primary", key: "r" }),
      ],
    );
  }

  /** A checkbox for these orders of one customer. */
  function tick({ customer }, orders, label, props) {
    const checked = orders.every((order) => selected.get(keyId(order))?.customer === customer);
    const choose = (order) => (checked ? selected.delete(keyId(order)) : selected.set(keyId(order), { customer, order }, [customer]));
    return h("td.tick", h("input", { type: "checkbox", checked, onchange: () => update(() => orders.forEach(choose)), "aria-label": label, "data-focus": label, ...props }));
  }

  function entry(found) {
    const { customer, label, orders, evidence, doubts } = found;
    const doubtful = new Set(found.doubtful);
    const details = (position) => evidence.map(({ values }) => h("td", value(values[position])));
    const hidden = unfolded.has(keyId(customer)) ? 0 : Math.max(0, orders.length - ORDERS_SHOWN);
    const own = h("tr.account", tick(found, orders, `Select all orders for customer ${customer}`, { "data-row": true }), h("th", { scope: "row" }, "Customer ", customerKey(customer)), details(0));
    const row = (order, index) =>
      h("tr", tick(found, [order], `Select order ${order}`), h("th", { scope: "row" }, "Order ", value(order), doubtful.has(order) && [" ", badge("Will ask", "warn")]), details(index + 1));
    const headings = [unseen("Select"), unseen("Record"), ...evidence.map(({ field }) => words(field))];
    return h(
      "section.card.guest-orders",
      h(
        "header.padded.person",
        avatar(label),
        h("div.grow", h("h2.title", value(label)), h("p.muted.small", count(orders.length, "guest order"))),
        h("div.chips", evidence.map(({ field, verdict }) => badge(`${words(field)}: ${verdict}`, ...AGREEMENT[verdict]))),
      ),
      table(`Customer ${customer} and the guest orders`, headings, [own, orders.slice(0, orders.length - hidden).map(row)]),
      hidden > 0 && h("div.fold", button(`Show ${count(hidden, "more order")}`, () => update(() => unfolded.set(keyId(customer), true)), { kind: "quiet small" })),
      doubts.length > 0 && h("div.padded", notice("warn", h("strong", `The plan will ask you about ${count(doubtful.size, "order")}`), h("ul", doubts.map((doubt) => h("li", value(doubt)))))),
    );
  }

  function render(items) {
    const node = h("div.stack");
    draw = () => redraw(node, items.map(entry));
    draw();
    return node;
  }

  function nothing() {
    draw = () => {};
    if (hasEmail) return h("div.card", empty("passed", "No guest orders to attach", "No order without a customer has the email of one."));
    const explanation = "Guest orders are matched by their email. If the orders have one, name it in the mapping under [guests].";
    return h("div.card", empty("search", "No email is known for the orders", explanation, linkButton("Open the database", "#/database")));
  }

  async function load(page) {
    const found = await app.api.get("/guest-orders", { source, ...page });
    hasEmail = found.has_email;
    return found;
  }

  selected.onChange(() => update());
  update();
  return h(
    "div.stack",
    pageHeader("Duplicates", "Orders placed without an account, under a customer's email. A claim lets that account see them.", button("Rehearse all plain matches", () => rehearse(), { glyph: "bolt" })),
    h("div.toolbar", waysToFind(app)),
    paged({ app, limit: 10, load, render, nothing }),
    bar,
  );
}
return { guestsView };
})();

const $ui_views_plan_actions_js = (() => {
// What a person can do to a plan. Each action ends on the plan that results.

const { checkbox, digest, dropdown, field, notice, table } = $ui_lib_controls_js;
const { decide, reasonField } = $ui_lib_dialogs_js;
const { fill, h } = $ui_lib_dom_js;
const { count, number } = $ui_lib_format_js;
const { customerKey, value } = $ui_lib_text_js;

/** A revision opens at the same place in its list of merges. */
function follow(app, plan) {
  const { at, show, sort, search, tab } = plan.parent ? app.route.query : {};
  return app.go(`/plans/${plan.id}`, { at, show, sort, search, tab });
}

const confirmButton = (node) => node.closest("form").querySelector("footer > :last-child");

/** A reason that is offered again if its dialog is closed before it is recorded. */
function reasonFor(app, purpose, example, options) {
  const node = reasonField(example, options);
  const input = node.querySelector("input");
  input.value = app.draft("reasons").get(purpose) ?? "";
  input.addEventListener("input", () => app.draft("reasons").set(purpose, input.value));
  return node;
}

const stateOf = (plan) => `${plan.id} ${plan.status}`;

/** As `decide`, for a question that holds only while the plan stays as it is. */
async function decideOn(app, plan, { opened, body, ...question }) {
  const watch = h("div", { role: "alert", "data-plan": plan.id, "data-state": stateOf(plan) });
  function onOpen() {
    opened?.();
    // The plan may have moved on while the reviewer was asked for their name.
    checkDialogs(app, app.draft("plan on screen").get("plan"));
  }
  const result = await decide(app, { ...question, body: [watch, body], opened: onOpen });
  if (result && !result.error) app.draft("reasons").clear();
  return result;
}

/** Closes off any open question about a plan that is no longer as it was when the question was put. */
function checkDialogs(app, plan) {
  app.draft("plan on screen").set("plan", plan);
  for (const watch of app.root.querySelectorAll("dialog [data-state]")) {
    // A plan that has only gone out of date still takes decisions, but no approval.
    const stillHolds = watch.dataset.plan === plan.id && plan.status === "stale" && !watch.closest("form").querySelector(".digest");
    if (watch.dataset.state === stateOf(plan) || stillHolds || confirmButton(watch).ariaBusy) continue;
    const news = watch.dataset.plan === plan.id ? `This plan has changed meanwhile: ${plan.verdict.title}.` : "A newer plan has replaced this one meanwhile.";
    watch.className = "outdated";
    fill(watch, notice("warn", `${news} Close this to see it. Your choices are kept.`));
    confirmButton(watch).disabled = true;
  }
}

/** Asks for a decision, has `submit` post it, and opens the plan that comes back. */
async function revise(app, plan, question, submit) {
  const revised = await decideOn(app, plan, { ...question, submit });
  if (revised) await follow(app, revised);
}

const post = (app, plan, verb, fields) => (form) => app.api.post(`/plans/${plan.id}/${verb}`, { ...form, ...fields });

async function refresh(app, plan) {
  await follow(app, await app.api.post(`/plans/${plan.id}/refresh`, { by: app.reviewer }));
}

/** Only rehearses the undo, which is then reviewed and applied like any plan. */
async function undo(app, plan, merges) {
  await follow(app, await app.api.post(`/plans/${plan.id}/undo`, { merges, by: app.reviewer }));
}

const contents = ({ merges, claims }) => [merges && count(merges, "merge"), claims && count(claims, "claim")].filter(Boolean).join(" and ");

const approvalsLost = (plan) => plan.approvals.length > 0 && " The new plan will need its approvals again.";

function drop(app, plan, { merge, label, members }) {
  const isClaim = members.length === 1;
  const question = {
    title: [isClaim ? "Drop the claim for " : "Drop the merge into ", label && [value(label), " "], customerKey(merge)],
    lead: [isClaim ? "Its orders stay without a customer" : "Its customers stay as they are", ", and can be proposed again.", approvalsLost(plan)],
    body: reasonFor(app, "drop", "Not sure yet"),
    confirm: isClaim ? "Drop the claim" : "Drop the merge",
  };
  return revise(app, plan, question, post(app, plan, "drop", { customers: [merge] }));
}

/** The answers that say something about the shop, and so reach beyond the merge in which they are given. */
const WIDE = ["follow", "ignore", "revoke", "setting"];

function withdraw(app, plan, decisions, summary) {
  const some = (...choices) => decisions.some(({ choice }) => choices.includes(choice));
  const question = {
    title: decisions.length > 1 ? `Withdraw ${count(decisions.length, "decision")}` : "Withdraw this decision",
    lead: [
      "The plan is rehearsed again, and asks again unless the mapping has the answer.",
      some("different") && " Customers who were left out are no longer marked as different, and are back in their merge.",
      some(...WIDE) && " What was saved to the mapping is taken out of it, for later plans too.",
      approvalsLost(plan),
    ],
    body: [h("div.card.padded", summary), reasonFor(app, "withdraw", "Decided too soon")],
    confirm: "Withdraw",
  };
  return revise(app, plan, question, post(app, plan, "withdraw", { decisions: decisions.map(({ conflict }) => conflict) }));
}

function discard(app, plan) {
  const question = {
    title: "Discard this plan",
    lead: "It can then never be applied or revised, and stays on record. Pairs that were marked as different, and answers that were saved to the mapping, stay too.",
    body: reasonFor(app, "discard", "Starting again"),
    confirm: "Discard it",
    kind: "danger",
  };
  return revise(app, plan, question, post(app, plan, "discard"));
}

function settle(app, plan) {
  const options = [["", "Choose…"], ["applied", "The merge is in the database"], ["not_applied", "The merge is not in the database"]];
  const outcome = dropdown(options, { name: "outcome", required: true });
  const question = {
    title: "Record what you found",
    lead: "Look at the listed rows in your database first. This corrects the record, and writes nothing to the database.",
    body: [field("Finding", outcome), reasonFor(app, "settle", "Checked the rows in the shop's admin")],
    confirm: "Record it",
  };
  return revise(app, plan, question, post(app, plan, "settle"));
}

const rowCount = (tables) => tables.reduce((sum, { updated, deleted, inserted }) => sum + updated + deleted + inserted, 0);

function tableCounts(tables) {
  const row = ({ table: name, updated, deleted, inserted }) =>
    h("tr", h("th", { scope: "row" }, value(name)), [updated, deleted, inserted].map((rows) => h("td", rows ? number(rows) : "–")));
  return table("Rows changed in each table", ["Table", "Updated", "Deleted", "Added"], tables.map(row), "counts");
}

/** What a person sees and ticks before they approve a plan, whether or not they also apply it. */
async function approvalForm(app, plan) {
  await app.drafts.saved();
  const [replaced, discarded] = await Promise.all(["replaced", "discarded"].map(async (part) => (await app.api.get(`/plans/${plan.id}/${part}`, { limit: 1 })).total));
  const losses = [replaced > 0 && `${count(replaced, "value")} of the kept customers will be replaced or filled in.`, discarded > 0 && `${count(discarded, "value")} will be in no row afterwards.`].filter(Boolean);
  return [
    h("div.card", tableCounts(plan.tables)),
    losses.length > 0 && notice("warn", losses.join(" ")),
    plan.approvals.length > 0 && h("p", "Approved so far by ", h("strong", value(plan.approvals.map(({ by }) => by).join(" and "))), "."),
    digest(plan.digest),
    checkbox("I approve exactly the plan with this digest", { required: true, autofocus: true }),
    reasonFor(app, "approve", "", { required: false }),
  ];
}

const signed = (plan, { by, reason }) => ({ digest: plan.digest, by, reason: reason.trim() || null });

async function approve(app, plan) {
  const question = { title: ["Approve this plan for ", value(plan.source)], lead: plan.summary, body: await approvalForm(app, plan), confirm: "Approve" };
  await revise(app, plan, question, (form) => app.api.post(`/plans/${plan.id}/approve`, signed(plan, form)));
}

async function apply(app, plan) {
  async function submit(form) {
    try {
      return await app.api.post(`/plans/${plan.id}/apply`, signed(plan, form));
    } catch (error) {
      // A refusal may have changed the plan's status, which the page behind should show.
      if (error.code === "name_required") throw error;
      return { error };
    }
  }
  const outcome = await decideOn(app, plan, {
    title: ["Apply this plan to ", value(plan.source)],
    lead: plan.summary,
    body: await approvalForm(app, plan),
    confirm: plan.kind === "undo" ? "Apply the undo" : `Apply ${contents(plan)}`,
    submit,
  });
  if (!outcome) return;
  if (outcome.error) app.draft("refusals").set(plan.id, outcome.error);
  await app.show();
  // With no plan on the page to carry the refusal, it is announced instead.
  if (app.draft("refusals").delete(plan.id)) throw outcome.error;
}
return { confirmButton, reasonFor, checkDialogs, revise, refresh, undo, drop, WIDE, withdraw, discard, settle, rowCount, tableCounts, approve, apply };
})();

const $ui_views_plan_changes_js = (() => {
// The measured row changes, table by table.

const { readable } = $ui_lib_columns_js;
const { badge, linkButton, switcher, unseen } = $ui_lib_controls_js;
const { h } = $ui_lib_dom_js;
const { capital } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;
const { empty, paged } = $ui_lib_loading_js;
const { isBlank, value } = $ui_lib_text_js;

const ACTIONS = { update: ["Updated", "accent"], delete: ["Deleted", "bad"], insert: ["Added", "good"] };

const PREVIEWED = 4;

const cell = (column, ...content) => h("span.cell", h("span.muted", value(column)), content);

/** `mapping` is given for the rows of customers. */
function changeRow({ action, row, before, after, changed, stamped, note }, mapping = {}) {
  const whole = after ?? before;
  const moved = (column) =>
    cell(column, h("del", value(before[column])), icon("arrow"), unseen("becomes"), stamped.includes(column) ? h("span.absent", "set by the server") : h("ins", value(after[column])));
  const telling = readable(whole, mapping).filter((column) => !isBlank(whole[column]) && row !== `${column}=${whole[column]}`);
  const cells = action === "update" ? [...new Set([...changed, ...stamped])].map(moved) : telling.slice(0, PREVIEWED).map((column) => cell(column, value(whole[column])));
  const summary = h(
    "summary",
    { "data-row": true },
    h("span.change-name", badge(...ACTIONS[action]), h("code", value(row))),
    h("span.grow", h("span.cells", cells), note && h("small.muted", value(capital(note)))),
  );
  const fields = Object.entries(whole).map(([column, stored]) => h("div", h("dt", value(column)), h("dd", value(stored))));
  return h("li", h("details.entry.change", { class: action }, summary, h("dl.record", fields)));
}

function byTable(changes, mapping) {
  const section = ([name, rows]) =>
    h(
      "section.card",
      h("header.card-header", icon("database"), h("h3.mono.grow", value(name))),
      h("ul.rows", rows.map((change) => changeRow(change, name === mapping?.table ? mapping : undefined))),
    );
  return h("div.stack", [...Map.groupBy(changes, ({ table }) => table)].map(section));
}

function changesPanel(app, plan) {
  const { query } = app.route;
  const list = paged({
    app,
    load: (page) => app.api.get(`/plans/${plan.id}/changes`, { table: query.table, merge: query.merge, ...page }),
    render: (changes) => byTable(changes, app.overview.sources.find(({ name }) => name === plan.source)?.customers),
    nothing: () => h("div.card", empty("plan", "No row changes", "Nothing here would be written.")),
  });
  const choose = (table) => {
    app.remember({ table });
    list.restart();
  };
  const tables = plan.tables.map(({ table, updated, deleted, inserted }) => ({ id: table, label: value(table), count: updated + deleted + inserted }));
  const filter = query.merge
    ? [h("span.muted", plan.claims ? "Only the rows for #" : "Only the merge into #", value(query.merge)), linkButton("Show every row", `#/plans/${plan.id}?tab=changes`, { kind: "small" })]
    : tables.length > 1 && switcher("Table", [{ id: "", label: "All tables" }, ...tables], query.table ?? "", choose, "filters");
  return h("div.stack", filter && h("div.toolbar", filter), list);
}
return { changesPanel };
})();

const $ui_views_plan_drafts_js = (() => {
// A plan's merges, and what the reviewer has chosen in each but not yet recorded.
//
// A draft is { merge, leave_out, picks, answers, evidence, stamp }. `evidence` is that of the card when it was
// accepted, so a card that has changed since is no longer accepted, and keeps the choices that still fit it.

const { keyId } = $ui_lib_api_js;

const REVISABLE = ["ready", "needs_review", "blocked", "empty", "stale"];

const isRevisable = (plan) => REVISABLE.includes(plan.status);

/** A plan's list of merges changes only when one is undone or erased, so the last one read is kept. */
async function indexOf(app, plan) {
  const cache = app.draft("merges of a plan");
  const version = `${plan.id} ${plan.undos.length} ${plan.erased}`;
  if (cache.has(version)) return cache.get(version);
  const index = await app.api.get(`/review/${plan.id}`);
  cache.clear();
  cache.set(version, index);
  return index;
}

async function openReview(app, plan) {
  const [{ entries, undone, replaced }, drafts] = await Promise.all([indexOf(app, plan), app.drafts.open(plan.kind, { plan: plan.id })]);
  const editable = isRevisable(plan);
  const listeners = new Map();
  const changed = () => listeners.forEach((listener) => listener());
  const draftOf = ({ merge }) => (editable ? drafts.get(keyId(merge)) : undefined);
  const isAccepted = (entry) => draftOf(entry)?.evidence === entry.evidence;
  drafts.onChange(changed);
  return {
    entries,
    replaced,
    editable,
    draftOf,
    isAccepted,
    isUndone: ({ merge }) => undone.includes(merge),
    hasLapsed: (entry) => Boolean(draftOf(entry)?.evidence) && !isAccepted(entry),
    needsReview: (entry) => entry.open_conflicts > 0 || Boolean(draftOf(entry)),
    begun: () => entries.filter(draftOf),
    accepted: () => entries.filter(isAccepted).map(draftOf),
    /** One listener for each part of the page. */
    listen: (part, listener) => listeners.set(part, listener),
    save(card, { leave_out, picks, answers, evidence = null }) {
      const isEmpty = !evidence && !leave_out.length && !Object.keys({ ...picks, ...answers }).length;
      const stamp = crypto.getRandomValues(new Uint32Array(2)).join("-");
      if (isEmpty) drafts.delete(keyId(card.merge));
      else drafts.set(keyId(card.merge), { merge: card.merge, leave_out, picks, answers, evidence, stamp }, card.members.map(({ key }) => key));
      changed();
    },
    forget(some) {
      for (const { merge } of some) drafts.delete(keyId(merge));
      changed();
    },
  };
}

/** What a card shows as chosen: the draft where it fits the card, and otherwise what the card itself selects. */
function choicesOn(card, draft) {
  const leave_out = card.members.filter((member) => member.left_out).map(({ key }) => key);
  const isOff = leave_out.length > 0 && leave_out.length === card.members.length - 1;
  const fitting = (given, offers) => Object.fromEntries(offers.filter(([id, offered]) => offered.includes(given?.[id])).map(([id]) => [id, given[id]]));
  const pickable = card.fields.filter((field) => field.pickable);
  const picks = fitting(draft?.picks, pickable.map(({ id, options }) => [id, options.map((option) => option.id)]));
  const answers = fitting(draft?.answers, card.questions.map(({ id, choices }) => [id, choices]));
  const selected = (field) => picks[field.id] ?? field.selected;
  const missing = isOff ? [] : [...pickable.filter((field) => field.open && !selected(field)), ...card.questions.filter(({ id }) => !answers[id])];
  // Accepting fixes every value on screen, so that no later answer or policy can change one.
  const shown = Object.fromEntries(pickable.filter(selected).map((field) => [field.id, selected(field)]));
  return { leave_out, picks, answers, isOff, selected, missing, accepting: { leave_out, picks: shown, answers, evidence: card.evidence } };
}
return { isRevisable, openReview, choicesOn };
})();

const $ui_views_plan_conflicts_js = (() => {
// A conflict of any kind, as a question on a card.

const { badge, comparison, unseen } = $ui_lib_controls_js;
const { h, uniqueId } = $ui_lib_dom_js;
const { words } = $ui_lib_format_js;
const { customerKey, difference, value } = $ui_lib_text_js;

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

const choiceLabel = (choice) => CHOICES[choice] ?? words(choice);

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
function question(conflict, given, answer) {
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
return { choiceLabel, question };
})();

const $ui_views_plan_lists_js = (() => {
// The plainer parts of a plan: checks, decisions, and values taken, replaced or discarded.

const { keyId, queryString } = $ui_lib_api_js;
const { badge, button, card, checkRow, notice, table } = $ui_lib_controls_js;
const { h } = $ui_lib_dom_js;
const { number, through, words } = $ui_lib_format_js;
const { empty, paged } = $ui_lib_loading_js;
const { customerKey, value } = $ui_lib_text_js;
const { withdraw } = $ui_views_plan_actions_js;
const { choiceLabel } = $ui_views_plan_conflicts_js;
const { isRevisable } = $ui_views_plan_drafts_js;

const KEYS_SHOWN = 8;

function part(app, plan, name, options) {
  return paged({ load: (page) => app.api.get(`/plans/${plan.id}/${name}`, page), ...options });
}

const rowsOf = (plan, merge) => `#/plans/${plan.id}${queryString({ tab: "changes", merge: keyId(merge) })}`;

const named = (label, key) => [label && [value(label), " "], customerKey(key)];

function people(customers, names) {
  const hidden = customers.length - KEYS_SHOWN;
  return [customers.slice(0, KEYS_SHOWN).map((key, index) => [index > 0 && ", ", named(names[index], key)]), hidden > 0 && ` and ${number(hidden)} more`];
}

function finding(plan, { message, merge }) {
  return [value(message), merge != null && [" ", h("a.small.aside", { href: rowsOf(plan, merge) }, "See the rows")]];
}

function checksPanel(app, plan) {
  function row({ name, passed, summary, evidence, omitted }) {
    const lines = [evidence.map((one) => h("li", finding(plan, one))), omitted > 0 && h("li.muted", `and ${number(omitted)} more`)];
    return checkRow(passed, name, value(summary), evidence.length > 0 && h("ul.findings", { class: !passed && "bad" }, lines));
  }
  return h("div.card", h("ul.rows", plan.checks.toSorted((a, b) => a.passed - b.passed).map(row)));
}

function decisionTitle({ kind, choice, customers }, subject) {
  if (kind === "drop") return customers.length === 1 ? "Dropped the claim" : "Dropped the merge";
  if (["field", "value"].includes(kind) && ["keep", "take"].includes(choice)) return ["Chose the ", value(subject)];
  return [choiceLabel(choice), subject && kind !== "identity" && [": ", value(subject)]];
}

function decisionRow(app, plan, { decision, names, subject, effect, stays, goes }) {
  const { kind, customers, by, reason, face, terminal } = decision;
  const summary = () =>
    h(
      "div.grow.decision",
      h("p", h("strong", decisionTitle(decision, subject)), customers.length > 0 && [" · ", people(customers, names)]),
      stays.length > 0 && h("p.cells", h("span.cell", stays.map((one) => h("ins", value(one))), goes.length > 0 && h("span.muted", "not"), goes.map((one) => h("del", value(one))))),
      effect && kind !== "identity" && h("p", value(effect)),
      h("p.muted", "“", value(reason), "” · ", value(by), ` ${through(face)}`),
    );
  return h(
    "li.row",
    summary(),
    !terminal && (face === "cli" || face === "api") && badge("No terminal attached", "warn", "alert"),
    badge(words(kind)),
    isRevisable(plan) && button("Withdraw…", () => withdraw(app, plan, [decision], summary()), { kind: "small" }),
  );
}

function decisionsPanel(app, plan) {
  const render = (decisions) => h("ul.rows", decisions.map((one) => decisionRow(app, plan, one)));
  return h("div.card", paged({ app, render, load: (page) => app.api.get(`/review/${plan.id}/decisions`, page) }));
}

function replacedPanel(app, plan) {
  const row = ({ merge, label, column, before, after }) =>
    h("tr", h("th", { scope: "row" }, named(label, merge)), h("td", value(column)), h("td", h("del", value(before))), h("td", h("ins", value(after))));
  const render = (values) => table("Replaced values", ["Customer", "Field", "Was", "Becomes"], values.map(row));
  const nothing = () => empty("passed", "No value is replaced", "Each kept customer's own row stays as it is.");
  return h("div.card", part(app, plan, "replaced", { app, render, nothing }));
}

function discardedPanel(app, plan) {
  const row = (one) =>
    h("tr", h("th", { scope: "row" }, value(one.table), " ", h("code", value(one.row))), h("td", value(one.column)), h("td", h("del", value(one.value))), h("td", value(one.instead)));
  const render = (values) => table("Discarded values", ["Row", "Field", "Discarded", "What stays"], values.map(row));
  const nothing = () => empty("passed", "No value is lost", "Everything that the removed rows said is still in the database afterwards.");
  return h("div.card", part(app, plan, "discarded", { app, render, nothing }));
}

function takesCard(app, plan, review) {
  const labels = new Map(review.entries.map(({ merge, label }) => [merge, label]));
  const row = ({ merge, column, donor, before, after }) =>
    h("tr", h("th", { scope: "row" }, named(labels.get(merge), merge)), h("td", value(column)), h("td", h("del", value(before))), h("td", h("ins", value(after))), h("td", customerKey(donor)));
  const render = (takes) => table("Values taken", ["Customer", "Field", "Was", "Becomes", "Taken from"], takes.map(row));
  return card("Values that the kept customers take", part(app, plan, "takes", { limit: 5, render }), badge("Check these", "warn", "alert"));
}

/** A few notes stand above the evidence. More than that get a tab, or they would push it off the screen. */
const FEW_NOTES = 3;

function notesNotice(app, plan) {
  return notice("accent", part(app, plan, "notes", { render: (notes) => h("ul", notes.map((note) => h("li", finding(plan, note)))) }));
}

function notesPanel(app, plan) {
  const render = (notes) => h("ul.rows", notes.map((note) => h("li.row", h("span", finding(plan, note)))));
  return h("div.card", part(app, plan, "notes", { app, render }));
}
return { checksPanel, decisionRow, decisionsPanel, replacedPanel, discardedPanel, takesCard, FEW_NOTES, notesNotice, notesPanel };
})();

const $ui_views_plan_card_js = (() => {
// One merge: its customers side by side, the customer that they become, and its other questions.

const { keyId } = $ui_lib_api_js;
const { shortName } = $ui_lib_columns_js;
const { badge, button, notice, shortcut, unseen } = $ui_lib_controls_js;
const { h } = $ui_lib_dom_js;
const { count, number } = $ui_lib_format_js;
const { avatar, customerKey, difference, isBlank, value } = $ui_lib_text_js;
const { withdraw } = $ui_views_plan_actions_js;
const { question } = $ui_views_plan_conflicts_js;
const { isRevisable } = $ui_views_plan_drafts_js;
const { decisionRow } = $ui_views_plan_lists_js;

const NAMES_WIDTH = 110;
const COLUMN_WIDTH = 132;
const ORDERS_NAMED = 12;

const nameOf = (card, field) => field.columns.map((column) => shortName(column, card.fields.flatMap(({ columns }) => columns))).join(", ");
const isAlike = (field) => new Set(Object.values(field.held).map((values) => field.columns.map((column) => keyId(values[column])).join())).size === 1;
const isEmpty = (field) => Object.values(field.held).every((values) => Object.values(values).every(isBlank));

/** A field's values, one to a line. `show` draws each. */
function lines(field, values, show) {
  const filled = field.columns.filter((column) => !isBlank(values[column]));
  return h("span.lines", (filled.length ? filled : field.columns.slice(0, 1)).map((column) => h("span", { title: column }, show(values[column], column))));
}

/** A field's cell for each member, and for the result. */
function fieldCells(card, field, chosen, { pick, isBeingAsked }) {
  const own = field.held[card.merge] ?? {};
  const selected = field.options.find(({ id }) => id === chosen.selected(field));
  const canPick = Boolean(pick) && field.pickable && !chosen.isOff;
  const radioId = (option) => `pick-${field.id}-${option.id}`;
  const radio = (option, label) =>
    h("input", { type: "radio", id: radioId(option), name: `pick-${field.id}`, checked: option === selected, onclick: () => pick(field, option), "aria-label": label, "data-focus": radioId(option), "data-asks": field.id });

  function memberCell(index, isRepeated) {
    const { key, left_out } = card.members[index];
    const values = field.held[key];
    const option = field.options.find(({ customers }) => customers.includes(key));
    const classes = [left_out && "left-out", option && option === selected && field.pickable && !chosen.isOff && "chosen"].filter(Boolean).join(" ");
    if (!values) return h("td.muted", { class: classes }, h("span.pick", field.pickable ? "nothing else" : "–"));
    // The kept customer is marked only against a single other one.
    const against = index ? own : card.members.length === 2 ? (field.held[card.members[1].key] ?? own) : own;
    const text = lines(field, values, (stored, column) => (isBlank(against[column]) ? value(stored) : difference(stored, against[column])));
    if (!canPick || !option) return h("td", { class: classes }, h("span.pick", text));
    // A value that several members have is one choice, whichever of them is clicked.
    const control = option.customers[0] === key && !isRepeated ? radio(option, `Use the ${nameOf(card, field)} of customer ${key}`) : h("span.ditto");
    return h("td", { class: classes }, h("label.pick", { for: radioId(option) }, control, text));
  }

  function outcome() {
    if (!field.options.length) return h("span.absent", "in another table");
    if (chosen.isOff) return lines(field, own, value);
    if (isBeingAsked(field)) return h("span.absent", "See the question below");
    if (!selected) return field.open ? h("strong.tone.warn", "Pick one") : h("span.absent", field.policy ? `By its policy, ${field.policy}` : "Worked out when you record");
    if (!Object.keys(selected.values).length) return h("span.absent", selected.label);
    return lines(field, selected.values, (stored, column) => (stored === own[column] ? value(stored) : h("ins", value(stored))));
  }

  const others = canPick ? field.options.filter(({ customers }) => !customers.length) : [];
  const remark = chosen.isOff ? null : field.open && selected && !chosen.picks[field.id] ? "suggested" : field.policy && selected?.id === field.selected && !isAlike(field) && `by policy: ${field.policy}`;
  const resultCell = () =>
    h("td.result", h("span.outcome", outcome()), remark && [" ", h("span.remark", remark)], others.map((option) => h("label.combined", radio(option, `${nameOf(card, field)}: ${option.label}`), option.label)));
  return (index, isRepeated) => (index < card.members.length ? memberCell(index, isRepeated) : resultCell());
}

function memberHeading({ key, left_out }, index, toggle) {
  const shortKey = index < 9 ? String(index + 1) : null;
  const role = h("small.muted.grow", !index ? "kept" : left_out ? "left out" : "removed");
  const box = index > 0 && toggle && h("input", { type: "checkbox", checked: left_out, onchange: () => toggle(key), "aria-label": `Customer ${key} is someone else`, "aria-keyshortcuts": shortKey, "data-focus": `leave-${keyId(key)}` });
  return h("th", { scope: "col", class: left_out && "left-out" }, h("span.who", h("strong", customerKey(key)), role, box && shortKey && shortcut(shortKey)), box && h("label.leave", box, "Someone else"));
}

/** The positions of the columns of each table. What does not fit across goes on below, beside the kept customer again. */
function bands(columns, width) {
  const room = Math.max(2, Math.floor((width - NAMES_WIDTH) / COLUMN_WIDTH) - 1);
  const size = Math.ceil(columns / Math.ceil(columns / room));
  const others = Array.from({ length: columns }, (_, index) => index + 1);
  return [...Map.groupBy(others, (index) => Math.floor((index - 1) / size)).values()].map((band) => [0, ...band]);
}

function sideBySide(card, chosen, actions, width) {
  const isBeingAsked = (field) => !field.pickable && card.questions.some(({ kind, columns }) => kind !== "collision" && columns.some((column) => field.columns.includes(column)));
  const matters = (field) => field.open || field.pickable || !isAlike(field) || (field.identifies && !isEmpty(field));
  const rest = card.fields.filter((field) => !matters(field));
  const fields = [...card.fields.filter(matters), ...(actions.showsAll ? rest : [])];
  const heading = (index) =>
    index < card.members.length
      ? memberHeading(card.members[index], index, actions.toggle)
      : h("th.result", { scope: "col" }, h("strong", chosen.isOff ? "Not merged" : "Result"), h("small.muted", customerKey(card.merge)));
  function table(band, number) {
    function row(field) {
      const cell = fieldCells(card, field, chosen, { pick: actions.pick, isBeingAsked });
      const name = nameOf(card, field).split(/(?<=[_.[])/).map((part) => [value(part), h("wbr")]);
      return h("tr", { class: field.open && !chosen.isOff && "at-issue" }, h("th", { scope: "row" }, name, field.open && unseen(" (at issue)")), band.map((index) => cell(index, index === 0 && number > 0)));
    }
    return h("table.compare.members", { "aria-label": "The customers side by side" }, h("thead", h("tr", h("th", { scope: "col" }, unseen("Field")), band.map(heading))), h("tbody", fields.map(row)));
  }
  const label = `${actions.showsAll ? "Hide" : "Show"} ${count(rest.length, "field that is", "fields that are")} the same`;
  return [bands(card.members.length, width).map(table), rest.length > 0 && h("div.fold", button(label, actions.fold, { kind: "quiet small", "data-focus": "fold" }))];
}

/** Why the customers may not be one person. */
function doubts(card) {
  const differing = [...new Set(card.doubts.flatMap(({ columns }) => columns))];
  const unexplained = card.doubts.filter(({ columns }) => !columns.length).map(({ message }) => h("li", value(message)));
  const lead = h("li", h("strong", "Are these the same person? "), differing.length > 0 && ["They differ in ", value(differing.join(", ")), "."]);
  return notice("warn", h("ul", lead, unexplained));
}

function remarks(card, chosen) {
  const left = chosen.leave_out.map((key, index) => [index > 0 && ", ", customerKey(key)]);
  const said = chosen.isOff ? [] : [...card.fields.flatMap(({ warnings }) => warnings), ...card.notes];
  return [
    card.faults.length > 0 && notice("bad", h("strong", `This ${card.members.length === 1 ? "claim" : "merge"} blocks the plan.`), h("ul", card.faults.map((fault) => h("li", value(fault))))),
    card.doubts.length > 0 && doubts(card),
    left.length > 0 && notice("accent", left, " will be left out, and remembered as not being ", customerKey(card.merge), chosen.isOff ? ". Nothing is merged here." : "."),
    said.length > 0 && notice("accent", h("ul", said.map((line) => h("li", value(line))))),
  ];
}

function claimed(plan, { merge, claimed: orders }) {
  const hidden = orders.length - ORDERS_NAMED;
  const keys = [orders.slice(0, ORDERS_NAMED).map((order, index) => [index > 0 && ", ", value(order)]), hidden > 0 && ` and ${number(hidden)} more`];
  return [orders.length === 1 ? "Guest order " : "Guest orders ", keys, plan.kind === "undo" ? " taken back from " : " for ", customerKey(merge)];
}

function subtitle(plan, entry, card) {
  if (card.merge === null) return "These belong to no one merge.";
  const removed = card.members.slice(1).filter((member) => !member.left_out).map(({ key }, index) => [index > 0 && ", ", customerKey(key)]);
  const rows = card.tables.reduce((sum, { updated, deleted, inserted }) => sum + updated + deleted + inserted, 0);
  const link = h("a", { href: `#/plans/${plan.id}?${new URLSearchParams({ tab: "changes", merge: keyId(card.merge), at: keyId(card.merge) })}` }, `${number(rows)} row ${rows === 1 ? "change" : "changes"}`);
  if (!removed.length) return [claimed(plan, entry), " · ", link];
  // Both figures are the rehearsal's, and that still had everyone in the merge.
  const figures = !card.members.some((member) => member.left_out) && [` · ${count(entry.orders_moved, "order")} moved · `, link, entry.claimed.length > 0 && [h("br"), claimed(plan, entry)]];
  return [removed, removed.length > 0 && (plan.kind === "undo" ? " out of " : " into "), customerKey(card.merge), figures];
}

const titleOf = ({ merge, label }) => (merge === null ? "Questions about the whole plan" : label ? value(label) : customerKey(merge));

function decisions(app, plan, card) {
  const all = card.decisions.map(({ decision }) => decision);
  const withdrawAll = () => withdraw(app, plan, all, ["Every decision on the card of ", h("strong", titleOf(card)), "."]);
  return h(
    "details.decided",
    h("summary", `${count(all.length, "decision")} on record`),
    h("ul.rows", card.decisions.map((one) => decisionRow(app, plan, one))),
    all.length > 1 && isRevisable(plan) && h("div.fold", button("Withdraw them all…", withdrawAll, { kind: "small" })),
  );
}

/** Without `actions.pick`, `toggle` and `answer`, the card is only shown. */
function mergeCard(app, plan, { entry, card, chosen, state, actions, problem, footer, width }) {
  const said = remarks(card, chosen).filter(Boolean);
  return h(
    "article.card.merge",
    { "data-in-hand": true, "data-focus": "card", "data-merge": keyId(card.merge), tabindex: -1, "aria-label": "The merge in hand" },
    h("header.padded.person", card.label && avatar(card.label), h("div.grow", h("h2.title", titleOf(card)), h("p.muted", subtitle(plan, entry, card))), state && badge(...state)),
    card.fields.length > 0 && sideBySide(card, chosen, actions, width),
    said.length > 0 && h("div.remarks", said),
    card.questions.map((conflict) => question(conflict, chosen.answers[conflict.id], actions.answer)),
    card.decisions.length > 0 && decisions(app, plan, card),
    h("footer.card-footer", problem && h("p.tone.warn", { role: "alert" }, problem), footer),
  );
}
return { titleOf, mergeCard };
})();

const $ui_views_plan_record_js = (() => {
// Turning choices into decisions: the accepted cards, or one answer for many conflicts.

const { button, checkbox, dropdown, field, notice, table } = $ui_lib_controls_js;
const { ask } = $ui_lib_dialogs_js;
const { fill, h } = $ui_lib_dom_js;
const { count, number, words } = $ui_lib_format_js;
const { skeleton } = $ui_lib_loading_js;
const { customerKey, value } = $ui_lib_text_js;
const { confirmButton, reasonFor, revise, tableCounts, WIDE } = $ui_views_plan_actions_js;
const { choiceLabel } = $ui_views_plan_conflicts_js;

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

const recordButton = (app, plan, review) => button("Record…", () => record(app, plan, review), { kind: "primary", key: "s", "data-focus": "record" });

function clearChoices(app, review) {
  const begun = review.begun();
  const lead = "Each card goes back to what the plan has. No decision on record is touched.";
  return ask(app, { title: `Clear your choices in ${count(begun.length, "merge")}`, lead, confirm: "Clear them", kind: "danger", submit: () => review.forget(begun) });
}

function topicLabel({ filter: { kind, table: name, column } }) {
  const subject = kind === "value" ? column : [name, column].filter(Boolean).join(".");
  return [words(kind), subject].filter(Boolean).join(": ");
}

const inBulk = (topic) => topic.filter.kind !== "access";

function answerAll(app, plan, review) {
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

function setAside(app, plan, review) {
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
return { recordButton, clearChoices, inBulk, answerAll, setAside };
})();

const $ui_views_plan_review_js = (() => {
// Going through a plan merge by merge: the list, the place in it, and the card in hand.

const { keyId } = $ui_lib_api_js;
const { button, dropdown, searchForm, unseen } = $ui_lib_controls_js;
const { h, redraw } = $ui_lib_dom_js;
const { count, number } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;
const { empty, failure, skeleton } = $ui_lib_loading_js;
const { drop, undo } = $ui_views_plan_actions_js;
const { mergeCard, titleOf } = $ui_views_plan_card_js;
const { answerAll, inBulk, recordButton } = $ui_views_plan_record_js;
const { choicesOn } = $ui_views_plan_drafts_js;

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

async function reviewPanel(app, plan, review) {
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
return { reviewPanel };
})();

const $ui_views_plan_verdict_js = (() => {
// What a plan's status means, and what can be done next. The words come from render/statuses.py.

const { button, facts, linkButton, notice, verdict } = $ui_lib_controls_js;
const { askName } = $ui_lib_dialogs_js;
const { h, redraw } = $ui_lib_dom_js;
const { count, exactTime, number, seconds } = $ui_lib_format_js;
const { paged } = $ui_lib_loading_js;
const { value } = $ui_lib_text_js;
const { apply, approve, discard, refresh, rowCount, settle, tableCounts, undo } = $ui_views_plan_actions_js;
const { clearChoices, recordButton, setAside } = $ui_views_plan_record_js;

function receipt({ by, also_approved_by: others, applied_at: at, lock_seconds: locked, recovered, tables, logged }) {
  const rows = [
    ["Approved by", value([...others, by].join(" and "))],
    ["Applied", exactTime(at)],
    ["Rows changed", [number(rowCount(tables)), ` in ${count(tables.length, "table")}`]],
    ...Object.entries(logged).map(([log, added]) => ["Added by triggers", [count(added, "row"), " in ", value(log)]]),
    locked != null && ["Lock held for", seconds(locked)],
    recovered && ["Receipt", "Written after an interruption"],
  ];
  return h("div.receipt", { role: "group", "aria-label": "Receipt" }, facts(rows), tableCounts(tables));
}

function approvals({ approvals: given, missing_approvals: missing, names_authenticated: authenticated, status }) {
  const waiting = Array.from({ length: status === "ready" ? missing : 0 }, () => h("span.muted", "Waiting"));
  const rows = [...given.map(({ by, at }) => [h("strong", value(by)), ", ", exactTime(at)]), ...waiting].map((line, n) => [`Approval ${n + 1}`, line]);
  const proof = authenticated ? "Each person is a database role, as the ledger's server authenticated it." : "Names on a local ledger are not authenticated: anyone can type any.";
  return h("div.approvals", { role: "group", "aria-label": "Approvals" }, facts(rows), h("p.muted.small", proof));
}

function reasons(app, plan) {
  return paged({
    limit: 5,
    load: (page) => app.api.get(`/plans/${plan.id}/reasons`, page),
    render: (lines) => h("ul.rows.reasons", lines.map((line) => h("li.row", value(line)))),
  });
}

/** One of the buttons that the server offers for the plan's status. */
function offered(app, plan, review, { action, label, primary }) {
  const kind = primary ? "primary" : undefined;
  const act = (handler, options) => button(label, () => handler(app, plan, review), { kind, "data-focus": action, ...options });
  return {
    approve: () => act(approve, { key: primary ? "a" : null }),
    apply: () => act(apply, { key: "a" }),
    set_aside: () => act(setAside),
    refresh: () => act(refresh, { glyph: "refresh" }),
    settle: () => act(settle),
    undo: () => act(() => undo(app, plan), { glyph: "undo", key: "u" }),
    open_successor: () => linkButton(label, `#/plans/${plan.successor}`, { kind }),
    open_duplicates: () => linkButton(label, "#/duplicates", { kind }),
  }[action]();
}

/** What stands in place of "ready" while the cards show choices that the plan does not hold. */
function unrecorded(app, plan, review) {
  const [begun, accepted] = [review.begun(), review.accepted()];
  const first = `#/plans/${plan.id}?tab=merges&show=review`;
  const actions = [button("Clear them…", () => clearChoices(app, review)), accepted.length ? recordButton(app, plan, review) : linkButton("Review them", first, { kind: "primary" })];
  return verdict("needs_review", `Your choices in ${count(begun.length, "merge")} are not recorded`, "This plan does not hold them. Accept and record them, or clear them, before you approve it.", actions);
}

function planVerdict(app, plan, review) {
  const refusals = app.draft("refusals");
  // The route outlives a redrawing, and so does the refusal, until the plan moves on.
  if (refusals.has(plan.id)) app.route.refusal = { message: refusals.get(plan.id).message, state: `${plan.id} ${plan.status}` };
  const refusal = app.route.refusal?.state === `${plan.id} ${plan.status}` && app.route.refusal;
  refusals.delete(plan.id);
  const { title, explanation, buttons } = plan.verdict;
  const lacksApprovals = plan.status === "ready" && plan.missing_approvals > 0;
  const takeTurns = () => askName(app).then(() => app.redraw());
  const waiting = [h("span.muted", "You have approved it."), !app.overview.role && button("Change the reviewer…", takeTurns, { kind: "quiet" })];
  const actions = [
    review.editable && button("Discard…", () => discard(app, plan), { kind: "quiet", "data-focus": "discard" }),
    lacksApprovals && plan.approved_by_you ? waiting : buttons.map((one) => offered(app, plan, review, one)),
  ];
  const extra = [plan.counts.reasons > 0 && reasons(app, plan), (lacksApprovals || plan.approvals.length > 0) && approvals(plan), plan.receipt && receipt(plan.receipt)];
  const own = verdict(plan.status, title, explanation, actions, extra);
  const node = h("div", own);
  function draw() {
    if (plan.status === "ready" && review.begun().length) redraw(node, unrecorded(app, plan, review));
    else if (!node.contains(own)) redraw(node, own);
  }
  review.listen("verdict", draw);
  draw();
  return [refusal && h("div", { role: "alert" }, notice("bad", value(refusal.message))), node];
}
return { planVerdict };
})();

const $ui_views_plans_js = (() => {
// The list of plans, which follows the ledger while it is open.

const { badge, emblem, linkButton, look, pageHeader, statusBadge, switcher } = $ui_lib_controls_js;
const { h } = $ui_lib_dom_js;
const { count, shortId, when } = $ui_lib_format_js;
const { empty, paged } = $ui_lib_loading_js;
const { value } = $ui_lib_text_js;

const FILTERS = [
  { id: "", label: "Current", status: ["ready", "needs_review", "blocked", "stale", "applying", "applied", "undone", "uncertain"] },
  { id: "waiting", label: "Waiting for you" },
  { id: "applied", label: "Applied", status: ["applied", "undone"] },
  { id: "discarded", label: "Discarded", status: ["discarded"] },
  { id: "all", label: "All revisions" },
];

function byline(plan) {
  return [h("code", shortId(plan.id)), " on ", value(plan.source), " · ", value(plan.proposed_by), " · ", when(plan.created_at)];
}

const originBadges = (plan) => [plan.kind === "undo" && badge("Undo", "plain", "undo"), plan.face === "tool" && badge("Agent", "accent", "bolt")];

function row(plan) {
  const [tone, glyph] = look(plan.status);
  const open = plan.status === "needs_review" && h("span.muted.small", count(plan.open_conflicts, "conflict"));
  const text = h("span.grow", h("strong", plan.summary), h("small.muted", byline(plan)));
  return h("li", h("a.row", { href: `#/plans/${plan.id}`, "data-row": true, "data-focus": plan.id }, emblem(glyph, tone), text, h("span.actions", open, originBadges(plan), statusBadge(plan.status))));
}

function plansView(app) {
  const filter = () => FILTERS.find(({ id }) => id === app.route.query.show) ?? FILTERS[0];
  const list = paged({
    app,
    load: (page) => (filter().id === "waiting" ? app.api.get("/plans/waiting", { by: app.reviewer, ...page }) : app.api.get("/plans", { status: filter().status, ...page })),
    render: (plans) => h("ul.rows", plans.map(row)),
    nothing: () =>
      empty(
        "plan",
        app.overview.recent.length ? "No such plans" : "No plans yet",
        "A plan appears here as soon as you or an agent rehearses a merge.",
        linkButton("Review duplicates", "#/duplicates"),
      ),
  });
  app.onNews(list.reload);
  const choose = (show) => {
    app.remember({ show });
    list.restart();
  };
  return h(
    "div.stack",
    pageHeader("Plans", "Each plan is a rehearsed change. Only a person can apply one."),
    h("div.toolbar", switcher("Which plans", FILTERS, filter().id, choose)),
    h("div.card", list),
  );
}
return { originBadges, plansView };
})();

const $ui_views_welcome_js = (() => {
// The first visit, and the page for a link that leads nowhere.

const { button, emblem, linkButton } = $ui_lib_controls_js;
const { h } = $ui_lib_dom_js;
const { empty } = $ui_lib_loading_js;
const { value } = $ui_lib_text_js;

const STAGES = [
  ["copy", "Rehearse", "Each merge runs on a private copy first, and every changed row is measured."],
  ["split", "Decide", "Where records disagree, you see them side by side and say what happens."],
  ["shield", "Apply", "Exactly the plan you approved, in one transaction, or nothing at all."],
  ["undo", "Undo", "Any merge can be reversed, and the audit trail says who did what."],
];

async function openSample(app) {
  const { name } = await app.api.post("/sample");
  await app.go("/walkthrough", { source: name });
}

function welcomeView(app) {
  const door = (glyph, title, text, action) => h("section.card.door", emblem(glyph), h("h2", title), h("p.muted", text), action);
  return h(
    "div.welcome",
    h(
      "header.hero",
      h("h1", "Merge duplicate customers", h("br"), h("span", " without losing a row")),
      h("p.lead", "See exactly what a merge would do before it touches your database."),
    ),
    h(
      "div.doors",
      door(
        "play",
        "Try the sample shop",
        "Ten invented customers and a guided walkthrough. It takes about two minutes, and no real data is involved.",
        button("Open the sample shop", () => openSample(app), { kind: "primary" }),
      ),
      door(
        "database",
        "Use your own database",
        "SQLite, PostgreSQL or MySQL. Rehearsal finds your customers and orders, and changes nothing until you approve a plan.",
        linkButton("Connect a database", "#/connect"),
      ),
    ),
    h("ol.stages", STAGES.map(([glyph, title, text]) => h("li", emblem(glyph, "plain"), h("strong", title), h("p.muted", text)))),
  );
}

function notFoundView(app, source) {
  const text = source ? ["No database named ", h("strong", value(source)), " is connected."] : "The link may be incomplete.";
  return h("div.card", empty("search", "There is nothing here", text, linkButton("Go to the start", "#/", { kind: "primary" })));
}
return { openSample, welcomeView, notFoundView };
})();

const $ui_views_walkthrough_js = (() => {
// The sample shop's guided tour. Its proposals are a fixed script, and it says so wherever it shows.

const { badge, button, card, linkButton, pageHeader } = $ui_lib_controls_js;
const { h } = $ui_lib_dom_js;
const { icon } = $ui_lib_icons_js;
const { empty, paged } = $ui_lib_loading_js;
const { customerTable } = $ui_views_customers_js;
const { openSample } = $ui_views_welcome_js;

const STEPS = [
  ["Try deletion only", "Delete the duplicates and see the checks catch the orders that would be orphaned."],
  ["Move the orders", "Rehearse a real merge, in which every order follows its customer."],
  ["Decide on the namesakes", "Two customers share a name and nothing else. Only a person can say."],
  ["Review and apply", "Read the exact row changes, approve their digest, and get a receipt."],
  ["See a stale plan refused", "Let an order arrive after a rehearsal, and see the plan go out of date."],
];

// The customer that the last step's plan removes.
const ORDERING_CUSTOMER = 8;

const scripted = () => badge("Scripted, not a model's work", "accent", "play");

/** Which script each of the walkthrough's plans came from, and the last one seen in each sample. */
function memory(app) {
  const { plans = {}, latest = {}, ordered = {} } = app.preferences.get("walkthrough") ?? {};
  const store = (changes) => app.preferences.set("walkthrough", { plans, latest, ordered, ...changes });
  return {
    scriptOf: (plan) => plans[plan.id] ?? plans[plan.parent],
    latest: (source) => latest[source],
    keep: (plan, script) => store({ plans: { ...plans, [plan.id]: script }, latest: { ...latest, [plan.source]: plan.id } }),
    /** How many orders the sample had before the last one was simulated, if one was. */
    ordersBefore: (source) => ordered[source],
    noteOrder: (plan) => store({ ordered: { ...ordered, [plan.source]: plan.before.orders } }),
  };
}

async function runScript(app, source, step) {
  const rehearse = (source) => app.api.post("/plans/scripted", {}, { source, step });
  const plan = await rehearse(source).catch(async (error) => {
    // The script's customers have been merged already, as `rehearsal demo` leaves its sample.
    if (error.code !== "unknown_customer") throw error;
    return rehearse((await app.api.post("/sample")).name);
  });
  memory(app).keep(plan, step);
  await app.go(`/plans/${plan.id}`, { source: plan.source });
}

/** The last step: an order arrives after the rehearsal. */
function staleAdvice(app, plan, finish) {
  const before = memory(app).ordersBefore(plan.source);
  const [hasArrived, isIncluded] = [plan.before.orders === before, plan.before.orders > before];
  async function simulate() {
    await app.api.post("/sample/order", { customer: ORDERING_CUSTOMER }, { source: plan.source });
    memory(app).noteOrder(plan);
    await app.redraw();
  }
  if (plan.status === "stale") {
    const cause = hasArrived ? "An order has just arrived for customer 8, whom this plan removes." : "Something has changed since the rehearsal.";
    return [4, `${cause} So the plan can no longer be applied, and it has written nothing. Rehearse it again to catch up.`, finish];
  }
  if (plan.status === "ready" && !(plan.parent && isIncluded)) {
    return [4, "This plan for the last pair is ready. But shops stay open: what if an order arrives before you apply it?", button("Simulate a new order", simulate, { kind: "primary" })];
  }
  if (plan.status === "ready") return [STEPS.length, "That is the whole job. This plan was rehearsed after the new order arrived, and you can apply and undo it like any other.", finish];
  return plan.receipt && [STEPS.length, plan.status === "undone" ? "That is the whole job. This plan was applied, and then undone." : "That is the whole job.", finish];
}

/** The step's position, what to say, and what to offer. It says only what the plan bears out. */
function advice(app, plan, script) {
  const next = (label, step, kind = "primary") => button(label, () => runScript(app, plan.source, step), { kind });
  const otherwise = [script === "stale" ? 4 : 3, "This plan cannot be applied as it stands. The box below says why.", script !== "stale" && next("Next: a stale plan", "stale", "")];
  if (script === "deletion") {
    const caught = plan.checks.some(({ passed }) => !passed);
    return [0, caught ? "Deleting the duplicates would leave their orders with no customer. The checks below caught that on a copy, and name each order." : "No deletion that the checks would refuse is left in this plan.", next("Next: move the orders", "orders")];
  }
  if (script === "stale") return staleAdvice(app, plan, linkButton("Connect your own database", "#/connect")) || otherwise;
  if (plan.status === "needs_review") {
    return [2, "Now the orders move, and every total holds. But the customers below have different details. Tick “Someone else” if they are two people, accept the card, and record it."];
  }
  if (plan.status === "ready") return [3, "Nothing is left to decide. Read the row changes, then press Apply.", next("Or see a stale plan refused", "stale", "")];
  if (plan.status === "undone") return [4, "This plan was applied and then undone, so its customers are back.", next("Next: a stale plan", "stale")];
  if (plan.status !== "applied") return otherwise;
  return [4, plan.undos.length ? "Applied, and some of its merges have since been undone." : "Applied, with every order and cent intact. You can undo it from the receipt, or go on.", next("Next: a stale plan", "stale")];
}

/** The guide above a plan that belongs to the walkthrough. */
function guide(app, plan) {
  const script = memory(app).scriptOf(plan);
  if (!script) return null;
  memory(app).keep(plan, script);
  const [position, message, action] = advice(app, plan, script);
  const step = ([title], index) => h("li", { class: index < position && "done", "aria-current": index === position ? "step" : null }, h("span.number", index < position ? icon("check") : index + 1), h("span", title));
  return h("section.card.guide", { "aria-label": "Walkthrough" }, h("ol.progress-steps", STEPS.map(step)), h("div.guide-text", h("p.grow", scripted(), message), action));
}

function walkthroughView(app) {
  const { name: source, sample, customers: mapping } = app.source;
  const fresh = (label, kind) => button(label, () => openSample(app), { kind });
  if (!sample) return h("div.card", empty("play", "The walkthrough needs the sample shop", "It never runs on a real database.", fresh("Open the sample shop", "primary")));
  const latest = memory(app).latest(source);
  const begun = app.overview.recent.some((plan) => plan.id === latest);
  const actions = begun
    ? [fresh("Start over in a fresh sample"), linkButton("Continue", `#/plans/${latest}`, { kind: "primary" })]
    : button("Start: try deletion only", () => runScript(app, source, "deletion"), { kind: "primary", glyph: "play" });
  const customers = paged({ load: (page) => app.api.get("/customers", { source, ...page }), render: (rows) => customerTable(rows, mapping) });
  return h(
    "div.stack",
    pageHeader(["Walkthrough", scripted()], "The proposals are written in advance. The rehearsals, checks and writes are real, on an invented shop.", actions),
    h("ol.tour", STEPS.map(([title, text], index) => h("li.card", h("span.number", index + 1), h("strong", title), h("p.muted", text)))),
    card("The shop's customers", customers),
  );
}
return { guide, walkthroughView };
})();

const $ui_views_plan_page_js = (() => {
// One plan, laid out like a pull request: what it does, whether it may be applied, and the evidence.

const { button, card, digest, facts, notice, statusBadge, switcher } = $ui_lib_controls_js;
const { download, fill, h } = $ui_lib_dom_js;
const { shortId, through, when } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;
const { failure, skeleton } = $ui_lib_loading_js;
const { value } = $ui_lib_text_js;
const { trail } = $ui_views_audit_js;
const { checkDialogs, rowCount } = $ui_views_plan_actions_js;
const { changesPanel } = $ui_views_plan_changes_js;
const { isRevisable, openReview } = $ui_views_plan_drafts_js;
const { checksPanel, decisionsPanel, discardedPanel, FEW_NOTES, notesNotice, notesPanel, replacedPanel, takesCard } = $ui_views_plan_lists_js;
const { reviewPanel } = $ui_views_plan_review_js;
const { planVerdict } = $ui_views_plan_verdict_js;
const { originBadges } = $ui_views_plans_js;
const { planTotals } = $ui_views_plan_totals_js;
const { guide } = $ui_views_walkthrough_js;

function sections(app, plan, review) {
  const label = !plan.claims ? "Merges" : plan.merges ? "Merges and claims" : "Claims";
  return [
    { id: "merges", label, count: plan.merges + plan.claims, panel: reviewPanel },
    { id: "changes", label: "Row changes", count: rowCount(plan.tables), panel: changesPanel },
    { id: "checks", label: "Checks", count: plan.checks.length, panel: checksPanel },
    plan.counts.notes > FEW_NOTES && { id: "notes", label: "Worth knowing", count: plan.counts.notes, panel: notesPanel },
    plan.kind === "merge" && { id: "replaced", label: "Replaced", count: review.replaced, panel: replacedPanel },
    plan.kind === "merge" && { id: "discarded", label: "Discarded", panel: discardedPanel },
    plan.counts.decisions > 0 && { id: "decisions", label: "Decisions", count: plan.counts.decisions, panel: decisionsPanel },
    { id: "history", label: "History", panel: () => h("div.card", trail(app, () => ({ plan: plan.id }))) },
  ].filter(Boolean);
}

async function evidence(app, plan, review) {
  const all = sections(app, plan, review);
  const named = (wanted) => all.find(({ id }) => id === wanted);
  const toReview = plan.counts.conflicts > 0 || review.begun().length > 0;
  const first = named(app.route.query.tab) ?? named(plan.status === "blocked" ? "checks" : toReview || plan.claims ? "merges" : "changes");
  const panel = h("div", await first.panel(app, plan, review));
  async function open(tab) {
    app.remember({ tab, offset: null, table: null, merge: null });
    fill(panel, skeleton());
    const content = await Promise.resolve(named(tab).panel(app, plan, review)).catch((error) => failure(error, () => open(tab)));
    if (app.route.query.tab === tab) fill(panel, content);
  }
  return h("div.stack", switcher("Evidence", all, first.id, open, "tabs"), panel);
}

function lineage(plan) {
  const step = (label, id) => id && h("li", h("span.muted", label), h("a.mono", { href: `#/plans/${id}` }, shortId(id)));
  return h(
    "ol.lineage",
    step("Undoes", plan.reverses),
    step("Revises", plan.parent),
    h("li.here", h("strong", "This plan"), h("span.mono", shortId(plan.id))),
    step("Replaced by", plan.successor),
    plan.undos.map((id) => step("Undone by", id)),
  );
}

function rail(app, plan) {
  const copy = async () => {
    await navigator.clipboard.writeText(plan.digest);
    app.shell.done("Digest copied.");
  };
  const exporter = (label, what, format) => {
    const save = async () => download(`plan-${shortId(plan.id)}-${what}.${format}`, (await app.api.get(`/export/${what}`, { plan: plan.id, format })).text);
    return button(label, save, { glyph: "download", kind: "small" });
  };
  return h(
    "div.stack.rail",
    card(
      "Digest",
      h("div.padded.stack.tight", digest(plan.digest), h("p.muted.small", "It covers every row, check and decision here. Approval names it, so nothing else can be applied.")),
      navigator.clipboard && button("Copy the digest", copy, { glyph: "copy", iconOnly: true, kind: "quiet small" }),
    ),
    card("Lineage", lineage(plan)),
    h("details.card", h("summary", "Scope and rules"), facts([
      ["Goes stale", plan.scope === "database" ? "On any change" : "When its rows change"],
      ["Rules", h("span.chips", plan.rules.map((rule) => h("code", value(rule))))],
    ])),
    h("div.actions", exporter("Report", "report", "json"), exporter("Every row", "diff", "csv")),
  );
}

/** A plan that is revised while it is on screen gives way to its newest revision. One that is opened later does not. */
async function planOnScreen(app, route, id) {
  const read = (wanted) => app.api.get(`/plans/${wanted}`, { by: app.reviewer });
  let plan = await read(id);
  while (route.wasOpen && plan.successor) plan = await read(plan.successor);
  if (route === app.route && route.wasOpen && !plan.id.startsWith(id)) {
    route.id = plan.id;
    app.remember({ offset: null });
  }
  route.wasOpen = isRevisable(plan);
  return plan;
}

async function planView(app, id) {
  const { route } = app;
  const plan = await planOnScreen(app, route, id);
  if (route !== app.route) return null;
  const review = await openReview(app, plan);
  const tabs = await evidence(app, plan, review);
  if (route !== app.route) return null;
  app.preferences.set("source", plan.source);
  app.shell.update();
  checkDialogs(app, plan);
  // While conflicts are open the figures are provisional, and the cards come first.
  const isUndecided = review.editable && plan.status !== "blocked" && plan.counts.conflicts > 0;
  const figures = [planTotals(plan), plan.counts.takes > 0 && takesCard(app, plan, review)];
  return h(
    "div.stack",
    guide(app, plan),
    h(
      "header.stack.tight",
      h("p.crumbs", h("a", { href: "#/plans" }, "Plans"), icon("right"), h("span.mono", shortId(plan.id))),
      h("h1", plan.summary),
      h("div.actions", statusBadge(plan.status), originBadges(plan), h("span.muted", "Rehearsed on ", h("strong", value(plan.source)), " by ", h("strong", value(plan.proposed_by)), ` ${through(plan.face)}, `, when(plan.created_at))),
    ),
    plan.erased && notice("warn", "A customer in this plan was erased from the workspace, so some details are gone."),
    planVerdict(app, plan, review),
    !isUndecided && figures,
    plan.counts.notes > 0 && plan.counts.notes <= FEW_NOTES && notesNotice(app, plan),
    h("div.columns", tabs, rail(app, plan)),
    isUndecided && figures,
  );
}
return { planView };
})();

const $ui_views_routines_js = (() => {
// Kata: the routines that it found, their runs, and what those saved.

const { badge, button, card, emblem, look, pageHeader, stat, statusBadge, switcher } = $ui_lib_controls_js;
const { ask } = $ui_lib_dialogs_js;
const { h } = $ui_lib_dom_js;
const { count, json, number, seconds, when, words } = $ui_lib_format_js;
const { empty, paged } = $ui_lib_loading_js;
const { value } = $ui_lib_text_js;

const FILTERS = [
  { id: "", label: "Current" },
  { id: "candidates", label: "Candidates", status: ["candidate"] },
  { id: "approved", label: "Approved", status: ["approved"] },
  { id: "past", label: "Past", status: ["rejected", "retired", "superseded"] },
];

const EFFECTS = { read: ["Only reads", "good"], write: ["Writes", "warn"], external: ["External", "bad"] };

const effectBadge = (effect) => badge(...(EFFECTS[effect] ?? ["Effect unknown", "plain"]));

const readsAhead = (routine) => routine.status === "approved" && routine.read_ahead;

function aheadBadge(routine) {
  if (readsAhead(routine)) return badge("Reads ahead", "accent");
  return routine.pays_ahead && badge("Pays ahead", "plain");
}

function aheadStats({ runs, reads, used, asked_again: again, requests, tokens }) {
  return h(
    "dl.stats",
    stat("Reads made ahead", number(reads), `In ${count(runs, "run")}`),
    stat("Seen used", number(used), "Gave a value to a later call"),
    stat("Asked for again", number(again), "The model made the call anyway"),
    stat("Net tokens by reading ahead", number(tokens), `An estimate, with ${count(requests, "request")} saved`),
  );
}

function savingsStats({ runs, completed, saved }) {
  const measured = (amount, show) => (amount == null ? ["–", "Not measured yet"] : [show(amount), "At this history's own rates"]);
  return h(
    "dl.stats",
    stat("Model requests saved", number(saved.requests), `In ${number(completed)} completed of ${count(runs, "run")}`),
    stat("Tool calls saved", number(saved.calls), "That the model did not make"),
    stat("Tokens saved", ...measured(saved.tokens, number)),
    stat("Time saved", ...measured(saved.seconds, seconds)),
  );
}

function trace(run) {
  const [tone, glyph] = look(run.status);
  const call = (step) =>
    h(
      "li.stack.tight",
      h("div.actions", h("span.number", step.step), h("strong.mono", value(step.tool)), statusBadge(step.status), h("span.muted.small", seconds(step.seconds), step.attempts > 1 && `, ${step.attempts} attempts`)),
      h("span.eyebrow", "Arguments"),
      h("code.block", value(json(step.arguments))),
      h("span.eyebrow", "Result"),
      h("pre", { tabindex: 0 }, value(step.result)),
    );
  const text = h("span.grow", h("strong.mono", value(run.name)), h("small.muted", value(run.message), run.ahead && " · Read ahead", " · ", when(run.at)));
  return h("li", h("details.entry", { "data-fold": `${run.name} ${run.at}` }, h("summary.row", emblem(glyph, tone), text, statusBadge(run.status)), h("ol.padded.stack", run.steps.map(call))));
}

/** The runs of one routine, or of all. */
function runsCard(app, routine) {
  const list = paged({
    limit: 10,
    load: (page) => app.api.get("/kata/runs", { routine, ...page }),
    render: (runs) => h("ul.rows", runs.map(trace)),
    nothing: () => h("p.padded.muted", "None yet. Each run of an approved routine is traced here, step by step."),
  });
  return card("Runs", list);
}

function row(routine) {
  const { number: id, name, summary, status, effect, evidence } = routine;
  const text = h("span.grow", h("strong.mono", value(name)), h("small.muted", value(summary), ` · seen in ${count(evidence.conversations, "conversation")}`));
  return h("li", h("a.row", { href: `#/routines/${id}`, "data-row": true, "data-focus": `routine-${id}` }, emblem("bolt", look(status)[0]), text, h("span.actions", aheadBadge(routine), effectBadge(effect), statusBadge(status))));
}

async function switchRecording(app, { enabled, max_days: days, path }) {
  const submit = () => app.api.post("/kata/recording", { enabled: !enabled });
  const lead = [`Kata will keep your agent's tool calls and their results for up to ${count(days, "day")}, with secrets masked, in `, h("span.mono", value(path)), ". Nothing leaves this computer."];
  if (enabled) await submit();
  else if (!(await ask(app, { title: "Start recording?", lead, confirm: "Start recording", submit }))) return;
  await app.show();
}

/** Calls, imports and runs are no audit events, so these views ask after them too. */
const followKata = (app) => app.follow(() => app.api.get("/kata/news"));

async function routinesView(app) {
  await followKata(app);
  const { status, savings } = await app.api.get("/kata");
  const filter = () => FILTERS.find(({ id }) => id === app.route.query.show) ?? FILTERS[0];
  const why = status.enabled || status.calls
    ? "A routine is proposed once the same steps have recurred in three separate conversations."
    : "Kata records nothing until you turn it on. Then it looks for steps that your agent keeps repeating.";
  const list = paged({
    app,
    load: (page) => app.api.get("/kata/routines", { status: filter().status, ...page }),
    render: (routines) => h("ul.rows", routines.map(row)),
    nothing: () => empty("bolt", "No routines here", why),
  });

  async function discover() {
    const { candidates } = await app.api.post("/kata/discover");
    app.shell.done(`${count(candidates, "candidate awaits", "candidates await")} a decision.`);
    await list.reload();
  }

  function choose(show) {
    app.remember({ show });
    list.restart();
  }

  return h(
    "div.stack",
    pageHeader(
      ["Routines", status.enabled ? badge("Recording", "good") : badge("Not recording")],
      "Kata turns the tool calls that your agent repeats into one approved tool, with no model between the steps.",
      button(status.enabled ? "Stop recording" : "Start recording", () => switchRecording(app, status), { kind: !status.enabled && !status.calls && "primary" }),
      status.calls > 0 && button("Look for routines", discover, { kind: "primary", glyph: "search" }),
    ),
    savingsStats(savings),
    savings.read_ahead.runs > 0 && aheadStats(savings.read_ahead),
    h("div.toolbar", switcher("Which routines", FILTERS, filter().id, choose), h("span.muted.small", `${count(status.calls, "call")} recorded in ${count(status.conversations, "conversation")}`)),
    h("div.card", list),
    runsCard(app),
  );
}
return { effectBadge, readsAhead, aheadBadge, aheadStats, savingsStats, runsCard, followKata, routinesView };
})();

const $ui_views_routine_js = (() => {
// One routine's card: all that a person approves.

const { badge, button, card, checkbox, checkRow, digest, facts, field, stat, statusBadge, verdict } = $ui_lib_controls_js;
const { decide, reasonField } = $ui_lib_dialogs_js;
const { h } = $ui_lib_dom_js;
const { capital, count, number, when, words } = $ui_lib_format_js;
const { icon } = $ui_lib_icons_js;
const { value } = $ui_lib_text_js;
const { aheadBadge, aheadStats, effectBadge, followKata, readsAhead, runsCard, savingsStats } = $ui_views_routines_js;

const MEANINGS = {
  candidate: ["Waiting for your decision", "It cannot run until a person approves this exact version."],
  approved: ["Approved", "Your agent can call it as one tool."],
  suspended: ["Suspended", "It failed repeatedly, or lost tokens by reading ahead. Approving it again validates it again."],
  stale: ["Out of date", "One of its tools has changed, so it no longer runs."],
  retired: ["Retired", "It does not run. Approving it again validates it again."],
};

async function submitDecision(app, routine, verb, question, fields) {
  const submit = (form) => app.api.post(`/kata/routines/${routine.number}/${verb}`, fields(form));
  if (await decide(app, { ...question, submit })) await app.show();
}

function approve(app, routine) {
  const question = {
    title: "Approve this routine",
    lead: [value(routine.summary), " ", effectBadge(routine.effect)],
    body: [
      field("The tool's name", h("input.mono", { name: "name", value: routine.name, required: true, spellcheck: "false" })),
      digest(routine.digest),
      checkbox("I approve exactly the routine with this digest", { required: true, autofocus: true }),
    ],
    confirm: "Approve",
  };
  return submitDecision(app, routine, "approve", question, (form) => ({ ...form, digest: routine.digest }));
}

function approveAhead(app, routine) {
  const [first, ...later] = routine.steps;
  const question = {
    title: "Let this routine read ahead",
    lead: ["Whenever your agent makes the first step's call to ", h("strong.mono", value(first.tool)), ", Kata will make these reads unasked. The results go to the model, whether or not it would have asked for them."],
    body: [h("ol.rows", later.map(step)), digest(routine.digest), checkbox("I approve these reads, for the routine with this digest", { required: true, autofocus: true })],
    confirm: "Approve read-ahead",
  };
  return submitDecision(app, routine, "approve", question, ({ by }) => ({ by, digest: routine.digest, read_ahead: true }));
}

function stopAhead(app, routine) {
  const question = { title: "Stop reading ahead?", lead: "Your agent can still call the routine as a tool.", confirm: "Stop" };
  return submitDecision(app, routine, "approve", question, ({ by }) => ({ by, digest: routine.digest }));
}

function aheadCard(app, routine) {
  const { ahead, status, pays_ahead: pays } = routine;
  const on = readsAhead(routine);
  const offered = pays && !on && ["candidate", "approved", "suspended"].includes(status);
  const replay = [
    ["Replayed on", count(ahead.conversations, "conversation")],
    ["Needed", `${number(ahead.hits)} of ${count(ahead.reads, "read")}`],
    ["Net saving", `${count(ahead.requests_saved, "request")}, ${number(ahead.tokens_saved)} tokens`],
  ];
  return card(
    "Read-ahead",
    h(
      "div",
      facts(replay),
      h(
        "div.padded.stack.tight",
        h("p.muted.small", pays ? "Kata can make the later reads as soon as your agent makes the first call." : "Not offered: on your history it saves no tokens."),
        h("div.actions", offered && button("Read ahead…", () => approveAhead(app, routine)), on && button("Stop reading ahead…", () => stopAhead(app, routine))),
      ),
    ),
  );
}

function refuse(app, routine, verb, lead) {
  const question = { title: `${words(verb)} this routine?`, lead, body: reasonField("", { required: false }), confirm: words(verb), kind: "danger" };
  return submitDecision(app, routine, verb, question, ({ by, reason }) => ({ by, reason: reason.trim() || null }));
}

function standing(app, routine) {
  const { status, note, decided_by: by, decided_at: at } = routine;
  const [title, meaning] = MEANINGS[status] ?? [words(status), "It does not run."];
  const actions = [
    status === "candidate" && button("Reject…", () => refuse(app, routine, "reject", "A rejection is final: Kata will not propose it again.")),
    ["approved", "suspended", "stale"].includes(status) && button("Retire…", () => refuse(app, routine, "retire", "Your agent will no longer be able to call it.")),
    ["candidate", "suspended", "retired"].includes(status) && button("Approve…", () => approve(app, routine), { kind: "primary", key: "a" }),
  ];
  return verdict(status, title, [meaning, note && [" ", value(note)], by && [" Decided by ", value(by), ", ", when(at), "."]], actions);
}

function evidenceStats({ evidence }) {
  return h(
    "dl.stats",
    stat("Conversations", number(evidence.conversations), `${count(evidence.examples, "recorded run")} reproduced`),
    stat("Held-out fit", `${number(evidence.held_out_reproduced)} of ${number(evidence.held_out_tried)}`, "Rebuilt without each example"),
    stat("Confidence", `${Math.round(evidence.confidence * 100)}%`, `Of ${count(evidence.began, "run")} that began this way`),
    stat("Requests saved a run", number(evidence.requests_per_run), "The median of its examples"),
  );
}

function step({ number: position, tool, arguments: given, each, effect, reason, asks }) {
  const argument = ([name, origin]) => h("span.cell", h("span.muted", value(name)), h("code", value(origin)));
  return h(
    "li.row.top",
    h("span.number", position),
    h(
      "div.grow.stack.tight",
      h("div.actions", h("strong.mono", value(tool)), effectBadge(effect), asks && badge("Asks on every run", "accent"), each && h("span.muted", "for each ", h("code", value(each)))),
      h("div.cells", Object.entries(given).map(argument)),
      h("p.muted.small", value(capital(reason))),
    ),
  );
}

async function routineView(app, id) {
  await followKata(app);
  const [routine, { savings }] = await Promise.all([app.api.get(`/kata/routines/${id}`), app.api.get("/kata")]);
  const saved = savings.routines.find((one) => one.routine === routine.id);
  const inputs = Object.entries(routine.input_schema.properties ?? {}).map(([name, { type }]) => (type ? `${name}: ${type}` : name));
  const chips = (names) => (names.length ? h("span.chips", names.map((name) => h("code", value(name)))) : value(null));
  const passed = routine.checks.filter((check) => check.passed).length;
  return h(
    "div.stack",
    h(
      "header.stack.tight",
      h("p.crumbs", h("a", { href: "#/routines" }, "Routines"), icon("right"), `No. ${routine.number}`),
      h("h1", value(routine.name)),
      h("div.actions", statusBadge(routine.status), effectBadge(routine.effect), aheadBadge(routine), h("span.muted", `Version ${routine.version}, found `, when(routine.found_at))),
    ),
    standing(app, routine),
    evidenceStats(routine),
    saved?.runs > 0 && savingsStats(saved),
    saved?.read_ahead.runs > 0 && aheadStats(saved.read_ahead),
    h(
      "div.columns",
      h(
        "div.stack",
        card("Steps and data flow", h("ol.rows", routine.steps.map(step))),
        runsCard(app, routine.id),
        card(`Checks: ${passed} of ${routine.checks.length} passed`, h("ul.rows", routine.checks.map((check) => checkRow(check.passed, check.name, value(capital(check.detail)))))),
      ),
      h(
        "div.stack.rail",
        card("What it may do", facts([["Inputs", chips(inputs)], ["Tools", chips(routine.tools)], routine.replaces && ["Replaces", h("a", { href: `#/routines/${routine.replaces}` }, "An earlier version")]])),
        routine.ahead && aheadCard(app, routine),
        card("Digest", h("div.padded", digest(routine.digest))),
      ),
    ),
  );
}
return { routineView };
})();

const $ui_app_js = (() => {
// The app's state, its routes and its news. Views get it as `app`.
// A view is drawn from its route, the server and the drafts alone, and drawn again whenever the ledger moves.

const { createApi, queryString } = $ui_lib_api_js;
const { fill, h, redraw } = $ui_lib_dom_js;
const { Drafts } = $ui_lib_drafts_js;
const { json } = $ui_lib_format_js;
const { listenToKeys } = $ui_lib_keys_js;
const { failure, skeleton } = $ui_lib_loading_js;
const { preferences } = $ui_lib_places_js;
const { watchPresses } = $ui_lib_pointer_js;
const { createShell } = $ui_shell_js;
const { auditView } = $ui_views_audit_js;
const { connectView } = $ui_views_connect_js;
const { customersView } = $ui_views_customers_js;
const { databaseView } = $ui_views_database_js;
const { duplicatesView } = $ui_views_duplicates_js;
const { guestsView } = $ui_views_guests_js;
const { planView } = $ui_views_plan_page_js;
const { plansView } = $ui_views_plans_js;
const { routineView } = $ui_views_routine_js;
const { routinesView } = $ui_views_routines_js;
const { walkthroughView } = $ui_views_walkthrough_js;
const { notFoundView, welcomeView } = $ui_views_welcome_js;

const POLL_MS = 2000;

// A view is an async function of the app, and of the id in its route if it has one.
const ROUTES = new Map([
  ["welcome", { title: "Welcome", view: welcomeView }],
  ["connect", { title: "Connect a database", view: connectView }],
  ["walkthrough", { title: "Walkthrough", view: walkthroughView, ofSource: true }],
  ["duplicates", { title: "Duplicates", view: duplicatesView, ofSource: true }],
  ["customers", { title: "Customers", view: customersView, ofSource: true }],
  ["guests", { title: "Guest orders", view: guestsView, ofSource: true }],
  ["database", { title: "Database", view: databaseView, ofSource: true }],
  ["plans", { title: "Plans", view: plansView, item: planView }],
  ["routines", { title: "Routines", view: routinesView, item: routineView }],
  ["audit", { title: "Audit trail", view: auditView }],
]);

function parseRoute(text) {
  const [, section, id, search] = /^\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(text);
  return { section, id, query: Object.fromEntries(new URLSearchParams(search)) };
}

class App {
  overview = null;
  route = parseRoute("");
  preferences = preferences();
  /** How many times the person has pressed, clicked or typed. */
  inputs = 0;
  /** The count of `inputs` when the person last left a view. */
  leftAt = null;
  #scratch = new Map();
  #listeners = [];
  #followed = null;
  /** The ledger's position when the view was last brought up to date. */
  #shownAt = null;
  #draftsAt = null;
  #drawing = 0;
  #asked = 0;
  #answered = 0;

  constructor(host) {
    this.host = host;
    this.root = h("div.app");
    this.shell = createShell(this);
    this.api = createApi(host.request, this.shell.showStage);
    this.drafts = new Drafts(this.api, this.shell.showUnsaved);
  }

  /** Whether a view is on its way. What is on screen is then no longer the route's, and takes no keys or clicks. */
  get isLoading() {
    return Boolean(this.shell.main.ariaBusy);
  }

  /** On a shared ledger, the role that the app was started with. Otherwise the name that was typed, if any. */
  get reviewer() {
    return this.overview?.role ?? this.preferences.get("reviewer");
  }

  setReviewer(name) {
    this.preferences.set("reviewer", name);
    this.shell.update();
  }

  /** The database being worked on: the last one chosen, or else the first. */
  get source() {
    const sources = this.overview?.sources ?? [];
    return sources.find(({ name }) => name === this.preferences.get("source")) ?? sources[0];
  }

  /** A Map that outlives a view, but not the page. A person's choices belong in `drafts`. */
  draft(name) {
    if (!this.#scratch.has(name)) this.#scratch.set(name, new Map());
    return this.#scratch.get(name);
  }

  go(path, query = {}) {
    this.leftAt = this.inputs;
    this.host.location.write(path + queryString(query));
    return this.show();
  }

  /** Puts a view's state into its link, without drawing it again. */
  remember(changes) {
    const { section, id, query } = this.route;
    Object.assign(query, changes);
    this.host.location.write(`/${section}${id && `/${id}`}${queryString(query)}`, true);
  }

  /** Until the next view is shown, `listener` hears when the ledger has moved, and the view is not drawn again. */
  onNews(listener) {
    this.#listeners.push(listener);
  }

  /** Until the next view is shown, this one is drawn again whenever `read` resolves to something new. */
  async follow(read) {
    const followed = (this.#followed = { read });
    followed.seen = json(await read());
  }

  async show() {
    const route = (this.route = parseRoute(this.host.location.read()));
    const turn = ++this.#drawing;
    this.shell.main.ariaBusy = "true";
    const slow = setTimeout(() => turn === this.#drawing && fill(this.shell.main, h("div.card", skeleton())), 150);
    const content = await this.#render(route).catch((error) => this.#failed(error));
    clearTimeout(slow);
    if (turn !== this.#drawing) return;
    this.shell.main.ariaBusy = null;
    this.shell.present(content, ROUTES.get(route.section)?.title);
  }

  /** Draws the view again where it stands, keeping the scroll position and the focus. */
  async redraw() {
    if (this.isLoading) return;
    const [turn, inputs] = [++this.#drawing, this.inputs];
    const content = await this.#render(this.route).catch((error) => this.#failed(error));
    await Promise.all([...(content?.querySelectorAll(".region") ?? [])].map((region) => region.loaded));
    if (turn !== this.#drawing) return;
    // The person has acted on the old drawing meanwhile, and the new one may not show that.
    if (inputs !== this.inputs) return this.redraw();
    redraw(this.shell.main, content);
    this.shell.main.classList.add("redrawn");
  }

  #failed(error) {
    // If the server could not be reached, its next answer is news.
    if (error.code === "unreachable") this.#shownAt = null;
    return h("div.card", failure(error, () => this.show()));
  }

  /** Back closes the top dialog. `stayed` says that it only took the step which a dialog had added. */
  wentBack(stayed) {
    const dialogs = [...this.root.querySelectorAll("dialog[open]")];
    if (!stayed) {
      this.leftAt = this.inputs;
      for (const dialog of dialogs) dialog.close();
      this.show();
    } else if (dialogs.length) {
      dialogs.pop().close();
      if (dialogs.length) this.host.location.hold();
    } else {
      history.back();
    }
  }

  async #render(route) {
    await this.refresh();
    if (route !== this.route) return null;
    this.#listeners = [];
    this.#followed = null;
    this.drafts.leaveView();
    this.#shownAt = this.overview.position;
    route.section ||= this.source ? "duplicates" : "welcome";
    const entry = ROUTES.get(route.section);
    if (entry?.ofSource && this.source) {
      const name = route.query.source ?? this.source.name;
      if (!this.overview.sources.some((source) => source.name === name)) return notFoundView(this, name);
      this.preferences.set("source", name);
      this.remember({ source: name });
    }
    this.shell.update();
    if (!entry) return notFoundView(this);
    if (entry.ofSource && !this.source) return welcomeView(this);
    return route.id && entry.item ? entry.item(this, encodeURIComponent(route.id)) : entry.view(this);
  }

  /** Reads the overview, and announces any plan that was proposed elsewhere. */
  async refresh() {
    const turn = ++this.#asked;
    const overview = await this.api.get("/overview", { by: this.reviewer });
    // Answers can overtake each other, and an older one must not replace a newer.
    if (turn < this.#answered) return;
    this.#answered = turn;
    const before = this.overview;
    this.overview = overview;
    if (JSON.stringify({ ...overview, drafts: null }) === JSON.stringify({ ...before, drafts: null })) return;
    this.shell.update();
    if (!before) return;
    // A revision has its proposer's face, whoever made it.
    const latest = before.recent[0]?.created_at ?? "";
    const proposed = overview.recent.find((plan) => plan.created_at > latest && !plan.parent && plan.face !== "web");
    if (proposed) this.shell.announcePlan(proposed);
  }

  /** Brings the drafts and the view up to date with the ledger. */
  async #catchUp() {
    await this.refresh();
    const { position, drafts } = this.overview;
    await this.drafts.saved().catch(() => {});
    if (drafts !== this.#draftsAt) {
      this.#draftsAt = drafts;
      await this.drafts.refresh().catch(() => (this.#draftsAt = null));
    }
    const followed = this.#followed;
    if (followed?.seen && followed.seen !== json(await followed.read()) && followed === this.#followed) this.#shownAt = null;
    if (this.isLoading || position === this.#shownAt || position !== this.overview.position) return;
    this.#shownAt = position;
    if (this.#listeners.length) for (const listener of this.#listeners) listener();
    else this.redraw();
  }

  async watch(signal) {
    const poll = async () => {
      if (!document.hidden && !signal.aborted) this.shell.showConnection(await this.#catchUp().catch((error) => error));
    };
    document.addEventListener("visibilitychange", poll, { signal });
    while (!signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      await poll();
    }
  }
}

/**
 * Shows the app in `container`, and returns what takes it down again. The host gives
 * `request(path, { method, body })`, a `location` from places.js, and perhaps `prefersDark()`.
 */
function mount(container, host) {
  const life = new AbortController();
  const clicked = watchPresses(life.signal);
  // Whatever is drawn unasked is drawn for an answer of the server, so it is the answers that wait.
  const app = new App({ ...host, request: (path, options) => host.request(path, options).finally(clicked) });
  container.append(app.root);
  app.root.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    app.go(link.getAttribute("href").slice(1));
  });
  for (const type of ["keydown", "pointerdown", "click", "input"]) document.addEventListener(type, () => app.inputs++, { capture: true, signal: life.signal });
  host.location.listen((stayed) => app.wentBack(stayed), life.signal);
  listenToKeys(app, life.signal);
  app.shell.update();
  app.show();
  app.watch(life.signal);
  return () => {
    life.abort();
    app.root.remove();
  };
}
return { mount };
})();

const $ui_embed_js = (() => {
// The app inside a React host, in a shadow root, so that neither side's styles reach the other.

const { mount } = $ui_app_js;

// Both hosts have many themes and no common way to name them, but light text means a dark one.
function hasLightText(element) {
  const pixel = document.createElement("canvas").getContext("2d");
  pixel.fillStyle = getComputedStyle(element).color;
  pixel.fillRect(0, 0, 1, 1);
  const [red, green, blue] = pixel.getImageData(0, 0, 1, 1).data;
  return 0.3 * red + 0.6 * green + 0.1 * blue > 128;
}

const MARGIN = 32;

// Without a height the host's page would scroll instead of the app, and nothing could stick to the app's edges.
function fillWindow(element, signal) {
  const fit = () => (element.style.height = `calc(100dvh - ${Math.max(0, element.getBoundingClientRect().top) + MARGIN}px)`);
  fit();
  window.addEventListener("resize", fit, { signal });
}

/** A component for the host's own React. `host` is as for `mount`, and says if it `givesNoHeight`. */
function embedded(React, styles, host) {
  return function Rehearsal() {
    const frame = React.useRef(null);
    React.useEffect(() => {
      const element = frame.current;
      const shadow = element.shadowRoot ?? element.attachShadow({ mode: "open" });
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(styles);
      shadow.adoptedStyleSheets = [sheet];
      const life = new AbortController();
      if (host.givesNoHeight) fillWindow(element, life.signal);
      const unmount = mount(shadow, { ...host, prefersDark: () => hasLightText(element) });
      return () => {
        life.abort();
        unmount();
      };
    }, []);
    return React.createElement("div", { ref: frame });
  };
}
return { embedded };
})();

const $ui_styles_index_css = [
"/* Colours, type and layout helpers. Sizes are in px, because each host sets its own root font size. */",
"",
":host {",
"  display: block;",
"  flex: auto;",
"  height: 100%;",
"  min-width: 0;",
"  min-height: 0;",
"}",
"",
".standalone {",
"  margin: 0;",
"}",
"",
".app {",
"  --page: light-dark(#f7f7fb, #09090f);",
"  --card: light-dark(#fff, #12121b);",
"  --raised: light-dark(#fff, #1b1b27);",
"  --sunken: light-dark(#f5f5fa, #0d0d15);",
"  --hover: light-dark(#f3f3f9, #1a1a26);",
"  --line: light-dark(#e7e7f0, #23232f);",
"  --strong-line: light-dark(#d3d3e0, #353546);",
"  --text: light-dark(#16161f, #ededf5);",
"  --muted: light-dark(#5c5c70, #a0a0b5);",
"  --accent: light-dark(#5140d8, #a9a0ff);",
"  --good: light-dark(#0a6c47, #5fdca4);",
"  --warn: light-dark(#855000, #f5c261);",
"  --bad: light-dark(#b81f3b, #ff909f);",
"  --solid: #5b4be6;",
"  --glow: light-dark(#7c6cff26, #6d5cff38);",
"  --highlight: inset 0 1px 0 light-dark(#fff, #ffffff0a);",
"  --shadow: var(--highlight), 0 1px 2px light-dark(#1a1a400a, #0006), 0 8px 24px -12px light-dark(#1a1a401a, #0009);",
"  --lifted: var(--highlight), 0 2px 6px light-dark(#1a1a4014, #0008), 0 24px 60px -16px light-dark(#1a1a4047, #000);",
"  --mono: \"JetBrains Mono\", ui-monospace, \"SF Mono\", Menlo, Consolas, \"Liberation Mono\", monospace;",
"  --gutter: 28px;",
"",
"  all: initial;",
"  display: block;",
"  container: app / inline-size;",
"  min-height: 100vh;",
"  color-scheme: light dark;",
"  color: var(--text);",
"  background:",
"    radial-gradient(760px 340px at 28% -60px, var(--glow), transparent) no-repeat local,",
"    radial-gradient(620px 280px at 82% -80px, light-dark(#38bdf81f, #22b8f01f), transparent) no-repeat local,",
"    var(--page);",
"  /* Not system-ui, which on many Linux desktops is the much wider DejaVu Sans. */",
"  font: 14px/1.5 Inter, \"Inter Variable\", -apple-system, BlinkMacSystemFont, \"Segoe UI\", Roboto, \"Noto Sans\", Arial, sans-serif;",
"  letter-spacing: -0.006em;",
"  -webkit-font-smoothing: antialiased;",
"",
"  &[data-theme=\"light\"] { color-scheme: light; }",
"  &[data-theme=\"dark\"] { color-scheme: dark; }",
"}",
"",
":host .app {",
"  height: 100%;",
"  min-height: 0;",
"  overflow-y: auto;",
"  position: relative;",
"  border-radius: 10px;",
"}",
"",
"*, ::before, ::after { box-sizing: border-box; }",
"[hidden] { display: none !important; }",
"h1, h2, h3, p, ul, ol, dl, dd, pre { margin: 0; padding: 0; }",
"ul, ol { list-style: none; }",
"h1 { font-size: 26px; font-weight: 650; line-height: 1.25; letter-spacing: -0.025em; overflow-wrap: anywhere; }",
"h2, h3 { font-size: 15px; font-weight: 600; letter-spacing: -0.012em; }",
"strong { font-weight: 580; }",
"small { display: block; }",
"small, .small { font-size: 12.5px; }",
"a { color: var(--accent); text-underline-offset: 3px; text-decoration-thickness: 1px; }",
"button, input, select, textarea { font: inherit; color: inherit; letter-spacing: inherit; }",
"button, summary, label:has(input[type=\"radio\"], input[type=\"checkbox\"]) { cursor: pointer; }",
"code, pre, .mono { font-family: var(--mono); font-size: 12.5px; letter-spacing: 0; overflow-wrap: anywhere; }",
"code { padding: 1px 6px; border: 1px solid var(--line); border-radius: 6px; background: var(--sunken); font-size: 12px; font-weight: 400; }",
"",
"pre, code.block {",
"  display: block;",
"  max-height: 220px;",
"  padding: 10px 12px;",
"  overflow: auto;",
"  border: 1px solid var(--line);",
"  border-radius: 10px;",
"  background: var(--sunken);",
"  white-space: pre-wrap;",
"}",
"",
"code.block { max-height: none; }",
"",
":focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }",
"[data-row] { scroll-margin: 96px; }",
"",
".icon {",
"  flex: none;",
"  width: 16px;",
"  height: 16px;",
"  fill: none;",
"  stroke: currentColor;",
"  stroke-width: 1.9;",
"  stroke-linecap: round;",
"  stroke-linejoin: round;",
"}",
"",
"/* A tone colours whatever part carries it. Fills use its brighter tint: thinned out, the text's colour is muddy. */",
".plain { --tone: var(--muted); --tint: #8888a4; }",
".accent { --tone: var(--accent); --tint: #7c6cff; }",
".good { --tone: var(--good); --tint: #14c484; }",
".warn { --tone: var(--warn); --tint: #ffae1a; }",
".bad { --tone: var(--bad); --tint: #ff476a; }",
".tone { display: inline-flex; align-items: center; gap: 4px; color: var(--tone); }",
"",
".muted { color: var(--muted); }",
".muted strong { color: var(--text); font-weight: 500; }",
".lead { margin-top: 4px; color: var(--muted); font-size: 14.5px; }",
".eyebrow { color: var(--muted); font-size: 11.5px; letter-spacing: 0.06em; text-transform: uppercase; }",
".clip { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }",
".clip .value { white-space: inherit; }",
".unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }",
"",
".stack { display: flex; flex-direction: column; gap: 16px; min-width: 0; }",
".stack.tight { gap: 8px; }",
".stack > div:empty, .stack:empty, .actions:empty { display: none; }",
".grow { flex: 1; min-width: 0; }",
".padded { padding: 16px 18px; }",
".actions, .chips, .toolbar { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; }",
".chips { gap: 6px; }",
".toolbar { justify-content: space-between; }",
".narrow { max-width: 640px; margin-inline: auto; }",
".columns { display: grid; grid-template-columns: minmax(0, 1fr) 288px; gap: 20px; align-items: start; margin-top: 4px; }",
".rail { gap: 12px; }",
".pairs { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(260px, 100%), 1fr)); gap: 14px 20px; align-items: start; }",
".aside { white-space: nowrap; }",
"",
"@container app (width >= 940px) {",
"  .rail { position: sticky; top: 76px; }",
"}",
"",
"@container app (width < 940px) {",
"  .columns { grid-template-columns: minmax(0, 1fr); }",
"}",
"",
"@container app (width < 640px) {",
"  .app > * { --gutter: 14px; }",
"  h1 { font-size: 21px; }",
"}",
"",
"@keyframes rise { from { opacity: 0; translate: 0 6px; } }",
"@keyframes appear { from { opacity: 0; } }",
"@keyframes spin { to { rotate: 1turn; } }",
"@keyframes shimmer { to { background-position: -200% 0; } }",
"",
"@media (prefers-reduced-motion: reduce) {",
"  *, ::before, ::after, ::backdrop { animation: none !important; transition: none !important; }",
"}",
"/* The top bar, the page, and what floats above it. */",
"",
".bar {",
"  position: sticky;",
"  top: 0;",
"  z-index: 3;",
"  border-bottom: 1px solid var(--line);",
"  background: color-mix(in srgb, var(--page) 72%, transparent);",
"  backdrop-filter: blur(16px) saturate(1.4);",
"}",
"",
".bar-content, .warnings, .page { max-width: 1240px; margin-inline: auto; padding-inline: var(--gutter); }",
".bar-content { display: flex; align-items: center; gap: 0 14px; min-height: 56px; }",
".warnings .notice { margin-bottom: 10px; align-items: center; }",
".page { padding-block: 28px 56px; outline: none; }",
".page[aria-busy] { pointer-events: none; }",
".page:not(.redrawn) > * { animation: rise 0.22s ease-out; }",
"",
".brand { display: flex; align-items: center; gap: 9px; color: inherit; font-size: 15px; font-weight: 650; letter-spacing: -0.02em; text-decoration: none; }",
"",
".logo {",
"  display: grid;",
"  place-items: center;",
"  width: 28px;",
"  height: 28px;",
"  border-radius: 8px;",
"  color: #fff;",
"  background: linear-gradient(135deg, #8b7bff, #4636d6);",
"  box-shadow: inset 0 1px 0 #fff5, 0 4px 14px -3px #5b4be6aa;",
"",
"  .icon { stroke-width: 2.3; }",
"}",
"",
".picker {",
"  position: relative;",
"  min-width: 0;",
"",
"  .icon { position: absolute; top: 8px; left: 9px; color: var(--muted); pointer-events: none; }",
"  select { field-sizing: content; max-width: 180px; min-height: 32px; padding-block: 0; padding-left: 31px; background-color: var(--card); font-weight: 500; text-overflow: ellipsis; }",
"}",
"",
".bar nav {",
"  display: flex;",
"  flex: 1;",
"  gap: 2px;",
"  padding: 4px;",
"  overflow-x: auto;",
"  scrollbar-width: none;",
"",
"  a { display: flex; align-items: center; gap: 6px; padding: 6px 11px; border-radius: 8px; color: var(--muted); font-weight: 500; text-decoration: none; white-space: nowrap; transition: color 0.15s, background 0.15s; }",
"  a:hover { color: var(--text); }",
"  a[aria-current] { color: var(--text); background: light-dark(#16164010, #ffffff14); }",
"}",
"",
".tools { flex-wrap: nowrap; gap: 2px; margin-left: auto; }",
".tools .name { max-width: 130px; overflow: hidden; text-overflow: ellipsis; }",
"",
".page-header {",
"  display: flex;",
"  flex-wrap: wrap;",
"  align-items: flex-end;",
"  justify-content: space-between;",
"  gap: 12px 24px;",
"  margin-bottom: 4px;",
"",
"  > :first-child { flex: 1 1 320px; min-width: 0; }",
"  h1 { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 12px; }",
"}",
"",
".crumbs { display: flex; align-items: center; gap: 4px; color: var(--muted); font-size: 13px; }",
".crumbs a { color: inherit; text-decoration: none; }",
".crumbs a:hover { color: var(--text); }",
".crumbs .icon { width: 13px; }",
"",
".toasts { position: fixed; right: 20px; bottom: 20px; z-index: 5; display: grid; justify-items: end; gap: 8px; max-width: min(440px, 100% - 40px); }",
".app:has(.tray:not([hidden])) .toasts { bottom: 84px; }",
".app:has(dialog) .progress { display: none; }",
"",
".toast, .tray {",
"  display: flex;",
"  align-items: center;",
"  gap: 10px;",
"  min-height: 50px;",
"  padding: 8px 8px 8px 16px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 14px;",
"  background: var(--raised);",
"  box-shadow: var(--lifted);",
"  animation: rise 0.2s ease-out;",
"}",
"",
".progress { padding-right: 18px; font-weight: 500; }",
".tray { position: sticky; bottom: 18px; z-index: 2; flex-wrap: wrap; justify-content: center; align-self: center; }",
"",
"dialog {",
"  width: min(500px, 100% - 24px);",
"  max-width: none;",
"  padding: 24px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 18px;",
"  color: inherit;",
"  background: radial-gradient(420px 140px at 20% -40px, var(--glow), transparent) var(--card);",
"  box-shadow: var(--lifted);",
"  animation: rise 0.18s ease-out;",
"",
"  &.wide { width: min(760px, 100% - 24px); }",
"  /* A long form scrolls under its buttons. */",
"  &.wide { padding-bottom: 0; scroll-padding-bottom: 80px; }",
"  &.wide footer.actions { position: sticky; bottom: 0; z-index: 2; padding-block: 12px 20px; background: var(--card); }",
"  &::backdrop { background: #08081080; backdrop-filter: blur(3px); animation: appear 0.18s; }",
"  h2 { margin-bottom: 4px; font-size: 18px; letter-spacing: -0.02em; }",
"  .card { box-shadow: none; }",
"  .survivor kbd { display: none; }",
"  .digest { grid-template-columns: repeat(4, auto); font-size: 14px; }",
"}",
"",
".shortcuts {",
"  display: grid;",
"  grid-template-columns: repeat(auto-fit, minmax(240px, 1fr));",
"  gap: 20px 40px;",
"",
"  li { display: flex; align-items: center; gap: 4px; padding-top: 8px; }",
"}",
"",
"@container app (width < 1020px) {",
"  .bar-content { flex-wrap: wrap; padding-top: 10px; }",
"  .bar nav { flex-basis: 100%; order: 1; margin: 4px -8px; }",
"}",
"",
"@container app (width < 640px) {",
"  .bar { position: static; }",
"  .bar-content { column-gap: 10px; }",
"  .bar nav { flex-wrap: wrap; gap: 0; }",
"  .bar nav a { padding-inline: 6px; font-size: 13px; }",
"  .brand:has(+ .picker) > :last-child, .tools .keyboard { display: none; }",
"  .tools .name { max-width: 70px; }",
"  .picker select { max-width: 140px; }",
"  .page { padding-top: 18px; }",
"  .tray { gap: 4px; padding-left: 12px; }",
"}",
"/* Buttons, fields, badges and cards. */",
"",
".button {",
"  position: relative;",
"  display: inline-flex;",
"  align-items: center;",
"  justify-content: center;",
"  gap: 7px;",
"  min-height: 34px;",
"  padding: 0 13px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 9px;",
"  color: var(--text);",
"  background: var(--raised);",
"  box-shadow: var(--highlight), 0 1px 2px #0000000d;",
"  font-size: 13.5px;",
"  font-weight: 540;",
"  text-decoration: none;",
"  white-space: nowrap;",
"  transition: background 0.15s, box-shadow 0.15s, translate 0.1s;",
"",
"  &:hover { background: light-dark(#f5f5fa, #242433); }",
"  &:active { translate: 0 1px; }",
"  &:disabled { opacity: 0.45; pointer-events: none; }",
"  &.small { min-height: 28px; padding: 0 10px; border-radius: 8px; font-size: 12.5px; }",
"  &.square { width: 34px; padding: 0; }",
"  &.square.small { width: 28px; }",
"  &.quiet { border-color: transparent; color: var(--muted); background: none; box-shadow: none; }",
"  &.quiet:hover { color: var(--text); background: var(--hover); }",
"  &.quiet.bad { color: var(--bad); }",
"  &[aria-pressed=\"true\"] { border-color: var(--accent); color: var(--accent); }",
"  &.danger { --solid: #c9263f; }",
"",
"  &.primary, &.danger {",
"    border-color: color-mix(in srgb, var(--solid), #000 12%);",
"    color: #fff;",
"    background: linear-gradient(#ffffff1c, #fff0) var(--solid);",
"    box-shadow: inset 0 1px 0 #ffffff38, 0 6px 18px -6px var(--solid);",
"",
"    &:hover { box-shadow: inset 0 1px 0 #ffffff38, 0 6px 24px -3px var(--solid); }",
"    kbd { border-color: #fff4; color: #fff; background: #0002; }",
"  }",
"",
"  kbd { margin-right: -4px; }",
"}",
"",
"/* A button that waits on a dialog is not the one at work. */",
".app:not(:has(dialog)) .button[aria-busy], dialog .button[aria-busy] {",
"  cursor: progress;",
"",
"  .icon { display: none; }",
"  &::before { content: \"\"; }",
"}",
"",
".spinner, .button[aria-busy]::before {",
"  flex: none;",
"  width: 15px;",
"  height: 15px;",
"  border: 2px solid;",
"  border-right-color: transparent;",
"  border-radius: 50%;",
"  animation: spin 0.7s linear infinite;",
"}",
"",
".spinner { color: var(--accent); }",
"",
"kbd {",
"  display: inline-grid;",
"  flex: none;",
"  place-items: center;",
"  min-width: 19px;",
"  height: 19px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 5px;",
"  color: var(--muted);",
"  background: var(--sunken);",
"  font: 500 11px/1 var(--mono);",
"}",
"",
".field { display: grid; gap: 6px; }",
".field > :first-child { font-weight: 540; }",
".check { display: flex; align-items: center; gap: 10px; }",
"",
"input:not([type=\"radio\"], [type=\"checkbox\"]), select, textarea {",
"  width: 100%;",
"  min-height: 38px;",
"  padding: 7px 11px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 9px;",
"  background-color: var(--sunken);",
"",
"  &::placeholder { color: var(--muted); opacity: 0.75; }",
"  &:focus-visible { border-color: var(--accent); outline: 3px solid color-mix(in srgb, var(--accent) 28%, transparent); outline-offset: 0; }",
"}",
"",
"textarea { resize: vertical; }",
"",
"select {",
"  padding-right: 28px;",
"  appearance: none;",
"  background-image: linear-gradient(45deg, transparent 50%, var(--muted) 50%), linear-gradient(135deg, var(--muted) 50%, transparent 50%);",
"  background-position: right 15px top 52%, right 11px top 52%;",
"  background-size: 4px 4px;",
"  background-repeat: no-repeat;",
"}",
"",
"input[type=\"radio\"], input[type=\"checkbox\"] { flex: none; width: 16px; height: 16px; margin: 0; vertical-align: middle; }",
"",
"@media (forced-colors: none) {",
"  input[type=\"radio\"], input[type=\"checkbox\"] {",
"    display: inline-grid;",
"    place-content: center;",
"    appearance: none;",
"    border: 1.5px solid light-dark(#8b8ba0, #6a6a82);",
"    border-radius: 5px;",
"    background: var(--card);",
"    cursor: pointer;",
"    transition: background 0.12s, border-color 0.12s;",
"",
"    &:checked { border-color: var(--solid); background: var(--solid); }",
"    &:disabled { opacity: 0.35; cursor: default; }",
"  }",
"",
"  input[type=\"radio\"] { border-radius: 50%; }",
"  input[type=\"radio\"]:checked::before { content: \"\"; width: 6px; height: 6px; border-radius: 50%; background: #fff; }",
"  input[type=\"checkbox\"]:checked::before { content: \"\"; width: 5px; height: 9px; margin-top: -2px; border: solid #fff; border-width: 0 2px 2px 0; rotate: 45deg; }",
"}",
"",
".search {",
"  position: relative;",
"  flex: 0 1 300px;",
"",
"  .icon { position: absolute; top: 11px; left: 11px; color: var(--muted); }",
"  input[type=\"search\"] { padding-left: 34px; background: var(--card); }",
"}",
"",
".tokens {",
"  display: flex;",
"  flex-wrap: wrap;",
"  align-items: center;",
"  gap: 4px;",
"  min-height: 38px;",
"  padding: 4px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 9px;",
"  background: var(--sunken);",
"",
"  select { flex: 1 1 130px; width: 0; min-height: 28px; padding-block: 0; padding-left: 7px; border: 0; color: var(--muted); font-size: 13px; }",
"}",
"",
".token { display: inline-flex; align-items: center; max-width: 100%; padding-left: 8px; border: 1px solid var(--strong-line); border-radius: 7px; background: var(--raised); font-size: 13px; }",
".token .button.square { width: 24px; min-height: 24px; }",
".token .icon { width: 12px; }",
"",
"summary { display: flex; align-items: center; gap: 10px; color: var(--muted); font-weight: 500; list-style: none; }",
"summary::-webkit-details-marker { display: none; }",
"summary::after { content: \"\"; flex: none; width: 6px; height: 6px; border: solid var(--muted); border-width: 0 1.5px 1.5px 0; rotate: -45deg; transition: rotate 0.15s; }",
"details[open] > summary::after { rotate: 45deg; }",
"details[open] > summary + :is(.stack, .pairs) { margin-top: 16px; }",
"details[open] > summary + .chips { margin-top: 8px; }",
"details.card > summary { justify-content: space-between; padding: 12px 18px; }",
"",
".segments, .tabs, .filters {",
"  display: flex;",
"  max-width: 100%;",
"",
"  button { display: flex; align-items: center; gap: 6px; border: 0; color: var(--muted); background: none; font-size: 13.5px; font-weight: 520; white-space: nowrap; outline-offset: -2px; transition: color 0.15s; }",
"  button:hover, button[aria-pressed=\"true\"] { color: var(--text); }",
"}",
"",
".segments {",
"  padding: 3px;",
"  overflow-x: auto;",
"  border: 1px solid var(--line);",
"  border-radius: 11px;",
"  background: light-dark(#eeeef5, #0d0d15);",
"",
"  button { padding: 5px 12px; border-radius: 8px; }",
"  button[aria-pressed=\"true\"] { background: light-dark(#fff, #242433); box-shadow: var(--highlight), 0 1px 3px #0002; }",
"}",
"",
".tabs {",
"  gap: 22px;",
"  overflow-x: auto;",
"  box-shadow: inset 0 -1px var(--strong-line);",
"",
"  button { padding: 8px 1px 11px; }",
"  button[aria-pressed=\"true\"] { box-shadow: inset 0 -2px var(--accent); }",
"}",
"",
".filters {",
"  flex-wrap: wrap;",
"  gap: 6px;",
"",
"  button { padding: 3px 11px; border: 1px solid var(--line); border-radius: 99px; background: var(--card); font-size: 13px; white-space: pre; }",
"  button[aria-pressed=\"true\"] { border-color: var(--accent); }",
"  .tally { padding: 0; min-width: 0; background: none; }",
"}",
"",
".tally {",
"  min-width: 19px;",
"  padding: 0 6px;",
"  border-radius: 99px;",
"  color: var(--muted);",
"  background: light-dark(#e9e9f2, #23232f);",
"  font-size: 11.5px;",
"  font-weight: 600;",
"  line-height: 19px;",
"  text-align: center;",
"",
"  &.accent { color: #fff; background: var(--solid); }",
"}",
"",
".badge, .emblem, .notice {",
"  border: 1px solid color-mix(in srgb, var(--tint) 30%, transparent);",
"  background: color-mix(in srgb, var(--tint) 11%, var(--card));",
"}",
"",
".badge {",
"  display: inline-flex;",
"  flex: none;",
"  align-items: center;",
"  gap: 4px;",
"  padding: 0 9px;",
"  border-radius: 99px;",
"  color: var(--tone);",
"  font-size: 12px;",
"  font-weight: 560;",
"  line-height: 21px;",
"  letter-spacing: 0;",
"  white-space: nowrap;",
"",
"  .icon { width: 13px; height: 13px; margin-left: -2px; stroke-width: 2.2; }",
"}",
"",
".emblem { display: grid; flex: none; place-items: center; width: 34px; height: 34px; border-radius: 10px; color: var(--tone); }",
".emblem .icon { width: 18px; height: 18px; }",
"",
".avatar {",
"  display: grid;",
"  flex: none;",
"  place-items: center;",
"  width: 32px;",
"  height: 32px;",
"  border-radius: 50%;",
"  color: light-dark(oklch(0.4 0.12 var(--hue)), oklch(0.9 0.07 var(--hue)));",
"  background: light-dark(oklch(0.93 0.045 var(--hue)), oklch(0.33 0.07 var(--hue)));",
"  box-shadow: inset 0 0 0 1px light-dark(#0000000d, #ffffff14);",
"  font-size: 11.5px;",
"  font-weight: 620;",
"}",
"",
".person { display: flex; align-items: center; gap: 12px; }",
".person .avatar { width: 40px; height: 40px; font-size: 14px; }",
"",
".number {",
"  display: grid;",
"  flex: none;",
"  place-items: center;",
"  width: 22px;",
"  height: 22px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 50%;",
"  color: var(--muted);",
"  font-size: 11.5px;",
"  font-weight: 600;",
"",
"  .icon { width: 12px; stroke-width: 3; }",
"}",
"",
".notice {",
"  display: flex;",
"  gap: 10px;",
"  padding: 11px 14px;",
"  border-radius: 12px;",
"  font-size: 13.5px;",
"",
"  > .icon { height: 20px; color: var(--tone); }",
"  > div { flex: 1; min-width: 0; }",
"  summary { color: inherit; font-weight: 580; }",
"  .skeleton { height: 20px; padding: 4px 0; overflow: hidden; }",
"}",
"",
".card, .stats { min-width: 0; overflow: clip; border: 1px solid var(--line); border-radius: 14px; background: var(--card); box-shadow: var(--shadow); }",
".card-header, .card-footer { display: flex; align-items: center; gap: 8px; padding: 8px 12px 8px 18px; }",
".card-header { min-height: 46px; border-bottom: 1px solid var(--line); }",
".card-header h2 { flex: 1; font-size: 14px; }",
".card-header > .icon { color: var(--muted); }",
".card-footer { flex-wrap: wrap; padding: 12px 18px; border-top: 1px solid var(--line); background: var(--sunken); }",
"",
".empty {",
"  display: grid;",
"  justify-items: center;",
"  gap: 6px;",
"  padding: 56px 24px;",
"  background: radial-gradient(260px 130px at 50% 70px, color-mix(in srgb, var(--glow) 60%, transparent), transparent);",
"  text-align: center;",
"",
"  .emblem { width: 46px; height: 46px; margin-bottom: 10px; border-radius: 14px; }",
"  .emblem .icon { width: 22px; height: 22px; }",
"  h2 { font-size: 16px; }",
"  p { max-width: 460px; }",
"  .actions { margin-top: 12px; }",
"}",
"",
".region { scroll-margin: 140px; transition: opacity 0.15s 0.2s; }",
".region[aria-busy]:not(:has(> .skeleton)) { opacity: 0.55; }",
"",
".skeleton {",
"  display: grid;",
"  gap: 26px;",
"  padding: 24px 18px;",
"  animation: appear 0.2s 0.1s backwards;",
"",
"  i { display: block; width: 38%; height: 12px; border-radius: 6px; background: linear-gradient(90deg, var(--line) 30%, var(--hover), var(--line) 70%) 0 0 / 200%; animation: shimmer 1.4s linear infinite; }",
"  i + i { width: 72%; height: 9px; margin-top: 10px; }",
"  :nth-child(even) > i { scale: 0.8 1; transform-origin: left; }",
"}",
"",
".pager { display: flex; align-items: center; justify-content: flex-end; gap: 6px; padding-top: 12px; font-variant-numeric: tabular-nums; }",
".pager span { margin-right: 6px; font-size: 13px; }",
".card .pager { padding: 8px 12px; border-top: 1px solid var(--line); }",
"",
"@media (hover: none) {",
"  :is(.button, label) kbd { display: none; }",
"}",
"",
"@container app (width < 640px) {",
"  :is(.button, label) kbd { display: none; }",
"  .search { flex-grow: 1; }",
"}",
"/* Stored values, and the lists, tables and figures that hold them. */",
"",
".value { white-space: pre-wrap; overflow-wrap: anywhere; }",
".absent { color: var(--muted); font-style: italic; font-weight: 400; }",
".key { font-variant-numeric: tabular-nums; }",
".control { margin: 0 1px; padding: 0 3px; border: 1px solid; border-radius: 4px; color: var(--bad); font: 10px var(--mono); }",
"",
"mark, del, ins { padding: 1px 2px; border-radius: 4px; color: var(--text); text-decoration: none; box-decoration-break: clone; }",
"mark { padding-inline: 1px; color: light-dark(#16161f, #ffe2a3); background: light-dark(#ffe29b, #ffae1a30); }",
".respelled mark { padding: 0; color: inherit; background: none; text-decoration: underline dotted var(--muted); text-underline-offset: 3px; }",
"del, ins { padding-inline: 6px; }",
"del { background: color-mix(in srgb, #ff476a 16%, transparent); text-decoration: line-through color-mix(in srgb, var(--bad) 55%, transparent); }",
"ins { background: color-mix(in srgb, #14c484 19%, transparent); }",
":is(del, ins) .absent { color: inherit; }",
"",
".rows > li + li { border-top: 1px solid var(--line); }",
"",
".row {",
"  display: flex;",
"  align-items: center;",
"  gap: 8px 14px;",
"  padding: 12px 18px;",
"  color: inherit;",
"  font-weight: 400;",
"  text-decoration: none;",
"  outline-offset: -2px;",
"",
"  &.top { align-items: flex-start; gap: 12px; }",
"  &.top > .tone .icon { width: 19px; height: 21px; }",
"  &:is(a, summary):hover { background: var(--hover); }",
"  small { margin-top: 2px; }",
"  strong.mono { font-size: 13.5px; }",
"}",
"",
".entry > summary + * { border-top: 1px solid var(--line); background: color-mix(in srgb, var(--sunken) 60%, transparent); }",
"",
".facts {",
"  padding: 8px 18px;",
"",
"  > div { display: grid; grid-template-columns: minmax(110px, 190px) minmax(0, 1fr); gap: 16px; padding: 6px 0; }",
"  dt { color: var(--muted); }",
"}",
"",
".rail .facts > div { grid-template-columns: 1fr; gap: 2px; }",
".rail .facts dt { font-size: 12.5px; }",
"",
".stats { display: flex; flex-wrap: wrap; }",
"",
".stat {",
"  flex: auto;",
"  min-width: min(170px, 50%);",
"  padding: 14px 18px;",
"  box-shadow: -1px 0 var(--line), 0 -1px var(--line);",
"",
"  dt { color: var(--muted); font-size: 13px; font-weight: 500; }",
"  .figure { margin: 2px 0; font-size: 22px; font-weight: 620; font-variant-numeric: tabular-nums; letter-spacing: -0.025em; }",
"  .remark { display: flex; flex-wrap: wrap; gap: 0 10px; color: var(--muted); font-size: 12.5px; }",
"  .figure:has(.shift + .shift) { font-size: 16px; }",
"  .unit { color: var(--muted); font-size: 12px; font-weight: 560; letter-spacing: 0.02em; }",
"  .remark .icon { width: 13px; stroke-width: 2.5; }",
"}",
"",
".shift { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 8px; }",
".shift .muted { font-weight: 450; }",
".shift .icon, .cell .icon { align-self: center; width: 15px; color: var(--muted); }",
"",
".scroller { position: relative; overflow-x: auto; outline-offset: -2px; }",
"table { width: 100%; border-collapse: collapse; font: inherit; color: inherit; }",
"th, td { padding: 9px 14px; text-align: left; vertical-align: top; }",
"tr > :first-child { padding-left: 18px; }",
"tr > :last-child { padding-right: 18px; }",
"thead th { color: var(--muted); background: var(--sunken); font-size: 12.5px; font-weight: 540; }",
"tbody tr { border-top: 1px solid var(--line); }",
"tbody th { font-weight: 450; }",
":is(th, td) .value { overflow-wrap: break-word; }",
"",
"table.grid .value { display: block; width: max-content; max-width: 320px; }",
"table.grid .tick { width: 1%; padding-right: 0; }",
"table.grid :is(th, td) { white-space: nowrap; }",
"table.grid .key .value { display: inline; }",
"table.grid tr:has(:checked) { background: color-mix(in srgb, var(--accent) 8%, transparent); }",
".scroller:has(> .counts) { max-height: 196px; }",
"table.counts thead { position: sticky; top: 0; }",
"table.counts { font-variant-numeric: tabular-nums; }",
"table.counts tr > :not(:first-child) { text-align: right; }",
"table.counts :is(th, td) { padding-block: 7px; }",
"",
".compare {",
"  --names: 150px;",
"  --side: 190px;",
"",
"  min-width: calc(var(--names) + var(--sides) * var(--side));",
"  border-block: 1px solid var(--line);",
"  table-layout: fixed;",
"",
"  thead th { color: var(--text); font-size: 13px; }",
"  tr > :first-child { width: var(--names); color: var(--muted); font-size: 13px; }",
"  tr > :not(:first-child) { border-left: 1px solid var(--line); }",
"  .value { overflow-wrap: anywhere; }",
"  .origin .icon { width: 12px; margin-left: 6px; vertical-align: -3px; }",
"  th:has(.survivor), td:has(.pick) { padding: 0; }",
"  .at-issue { background: color-mix(in srgb, #ffae1a 6%, transparent); }",
"  .at-issue > th { color: var(--warn); box-shadow: inset 2px 0 #ffae1a; font-weight: 560; }",
"  &:has(.survivor) td.muted { padding-left: 40px; }",
"  :is(th, td):has(:checked) { background: color-mix(in srgb, var(--accent) 7%, var(--card)); }",
"}",
"",
"/* However many customers there are, the fields' names and the survivor stay in view. */",
".compare:has(.survivor) {",
"  tr > :first-child, .pinned { position: sticky; z-index: 1; }",
"  tr > :first-child { left: 0; }",
"  .pinned { right: 0; left: var(--names); box-shadow: -1px 0 var(--line), 1px 0 var(--line); }",
"  tbody tr > :is(:first-child, .pinned):not(:has(:checked)) { background: var(--card); }",
"  input { scroll-margin-inline: calc(var(--names) + var(--side) + 16px) calc(2 * var(--side)); }",
"}",
"",
".fold { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 0 12px; min-height: 40px; padding: 6px 8px 6px 18px; }",
".fold:empty { display: none; }",
".survivor, .pick { display: flex; gap: 10px; padding: 9px 14px; }",
".survivor { align-items: center; font-size: 14px; font-weight: 400; }",
".pick input[type=\"radio\"] { margin-top: 2px; }",
"",
".cells { display: flex; flex-wrap: wrap; gap: 4px 20px; font-size: 13px; }",
".cell { display: inline-flex; flex-wrap: wrap; align-items: center; gap: 2px 7px; min-width: 0; }",
"",
".change {",
"  > summary { align-items: baseline; gap: 6px 16px; padding: 10px 18px; color: inherit; font-weight: 400; outline-offset: -2px; }",
"  > summary:hover { background: var(--hover); }",
"  &.delete { box-shadow: inset 2px 0 var(--bad); }",
"  &.insert { box-shadow: inset 2px 0 var(--good); }",
"}",
"",
".change-name { display: flex; flex: none; align-items: baseline; gap: 8px; width: 200px; }",
".change-name .badge { justify-content: center; width: 70px; }",
".change-name code { padding: 0; border: 0; background: none; }",
"",
".record { display: grid; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); gap: 10px 20px; padding: 14px 18px; font-size: 13px; }",
".record dt { color: var(--muted); font-size: 12px; }",
"",
".findings { margin-top: 8px; padding-left: 12px; border-left: 2px solid var(--tone, var(--strong-line)); font-size: 13px; }",
".findings li + li { margin-top: 4px; }",
"",
".digest {",
"  display: grid;",
"  grid-template-columns: repeat(4, auto);",
"  justify-content: space-around;",
"  gap: 2px 4px;",
"  padding: 10px 4px;",
"  border-radius: 10px;",
"  color: var(--muted);",
"  font-size: 11px;",
"",
"  :first-child { color: var(--accent); font-weight: 700; }",
"}",
"",
"@container app (width < 640px) {",
"  .row:not(.top) { flex-wrap: wrap; padding-inline: 14px; }",
"  .row:not(.top) > .grow { flex-basis: 70%; }",
"  .row > .emblem ~ :is(.actions, .small, .badge) { margin-left: 48px; }",
"  .facts > div { grid-template-columns: 120px minmax(0, 1fr); gap: 10px; }",
"  .stat { flex-basis: 50%; padding: 12px 14px; }",
"  .stat:has(.unit) { flex-basis: 100%; order: 1; }",
"  table.counts :is(th, td) { padding-inline: 8px; }",
"  table.counts th .value { overflow-wrap: anywhere; }",
"  .stat .figure { font-size: 17px; }",
"  .change > summary { flex-wrap: wrap; padding-inline: 14px; }",
"  .change > summary > .grow { flex-basis: 100%; order: 1; }",
"  .change-name { flex: 1; }",
"  .row > .avatar ~ .actions { margin-left: 46px; }",
"  summary.row::after { display: none; }",
"  .compare { --names: 84px; --side: 130px; font-size: 13px; }",
"  .compare tr > :first-child { padding-inline: 10px 6px; font-size: 12px; }",
"  .compare td, .survivor, .pick { gap: 6px; padding-inline: 8px; }",
"  .compare:has(.survivor) td.muted { padding-left: 30px; }",
"}",
"/* What belongs to one view. */",
"",
".locked { display: grid; place-items: center; min-height: 100vh; padding: 16px; }",
".locked .card { max-width: 480px; padding: 32px; box-shadow: var(--lifted); }",
"",
".welcome { position: relative; display: grid; gap: 44px; max-width: 900px; margin: 0 auto; isolation: isolate; }",
"",
".welcome::before {",
"  content: \"\";",
"  position: absolute;",
"  inset: -28px 0 auto;",
"  z-index: -1;",
"  height: 460px;",
"  background:",
"    radial-gradient(closest-side, var(--glow), transparent),",
"    linear-gradient(var(--line) 1px, transparent 0) center / 44px 44px,",
"    linear-gradient(90deg, var(--line) 1px, transparent 0) center / 44px 44px;",
"  mask: radial-gradient(closest-side, #000 35%, transparent);",
"}",
"",
".hero {",
"  padding-top: 56px;",
"  text-align: center;",
"",
"  h1 { font-size: clamp(28px, 5.6cqi, 56px); font-weight: 680; line-height: 1.08; letter-spacing: -0.04em; }",
"  h1 span { color: transparent; background: linear-gradient(100deg, var(--accent) 20%, light-dark(#0b7fc2, #6fd3ff)) text; }",
"  .lead { margin-top: 18px; font-size: 17px; }",
"}",
"",
".doors { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(300px, 100%), 1fr)); gap: 16px; }",
"",
".door {",
"  display: flex;",
"  flex-direction: column;",
"  align-items: flex-start;",
"  gap: 8px;",
"  padding: 26px;",
"  border-radius: 18px;",
"  transition: border-color 0.2s, box-shadow 0.2s;",
"",
"  &:first-child { background: radial-gradient(320px 160px at 0 0, var(--glow), transparent) var(--card); }",
"  &:hover { border-color: color-mix(in srgb, var(--accent) 45%, transparent); box-shadow: var(--shadow), 0 12px 48px -16px var(--glow); }",
"  h2 { margin-top: 8px; font-size: 17px; }",
"  p { flex: 1; margin-bottom: 12px; }",
"  .button { min-height: 38px; padding-inline: 16px; }",
"}",
"",
".stages, .tour { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 24px; }",
":is(.stages, .tour) li { display: flex; flex-direction: column; gap: 4px; }",
":is(.stages, .tour) li > :first-child { margin-bottom: 8px; }",
":is(.stages, .tour) p { font-size: 13px; }",
".tour { gap: 12px; }",
".tour li { padding: 16px; }",
"",
".tour li:first-child .number, .progress-steps [aria-current] .number {",
"  border-color: transparent;",
"  color: #fff;",
"  background: var(--solid);",
"  box-shadow: 0 0 0 4px var(--glow);",
"}",
"",
".guide {",
"  margin-bottom: 8px;",
"  border-color: color-mix(in srgb, var(--accent) 35%, transparent);",
"  background: radial-gradient(600px 160px at 0 0, var(--glow), transparent) var(--card);",
"}",
"",
".guide-text { display: flex; flex-wrap: wrap; align-items: center; gap: 12px 24px; padding: 14px 18px; }",
".guide-text > .grow { flex-basis: 300px; }",
".guide-text .badge { margin-right: 10px; vertical-align: -2px; }",
"",
".progress-steps {",
"  display: flex;",
"  gap: 12px;",
"  padding: 12px 18px;",
"  border-bottom: 1px solid var(--line);",
"",
"  li { display: flex; flex: auto; align-items: center; gap: 8px; color: var(--muted); font-size: 13px; white-space: nowrap; }",
"  li:last-child { flex: none; }",
"  li:not(:last-child)::after { content: \"\"; flex: 1; height: 1px; margin-left: 4px; background: var(--strong-line); }",
"  [aria-current] { color: var(--text); font-weight: 560; }",
"  .done .number { border-color: var(--accent); color: var(--accent); }",
"}",
"",
".filter-bar { justify-content: flex-start; gap: 8px; }",
".filter-bar .search { flex: 1 1 240px; }",
".filter-bar > select { flex: 0 1 auto; width: auto; max-width: 220px; background-color: var(--card); }",
".filter-bar .day { display: flex; align-items: center; gap: 6px; }",
".filter-bar .day input { background: var(--card); }",
".queue-progress { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 12px; }",
".queue-progress progress { width: 140px; height: 6px; overflow: hidden; border: 0; border-radius: 3px; background: var(--strong-line); appearance: none; }",
".queue-progress progress::-webkit-progress-bar { background: none; }",
".queue-progress progress::-webkit-progress-value { background: var(--solid); }",
".queue-progress progress::-moz-progress-bar { background: var(--solid); }",
"",
".queue { display: grid; grid-template-columns: 350px minmax(0, 1fr); gap: 16px; align-items: start; }",
".queue .in-hand { scroll-margin-top: 112px; }",
".queue .title { font-size: 19px; letter-spacing: -0.02em; }",
".queue .card-footer { position: sticky; bottom: 0; z-index: 2; }",
"",
".guest-orders {",
"  .title { font-size: 16px; }",
"  header { flex-wrap: wrap; }",
"  table { table-layout: fixed; min-width: 640px; }",
"  thead th:first-child { width: 48px; }",
"  thead th:nth-child(2) { width: 200px; }",
"  .account { background: var(--hover); }",
"}",
"",
".entries {",
"  .card-header { gap: 14px; }",
"  li { display: flex; align-items: center; padding-left: 18px; }",
"  li + li { border-top: 1px solid var(--line); }",
"  li:hover { background: var(--hover); }",
"  li:has([aria-current=\"true\"]) { background: color-mix(in srgb, var(--accent) 9%, var(--card)); box-shadow: inset 2px 0 var(--accent); }",
"  li button { display: flex; flex: 1; align-items: center; gap: 10px; min-width: 0; margin-left: 4px; padding: 9px 14px 9px 8px; border: 0; border-radius: 8px; background: none; text-align: left; outline-offset: -3px; }",
"}",
"",
".verdict {",
"  border-color: color-mix(in srgb, var(--tint) 36%, var(--line));",
"  background: radial-gradient(620px 150px at 0 0, color-mix(in srgb, var(--tint) 14%, transparent), transparent) no-repeat var(--card);",
"",
"  .reasons, .receipt { border-top: 1px solid var(--line); }",
"}",
"",
".verdict-head { display: flex; flex-wrap: wrap; align-items: center; gap: 12px 14px; padding: 16px 18px; }",
".verdict-head > .grow { flex-basis: 240px; }",
".verdict-head .emblem { width: 40px; height: 40px; border-radius: 12px; }",
".verdict-head .emblem .icon { width: 21px; height: 21px; }",
"",
".receipt { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(360px, 100%), 1fr)); }",
".receipt .scroller { box-shadow: -1px 0 var(--line); }",
"",
".conflict:focus-within { border-color: color-mix(in srgb, var(--accent) 50%, transparent); }",
".topics { flex-wrap: nowrap; align-items: start; }",
".topics:empty { display: none; }",
".topics > .button { margin-left: auto; }",
"",
".options { display: grid; grid-template-columns: repeat(auto-fit, minmax(200px, 1fr)); gap: 10px; padding: 14px 18px; }",
"",
".option {",
"  display: flex;",
"  gap: 10px;",
"  padding: 11px 12px;",
"  border: 1px solid var(--strong-line);",
"  border-radius: 11px;",
"  transition: border-color 0.15s, background 0.15s, box-shadow 0.15s;",
"",
"  input[type=\"radio\"] { margin-top: 2px; }",
"  &:hover { background: var(--hover); }",
"  &:has(:checked) { border-color: var(--accent); background: color-mix(in srgb, var(--accent) 8%, var(--card)); box-shadow: 0 0 0 3px var(--glow); }",
"}",
"",
".lineage {",
"  padding: 10px 18px;",
"",
"  li { position: relative; display: flex; align-items: baseline; justify-content: space-between; padding: 5px 0 5px 20px; }",
"  li::before { content: \"\"; position: absolute; top: 11px; left: 0; width: 9px; height: 9px; border: 2px solid var(--strong-line); border-radius: 50%; }",
"  li + li::after { content: \"\"; position: absolute; top: -10px; left: 4px; width: 1px; height: 20px; background: var(--strong-line); }",
"  .here::before { border-color: var(--accent); background: var(--accent); }",
"}",
"",
"/* The tray stays under the list, and clear of the group's own buttons. */",
"@container app (width >= 940px) {",
"  .region:has(.queue) + .tray { align-self: start; width: 350px; padding-left: 8px; }",
"  .entries [data-row] { scroll-margin-bottom: 170px; }",
"}",
"",
"@container app (width < 940px) {",
"  .region:has(+ .tray:not([hidden])) .queue .card-footer { position: static; }",
"  .progress-steps li:not([aria-current]) > :last-child { display: none; }",
"  .progress-steps { gap: 6px; }",
"  .queue { grid-template-columns: minmax(0, 1fr); }",
"  .entries ul { max-height: 236px; overflow-y: auto; }",
"}",
"",
"@container app (width < 640px) {",
"  .hero { padding-top: 20px; }",
"  .welcome { gap: 28px; }",
"  .progress-steps li::after { display: none; }",
"  .progress-steps li { flex: none; }",
"  .topics { flex-wrap: wrap; }",
"  .conflict header :is(.avatar, .badge) { display: none; }",
"  .queue .in-hand { scroll-margin-top: 8px; }",
"  .filter-bar > select { flex: 1 1 140px; max-width: none; }",
"  .queue .card-footer { position: static; }",
"  .card-footer > .grow { display: none; }",
"  .card-footer .button { flex: auto; }",
"}",
"/* A plan's merges, one card at a time. */",
"",
".review { gap: 12px; scroll-margin-top: 70px; }",
".review-tools, .review-progress { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; }",
".review-tools .search { flex: 0 1 220px; }",
".review-tools select { width: auto; background-color: var(--card); }",
".review-progress { flex: auto; justify-content: flex-end; font-variant-numeric: tabular-nums; }",
".review-progress > .grow { flex: none; }",
"",
"progress {",
"  width: 120px;",
"  height: 6px;",
"  overflow: hidden;",
"  appearance: none;",
"  border: 0;",
"  border-radius: 99px;",
"  background: var(--strong-line);",
"",
"  &::-webkit-progress-bar { background: none; }",
"  &::-webkit-progress-value { background: var(--solid); }",
"  &::-moz-progress-bar { background: var(--solid); }",
"}",
"",
".strip {",
"  display: flex;",
"  align-items: center;",
"  gap: 6px 12px;",
"",
"  ul { display: flex; flex: 1; gap: 6px; min-width: 0; }",
"  li { flex: 0 1 170px; min-width: 0; }",
"  li button { display: flex; align-items: center; gap: 6px; width: 100%; padding: 5px 10px; border: 1px solid var(--line); border-radius: 9px; background: var(--card); font-size: 13px; text-align: left; }",
"  li button:hover { background: var(--hover); }",
"  li [aria-current=\"true\"] { border-color: var(--accent); font-weight: 560; }",
"  .pager { padding: 0; white-space: nowrap; }",
"}",
"",
".desk { scroll-margin: 70px; }",
".desk[aria-busy] { pointer-events: none; }",
"",
".merge {",
"  scroll-margin: 70px;",
"  outline-offset: -2px;",
"",
"  > header { padding-block: 12px; }",
"  .title { font-size: 18px; letter-spacing: -0.02em; }",
"  .remarks { display: grid; gap: 8px; padding: 12px 18px; }",
"  .remarks .notice { padding-block: 8px; }",
"  .conflict, .decided { border-top: 1px solid var(--line); }",
"  .decided > summary { justify-content: space-between; padding: 10px 18px; }",
"  > .card-footer { position: sticky; bottom: 0; z-index: 2; flex-wrap: wrap; padding-left: 12px; }",
"  > .card-footer > p { flex-basis: 100%; padding-left: 6px; }",
"}",
"",
".compare.members {",
"  --names: 110px;",
"",
"  min-width: 0;",
"  font-size: 13px;",
"",
"  & + & { border-top: 0; }",
"  :is(th, td) { padding: 7px 9px; }",
"  tr > :first-child { padding-left: 18px; }",
"  td:has(> .pick) { padding: 0; }",
"  .pick { gap: 6px; padding: 7px 6px 7px 9px; }",
"  .lines { display: inline-grid; min-width: 0; }",
"  .ditto { flex: 0 0 16px; }",
"  :is(th, td):has(:checked) { background: var(--sunken); }",
"  td.chosen.chosen { background: color-mix(in srgb, var(--accent) 10%, var(--card)); }",
"  .result { background: var(--sunken); box-shadow: inset 1px 0 var(--strong-line); }",
"  .outcome { font-weight: 560; }",
"  .outcome ins { padding-inline: 3px; }",
"  .remark { display: inline-block; color: var(--muted); font-size: 11.5px; }",
"  td.left-out { color: var(--muted); background: repeating-linear-gradient(135deg, var(--card) 0 6px, var(--sunken) 0 12px); }",
"  td.left-out mark { color: inherit; background: none; }",
"  .who { display: flex; flex-wrap: wrap; align-items: center; gap: 0 6px; }",
"  .who small { min-width: fit-content; }",
"  .leave, .combined { display: flex; align-items: center; gap: 6px; margin-top: 3px; font-size: 12.5px; font-weight: 400; }",
"}",
"",
"dialog .sample .scroller { max-height: 190px; }",
"dialog .sample :is(th, td) { padding-block: 6px; }",
".decision .cells { margin: 2px 0; }",
"",
"@container app (640px <= width < 1020px) {",
"  .review, .desk, .merge { scroll-margin-top: 106px; }",
"}",
"",
"@container app (width < 940px) {",
"  .strip { justify-content: flex-end; }",
"  .strip li:not(:has([aria-current=\"true\"])) { flex: 1 1 0; }",
"  .strip li:has([aria-current=\"true\"]) { flex-shrink: 0; }",
"}",
"",
"@container app (width < 640px) {",
"  .compare.members { --names: 62px; font-size: 12px; }",
"  .compare.members tr > :first-child { padding-inline: 7px 2px; font-size: 11px; }",
"  .compare.members :is(.pick, thead th, .result) { gap: 4px; padding-inline: 5px 2px; }",
"  .compare.members :is(.ditto, kbd), .merge > header .avatar, .strip li:not(:has([aria-current=\"true\"])) { display: none; }",
"  .merge > header { flex-wrap: wrap; }",
"  .merge > header > .grow { flex-basis: 100%; }",
"  .review-tools { flex: auto; }",
"  .review-tools .search { flex-basis: 100%; }",
"  .review-tools select { flex: 1; min-width: 0; }",
"  .merge .remarks { padding-inline: 10px; }",
"}",
"",
".approvals { border-top: 1px solid var(--line); }",
".approvals > p { padding: 0 18px 12px; }",
"",
"/* The cards need the whole width, so the digest and the lineage go below them. */",
".columns:has(.review) {",
"  grid-template-columns: minmax(0, 1fr);",
"",
"  > .rail { position: static; display: grid; grid-template-columns: repeat(auto-fit, minmax(min(260px, 100%), 1fr)); align-items: start; }",
"}"
].join("\n");

// The tab in the Hermes dashboard. Its SDK adds Hermes's own authentication to each request.

const { embedded } = $ui_embed_js;
const { addressBar } = $ui_lib_places_js;
const styles = $ui_styles_index_css;

const { React, fetchJSON } = window.__HERMES_PLUGIN_SDK__;

function request(path, { method, body }) {
  const headers = { "Content-Type": "application/json" };
  return fetchJSON(`/api/plugins/hermes-rehearsal${path}`, { method, headers, body: JSON.stringify(body) });
}

const host = { request, location: addressBar(), givesNoHeight: true };

window.__HERMES_PLUGINS__.register("hermes-rehearsal", embedded(React, styles, host));
})();
