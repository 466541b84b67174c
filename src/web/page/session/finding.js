// The session that the address names: by its id or as the commands name it, and wherever it has moved to.

import { address, leave, replace, sessionAddress } from "../core/address.js";
import { call, Failure } from "../core/api.js";
import { h } from "../core/dom.js";
import { draft, draftNames, setDraft } from "../core/drafts.js";
import { barView, screenView } from "../core/frame.js";
import { notLoadedView } from "../core/loading.js";
import { redraw, state } from "../core/state.js";
import { pause } from "../core/time.js";

/** How long the row of a session that has just started may take to reach the page. */
const ROW_DELAY_MS = 3000;

/** It stays after the session has ended. @type {Session | null} */
let open = null;
/** The name that the service was asked about, and why it gave no session.
 * @type {{ name: string, failure?: Failure } | null} */
let asked = null;

export const openRow = () => open;

/** Brings the open row in line with the address and the board. @param {string} name */
export function findOpen(name) {
  const last = open?.id === name ? open : null;
  open = state.sessions.get(name) ?? last;
  if (asked?.name !== name) asked = null;
  const heir = open && !state.sessions.has(open.id) && successor(open);
  if (heir) moveTo(heir.id);
  else if (name && !open && !asked && state.link === "live") lookUp(name);
}

/** A conversation that is resumed, or a task that is handed over, may get another row. @param {Session} old */
const successor = (old) =>
  [...state.sessions.values()].find(
    (row) =>
      (row.identity.conversation && row.identity.conversation === old.identity.conversation) ||
      (old.git?.task && row.git?.task && row.cwd === old.cwd && row.machine === old.machine),
  );

/** Shows another row in the same view, and takes along what was typed for this one. @param {string} id */
function moveTo(id) {
  const { subject, parameters } = address();
  for (const name of draftNames("").filter((name) => name.split(" ")[1] === subject)) {
    const renamed = name.replace(subject, id);
    if (draft(renamed)) continue;
    setDraft(renamed, draft(name));
    setDraft(name, "");
  }
  parameters.delete("session");
  replace(sessionAddress(id, Object.fromEntries(parameters)));
}

/** @param {string} name */
async function lookUp(name) {
  asked = { name };
  const own = asked;
  const [result] = await Promise.allSettled([call(`sessions/${encodeURIComponent(name)}`)]);
  if (asked !== own) return;
  if (result.status === "rejected") own.failure = result.reason;
  else if (result.value.id !== name) return moveTo(result.value.id);
  else {
    // The service also knows a pane that has left the board, since its agent has ended.
    await pause(ROW_DELAY_MS);
    own.failure = new Failure("not_found", "");
  }
  redraw("unasked");
}

/** The screen for an address that has no row. @param {string} name */
export function missingView(name) {
  const unsent = draft(`reply ${name}`);
  const discard = () => {
    setDraft(`reply ${name}`, "");
    redraw();
  };
  const ended = h(
    "div",
    { class: "empty" },
    h("p", {}, "No session on the board has this address. If it has ended, History has its conversation."),
    h("a", { class: "button", href: "#history" }, "Open History"),
    unsent && [
      h("h3", {}, "Your unsent reply"),
      h("p", { class: "unsent" }, unsent),
      h("button", { class: "danger decisive", onclick: discard }, "Discard it"),
    ],
  );
  const failure = asked?.failure;
  const content = failure?.kind === "not_found" ? ended : notLoadedView(failure?.message ?? "", () => lookUp(name));
  const body = h("div", { class: "scroll" }, content);
  return screenView({ name: "session", label: "Session", head: barView("Session"), body });
}

/** Goes back to the list, if the user is still looking at this session. @param {string} id */
export function leaveSession(id) {
  if (open?.id === id) leave();
}
