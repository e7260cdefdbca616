// Content that has to be fetched: its loading, empty and failed states, and its pages.

import { button, emblem } from "./controls.js";
import { fill, h, redraw } from "./dom.js";
import { number } from "./format.js";
import { value } from "./text.js";

export function empty(glyph, title, explanation, ...actions) {
  return h("div.empty", emblem(glyph), h("h2", title), h("p.muted", explanation), h("div.actions", actions));
}

export function failure(error, retry, ...remedies) {
  const again = button("Try again", retry, { glyph: "refresh" });
  const text = [h("h2", "This could not be loaded"), h("p.muted", value(error.message))];
  return h("div.empty", { role: "alert" }, emblem("alert", "bad"), text, h("div.actions", again, remedies));
}

export function skeleton() {
  return h("div.skeleton", { role: "status", "aria-label": "Loading" }, [1, 2, 3, 4].map(() => h("div", h("i"), h("i"))));
}

/**
 * A region that shows what `render` resolves to, and keeps its old content until the new is there. During a
 * `reload` it is busy and takes no keys. A `refresh` is for news, and disturbs nobody.
 */
function region(render) {
  const node = h("div.region", skeleton());
  let latest = 0;
  async function load(turn) {
    const content = await render().catch((error) => failure(error, node.reload));
    if (turn !== latest) return node.loaded;
    node.ariaBusy = null;
    redraw(node, content);
  }
  node.refresh = () => (node.loaded = load(++latest));
  node.reload = () => {
    node.ariaBusy = "true";
    return node.refresh();
  };
  node.reload();
  return node;
}

/**
 * A list that the server pages. `load({ offset, limit })` gives { items, total } or { items, more }.
 * With `app` it is the page's main list: its position is kept in the link, and the keyboard turns it.
 * `render` may place the pager itself, which is its third argument.
 */
export function paged({ load, render, nothing, limit = 25, app }) {
  const route = app?.route;
  let offset = Math.max(0, Number.parseInt(app?.route.query.offset) || 0);

  function moveTo(position) {
    offset = position;
    if (route === app?.route) app?.remember({ offset: offset || null });
  }

  async function turn(position) {
    moveTo(position);
    await node.reload();
    if (node.getBoundingClientRect().top < 0) node.scrollIntoView();
  }

  const node = region(async () => {
    const asked = offset;
    let page = await load({ offset, limit });
    if (asked !== offset) return null;
    if (!page.items.length && offset) {
      moveTo(page.total ? Math.floor((page.total - 1) / limit) * limit : 0);
      page = await load({ offset, limit });
    }
    if (!page.items.length) return nothing?.(page);
    // The server may have found the place elsewhere.
    if (page.offset !== offset) moveTo(page.offset);
    const turner = pager(page, limit, turn, Boolean(app));
    return [render(page.items, page, turner), !turner?.parentNode && turner];
  });
  node.restart = () => turn(0);
  return node;
}

function pager({ items, offset, total, more }, limit, turn, hasKeys) {
  const end = offset + items.length;
  const hasMore = more ?? end < total;
  if (!offset && !hasMore) return null;
  const step = (label, glyph, key, position, disabled) =>
    button(label, () => turn(position), { glyph, key: hasKeys ? key : null, disabled, iconOnly: true, "data-focus": label });
  return h(
    "div.pager",
    h("span.muted", `${number(offset + 1)}–${number(end)}`, total != null && ` of ${number(total)}`),
    step("Previous page", "left", "[", Math.max(0, offset - limit), !offset),
    step("Next page", "right", "]", end, !hasMore),
  );
}

/** A bar that floats at the foot of the page while there is something to act on. */
export function tray() {
  const node = h("div.tray", { hidden: true });
  node.show = (...content) => {
    fill(node, content).hidden = !node.hasChildNodes();
  };
  return node;
}
