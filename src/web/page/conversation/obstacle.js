// Text that is half typed in a session's terminal, where it keeps a reply out.

import { defineAct } from "../core/acts.js";
import { call, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { redraw } from "../core/state.js";
import { noteSteered } from "./queue.js";

/** The session whose last reply was refused for such text. */
let refused = "";
/** @type {{ id: string, text: string } | null} */
let found = null;

const clear = defineAct("clear draft", {
  done() {
    found = null;
    noteSteered();
  },
});

/** @param {string} id */
export function noteDraftInTheWay(id) {
  refused = id;
  noteSteered();
}

/** Reads the text for as long as it is in the way. @param {Session} row @param {QueuedPrompt[]} prompts */
export async function refreshObstacle(row, prompts) {
  const isInTheWay = refused === row.id || prompts.some((prompt) => prompt.obstacle === "draft");
  /** @type {{ text: string | null } | null} */
  const box = isInTheWay ? await call(pathOf(row, "draft")).catch(() => null) : { text: null };
  if (!box) return;
  if (!box.text && isInTheWay) refused = "";
  const before = found?.text ?? null;
  found = box.text ? { id: row.id, text: box.text } : null;
  if (before !== box.text) redraw("unasked");
}

/** @param {Session} row */
export function obstacleView(row) {
  if (found?.id !== row.id) return null;
  const { text } = found;
  const onclick = () => clear.run(row.id, pathOf(row, "clear-draft"), { expected: text });
  return h(
    "div",
    { key: "obstacle", class: "ask obstacle" },
    h("p", {}, "This is half typed in its terminal, so a reply cannot go in."),
    h("pre", { class: "output", tabindex: 0 }, text),
    h(
      "div",
      { class: "buttons" },
      h("button", { key: text, class: "danger", ...clear.button(row.id), onclick }, "Erase that text"),
    ),
  );
}
