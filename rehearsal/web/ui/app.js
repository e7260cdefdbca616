// The app's state, its routes and its news. Views get it as `app`.
// A view is drawn from its route, the server and the drafts alone, and drawn again whenever the ledger moves.

import { createApi, queryString } from "./lib/api.js";
import { fill, h, redraw } from "./lib/dom.js";
import { Drafts } from "./lib/drafts.js";
import { json } from "./lib/format.js";
import { listenToKeys } from "./lib/keys.js";
import { failure, skeleton } from "./lib/loading.js";
import { preferences } from "./lib/places.js";
import { watchPresses } from "./lib/pointer.js";
import { createShell } from "./shell.js";
import { auditView } from "./views/audit.js";
import { connectView } from "./views/connect.js";
import { customersView } from "./views/customers.js";
import { databaseView } from "./views/database.js";
import { duplicatesView } from "./views/duplicates.js";
import { guestsView } from "./views/guests.js";
import { planView } from "./views/plan/page.js";
import { plansView } from "./views/plans.js";
import { routineView } from "./views/routine.js";
import { routinesView } from "./views/routines.js";
import { walkthroughView } from "./views/walkthrough.js";
import { notFoundView, welcomeView } from "./views/welcome.js";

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
export function mount(container, host) {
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
