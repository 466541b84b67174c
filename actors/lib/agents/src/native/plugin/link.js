// A plugin's link to the Holdfast service. `holdfast integrate` copies this code into each plugin.
//
// The plugin posts its whole state whenever that changes, and the service holds the latest post open until it has an
// order. Nothing in the agent ever waits for a post.

import { refused, unknown } from "./outcomes.js";

/** The service is tried again quickly while it may be restarting, and then slowly. */
const QUICK_RETRY_MS = 100;
const QUICK_RETRIES = 30;
const SLOW_RETRY_MS = 1000;
/** How many outcomes are remembered, so that no order is carried out twice. */
const MAX_OUTCOMES = 32;

export class Link {
  #instance = crypto.randomUUID();
  #sequence = 0;
  #failures = 0;
  #posted = "";
  /** Settles once the latest prompt has its outcome. @type {Promise<unknown>} */
  #prompting = Promise.resolve();
  /** @type {Map<string, Outcome>} */
  #outcomes = new Map();

  /** @param {Host} host */
  constructor(host) {
    this.host = host;
  }

  /** Tells the service the agent's state, if that has changed. The first call opens the link, and one
   * after the host has closed closes it. */
  update() {
    if (this.#report() !== this.#posted) void this.#poll();
  }

  #report() {
    const outcomes = Object.fromEntries(this.#outcomes);
    return JSON.stringify({ state: this.host.state(), outcomes, is_closed: this.host.isClosed() });
  }

  async #poll() {
    const sequence = ++this.#sequence;
    try {
      this.#posted = this.#report();
      const body = `{"version":1,"instance":"${this.#instance}","sequence":${sequence},${this.#posted.slice(1)}`;
      const order = JSON.parse(await this.host.post(body));
      this.#failures = 0;
      if (order) void this.#obey(order);
    } catch {
      if (sequence !== this.#sequence || this.host.isClosed()) return;
      const pause = ++this.#failures > QUICK_RETRIES ? SLOW_RETRY_MS : QUICK_RETRY_MS;
      // Only a plugin that has been unloaded cannot sleep.
      if (await this.host.sleep(pause).catch(() => true)) return;
    }
    if (sequence === this.#sequence && !this.host.isClosed()) void this.#poll();
  }

  /** @param {Order} order */
  async #obey(order) {
    if (this.#outcomes.has(order.id)) return;
    this.#outcomes.set(order.id, { result: "pending" });
    const carryOut = async () =>
      order.kind === "withdraw" || Date.now() > order.expires || this.host.isClosed()
        ? refused("it did not reach the agent in time")
        : this.host.obey(order);
    const started = order.kind === "prompt" ? this.#prompting.then(carryOut) : carryOut();
    const outcome = started.catch((error) => unknown(String(error)));
    if (order.kind === "prompt") this.#prompting = outcome;
    this.#record(order.id, await outcome);
  }

  /** @param {string} id @param {Outcome} outcome */
  #record(id, outcome) {
    this.#outcomes.set(id, outcome);
    for (const old of [...this.#outcomes.keys()].slice(0, -MAX_OUTCOMES)) this.#outcomes.delete(old);
    this.update();
  }
}
