// Building elements. A string only ever becomes a text node, so nothing here can turn text into markup.

const PROPERTIES = new Set(["value", "checked"]);

/** `h("a.link", { href }, "text", child)`. Arrays are flattened; null, false and "" are left out. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  const names = [...classes, props.class].filter(Boolean);
  if (names.length) node.className = names.join(" ");
  fill(node, rest);
  for (const [name, value] of Object.entries(props)) {
    if (value == null || name === "class") continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (PROPERTIES.has(name)) node[name] = value;
    else if (typeof value === "boolean" && !name.startsWith("aria-")) node.toggleAttribute(name, value);
    else node.setAttribute(name, value);
  }
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

/**
 * Redraws `node` without disturbing its reader. The focus goes back to the control that has the same `data-focus`,
 * with any search that they were typing, and what they had unfolded stays so.
 */
export function redraw(node, ...children) {
  const active = node.getRootNode().activeElement;
  const name = active && node.contains(active) ? active.dataset.focus : undefined;
  const title = (details) => details.dataset.fold ?? details.firstElementChild?.textContent;
  const unfolded = new Set([...node.querySelectorAll("details[open]")].map(title));
  fill(node, children);
  for (const details of node.querySelectorAll("details")) details.open ||= unfolded.has(title(details));
  if (name === undefined) return;
  const successor = [...node.querySelectorAll("[data-focus]")].find((control) => control.dataset.focus === name);
  successor?.focus({ preventScroll: true });
  if (successor?.type !== "search") return;
  successor.value = active.value;
  successor.setSelectionRange(active.selectionStart, active.selectionEnd);
}

let lastId = 0;

export function uniqueId() {
  return `rehearsal-${++lastId}`;
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
