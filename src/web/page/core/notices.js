// One short notice at a time. It takes its room from the bottom of what scrolls, so it covers and moves no control.

import { h } from "./dom.js";
import { iconButton } from "./icons.js";
import { redraw, state } from "./state.js";

/** Good news goes by itself. A failure stays until it is closed, the screen is left, or the user tries again. */
const NOTICE_MS = 5000;
const WITH_REMEDY_MS = 15_000;
/** A longer notice has its remedy under it. */
const MAX_BESIDE_CHARS = 60;

/** @typedef {{ label: string, run: () => unknown }} Remedy */

/** @type {{ text: string, failed: boolean, remedy?: Remedy } | null} */
let notice = null;

/** Tells a screen reader. @param {string} text */
export function announce(text) {
  document.getElementById("announcer")?.replaceChildren(text);
}

/** @param {string} text @param {boolean} failed @param {Remedy} [remedy] */
function show(text, failed, remedy) {
  const own = { text, failed, remedy };
  notice = own;
  announce(own.text);
  redraw("unasked");
  if (!failed) setTimeout(() => notice === own && closeNotice("unasked"), remedy ? WITH_REMEDY_MS : NOTICE_MS);
}

/** @param {string} text @param {Remedy} [remedy] */
export const notify = (text, remedy) => show(text, false, remedy);

/** @param {string} text @param {Remedy} [remedy] */
export const notifyFailure = (text, remedy) => show(text, true, remedy);

/** @param {"asked" | "unasked"} cause */
export function closeNotice(cause = "asked") {
  notice = null;
  redraw(cause);
}

/** Drops a failure that is no longer news. The caller draws. */
export function forgetFailure() {
  if (notice?.failed) notice = null;
}

export function noticeView() {
  if (state.link === "disconnected") {
    const text = `${state.linkNote}. What you see is old. Trying again…`;
    return h("div", { key: "offline", class: "notice offline", role: "alert" }, h("p", {}, text));
  }
  if (!notice) return null;
  const { text, failed, remedy } = notice;
  const useRemedy = () => {
    notice = null;
    remedy?.run();
    redraw();
  };
  return h(
    "div",
    {
      key: "notice",
      class: `notice${failed ? " failed" : ""}${remedy && text.length > MAX_BESIDE_CHARS ? " long" : ""}`,
    },
    h("p", { tabindex: failed ? 0 : undefined }, text),
    remedy && h("button", { key: remedy.label, type: "button", class: "plain", onclick: useRemedy }, remedy.label),
    iconButton("close", "Close the notice", () => closeNotice("unasked")),
  );
}
