// The first visit, and the page for a link that leads nowhere.

import { button, emblem, linkButton } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { empty } from "../lib/loading.js";
import { value } from "../lib/text.js";

const STAGES = [
  ["copy", "Rehearse", "Each merge runs on a private copy first, and every changed row is measured."],
  ["split", "Decide", "Where records disagree, you see them side by side and say what happens."],
  ["shield", "Apply", "Exactly the plan you approved, in one transaction, or nothing at all."],
  ["undo", "Undo", "Any merge can be reversed, and the audit trail says who did what."],
];

export async function openSample(app) {
  const { name } = await app.api.post("/sample");
  await app.go("/walkthrough", { source: name });
}

export function welcomeView(app) {
  const door = (glyph, title, text, action) => h("section.card.door", emblem(glyph), h("h2", title), h("p.muted", text), action);
  return h(
    "div.welcome",
    h(
      "header.hero",
      h("h1", "Merge duplicate customers", h("br"), h("span", " without losing a row")),
      h("p.lead", "See exactly what a merge would do before it touches your database."),
    ),
    h(
      "div.doors",
      door(
        "play",
        "Try the sample shop",
        "Ten invented customers and a guided walkthrough. It takes about two minutes, and no real data is involved.",
        button("Open the sample shop", () => openSample(app), { kind: "primary" }),
      ),
      door(
        "database",
        "Use your own database",
        "SQLite, PostgreSQL or MySQL. Rehearsal finds your customers and orders, and changes nothing until you approve a plan.",
        linkButton("Connect a database", "#/connect"),
      ),
    ),
    h("ol.stages", STAGES.map(([glyph, title, text]) => h("li", emblem(glyph, "plain"), h("strong", title), h("p.muted", text)))),
  );
}

export function notFoundView(app, source) {
  const text = source ? ["No database named ", h("strong", value(source)), " is connected."] : "The link may be incomplete.";
  return h("div.card", empty("search", "There is nothing here", text, linkButton("Go to the start", "#/", { kind: "primary" })));
}
