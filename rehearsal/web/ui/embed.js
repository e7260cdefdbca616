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

/** A component for the host's own React. `host` is as for `mount`. */
export function embedded(React, styles, host) {
  return function Rehearsal() {
    const frame = React.useRef(null);
    React.useEffect(() => {
      const element = frame.current;
      const shadow = element.shadowRoot ?? element.attachShadow({ mode: "open" });
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(styles);
      shadow.adoptedStyleSheets = [sheet];
      return mount(shadow, { ...host, prefersDark: () => hasLightText(element) });
    }, []);
    return React.createElement("div", { ref: frame });
  };
}
