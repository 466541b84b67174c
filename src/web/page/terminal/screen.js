// A session's terminal screen.

import { h } from "../core/dom.js";
import { screenView } from "../core/frame.js";

/** @type {SessionScreen} */
export const terminalScreen = {
  view: (row) => screenView({ name: "terminal", label: "Terminal", body: h("div", { class: "scroll" }, row.name) }),
};
