// Calls to the server, and the token that goes with them.

import { lasting } from "./storage.js";
import { serviceNow } from "./time.js";

/** Longer than the service takes over any reading. */
const CALL_TIMEOUT_MS = 60_000;
/** An action that takes longer to reach the server is refused there. */
export const ARRIVAL_MS = 10_000;

let token = lasting.get("token");

export const hasToken = () => token !== "";

/** Takes a token, which is kept once the server has accepted it. @param {string} text */
export function useToken(text) {
  token = text;
}

export const keepToken = () => lasting.set("token", token);

/** Goes back to the kept token, if that is another: an old link must not lock out a browser that has the new one. */
export function useKeptToken() {
  const kept = lasting.get("token");
  if (!kept || kept === token) return false;
  token = kept;
  return true;
}

/** Gets, or with a body posts. A `Blob` is sent as it is, and anything else as JSON.
 * @param {string} path @param {AbortSignal} signal @param {object} [body] */
export function request(path, signal, body) {
  const headers = new Headers({ authorization: `Bearer ${token}` });
  if (body) {
    headers.set("content-type", body instanceof Blob ? body.type : "application/json");
    headers.set("holdfast-deadline", new Date(serviceNow() + ARRIVAL_MS).toISOString());
  }
  const sending = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  // Under the page's own policy on referrers, some browsers would send `Origin: null`.
  return fetch(`api/${path}`, {
    headers,
    signal,
    // A page that is being closed can still say that it has left.
    keepalive: path === "push/in-view",
    credentials: "same-origin",
    referrerPolicy: "same-origin",
    ...sending,
  });
}

/** A request that did not work. Its `kind` is the API's, or `no_reply` if the server's answer did not come. */
export class Failure extends Error {
  /** @param {string} kind @param {string} message @param {Obstacle} [obstacle] */
  constructor(kind, message, obstacle) {
    super(message);
    this.kind = kind;
    this.obstacle = obstacle;
  }
}

const noReply = () => new Failure("no_reply", "Holdfast cannot be reached");

/** A response that is not the API's own comes from a proxy, which cannot know what the server did.
 * @param {Response} response */
export async function failureOf(response) {
  const error = (await response.json().catch(() => null))?.error;
  return error?.kind ? new Failure(error.kind, error.notice ?? error.message, error.obstacle) : noReply();
}

/** Gives the reply, or throws a `Failure`. What the user does goes through `acts.js`, which carries it out once.
 * @template T @param {string} path @param {object} [body] @returns {Promise<T>} */
export async function call(path, body, timeoutMs = CALL_TIMEOUT_MS) {
  const response = await request(path, AbortSignal.timeout(timeoutMs), body).catch(() => null);
  if (!response?.ok) throw response ? await failureOf(response) : noReply();
  return response.json().catch(() => Promise.reject(noReply()));
}

/** @param {{ id: string }} row @param {string} rest */
export const pathOf = (row, rest) => `sessions/${encodeURIComponent(row.id)}/${rest}`;
