// What the main conversation is doing, and how its turn is ended.

import { DONE, refused, unknown } from "../../../../../native/plugin/outcomes.js";
import { waitFor } from "../../../../../native/plugin/wait.js";

const ABORT_MS = 10_000;

export class Session {
  /** @type {string | undefined} */
  conversation;
  /** @type {Activity} */
  activity = { status: "idle" };
  /** @type {RateLimit[]} */
  limits = [];
  /** @type {Kept} */
  kept = {};
  /** Whether a shell command has moved to the background since the last `interrupt` began. */
  hasLeftCommand = false;

  /** @param {Claude} claude @param {() => void} onChange */
  constructor(claude, onChange) {
    this.claude = claude;
    this.onChange = onChange;
  }

  async load() {
    this.kept = (await this.claude.recall()) ?? {};
    this.activity = (await this.claude.activity()) ?? this.activity;
    if (this.activity.status === "idle") this.kept = { ...this.kept, turnId: undefined };
    this.limits = await this.claude.limits();
    this.conversation = await this.claude.conversation();
  }

  /** No event says that `/clear` or `/resume` has finished. */
  async readConversation() {
    const conversation = await this.claude.conversation();
    if (conversation === this.conversation) return;
    this.conversation = conversation;
    this.onChange();
  }

  /** @param {Kept} change */
  keep(change) {
    this.kept = { ...this.kept, ...change };
    this.claude.remember(JSON.parse(JSON.stringify(this.kept))).catch(() => {});
    this.onChange();
  }

  get refusal() {
    if (!this.kept.isStopped) return undefined;
    return "Claude Code takes no prompt from outside after Esc, until one is sent in its terminal";
  }

  /** The model reads it with its next request. @param {string} text @returns {Promise<Outcome>} */
  async tell(text) {
    const { deny } = await this.claude.append(text);
    return deny === undefined ? DONE : refused(deny);
  }

  /** @returns {Promise<Outcome>} */
  async interrupt() {
    const { turnId } = this.kept;
    if (!turnId) return refused("no turn is running");
    this.hasLeftCommand = false;
    try {
      await this.claude.abort(turnId);
    } catch {
      return refused("the turn had ended already");
    }
    if (!(await waitFor(this.claude, ABORT_MS, () => this.kept.turnId !== turnId))) {
      return unknown("the turn has not ended yet");
    }
    return { result: "done", left_running: this.hasLeftCommand };
  }
}
