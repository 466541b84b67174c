// What the user can do, and what the page says came of it.

import { address, addressed } from "./address.js";
import { call, post } from "./api.js";
import { focus } from "./dom.js";
import { canAct, isDormant, lasting, needsUser, ordered, redraw, state } from "./state.js";

/** Good news goes by itself; a failure stays until it is closed, or another action works. */
const NOTICE_MS = 5000;
const PREVIEW_LINES = 60;

/** @param {string} text */
export function announce(text) {
  document.getElementById("announcer")?.replaceChildren(text);
}

/** @param {string} text */
export function notify(text, failed = false) {
  const notice = { text, failed };
  state.notice = notice;
  announce(text);
  redraw();
  if (!failed) setTimeout(() => state.notice === notice && closeNotice(), NOTICE_MS);
}

export function closeNotice() {
  state.notice = null;
  redraw();
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** One action at a time in a session, so that a double tap acts once.
 * @param {Session} row @param {() => Promise<unknown>} action */
export async function act(row, action) {
  if (!canAct(row)) return;
  state.busy.add(row.id);
  redraw();
  await action().catch((error) => notify(messageOf(error), true));
  state.busy.delete(row.id);
  redraw();
}

/** @param {Session} row */
export const pathOf = (row) => `sessions/${encodeURIComponent(row.id)}`;

/** @param {Session} row @param {string} verb */
const path = (row, verb) => `${pathOf(row)}/${verb}`;

/** @param {string} what @param {{ durable: boolean }} reply */
function corrected(what, { durable }) {
  notify(durable ? what : `${what}, but not yet saved: the store is failing`, !durable);
}

/** Answers, unless that would approve a cut ask or grant more than was asked, which takes a confirmation.
 * @param {Session} row @param {Ask} ask @param {number[]} positions */
export function choose(row, ask, positions) {
  if (positions.length === 0) return notify("choose at least one option", true);
  const isCut = Boolean(ask.cut) && !positions.every((position) => row.declining?.includes(position));
  const isStanding = positions.some((position) => row.standing?.includes(position));
  if (!isCut && !isStanding) return answer(row, ask, positions);
  state.confirming = { ask: ask.id, positions, isCut, isStanding };
  if (isCut) state.preview = null;
  open(row);
}

export function cancelConfirmation() {
  state.confirming = null;
  redraw();
}

/** @param {Session} row @param {Ask} ask @param {number[]} positions */
export const answer = (row, ask, positions, allowCut = false) => respond(row, ask, { positions, allow_cut: allowCut });

/** @param {Session} row @param {Ask} ask @param {object} response */
export function respond(row, ask, response) {
  return act(row, async () => {
    state.confirming = null;
    /** @type {{ label: string, confirmed: boolean }} */
    const { label, confirmed } = await call(path(row, "answer"), { ask: ask.id, ...response });
    notify(
      confirmed ? `answered ${row.name}: ${label}` : "the key was pressed, but the dialog is still there",
      !confirmed,
    );
  });
}

/** @param {Session} row @param {string} item */
export const dismiss = (row, item) =>
  act(row, async () => corrected(`dismissed “${item}”`, await call(path(row, "dismiss"), { item, exact: true })));

/** @param {Session} row */
export const clearError = (row) => act(row, () => call(path(row, "clear-error"), { error: row.error }));

/** @param {Session} row @param {FormData} fields */
export const correct = (row, fields) =>
  act(row, async () => {
    const body = { pr: fields.get("pr"), status: fields.get("status"), context: fields.get("context") || null };
    const recorded = await call(path(row, "pr"), body);
    state.correcting = null;
    corrected(`${body.pr} is ${body.status} in ${row.name}`, recorded);
  });

/** @param {string | null} record */
export function editRecord(record) {
  state.correcting = record;
  redraw();
  focus(record === null ? "add-pr" : record ? "pr-status" : "pr-name");
}

/** @param {Session} row */
export const markRead = (row) => call(path(row, "read"), {}).catch((error) => notify(messageOf(error), true));

export const markAllRead = () => call("read", {}).catch((error) => notify(messageOf(error), true));

/** Opens the detail as a step in the browser's history, so that a phone's Back closes it. @param {Session} row */
export function open(row) {
  address(row.id);
  show(row);
  focus("detail-name");
}

/** The session to open once the page has its row. */
let awaited = "";

/** Opens a session that has just been started. The reply that names it can arrive before its row.
 * @param {string} id */
export function openWhenListed(id = awaited) {
  awaited = id;
  const row = state.sessions.get(id);
  if (row) open(row);
}

let isMarking = false;

/** What is in the open detail of a page in view has been read. */
export async function readOpen() {
  const row = state.open && state.sessions.get(state.open.id);
  if (!row?.unread || isMarking || document.hidden || state.link !== "live") return;
  isMarking = true;
  await post(path(row, "read"));
  isMarking = false;
}

export function close() {
  if (addressed()) history.back();
  else show(null);
}

/** @param {Session | null} row */
export function show(row) {
  const before = state.open;
  awaited = "";
  if (row?.id !== before?.id) Object.assign(state, { preview: null, correcting: null });
  state.open = row;
  state.reading = null;
  redraw();
  if (row) dispatchEvent(new Event("opened"));
  else if (before) focus(state.sessions.has(before.id) ? `row-${before.id}` : "list");
}

/** Opens the next session that needs the user, or with -1 the one before. @param {1 | -1} by */
export function openNext(by = 1) {
  const queue = ordered().filter(needsUser);
  const at = queue.findIndex((row) => row.id === state.open?.id);
  const next = queue.at(at < 0 ? Math.min(by, 0) : (at + by) % queue.length);
  if (next) open(next);
  else notify("nothing waits for you");
}

export async function refreshPreview() {
  const row = state.open;
  if (!row || isDormant(row) || document.hidden || state.link !== "live" || !state.sessions.has(row.id)) return;
  const preview = await call(path(row, `capture?lines=${PREVIEW_LINES}`)).then(
    ({ text }) => ({ text: text.trimEnd().replace(/\n{3,}/g, "\n\n"), failed: false }),
    (error) => ({ text: messageOf(error), failed: true }),
  );
  if (state.open?.id !== row.id || state.preview?.text === preview.text) return;
  state.preview = preview;
  redraw("unasked");
}

let searching = false;
let searchAgain = false;

/** Keeps one search under way at a time; the last one asked for always runs. @param {"asked" | "unasked"} cause */
export async function search(cause) {
  searchAgain = true;
  if (searching) return;
  searching = true;
  while (searchAgain) {
    searchAgain = false;
    const parameters = new URLSearchParams({ q: state.query, history: String(state.history) });
    if (!state.query.trim()) state.found = null;
    else if (state.link === "live") {
      state.found = await call(`search?${parameters}`).catch((error) => {
        notify(messageOf(error), true);
        return state.found;
      });
    }
    redraw(cause);
  }
  searching = false;
  if (cause === "asked" && state.found) announce(`${state.found.sessions.length} found`);
}

/** @param {string} query */
export function setQuery(query) {
  state.query = query;
  redraw();
  if (state.isPast) dispatchEvent(new Event("query"));
  else search("asked");
}

export function toggleHistory() {
  state.history = !state.history;
  setQuery(state.query);
}

export function toggleGroup() {
  state.byProject = !state.byProject;
  lasting.set("group", state.byProject ? "project" : "");
  redraw();
}
