// The app inside a React host, in a shadow root, so that neither side's styles reach the other.

import { mount } from "./app.js";

// Both hosts have many themes and no common way to name them, but light text means a dark one.
function hasLightText(element) {
  const pixel = document.createElement("canvas").getContext("2d");
  pixel.fillStyle = getComputedStyle(element).color;
  pixel.fillRect(0, 0, 1, 1);
  const [red, green, blue] = pixel.getImageData(0, 0, 1, 1).data;
  return 0.3 * red + 0.6 * green + 0.1 * blue > 128;
}

const MARGIN = 32;

// Without a height the host's page would scroll instead of the app, and nothing could stick to the app's edges.
function fillWindow(element, signal) {
  const fit = () => (element.style.height = `calc(100dvh - ${Math.max(0, element.getBoundingClientRect().top) + MARGIN}px)`);
  fit();
  window.addEventListener("resize", fit, { signal });
}

/** A component for the host's own React. `host` is as for `mount`, and says if it `givesNoHeight`. */
export function embedded(React, styles, host) {
  return function Rehearsal() {
    const frame = React.useRef(null);
    React.useEffect(() => {
      const element = frame.current;
      const shadow = element.shadowRoot ?? element.attachShadow({ mode: "open" });
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(styles);
      shadow.adoptedStyleSheets = [sheet];
      const life = new AbortController();
      if (host.givesNoHeight) fillWindow(element, life.signal);
      const unmount = mount(shadow, { ...host, prefersDark: () => hasLightText(element) });
      return () => {
        life.abort();
        unmount();
      };
    }, []);
    return React.createElement("div", { ref: frame });
  };
}
