// An ask with its options. They are keyed by the ask's id, so no control outlives the ask that it answers.

import { go, sessionAddress } from "../core/address.js";
import { cache, h } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { isDormant, redraw } from "../core/state.js";
import { elapsedMs } from "../core/time.js";
import { answerButton, choose, respond, submitAnswer, ticksOf, toggleTick } from "./answering.js";
import { diffView, markdownView } from "./markdown.js";

/** A longer ask is read in the conversation, so that nobody approves what they could not read. */
const MAX_SHORT_CHARS = 320;
const MAX_SHORT_LINES = 5;
/** Options with longer labels stand one under another. */
const MAX_SHORT_LABEL_CHARS = 12;
/** An agent says that it waits before its dialog has been captured, so the options come a moment after the ask. */
const OPTIONS_DELAY_MS = 5000;
/** The key that chooses an option in the terminal. */
const KEY_HINT = / \((?:[a-z]|esc|shift\+tab)\)$/;
const CUT = "This ask is cut: part of what it would approve is not shown.";

/** @type {number | undefined} */
let optionsOverdue;
const cachedDetail = cache();

/** @param {string} text */
export const isShort = (text) => text.length <= MAX_SHORT_CHARS && text.split("\n").length <= MAX_SHORT_LINES;

/** Outside a pane, only an ask that the agent's own interface lists can be answered, and that has options.
 * @param {Session} row @param {Ask} ask */
const canBeClosed = (row, ask) => !row.watched_only && (row.pane.kind !== "process" || ask.options.length > 0);

/** The ask that the reply box answers, if there is one. @param {Session} row */
export const askInWords = (row) => (row.ask && row.ask.kind !== "dialog" && canBeClosed(row, row.ask) ? row.ask : null);

/** All that an ask would approve, as the conversation's last entry. @param {Session} row @param {Ask} ask */
export function askDetailView({ plan }, { id, text, detail }) {
  if (!plan && !detail && isShort(text)) return null;
  return cachedDetail([id, text, detail], () => {
    const content = plan
      ? h("div", { class: "message agent" }, markdownView(plan))
      : h("pre", { class: "output" }, !isShort(text) && `${text}\n`, diffView(detail ?? ""));
    return h("div", { key: `detail ${id}`, class: "asked", "data-harmless": true }, content);
  });
}

/** @param {Session} row @param {Ask} ask @param {"row" | "chat"} place */
export function askView(row, ask, place) {
  const isInRow = place === "row";
  const close = iconButton("close", "Close its dialog", () => respond(row, ask, { cancel: true }), answerButton(row));
  return h(
    "div",
    { key: `ask ${ask.id}`, class: `ask ${ask.kind}` },
    h(
      "div",
      { class: "wording" },
      h(
        "p",
        { tabindex: isInRow ? undefined : 0 },
        row.plan ? "Go ahead with this plan?" : isShort(ask.text) ? ask.text : "It asks what is shown above.",
      ),
      canBeClosed(row, ask) && (!isInRow || ask.options.length === 0) && close,
    ),
    isInRow && ask.detail && h("pre", { class: "output" }, diffView(ask.detail)),
    ask.cut && h("p", { class: "cut" }, CUT),
    ask.options.length > 0 && !row.watched_only ? optionsView(row, ask, isInRow) : withoutOptions(row, ask),
  );
}

/** @param {Session} row @param {Ask} ask @param {boolean} isInRow */
function optionsView(row, ask, isInRow) {
  // An option that grants more than was asked is kept away from a hasty thumb.
  const shown = ask.options
    .map((option, at) => ({ ...option, label: option.label.replace(KEY_HINT, ""), position: at + 1 }))
    .filter(({ position }) => !isInRow || !row.standing?.includes(position));
  const ticks = ticksOf(row, ask);
  const options = shown.map(({ label, description, position }) => {
    const key = `${position} ${label}`;
    const words = h("span", {}, label, !isInRow && description && description !== label && h("small", {}, description));
    if (!ask.multiple)
      return h(
        "button",
        {
          key,
          class: row.standing?.includes(position) && "standing",
          ...answerButton(row),
          onclick: () => choose(row, ask, [position]),
        },
        words,
      );
    const box = { type: "checkbox", checked: ticks.includes(position), onchange: () => toggleTick(row, ask, position) };
    return h("label", { key, class: "tick" }, h("input", box), words);
  });
  const areShort = shown.every(
    ({ label, description }) => label.length <= MAX_SHORT_LABEL_CHARS && (isInRow || !description),
  );
  const answer = { class: "primary", ...answerButton(row), onclick: () => submitAnswer(row, ask, "") };
  return h(
    "div",
    {
      class: ask.multiple || !areShort ? "options stacked" : "options",
      role: "group",
      "aria-label": `Answers for ${row.name}`,
    },
    options,
    ask.multiple && isInRow && h("button", answer, "Answer"),
    shown.length < ask.options.length &&
      h("button", { class: "plain", onclick: () => go(sessionAddress(row.id)) }, "More…"),
  );
}

/** @param {Session} row @param {Ask} ask */
function withoutOptions(row, ask) {
  const hasTerminal = row.pane.kind !== "process" && !isDormant(row);
  const waitMs = OPTIONS_DELAY_MS - elapsedMs(row.since);
  if (hasTerminal && ask.kind !== "dialog" && waitMs > 0) {
    clearTimeout(optionsOverdue);
    optionsOverdue = setTimeout(() => redraw("unasked"), waitMs);
    return h("p", { class: "quiet" }, "Reading its options…");
  }
  if (!hasTerminal) return h("p", { class: "quiet" }, "Answer it in its own terminal.");
  const link = h(
    "a",
    { class: "button", href: sessionAddress(row.id, { view: "terminal" }) },
    "Answer in its terminal",
  );
  return h("div", { class: "buttons" }, link);
}
