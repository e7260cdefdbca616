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

function stored() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE)) ?? {};
  } catch {
    return {};
  }
}

/** Kept for the visit alone where the browser allows no storage. */
export function preferences() {
  const kept = { ...stored() };
  return {
    get: (name) => kept[name],
    set(name, value) {
      kept[name] = value;
      try {
        // Read again, so as not to lose what another tab has set.
        localStorage.setItem(STORAGE, JSON.stringify({ ...stored(), [name]: value }));
      } catch {
        // Asked for again next time.
      }
    },
  };
}
