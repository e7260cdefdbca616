// A shop's triggers and generated columns, and asking a person to accept them.

import { ask } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { value } from "../lib/text.js";

function triggerGroup({ does, triggers }) {
  const subject = triggers.length > 1 ? `Each of ${count(triggers.length, "trigger")} ` : "1 trigger ";
  const one = ({ name, table, definition }) => h("li.stack.tight", h("span", value(name), " on ", value(table)), h("pre", value(definition)));
  return h("details", h("summary", h("span", subject, value(does))), h("ul.stack.tight", triggers.map(one)));
}

export function effectsList({ groups, generated }) {
  const firing = groups.filter((group) => group.fires);
  const dormant = groups.filter((group) => !group.fires);
  return h(
    "div.stack.tight",
    h("strong", firing.length ? "Triggers that a merge or its undo could fire" : "No merge or undo can fire a trigger."),
    firing.map(triggerGroup),
    dormant.length > 0 && [h("strong", "Triggers that fire only if an answer makes a merge write their table"), dormant.map(triggerGroup)],
    generated.length > 0 && [h("strong", "Generated columns, which are never written"), h("span.chips", generated.map((name) => h("code", value(name))))],
  );
}

/** `send` posts a source's settings. If effects come back instead, it is sent again once a person accepts them. */
export async function sendAccepting(app, send) {
  const { effects_to_accept: effects, ...source } = await send({});
  if (!effects) return source;
  let result;
  const accepted = await ask(app, {
    title: "Accept these effects?",
    lead: "Triggers are never switched off. An application is rolled back if they write anything else. An undo does not restore the columns that they set, and neither a merge nor an undo changes the rows in a log.",
    body: [effectsList(effects), h("p.muted.small", "What they do was read from their text. Correct it under [[triggers]] in the mapping, and check that none reaches outside the database.")],
    confirm: "Accept",
    wide: true,
    submit: async () => {
      result = await send({ effects_digest: effects.digest });
      if (result.effects_to_accept) throw new Error("The triggers changed while you were reading. Cancel, and try again.");
    },
  });
  if (!accepted) throw new Error("The effects were not accepted. Nothing was changed.");
  return result;
}
