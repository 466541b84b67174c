// Gives Claude Code a prompt as if it had been typed.
//
// A plain submit would leave out what a typed prompt brings with it: plan mode, the skills, mentioned files and
// images. A command gets all of those. So a prompt runs as the command `holdfast:prompt`, whose rows are then
// rewritten to read as the prompt alone.

import { DONE, refused, unknown } from "../../../../../native/plugin/outcomes.js";
import { waitFor } from "../../../../../native/plugin/wait.js";

const COMMAND = "holdfast:prompt";
/** Stands for the command's body, whose row cannot be left out or be empty. */
const FILLER = "(End of message.)";
/** How long a command may stay in Claude Code's queue before it is called off. */
const START_MS = 3000;
/** A slash command that is still going after this long has opened a menu, or is a slow one such as `/compact`. */
const SLOW_COMMAND_MS = 1000;
/** A prompt for a running turn that has not been refused after this long is in that turn's queue. */
const QUEUE_MS = 200;
/** The user's own hooks run before a prompt enters. */
const ENTER_MS = 120_000;

export class Prompts {
  /** The commands that Claude Code has been given and has not started, oldest first. @type {Run[]} */
  #queued = [];
  /** The command that was started last, until its rows are stored. @type {Run | undefined} */
  #current;

  /** @param {Claude} claude @param {import("./session.js").Session} session */
  constructor(claude, session) {
    this.claude = claude;
    this.session = session;
  }

  /** @param {PromptOrder} order @returns {Promise<Outcome>} */
  async give({ conversation, text, images, mid_turn }) {
    const { session } = this;
    const slash = await this.#slashCommand(text);
    const hasAgents = await this.claude.hasRunningAgents();
    await session.readConversation();
    if (conversation && conversation !== session.conversation) return refused("it shows another conversation now");
    if (session.refusal) return refused(session.refusal);
    if (session.kept.turnId) {
      if (!mid_turn) return refused("it is working");
      if (slash) return refused("a command cannot join a running turn");
      if (images.length > 0 || (await this.#hasMention(text))) return refused("a file cannot join a running turn");
      return this.#join(text);
    }
    if (session.activity.status === "waiting") return refused("a dialog is open in its terminal");
    if (session.activity.status === "busy" && !hasAgents) {
      // The status follows the end of a turn by a moment.
      await waitFor(this.claude, 300, () => session.activity.status !== "busy");
      if (session.activity.status === "busy" || session.kept.turnId) return refused("it is working");
    }
    if (slash) return images.length > 0 ? refused("a command takes no image") : this.#run(slash);
    const body = [text, ...images.map(({ path }) => `@"${path}"`)].join("\n");
    // The arguments are what the user's hooks see. Claude Code would run shell commands that they have in backticks.
    return this.#run({ command: COMMAND, args: text.replaceAll("`", "'"), prompt: { text, body } });
  }

  /** @param {string} text */
  async #slashCommand(text) {
    const [, command, args = ""] = text.match(/^\/([\w:.-]+)(?:\s+(.*))?$/s) ?? [];
    if (!command) return undefined;
    const isPath = (await this.claude.exists(`/${command}`)) && !(await this.claude.commands()).includes(command);
    return isPath ? undefined : { command, args };
  }

  /** Whether the text mentions a file, an agent or a server's resource. @param {string} text */
  async #hasMention(text) {
    for (const [, quoted, bare] of text.matchAll(/(?:^|\s)@(?:"([^"]+)"|(\S+))/g)) {
      const name = (quoted ?? bare ?? "").replace(/#.*|[.,;:!?)]+$/, "");
      if (/^~|^agent-|\(agent$|:/.test(name)) return true;
      if (name && (await this.claude.exists(name).catch(() => false))) return true;
    }
    return false;
  }

  /** @param {string} text @returns {Promise<Outcome>} */
  async #join(text) {
    // The call itself ends only when the tool that is running does. A refusal comes at once.
    const { drop } = (await Promise.race([this.claude.join(text), this.claude.sleep(QUEUE_MS)])) ?? {};
    return drop === undefined ? DONE : refused(drop);
  }

  /** @param {Run} run @returns {Promise<Outcome>} */
  async #run(run) {
    const { claude, session } = this;
    this.#queued.push(run);
    claude
      .command(run.command, run.args)
      .catch((error) => (run.outcome ??= (run.isSubmitted ? unknown : refused)(explain(error))))
      .finally(() => {
        run.hasEnded = true;
        this.#queued = this.#queued.filter((other) => other !== run);
      });
    const hasStarted = () => run.isSubmitted || run.hasEnded || (!run.prompt && session.activity.status === "waiting");
    await waitFor(claude, run.prompt ? START_MS : SLOW_COMMAND_MS, hasStarted);
    if (run.isSubmitted) {
      await waitFor(claude, ENTER_MS, () => run.outcome);
      return run.outcome ?? unknown("its turn has not started");
    }
    if (run.outcome) return run.outcome;
    if (run.prompt) {
      run.isCalledOff = true;
      return refused(run.hasEnded ? "Claude Code did not take it" : "it became busy");
    }
    if (!run.hasEnded && session.kept.turnId) return unknown("the command waits for a turn that has just begun");
    await session.readConversation();
    return DONE;
  }

  /** The command's body, from which Claude Code takes the files and images to attach. */
  body() {
    return this.#current?.prompt?.body;
  }

  /** A command of this plugin's is about to start a turn. @param {() => Promise<Submitted>} submit */
  async submitting(submit) {
    const run = this.#queued.shift();
    if (!run || run.isCalledOff)
      return { drop: "Holdfast took this prompt back, because Claude Code had become busy." };
    run.isSubmitted = true;
    this.#current = run;
    const result = await submit();
    if (result.drop !== undefined) {
      // A hook's refusal goes on to quote the whole prompt.
      run.outcome ??= refused(result.drop.replace(/\s*Original prompt:.*/s, ""));
      this.#current = undefined;
    }
    return result;
  }

  turnStarted() {
    if (this.#current) this.#current.outcome ??= DONE;
  }

  turnEnded() {
    if (this.#current?.outcome) this.#current = undefined;
  }

  /** What a row of the main conversation is to say instead, if anything. @param {Row} row */
  rewrite({ door, message }) {
    const text = message.content[0]?.text;
    const run = this.#current;
    if (!run?.prompt || message.type !== "user" || text === undefined) return undefined;
    if (door === "command" && !run.hasRow && text.startsWith(`<command-message>${COMMAND}<`)) {
      run.hasRow = true;
      return run.prompt.text;
    }
    if (!run.hasRow || run.hasBodyRow || !message.isMeta) return undefined;
    run.hasBodyRow = true;
    return FILLER;
  }

  /** @param {string} text @returns {Promise<Outcome>} */
  async fill(text) {
    const inUse = refused("its input box is not empty");
    if ((await this.claude.draft()) !== "") return inUse;
    // Appending keeps a key that was pressed since that look.
    const box = await this.claude.fill(text, "append");
    if (!box.isFilled) return refused("its input box is not showing");
    if (box.text === text || !box.text.includes(text)) return DONE;
    const draft = await this.claude.draft();
    const start = draft.lastIndexOf(text);
    if (start < 0) return unknown("its input box was changed meanwhile");
    await this.claude.fill(draft.slice(0, start) + draft.slice(start + text.length), "replace");
    return inUse;
  }
}

/** Claude Code's own words, without the name of the call that failed. @param {unknown} error */
function explain(error) {
  return String(error).replace(/^.*?\$\.command\.run: /, "");
}
