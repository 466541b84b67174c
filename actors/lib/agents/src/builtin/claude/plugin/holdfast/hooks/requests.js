// The dialogs that are open, and who answered each.
//
// `tool.check` gives a call's id, but not whether a dialog follows. The relay runs only for a dialog, but is not told
// the id. A request is the two together.

import { DONE, lost, refused, unknown } from "../../../../../native/plugin/outcomes.js";
import { waitFor } from "../../../../../native/plugin/wait.js";
import { decider } from "./transcript.js";

/** The folder is read often just after a call has been checked, when its relay is about to start. */
const QUICK_SCAN_MS = 20;
const QUICK_SCANS_FOR_MS = 2000;
const SLOW_SCAN_MS = 250;
const VERDICT_MS = 10_000;
/** How long the result of an approved call is waited for, where only that can say who approved it. */
const RESULT_MS = 500;
const DEFAULT_DENIAL = "The user refused this call.";

export class Requests {
  /** The calls that need a decision, by their ids. @type {Map<string, Call>} */
  #calls = new Map();
  /** How often each call has asked. @type {Map<string, number>} */
  #asks = new Map();
  /** @type {Set<string>} */
  #seenRelays = new Set();
  #lastCheck = 0;
  #isScanning = false;
  /** The call whose dialog was drawn last. @type {string | undefined} */
  shown;

  /**
   * @param {Claude} claude @param {import("./session.js").Session} session
   * @param {import("./relays.js").Relays} relays @param {import("./subagents.js").Subagents} subagents
   */
  constructor(claude, session, relays, subagents) {
    this.claude = claude;
    this.session = session;
    this.relays = relays;
    this.subagents = subagents;
  }

  list() {
    if (this.session.activity.status !== "waiting") return [];
    const calls = [...this.#calls.values()].filter((call) => !call.verdict);
    calls.sort((a, b) => Number(b.id === this.shown) - Number(a.id === this.shown));
    return calls.flatMap((call) => {
      if (!call.request) return [];
      const { tool_name, tool_input, permission_suggestions = [], permission_mode } = call.request.input;
      const body = { tool_name, tool_input, permission_suggestions, permission_mode, is_subagent: !!call.agentId };
      return [{ id: call.request.id, body: this.#canAnswer(call) ? body : { ...body, can_answer: false } }];
    });
  }

  /** @param {Call} call */
  #canAnswer({ id, agentId, request }) {
    if (!request) return false;
    return agentId ? this.subagents.canAnswer(id, request.input) : this.#seenRelays.has(request.relay);
  }

  /** A call may be about to get a dialog. @param {Call} call */
  expect(call) {
    this.#forget(call.id);
    this.#calls.set(call.id, call);
    this.#lastCheck = Date.now();
    this.watch().catch(() => {});
  }

  /** Reads the folder for as long as any call is undecided. */
  async watch() {
    if (this.#isScanning) return;
    this.#isScanning = true;
    try {
      do {
        // A scan that fails has found nothing, and the next is still needed.
        await this.#scan().catch(() => {});
        await this.#pause();
      } while ([...this.#calls.values()].some((call) => !call.verdict));
    } finally {
      this.#isScanning = false;
    }
  }

  #pause() {
    return this.claude.sleep(Date.now() - this.#lastCheck < QUICK_SCANS_FOR_MS ? QUICK_SCAN_MS : SLOW_SCAN_MS);
  }

  async #scan() {
    const names = await this.relays.names();
    const fresh = names.filter((name) => !this.#seenRelays.has(name));
    this.#seenRelays = new Set(names);
    for (const name of fresh) await this.#adopt(name);
    this.session.onChange();
  }

  /** @param {string} relay */
  async #adopt(relay) {
    const { input, callId } = (await this.relays.read(relay)) ?? {};
    // A claim that is there already was made before the plugin was reloaded.
    if (input && callId && !this.#calls.has(callId) && this.session.activity.status === "waiting") {
      this.#calls.set(callId, { id: callId, tool: input.tool_name, input: input.tool_input, agentId: input.agent_id });
    }
    const call = input && (callId ? this.#calls.get(callId) : this.#match(input));
    if (!input || !call) return this.relays.release(relay);
    const count = (this.#asks.get(call.id) ?? 0) + 1;
    this.#asks.set(call.id, count);
    call.request = { id: count === 1 ? call.id : `${call.id}-${count}`, relay, input };
    this.subagents.asked(call.id);
    await this.relays.claim(relay, call.id);
    if (call.verdict) this.relays.release(relay);
  }

  /** @param {HookInput} input */
  #match({ tool_name, tool_input, agent_id }) {
    const calls = [...this.#calls.values()].filter(
      (call) => !call.request && !call.verdict && call.tool === tool_name && call.agentId === agent_id,
    );
    // A tool may add to its input before it asks, as a plan's does.
    const same = calls.find((call) => JSON.stringify(call.input) === JSON.stringify(tool_input));
    return same ?? (calls.length === 1 ? calls[0] : undefined);
  }

  /** @param {string} id @param {Verdict} verdict */
  decided(id, verdict) {
    const call = this.#calls.get(id);
    if (!call) return;
    if (!call.verdict && call.request) this.relays.release(call.request.relay);
    call.verdict ??= verdict;
    call.verdict.by ??= verdict.by;
    this.session.onChange();
  }

  /** The hook's own `interrupt` is never used: if it comes late, it kills a command that the terminal approved. */
  async #endTurn() {
    const { turnId } = this.session.kept;
    if (turnId) await this.claude.abort(turnId).catch(() => {});
  }

  /** Follows the results of calls. The next request to the model waits for this. @param {Row} row */
  async stored({ door, message }) {
    if (door !== "tool-result") return;
    for (const { tool_use_id: id, is_error, content } of message.content) {
      const call = id && this.#calls.get(id);
      if (!call) continue;
      this.decided(id, { isApproved: !is_error, by: call.denial && content === call.denial ? "hook" : undefined });
      call.hasResult = true;
      // Any sooner, and the model would read that nothing refused the call.
      if (call.endsTurn && call.verdict?.by === "hook" && !call.verdict.isApproved) await this.#endTurn();
      this.#forget(id);
      this.#asks.delete(id);
    }
  }

  /** @param {string | undefined} agentId */
  turnEnded(agentId) {
    for (const call of this.#calls.values()) if (call.agentId === agentId) this.#forget(call.id);
  }

  /** @param {string} id */
  #forget(id) {
    this.decided(id, { isApproved: false });
    this.#calls.delete(id);
  }

  /** @param {string} requestId @param {Decision} reply @returns {Promise<Outcome>} */
  async answer(requestId, reply) {
    const call = [...this.#calls.values()].find(({ request }) => request?.id === requestId);
    const isOpen = this.session.activity.status === "waiting" && !call?.verdict;
    if (!call?.request || !isOpen) return refused("that request has gone");
    if (call.isAnswered) return refused("that request has an answer already");
    if (!this.#canAnswer(call)) return refused("that request can only be answered in its terminal");
    const { interrupt, ...decision } = reply;
    if (decision.behavior === "deny") decision.message ||= DEFAULT_DENIAL;
    else if (decision.behavior !== "allow") return refused("that is not an answer");
    if (call.agentId) return this.subagents.answer(call, decision);
    call.isAnswered = true;
    if (decision.behavior === "deny") Object.assign(call, { denial: decision.message, endsTurn: interrupt });
    const wasTaken = await this.relays.decide(call.request.relay, decision);
    return this.#outcome(call, decision.behavior === "allow", wasTaken);
  }

  /** @param {Call} call @param {boolean} isApproval @param {boolean} wasTaken @returns {Promise<Outcome>} */
  async #outcome(call, isApproval, wasTaken) {
    await waitFor(this.claude, wasTaken ? VERDICT_MS : RESULT_MS, () => call.verdict);
    if (!call.verdict) return wasTaken ? unknown("its dialog is still open") : refused("its hook has ended");
    const { verdict } = call;
    if (wasTaken && isApproval && verdict.isApproved) {
      await waitFor(this.claude, RESULT_MS, () => verdict.by || call.hasResult);
      if (call.hasResult) verdict.by ??= await decider(this.claude, call.id);
    }
    // A call that still runs, and of which only the approval is known, is doing what the answer asked for.
    const { isApproved, by = isApproved ? "hook" : "other" } = verdict;
    if (!wasTaken || by !== "hook" || isApproved !== isApproval) return lost(isApproved);
    if (call.endsTurn) await waitFor(this.claude, VERDICT_MS, () => !this.session.kept.turnId);
    return DONE;
  }
}
