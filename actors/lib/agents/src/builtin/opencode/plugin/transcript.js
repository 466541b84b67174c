// Keeps the transcript of the session on the screen, as opencode has no such file.

import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { pid } from "node:process";

/** How much of a resumed session is filled in: more than a summary reads. */
const MAX_EARLIER_MESSAGES = 1000;
const PLACEHOLDER_TITLE = /^(New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z$/;
/** The inputs that say what a call is about, best first. */
const SUBJECTS = ["command", "filePath", "pattern", "url", "query", "description", "name"];

/** One session as JSON lines, each written once. */
export class Transcript {
  /** @type {Set<string>} */
  #written = new Set();
  /** @type {Map<string, string>} */
  #latest = new Map([["tasks", JSON.stringify({ tasks: [] })]]);
  #unsaved = "";
  #promptedAt = 0;

  /** @param {string} session @param {string} path */
  constructor(session, path) {
    this.session = session;
    this.path = path;
  }

  /** @param {Message} message @param {Part[]} parts @param {boolean} nothingFollows */
  addMessage(message, parts, nothingFollows) {
    const { id, role, time, error } = message;
    for (const part of parts) {
      if (part.type === "tool") this.#addCall(part);
      if (part.type !== "text" || !part.text || part.synthetic || part.ignored) continue;
      if (role === "user") {
        this.#promptedAt = Math.max(this.#promptedAt, time.created);
        this.#add(part.id, time.created, { type: "request", text: part.text });
      } else if (!message.summary && (part.time?.end || time.completed)) {
        this.#add(part.id, part.time?.end ?? time.completed, { type: "reply", text: part.text });
      }
    }
    if (!time.completed) return;
    const aborted = error?.name === "MessageAbortedError";
    if (error && !aborted) {
      this.#add(`${id}-error`, time.completed, { type: "error", text: error.data?.message ?? error.name });
    }
    const stopped = error || nothingFollows || !["tool-calls", "unknown", undefined].includes(message.finish);
    // A prompt that was queued meanwhile carries the turn on, unless the user has stopped it.
    if (!stopped || (!aborted && time.created < this.#promptedAt)) return;
    // A turn ends at a call only if the user has rejected that call.
    const interrupted = error ? aborted : message.finish === "tool-calls";
    this.#add(`${id}-end`, time.completed, { type: "turn_ended", interrupted });
  }

  /** Adds a line if it differs from the last of its type. @param {string} type @param {object} fields */
  set(type, fields) {
    const value = JSON.stringify(fields);
    if (this.#latest.get(type) === value) return;
    this.#latest.set(type, value);
    this.#unsaved += `${JSON.stringify({ type, ...fields, time: new Date() })}\n`;
  }

  save() {
    if (this.#unsaved) appendFileSync(this.path, this.#unsaved, { mode: 0o600 });
    this.#unsaved = "";
  }

  /** @param {ToolPart} part */
  #addCall({ id, callID: call, tool, state }) {
    if (state.status === "pending") return;
    const inputs = [...SUBJECTS.map((name) => state.input[name]), state.input.questions?.[0]?.question];
    const subject = inputs.find((input) => typeof input === "string") ?? "";
    this.#add(id, state.time?.start, { type: "call", call, tool, subject });
    if (state.status === "running") return;
    this.#add(`${id}-result`, state.time?.end, { type: "result", call, text: state.output ?? state.error ?? "" });
  }

  /** @param {string} id @param {number | undefined} time @param {object} fields */
  #add(id, time, fields) {
    if (this.#written.has(id)) return;
    this.#written.add(id);
    this.#unsaved += `${JSON.stringify({ ...fields, id, time: new Date(time ?? Date.now()) })}\n`;
  }
}

/** Begins a transcript with the session's earlier messages. @param {Api} api @param {string} folder @param {string} id */
export async function beginTranscript(api, folder, id) {
  const { data } = await api.client.session.messages({ sessionID: id, limit: MAX_EARLIER_MESSAGES });
  if (!data) throw new Error("opencode did not list the session's messages");
  const transcript = new Transcript(id, `${folder}/${pid}-${id}.jsonl`);
  for (const { info, parts } of data) transcript.addMessage(info, parts, false);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  rmSync(transcript.path, { force: true });
  appendFileSync(transcript.path, "", { mode: 0o600 });
  return transcript;
}

/** @param {Api["state"]} state @param {Transcript} transcript */
export function updateTranscript(state, transcript) {
  const id = transcript.session;
  const messages = state.session.messages(id);
  const idle = (state.session.status(id)?.type ?? "idle") === "idle";
  messages.forEach((message, index) => {
    transcript.addMessage(message, state.part(message.id), idle && index === messages.length - 1);
  });
  const todos = state.session.todo(id).filter(({ status }) => status !== "cancelled");
  transcript.set("tasks", { tasks: todos.map(({ content, status }) => ({ subject: content, status })) });
  const title = state.session.get(id)?.title;
  if (title && !PLACEHOLDER_TITLE.test(title)) transcript.set("title", { text: title });
  transcript.save();
}
