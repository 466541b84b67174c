// Conversations, live or ended: searching, reading and resuming them.

import { messageOf, notify, open, openWhenListed } from "./actions.js";
import { call } from "./api.js";
import { conversationView, refreshConversation } from "./conversation.js";
import { focus, h } from "./dom.js";
import { redraw, state } from "./state.js";

/** @type {PastConversation[]} */
let found = [];
let isSearching = false;
let isResuming = false;

/** One search is out at a time, and the last one is for what the field holds. */
export async function searchPast() {
  if (isSearching) return;
  isSearching = true;
  for (let words = null; state.isPast && words !== state.query; ) {
    words = state.query;
    /** @type {{ conversations: PastConversation[] } | undefined} */
    const reply = await call(`history?${new URLSearchParams({ q: words })}`).catch((error) =>
      notify(messageOf(error), true),
    );
    found = reply?.conversations ?? [];
  }
  isSearching = false;
  redraw("unasked");
}

export function togglePast() {
  Object.assign(state, { isPast: !state.isPast, reading: null, query: "", found: null });
  searchPast();
  redraw();
}

/** @param {PastConversation} one */
const pathOf = (one) => `sessions/${encodeURIComponent(one.conversation)}`;

/** @param {PastConversation | null} one */
export async function read(one) {
  const row = one?.session && state.sessions.get(one.session);
  if (row) return open(row);
  Object.assign(state, { reading: one, open: null });
  redraw();
  focus("detail-name");
  if (one) await refreshConversation(pathOf(one));
}

/** @param {string} path */
async function resume(path) {
  if (isResuming) return;
  isResuming = true;
  notify("resuming…");
  /** @type {{ message: string, session?: string } | undefined} */
  const reply = await call(path, {}).catch((error) => notify(messageOf(error), true));
  isResuming = false;
  if (!reply) return;
  notify(reply.message);
  if (state.isPast) togglePast();
  if (reply.session) openWhenListed(reply.session);
}

/** @param {Warning} warning */
const isCutOff = ({ code }) => code === "cut_off" || code === "shells_cut_off";

export function cutOffView() {
  const warnings = state.health?.warnings.filter(isCutOff) ?? [];
  const button = (/** @type {string} */ label, /** @type {string} */ verb) =>
    h("button", { class: "small", onclick: () => resume(`cut-off/${verb}`) }, label);
  const words = warnings.map(({ message }) => `${message.split(";")[0]}.`).join(" ");
  return (
    warnings.length > 0 &&
    h(
      "div",
      { class: "options cut-off" },
      h("p", {}, words),
      button("Resume all", "resume"),
      button("Dismiss", "dismiss"),
    )
  );
}

export function pastView() {
  const entry = (/** @type {PastConversation} */ one) =>
    h(
      "article",
      { key: one.conversation, class: "row" },
      h(
        "button",
        { id: `past-${one.conversation}`, class: "opener past", onclick: () => read(one) },
        h("strong", { class: "names" }, one.heading),
        h("span", { class: "quiet" }, one.facts),
        h("span", { class: "headline" }, one.line),
      ),
    );
  return found.length > 0
    ? found.map(entry)
    : [h("p", { class: "empty" }, isSearching ? "Searching…" : "No conversation matches.")];
}

/** @param {PastConversation} one */
export function readingView(one) {
  const onclick = () => resume(`conversations/${encodeURIComponent(one.conversation)}/resume`);
  return h(
    "section",
    { key: one.conversation, class: "detail", "aria-labelledby": "detail-name" },
    h(
      "div",
      { class: "heading" },
      h("button", { class: "back", "aria-label": "Back to the list", onclick: () => read(null) }, "←"),
      h("div", {}, h("h2", { id: "detail-name", tabindex: -1 }, one.heading), h("p", { class: "quiet" }, one.facts)),
      h("button", { class: "primary", onclick }, "Resume"),
    ),
    h("div", { class: "body", tabindex: 0 }, conversationView(pathOf(one))),
  );
}
