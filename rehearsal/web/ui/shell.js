// What surrounds every view: the top bar, warnings about the workspace, progress and toasts.

import { button, linkButton, notice } from "./lib/controls.js";
import { ask, askName } from "./lib/dialogs.js";
import { fill, h, redraw } from "./lib/dom.js";
import { count, number, shortId } from "./lib/format.js";
import { icon } from "./lib/icons.js";
import { showShortcuts } from "./lib/keys.js";
import { value } from "./lib/text.js";

const TOAST_MS = 6000;

function navigation(app) {
  const { source, overview, route } = app;
  const current = ["customers", "guests"].includes(route.section) ? "duplicates" : route.section;
  const link = (section, label, tally) =>
    h("a", { href: `#/${section}`, "aria-current": section === current ? "page" : null, "data-focus": section }, label, tally);
  return h(
    "nav",
    { "aria-label": "Rehearsal" },
    source?.sample && link("walkthrough", "Walkthrough"),
    source ? link("duplicates", "Duplicates") : link("welcome", "Start"),
    link("plans", "Plans", overview?.waiting > 0 && h("span.tally.accent", { title: "Waiting for you" }, number(overview.waiting))),
    link("routines", "Routines"),
    link("audit", "Audit trail"),
    source && link("database", "Database"),
  );
}

function sourcePicker(app) {
  if (!app.source) return null;
  const options = app.overview.sources.map(({ name }) => h("option", { value: name }, name));
  const onchange = ({ target }) => (target.value ? app.go("/duplicates", { source: target.value }) : app.go("/welcome"));
  const props = { "aria-label": "Database", value: app.source.name, onchange, "data-focus": "source" };
  return h("div.picker", icon("database"), h("select", props, options, h("option", { value: "" }, "Add a database…")));
}

async function recover(app) {
  const outcomes = await app.api.post("/recover");
  await app.show();
  const lines = outcomes.map(({ plan, message }) => h("li", h("strong", `Plan ${shortId(plan)}. `), value(message)));
  ask(app, { title: "Recovery has finished", lead: "Nothing was replayed.", body: h("ul.stack", lines) });
}

function interruption(app) {
  const plans = app.overview?.interrupted ?? [];
  if (!plans.length) return null;
  const unread = plans.some(({ status }) => status === "applying");
  const text = h(
    "span.grow",
    h("strong", `${count(plans.length, "application was", "applications were")} interrupted. `),
    "No other plan can be applied to that database until this is settled.",
  );
  const action = unread ? button("Recover", () => recover(app), { glyph: "refresh" }) : linkButton("Open the plan", `#/plans/${plans[0].id}`);
  return notice("warn", h("div.actions", text, action));
}

export function createShell(app) {
  const bar = h("div.bar-content");
  const interrupted = h("div");
  const connection = h("div", { role: "status" });
  const unsaved = h("div", { role: "status" });
  /** The toasts that announce a plan, by its id. */
  const announced = new Map();
  // A host's page has a main landmark of its own.
  const main = h(app.host.standalone ? "main.page" : "div.page", { tabindex: -1 });
  const progress = h("div.toast.progress", { hidden: true }, h("span.spinner"), h("span.stage"));
  const toasts = h("div.toasts", { "aria-live": "polite" }, progress);
  app.root.append(h("header.bar", bar, h("div.warnings", connection, unsaved, interrupted)), main, toasts);

  const hostIsDark = app.host.prefersDark ?? (() => matchMedia("(prefers-color-scheme: dark)").matches);
  const isDark = () => (app.preferences.get("theme") ?? (hostIsDark() ? "dark" : "light")) === "dark";

  function switchTheme() {
    // Choosing what the host has anyway goes back to following it.
    app.preferences.set("theme", isDark() === hostIsDark() ? (isDark() ? "light" : "dark") : null);
    update();
  }

  function paint() {
    app.root.dataset.theme = isDark() ? "dark" : "light";
  }

  function update() {
    paint();
    const tool = (label, action, options) => button(label, action, { kind: "quiet", "data-focus": options.glyph, ...options });
    redraw(
      bar,
      h("a.brand", { href: "#/", "aria-label": "Rehearsal home" }, h("span.logo", icon("merge")), h("span", "Rehearsal")),
      sourcePicker(app),
      navigation(app),
      h(
        "div.actions.tools",
        tool("Keyboard shortcuts", () => void showShortcuts(app), { glyph: "keyboard", key: "?", iconOnly: true, kind: "quiet keyboard" }),
        tool(isDark() ? "Light theme" : "Dark theme", switchTheme, { glyph: isDark() ? "sun" : "moon", iconOnly: true, "data-focus": "theme" }),
        app.reviewer && tool(h("span.name", app.reviewer), () => void askName(app), { glyph: "person", title: app.overview?.role ? "Your role on the shared ledger" : "Change the reviewer's name" }),
      ),
    );
    fill(interrupted, interruption(app));
    for (const [id, node] of announced) {
      const status = app.overview.recent.find((plan) => plan.id === id)?.status;
      if (app.route.id !== id && ["ready", "needs_review", "blocked"].includes(status)) continue;
      node.remove();
      announced.delete(id);
    }
  }

  function toast(tone, glyph, content, { stays } = {}) {
    const dismiss = button("Dismiss", () => node.remove(), { glyph: "close", iconOnly: true, kind: "quiet" });
    const node = h("div.toast", h("span.tone", { class: tone }, icon(glyph)), h("div.grow", content), dismiss);
    toasts.append(node);
    if (toasts.children.length > 4) progress.nextElementSibling.remove();
    if (!stays) setTimeout(() => node.remove(), TOAST_MS);
    return node;
  }

  app.root.addEventListener("failure", ({ detail }) => {
    toast("bad", "alert", value(detail.message), { stays: true }).role = "alert";
  });

  return {
    main,
    update,
    done: (message) => void toast("good", "passed", message),

    present(content, title) {
      fill(main, content).classList.remove("redrawn");
      if (app.host.standalone) document.title = title ? `${title} · Rehearsal` : "Rehearsal";
      (app.host.standalone ? document.scrollingElement : app.root).scrollTop = 0;
      (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
    },

    showStage(stage) {
      progress.hidden = stage === null;
      const text = stage ? `${stage}…` : "";
      for (const node of app.root.querySelectorAll(".stage")) if (node.textContent !== text) node.textContent = text;
    },

    /** Called after each poll, which is also when a host's change of theme is noticed. */
    showConnection(problem) {
      if (app.root.dataset.theme !== (isDark() ? "dark" : "light")) update();
      const text = problem?.code === "unreachable" ? "Rehearsal is not answering. This page keeps trying." : problem?.message;
      if (connection.textContent !== (text ?? "")) fill(connection, text && notice("bad", text));
    },

    showUnsaved(problem) {
      const text = problem ? `Your latest choices are in this tab only. ${problem.code === "unreachable" ? "They will be saved when Rehearsal answers." : problem.message}` : "";
      if (unsaved.textContent !== text) fill(unsaved, text && notice("warn", text));
    },

    /** The toast stays until the plan is opened, or waits no longer. */
    announcePlan(plan) {
      const link = h("a", { href: `#/plans/${plan.id}` }, "Review it");
      const who = plan.face === "tool" ? "An agent" : value(plan.proposed_by);
      announced.set(plan.id, toast("accent", "plan", [h("strong", who, " proposed a plan. "), plan.summary, " ", link], { stays: true }));
      update();
    },
  };
}
