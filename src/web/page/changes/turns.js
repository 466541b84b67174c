// Choosing one of a session's turns, and taking turns back.

import { defineAct, wordsOf } from "../core/acts.js";
import { go, sessionAddress } from "../core/address.js";
import { call, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { notLoadedView } from "../core/loading.js";
import { notify, notifyFailure } from "../core/notices.js";
import { closeSheet, confirm, openSheet } from "../core/sheet.js";
import { age } from "../core/time.js";
import { noteChanged, turnStateOf } from "./review.js";

/** @typedef {import("./review.js").Review} Review */

export const undo = defineAct("undo", {
  done(/** @type {Worded} */ reply, /** @type {{ id: string, redo?: boolean }} */ { id, redo }) {
    noteChanged();
    notify(wordsOf(reply), redo ? undefined : { label: "Redo", run: () => offerUndo(id, { redo: true }) });
  },
});

/** @param {string} id @param {string} scope */
export const scopeAddress = (id, scope) => sessionAddress(id, { view: "changes", ...(scope && { scope }) });

/** Shows what an undo would do. The service refuses it if it has come to be about other turns.
 * @param {string} id @param {{ turn?: number, redo?: boolean }} asked @returns {Promise<void>} */
export async function offerUndo(id, asked) {
  const path = pathOf({ id }, "undo");
  /** @type {[Worded & { turns: number[], files: string[] }, { turns: Turn[] }] | undefined} */
  const loaded = await Promise.all([call(path, { ...asked, dry_run: true }), call(pathOf({ id }, "turns"))]).catch(
    (failure) => void notifyFailure(failure.message),
  );
  if (!loaded) return;
  const [plan, { turns }] = loaded;
  const requests = turns.filter(({ number, request }) => request && plan.turns.includes(number));
  const earlier =
    !asked.redo &&
    plan.files.length === 0 &&
    turns.findLast((turn) => turn.files > 0 && !turn.undone && turn.number < Math.min(...plan.turns));
  confirm({
    title: asked.redo ? "Redo?" : "Undo?",
    view: () => [
      ...wordsOf(plan)
        .split("\n")
        .map((line) => h("p", {}, line)),
      h(
        "div",
        {},
        requests.map(({ number, request }) => h("p", { class: "quiet clipped" }, `Turn ${number}: ${request}`)),
      ),
      earlier &&
        h(
          "button",
          { onclick: () => offerUndo(id, { turn: earlier.number }) },
          `Undo from turn ${earlier.number} instead`,
        ),
    ],
    facts: () => turnStateOf(id),
    label: asked.redo ? "Bring it back" : "Take it back",
    danger: !asked.redo,
    run: () => undo.run(id, path, { ...asked, expected: plan.turns }, { id, redo: asked.redo }),
  });
}

/** Says under a conversation that its last turn no longer stands. @param {string} id @param {Turn[]} turns */
export function undoneView(id, turns) {
  const redo = h(
    "button",
    { class: "plain", ...undo.button(id), onclick: () => offerUndo(id, { redo: true }) },
    "Redo",
  );
  return (
    turns.at(-1)?.undone &&
    h("p", { key: "undone", class: "undone quiet" }, "The changes of this turn were taken back.", redo)
  );
}

/** @param {Review} review */
export function showTurns({ id, turns }) {
  const load = () => turns.load(pathOf({ id }, "turns"));
  const item = (/** @type {Turn} */ turn) => {
    const onclick = () => {
      closeSheet();
      go(scopeAddress(id, String(turn.number)));
    };
    const facts = [turn.change, turn.marks, `${age(turn.at)} ago`].filter(Boolean).join(" · ");
    const words = h(
      "span",
      { class: "turn" },
      h("span", { class: "clipped" }, turn.request ?? "A turn"),
      h("small", {}, facts),
    );
    return h("button", { key: turn.number, class: "item", onclick }, h("strong", {}, String(turn.number)), words);
  };
  const view = () => {
    if (!turns.value) return [notLoadedView(turns.failure, load)];
    const { turns: all, remark } = turns.value;
    return [
      all.some((turn) => turn.undone) &&
        h("button", { onclick: () => offerUndo(id, { redo: true }) }, "Redo the last undo"),
      h("div", { class: "menu" }, all.toReversed().map(item)),
      remark && h("p", { class: "quiet" }, remark),
    ];
  };
  openSheet({ title: "Turns", view });
  load();
}
