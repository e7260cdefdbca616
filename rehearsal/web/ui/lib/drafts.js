// What a person has chosen and not yet submitted. It is kept in the workspace, one entry for each choice.

import { fromWire, toWire } from "./api.js";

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

export class Drafts {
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
