// A person's choices about one group of customers, kept as drafts. finder/queue.py reads the queue's, and has their format.

export class Choices {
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
export const groupsMarked = (drafts, mark) => [...drafts].filter(([, { part, choice }]) => part === "mark" && choice === mark).map(([, { customers }]) => customers);
