// A plan's merges, and what the reviewer has chosen in each but not yet recorded.
//
// A draft is { merge, leave_out, picks, answers, evidence, stamp }. `evidence` is that of the card when it was
// accepted, so a card that has changed since is no longer accepted, and keeps the choices that still fit it.

import { keyId } from "../../lib/api.js";

const REVISABLE = ["ready", "needs_review", "blocked", "empty", "stale"];

export const isRevisable = (plan) => REVISABLE.includes(plan.status);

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

export async function openReview(app, plan) {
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
export function choicesOn(card, draft) {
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
