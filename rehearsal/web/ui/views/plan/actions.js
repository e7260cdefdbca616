// What a person can do to a plan. Each action ends on the plan that results.

import { checkbox, digest, dropdown, field, notice, table } from "../../lib/controls.js";
import { decide, reasonField } from "../../lib/dialogs.js";
import { fill, h } from "../../lib/dom.js";
import { count, number } from "../../lib/format.js";
import { customerKey, value } from "../../lib/text.js";

/** A revision opens at the same place in its list of merges. */
function follow(app, plan) {
  const { at, show, sort, search, tab } = plan.parent ? app.route.query : {};
  return app.go(`/plans/${plan.id}`, { at, show, sort, search, tab });
}

export const confirmButton = (node) => node.closest("form").querySelector("footer > :last-child");

/** A reason that is offered again if its dialog is closed before it is recorded. */
export function reasonFor(app, purpose, example, options) {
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
export function checkDialogs(app, plan) {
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
export async function revise(app, plan, question, submit) {
  const revised = await decideOn(app, plan, { ...question, submit });
  if (revised) await follow(app, revised);
}

const post = (app, plan, verb, fields) => (form) => app.api.post(`/plans/${plan.id}/${verb}`, { ...form, ...fields });

export async function refresh(app, plan) {
  await follow(app, await app.api.post(`/plans/${plan.id}/refresh`, { by: app.reviewer }));
}

/** Only rehearses the undo, which is then reviewed and applied like any plan. */
export async function undo(app, plan, merges) {
  await follow(app, await app.api.post(`/plans/${plan.id}/undo`, { merges, by: app.reviewer }));
}

const contents = ({ merges, claims }) => [merges && count(merges, "merge"), claims && count(claims, "claim")].filter(Boolean).join(" and ");

const approvalsLost = (plan) => plan.approvals.length > 0 && " The new plan will need its approvals again.";

export function drop(app, plan, { merge, label, members }) {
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
export const WIDE = ["follow", "ignore", "revoke", "setting"];

export function withdraw(app, plan, decisions, summary) {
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

export function discard(app, plan) {
  const question = {
    title: "Discard this plan",
    lead: "It can then never be applied or revised, and stays on record. Pairs that were marked as different, and answers that were saved to the mapping, stay too.",
    body: reasonFor(app, "discard", "Starting again"),
    confirm: "Discard it",
    kind: "danger",
  };
  return revise(app, plan, question, post(app, plan, "discard"));
}

export function settle(app, plan) {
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

export const rowCount = (tables) => tables.reduce((sum, { updated, deleted, inserted }) => sum + updated + deleted + inserted, 0);

export function tableCounts(tables) {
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

export async function approve(app, plan) {
  const question = { title: ["Approve this plan for ", value(plan.source)], lead: plan.summary, body: await approvalForm(app, plan), confirm: "Approve" };
  await revise(app, plan, question, (form) => app.api.post(`/plans/${plan.id}/approve`, signed(plan, form)));
}

export async function apply(app, plan) {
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
