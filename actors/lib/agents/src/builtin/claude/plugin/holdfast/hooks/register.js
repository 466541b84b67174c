// Holdfast's plugin for Claude Code. It reports the session's state to the service, and carries out its orders.
//
// Claude Code reads this file to see what the plugin uses, so every hook and every call on `$` is spelled out here.

import { checkpoint } from "../../../../../native/plugin/checkpoint.js";
import { Link } from "../../../../../native/plugin/link.js";
import { Prompts } from "./prompts.js";
import { Relays } from "./relays.js";
import { Requests } from "./requests.js";
import { Session } from "./session.js";
import { Subagents } from "./subagents.js";

const STATE_FOLDER = "{state}";
const UPKEEP_MS = 1000;
/** How the user's own input arrives: from the terminal, or by Remote Control. */
const FROM_USER = ["composer", "bridge"];

/** Absent in a headless run, and once the plugin is turned off. @type {ReturnType<typeof assemble> | undefined} */
let plugin;
/** Claude Code keeps a plugin running after it has been uninstalled, so the plugin looks for its own files. */
let isInstalled = true;
/** Settles once the files have been recorded as they were before this turn. */
let checkpointed = Promise.resolve();

/** @param {Engine} $ @returns {Claude} */
function wrap($) {
  return {
    sleep: (milliseconds) => $.clock.sleep(milliseconds),
    exists: (path) => $.fs.exists(path),
    list: (path) => $.fs.list(path),
    read: (path) => $.fs.read(path),
    shell: async (script, args, stdin) => {
      const { exitCode } = await $.process.run(["/bin/sh", "-c", script, "sh", ...args], { cwd: "/", stdin });
      return exitCode === 0;
    },
    isInstalled: () => $.fs.exists(`${$.plugin.root}/hooks/relay.sh`),
    post: async (body, path = "/poll") => {
      const socketPath = `${STATE_FOLDER}/run/agents.sock`;
      const { status, text } = await $.http.fetch(`http://holdfast${path}`, { method: "POST", socketPath, body });
      if (status !== 200) throw new Error(`status ${status}`);
      return text;
    },
    recall: async () => (await $.state.get({ plugin: "holdfast", key: "kept" })).value,
    remember: (kept) => $.state.set({ plugin: "holdfast", key: "kept" }, kept),
    conversation: () => $.session.id(),
    activity: async () => (await $.session.info()).state,
    transcript: async () => (await $.session.info()).transcriptPath,
    limits: async () => (await $.session.usage()).rateLimits,
    hasRunningAgents: async () => (await $.agent.list()).some(({ status }) => status === "running"),
    commands: async () => (await $.command.list()).map(({ name }) => name),
    command: (command, args) => $.command.run({ command, args }),
    join: (text) => $.prompt.submit({ text, asUser: true, wait: false }),
    draft: async () => (await $.prompt.read()).text,
    fill: (text, mode) => $.prompt.fill({ text, mode }),
    append: (text) => $.session.append({ message: { type: "user", content: [{ type: "text", text }] } }),
    abort: (turnId) => $.turn.abort({ turnId }),
  };
}

/** @param {Claude} claude @param {string} pid */
function assemble(claude, pid) {
  const session = new Session(claude, () => link.update());
  const relays = new Relays(claude, STATE_FOLDER, pid);
  const subagents = new Subagents(claude);
  const requests = new Requests(claude, session, relays, subagents);
  const prompts = new Prompts(claude, session);
  /** @type {Link} */
  const link = new Link({
    post: claude.post,
    sleep: claude.sleep,
    isClosed: () => !plugin || !isInstalled,
    state: () => ({
      conversation: session.conversation,
      stopped_at: session.kept.stoppedAt,
      refusal: session.refusal,
      requests: requests.list(),
      limits: session.limits.map(({ kind, percentUsed, resetsAt }) => ({
        window: kind,
        percent_used: percentUsed,
        resets_at: resetsAt,
      })),
    }),
    obey: (order) => {
      switch (order.kind) {
        case "prompt":
          return prompts.give(order);
        case "fill":
          return prompts.fill(order.text);
        case "answer":
          return requests.answer(order.request, /** @type {Decision} */ (order.reply));
        case "interrupt":
          return session.interrupt();
        case "tell":
          return session.tell(order.text);
      }
    },
  });
  return { claude, session, relays, subagents, requests, prompts };
}

/** @param {Engine} $ */
async function start($) {
  const { CLAUDE_PID } = await $.process.hookEnv();
  const parts = assemble(wrap($), CLAUDE_PID);
  await parts.session.load();
  plugin = parts;
  parts.requests.watch().catch(() => {});
  keepUp().catch(() => {});
}

/** Ends with the plugin, whose sleep then fails. */
async function keepUp() {
  while (plugin) {
    const { claude, relays, session } = plugin;
    const wasInstalled = isInstalled;
    isInstalled = await claude.isInstalled().catch(() => wasInstalled);
    if (isInstalled && plugin) await relays.makeFolder().catch(() => {});
    else if (wasInstalled) await relays.removeFolder().catch(() => {});
    await session.readConversation().catch(() => {});
    session.onChange();
    await claude.sleep(UPKEEP_MS);
  }
}

/** Follows `/clear` and `/resume` sooner than the upkeep would. @param {string} ended */
async function awaitConversation(ended) {
  for (let tries = 0; tries < 50 && plugin?.session.conversation === ended; tries++) {
    await plugin.claude.sleep(20);
    await plugin?.session.readConversation();
  }
}

/** @param {{ kind: string }} origin */
function noteInput({ kind }) {
  if (plugin?.session.kept.isStopped && FROM_USER.includes(kind)) plugin.session.keep({ isStopped: false });
}

/** @param {On} on */
function followSession(on) {
  on("session.start", async ($, e, next) => {
    if (e.isInteractive) await start($).catch(() => {});
    return next(e);
  });
  on("session.end", async (_$, e, next) => {
    if (e.reason === "clear" || e.reason === "resume") {
      plugin?.session.keep({ turnId: undefined, stoppedAt: undefined });
      awaitConversation(e.sessionId).catch(() => {});
    } else if (e.reason !== "logout") {
      const relays = plugin?.relays;
      plugin = undefined;
      await relays?.removeFolder().catch(() => {});
    }
    return next(e);
  });
  on("session.state", (_$, e, next) => {
    if (plugin) plugin.session.activity = e;
    plugin?.session.onChange();
    return next(e);
  });
  on("session.measure", (_$, e, next) => {
    if (plugin) plugin.session.limits = e.rateLimits;
    plugin?.session.onChange();
    return next(e);
  });
  on("session.stop", (_$, e, next) => {
    plugin?.session.keep({ isStopped: true });
    return next(e);
  });
  on("turn.start", (_$, e, next) => {
    if (e.agentId) return next(e);
    plugin?.session.keep({ turnId: e.turnId, stoppedAt: undefined });
    plugin?.prompts.turnStarted();
    if (plugin && isInstalled) checkpointed = checkpoint(plugin.claude.post, plugin.claude.sleep);
    return next(e);
  });
  on("turn.complete", (_$, e, next) => {
    plugin?.requests.turnEnded(e.agentId);
    if (e.agentId) return next(e);
    plugin?.session.keep({ turnId: undefined, stoppedAt: e.isAborted ? new Date().toISOString() : undefined });
    plugin?.prompts.turnEnded();
    return next(e);
  });
  on("session.append", async (_$, e, next) => {
    // A shell command that the user has typed names no sender.
    if (e.door === "command" && e.message.content[0]?.text?.startsWith("<bash-input>")) noteInput({ kind: "composer" });
    const text = e.agentId ? undefined : plugin?.prompts.rewrite(e);
    await plugin?.requests.stored(e);
    if (text === undefined) return next(e);
    const media = e.message.content.filter(({ type }) => type !== "text");
    return next({ ...e, message: { ...e.message, content: [{ type: "text", text }, ...media] } });
  });
}

/** @param {On} on */
function followPrompts(on) {
  on("command.describe", { command: "holdfast:prompt" }, (_$, e, next) => next({ ...e, isHidden: true }));
  on("command.run", (_$, e, next) => {
    noteInput(e.origin);
    return next(e);
  });
  on("skill.prompt", { skill: "holdfast:prompt" }, (_$, e, next) => {
    const text = plugin?.prompts.body();
    return text === undefined ? next(e) : { text };
  });
  on("prompt.submit", (_$, e, next) => {
    noteInput(e.origin);
    return plugin && e.command && e.origin.name === "holdfast" ? plugin.prompts.submitting(() => next(e)) : next(e);
  });
}

/** @param {On} on */
function followCalls(on) {
  on("tool.check", async (_$, e, next) => {
    const verdict = await next(e);
    if (!plugin || !e.tool_use_id || verdict.decision !== "ask") return verdict;
    const { relays, requests, subagents } = plugin;
    requests.expect({ id: e.tool_use_id, tool: e.tool, input: e.input, agentId: e.agentId });
    // The state folder may be newer than the last upkeep, and a relay that finds no folder leaves no request.
    if (isInstalled) await relays.makeFolder().catch(() => {});
    return subagents.isApproved(e.tool_use_id, e.input) ? { decision: "allow" } : verdict;
  });
  on("ui.render", { component: "Ask" }, (_$, e, next) => {
    if (plugin) plugin.requests.shown = e.props.tool_use_id;
    return next(e);
  });
  // This record alone says at once who decided. Managed settings keep it from plugins, which then go by the rows.
  on("telemetry.log", { to: "collector", event: "tool_decision" }, (_$, e, next) => {
    const { tool_use_id, decision, source } = e.attributes;
    const by = source === "hook" ? "hook" : source === "user_abort" ? "abort" : "other";
    plugin?.requests.decided(tool_use_id, { isApproved: decision === "accept", by });
    return next(e);
  });
  // A hook that may match a web tool would keep that tool from moving to the background.
  on("tool.run", { tool: /^(?!WebFetch$|WebSearch$)/ }, async (_$, e, next) => {
    if (!plugin) return next(e);
    if (!plugin.subagents.mayRun(e.tool_use_id)) return { deny: "This attempt was given up." };
    plugin.requests.decided(e.tool_use_id, { isApproved: true });
    await checkpointed;
    const result = await next(e);
    if (plugin && !e.agentId && result.result?.backgroundTaskId) plugin.session.hasLeftCommand = true;
    return result;
  });
  on("tool.call", { agentId: /./, tool: /^(?!WebFetch$|WebSearch$)/ }, async ($, e, next) => {
    if (!plugin) return next(e);
    const { subagents } = plugin;
    const { value } = await $.state.get({ plugin: "holdfast-retry", key: "calls" });
    return subagents.call(e.tool_use_id, value?.includes(e.tool_use_id) ?? false, () => next(e));
  });
}

/** @param {On} on */
export function register(on) {
  followSession(on);
  followPrompts(on);
  followCalls(on);
}
