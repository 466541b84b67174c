// Comments on a diff's lines. One that is being written is a draft of this browser, and the service keeps the rest.

import { defineAct } from "../core/acts.js";
import { pathOf } from "../core/api.js";
import { focus, h, submitted } from "../core/dom.js";
import { draft, drafted, draftNames, dropSent, setDraft } from "../core/drafts.js";
import { notify } from "../core/notices.js";
import { redraw } from "../core/state.js";

/** @typedef {import("./review.js").Review} Review */
/** The line that a comment is about. Its `quote` starts with the diff's sign.
 * @typedef {{ path: string, line: number, quote: string, replaces?: string }} Spot */
/** A comment or a box for one, and where in the diff it goes if its line is there.
 * @typedef {{ spot: Spot, view: View, file?: DiffFile, line?: DiffLine, isSettled?: boolean }} Note */

/** The service keeps this much of a line. */
const QUOTE_CHARS = 200;

/** The name of the box that was opened last, which stays while it is empty. */
let opened = "";

const noteCommented = () => dispatchEvent(new Event("commented"));

const keep = defineAct("comment", {
  done(/** @type {Worded} */ _, /** @type {{ name: string, text: string }} */ { name, text }) {
    dropSent(name, text);
    if (opened === name) opened = "";
    noteCommented();
  },
});
const remove = defineAct("delete comment", {
  done(/** @type {Worded} */ _, /** @type {{ id: string, spot: Spot, text: string }} */ { id, spot, text }) {
    noteCommented();
    offerBack(id, spot, text);
  },
});

/** A stray tap must not lose a comment's words. @param {string} id @param {Spot} spot @param {string} text */
const offerBack = (id, spot, text) =>
  notify("The comment is gone.", { label: "Bring it back", run: () => openBox(id, spot, text) });

/** @param {string} id @param {Spot} spot */
const nameOf = (id, { path, line, quote, replaces }) =>
  `comment ${id} ${JSON.stringify({ path, line, quote, replaces })}`;

/** The lines that have a box open. @param {string} id @returns {Spot[]} */
export function openSpots(id) {
  const prefix = `comment ${id} `;
  const names = new Set([...draftNames(prefix), ...(opened.startsWith(prefix) ? [opened.slice(prefix.length)] : [])]);
  return [...names].sort().map((name) => JSON.parse(name));
}

/** @param {string} id @param {Spot} spot */
export const boxId = (id, spot) => encodeURIComponent(nameOf(id, spot));

/** Whether something is typed in that box. @param {string} id @param {Spot} spot */
export const isWritten = (id, spot) => draft(nameOf(id, spot)).trim() !== "";

/** @param {string} id @param {Spot} spot */
export function openBox(id, spot, text = "") {
  opened = nameOf(id, spot);
  if (!draft(opened)) setDraft(opened, text);
  redraw();
  focus(boxId(id, spot));
}

/** @param {string} text */
const words = (text) =>
  text
    .trim()
    .replace(/\s+/g, " ")
    .slice(0, QUOTE_CHARS - 1);

/** The line of a file that is nearest to a spot, among those that read the same. @param {DiffFile} file @param {Spot} spot */
function findByText(file, { line, quote }) {
  const isRemoved = quote.startsWith("-");
  const fits = (/** @type {DiffLine} */ one) => one.kind !== "hunk" && (one.kind === "removed") === isRemoved;
  const wanted = words(quote.slice(1));
  const same = (/** @type {DiffLine} */ one) => fits(one) && words(one.text.slice(1)) === wanted;
  return (
    file.lines.find((one) => one.number === line && same(one)) ??
    file.lines.filter(same).sort((a, b) => Math.abs(a.number - line) - Math.abs(b.number - line))[0]
  );
}

/** @param {Review} review @returns {Note[]} */
export function notesOf(review) {
  const fileOf = (/** @type {string} */ path) => review.diff.value?.files.find((file) => file.path === path);
  const spots = openSpots(review.id);
  const comments = (review.comments.value?.comments ?? []).filter(
    ({ id }) => !spots.some((spot) => spot.replaces === id),
  );
  const kept = comments.map((comment) => {
    const spot = { path: comment.path, line: comment.line, quote: `${comment.removed ? "-" : " "}${comment.quote}` };
    const file = fileOf(comment.path);
    const isThere = (/** @type {DiffLine} */ one) =>
      (one.kind === "same" || one.kind === "added") && one.number === comment.line;
    const line = file && (comment.removed ? findByText(file, spot) : file.lines.find(isThere));
    return {
      spot,
      file,
      line,
      view: commentView(review, comment, spot),
      isSettled: comment.sent && comment.state === "changed",
    };
  });
  const boxes = spots.map((spot) => {
    const file = fileOf(spot.path);
    const line = file && findByText(file, spot);
    return { spot, file, line, view: boxView(review, spot, line) };
  });
  return [...kept, ...boxes];
}

/** @param {Review} review @param {LineComment} comment @param {Spot} spot */
function commentView(review, { id, text, label, sent, state }, spot) {
  const subject = `${review.id} ${id}`;
  const edit = { class: "plain", onclick: () => openBox(review.id, { ...spot, replaces: id }, text) };
  const drop = {
    class: "plain danger decisive",
    ...remove.button(subject),
    onclick: () => remove.run(subject, pathOf(review, "review/delete"), { id }, { id: review.id, spot, text }),
  };
  // A comment that was sent, and whose line is as it was, may have been ignored.
  const colour = sent ? (state === "sent" ? "yellow" : "green") : "";
  return h(
    "div",
    { key: `comment ${id}`, class: `comment ${sent ? state : "unsent"}` },
    h(
      "div",
      {},
      h("span", { class: `tag ${colour}` }, label),
      !sent && h("button", edit, "Edit"),
      h("button", drop, "Delete"),
    ),
    h("p", { dir: "auto" }, text),
  );
}

/** @param {Review} review @param {Spot} spot @param {DiffLine} [line] Where the diff has that line now. */
function boxView(review, spot, line) {
  const name = nameOf(review.id, spot);
  const onsubmit = submitted(() => {
    const text = draft(name);
    if (!text.trim()) return focus(boxId(review.id, spot));
    const place = line ? { line: line.number, checkpoint: review.checkpoint() } : {};
    const replaces = review.drafts().find(({ id }) => id === spot.replaces)?.id;
    return keep.run(name, pathOf(review, "review/comment"), { ...spot, ...place, replaces, text }, { name, text });
  });
  const discard = () => {
    const text = draft(name);
    setDraft(name, "");
    opened = "";
    if (text.trim()) offerBack(review.id, spot, text);
    else redraw();
  };
  const field = {
    id: boxId(review.id, spot),
    dir: "auto",
    placeholder: "Comment",
    "aria-label": `Comment on ${spot.path}:${spot.line}`,
  };
  return h(
    "form",
    { key: name, class: "comment box", onsubmit },
    h("textarea", { ...field, ...drafted(name) }),
    h(
      "div",
      { class: "buttons" },
      h(
        "button",
        { type: "button", class: draft(name) ? "plain danger" : "plain", onclick: discard },
        draft(name) ? "Discard" : "Cancel",
      ),
      h("button", { class: "primary", ...keep.button(name) }, spot.replaces ? "Save" : "Add comment"),
    ),
  );
}
