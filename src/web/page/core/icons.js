// The icons, each a stroke on a grid of 24.

import { h } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

const PATHS = {
  back: "M15 5l-7 7 7 7",
  bell: "M5 17h14l-1.5-2.5V10a5.5 5.5 0 0 0-11 0v4.5zM10 20.5h4",
  branch: "M7 3v18M7 15c0-4 10-2 10-8V4M14 7l3-3 3 3",
  chart: "M5 20v-7M12 20V4M19 20V9",
  chat: "M4 5h16v11h-9l-4 4v-4H4z",
  check: "M5 12.5l5 5 9-10",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  diff: "M12 4v10M7 9h10M7 19h10",
  down: "M6 9l6 6 6-6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  flag: "M6 21V4h12l-3 4.5 3 4.5H6",
  folder: "M3 6h6l2 2.5h10V19H3z",
  forward: "M9 5l7 7-7 7",
  handOver: "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
  history: `${RING}M12 7v5l3.5 2`,
  info: `${RING}M12 11v6M12 7.5v.01`,
  keyboard: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14.5h8",
  land: "M12 3v12M7 10l5 5 5-5M4 20h16",
  list: "M4 6h16M4 12h16M4 18h10",
  menu: "M11 5h2v1h-2zM11 11.5h2v1h-2zM11 18h2v1h-2z",
  next: "M5 6l6 6-6 6M13 6l6 6-6 6",
  picture: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
  pin: "M8 3h8M9.5 3v6L6 14h12l-3.5-5V3M12 14v7",
  plus: "M12 5v14M5 12h14",
  pull: "M6 8v13M6 3a2.5 2.5 0 1 0 .01 0M18 21V10a4 4 0 0 0-4-4h-2M14.5 3l-3 3 3 3",
  search: "M10.5 4a6.5 6.5 0 1 0 .01 0M15.5 15.5L20.5 20.5",
  send: "M12 20V5M5.5 11.5L12 5l6.5 6.5",
  sleep: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5",
  stop: "M7 7h10v10H7z",
  terminal: "M5 7l5 5-5 5M13 18h6",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  undo: "M9 4L4 9l5 5M4 9h10a5.5 5.5 0 0 1 0 11h-4",
  up: "M6 15l6-6 6 6",
  update: "M20 12a8 8 0 1 1-2.5-5.8M19 2.5V7h-4.5",
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.5v.01",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export const icon = (name) =>
  h("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: PATHS[name] }));

/** @param {Icon} name @param {string} label @param {() => unknown} run @param {Props} props */
export const iconButton = (name, label, run, props = {}) =>
  h(
    "button",
    {
      key: label,
      type: "button",
      class: "round",
      "aria-label": label,
      title: label,
      onclick: () => void run(),
      ...props,
    },
    icon(name),
  );
