// Follows a session's screen. The stream is open only while the page is in view.

import { failureOf, pathOf, request } from "../core/api.js";

/** The server speaks at least every 3 s. */
const SILENCE_MS = 7000;
const RECONNECT_MS = 1000;

/** @typedef {{ show(frame: TerminalFrame): void, lose(reason: string): void }} Watcher */

/** Watches until `signal` aborts. @param {string} id @param {AbortSignal} signal @param {Watcher} watcher */
export async function watch(id, signal, watcher) {
  while (!signal.aborted) {
    const reason = await listen(id, signal, watcher).catch(() => "The connection broke");
    if (signal.aborted) return;
    watcher.lose(reason);
    await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
  }
}

/** Gives what ended the stream. @param {string} id @param {AbortSignal} signal @param {Watcher} watcher */
async function listen(id, signal, watcher) {
  const connection = new AbortController();
  const close = () => connection.abort();
  signal.addEventListener("abort", close, { signal: connection.signal });
  let watchdog = setTimeout(close, SILENCE_MS);
  try {
    const response = await request(pathOf({ id }, "terminal"), connection.signal);
    if (!response.ok || !response.body) return (await failureOf(response)).message;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const { done, value } = await reader.read();
      if (done || signal.aborted) return "The connection broke";
      clearTimeout(watchdog);
      watchdog = setTimeout(close, SILENCE_MS);
      const events = (rest + value).split("\n\n");
      rest = events.pop() ?? "";
      for (const event of events.map((line) => JSON.parse(line.slice("data: ".length)))) {
        if (event.type === "ended") return String(event.message);
        watcher.show(event);
      }
    }
  } finally {
    clearTimeout(watchdog);
    close();
  }
}
