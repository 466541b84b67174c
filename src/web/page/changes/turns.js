// Choosing one of a session's turns, and taking turns back.

import { defineAct, wordsOf } from "../core/acts.js";
import { go, sessionAddress } from "../core/address.js";
import { call, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { notLoadedView } from "../core/loading.js";
import { notify, notifyFailure } from "../core/notices.js";
import { closeSheet, confirm, openSheet } from "../core/sheet.js";
import { age } from "../core/time.js";
import { factsOf, noteChanged } from "./review.js";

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
 * @param {string} id @param {{ turn?: number, redo?: boolean }} asked */
export function offerUndo(id, asked) {
  const path = pathOf({ id }, "undo");
  const offer = (/** @type {Worded & { turns: number[] }} */ plan) =>
    confirm({
      title: asked.redo ? "Redo?" : "Undo?",
      view: () =>
        wordsOf(plan)
          .split("\n")
          .map((line) => h("p", {}, line)),
      facts: () => factsOf(id)?.slice(0, 2),
      label: asked.redo ? "Bring it back" : "Take it back",
      danger: !asked.redo,
      run: () => undo.run(id, path, { ...asked, expected: plan.turns }, { id, redo: asked.redo }),
    });
  return call(path, { ...asked, dry_run: true }).then(offer, (failure) => notifyFailure(failure.message));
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
