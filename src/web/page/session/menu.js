// A session's menu, and the small forms and confirmations that it leads to.

import { offerFinish } from "../changes/finishing.js";
import { showSendToOthers } from "../conversation/sending.js";
import { defineAct, wordsOf } from "../core/acts.js";
import { go, sessionAddress } from "../core/address.js";
import { pathOf } from "../core/api.js";
import { h, submitted } from "../core/dom.js";
import { draft, drafted, dropSent, setDraft } from "../core/drafts.js";
import { notify } from "../core/notices.js";
import { closeSheet, confirm, openMenu, openSheet, sheetButtons } from "../core/sheet.js";
import { count, isDormant, state } from "../core/state.js";
import { leaveSession } from "./finding.js";
import { showHandOver } from "./handover.js";

const RENAME = "Rename";

const [pin, sleep] = [defineAct("pin"), defineAct("sleep")];
const rename = defineAct("rename", {
  done(/** @type {Worded} */ _, /** @type {{ id: string, name: string }} */ { id, name }) {
    dropSent(`name ${id}`, name);
    closeSheet(RENAME);
  },
});
const end = defineAct("end", {
  done(/** @type {Worded} */ reply, /** @type {{ id: string, name: string }} */ { id, name }) {
    leaveSession(id);
    notify(wordsOf(reply) || `Ended ${name}.`);
  },
});

/** @param {Session} row */
export const togglePin = (row) => pin.run(row.id, pathOf(row, "pin"), { pinned: !row.pinned });

/** @param {string} id */
export const showSessionMenu = (id) =>
  openMenu(state.sessions.get(id)?.name ?? "", () => {
    const row = state.sessions.get(id);
    if (!row) return [];
    const show = (/** @type {string} */ view) => () => go(sessionAddress(id, { view }));
    const note = row.prs.length > 0 ? count(row.prs.length, "pull request") : undefined;
    const hasConversation = Boolean(row.identity.conversation);
    return [
      { icon: "info", label: "Details", run: show("details") },
      row.identity.verified && { icon: "pull", label: "Pull requests", note, run: show("prs") },
      { icon: "edit", label: "Rename", run: () => showRename(row) },
      { icon: "pin", label: row.pinned ? "Unpin" : "Pin", run: () => togglePin(row) },
      draft(`reply ${id}`) && { icon: "send", label: "Send the reply to others too", run: () => showSendToOthers(row) },
      hasConversation &&
        row.git && { icon: "branch", label: "Fork", run: () => go(`#${new URLSearchParams({ start: id })}`) },
      (row.agent || row.stopped) && { icon: "handOver", label: "Hand over", run: () => showHandOver(row) },
      row.status === "idle" &&
        !isDormant(row) && { icon: "sleep", label: "Sleep", run: () => sleep.run(id, pathOf(row, "sleep")) },
      row.git?.task && {
        icon: "flag",
        label: "Finish without landing",
        danger: true,
        run: () => offerFinish(row),
      },
      !row.stopped && { icon: "trash", label: "End", danger: true, run: () => offerEnd(row) },
    ];
  });

/** @param {Session} row */
function showRename(row) {
  const { id } = row;
  const onsubmit = submitted(() => {
    const name = draft(`name ${id}`);
    if (name.trim()) rename.run(id, pathOf(row, "rename"), { name: name.trim() }, { id, name });
    else setDraft(`name ${id}`, "");
  });
  const field = {
    name: "name",
    required: true,
    maxlength: 64,
    autocomplete: "off",
    autocapitalize: "off",
    autofocus: true,
  };
  const view = () => [
    h(
      "form",
      { class: "form", onsubmit },
      h(
        "label",
        { class: "field" },
        "New name",
        h("input", { ...field, placeholder: row.name, ...drafted(`name ${id}`) }),
      ),
      sheetButtons(h("button", { class: "primary", ...rename.button(id) }, "Rename")),
    ),
  ];
  openSheet({ title: RENAME, view });
}

/** @param {Session} row */
function offerEnd(row) {
  const { id, name } = row;
  const effect = row.asleep
    ? "This takes it off the board."
    : row.pane.kind === "process"
      ? "This ends its agent."
      : "This closes its terminal, and ends all that runs there.";
  const lines = [
    row.status === "working" && "It is in the middle of a turn.",
    effect,
    row.git?.task && "Its worktree stays.",
    row.identity.conversation && "History keeps its conversation.",
  ];
  confirm({
    title: `End ${name}?`,
    view: () => [h("p", {}, lines.filter(Boolean).join(" "))],
    facts() {
      const now = state.sessions.get(id);
      return [now?.status, now?.agent, now?.identity.conversation];
    },
    label: "End it",
    danger: true,
    run: () => end.run(id, pathOf(row, "end"), {}, { id, name }),
  });
}
