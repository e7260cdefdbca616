// Where the app keeps its route and its few preferences.

/**
 * The route is the address's fragment, so every view has a link. `hold` adds a step to the history, so that Back
 * can close a dialog and stay in the view. `listen` is told if Back only took that step.
 */
export function addressBar() {
  const read = () => location.hash.slice(1);
  let held = null;
  return {
    read,
    write(route, replace) {
      history[replace || held !== null ? "replaceState" : "pushState"](history.state, "", `#${route}`);
      if (!replace) held = null;
    },
    hold() {
      if (held !== null) return;
      held = read();
      history.pushState(history.state, "");
    },
    listen(changed, signal) {
      function onPop() {
        const stayed = held === read();
        held = null;
        changed(stayed);
      }
      window.addEventListener("popstate", onPop, { signal });
    },
  };
}

/** For a host whose address is its own. */
export function inMemory() {
  let current = "";
  return { read: () => current, write: (route) => (current = route), hold: () => {}, listen: () => {} };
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
