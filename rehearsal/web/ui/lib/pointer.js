// A click is lost if its control is replaced between the press and the release, so drawing waits for the release.

// A menu that the browser opens keeps the release to itself.
const LONGEST_PRESS_MS = 1000;

/** Returns a function whose result resolves once the press in progress, if any, has become a click. */
export function watchPresses(signal) {
  let released = null;
  let release = () => {};
  function onPress() {
    released = new Promise((resolve) => {
      // The click comes after `pointerup`, in the same task.
      release = () => setTimeout(resolve);
      setTimeout(resolve, LONGEST_PRESS_MS);
    });
  }
  document.addEventListener("pointerdown", onPress, { capture: true, signal });
  for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, () => release(), { capture: true, signal });
  return () => released;
}
