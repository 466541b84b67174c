// Written by holdfast: names pi's conversation whenever that changes, and lets Holdfast steer it.

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { request } from "node:http";
import { pid } from "node:process";
import { checkpoint } from "../../../native/plugin/checkpoint.js";
import { Link } from "../../../native/plugin/link.js";
import { Steering } from "./steering.js";

const STATE = "{state}";
/** A report only writes a small file. */
const REPORT_TIMEOUT_MS = 5000;
/** Longer than the service holds a post, so that only a frozen service meets it. */
const POST_TIMEOUT_MS = 30000;
/** Some changes have no event, such as the end of a summary that was cancelled. */
const LOOK_EVERY_MS = 200;
/** pi may load two copies: the one that is installed, and the one that Holdfast starts it with. Only one links. */
const LINKED = Symbol.for("holdfast.linked");

/** @param {number} milliseconds @returns {Promise<void>} */
const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds).unref());

/** @param {string} body @param {AbortSignal} closed @returns {Promise<string>} */
async function post(body, closed, path = "/poll") {
  const signal = AbortSignal.any([closed, AbortSignal.timeout(POST_TIMEOUT_MS)]);
  const headers = { "content-type": "application/json" };
  /** @type {import("node:http").Reply} */
  const reply = await new Promise((done, fail) => {
    request({ socketPath: `${STATE}/run/agents.sock`, path, method: "POST", headers, agent: false, signal }, done)
      .on("socket", (socket) => socket.unref())
      .on("error", fail)
      .end(body);
  });
  const text = (await reply.setEncoding("utf8").toArray()).join("");
  if (reply.statusCode !== 200) throw new Error(`the service replied with status ${reply.statusCode}`);
  return text;
}

/** A service that starts waits briefly for the plugins that have such a folder. @param {boolean} isLinked */
function announce(isLinked) {
  const folder = `${STATE}/links/${pid}`;
  try {
    if (!isLinked) rmSync(folder, { recursive: true, force: true });
    else if (existsSync(STATE)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch {
    // The link works without it.
  }
}

/** Links one session. pi loads its extensions anew for the next. @param {Pi} pi @param {PiContext} context */
function connect(pi, context) {
  const closing = new AbortController();
  const { signal } = closing;
  const steering = new Steering(pi, context, sleep, () => sleep(0).then(look));
  // The context throws once its session has ended, and the link may still ask after that.
  let state = steering.state();
  const link = new Link({
    sleep,
    post: (body) => post(body, signal),
    isClosed: () => signal.aborted,
    state: () => state,
    obey: (order) => steering.obey(order).finally(look),
  });

  function look() {
    if (signal.aborted) return;
    try {
      state = steering.state();
      link.update();
    } catch {
      close();
    }
  }

  function close() {
    if (!signal.aborted) Reflect.set(globalThis, LINKED, false);
    closing.abort();
  }

  function keepLooking() {
    look();
    if (!signal.aborted) void sleep(LOOK_EVERY_MS).then(keepLooking);
  }

  let checkpointed = Promise.resolve();
  pi.on("before_agent_start", () => {
    checkpointed = checkpoint((body, path) => post(body, signal, path), sleep);
  });
  pi.on("tool_call", () => checkpointed);
  pi.on("session_shutdown", ({ reason }) => {
    close();
    // A reload may find this file gone.
    if (reason === "quit" || reason === "reload") announce(false);
  });
  Reflect.set(globalThis, LINKED, true);
  announce(true);
  keepLooking();
}

/** @param {Pi} pi */
export default function holdfast(pi) {
  pi.on("session_start", (_, context) => {
    const { sessionManager } = context;
    const named = { session_id: sessionManager.getSessionId(), transcript_path: sessionManager.getSessionFile() };
    spawnSync("{report}", { shell: true, input: JSON.stringify(named), timeout: REPORT_TIMEOUT_MS });
    if (context.mode === "tui" && !Reflect.get(globalThis, LINKED)) connect(pi, context);
  });
}
