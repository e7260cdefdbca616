// The app's state, its routes and its news. Views get it as `app`.

import { createApi, queryString } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { listenToKeys } from "./lib/keys.js";
import { failure, skeleton } from "./lib/loading.js";
import { preferences } from "./lib/places.js";
import { createShell } from "./shell.js";
import { auditView } from "./views/audit.js";
import { connectView } from "./views/connect.js";
import { customersView } from "./views/customers.js";
import { databaseView } from "./views/database.js";
import { duplicatesView } from "./views/duplicates.js";
import { planView } from "./views/plan.js";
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
  /** Work in hand that outlives a view, such as a selection of merges. */
  #drafts = new Map();
  #onNews = null;
  #asked = 0;
  #answered = 0;

  constructor(host) {
    this.host = host;
    this.root = h("div.app");
    this.shell = createShell(this);
    this.api = createApi(host.request, this.shell.showStage);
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

  draft(name) {
    if (!this.#drafts.has(name)) this.#drafts.set(name, new Map());
    return this.#drafts.get(name);
  }

  go(path, query = {}) {
    this.host.location.write(path + queryString(query));
    return this.show();
  }

  /** Puts a view's state into its link, without drawing it again. */
  remember(changes) {
    const { section, id, query } = this.route;
    Object.assign(query, changes);
    this.host.location.write(`/${section}${id && `/${id}`}${queryString(query)}`, true);
  }

  /** Until the next view is shown, `listener` hears when the plans have changed. */
  onNews(listener) {
    this.#onNews = listener;
  }

  async show() {
    const route = (this.route = parseRoute(this.host.location.read()));
    this.#onNews = null;
    const slow = setTimeout(() => route === this.route && fill(this.shell.main, h("div.card", skeleton())), 150);
    const content = await this.#render(route).catch((error) => h("div.card", failure(error, () => this.show())));
    clearTimeout(slow);
    if (route === this.route) this.shell.present(content, ROUTES.get(route.section)?.title);
  }

  async #render(route) {
    await this.refresh();
    if (route !== this.route) return null;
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
    if (JSON.stringify(overview) === JSON.stringify(before)) return;
    this.overview = overview;
    this.shell.update();
    if (!before) return;
    const known = new Set(before.recent.map(({ id }) => id));
    const [newest] = overview.recent;
    if (newest && !known.has(newest.id) && newest.face !== "web") this.shell.announcePlan(newest);
    this.#onNews?.();
  }

  async watch(signal) {
    while (!signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (document.hidden || signal.aborted) continue;
      const problem = await this.refresh().catch((error) => error);
      this.shell.showConnection(problem);
    }
  }
}

/**
 * Shows the app in `container`, and returns what takes it down again. The host gives
 * `request(path, { method, body })`, a `location` from places.js, and perhaps `prefersDark()`.
 */
export function mount(container, host) {
  const app = new App(host);
  const life = new AbortController();
  container.append(app.root);
  app.root.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    app.go(link.getAttribute("href").slice(1));
  });
  host.location.listen(() => app.show(), life.signal);
  listenToKeys(app, life.signal);
  app.shell.update();
  app.show();
  app.watch(life.signal);
  return () => {
    life.abort();
    app.root.remove();
  };
}
