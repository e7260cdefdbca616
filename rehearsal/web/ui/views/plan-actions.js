// What a person can do to a plan. Each action ends on the plan that results.

import { checkbox, digest, dropdown, field, notice, table } from "../lib/controls.js";
import { decide, reasonField } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { customerKey, value } from "../lib/text.js";

const follow = (app, plan) => plan && app.go(`/plans/${plan.id}`);

/** Asks for a decision, posts it to `verb` with `fields(form)`, and opens the plan that comes back. */
export async function revise(app, plan, verb, question, fields = (form) => form) {
  const submit = (form) => app.api.post(`/plans/${plan.id}/${verb}`, fields(form));
  await follow(app, await decide(app, { ...question, submit }));
}

export async function refresh(app, plan) {
  await follow(app, await app.api.post(`/plans/${plan.id}/refresh`, { by: app.reviewer }));
}

/** Only rehearses the undo, which is then reviewed and applied like any plan. */
export async function undo(app, plan, merges) {
  await follow(app, await app.api.post(`/plans/${plan.id}/undo`, { merges, by: app.reviewer }));
}

export function setAside(app, plan) {
  return revise(app, plan, "set-aside", {
    title: "Set the unsettled merges aside",
    lead: "Every merge that is undecided or blocked leaves the plan, so that the rest can be applied. Those customers stay as they are.",
    body: reasonField("To be checked with the customers"),
    confirm: "Set aside",
  });
}

export function drop(app, plan, keep) {
  const question = {
    title: ["Drop the merge into ", customerKey(keep)],
    lead: "Its customers stay as they are, and can be proposed again.",
    body: reasonField("Not sure yet"),
    confirm: "Drop the merge",
  };
  return revise(app, plan, "drop", question, (form) => ({ ...form, customers: [keep] }));
}

export function settle(app, plan) {
  const options = [["", "Choose…"], ["applied", "The merge is in the database"], ["not_applied", "The merge is not in the database"]];
  const outcome = dropdown(options, { name: "outcome", required: true });
  return revise(app, plan, "settle", {
    title: "Record what you found",
    lead: "Look at the listed rows in your database first. This corrects the record, and writes nothing to the database.",
    body: [field("Finding", outcome), reasonField("Checked the rows in the shop's admin")],
    confirm: "Record it",
  });
}

export const rowCount = (tables) => tables.reduce((sum, { updated, deleted, inserted }) => sum + updated + deleted + inserted, 0);

export function tableCounts(tables) {
  const row = ({ table: name, updated, deleted, inserted }) =>
    h("tr", h("th", { scope: "row" }, value(name)), [updated, deleted, inserted].map((rows) => h("td", rows ? number(rows) : "–")));
  return table("Rows changed in each table", ["Table", "Updated", "Deleted", "Added"], tables.map(row), "counts");
}

/** What a person sees and ticks before they approve a plan, whether or not they also apply it. */
function approvalForm(plan) {
  return [
    h("div.card", tableCounts(plan.tables)),
    plan.counts.takes > 0 && notice("warn", `${count(plan.counts.takes, "value")} of the kept customers will be replaced.`),
    digest(plan.digest),
    checkbox("I approve exactly the plan with this digest", { required: true, autofocus: true }),
    reasonField("", { required: false }),
  ];
}

export function approve(app, plan) {
  const question = { title: ["Approve this plan for ", value(plan.source)], lead: plan.summary, body: approvalForm(plan), confirm: "Approve" };
  return revise(app, plan, "approve", question, ({ by, reason }) => ({ digest: plan.digest, by, reason: reason.trim() || null }));
}

export async function apply(app, plan) {
  async function submit({ by, reason }) {
    try {
      return await app.api.post(`/plans/${plan.id}/apply`, { digest: plan.digest, by, reason: reason.trim() || null });
    } catch (error) {
      // A refusal may have changed the plan's status, which the page behind should show.
      if (error.code === "name_required") throw error;
      return { error };
    }
  }
  const outcome = await decide(app, {
    title: ["Apply this plan to ", value(plan.source)],
    lead: plan.summary,
    body: approvalForm(plan),
    confirm: plan.kind === "undo" ? "Apply the undo" : `Apply ${count(plan.merges, "merge")}`,
    submit,
  });
  if (!outcome) return;
  if (outcome.error) app.draft("refusals").set(plan.id, outcome.error);
  await app.show();
  // With no plan on the page to carry the refusal, it is announced instead.
  if (app.draft("refusals").delete(plan.id)) throw outcome.error;
}
