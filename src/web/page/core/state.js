// The board as the page knows it.

export const state = {
  /** @type {"connecting" | "live" | "disconnected" | "locked"} */
  link: "connecting",
  linkNote: "",
  /** It is null until the first state has come. @type {Health | null} */
  health: null,
  /** A row is replaced when it changes, and never altered. @type {Map<string, Session>} */
  sessions: new Map(),
};

/** Draws the page again, at once. A change that is `unasked` came from outside, and not from the user's last act.
 * @param {"asked" | "unasked"} cause */
export function redraw(cause = "asked") {
  dispatchEvent(new Event(cause));
}

/** In the board's order: most urgent first, and oldest first within a band. */
export const ordered = () =>
  [...state.sessions.values()]
    .map((row) => ({ row, since: Date.parse(row.since) }))
    .sort((a, b) => a.row.group.rank - b.row.group.rank || a.since - b.since || (a.row.id < b.row.id ? -1 : 1))
    .map(({ row }) => row);

/** Whether it has no pane until its conversation is resumed. @param {Session} row */
export const isDormant = (row) => row.asleep || row.stopped;

/** @param {Session} row */
export const needsUser = (row) => row.band === "waiting" || row.band === "review";

/** A screen goes on showing a session that has ended, from its last row. @param {Session} row */
export const hasEnded = (row) => !state.sessions.has(row.id);

/** Whether the page is connected, and in view. */
export const isWatched = () => state.link === "live" && !document.hidden;

/** `1 file`, `2 files`. @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const firstLine = (text) => text.split("\n", 1)[0] ?? "";
