// Updating, landing and finishing a task.

import { defineAct, wordsOf } from "../core/acts.js";
import { call, pathOf } from "../core/api.js";
import { h, submitted } from "../core/dom.js";
import { draft, drafted, dropSent } from "../core/drafts.js";
import { Loaded } from "../core/loading.js";
import { notify, notifyFailure } from "../core/notices.js";
import { closeSheet, confirm, openSheet, sheetButtons } from "../core/sheet.js";
import { count, redraw, state } from "../core/state.js";
import { leaveSession } from "../session/finding.js";
import { factsOf, noteChanged } from "./review.js";

/** @typedef {{ message?: string, squash?: boolean, pr?: boolean, draft?: boolean, stop?: boolean, ask_agent?: boolean }} Landing */

/** Acts on the session's present row, if it still has one. @param {string} id @param {(row: Session) => unknown} act */
const withRow = (id, act) => () => {
  const row = state.sessions.get(id);
  return row ? act(row) : notifyFailure("That session has ended.");
};

export const update = defineAct("update", {
  done(/** @type {Worded} */ reply, /** @type {string} */ _) {
    noteChanged();
    notify(wordsOf(reply));
  },
  failed(failure, id) {
    const run = () => askToResolve(id);
    notifyFailure(failure.message, failure.obstacle === "conflict" ? { label: "Ask the agent", run } : undefined);
  },
});

/** Updates it, and passes a conflict to its agent. @param {string} id @returns {Promise<void>} */
export const askToResolve = (id) => update.run(id, pathOf({ id }, "update"), { ask_agent: true }, id);

export const land = defineAct("land", {
  /** @param {Worded & Landed} reply @param {{ id: string, asked: Landing, typed: string }} context */
  done(reply, { id, typed }) {
    noteChanged();
    if (!reply.prompt) dropSent(`message ${id}`, typed);
    if (reply.finished) leaveSession(id);
    const { pr, note, finished } = reply;
    if (note || finished?.teardown_failure || finished?.saved_refs?.length) notifyFailure(wordsOf(reply));
    else if (finished) notify(`Landed ${reply.name} on ${reply.base}.`);
    else
      notify(
        wordsOf(reply),
        pr?.startsWith("http") ? { label: "Open", run: () => open(pr, "_blank", "noopener") } : undefined,
      );
  },
  failed({ message, obstacle }, { id, asked }) {
    noteChanged();
    const again = (/** @type {string} */ label, /** @type {Landing} */ more) => ({
      label,
      run: withRow(id, (row) => showLand(row, 0, { ...asked, ...more })),
    });
    if (obstacle === "conflict" || obstacle === "check_failed")
      return notifyFailure(message, again("Ask the agent", { ask_agent: true }));
    return notifyFailure(message, obstacle === "processes" ? again("Stop them", { stop: true }) : undefined);
  },
});

const finish = defineAct("finish", {
  done(/** @type {Worded} */ reply, /** @type {string} */ id) {
    leaveSession(id);
    notify(wordsOf(reply));
  },
});

/** @param {Session} row @param {number} unsent How many comments are drafts. @param {Landing} preset
 * @param {() => boolean} isOutdated Whether the diff is old. The row does not show an edit from outside a turn. */
export function showLand(row, unsent, preset = {}, isOutdated = () => false) {
  const { id, git } = row;
  if (!git) return;
  const base = git.base ?? "its base";
  const asked = { ...preset };
  /** The row's own figures miss an edit from outside a turn. @type {Loaded<Diff>} */
  const whole = new Loaded();
  const onsubmit = submitted(() => {
    const typed = draft(`message ${id}`);
    closeSheet();
    land.run(id, pathOf(row, "land"), { ...asked, message: typed.trim() || undefined }, { id, asked, typed });
  });
  /** @param {"radio" | "checkbox"} type @param {string} label @param {boolean | undefined} checked @param {Landing} change */
  const choice = (type, label, checked, change) => {
    const onchange = () => {
      Object.assign(asked, change);
      redraw();
    };
    return h("label", { class: "tick" }, h("input", { type, name: type, checked: Boolean(checked), onchange }), label);
  };
  const view = () => [
    h(
      "form",
      { class: "form", onsubmit },
      h(
        "p",
        {},
        whole.value && `${whole.value.size}. `,
        asked.pr
          ? "This commits what is left, and pushes it."
          : `This commits what is left, runs the check, moves ${base}, and removes the task.`,
      ),
      unsent > 0 &&
        h("p", { class: "yellow" }, `You have ${count(unsent, "comment")} that the agent has not been sent.`),
      h(
        "label",
        { class: "field" },
        "Commit message",
        h("textarea", { placeholder: row.title ?? "The task's first request", ...drafted(`message ${id}`) }),
      ),
      h(
        "div",
        {},
        git.remotes.length > 0 && [
          choice("radio", `Land on ${base}`, !asked.pr, { pr: false, draft: false }),
          choice("radio", "Open a pull request", asked.pr && !asked.draft, { pr: true, draft: false, squash: false }),
          choice("radio", "Open a draft pull request", asked.draft, { pr: true, draft: true, squash: false }),
        ],
        !asked.pr && choice("checkbox", "Squash into one commit", asked.squash, { squash: !asked.squash }),
        choice("checkbox", "Pass a conflict or a failed check to the agent", asked.ask_agent, {
          ask_agent: !asked.ask_agent,
        }),
        preset.stop && choice("checkbox", "Stop what still runs in its folder", asked.stop, { stop: !asked.stop }),
      ),
      sheetButtons(
        h(
          "button",
          { key: String(asked.pr), class: "primary decisive", ...land.button(id) },
          asked.pr ? "Push and open" : `Land on ${base}`,
        ),
      ),
    ),
  ];
  openSheet({ title: `Land ${row.name}`, view, facts: () => [factsOf(id), isOutdated()] });
  whole.load(pathOf(row, "diff?keep_unread=true"));
}

/** Shows what finishing would do. What it would refuse to do is offered again in the way that loses nothing.
 * @param {Session} row @param {{ keep_branch?: boolean, stop?: boolean }} asked @returns {Promise<void>} */
export async function offerFinish(row, asked = {}) {
  const [path, facts] = [pathOf(row, "finish"), JSON.stringify(factsOf(row.id))];
  const [result] = await Promise.allSettled([call(path, { ...asked, dry_run: true })]);
  if (result.status === "rejected") {
    const { kind, message, obstacle } = result.reason;
    const [label, more] =
      obstacle === "processes" ? ["Stop them", { stop: true }] : ["Keep the branch", { keep_branch: true }];
    const isOffered = kind === "refused" && (obstacle === "processes" || (!asked.keep_branch && row.git?.ahead));
    return notifyFailure(
      message,
      isOffered ? { label, run: () => offerFinish(row, { ...asked, ...more }) } : undefined,
    );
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
