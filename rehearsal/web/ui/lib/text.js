// Showing customer text: never as markup, with nothing invisible, and with differences marked.

import { h } from "./dom.js";

// Controls that hide or reorder text. Joiners are left alone: Persian and emoji need them.
const INVISIBLE = /((?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}])/u;

function spelledOut(text) {
  return text.split(INVISIBLE).map((part, index) => {
    if (index % 2 === 0) return part;
    return h("span.control", `U+${part.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  });
}

/** A stored value, or any text that may hold one. */
export function value(stored) {
  if (stored == null) return h("span.absent", "none");
  if (stored === "") return h("span.absent", "empty");
  return h("bdi.value", spelledOut(String(stored)));
}

export const customerKey = (key) => h("span.key", "#", value(key));

const graphemes = (text) => Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);

/** `stored`, with the stretch that is not in `other` marked. */
export function difference(stored, other) {
  if (stored == null || stored === "" || stored === other) return value(stored);
  const mine = graphemes(String(stored));
  // Digits that two numbers share mean nothing, so a number is marked whole.
  const theirs = typeof stored === "string" ? graphemes(String(other ?? "")) : [];
  const most = Math.min(mine.length, theirs.length);
  let start = 0;
  while (start < most && mine[start] === theirs[start]) start++;
  let end = 0;
  while (start + end < most && mine.at(-1 - end) === theirs.at(-1 - end)) end++;
  const [head, middle, tail] = [[0, start], [start, mine.length - end], [mine.length - end]].map((range) =>
    mine.slice(...range).join(""),
  );
  return h("bdi.value", spelledOut(head), middle && h("mark", spelledOut(middle)), spelledOut(tail));
}
