// A session's changes: what is new since the last review, one turn, or everything.

import { h } from "../core/dom.js";
import { screenView } from "../core/frame.js";
import { icon, iconButton } from "../core/icons.js";
import { notLoadedView, onRowChange, poll } from "../core/loading.js";
import { isSheetOpen } from "../core/sheet.js";
import { count, hasEnded, redraw, state } from "../core/state.js";
import { alertView } from "../list/alerts.js";
import { actionsView } from "./actions.js";
import { notesOf, openBox, openSpots } from "./comments.js";
import { Files, pathView } from "./files.js";
import { Search, showFileList } from "./finding.js";
import { askToResolve, failedCheckView, update } from "./landing.js";
import { Review, scope } from "./review.js";
import { scopeAddress, showTurns } from "./turns.js";

/** Each look has the service compare the checkout with a checkpoint. */
const REFRESH_MS = 3000;

/** All that belongs to one diff on show. */
class Shown {
  search = new Search();

  /** @param {string} id @param {string} scope */
  constructor(id, scope) {
    this.review = new Review(id, scope);
    this.files = new Files(({ path }, { number, text }) => openBox(id, { path, line: number, quote: text }));
  }

  /** @param {AbortSignal} signal */
  start(signal) {
    const { review } = this;
    const scroller = document.getElementById("diff");
    if (scroller) this.files.watch(scroller, signal);
    const isAtRest = () => scroller?.scrollTop === 0 && openSpots(review.id).length === 0 && !isSheetOpen();
    const hurry = poll(REFRESH_MS, signal, () => review.refresh(isAtRest));
    const reload = () => {
      review.makeDue();
      hurry();
    };
    onRowChange(review.id, signal, hurry);
    addEventListener("commented", hurry, { signal });
    addEventListener("changed", reload, { signal });
  }
}

/** @type {Shown | null} */
let shown = null;

/** @param {string} id */
function shownOf(id) {
  if (shown?.review.id !== id || shown.review.scope !== scope()) shown = new Shown(id, scope());
  return shown;
}

const reload = () => dispatchEvent(new Event("changed"));

/** @type {SessionScreen} */
export const changesScreen = {
  variant: scope,
  open(id, signal) {
    const own = shownOf(id);
    own.start(signal);
    signal.addEventListener("abort", () => {
      if (shown === own) shown = null;
    });
  },
  view(row) {
    const own = shownOf(row.id);
    const { review, files, search } = own;
    const diff = review.diff.value;
    const notes = notesOf(review);
    const placed = notes.filter((note) => note.line);
    const body = h(
      "div",
      { key: review.scope, id: "diff", class: "scroll", tabindex: 0, "data-harmless": true },
      diff ? summaryView(row, diff) : notLoadedView(review.diff.failure, reload),
      diff &&
        elsewhereView(
          "Comments on other lines",
          notes.filter((note) => !note.line && !note.isSettled),
        ),
      diff && h("div", {}, files.view(diff.files, placed)),
      diff &&
        elsewhereView(
          "Comments whose line has changed",
          notes.filter((note) => !note.line && note.isSettled),
        ),
    );
    const revealBoxes = () => {
      for (const { file } of placed.filter((note) => note.view.tag === "form")) if (file) files.show(file);
      redraw();
    };
    const head = search.isOpen ? search.view(diff?.files ?? [], files) : toolsView(own);
    const foot = !hasEnded(row) && [behindView(review), failedCheckView(row), actionsView(row, review, revealBoxes)];
    return screenView({ name: "changes", label: "Changes", head, body, foot });
  },
};

/** @param {Shown} shown */
function toolsView({ review, files, search }) {
  const { id, scope } = review;
  const isTurn = scope !== "" && scope !== "all";
  const link = (/** @type {string} */ to, /** @type {string} */ label) =>
    h("a", { href: scopeAddress(id, to), "aria-current": scope === to }, label);
  const turns = h(
    "button",
    { "aria-current": isTurn, onclick: () => showTurns(review) },
    isTurn ? `Turn ${scope}` : "Turns",
    icon("down"),
  );
  const listed = review.diff.value?.files ?? [];
  return h(
    "div",
    { class: "tools" },
    h("div", { class: "scopes" }, link("", "New"), link("all", "All"), turns),
    listed.length > 0 && iconButton("list", "List of files", () => showFileList(listed, files)),
    listed.length > 0 && iconButton("search", "Find in the changes", () => search.open()),
  );
}

/** @param {Session} row @param {Diff} diff */
function summaryView(row, diff) {
  const { id, git } = row;
  const ask = { class: "decisive", ...update.button(id), onclick: () => askToResolve(id) };
  const everything = diff.files.length === 0 && scope() === "" && Boolean(git?.files);
  return h(
    "div",
    { class: diff.files.length > 0 ? "summary" : "summary empty" },
    h(
      "p",
      {},
      diff.scope === "all" ? `${diff.size}${git?.task && git.base ? ` beside ${git.base}` : ""}` : diff.summary,
    ),
    everything && h("a", { class: "button", href: scopeAddress(id, "all") }, "Show all its changes"),
    row.git_trouble &&
      alertView(
        row.git_trouble,
        git?.task && git.state === "conflicts" && h("div", { class: "buttons" }, h("button", ask, "Ask the agent")),
      ),
    row.git_mark === "behind" && git && h("p", {}, `${count(git.behind, "commit")} behind ${git.base}`),
    diff.note && alertView(diff.note),
  );
}

/** Comments whose line this diff does not show. @param {string} title @param {import("./comments.js").Note[]} notes */
function elsewhereView(title, notes) {
  const noteView = (/** @type {import("./comments.js").Note} */ { spot, view }) =>
    h(
      "div",
      { key: String(view.props.key), class: "elsewhere" },
      pathView(`${spot.path}:${spot.line}`),
      h("code", {}, spot.quote.slice(1).trim()),
      view,
    );
  return notes.length > 0 && h("div", { class: "apart" }, h("h3", {}, title), notes.map(noteView));
}

/** Says that what is on show is not the latest. @param {Review} review */
function behindView(review) {
  const failure = state.link === "live" && review.diff.value && (review.diff.failure || review.comments.failure);
  const text = failure
    ? `This may be old: ${failure}`
    : review.isOutdated() && "Files have changed since this was loaded.";
  return (
    text &&
    h(
      "div",
      { key: "behind", class: "notice outdated", role: "status" },
      h("p", {}, text),
      h("button", { class: "plain", onclick: reload }, "Refresh"),
    )
  );
}
