// Numbers, times and the product's words, as people read them.

import { h } from "./dom.js";

export const number = (value) => value.toLocaleString("en-US");

export function count(amount, noun, plural = `${noun}s`) {
  return `${number(amount)} ${amount === 1 ? noun : plural}`;
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `needs_review` as "Needs review". */
export const words = (name) => capital(name.replace(/[_.-]+/g, " "));

export const shortId = (id) => id.slice(0, 8);

export const inCents = (column) => /(^|_)cents$/i.test(column ?? "") || /[a-z]Cents$/.test(column ?? "");

/** Works on the decimal's digits, because a float could change them. */
export function money(amount, column) {
  const parts = /^(-?)(\d+)(?:\.(\d+))?$/.exec(amount);
  if (!parts) return amount;
  let [, sign, whole, fraction = ""] = parts;
  if (inCents(column)) {
    const digits = whole.padStart(3, "0");
    [whole, fraction] = [digits.slice(0, -2), digits.slice(-2) + fraction];
  }
  return sign + number(BigInt(whole)) + (fraction && `.${fraction.replace(/0+$/, "").padEnd(2, "0")}`);
}

export function seconds(value) {
  if (value < 1) return `${Math.max(1, Math.round(value * 1000))} ms`;
  return value < 120 ? `${value.toFixed(1)} s` : `${number(Math.round(value / 60))} min`;
}

export function exactTime(stamp) {
  return new Date(stamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function when(stamp) {
  const minutes = Math.floor((Date.now() - new Date(stamp)) / 60_000);
  let text = new Date(stamp).toLocaleDateString(undefined, { dateStyle: "medium" });
  if (minutes < 1) text = "just now";
  else if (minutes < 60) text = `${minutes} min ago`;
  else if (minutes < 24 * 60) text = `${Math.floor(minutes / 60)} h ago`;
  return h("time", { datetime: stamp, title: exactTime(stamp) }, text);
}

export function json(value) {
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
}

const FACES = { api: "Python", cli: "the command line", web: "this app", hermes: "a slash command", tool: "an agent's tool call" };

export const through = (face) => `through ${FACES[face] ?? face}`;
