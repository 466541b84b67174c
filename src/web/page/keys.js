// The keyboard. A key means what it does on the terminal board, and none of them answers or sends anything.

import { address, go, leave, sessionAddress } from "./core/address.js";
import { focus, h } from "./core/dom.js";
import { notify, notifyFailure } from "./core/notices.js";
import { isSheetOpen, openSheet } from "./core/sheet.js";
import { ordered, state } from "./core/state.js";
import { markAllRead } from "./list/row.js";
import { toggleGroup } from "./list/screen.js";
import { closeSearch, openSearch, search, toggleRemoved } from "./list/search.js";
import { openRow } from "./session/finding.js";
import { openNext } from "./session/heading.js";
import { togglePin } from "./session/menu.js";

const FIELDS = "textarea, select, input:not([type=checkbox])";

/** @param {number} by */
function step(by) {
  const openers = [...document.querySelectorAll(".opener")];
  const here = document.activeElement?.closest(".row") ?? document.querySelector(".row.open");
  const at = openers.findIndex((opener) => here?.contains(opener));
  focus(openers[Math.max(0, Math.min(openers.length - 1, at + by))]?.id ?? "list");
}

/** Acts on the row that has the focus, or else on the open one, or else on the first.
 * @param {(row: Session) => unknown} act */
const onSession = (act) => () => {
  const focused = document.activeElement?.closest(".row")?.querySelector(".opener")?.id.replace(/^row-/, "");
  const row = state.sessions.get(focused ?? "") ?? openRow() ?? ordered()[0];
  return row ? act(row) : notify("There is no session.");
};

/** Shows the conversation, and gives the focus to a part of it. @param {string} id */
const inConversation = (id) =>
  onSession((row) => {
    if (openRow()?.id === row.id && document.getElementById("conversation")) return focus(id);
    // Going back to it takes the browser a moment.
    addEventListener("moved", () => focus(id), { once: true });
    go(sessionAddress(row.id));
  });

const back = () => (address().name !== "list" ? leave() : search.isOpen && closeSearch());

/** @type {{ keys: string[], does: string, run?: () => unknown }[]} */
const KEYS = [
  { keys: ["j"], does: "Down", run: () => step(1) },
  { keys: ["k"], does: "Up", run: () => step(-1) },
  { keys: ["Enter"], does: "Open" },
  { keys: ["]", "n"], does: "Next session that needs you", run: () => openNext(1) },
  { keys: ["["], does: "The one before", run: () => openNext(-1) },
  { keys: ["t"], does: "Read its conversation", run: inConversation("conversation") },
  { keys: ["a"], does: "Go to its dialog", run: inConversation("dock") },
  { keys: ["r"], does: "Reply; Ctrl-Enter sends", run: inConversation("reply") },
  { keys: ["s"], does: "Start a task", run: () => go("#start") },
  { keys: ["D"], does: "Its changes", run: onSession((row) => go(sessionAddress(row.id, { view: "changes" }))) },
  { keys: ["P"], does: "Pin or unpin it", run: onSession(togglePin) },
  { keys: ["M"], does: "Mark all read", run: markAllRead },
  { keys: ["o"], does: "History", run: () => go("#history") },
  { keys: ["/"], does: "Search", run: openSearch },
  { keys: ["H"], does: "Show or hide removed pull requests", run: toggleRemoved },
  { keys: ["p"], does: "Group by project or by urgency", run: toggleGroup },
  { keys: ["?"], does: "These keys", run: showKeys },
  { keys: ["Escape"], does: "Back; clears a search", run: back },
];

const keysView = h(
  "dl",
  { class: "facts shortcuts" },
  KEYS.flatMap(({ keys, does }) => [
    h(
      "dt",
      {},
      keys.map((key) => h("kbd", {}, key)),
    ),
    h("dd", {}, does),
  ]),
);

export function showKeys() {
  openSheet({ title: "Keys", view: () => [keysView] });
}

export const welcomeView = () =>
  h(
    "aside",
    { class: "welcome", "aria-label": "Keys" },
    h("p", {}, "Choose a session to read it and reply."),
    keysView,
  );

/** The field that the user is typing in. If it goes from under them, their next letters are no commands.
 * @type {Element | null} */
let typingIn = null;

export function listenToKeys() {
  const leaveField = () => {
    typingIn = null;
  };
  addEventListener("focusin", ({ target }) => {
    if (target instanceof Element && target.matches(FIELDS)) typingIn = target;
  });
  addEventListener("pointerdown", leaveField, true);
  addEventListener("popstate", leaveField);
  addEventListener("keydown", (event) => {
    const isInField = event.target instanceof Element && event.target.matches(FIELDS);
    if (isInField || !typingIn || typingIn.checkVisibility()) {
      if (isInField) typingIn = ["Enter", "Escape", "Tab"].includes(event.key) ? null : document.activeElement;
      onKey(event);
    } else if (event.key === "Escape" || event.key === "Tab") leaveField();
    else if (event.key.length === 1 && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      notifyFailure("The box that you were typing in has gone. Escape turns the keys back on.");
    }
  });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (event.isComposing || event.defaultPrevented || !(target instanceof HTMLElement)) return;
  // Many keyboards type a bracket with AltGr or Option.
  const isChord =
    (event.ctrlKey || event.metaKey || event.altKey) &&
    (event.metaKey || event.code.startsWith("Bracket") || !"[]".includes(key));
  const run = meaning(key, target, isChord);
  if (!run) return;
  event.preventDefault();
  run();
}

/** @param {string} key @param {HTMLElement} target @param {boolean} isChord */
function meaning(key, target, isChord) {
  if (isChord) return key === "Enter" && target instanceof HTMLTextAreaElement && (() => target.form?.requestSubmit());
  if (isSheetOpen()) return null;
  if (target.id === "search") {
    return key === "Escape" ? closeSearch : (key === "Enter" || key === "ArrowDown") && (() => step(-Infinity));
  }
  if (target.matches(FIELDS)) return key === "Escape" && (() => focus("title"));
  const arrow = target.matches(".opener") && { ArrowDown: "j", ArrowUp: "k" }[key];
  return KEYS.find(({ keys }) => keys.includes(arrow || key))?.run;
}
