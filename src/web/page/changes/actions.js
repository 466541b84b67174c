// The bar under a diff: Undo, Update and Land, and the end of a round of review.

import { defineAct } from "../core/acts.js";
import { pathOf } from "../core/api.js";
import { h, submitted } from "../core/dom.js";
import { draft, drafted, dropSent } from "../core/drafts.js";
import { icon } from "../core/icons.js";
import { notify, notifyFailure } from "../core/notices.js";
import { closeSheet, openSheet, sheetButtons } from "../core/sheet.js";
import { count } from "../core/state.js";
import { boxId, isWritten, openSpots } from "./comments.js";
import { land, showLand, update } from "./landing.js";
import { noteChanged } from "./review.js";
import { offerUndo, undo } from "./turns.js";

/** @typedef {import("./review.js").Review} Review */

const SEND = "Send your review";

const send = defineAct("review", {
  done(/** @type {{ sent: number }} */ { sent }, /** @type {{ id: string, note: string }} */ { id, note }) {
    closeSheet(SEND);
    noteChanged();
    if (sent === 0) return notifyFailure("Those comments had been sent or deleted already.");
    dropSent(`review ${id}`, note);
    return notify(`Sent ${count(sent, "comment")}.`);
  },
});
const markReviewed = defineAct("reviewed", { done: noteChanged });

/** @param {Session} row @param {Review} review @param {() => void} revealBoxes */
export function actionsView(row, review, revealBoxes) {
  const { id } = row;
  /** @param {import("../core/icons.js").Icon} name @param {string} label @param {Props} props @param {() => unknown} onclick */
  const tool = (name, label, props, onclick) =>
    h("button", { key: label, class: "action", ...props, onclick }, icon(name), label);
  const turn = review.diff.value?.turn?.number;
  const busy = land.isPending(id)
    ? "Landing…"
    : update.isPending(id)
      ? "Updating…"
      : undo.isPending(id)
        ? "Undoing…"
        : "";
  const isIdle = (/** @type {() => unknown} */ run) => () => busy || run();
  return h(
    "div",
    { class: "actions" },
    tool(
      "undo",
      "Undo",
      undo.button(id),
      isIdle(() => offerUndo(id, { turn })),
    ),
    row.git?.task &&
      tool(
        "update",
        "Update",
        update.button(id),
        isIdle(() => update.run(id, pathOf(row, "update"), {}, id)),
      ),
    row.git?.task &&
      tool(
        "land",
        "Land",
        land.button(id),
        isIdle(() => showLand(row, review.drafts().length, {}, () => review.isOutdated())),
      ),
    busy ? h("p", { key: "busy", class: "quiet", role: "status" }, busy) : roundButton(review, revealBoxes),
  );
}

/** @param {Review} review @param {() => void} revealBoxes */
function roundButton(review, revealBoxes) {
  const { id } = review;
  const drafts = review.drafts().length;
  const unlessWriting = (/** @type {() => unknown} */ run) => () => {
    const spot = openSpots(id).find((spot) => isWritten(id, spot));
    if (!spot) return run();
    revealBoxes();
    notifyFailure("Add or discard the comment that you are writing first.");
    return document.getElementById(boxId(id, spot))?.scrollIntoView({ block: "center" });
  };
  if (drafts > 0) {
    const props = { key: "send", class: "primary", ...send.button(id), onclick: unlessWriting(() => showSend(review)) };
    return h("button", props, `Send ${count(drafts, "comment")}`);
  }
  const onclick = unlessWriting(() =>
    markReviewed.run(id, pathOf(review, "review/done"), { checkpoint: review.checkpoint() }),
  );
  const isNew =
    review.scope === "" &&
    review.diff.value?.files.length &&
    review.comments.value &&
    review.checkpoint() !== undefined;
  return isNew
    ? h(
        "button",
        { key: "done", class: "decisive", ...markReviewed.button(id), onclick },
        icon("check"),
        "Mark reviewed",
      )
    : null;
}

/** @param {Review} review */
function showSend(review) {
  const { id } = review;
  const [prompt, drafts, checkpoint] = [review.comments.value?.prompt, review.drafts(), review.checkpoint()];
  const onsubmit = submitted(() => {
    const note = draft(`review ${id}`);
    const text = note.trim() ? `${prompt}\n\n${note.trim()}` : undefined;
    send.run(
      id,
      pathOf(review, "review/send"),
      { checkpoint, only: drafts.map((comment) => comment.id), text },
      { id, note },
    );
  });
  const view = () => [
    h(
      "form",
      { class: "form", onsubmit },
      h("pre", { class: "output", tabindex: 0 }, prompt),
      h("label", { class: "field" }, "Anything else (optional)", h("textarea", drafted(`review ${id}`))),
      sheetButtons(h("button", { class: "primary decisive", ...send.button(id) }, "Send")),
    ),
  ];
  openSheet({
    title: SEND,
    view,
    facts: () => (send.isPending(id) ? drafts.map(({ id }) => id) : review.drafts().map(({ id }) => id)),
  });
}
