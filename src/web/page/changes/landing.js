// Updating and landing a task.

import { defineAct, wordsOf } from "../core/acts.js";
import { address, go, sessionAddress } from "../core/address.js";
import { pathOf } from "../core/api.js";
import { h, submitted } from "../core/dom.js";
import { draft, drafted, dropSent } from "../core/drafts.js";
import { iconButton } from "../core/icons.js";
import { Loaded } from "../core/loading.js";
import { announce, notify, notifyFailure } from "../core/notices.js";
import { closeSheet, openSheet, sheetButtons } from "../core/sheet.js";
import { count, firstLine, redraw, state } from "../core/state.js";
import { lasting } from "../core/storage.js";
import { leaveSession, openRow } from "../session/finding.js";
import { factsOf, noteChanged } from "./review.js";

/** @typedef {{ message?: string, squash?: boolean, pr?: boolean, draft?: boolean, stop?: boolean, ask_agent?: boolean }} Landing */

/** Past the end of any output. */
const MAX_SCROLL_PX = 1e7;

/** The name under which the browser stores a session's failed check. @param {string} id */
const failedCheckKey = (id) => `failed check ${id}`;

const differ = (/** @type {Counts} */ one, /** @type {Counts} */ other) =>
  one.files !== other.files || one.insertions !== other.insertions || one.deletions !== other.deletions;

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
    lasting.set(failedCheckKey(id), "");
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
    if (obstacle === "check_failed") {
      lasting.set(failedCheckKey(id), JSON.stringify({ message, asked, since: state.sessions.get(id)?.since }));
      if (openRow()?.id === id && address().view === "changes") return announce(firstLine(message));
      return notifyFailure(firstLine(message), {
        label: "Open",
        run: () => go(sessionAddress(id, { view: "changes" })),
      });
    }
    if (obstacle === "conflict") return notifyFailure(message, again("Ask the agent", { ask_agent: true }));
    return notifyFailure(message, obstacle === "processes" ? again("Stop them", { stop: true }) : undefined);
  },
});

/** A check that failed, until the agent has had another turn or the user closes it. @param {Session} row */
export function failedCheckView(row) {
  const name = failedCheckKey(row.id);
  /** @type {{ message: string, asked: Landing, since: string } | null} */
  const failed = JSON.parse(lasting.get(name) || "null");
  if (failed?.since !== row.since || land.isPending(row.id)) return null;
  const showOutput = () => {
    openSheet({
      title: "The check's output",
      view: () => [h("pre", { id: "check", class: "output", tabindex: 0 }, failed.message)],
    });
    document.getElementById("check")?.scrollTo(0, MAX_SCROLL_PX);
  };
  const close = () => {
    lasting.set(name, "");
    redraw();
  };
  return h(
    "div",
    { key: "check", class: "notice failed long" },
    h("p", { tabindex: 0 }, firstLine(failed.message)),
    failed.message.includes("\n") && h("button", { class: "plain", onclick: showOutput }, "Output"),
    h(
      "button",
      { class: "plain", onclick: () => showLand(row, 0, { ...failed.asked, ask_agent: true }) },
      "Ask the agent",
    ),
    iconButton("close", "Close the notice", close),
  );
}

/** @param {Session} row @param {number} unsent How many comments are drafts. @param {Landing} preset
 * @param {() => boolean} isOutdated Whether the diff is old. The row does not show an edit from outside a turn. */
export function showLand(row, unsent, preset = {}, isOutdated = () => false) {
  const { id, git } = row;
  if (!git) return;
  const base = git.base ?? "its base";
  const asked = { ...preset };
  /** The row's own figures miss an edit from outside a turn. @type {Loaded<Diff>} */
  const whole = new Loaded();
  /** Whether the row has brought new figures that are not the ones on show. */
  const hasOtherSize = () => {
    const now = state.sessions.get(id)?.git;
    return Boolean(now && whole.value && differ(now, git) && differ(now, whole.value.counts));
  };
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
  openSheet({ title: `Land ${row.name}`, view, facts: () => [factsOf(id), isOutdated(), hasOtherSize()] });
  whole.load(pathOf(row, "diff?keep_unread=true"));
}
