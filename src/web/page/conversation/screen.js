// A session's conversation, with what it asks and the box for a reply.

import { undoneView } from "../changes/turns.js";
import { defineAct } from "../core/acts.js";
import { call, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { screenView } from "../core/frame.js";
import { Loaded, onRowChange, poll } from "../core/loading.js";
import { hasEnded, isWatched, redraw, state } from "../core/state.js";
import { alertView, warningWords } from "../list/alerts.js";
import { showHandOver } from "../session/handover.js";
import { askDetailView, askView } from "./ask.js";
import { composerView } from "./composer.js";
import { Follower } from "./following.js";
import { obstacleView, refreshObstacle } from "./obstacle.js";
import { promptView, queueOf } from "./queue.js";
import { Transcript } from "./transcript.js";

const REFRESH_MS = 1000;

const clearError = defineAct("clear error", { done() {} });

/** What is loaded for the session on show. It starts afresh each time, at the newest message. */
class Chat {
  follower = new Follower();
  /** @type {Loaded<{ queue: QueuedPrompt[] }>} */
  queue = new Loaded();
  /** @type {Loaded<{ turns: Turn[] }>} */
  turns = new Loaded();
  /** The row's status and checkout when the turns were loaded. An undo changes the checkout. */
  #turnsFor = "";

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.transcript = new Transcript(id);
  }

  async refresh() {
    const row = state.sessions.get(this.id);
    if (!row) return;
    const before = this.transcript.page?.messages.at(-1);
    // The messages come first, so that a pending prompt does not go before the message that it has become is there.
    const hasChanged = await this.transcript.refresh();
    this.follower.hasNews ||= !this.follower.isFollowing && before !== this.transcript.page?.messages.at(-1);
    if (hasChanged) redraw("unasked");
    if (row.queued > 0 || this.prompts().length > 0)
      await this.queue.load(`queue?${new URLSearchParams({ session: row.id })}`);
    await refreshObstacle(row, this.prompts());
    await this.#markRead(row);
    const facts = JSON.stringify([row.since, row.git]);
    if (row.git && facts !== this.#turnsFor && (await this.turns.load(pathOf(row, "turns")))) this.#turnsFor = facts;
  }

  /** The prompts that wait. One that is being typed may be a message already. */
  prompts() {
    const said = this.transcript.page?.messages.findLast((message) => message.role === "user")?.text;
    return queueOf(this.queue.value).filter(
      (prompt) => prompt.state !== "typing" || prompt.text.trim() !== said?.trim(),
    );
  }

  /** Marks it read if its newest message is in view. @param {Session} row As it was before the messages were loaded. */
  async #markRead(row) {
    if (!row.unread || this.transcript.failure || !isWatched()) return;
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    const isSame = chat === this && state.sessions.get(row.id)?.since === row.since;
    if (isSame && isWatched() && this.follower.isAtEnd()) await call(pathOf(row, "read"), {}).catch(() => null);
  }
}

/** @type {Chat | null} */
let chat = null;

/** @param {string} id */
function chatOf(id) {
  if (chat?.id !== id) chat = new Chat(id);
  return chat;
}

/** @type {SessionScreen} */
export const conversationScreen = {
  open(id, signal) {
    const own = chatOf(id);
    own.follower.start(signal);
    const hurry = poll(REFRESH_MS, signal, () => own.refresh());
    onRowChange(id, signal, hurry);
    addEventListener("steered", hurry, { signal });
    addEventListener("changed", () => own.turns.load(pathOf({ id }, "turns")), { signal });
    signal.addEventListener("abort", () => {
      if (chat === own) chat = null;
    });
  },
  view(row) {
    const own = chatOf(row.id);
    const { follower, transcript } = own;
    const ask = hasEnded(row) ? null : row.ask;
    const isEmpty =
      transcript.page?.messages.length === 0 &&
      row.queued + own.prompts().length === 0 &&
      !ask &&
      row.status !== "working";
    const body = follower.view(
      transcript.view(follower.keepingPlace),
      isEmpty &&
        h(
          "div",
          { class: "empty" },
          h("p", {}, "Nothing has been said yet."),
          h("a", { href: "#history" }, "Earlier conversations"),
        ),
      !hasEnded(row) && undoneView(row.id, own.turns.value?.turns ?? []),
      ask && askDetailView(row, ask),
      !hasEnded(row) && row.status === "working" && workingView(row),
      h("div", { class: "pending" }, hasEnded(row) ? [] : own.prompts().map((prompt) => promptView(prompt))),
      h("div", { class: "alerts" }, alerts(row, own)),
    );
    // What the user must act on stands outside the scrolling part, so that it is in view as it arrives.
    const urgent = ask ? askView(row, ask, "chat") : obstacleView(row);
    const dock =
      urgent && h("div", { key: `dock ${urgent.props.key}`, id: "dock", class: "dock", tabindex: -1 }, urgent);
    return screenView({ name: "chat", label: "Conversation", body, foot: [dock, composerView(row, follower.jump)] });
  },
};

/** @param {Session} row */
const workingView = (row) =>
  h(
    "p",
    { class: "working" },
    h("span", { class: "dots" }, h("i"), h("i"), h("i")),
    h("span", { class: "clipped" }, row.progress ?? row.step ?? "Working"),
  );

/** @param {Session} row @param {Chat} chat */
function alerts(row, { transcript, queue }) {
  if (hasEnded(row)) return [];
  const clear = {
    ...clearError.button(row.id),
    onclick: () => clearError.run(row.id, pathOf(row, "clear-error"), { error: row.error }),
  };
  const remedies = h(
    "div",
    { class: "buttons" },
    row.limit && h("button", { onclick: () => showHandOver(row) }, "Hand over"),
    row.error && h("button", clear, "Clear the error"),
  );
  const missing =
    transcript.page && transcript.failure ? "New messages" : row.queued > 0 && queue.failure && "Queued prompts";
  return [
    (row.error || row.limit) && alertView(row.error ?? row.headline, remedies),
    row.stale && alertView("The latest look at this session failed, so this is an earlier one."),
    // A pending bubble says why it waits.
    ...row.warnings.filter(({ code }) => !code.startsWith("queue_")).map((warning) => alertView(warningWords(warning))),
    state.link === "live" &&
      missing &&
      h("p", { class: "behind", role: "status" }, `${missing} cannot be loaded. Trying again…`),
  ];
}
