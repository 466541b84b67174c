// Which screens the address shows, and starting and stopping them.

import { changesScreen } from "./changes/screen.js";
import { conversationScreen } from "./conversation/screen.js";
import { address } from "./core/address.js";
import { focus, h } from "./core/dom.js";
import { draft } from "./core/drafts.js";
import { setFront } from "./core/frame.js";
import { redraw, state } from "./core/state.js";
import { historyScreen, pastScreen } from "./history.js";
import { welcomeView } from "./keys.js";
import { listScreen } from "./list/screen.js";
import { detailsScreen } from "./session/details.js";
import { findOpen, missingView, openRow } from "./session/finding.js";
import { headingView } from "./session/heading.js";
import { prsScreen } from "./session/prs.js";
import { startScreen } from "./start.js";
import { terminalScreen } from "./terminal/screen.js";
import { usageScreen } from "./usage.js";

/** By the address's first parameter. @type {Map<string, PageScreen>} */
const SCREENS = new Map([
  ["start", startScreen],
  ["history", historyScreen],
  ["conversation", pastScreen],
  ["usage", usageScreen],
]);
/** By the address's `view`. @type {Map<string, SessionScreen>} */
const VIEWS = new Map([
  ["changes", changesScreen],
  ["terminal", terminalScreen],
  ["prs", prsScreen],
  ["details", detailsScreen],
]);

/** From this width the conversation stays beside a session's other screens. `style/frame.css` has the same figure. */
const wide = matchMedia("(width >= 75rem)");
wide.addEventListener("change", () => redraw());

/** The screens on show, each under a key that changes with its subject. @type {Map<string, Shown>} */
let shown = new Map();
/** @type {Map<string, AbortController>} */
const running = new Map();
/** The screen or session that was last given the focus. */
let focused = "list ";

/** @typedef {{ screen: PageScreen | SessionScreen, subject: string }} Shown */

export const followAddress = () => findOpen(address().name === "session" ? address().subject : "");

/** @param {Session} row */
function sessionView(row) {
  const side = VIEWS.get(address().view);
  const hasChat = row.agent || row.stopped || draft(`reply ${row.id}`);
  const names = [(!side || (wide.matches && hasChat)) && "chat", side && address().view].filter(
    (name) => typeof name === "string",
  );
  setFront(names.at(-1) ?? "");
  const views = names.map((name) => {
    const screen = VIEWS.get(name) ?? conversationScreen;
    shown.set(`${name} ${row.id} ${screen.variant?.()}`, { screen, subject: row.id });
    return screen.view(row);
  });
  const props = { key: row.id, class: "pane session" };
  return h("div", props, headingView(row), h("div", { class: "sides" }, views));
}

function paneView() {
  const { name, subject } = address();
  const [row, screen] = [openRow(), SCREENS.get(name)];
  if (row) return sessionView(row);
  setFront(screen || name === "session" ? name : "list");
  if (name === "session") return h("div", { key: "missing", class: "pane" }, missingView(subject));
  if (!screen) return null;
  shown.set(`${name} ${screen.variant?.() ?? subject}`, { screen, subject });
  return h("div", { key: name, class: "pane" }, screen.view(subject));
}

export function screensView() {
  shown = new Map([["list", { screen: listScreen, subject: "" }]]);
  const pane = paneView();
  const layout = pane ? (address().view ? "opened beside" : "opened") : "";
  return h("main", { class: `${state.link} ${layout}` }, listScreen.view(""), pane ?? welcomeView());
}

/** Opens the screens that have just been drawn for the first time, and closes those that have gone. */
export function runScreens() {
  if (state.link === "locked") shown.clear();
  for (const [key, controller] of running) {
    if (shown.has(key)) continue;
    running.delete(key);
    controller.abort();
  }
  moveFocus();
  for (const [key, { screen, subject }] of shown) {
    if (running.has(key)) continue;
    const controller = new AbortController();
    running.set(key, controller);
    screen.open?.(subject, controller.signal);
  }
}

/** The focus goes to a screen that is opened, and afterwards back to its row. */
function moveFocus() {
  const { name } = address();
  const [before, now] = [focused, `${name} ${openRow()?.id ?? ""}`];
  if (now === before) return;
  focused = now;
  if (document.activeElement?.id === "reply") return;
  const row = `row-${before.replace("session ", "")}`;
  focus(name !== "list" ? "title" : document.getElementById(row) ? row : "list");
}
