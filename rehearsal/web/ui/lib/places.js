// Where the app keeps its route and its few preferences.

/** The route is the address's fragment, so every view has a link. */
export function addressBar() {
  return {
    read: () => location.hash.slice(1),
    write: (route, replace) => history[replace ? "replaceState" : "pushState"](history.state, "", `#${route}`),
    listen: (changed, signal) => window.addEventListener("popstate", changed, { signal }),
  };
}

/** For a host whose address is its own. */
export function inMemory() {
  let current = "";
  return { read: () => current, write: (route) => (current = route), listen: () => {} };
}

const STORAGE = "rehearsal.preferences.v1";

/** Kept for the visit alone where the browser allows no storage. */
export function preferences() {
  let kept = {};
  try {
    kept = JSON.parse(localStorage.getItem(STORAGE)) ?? {};
  } catch {
    // Start afresh.
  }
  return {
    get: (name) => kept[name],
    set(name, value) {
      kept[name] = value;
      try {
        localStorage.setItem(STORAGE, JSON.stringify(kept));
      } catch {
        // Asked for again next time.
      }
    },
  };
}
