// Whatever the user does is done once. An act is stored with a receipt before it is sent, and stays pending until the
// server has said what came of it, through lost responses, outages and reloads.

import { ARRIVAL_MS, call, Failure } from "./api.js";
import { forgetFailure, notify, notifyFailure } from "./notices.js";
import { redraw, state } from "./state.js";
import { lasting, randomId } from "./storage.js";
import { pause, serviceNow } from "./time.js";

const PREFIX = "act ";
const RETRY_MS = 1000;
/** The server answers a receipt when its act is over, which may take minutes. A dead connection looks the same. */
const ASKING_MS = 20_000;
/** These say nothing of the act that was asked about. */
const NO_OUTCOME = ["no_reply", "unauthorized", "forbidden"];

/** @typedef {{ kind: string, receipt: string, sentAt: number, context: unknown }} Stored */

/**
 * What follows from an act. It may run after a reload, so it has only the reply and the act's `context`, which must
 * be JSON. Without `done`, the reply's own words are shown; without `failed`, the failure's.
 * @template Reply, Context
 * @typedef {{ done?(reply: Reply, context: Context): unknown, failed?(failure: Failure, context: Context): unknown }} Outcomes
 */

/** @type {Map<string, Outcomes<unknown, unknown>>} */
const kinds = new Map();
/** The receipts that this tab is waiting for. @type {Set<string>} */
const awaited = new Set();

/** The words of a reply for the page. @param {Worded} reply */
export const wordsOf = (reply) => reply.notice ?? reply.message ?? "";

/** Defines a kind of act. Only one of a kind is under way for each subject, such as a session's id.
 * @template [Reply=Worded], [Context=null] @param {string} kind @param {Outcomes<Reply, Context>} outcomes */
export function defineAct(kind, outcomes = {}) {
  kinds.set(kind, outcomes);
  const isPending = (subject = "") => lasting.get(`${PREFIX}${kind} ${subject}`) !== "";
  return {
    isPending,
    /** The properties of a button that starts it. */
    button: (subject = "") => ({
      "aria-disabled": isPending(subject) || state.link !== "live",
      "aria-busy": isPending(subject),
    }),
    /** @param {string} subject @param {string} path @param {object} [body] @param {Context} [context] */
    async run(subject, path, body = {}, context = undefined) {
      if (isPending(subject)) return;
      if (state.link !== "live") return notifyFailure("The page was not connected, so nothing was done.");
      const [name, act] = [`${kind} ${subject}`, { kind, receipt: randomId(), sentAt: serviceNow(), context }];
      lasting.set(PREFIX + name, JSON.stringify(act));
      forgetFailure();
      redraw();
      const sending = call(path, { ...body, receipt: act.receipt }, ARRIVAL_MS);
      await settle(
        name,
        act,
        sending.catch((failure) => (failure.kind === "no_reply" ? ask(act) : Promise.reject(failure))),
      );
    },
  };
}

/** Asks what came of an act until the server says. @param {Stored} act */
async function ask({ receipt, sentAt }) {
  for (;;) {
    try {
      return await call(`receipts/${receipt}?sent=${new Date(sentAt).toISOString()}`, undefined, ASKING_MS);
    } catch (failure) {
      if (!(failure instanceof Failure && NO_OUTCOME.includes(failure.kind))) throw failure;
    }
    await pause(RETRY_MS);
  }
}

/** @param {string} name @param {Stored} act @param {Promise<Worded>} answer */
async function settle(name, { kind, receipt, context }, answer) {
  awaited.add(receipt);
  const [result] = await Promise.allSettled([answer]);
  awaited.delete(receipt);
  // Another tab may have heard first.
  if (stored(name)?.receipt === receipt) {
    lasting.set(PREFIX + name, "");
    const { done, failed } = kinds.get(kind) ?? {};
    if (result.status === "rejected") failed ? failed(result.reason, context) : notifyFailure(result.reason.message);
    else if (done) done(result.value, context);
    else if (wordsOf(result.value)) notify(wordsOf(result.value));
  }
  redraw("unasked");
}

/** @param {string} name @returns {Stored | null} */
const stored = (name) => JSON.parse(lasting.get(PREFIX + name) || "null");

/** Takes up the acts of a page that was reloaded or closed. One that is younger than `ageMs` is left to its own tab. */
export function settleLeftovers(ageMs = ARRIVAL_MS) {
  for (const name of lasting.names(PREFIX)) {
    const act = stored(name);
    if (act && !awaited.has(act.receipt) && serviceNow() - act.sentAt >= ageMs) settle(name, act, ask(act));
  }
}
