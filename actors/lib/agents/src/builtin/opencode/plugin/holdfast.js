// Holdfast's plugin for opencode: names the session on the screen, keeps its transcript, and lets Holdfast steer it.
// `holdfast integrate opencode` writes this file, and `--remove` deletes it.

import { spawn } from "node:child_process";
import * as files from "node:fs";
import process from "node:process";
import { Link } from "../../../native/plugin/link.js";
import { InputBox } from "./box.js";
import { Orders } from "./orders.js";
import { Screen } from "./screen.js";
import { beginTranscript, updateTranscript } from "./transcript.js";

/** opencode has no event for a change of session. A look reads only its memory. */
const LOOK_EVERY_MS = 200;
/** So that a failure that lasts, such as a full disk, costs opencode next to nothing. */
const RETRY_AFTER_MS = 5000;
/** A report only writes a small file. */
const REPORT_TIMEOUT_MS = 10000;
/** Longer than the service holds a post, so that only a frozen service meets it. */
const POST_TIMEOUT_MS = 30000;
const EVENTS = [
  "session.status",
  "permission.asked",
  "permission.replied",
  "question.asked",
  "question.replied",
  "question.rejected",
];

/** @typedef {import("./transcript.js").Transcript} SessionTranscript */

/**
 * Names a session or, with none, takes the last back. Holdfast finds the pane from the child's ancestors.
 * Only the next look waits for the child, which keeps reports in order.
 * @param {Options} options @param {SessionTranscript} [transcript] @returns {Promise<void>}
 */
function report({ program, home }, transcript) {
  return new Promise((done) => {
    const child = spawn(program, ["report", "--agent", "opencode", "--hook", ...(transcript ? [] : ["--clear"])], {
      env: home ? { ...process.env, HOLDFAST_HOME: home } : process.env,
      stdio: ["pipe", "ignore", "ignore"],
      timeout: REPORT_TIMEOUT_MS,
    });
    child.on("error", done);
    child.on("exit", done);
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ session_id: transcript?.session, transcript_path: transcript?.path }));
    child.unref();
  });
}

/** Gives a function that brings the report and the transcript up to date. @param {Api} api @param {Options} options */
function recorder(api, options) {
  /** @type {SessionTranscript | undefined} */
  let transcript;
  let retryAt = 0;

  async function record() {
    const { name, params } = api.route.current;
    const shown = name === "session" && params?.sessionID ? api.state.session.get(params.sessionID) : undefined;
    if (name === "home" && transcript) {
      // The pane's title cannot tell this screen from a session that has no title.
      transcript = undefined;
      await report(options);
    } else if (!shown || shown.parentID || shown.id === transcript?.session) {
      if (transcript) updateTranscript(api.state, transcript);
    } else if (files.existsSync(options.program)) {
      // Only while Holdfast is installed: nothing else would delete the transcript.
      const begun = await beginTranscript(api, `${options.state}/reports`, shown.id);
      updateTranscript(api.state, begun);
      transcript = begun;
      await report(options, begun);
      updateTranscript(api.state, begun);
    }
  }

  return async () => {
    if (Date.now() < retryAt) return;
    await record().catch(() => {
      retryAt = Date.now() + RETRY_AFTER_MS;
    });
  };
}

/** A service that starts waits briefly for the plugins that have such a folder. @param {Api} api @param {string} state */
function announce(api, state) {
  const folder = `${state}/links/${process.pid}`;
  if (!files.existsSync(state)) return;
  files.promises.mkdir(folder, { recursive: true, mode: 0o700 }).catch(() => {});
  api.lifecycle.onDispose(() => files.promises.rm(folder, { recursive: true, force: true }).catch(() => {}));
}

/**
 * Opens the link, and gives a function that tells the service what has changed.
 * @param {Api} api @param {Options} options @param {() => Promise<void>} look
 */
function connect(api, options, look) {
  /** @param {number} milliseconds @returns {Promise<void>} */
  const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds).unref());
  const box = new InputBox(api, sleep);
  const screen = new Screen(api, box);
  const orders = new Orders(api, screen, box, sleep);
  const { signal } = api.lifecycle;
  // Only a look renews this, so the service never sees a state that is ahead of the transcript.
  let state = screen.state();
  const link = new Link({
    sleep,
    isClosed: () => signal.aborted,
    state: () => state,
    obey: (order) => orders.obey(order).finally(look),
    async post(body) {
      const reply = await fetch("http://localhost/poll", {
        method: "POST",
        unix: `${options.state}/run/agents.sock`,
        headers: { "content-type": "application/json" },
        body,
        keepalive: false,
        signal: AbortSignal.any([signal, AbortSignal.timeout(POST_TIMEOUT_MS)]),
      });
      if (reply.status !== 200) throw new Error(`the service replied with status ${reply.status}`);
      return reply.text();
    },
  });
  for (const event of EVENTS) api.event.on(event, look);
  announce(api, options.state);
  return () => {
    state = screen.state();
    link.update();
  };
}

/** @param {Api} api @param {Options} options */
async function tui(api, options) {
  const record = recorder(api, options);
  let tell = () => {};
  let looked = Promise.resolve();

  /** Looks take turns, which keeps reports in order. */
  function look() {
    looked = looked
      .then(record)
      .then(tell)
      .catch(() => {});
    return looked;
  }

  /** @param {number} delay */
  function lookAfter(delay) {
    const again = () => {
      if (!api.lifecycle?.signal.aborted) void look().then(() => lookAfter(LOOK_EVERY_MS));
    };
    setTimeout(again, delay).unref();
  }

  lookAfter(0);
  try {
    tell = connect(api, options, look);
  } catch {
    // This version lacks something that the link needs, so Holdfast steers it by keys.
  }
}

export default { id: "holdfast", tui };
