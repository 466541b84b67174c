// Starts the page: follows the board and the address, and draws whenever something changes.

import { settleLeftovers } from "./core/acts.js";
import { arrive, followLink, takeSecret } from "./core/address.js";
import { focus, h, patch } from "./core/dom.js";
import { announce, forgetFailure, notify } from "./core/notices.js";
import { closeSheet, drawSheet, dropLapsedSheet } from "./core/sheet.js";
import { isWatched, needsUser, redraw, state } from "./core/state.js";
import { follow } from "./core/stream.js";
import { guardTaps, noteMoves } from "./core/taps.js";
import { setServiceTime } from "./core/time.js";
import { listenToKeys } from "./keys.js";
import { lockedView, unlock } from "./lock.js";
import { startPush } from "./push.js";
import { followAddress, runScreens, screensView } from "./screens.js";

const app = document.getElementById("app") ?? document.body;

let [isDrawing, hasBadged] = [false, false];

function draw() {
  // Removing an element that has the focus runs its handlers, which may ask for another drawing.
  if (isDrawing) return queueMicrotask(redraw);
  isDrawing = true;
  const focused = document.activeElement;
  const home = focused?.closest(".row, .screen");
  try {
    showCount();
    patch(app, [state.link === "locked" ? h("main", { class: "locked" }, lockedView()) : screensView()]);
    drawSheet();
  } finally {
    isDrawing = false;
  }
  // The reply box is made anew when its session gets another row.
  if (focused?.id === "reply" && !focused.isConnected) focus("reply");
  // The focus of a control that has gone passes to something harmless, and never to the next ask's button.
  if (home && !focused?.isConnected && document.activeElement === document.body) {
    // With a keyboard at hand, words that follow an answer belong in the reply box.
    const heir =
      home.querySelector(matchMedia("(pointer: fine)").matches ? ".opener, #reply" : ".opener") ??
      document.querySelector("#title");
    const shown = heir?.isConnected ? heir : document.getElementById("list");
    if (shown instanceof HTMLElement) shown.focus({ preventScroll: true });
  }
  runScreens();
  dispatchEvent(new Event("drawn"));
}

/** Counts the sessions that need the user, in the tab's title and on the installed page's icon. */
function showCount() {
  const count = [...state.sessions.values()].filter(needsUser).length;
  const live = count > 0 ? `(${count}) Holdfast` : "Holdfast";
  const title = state.link === "disconnected" ? "Disconnected · Holdfast" : live;
  if (document.title === title && hasBadged) return;
  document.title = title;
  hasBadged = state.link === "live";
  if (hasBadged) navigator.setAppBadge?.(count).catch(() => null);
}

/** @param {BoardEvent} event */
function apply(event) {
  switch (event.type) {
    case "state":
      if (state.link === "disconnected") announce("Connected again");
      Object.assign(state, { link: "live", health: event.health });
      setServiceTime(event.now);
      state.sessions = new Map(event.sessions.map((row) => [row.id, row]));
      break;
    case "session": {
      const row = event.session;
      if (row.ask && row.ask.id !== state.sessions.get(row.id)?.ask?.id) announce(`${row.name} asks: ${row.headline}`);
      state.sessions.set(row.id, row);
      dispatchEvent(new CustomEvent("row", { detail: row.id }));
      break;
    }
    case "removed":
      state.sessions.delete(event.id);
      break;
    case "health":
      state.health = event.health;
      break;
    case "disconnected":
    case "unreachable":
      state.link = "disconnected";
      state.linkNote = event.type === "unreachable" ? event.reason : "The Holdfast service is not running";
      break;
    case "waking":
      if (state.link === "live") state.link = "connecting";
      break;
    case "locked":
      Object.assign(state, { link: "locked", sessions: new Map(), health: null });
      closeSheet();
      break;
  }
}

/** Draws after a ping too, which is what keeps the ages current. @param {BoardEvent[]} events */
function receive(events) {
  const [isFirst, wasWatched] = [state.health === null, isWatched()];
  events.forEach(apply);
  followAddress();
  dropLapsedSheet();
  // On an empty page there was nothing else to aim at.
  redraw(isFirst ? "asked" : "unasked");
  if (!isWatched()) return;
  if (!wasWatched) dispatchEvent(new Event("watched"));
  settleLeftovers(isFirst ? Number.NEGATIVE_INFINITY : undefined);
}

function showAddress() {
  closeSheet();
  forgetFailure();
  followAddress();
  redraw();
}

async function readAddress() {
  const secret = takeSecret();
  if (secret) await unlock(secret);
  arrive();
}

/** Safari lays its keyboard over the page, which would hide the reply box. */
function fitViewport() {
  if (visualViewport?.scale !== 1) return;
  document.documentElement.style.setProperty("--height", `${visualViewport.height}px`);
  scrollTo(0, 0);
}

addEventListener("asked", () => noteMoves(draw, true));
addEventListener("unasked", () => noteMoves(draw));
addEventListener("storage", () => redraw("unasked"));
addEventListener("moved", showAddress);
addEventListener("popstate", readAddress);
addEventListener("click", followLink);
document.addEventListener("visibilitychange", () => isWatched() && dispatchEvent(new Event("watched")));
visualViewport?.addEventListener("resize", () => noteMoves(fitViewport, true));
guardTaps(() => notify("The page moved just then, so nothing was done."));
listenToKeys();
await readAddress();
follow(receive);
startPush();
