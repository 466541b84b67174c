// Carries out the service's orders.

import { DONE, lost, refused, unknown, whyNoPrompt } from "../../../native/plugin/outcomes.js";
import { waitFor } from "../../../native/plugin/wait.js";

/** The first prompt waits for opencode to load its tools and providers. */
const ORDER_TIMEOUT_MS = 15000;
/** How long to wait for an event that may not come. */
const EVENT_TIMEOUT_MS = 1000;
/** The input box quits at these, and nobody would be left to say so. */
const EXIT_WORDS = ["exit", "quit", ":q"];
const NOT_FOUND = 404;

export class Orders {
  /** Whether the requests that are being answered were approved, whoever answered. @type {Map<string, boolean | undefined>} */
  #approvals = new Map();

  /**
   * @param {Api} api @param {import("./screen.js").Screen} screen
   * @param {import("./box.js").InputBox} box @param {Host["sleep"]} sleep
   */
  constructor(api, screen, box, sleep) {
    this.api = api;
    this.screen = screen;
    this.box = box;
    this.sleep = sleep;
    for (const event of ["permission.replied", "question.replied", "question.rejected"]) {
      api.event.on(event, ({ properties: { requestID, reply } }) => {
        if (!this.#approvals.has(requestID)) return;
        this.#approvals.set(requestID, event !== "question.rejected" && reply !== "reject");
      });
    }
  }

  /** @type {Host["obey"]} */
  async obey(order) {
    if (order.kind === "answer") return this.#answer(order.request, Object(order.reply));
    if (order.kind === "interrupt") return this.#interrupt();
    if (order.kind === "tell") return this.#tell(order.text);
    return order.kind === "prompt" ? this.#prompt(order) : refused("its plugin has no such order");
  }

  /** @param {PromptOrder} order @returns {Promise<Outcome>} */
  async #prompt(order) {
    const { screen } = this;
    const state = screen.state();
    const why = whyNoPrompt(state, order);
    if (why) return refused(why);
    const text = order.text.trim();
    if (EXIT_WORDS.includes(text)) return refused("that command must be typed in its terminal");
    const command = this.#terminalCommand(text);
    if (command) return this.#run(command.name, order);

    const earlier = new Set(screen.messages().map(({ id }) => id));
    try {
      if (!(await this.box.submit(order))) return unknown("its input box kept the prompt");
    } catch (error) {
      return refused(error instanceof Error ? error.message : String(error));
    }
    const isTaken = () => {
      const added = screen.messages().filter(({ id }) => !earlier.has(id));
      const index = added.findIndex(({ id, role }) => role === "user" && this.api.state.part(id).length > 0);
      return index >= 0 && (screen.isWorking() || added.slice(index).some(({ time }) => time.completed));
    };
    return (await waitFor(this, ORDER_TIMEOUT_MS, isTaken)) ? DONE : unknown("no turn began");
  }

  /** It keeps the last prompt's agent and model, which opencode would otherwise reset. @param {string} text */
  async #tell(text) {
    const last = this.screen.messages().findLast(({ role }) => role === "user");
    if (!last || this.screen.isWorking()) return refused("it has no conversation at rest");
    const { error } = await this.api.client.session.prompt({
      sessionID: this.screen.conversation(),
      agent: last.agent,
      model: last.model,
      variant: last.model?.variant,
      noReply: true,
      parts: [{ type: "text", text, synthetic: true }],
    });
    return error ? refused(JSON.stringify(error)) : DONE;
  }

  /** The terminal runs its own commands from a menu. The box would send them to the model. @param {string} text */
  #terminalCommand(text) {
    const word = /^\/(\S+)/.exec(text)?.[1];
    if (!word) return undefined;
    return this.api.keymap.getCommands().find((it) => it.slashName === word || it.slashAliases?.includes(word));
  }

  /** @param {string} command @param {PromptOrder} order @returns {Promise<Outcome>} */
  async #run(command, { text, images }) {
    // These have no outcome to tell, or would work on the draft.
    const needsKeys = command === "app.exit" || command.startsWith("prompt.");
    if (needsKeys || images.length > 0 || /\s/.test(text.trim())) {
      return refused("that command must be typed in its terminal");
    }
    const before = JSON.stringify(this.screen.state());
    if (!this.api.keymap.dispatchCommand(command).ok) return refused("that command is not available now");
    // Some start a turn, as `/compact` does.
    await waitFor(this, EVENT_TIMEOUT_MS, () => JSON.stringify(this.screen.state()) !== before);
    return DONE;
  }

  /** @param {string} id @param {Answer} reply @returns {Promise<Outcome>} */
  async #answer(id, reply) {
    const find = () => this.screen.asks().find((ask) => ask.id === id);
    const ask = find();
    if (!ask || this.#approvals.has(id)) return refused("it is no longer asking that");
    this.#approvals.set(id, undefined);
    try {
      const { error, response } = await this.#reply(ask, reply);
      if (error && response?.status !== NOT_FOUND) {
        const reason = `it did not take the answer: ${JSON.stringify(error)}`;
        return response?.status === 400 ? refused(reason) : unknown(reason);
      }
      await waitFor(this, EVENT_TIMEOUT_MS, () => !find());
      return error ? lost(this.#approvals.get(id)) : DONE;
    } finally {
      this.#approvals.delete(id);
    }
  }

  /** @param {Ask & { kind: string }} ask @param {Answer} reply */
  #reply({ kind, id, sessionID }, reply) {
    const { permission, question } = this.api.client;
    const session = this.api.state.session.get(sessionID);
    const request = { requestID: id, directory: session?.directory, workspace: session?.workspaceID };
    // Kilo's dialog marks its answers as a person's, and Kilo ignores some approvals that lack the mark.
    if (kind === "permission") return permission.reply({ ...reply, ...request, interactive: true });
    return reply.reject ? question.reject(request) : question.reply({ ...reply, ...request });
  }

  /** @returns {Promise<Outcome>} */
  async #interrupt() {
    const { screen } = this;
    if (!screen.isWorking()) return refused("no turn is running");
    const { error } = await this.api.client.session.abort({ sessionID: screen.conversation() });
    if (error) return unknown(JSON.stringify(error));
    // Its dialogs would outlive the turn, and hide the input box.
    for (const ask of screen.asks())
      await this.#reply(ask, ask.kind === "question" ? { reject: true } : { reply: "reject" });
    const hasEnded = await waitFor(this, ORDER_TIMEOUT_MS, () => !screen.isWorking() && screen.asks().length === 0);
    return hasEnded ? DONE : unknown("its turn has not ended");
  }
}
