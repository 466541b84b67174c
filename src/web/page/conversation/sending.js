// Sending what is in a session's reply box.

import { defineAct, wordsOf } from "../core/acts.js";
import { h, submitted } from "../core/dom.js";
import { draft, dropSent } from "../core/drafts.js";
import { notify, notifyFailure } from "../core/notices.js";
import { closeSheet, openSheet, sheetButtons } from "../core/sheet.js";
import { ordered } from "../core/state.js";
import { lasting, randomId } from "../core/storage.js";
import { dropPictures, isUploading, pictureIds } from "../pictures.js";
import { noteDraftInTheWay } from "./obstacle.js";
import { noteSteered } from "./queue.js";

/** @typedef {{ id: string, text: string, pictures: string[] }} Reply */

const send = defineAct("send", {
  /** @param {Worded & { outcome: string }} sent @param {Reply} reply */
  done(sent, { id, text, pictures }) {
    noteSteered();
    lasting.set(`sending ${id}`, "");
    if (sent.outcome === "unconfirmed") return notifyFailure(wordsOf(sent));
    dropSent(`reply ${id}`, text);
    dropPictures(`pictures ${id}`, pictures);
  },
  failed(failure, { id }) {
    if (failure.obstacle === "draft") noteDraftInTheWay(id);
    notifyFailure(failure.message);
  },
});
const copy = defineAct("copy", {
  done: (/** @type {Worded} */ _, /** @type {string} */ name) => notify(`Queued for ${name}.`),
});

/** @param {Session} row */
export const sendButton = (row) => send.button(row.id);

/** The id under which a reply is queued. It stays the same until that has worked, so the service keeps the reply once
 * even if the server has lost its receipts. @param {Reply} reply */
function queueId(reply) {
  const [same, id] = JSON.parse(lasting.get(`sending ${reply.id}`) || "[]");
  if (same === JSON.stringify(reply)) return id;
  const fresh = randomId();
  lasting.set(`sending ${reply.id}`, JSON.stringify([JSON.stringify(reply), fresh]));
  return fresh;
}

/** `usual` queues it for a busy agent and types it for another. `now` types it in the middle of a turn.
 * @param {Session} row @param {"usual" | "now" | "queue"} how */
export function sendReply(row, how = "usual") {
  const { id } = row;
  if (isUploading(`pictures ${id}`)) return notifyFailure("A picture has not reached Holdfast yet.");
  const reply = { id, text: draft(`reply ${id}`), pictures: pictureIds(`pictures ${id}`) };
  const isQueued = how === "queue" || (how === "usual" && row.queues_replies);
  const mode = isQueued ? { queue: true, id: queueId(reply) } : { now: how === "now" };
  const pictures = reply.pictures.length > 0 ? reply.pictures : undefined;
  return send.run(id, "send", { session: id, text: reply.text, pictures, ...mode }, reply);
}

/** @param {Session} row */
export function showSendToOthers(row) {
  const others = ordered().filter((other) => other.agent && !other.watched_only && other.id !== row.id);
  const onsubmit = submitted((fields) => {
    closeSheet();
    const [text, pictures] = [draft(`reply ${row.id}`), pictureIds(`pictures ${row.id}`)];
    for (const { id, name } of others.filter((other) => fields.has(other.id))) {
      copy.run(id, "send", { session: id, text, pictures, queue: true, id: randomId() }, name);
    }
  });
  const tick = (/** @type {Session} */ { id, name }) =>
    h("label", { key: id, class: "tick" }, h("input", { type: "checkbox", name: id }), name);
  const view = () => [
    h(
      "form",
      { class: "form", onsubmit },
      h("p", { class: "output", tabindex: 0 }, draft(`reply ${row.id}`)),
      h("div", {}, others.length > 0 ? others.map(tick) : "No other agent can take a reply."),
      h("p", { class: "quiet" }, `The text stays in the box, for ${row.name}.`),
      sheetButtons(h("button", { class: "primary" }, "Queue it for them")),
    ),
  ];
  openSheet({ title: "Send to others", view });
}
