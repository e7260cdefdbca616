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

/** A customer by name, where they have one, and by key. */
export const named = ({ key, label }) => [label && [value(label), " "], customerKey(key)];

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
export function difference(stored, other) {
  if (stored == null || stored === "" || stored === other) return value(stored);
  // Digits that two numbers share mean nothing, so a number is marked whole.
  const parts = typeof stored === "string" ? stretches(stored, String(other ?? "")) : [[String(stored), true]];
  return h("bdi.value", parts.map(([part, marked]) => (marked ? h("mark", spelledOut(part)) : spelledOut(part))));
}

export const isBlank = (stored) => stored == null || stored === "";

/** Initials, in a hue that the name always gets. */
export function avatar(name) {
  const initials = (name.match(/\p{L}[\p{L}\p{M}]*/gu) ?? ["#"]).slice(0, 2).map((word) => [...word][0].toUpperCase()).join("");
  const node = h("span.avatar", { "aria-hidden": true }, initials);
  node.style.setProperty("--hue", [...initials].reduce((sum, letter) => sum * 47 + letter.codePointAt(0) * 29, 0) % 360);
  return node;
}
