// An ask with its options. They are keyed by the ask's id, so no control outlives the ask that it answers.

import { answer, cancelConfirmation, choose, open, respond } from "./actions.js";
import { h, submitted } from "./dom.js";
import { canAct, elapsedMs, redraw, state } from "./state.js";

/** Options with longer labels stand one under another. */
const MAX_SHORT_LABEL_CHARS = 12;
/** An agent says that it waits before its dialog has been captured, so the options come a moment after the ask. */
const OPTIONS_DELAY_MS = 5000;
const CUT = "This ask is cut: part of what it would approve is not shown.";

/** @type {number | undefined} */
let optionsOverdue;

/** @param {Session} row @param {Ask} ask @param {"row" | "detail"} place */
export function askView(row, ask, place) {
  // An option that grants more than was asked is kept away from a hasty thumb.
  const isShown = (/** @type {unknown} */ _, /** @type {number} */ at) =>
    place === "detail" || !row.standing?.includes(at + 1);
  const shown = ask.options.filter(isShown);
  const more =
    shown.length < ask.options.length &&
    h("button", { type: "button", class: "more", onclick: () => open(row) }, "More…");
  const areShort = shown.every(({ label }) => label.length <= MAX_SHORT_LABEL_CHARS);
  const layout = ask.multiple || areShort ? "options" : "options stacked";
  const off = { "aria-disabled": !canAct(row) };
  const described = (/** @type {string | null | undefined} */ text) =>
    place === "detail" && text && h("span", { class: "quiet description" }, text);
  const one = (/** @type {AskOption} */ { label, description }, /** @type {number} */ at) =>
    h(
      "button",
      { key: `${at} ${label}`, type: "button", ...off, onclick: () => choose(row, ask, [at + 1]) },
      label,
      described(description),
    );
  const several = (/** @type {AskOption} */ { label, description }, /** @type {number} */ at) =>
    h(
      "label",
      { key: `${at} ${label}` },
      h("input", { type: "checkbox", name: String(at + 1) }),
      label,
      described(description),
    );
  const options = ask.multiple
    ? [...ask.options.map(several), h("button", { class: "primary", ...off }, "Answer")]
    : [...ask.options.map(one).filter(isShown), more];
  // Outside a pane, only an ask that the agent's own interface lists can be answered, and that has options.
  const takesOtherAnswers =
    row.pane.kind === "process"
      ? place === "detail" && !row.watched_only && ask.options.length > 0
      : place === "detail" || ask.options.length === 0;
  return h(
    "form",
    {
      key: `ask ${ask.id}`,
      class: `ask ${ask.kind}`,
      onsubmit: submitted((fields) => choose(row, ask, [...fields.keys()].map(Number))),
    },
    h("p", { class: "question" }, ask.text),
    ask.detail && h("pre", { class: "written", tabindex: 0 }, ask.detail),
    ask.cut && h("p", { class: "cut" }, CUT),
    ask.options.length > 0 && !row.watched_only
      ? h("div", { class: layout, role: "group", "aria-label": `Answer ${row.name}: ${ask.text}` }, options)
      : ask.kind !== "dialog" && h("p", { class: "quiet" }, withoutOptions(row)),
    takesOtherAnswers && otherAnswers(row, ask, place),
  );
}

/** Answering in the user's own words, and closing the dialog.
 * @param {Session} row @param {Ask} ask @param {"row" | "detail"} place */
function otherAnswers(row, ask, place) {
  const props = { type: "button", class: "small", "aria-disabled": !canAct(row) };
  const takesWords = place === "detail" && ask.kind !== "dialog";
  const [label, verb] =
    ask.kind === "question" ? ["Your own answer", "Use my words"] : ["What to do instead", "Refuse and instruct"];
  const send = () => {
    const field = document.getElementById("words");
    if (!(field instanceof HTMLTextAreaElement)) return;
    return field.value.trim() ? respond(row, ask, { text: field.value }) : field.focus();
  };
  return h(
    "div",
    { class: "options words" },
    takesWords && h("textarea", { id: "words", rows: 1, placeholder: label, "aria-label": label }),
    takesWords && h("button", { ...props, onclick: send }, verb),
    h("button", { ...props, onclick: () => respond(row, ask, { cancel: true }) }, "Close dialog"),
  );
}

/** @param {Session} row */
function withoutOptions(row) {
  if (row.watched_only) return "Answer it in the terminal.";
  if (row.pane.kind === "process" || elapsedMs(row.since) >= OPTIONS_DELAY_MS) {
    return "Its options cannot be read. Answer it in the terminal.";
  }
  clearTimeout(optionsOverdue);
  optionsOverdue = setTimeout(() => redraw("unasked"), OPTIONS_DELAY_MS - elapsedMs(row.since));
  return "Reading its options…";
}

/** The second step of a standing grant, or of approving a cut ask, which can be taken only once the screen is shown.
 * @param {Session} row @param {Child} screen */
export function confirmationView(row, screen) {
  const { ask } = row;
  if (!ask || state.confirming?.ask !== ask.id) return null;
  const { positions, isCut, isStanding } = state.confirming;
  const labels = positions.map((position) => ask.options[position - 1]?.label).join(", ");
  const approve = { "aria-disabled": !canAct(row), onclick: () => answer(row, ask, positions, isCut) };
  return h(
    "div",
    { key: `confirmation ${ask.id}`, class: "ask confirmation" },
    isStanding && h("p", {}, `“${labels}” may allow more than this one request, with no further asking.`),
    isCut && h("p", {}, `Read its screen before you answer “${labels}”.`),
    isCut && screen,
    h(
      "div",
      { class: "options" },
      h("button", { onclick: cancelConfirmation }, "Cancel"),
      isCut
        ? state.preview && !state.preview.failed && h("button", approve, "Answer anyway")
        : h("button", approve, "Grant it"),
    ),
  );
}
