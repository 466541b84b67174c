// What a screen reads from the server. A failure leaves what was loaded before, and is never an empty result.

import { call } from "./api.js";
import { h } from "./dom.js";
import { isWatched, redraw } from "./state.js";

const RETRY_MS = 3000;

/** @template T */
export class Loaded {
  /** It is the same object for as long as the replies are the same. @type {T | null} */
  value = null;
  /** Why the last load failed, if it did. */
  failure = "";
  #asked = 0;
  #text = "";

  /** Loads and draws, unless a later load has begun meanwhile. Says whether it worked. @param {string} path */
  async load(path) {
    const own = ++this.#asked;
    const [result] = await Promise.allSettled([call(path)]);
    if (own !== this.#asked) return false;
    const failure = result.status === "rejected" ? result.reason.message : "";
    const text = result.status === "rejected" ? this.#text : JSON.stringify(result.value);
    if (failure === this.failure && text === this.#text) return !failure;
    if (text !== this.#text && result.status === "fulfilled") this.value = result.value;
    [this.failure, this.#text] = [failure, text];
    redraw("unasked");
    return !failure;
  }
}

/** What stands for something that has not been loaded yet. @param {string} failure @param {() => unknown} retry */
export const notLoadedView = (failure, retry) =>
  failure
    ? h(
        "div",
        { key: "failure", class: "empty failure", role: "alert" },
        h("p", {}, failure),
        h("button", { type: "button", onclick: () => retry() }, "Try again"),
      )
    : h("p", { key: "loading", class: "empty loading" }, "Loading…");

/** Runs `refresh` now and then again after each pause, while the page is connected and in view, until `signal` aborts.
 * It runs again sooner if it gives `false`, for a failure. Gives a function that cuts the pause short. @param {number} pauseMs @param {AbortSignal} signal @param {() => unknown} refresh */
export function poll(pauseMs, signal, refresh) {
  let [isDue, endPause] = [false, () => {}];
  const hurry = () => {
    isDue = true;
    endPause();
  };
  addEventListener("watched", hurry, { signal });
  (async () => {
    while (!signal.aborted) {
      isDue = false;
      const hasFailed = isWatched() && (await refresh()) === false;
      if (isDue) continue;
      await new Promise((resume) => {
        endPause = () => resume(null);
        setTimeout(resume, hasFailed ? Math.min(pauseMs, RETRY_MS) : pauseMs);
      });
    }
  })();
  return hurry;
}

/** Calls `changed` whenever the board brings a new row for this session, until `signal` aborts.
 * @param {string} id @param {AbortSignal} signal @param {() => unknown} changed */
export function onRowChange(id, signal, changed) {
  addEventListener("row", (event) => event instanceof CustomEvent && event.detail === id && changed(), { signal });
}
