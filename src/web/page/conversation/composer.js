// The one box of a conversation. It answers the ask if one is open, and otherwise replies.

import { defineAct } from "../core/acts.js";
import { sessionAddress } from "../core/address.js";
import { pathOf } from "../core/api.js";
import { focus, h, submitted } from "../core/dom.js";
import { draft, drafted } from "../core/drafts.js";
import { icon, iconButton } from "../core/icons.js";
import { notifyFailure } from "../core/notices.js";
import { hasEnded } from "../core/state.js";
import { resumeButton } from "../history.js";
import { attachedView, isUploading, pickButton, pictureIds, takesPictures } from "../pictures.js";
import { integrateButton } from "../session/details.js";
import { answerButton, submitAnswer, ticksOf } from "./answering.js";
import { askInWords } from "./ask.js";
import { sendButton, sendReply } from "./sending.js";

/** Someone who is typing takes this long to see that the box has come to answer an ask. */
const NOTICING_MS = 1500;

const interrupt = defineAct("interrupt", { done() {} });

/** The ask that the box answers, and since when it has. */
let answering = { session: "", ask: "", since: 0 };

/** @param {Session} row @param {Ask | null} ask */
function noteAsk(row, ask) {
  const id = ask?.id ?? "";
  if (answering.session === row.id && answering.ask === id) return;
  const wasTyping = answering.session === row.id && draft(`reply ${row.id}`) !== "";
  answering = { session: row.id, ask: id, since: wasTyping ? performance.now() : Number.NEGATIVE_INFINITY };
}

/** @param {Session} row @param {() => void} jump Goes to the newest message. */
export function composerView(row, jump) {
  const [name, pictures] = [`reply ${row.id}`, `pictures ${row.id}`];
  const hasPictures = pictureIds(pictures).length > 0 || isUploading(pictures);
  const hasText = draft(name).trim() !== "" || hasPictures;
  const closed = whyClosed(row);
  // The box stays under the fingers of someone who is typing when the agent goes.
  if (closed && !hasText && document.activeElement?.id !== "reply")
    return h("div", { key: "closed", class: "composer closed" }, closed);
  const ask = closed ? null : askInWords(row);
  noteAsk(row, ask);
  const canSend = hasText || (ask !== null && ticksOf(row, ask).length > 0);
  const onsubmit = submitted(() => {
    if (closed) return notifyFailure("No agent is there to take it, so nothing was sent.");
    if (!canSend) return focus("reply");
    jump();
    if (!ask) return sendReply(row);
    if (performance.now() - answering.since < NOTICING_MS)
      return notifyFailure("It has just asked something, so nothing was sent.");
    if (hasPictures) return notifyFailure("An answer cannot have pictures. Remove them, or queue it as a reply.");
    return submitAnswer(row, ask, draft(name));
  });
  const label = ask ? (ask.kind === "question" ? "Your own answer" : "What to do instead") : `Reply to ${row.name}`;
  const field = { id: "reply", rows: 1, dir: "auto", placeholder: label, "aria-label": label };
  const stop = () => interrupt.run(row.id, pathOf(row, "interrupt"));
  const hint = closed ?? hintView(row, ask, hasText);
  return h(
    "form",
    { key: "composer", class: "composer", onsubmit },
    hint && h("div", { class: closed ? "hint closed" : "hint" }, hint),
    attachedView(pictures),
    h(
      "div",
      { class: "box" },
      pickButton(pictures),
      h("textarea", { key: "reply", ...field, ...drafted(name), ...takesPictures(pictures) }),
      !closed &&
        row.status === "working" &&
        iconButton("stop", "Interrupt", stop, { ...interrupt.button(row.id), class: "round stop" }),
      submitButton(row, ask, canSend && !closed),
    ),
  );
}

/** A tap on it leaves the focus in the box, so that a phone's keyboard stays.
 * @param {Session} row @param {Ask | null} ask @param {boolean} canSend */
function submitButton(row, ask, canSend) {
  const state = ask ? answerButton(row) : sendButton(row);
  const props = {
    ...state,
    "aria-disabled": state["aria-disabled"] || !canSend,
    onmousedown: (/** @type {Event} */ event) => event.preventDefault(),
  };
  if (ask)
    return h("button", { ...props, key: ask.id, class: "primary send" }, ask.kind === "question" ? "Answer" : "Refuse");
  const label = row.queues_replies && !row.asleep && !row.stopped ? "Queue" : "Send";
  return h(
    "button",
    { ...props, key: "send", class: "primary round send", "aria-label": label, title: `${label} (Ctrl-Enter)` },
    icon("send"),
  );
}

/** What sending will do, where that is not the usual. @param {Session} row @param {Ask | null} ask @param {boolean} hasText */
function hintView(row, ask, hasText) {
  const other = (/** @type {string} */ label, /** @type {"now" | "queue"} */ how) =>
    h(
      "button",
      { key: how, type: "button", class: "plain", ...sendButton(row), onclick: () => sendReply(row, how) },
      label,
    );
  if (row.asleep) return [h("p", {}, "It is asleep. A reply wakes it.")];
  if (row.stopped) return [h("p", {}, "Its agent has ended. A reply wakes it.")];
  if (!hasText) return null;
  if (ask)
    return [
      h("p", {}, ask.kind === "question" ? "This answers its question." : "This refuses what it asks."),
      other("Queue instead", "queue"),
    ];
  if (!row.queues_replies || !row.obstacle) return null;
  const isWorking = row.status === "working" || row.obstacle === "background_agents";
  return [h("p", {}, "This waits until it is ready."), isWorking && other("Send now", "now")];
}

/** What stands in the box's place where no reply can be sent. @param {Session} row @returns {Child[] | null} */
function whyClosed(row) {
  const { conversation } = row.identity;
  if (hasEnded(row))
    return [h("p", {}, "This session has ended."), conversation && resumeButton(conversation, row.cwd)];
  if (row.watched_only) return [h("p", {}, row.watched_only), integrateButton(row)];
  if (row.agent || row.stopped) return null;
  return [
    h("p", {}, "No agent runs here."),
    h("a", { class: "button", href: sessionAddress(row.id, { view: "terminal" }) }, "Open its terminal"),
  ];
}
