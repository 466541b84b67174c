// A session's terminal screen. It only watches until typing is turned on, since Enter there can approve.

import { focus, h } from "../core/dom.js";
import { screenView } from "../core/frame.js";
import { icon, iconButton } from "../core/icons.js";
import { redraw } from "../core/state.js";
import { spell } from "./keys.js";
import { absence, losses, Terminal } from "./terminal.js";

/** The label, the spoken name and the service's name of each special key. */
const KEYS = [
  ["Esc", "Esc", "Escape"],
  ["Tab", "Tab", "Tab"],
  ["⇧Tab", "Shift-Tab", "S-Tab"],
  ["Ctrl", "Ctrl", ""],
  ["Ctrl-C", "Ctrl-C", "C-c"],
  ["⌫", "Backspace", "Backspace"],
  ["←", "Left", "Left"],
  ["↓", "Down", "Down"],
  ["↑", "Up", "Up"],
  ["→", "Right", "Right"],
  ["Enter", "Enter", "Enter"],
];
/** More of a long paste than anyone reads. */
const MAX_SHOWN_LENGTH = 2000;

/** @type {{ id: string, terminal: Terminal } | null} */
let opened = null;

/** @param {string} label @param {() => unknown} run @param {Props} props @param {Child} [picture] */
const button = (label, run, props = {}, picture = null) =>
  h("button", { key: label, type: "button", onclick: () => void run(), ...props }, picture, label);

/** @param {string} text */
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Keeps the focus in the field, and with it a phone's keyboard open. @param {Event} event */
const keepFocus = (event) => event.preventDefault();

/** @param {Terminal} terminal */
const keysView = (terminal) =>
  h(
    "div",
    { key: "keys", class: "terminal-keys", role: "group", "aria-label": "Special keys", onmousedown: keepFocus },
    KEYS.map(([label = "", name, key]) =>
      key
        ? button(label, () => terminal.field.press({ key }), {
            "aria-label": name,
            class: key === "Enter" && "decisive",
          })
        : button(label, () => terminal.toggleControl(), { "aria-pressed": terminal.isControlHeld }),
    ),
  );

/** Why typing went off, and what did not go in. @param {string} id @param {Terminal | undefined} terminal */
function lossView(id, terminal) {
  const all = losses.get(id) ?? [];
  if (all.length === 0) return null;
  const line = (/** @type {string} */ label, /** @type {Stroke[]} */ strokes) => {
    const text = spell(strokes);
    const shown = text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}…` : text;
    return text && h("span", { key: label }, `${label}: `, h("code", {}, shown));
  };
  const reason = all.findLast((loss) => loss.reason)?.reason;
  const dismiss = () => {
    losses.delete(id);
    if (terminal?.isHalted) terminal.stopTyping();
    else redraw();
  };
  return h(
    "div",
    { key: "loss", class: "notice failed terminal-loss" },
    h(
      "p",
      { tabindex: 0 },
      reason && `Typing went off. ${capitalised(reason).replace(/\.$/, "")}.`,
      line(
        "May have been typed",
        all.flatMap(({ strokes, unsure }) => strokes.slice(0, unsure)),
      ),
      line(
        "Not typed",
        all.flatMap(({ strokes, unsure }) => strokes.slice(unsure)),
      ),
    ),
    iconButton("close", "Dismiss", dismiss),
  );
}

/** @param {Terminal | undefined} terminal */
function status(terminal) {
  if (!terminal?.frame) return terminal?.trouble ? `Not live. ${capitalised(terminal.trouble)}` : "Connecting…";
  const { obstacle, program } = terminal.frame;
  if (obstacle) return capitalised(obstacle);
  return terminal.program ? `Typing into ${program.name || "the terminal"}` : "Watching only";
}

/** @param {string} id @param {Terminal} terminal */
function switchView(id, terminal) {
  const start = () => {
    if (!terminal.frame || terminal.frame.obstacle) return;
    // What was not typed stays in view, to be typed again.
    if (losses.get(id)?.every(({ strokes }) => strokes.length === 0)) losses.delete(id);
    for (const loss of losses.get(id) ?? []) loss.reason = "";
    terminal.startTyping();
    focus("terminal-input");
  };
  if (terminal.program) return button("Stop typing", () => terminal.stopTyping(), { title: "Shift-Esc" });
  if (terminal.frame?.in_mode) return button("Leave copy mode", () => terminal.leaveMode());
  const isOff = !terminal.frame || terminal.frame.obstacle !== null;
  return button("Type", start, { class: "primary decisive", "aria-disabled": isOff }, icon("keyboard"));
}

/** @param {string} id @param {Terminal | undefined} terminal @param {boolean} hasScreen */
function barView(id, terminal, hasScreen) {
  const input = {
    id: "terminal-input",
    rows: 1,
    hidden: !terminal?.program && !terminal?.isHalted,
    "aria-label": "Keys for the terminal. Shift-Esc stops typing.",
    autocapitalize: "none",
    autocomplete: "off",
    autocorrect: "off",
    spellcheck: "false",
  };
  const grid = terminal?.grid;
  const toggleFit = () => {
    grid?.toggleFit();
    redraw();
  };
  return h(
    "div",
    { key: "bar", class: "terminal-bar" },
    h(
      "div",
      { class: "terminal-field" },
      h("p", { role: "status" }, hasScreen && status(terminal)),
      h("textarea", input),
    ),
    hasScreen && grid?.isWide && button(grid.fits ? "Zoom" : "Fit", toggleFit, { key: "fit", onmousedown: keepFocus }),
    hasScreen && terminal && switchView(id, terminal),
  );
}

/** @type {SessionScreen} */
export const terminalScreen = {
  view(row) {
    const terminal = opened?.id === row.id ? opened.terminal : undefined;
    const none = absence(row);
    const viewport = {
      id: "terminal-view",
      class: `scroll${terminal?.program ? " typing" : ""}${terminal?.frame ? "" : " stale"}`,
      hidden: none !== "",
      role: "group",
      "aria-label": "The terminal's screen",
      tabindex: 0,
      unmanaged: true,
      "data-harmless": true,
      onclick: () => void (terminal?.program && getSelection()?.isCollapsed && focus("terminal-input")),
    };
    const body = h("div", { class: "terminal-body" }, none && h("p", { class: "empty" }, none), h("div", viewport));
    const controls = h(
      "div",
      { key: "controls", hidden: none !== "" && !terminal?.isHalted },
      terminal?.program ? keysView(terminal) : null,
      barView(row.id, terminal, !none),
    );
    return screenView({ name: "terminal", label: "Terminal", body, foot: [lossView(row.id, terminal), controls] });
  },

  open(id, signal) {
    const [viewport, input] = ["terminal-view", "terminal-input"].map((name) => document.getElementById(name));
    if (!viewport || !(input instanceof HTMLTextAreaElement)) return;
    opened = { id, terminal: new Terminal(id, signal, viewport, input) };
  },
};
