// Connecting a database, and the fields that its settings share.

import { checkbox, dropdown, field, notice, pageHeader, whileBusy } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { value } from "../lib/text.js";
import { sendAccepting } from "./effects.js";

const SCOPES = [
  ["database", "When anything in the database changes"],
  ["touched", "Only when the rows it relies on change (for a shop that stays open)"],
];

const EXAMPLE = '[customers]\ntable = "Customer"\nname = ["FirstName", "LastName"]\n\n[orders]\ntable = "Invoice"';

const plainText = { spellcheck: "false", autocomplete: "off", autocapitalize: "off" };

export function mappingField(toml = "") {
  const editor = h("textarea.mono", { name: "mapping", rows: Math.min(16, Math.max(7, toml.split("\n").length + 2)), value: toml, placeholder: EXAMPLE, ...plainText });
  return field("Mapping", editor, "TOML that names your tables and columns. Whatever it leaves out is detected.");
}

export function locationField(location = "") {
  const input = h("input.mono", { name: "location", required: true, value: location, placeholder: "/srv/shop/shop.sqlite", ...plainText });
  return field("File or address", input, "A SQLite file's path, or an address such as postgresql://user@host/shop.");
}

const FROM_FILE = "in a file";

/** What a source's profile is set to, as the server takes it. Null is a file, which is read only when it is named. */
export const profileOf = (source) => ({ auto: "auto", none: "none", named: source.profile })[source.profile_choice] ?? null;

function profileFields(profiles, source) {
  const path = h("input.mono", { name: "profile_path", placeholder: "/srv/shop/profile.toml", required: true, ...plainText });
  const pathField = field("The profile's file", path);
  const place = h("div.stack");
  const options = [
    ["auto", "Recognise it from the tables"],
    ["none", "None: use no profile"],
    ...profiles.map(({ name, title }) => [name, title]),
    ...(source?.profile_choice === "file" ? [["", `${source.profile_title}, as read from its file`]] : []),
    [FROM_FILE, "A profile of my own, in a file…"],
  ];
  const onchange = ({ target }) => (target.value === FROM_FILE ? place.append(pathField) : pathField.remove());
  const picker = dropdown(options, { name: "profile", value: source ? (profileOf(source) ?? "") : "auto", onchange });
  return fill(place, field("Platform", picker, "A platform's profile knows its tables. Your mapping overrules it."));
}

/** For a connected `source`, or with none for a new one. `profiles` are those that Rehearsal ships. */
export function optionFields(profiles, source) {
  const scopes = source ? SCOPES : [["", "The usual choice for this kind of database"], ...SCOPES];
  const scope = dropdown(scopes, { name: "scope", value: source?.scope ?? "" });
  const rules = h("textarea.mono", { name: "rules", rows: 2, value: source?.rules.join("\n") ?? "", ...plainText });
  return [
    profileFields(profiles, source),
    field("A plan goes stale", scope),
    field("Approvals", h("input", { name: "approvals", type: "number", min: 1, max: 10, value: source?.approvals ?? "", placeholder: "1" }), "How many different people must approve each plan. Lowering the number takes as many."),
    field("Password variable", h("input.mono", { name: "password_env", ...plainText }), "The environment variable that holds a server's password. The password is never stored."),
    field("Rule packs", rules, "One name or file path a line. A pack is Python code, and runs on this computer."),
    checkbox("Accept views and triggers that can take no part in a merge", { name: "allow_inert", checked: source?.allow_inert ?? false }),
    checkbox("Accept triggers and generated columns, after showing me what they do", { name: "allow_effects", checked: source?.allow_effects ?? false }),
  ];
}

export function optionsFrom(form) {
  return {
    location: form.location.trim(),
    profile: form.profile_path?.trim().replace(/^["']|["']$/g, "") || form.profile || null,
    scope: form.scope || null,
    approvals: form.approvals ? Number(form.approvals) : null,
    password_env: form.password_env.trim() || null,
    rules: form.rules.split("\n").map((line) => line.trim()).filter(Boolean),
    allow_inert: Boolean(form.allow_inert),
    allow_effects: Boolean(form.allow_effects),
  };
}

function nameFrom(location) {
  const stem = location.trim().replace(/^["'“‘]|["'”’]$/g, "").replaceAll("%20", " ").split("?")[0].split(/[\\/]/).at(-1).replace(/\.\w+$/, "");
  return stem.replace(/[^\p{L}\p{N}_.-]+/gu, "-").replace(/^[._-]+|[._-]+$/g, "").slice(0, 60);
}

// The next steps that a person takes under "Mapping and other options".
const STEPS_IN_OPTIONS = new Set([
  "give_mapping",
  "correct_mapping",
  "choose_profile",
  "accept_inert",
  "accept_effects",
  "remove_active_and_accept_inert",
  "give_password",
  "name_password_variable",
]);

export async function connectView(app) {
  // Nothing here comes from the ledger, and drawing it again would lose what is being typed.
  app.onNews(() => {});
  // Only the mapping is kept as a draft. An address may hold a password.
  const [drafts, profiles] = await Promise.all([app.drafts.open("connect"), app.api.get("/profiles")]);
  const location = locationField();
  const name = h("input", { name: "name", required: true, placeholder: "shop", ...plainText, oninput: () => (named = true) });
  let named = false;
  location.querySelector("input").autofocus = true;
  location.addEventListener("input", ({ target }) => named || (name.value = nameFrom(target.value)));

  const mapping = mappingField(drafts.get("mapping"));
  const editor = mapping.querySelector("textarea");
  editor.addEventListener("input", () => drafts.set("mapping", editor.value || null));
  const more = h("details", { open: drafts.has("mapping") }, h("summary", "Mapping and other options"), h("div.stack", mapping, optionFields(profiles)));
  const problem = h("div", { role: "alert" });
  const connect = h("button.button.primary", "Connect and detect");

  async function submit(form) {
    fill(problem);
    try {
      const settings = { name: form.name.trim(), mapping: form.mapping.trim() ? form.mapping : null, by: app.reviewer || null, ...optionsFrom(form) };
      // The default leaves in force what was chosen when this database was connected before.
      if (settings.profile === "auto") delete settings.profile;
      const source = await sendAccepting(app, (accepted) => app.api.post("/sources", { ...settings, ...accepted }));
      drafts.clear();
      await app.go("/database", { source: source.name, connected: 1 });
    } catch (error) {
      const action = error.nextStep?.action;
      let message = error.message;
      // What the person typed is never replaced: they see the mapping to start from in the message.
      if (action === "give_mapping" && !editor.value.trim()) {
        editor.value = error.nextStep.detail;
        message = `${error.cause} Put the right names into this mapping, and try again:`;
      }
      const statements = action === "convert_tables" && error.nextStep.detail;
      fill(problem, notice("bad", value(statements ? message.replace(statements, "").trim() : message), statements && h("pre", { tabindex: 0 }, value(statements))));
      more.open ||= ["invalid_mapping", "invalid_profile"].includes(error.code) || STEPS_IN_OPTIONS.has(action);
      problem.scrollIntoView({ block: "center" });
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    whileBusy(connect, () => submit(Object.fromEntries(new FormData(event.target))));
  }

  return h(
    "div.narrow.stack",
    pageHeader("Connect a database", "Connecting only reads. You will see what was detected, and can correct it."),
    h("form.card.padded.stack", { onsubmit }, location, field("Name", name, "What you and your agent will call it."), problem, more, h("div.actions", connect)),
  );
}
