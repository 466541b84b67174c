// Finishing a task that is not to land. The service never discards work, so the page offers the ways that keep it.

import { defineAct, wordsOf } from "../core/acts.js";
import { call, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { Loaded } from "../core/loading.js";
import { notify, notifyFailure } from "../core/notices.js";
import { confirm, openSheet, sheetButtons } from "../core/sheet.js";
import { leaveSession } from "../session/finding.js";
import { factsOf } from "./review.js";
import { offerUndo } from "./turns.js";

/** @typedef {{ keep_branch?: boolean, stop?: boolean }} Finishing */

const finish = defineAct("finish", {
  done(/** @type {Worded} */ reply, /** @type {string} */ id) {
    leaveSession(id);
    notify(wordsOf(reply));
  },
});

/** Shows what finishing would do. @param {Session} row @param {Finishing} asked @returns {Promise<void>} */
export async function offerFinish(row, asked = {}) {
  const [path, facts] = [pathOf(row, "finish"), JSON.stringify(factsOf(row.id))];
  const [result] = await Promise.allSettled([call(path, { ...asked, dry_run: true })]);
  if (result.status === "rejected") {
    return result.reason.kind === "refused"
      ? showRefusal(row, asked, result.reason)
      : notifyFailure(result.reason.message);
  }
  if (JSON.stringify(factsOf(row.id)) !== facts) return offerFinish(row, asked);
  confirm({
    title: `Finish ${row.name}?`,
    view: () => [h("p", {}, wordsOf(result.value))],
    facts: () => factsOf(row.id),
    label: "Finish it",
    danger: true,
    run: () => finish.run(row.id, path, asked, row.id),
  });
}

/** @param {Session} row @param {Finishing} asked @param {import("../core/api.js").Failure} refusal */
function showRefusal(row, asked, { message, obstacle }) {
  /** @type {Loaded<{ turns: Turn[] }>} */
  const turns = new Loaded();
  const again = (/** @type {string} */ label, /** @type {Finishing} */ more) =>
    h("button", { key: label, onclick: () => offerFinish(row, { ...asked, ...more }) }, label);
  const view = () => {
    const turn = turns.value?.turns.find(({ files, undone }) => files > 0 && !undone)?.number;
    const undo =
      turn !== undefined && h("button", { onclick: () => offerUndo(row.id, { turn }) }, "Undo all its turns");
    return [
      h("p", {}, message),
      undo && h("p", { class: "quiet" }, "To throw its work away, undo its turns, and then finish it."),
      obstacle === "processes"
        ? sheetButtons(again("Stop them", { stop: true }))
        : sheetButtons(
            !asked.keep_branch && Boolean(row.git?.ahead) && again("Keep the branch", { keep_branch: true }),
            undo,
          ),
    ];
  };
  openSheet({ title: `${row.name} cannot be finished yet`, view });
  turns.load(pathOf(row, "turns"));
}
