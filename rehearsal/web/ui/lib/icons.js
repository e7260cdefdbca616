// Strokes on a grid of 24.

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";

const PATHS = {
  alert: "M12 4l9 16H3zM12 10v4M12 17v.01",
  arrow: "M5 12h14M14 7l5 5-5 5",
  bolt: "M13 3L5 14h6l-1 7 8-11h-6z",
  check: "M5 12.5l4.5 4.5L19 7",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  database: "M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  failed: `${RING}M9 9l6 6M15 9l-6 6`,
  info: `${RING}M12 11v5M12 8v.01`,
  keyboard: "M3 6h18v12H3zM7 10v.01M12 10v.01M17 10v.01M8 14h8",
  left: "M14 6l-6 6 6 6",
  merge: "M3 6h2c7 0 5 6 11 6h5M3 18h2c7 0 5-6 11-6M17.5 8.5L21 12l-3.5 3.5",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
  passed: `${RING}M8 12.5l2.7 2.7L16 9.5`,
  people: "M9 4a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7M2.5 20c0-7.5 13-7.5 13 0M16 4.3a3.5 3.5 0 0 1 0 6.4M18 14.7c2 .8 3.5 2.5 3.5 5.3",
  person: "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M5 21c0-8 14-8 14 0",
  plan: "M6 3h8l5 5v13H6zM12.5 8.5v5M10 11h5M10 17h5",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  question: `${RING}M9.5 9.5c0-3 5-3 5 0 0 2-2.5 2-2.5 4M12 16.5v.01`,
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5",
  right: "M10 6l6 6-6 6",
  search: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l4.5 4.5",
  shield: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM8.7 12l2.3 2.3 4.3-4.6",
  split: "M3 12h4c6 0 4-6 10-6h4M7 12c6 0 4 6 10 6h4",
  sun: "M12 8a4 4 0 1 0 0 8a4 4 0 0 0 0-8M12 2.5V4M12 20v1.5M2.5 12H4M20 12h1.5M5.3 5.3l1 1M17.7 17.7l1 1M5.3 18.7l1-1M17.7 6.3l1-1",
  undo: "M8.5 5L4 9.5 8.5 14M4 9.5h11a5 5 0 0 1 0 10h-4",
};

const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
