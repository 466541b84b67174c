// The screen that starts a task.

import { h } from "./core/dom.js";
import { barView, screenView } from "./core/frame.js";

/** @type {PageScreen} */
export const startScreen = {
  view: () =>
    screenView({ name: "start", label: "Start", head: barView("Start a task"), body: h("div", { class: "scroll" }) }),
};
