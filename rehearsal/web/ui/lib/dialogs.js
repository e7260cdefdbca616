// Questions to the person. Each resolves to null if it is dismissed.

import { button, field, notice } from "./controls.js";
import { fill, h, uniqueId } from "./dom.js";
import { value } from "./text.js";

/**
 * `submit` gets the form's values. While it runs the dialog stays and shows the work's stage; if it is
 * refused, the dialog says why and keeps what was typed. `opened` is called once it is on screen.
 */
export function ask(app, { title, lead, body, confirm, kind = "primary", submit, wide, opened }) {
  // It was asked for in a view that the person left while it was being prepared.
  if (app.leftAt === app.inputs) return Promise.resolve(null);
  return new Promise((resolve) => {
    let result = null;
    const heading = h("h2", { id: uniqueId() }, title);
    const problem = h("div", { role: "alert" });
    const cancel = button(confirm ? "Cancel" : "Close", close);
    const accept = confirm && h("button.button", { class: kind }, confirm);

    // The browser's own `close` event comes a frame later, and by then the person may have gone on.
    function close() {
      dialog.close();
      dialog.remove();
      resolve(result);
    }

    async function onsubmit(event) {
      event.preventDefault();
      if (cancel.disabled) return;
      cancel.disabled = true;
      accept.ariaBusy = "true";
      fill(problem);
      try {
        result = (await submit(Object.fromEntries(new FormData(event.target)))) ?? true;
        close();
      } catch (error) {
        fill(problem, notice("bad", value(error.message)));
        problem.scrollIntoView({ block: "nearest" });
      }
      cancel.disabled = false;
      accept.ariaBusy = null;
    }

    const footer = h("footer.actions", h("span.stage.muted.grow", { role: "status" }), cancel, accept);
    const dialog = h(
      "dialog",
      {
        class: wide && "wide",
        "aria-labelledby": heading.id,
        oncancel: (event) => (cancel.disabled ? event.preventDefault() : close()),
        // A browser lets a second Escape through, but the work goes on and its end must be seen.
        onclose: () => (cancel.disabled && dialog.isConnected ? dialog.showModal() : close()),
      },
      h("form.stack", { onsubmit }, h("div", heading, lead && h("p.muted", lead)), body, problem, footer),
    );
    app.host.location.hold();
    app.root.append(dialog);
    dialog.showModal();
    opened?.();
  });
}

export async function askName(app) {
  if (app.overview?.role) {
    const lead = ["The shared ledger's server knows you as the role ", h("strong", value(app.reviewer)), ". To act as someone else, start the app with their role."];
    await ask(app, { title: "Who is reviewing?", lead });
    return;
  }
  const input = h("input", { name: "name", value: app.reviewer ?? "", required: true, maxlength: 200, pattern: ".*\\S.*", autocomplete: "name" });
  await ask(app, {
    title: "Who is reviewing?",
    lead: "Your name goes into the audit trail beside each decision and approval. Names on a local ledger are not authenticated.",
    body: field("Your name", input),
    confirm: "Continue",
    submit: ({ name }) => app.setReviewer(name.trim()),
  });
}

export function reasonField(example, { required = true } = {}) {
  const input = h("input", { name: "reason", required, maxlength: 2000, placeholder: example, autocomplete: "off" });
  return field(required ? "Reason" : "Reason (optional)", input);
}

/** As `ask`, for what only a named person may do. `submit` also gets `by`. */
export async function decide(app, question) {
  if (!app.reviewer) await askName(app);
  if (!app.reviewer) return null;
  return ask(app, {
    ...question,
    body: [question.body, h("p.muted.small", "Recorded in the audit trail as ", h("strong", app.reviewer), ".")],
    submit: (values) => question.submit({ ...values, by: app.reviewer }),
  });
}
