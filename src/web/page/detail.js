// One session whole, with its pane and the box for a reply.

import { clearError, close, dismiss, openNext, pathOf } from "./actions.js";
import { askView, confirmationView } from "./ask.js";
import { conversationView, showsMessages } from "./conversation.js";
import { changesView } from "./diff.js";
import { h } from "./dom.js";
import { KEYS } from "./keys.js";
import { readingView } from "./past.js";
import { prsView } from "./prs.js";
import { obstacleView, replyView } from "./reply.js";
import { age, canAct, isDormant, needsUser, state, statusOf } from "./state.js";
import { integrateView, keysView, queueView, sessionView, steer } from "./steering.js";

export function detailView() {
  const row = state.open;
  if (!row && state.reading) return readingView(state.reading);
  if (!row) {
    const keys = KEYS.flatMap(({ keys, does }) => [
      h(
        "dt",
        {},
        keys.map((key) => h("kbd", {}, key)),
      ),
      h("dd", {}, does),
    ]);
    const hint = h("p", {}, "Choose a session to read it and reply.");
    return h("aside", { class: "welcome", "aria-label": "Keys" }, hint, h("dl", {}, keys));
  }
  const bytes = state.memory?.id === row.id && state.memory.bytes;
  const body = h(
    "div",
    { id: "conversation", class: "body", tabindex: 0 },
    h("div", { class: "alerts" }, alerts(row)),
    conversationView(pathOf(row)),
    integrateView(row),
    section("Queue", queueView(row)),
    section("Changes", changesView(row)),
    section("Request", !showsMessages(pathOf(row)) && row.request && h("p", { class: "request" }, row.request)),
    section("Step", !row.ask && row.step && h("p", {}, row.step)),
    section("Summary", row.summary && summaryView(row, row.summary)),
    section("Tasks", items(row.tasks.map((task) => item(task.status.replace("_", " "), task.subject)))),
    section("Jobs", items(row.jobs.map((job) => item(job.kind, job.label)))),
    section("Pane", !isDormant(row) && row.pane.kind !== "process" && [previewView(), keysView(row)]),
    section("Pull requests", row.identity.verified && prsView(row)),
    section("Tokens", row.tokens && h("p", {}, row.tokens)),
    section("Session", sessionView(row)),
    h(
      "p",
      { class: "quiet" },
      `${row.cwd} · ${row.stopped ? "stopped" : `${row.pane.kind} ${row.pane.id}`} on ${row.machine}`,
      bytes ? ` · ${Math.round(bytes / 1e6)} MB` : "",
    ),
  );
  const props = { key: row.id, class: "detail", "aria-labelledby": "detail-name" };
  // What the user must act on stands outside the scrolling part, so it is in view as it arrives.
  const ask = row.ask && state.sessions.has(row.id) && askView(row, row.ask, "detail");
  const urgent = confirmationView(row, previewView()) || ask || obstacleView(row);
  const dock = urgent && h("div", { key: `dock ${urgent.props.key}`, id: "dock", class: "dock", tabindex: 0 }, urgent);
  const watchedOnly = row.watched_only && h("p", { class: "reply quiet" }, row.watched_only);
  return h("section", props, heading(row), body, dock, watchedOnly || replyView(row));
}

/** @param {Session} row */
function heading(row) {
  const { mark, word, tone } = statusOf(row);
  const others = [...state.sessions.values()].filter((other) => needsUser(other) && other.id !== row.id).length;
  return h(
    "div",
    { class: "heading" },
    h("button", { class: "back", "aria-label": "Back to the list", onclick: close }, "←"),
    h(
      "div",
      {},
      h(
        "h2",
        { id: "detail-name", tabindex: -1 },
        h("strong", {}, row.shown_name),
        " ",
        h("span", { class: "title" }, row.title),
      ),
      h(
        "p",
        { class: "quiet" },
        h("span", { class: `mark ${tone}`, "aria-hidden": true }, mark),
        state.sessions.has(row.id) ? ` ${word} for ${age(row.since)} · ${row.project}` : " ended",
      ),
    ),
    row.status === "working" &&
      !row.watched_only &&
      h(
        "button",
        { class: "small", "aria-disabled": !canAct(row), onclick: () => steer(row, "interrupt") },
        "Interrupt",
      ),
    row.error && h("button", { class: "small", onclick: () => clearError(row) }, "Clear error"),
    others > 0 &&
      h("button", { class: "small", title: "The next session that needs you", onclick: () => openNext() }, "Next"),
  );
}

/** @param {Session} row */
function alerts(row) {
  return [
    !state.sessions.has(row.id) && "This session has ended.",
    row.error,
    row.stale && "The latest look at this session failed, so this is an earlier one.",
    row.agent && row.identity.reason && `Unverified: ${row.identity.reason}`,
    ...row.warnings.map((warning) => warning.message),
  ].map((text) => text && h("p", {}, text));
}

/** @param {string} name @param {Child | Child[]} content */
const section = (name, content) => content && h("div", {}, h("h3", {}, name), content);

/** @param {Child[]} children */
const items = (children) => children.some(Boolean) && h("ul", { class: "items" }, children);

/** @param {string} label @param {string} text @param {Child} [control] */
function item(label, text, control) {
  const kind = h("span", { class: label === "waits on you" ? "label waiting" : "label" }, label);
  return text && h("li", { key: `${label} ${text}` }, kind, h("div", {}, text), control);
}

/** @param {Session} row @param {Summary} summary */
function summaryView(row, { done, side, paused, active, pending }) {
  const open = (/** @type {string} */ label, /** @type {string} */ text) => {
    const props = { class: "small", "aria-label": `Dismiss: ${text}`, "aria-disabled": !canAct(row) };
    return item(label, text, h("button", { ...props, onclick: () => dismiss(row, text) }, "Dismiss"));
  };
  return items([
    item("done", done),
    item("side", side),
    item("paused", paused),
    ...active.map((text) => open("under way", text)),
    ...pending.map(({ text, waits_on_you }) => open(waits_on_you ? "waits on you" : "pending", text)),
  ]);
}

function previewView() {
  if (state.preview?.failed) return h("p", { class: "quiet" }, state.preview.text);
  const props = { class: "preview", tabindex: 0, role: "group", "aria-label": "The pane's screen" };
  // Text wraps to the page's width, and a frame's line is cut off there.
  const line = (/** @type {string} */ text) =>
    h("span", { class: /[─-▟]{20}/.test(text) && "frame" }, `${text.replace(/ {12,}/g, "    ")}\n`);
  return h("div", props, h("pre", {}, state.preview?.text.split("\n").map(line) ?? []));
}
