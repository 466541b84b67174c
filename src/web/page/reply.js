// The box for a reply, and sending it once whatever happens to the page meanwhile.

import { act, messageOf, notify } from "./actions.js";
import { call, NoReply } from "./api.js";
import { focus, h, submitted, typed } from "./dom.js";
import { canAct, draft, draftKey, isBusy, ordered, randomId, redraw, setDraft, state, thisTab } from "./state.js";
import { isQueueBlockedBy, steer } from "./steering.js";

const DRAFT_IN_THE_WAY = "a draft is in its input box";
/** Enough of the pane's end to hold the input box. */
const DRAFT_LINES = 10;

/** @typedef {{ receipt: string, text: string, raw: boolean }} Sending */
/** @typedef {{ outcome: string, message: string }} Sent */

/** The session whose last reply was refused for text that is half typed in its terminal. */
let blocked = "";

/** Hears what came of a reply. Until then the tab remembers it, so that a reload can ask.
 * @param {string} id @param {Sending} sending @param {Promise<Sent>} answer @param {string[]} earlier */
async function settle(id, sending, answer, earlier = []) {
  thisTab.set(`sending ${id}`, JSON.stringify(sending));
  const sent = await answer.catch((error) => {
    if (!(error instanceof NoReply)) thisTab.set(`sending ${id}`, "");
    if (messageOf(error).includes(DRAFT_IN_THE_WAY)) blocked = id;
    throw error;
  });
  thisTab.set(`sending ${id}`, "");
  blocked = "";
  // What was typed while it was on its way is the start of the next reply.
  const now = draft(id);
  const mayBeLost = sent.outcome === "unconfirmed" && !sending.raw;
  if (now.startsWith(sending.text) && !mayBeLost) setDraft(id, now.slice(sending.text.length));
  notify([sent.message, ...earlier].join("\n"), sent.outcome !== "delivered" && sent.outcome !== "queued");
}

/** Asks what became of each reply whose answer never came. */
export function settleUnanswered() {
  for (const row of state.sessions.values()) {
    /** @type {Sending | null} */
    const sending = JSON.parse(thisTab.get(`sending ${row.id}`) || "null");
    if (sending) act(row, () => settle(row.id, sending, call(`receipts/${sending.receipt}`)));
  }
}

/** @param {Session} row @param {FormData} fields @param {HTMLFormElement} form */
function reply(row, fields, form) {
  const text = draft(row.id);
  if (!text.trim()) return focus("reply");
  return act(row, async () => {
    const [now, raw, others] = [fields.has("now"), fields.has("raw"), fields.getAll("also").map(String)];
    const queued = (/** @type {string} */ session) => ({
      queue: true,
      id: `${draftKey(row.id)}.${session.split(":").at(-1)}`,
    });
    const earlier = [];
    for (const session of others) earlier.push((await call("send", { session, text, ...queued(session) })).message);
    const how = others.length > 0 || (isBusy(row) && !now) ? queued(row.id) : { now, raw };
    const receipt = randomId();
    await settle(row.id, { receipt, text, raw }, call("send", { session: row.id, text, receipt, ...how }), earlier);
    for (const box of form.querySelectorAll("input")) box.checked = false;
  });
}

/** Text that is half typed in the terminal, and the way to clear it. @param {Session} row */
export function obstacleView(row) {
  if (blocked !== row.id && !isQueueBlockedBy(row, DRAFT_IN_THE_WAY)) return null;
  const onclick = () => {
    blocked = "";
    steer(row, "clear-draft");
  };
  const lines = state.preview?.text.split("\n").filter((line) => /[\p{L}\p{N}]/u.test(line));
  return h(
    "div",
    { key: "obstacle", class: "ask obstacle" },
    h("p", {}, "Text is half typed in its terminal, so a reply cannot go in."),
    h("pre", { class: "written", tabindex: 0 }, lines?.slice(-DRAFT_LINES).join("\n")),
    h("div", { class: "options" }, h("button", { "aria-disabled": !canAct(row), onclick }, "Clear that text")),
  );
}

/** Typing mid-turn or into a shell takes a tick each time, so a status that changes never changes what Send does.
 * @param {Session} row */
export function replyView(row) {
  const tick = (/** @type {string} */ name, /** @type {string} */ label) =>
    h("label", { key: name }, h("input", { type: "checkbox", name }), label);
  const others = ordered().filter((other) => other.agent && !other.watched_only && other.id !== row.id);
  const also = (/** @type {Session} */ { id, name }) =>
    h("label", { key: id }, h("input", { type: "checkbox", name: "also", value: id }), name);
  const oninput = typed((text) => {
    setDraft(row.id, text);
    redraw();
  });
  const label = `Reply to ${row.name}`;
  return h(
    "form",
    { class: "reply", onsubmit: submitted((fields, form) => reply(row, fields, form)) },
    h("textarea", { id: "reply", rows: 1, placeholder: label, "aria-label": label, value: draft(row.id), oninput }),
    h("button", { class: "primary", "aria-disabled": !canAct(row) }, isBusy(row) ? "Queue" : "Send"),
    row.agent
      ? isBusy(row) && !row.stopped && row.status !== "waiting" && tick("now", "Send now, though it is working")
      : !row.stopped && tick("raw", "Type it with no agent; a shell runs it"),
    row.agent &&
      others.length > 0 &&
      draft(row.id) &&
      h("details", { class: "also" }, h("summary", {}, "Also queue it for…"), others.map(also)),
  );
}
