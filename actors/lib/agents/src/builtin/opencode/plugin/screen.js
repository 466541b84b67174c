// Reads what the terminal shows from opencode's memory.

/** A stopped turn's last message is completed just after its session turns idle. After a crash it never is. */
const COMPLETION_GRACE_MS = 2000;

export class Screen {
  /** The API lists no sessions, so a subagent's becomes known when it asks. @type {Set<string>} */
  #askers = new Set();
  /** @type {Map<string, number>} */
  #statusChangedAt = new Map();
  /** @type {string | undefined} */
  #conversation;

  /** @param {Api} api @param {import("./box.js").InputBox} box */
  constructor(api, box) {
    this.api = api;
    this.box = box;
    for (const event of ["permission.asked", "question.asked"]) {
      api.event.on(event, ({ properties }) => this.#askers.add(properties.sessionID));
    }
    api.event.on("session.status", ({ properties }) => this.#statusChangedAt.set(properties.sessionID, Date.now()));
  }

  /** @returns {State} */
  state() {
    const conversation = this.conversation();
    const asks = this.asks();
    const isWorking = this.isWorking();
    const isWaiting = asks.some(({ blocking }) => blocking !== false) || this.api.ui.dialog.open;
    return {
      status: isWaiting ? "waiting" : isWorking ? "working" : "idle",
      conversation,
      refusal: this.box.refusal(),
      requests: asks.map((ask) => ({ id: ask.id, body: { ...ask, ...this.#callOf(ask) } })),
    };
  }

  /** A subagent's screen, or another plugin's, belongs to the conversation that it was opened from. */
  conversation() {
    const { name, params } = this.api.route.current;
    if (name === "home") this.#conversation = undefined;
    if (name === "session" && params?.sessionID) this.#conversation = this.#rootOf(params.sessionID);
    return this.#conversation;
  }

  messages() {
    const id = this.conversation();
    return id ? this.api.state.session.messages(id) : [];
  }

  isWorking() {
    const id = this.conversation();
    if (!id) return false;
    if ((this.api.state.session.status(id)?.type ?? "idle") !== "idle") return true;
    const reply = this.messages().findLast(({ role }) => role === "assistant");
    return !!reply && !reply.time.completed && Date.now() < (this.#statusChangedAt.get(id) ?? 0) + COMPLETION_GRACE_MS;
  }

  /** In the terminal's order: permissions before questions, and each kind by session. */
  asks() {
    const id = this.conversation();
    if (!id) return [];
    const family = [...new Set([id, ...this.#askers])].filter((asker) => this.#rootOf(asker) === id).sort();
    // The terminal never shows what a subagent's own subagent asks.
    const shown = family.filter((asker) => asker === id || this.api.state.session.get(asker)?.parentID === id);
    return [...this.#asksOf(shown), ...this.#asksOf(family.filter((asker) => !shown.includes(asker)))];
  }

  /** @param {string[]} askers */
  #asksOf(askers) {
    const { session } = this.api.state;
    const permissions = askers.flatMap((asker) => session.permission(asker));
    const questions = askers.flatMap((asker) => session.question(asker));
    questions.sort((one, other) => Number(one.blocking === false) - Number(other.blocking === false));
    return [
      ...permissions.map((ask) => ({ kind: "permission", ...ask })),
      ...questions.map((ask) => ({ kind: "question", ...ask })),
    ];
  }

  /** A permission has only patterns and a summary. Its call has the whole input. @param {Ask & { kind: string }} ask */
  #callOf({ kind, tool }) {
    if (kind !== "permission" || !tool) return undefined;
    const call = this.api.state
      .part(tool.messageID)
      .find((part) => part.type === "tool" && part.callID === tool.callID);
    if (call?.type !== "tool" || call.state.status === "pending") return undefined;
    return { tool_name: call.tool, input: call.state.input };
  }

  /** @param {string} id @returns {string} */
  #rootOf(id) {
    const parent = this.api.state.session.get(id)?.parentID;
    return parent ? this.#rootOf(parent) : id;
  }
}
