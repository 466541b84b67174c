// Answers a subagent's dialog, which no hook can do while it shows.
//
// Returning from `tool.call` gives the call up and closes its dialog. The plugin `holdfast-retry` then starts the call
// again, and that second attempt gets the answer. The first can never run once it has been given up.

import { DONE, lost, refused, unknown } from "../../../../../native/plugin/outcomes.js";
import { waitFor } from "../../../../../native/plugin/wait.js";

/** The same words as in `holdfast-retry`. The model reads them only if that plugin has gone meanwhile. */
const GIVEN_UP = "This call was not run, because its dialog was answered from elsewhere. Make it again.";
/** Claude Code lets no plugin approve these. */
const NEED_A_PERSON = ["AskUserQuestion", "ExitPlanMode"];
/** How the result of a call ends when nobody answered its dialog. A refusal ends differently. */
const UNANSWERED = "Try a different approach or report the limitation to complete your task.";
const SETTLE_MS = 3000;
const OUTCOME_MS = 15_000;

export class Subagents {
  /** The calls that can be given up, by their ids. @type {Map<string, Attempt>} */
  #attempts = new Map();
  #isOverruled = false;

  /** @param {Claude} claude */
  constructor(claude) {
    this.claude = claude;
  }

  /** @param {string} id @param {HookInput} input */
  canAnswer(id, { tool_name, permission_mode }) {
    if (this.#isOverruled || this.#attempts.get(id)?.stage !== "first") return false;
    return !NEED_A_PERSON.includes(tool_name) && permission_mode !== "plan";
  }

  /** @param {Call} call @param {Decision} decision @returns {Promise<Outcome>} */
  async answer(call, decision) {
    const attempt = this.#attempts.get(call.id);
    if (attempt?.stage !== "first" || attempt.result) return refused("that request has gone");
    if (decision.updatedInput || decision.updatedPermissions?.length) return refused("a subagent takes only yes or no");
    call.isAnswered = true;
    Object.assign(attempt, { stage: "given up", call, decision });
    attempt.giveUp({ deny: GIVEN_UP });
    await waitFor(this.claude, OUTCOME_MS, () => attempt.outcome);
    return attempt.outcome ?? unknown("the call was not started again");
  }

  /** @param {string} id @param {boolean} isRetried @param {() => Promise<ToolResult>} run */
  async call(id, isRetried, run) {
    const earlier = this.#attempts.get(id);
    if (earlier?.stage === "given up") return this.#callAgain(id, earlier, run);
    if (!isRetried) return run();
    /** @type {Attempt} */
    const attempt = { stage: "first", giveUp: () => {} };
    this.#attempts.set(id, attempt);
    try {
      return await new Promise((resolve, reject) => {
        attempt.giveUp = resolve;
        run()
          .then((result) => {
            attempt.result = result;
            resolve(result);
          }, reject)
          .finally(() => (attempt.hasSettled = true));
      });
    } finally {
      if (attempt.stage !== "given up") this.#attempts.delete(id);
    }
  }

  /** @param {string} id @param {Attempt} attempt @param {() => Promise<ToolResult>} run */
  async #callAgain(id, attempt, run) {
    if (!(await waitFor(this.claude, SETTLE_MS, () => attempt.hasSettled))) {
      // The attempt stays in the table, which keeps it from running.
      attempt.outcome = unknown("its dialog did not close");
      return { deny: GIVEN_UP };
    }
    try {
      const { call, decision, result = { deny: GIVEN_UP } } = attempt;
      const hasRun = !result.isError && result.deny === undefined;
      const wasUnanswered = call?.verdict?.by ? call.verdict.by === "abort" : result.text?.endsWith(UNANSWERED);
      if (!hasRun && (attempt.wasHeldBack || call?.verdict?.isApproved)) {
        attempt.outcome = lost(true);
      } else if (hasRun || !wasUnanswered) {
        attempt.outcome = lost(hasRun);
        return hasRun ? { result: result.result } : { deny: result.text ?? result.deny };
      } else if (decision?.behavior !== "allow") {
        attempt.outcome = DONE;
        return { deny: decision?.message ?? GIVEN_UP };
      }
      attempt.stage = "second";
      return await run();
    } finally {
      attempt.outcome ??= refused("Claude Code did not let the call run");
      this.#attempts.delete(id);
    }
  }

  /** A managed rule can overrule a plugin's approval. @param {string} id */
  asked(id) {
    const attempt = this.#attempts.get(id);
    if (attempt?.stage !== "second") return;
    this.#isOverruled = true;
    attempt.outcome ??= refused("that request can only be answered in its terminal");
  }

  /** Whether a call that would get a dialog has been approved already. @param {string} id @param {unknown} input */
  isApproved(id, input) {
    const attempt = this.#attempts.get(id);
    return attempt?.stage === "second" && JSON.stringify(attempt.call?.input) === JSON.stringify(input);
  }

  /** @param {string} id */
  mayRun(id) {
    const attempt = this.#attempts.get(id);
    if (!attempt) return true;
    if (attempt.stage === "given up") {
      attempt.wasHeldBack = true;
      return false;
    }
    if (attempt.stage === "second") attempt.outcome ??= DONE;
    attempt.stage = "running";
    return true;
  }
}
