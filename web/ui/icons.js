// Line icons, each one path on a 24 by 24 grid.

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
const BOX = "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2";

const PATHS = {
  alert: `${RING}M12 7.5v5.5M12 16.5v.01`,
  back: "M14.5 6l-6 6l6 6",
  camera: "M4 8h3.5L9 5h6l1.5 3H20v11H4zM12 10a3 3 0 1 0 0 6a3 3 0 0 0 0-6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${RING}M12 7.5V12l3 2`,
  desktop: `${BOX}M8 21h8M12 17v4`,
  download: "M12 4v11M7.5 11l4.5 4.5l4.5-4.5M5 20h14",
  expand: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  eye: "M2.5 12c5-9 14-9 19 0c-5 9-14 9-19 0M12 9.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5",
  film: "M4 5h16v14H4zM10 9l5 3l-5 3z",
  fork: "M7 3v18M7 16c0-5 10-2 10-8V4M14 6.5L17 3.5l3 3",
  forward: "M9.5 6l6 6l-6 6",
  help: "M4 5h16v11h-8l-5 4v-4H4zM12 8v2.5M12 13v.01",
  keyboard: "M3 6h18v12H3zM7 10h.01M10.3 10h.01M13.7 10h.01M17 10h.01M8 14.5h8",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4l-4 4",
  link: "M9.5 14.5l5-5M11 6.5l1.5-1.5a4.6 4.6 0 0 1 6.5 6.5L17.5 13M13 17.5L11.5 19A4.6 4.6 0 0 1 5 12.5L6.5 11",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  more: "M5 11.5v1h1v-1zM11.5 11.5v1h1v-1zM18 11.5v1h1v-1z",
  pause: "M8.5 5v14M15.5 5v14",
  person: "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M4.5 20.5c1-7 14-7 15 0",
  play: "M7 5l12 7l-12 7z",
  plus: "M12 5v14M5 12h14",
  pointer: "M5 4l15 6.5l-6.5 3l-3 6.5z",
  power: "M12 3v9M7 6.3a8 8 0 1 0 10 0",
  restore: "M4 4v5h5M4.5 9a8 8 0 1 1-.2 5",
  scroll: "M12 4v16M8 8l4-4l4 4M8 16l4 4l4-4",
  text: "M5 7V5h14v2M12 5v14M9 19h6",
  theme: `${RING}M12 3v18M12 8l4-4M12 13l7-7M12 18l8.5-8.5`,
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  zoom: "M10.5 4a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M15.5 15.5L20 20M8 10.5h5M10.5 8v5",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
