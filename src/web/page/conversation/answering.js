// Answering an ask, with a second step where that would allow more than the user has seen.

import { defineAct } from "../core/acts.js";
import { call, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { draft, dropSent, setDraft } from "../core/drafts.js";
import { notify, notifyFailure } from "../core/notices.js";
import { confirm } from "../core/sheet.js";
import { redraw, state } from "../core/state.js";
import { openRow } from "../session/finding.js";
import { noteSteered } from "./queue.js";

const SCREEN_LINES = 60;

const answer = defineAct("answer", {
  /** @param {{ label: string, confirmed: boolean }} reply @param {{ id: string, name: string, text: string }} context */
  done({ label, confirmed }, { id, name, text }) {
    if (!confirmed) return notifyFailure("The answer was given, but the dialog is still there.");
    dropSent(`reply ${id}`, text);
    setDraft(`ticks ${id}`, "");
    noteSteered();
    if (openRow()?.id !== id) notify(`Answered ${name}: ${label}`);
  },
});

/** @param {Session} row */
export const answerButton = (row) => answer.button(row.id);

/** The positions of the boxes that are ticked. @param {Session} row @param {Ask} ask @returns {number[]} */
export function ticksOf(row, ask) {
  const [id, positions] = JSON.parse(draft(`ticks ${row.id}`) || "[]");
  return id === ask.id ? positions : [];
}

/** @param {Session} row @param {Ask} ask @param {number} position */
export function toggleTick(row, ask, position) {
  const ticks = new Set(ticksOf(row, ask));
  if (!ticks.delete(position)) ticks.add(position);
  setDraft(`ticks ${row.id}`, JSON.stringify([ask.id, [...ticks].sort((a, b) => a - b)]));
  redraw();
}

/** @param {Session} row @param {Ask} ask @param {{ text?: string, positions?: number[], cancel?: boolean, allow_cut?: boolean }} response */
export const respond = (row, ask, response) =>
  answer.run(
    row.id,
    pathOf(row, "answer"),
    { ask: ask.id, ...response },
    { id: row.id, name: row.name, text: response.text ?? "" },
  );

/** Answers with the boxes that are ticked and with these words, whichever there are.
 * @param {Session} row @param {Ask} ask @param {string} text */
export function submitAnswer(row, ask, text) {
  const positions = ticksOf(row, ask);
  if (positions.length > 0) return choose(row, ask, positions, text.trim() ? text : undefined);
  return text.trim() ? respond(row, ask, { text }) : notifyFailure("Choose at least one option.");
}

/** Answers, unless that would approve a cut ask or grant more than was asked, which takes a confirmation.
 * @param {Session} row @param {Ask} ask @param {number[]} positions @param {string} [text] */
export async function choose(row, ask, positions, text) {
  const isCut = ask.cut && !positions.every((position) => row.declining?.includes(position));
  const isStanding = positions.some((position) => row.standing?.includes(position));
  if (!isCut && !isStanding) return respond(row, ask, { positions, text });
  /** @type {{ text: string } | null | undefined} */
  const screen = isCut
    ? await call(pathOf(row, `capture?lines=${SCREEN_LINES}`)).catch((failure) => void notifyFailure(failure.message))
    : null;
  if (screen === undefined || state.sessions.get(row.id)?.ask?.id !== ask.id) return;
  const labels = positions.map((position) => ask.options[position - 1]?.label).join(", ");
  confirm({
    title: isCut ? "Read its screen first" : "Allow more than this?",
    view: () => [
      isStanding && h("p", {}, `“${labels}” may allow more than this one request, with no further asking.`),
      screen && h("p", {}, `“${labels}” approves something that the page cannot show whole.`),
      screen && h("pre", { class: "output", tabindex: 0 }, screen.text.trim().replace(/\n{3,}/g, "\n\n")),
    ],
    facts: () => state.sessions.get(row.id)?.ask?.id,
    label: isCut ? "Answer anyway" : "Grant it",
    danger: true,
    run: () => respond(row, ask, { positions, text, allow_cut: isCut }),
  });
}
