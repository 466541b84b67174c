// Reads the state of one of pi's sessions, and carries out the service's orders in it.

import { readFileSync } from "node:fs";
import { DONE, refused, unknown, whyNoPrompt } from "../../../native/plugin/outcomes.js";
import { waitFor } from "../../../native/plugin/wait.js";

const ORDER_TIMEOUT_MS = 15000;
/** How long an extension's command is given to start a turn or open a dialog. */
const COMMAND_TIMEOUT_MS = 500;

export class Steering {
  #hasDialog = false;
  #isSummarizing = false;
  /** Counts of the prompts that extensions have given pi, and of all that have entered the conversation. */
  #inputs = 0;
  #prompts = 0;

  /** @param {Pi} pi @param {PiContext} context @param {Host["sleep"]} sleep @param {() => void} changed */
  constructor(pi, context, sleep, changed) {
    this.pi = pi;
    this.context = context;
    this.sleep = sleep;
    /** pi acts on what a handler returns, so these return nothing. @param {string} name @param {(event: PiEvent) => unknown} note */
    const on = (name, note) =>
      pi.on(name, (event) => {
        note(event);
        changed();
      });
    on("ui_prompt_start", () => (this.#hasDialog = true));
    on("ui_prompt_end", () => (this.#hasDialog = false));
    for (const name of ["session_before_compact", "session_before_tree"]) on(name, () => (this.#isSummarizing = true));
    for (const name of ["session_compact", "session_compact_failed", "session_tree", "agent_start"]) {
      on(name, () => (this.#isSummarizing = false));
    }
    // The end of a turn changes only what `context` says.
    on("agent_settled", () => {});
    on("input", ({ source }) => source === "extension" && this.#inputs++);
    on("message_end", ({ message }) => message?.role === "user" && this.#prompts++);
  }

  /** @returns {State} */
  state() {
    const isIdle = this.context.isIdle();
    return {
      status: this.#hasDialog ? "waiting" : isIdle ? "idle" : "working",
      conversation: this.context.sessionManager.getSessionId(),
      refusal: this.#refusal(),
    };
  }

  #refusal() {
    if (!this.context.model) return "it has no model";
    if (this.#isSummarizing && !this.context.isIdle()) return "it is summarizing the conversation";
    return undefined;
  }

  /** @type {Host["obey"]} */
  async obey(order) {
    if (order.kind === "interrupt") return this.#interrupt();
    if (order.kind === "tell") {
      this.pi.sendMessage({ customType: "holdfast", content: order.text, display: true }, { triggerTurn: false });
      return DONE;
    }
    return order.kind === "prompt" ? this.#prompt(order) : refused("its extension has no such order");
  }

  /** @param {PromptOrder} order @returns {Promise<Outcome>} */
  async #prompt(order) {
    const state = this.state();
    const why = whyNoPrompt(state, order);
    if (why) return refused(why);
    const text = order.text.trim();
    // Only the input box runs pi's own commands and shell commands, and pi does not list the former. A path is neither.
    const word = /^\/([^\s/]+)(\s|$)/.exec(text)?.[1];
    const command = word ? this.pi.getCommands().find(({ name }) => name === word) : undefined;
    if (text.startsWith("!") || (word && !command)) return refused("that command must be typed in its terminal");

    /** @type {object[]} */
    const content = [{ type: "text", text }];
    try {
      for (const { path, media_type } of order.images) {
        content.push({ type: "image", mimeType: media_type, data: readFileSync(path, "base64") });
      }
    } catch (error) {
      return refused(error instanceof Error ? error.message : String(error));
    }
    const [inputs, prompts] = [this.#inputs, this.#prompts];
    // Without `deliverAs`, pi would drop the prompt if a turn had just begun.
    this.pi.sendUserMessage(content, { deliverAs: order.mid_turn ? "steer" : "followUp", expandPromptTemplates: true });
    if (command?.source === "extension") {
      await waitFor(this, COMMAND_TIMEOUT_MS, () => this.state().status !== state.status);
      return DONE;
    }
    // A prompt is also safe while it waits in the queue, or for the compaction that begins its turn.
    const isHeld = () => this.context.hasPendingMessages() || this.#isSummarizing;
    const isTaken = await waitFor(
      this,
      ORDER_TIMEOUT_MS,
      () => this.#inputs > inputs && (this.#prompts > prompts || isHeld()),
    );
    return isTaken ? DONE : unknown("no turn began");
  }

  /** As Escape does, this moves queued messages back into the input box. @returns {Promise<Outcome>} */
  async #interrupt() {
    if (this.context.isIdle()) return refused("no turn is running");
    this.context.abort();
    const hasEnded = await waitFor(this, ORDER_TIMEOUT_MS, () => this.context.isIdle());
    return hasEnded ? DONE : unknown("its turn has not ended");
  }
}
