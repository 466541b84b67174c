// Following the board through broken connections, a sleeping phone, and any number of tabs.
//
// Over plain HTTP a browser opens six connections to a server. So only the tab that was used last keeps a stream
// open, and the others ask for the whole board now and then.

import { failureOf, keepToken, request, useKeptToken } from "./api.js";

/** The server speaks at least every 5 s. */
const QUIET_MS = 6000;
const SILENCE_MS = 16_000;
const RECONNECT_MS = 1000;
const POLL_MS = 1000;
const HIDDEN_POLL_MS = 5000;
const CLOCK_PERIOD_MS = 250;
/** A clock that misses this much has been asleep. */
const SLEEP_MS = 2000;

const tabs = new BroadcastChannel("stream");
/** When this tab took the stream, or 0 once another has. */
let claimedAt = 0;
let heardAt = 0;
let connection = new AbortController();

/** Starts afresh at once. */
export function reconnect() {
  connection.abort("again");
}

function claim() {
  const hadIt = claimedAt > 0;
  claimedAt = Date.now() + Math.random();
  tabs.postMessage(claimedAt);
  if (!hadIt) reconnect();
}

/** Follows the board for as long as the page is open. @param {(events: BoardEvent[]) => void} receive */
export async function follow(receive) {
  tabs.onmessage = ({ data }) => {
    if (claimedAt === 0 || data < claimedAt) return;
    claimedAt = 0;
    reconnect();
  };
  addEventListener("focus", claim);
  claim();
  noticeWaking(() => {
    receive([{ type: "waking" }]);
    reconnect();
  });
  for (;;) {
    connection = new AbortController();
    const { signal } = connection;
    const end = await listen(receive).catch(() => unreachable("Holdfast cannot be reached"));
    if (signal.reason === "again") continue;
    if (end) receive([end]);
    const pause = end ? RECONNECT_MS : document.hidden ? HIDDEN_POLL_MS : POLL_MS;
    await new Promise((resume) => {
      signal.addEventListener("abort", resume);
      if (end?.type !== "locked") setTimeout(resume, pause);
    });
  }
}

/** A connection may be dead after a sleep, and take long to say so. @param {() => void} wake */
function noticeWaking(wake) {
  let tickedAt = Date.now();
  const isOld = () => heardAt > 0 && Date.now() - heardAt > QUIET_MS;
  setInterval(() => {
    if (Date.now() - tickedAt > SLEEP_MS && isOld() && !document.hidden) wake();
    tickedAt = Date.now();
  }, CLOCK_PERIOD_MS);
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    tickedAt = Date.now();
    if (isOld()) wake();
    else reconnect();
  });
  addEventListener("online", reconnect);
}

/** @param {string} reason @returns {BoardEvent} */
const unreachable = (reason) => ({ type: "unreachable", reason });

/** Gives what ended it, or nothing after one look at the whole board. `EventSource` cannot send a header, and does
 * not notice a connection that has gone quiet.
 * @param {(events: BoardEvent[]) => void} receive @returns {Promise<BoardEvent | null>} */
async function listen(receive) {
  const [own, streams] = [connection, claimedAt > 0];
  const watch = () => setTimeout(() => own.abort(), SILENCE_MS);
  let watchdog = watch();
  try {
    const response = await request(streams ? "events" : "board", own.signal);
    if (response.status === 401) return useKeptToken() ? await listen(receive) : { type: "locked" };
    if (!response.ok || !response.body) return unreachable((await failureOf(response)).message);
    keepToken();
    if (!streams) {
      const board = await response.json();
      heardAt = Date.now();
      receive([{ ...board, type: "state" }]);
      return null;
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const { done, value } = await reader.read();
      if (done) return unreachable("Holdfast closed the connection");
      heardAt = Date.now();
      clearTimeout(watchdog);
      watchdog = watch();
      const frames = (rest + value).split("\n\n");
      rest = frames.pop() ?? "";
      if (frames.length > 0) receive(frames.map((frame) => JSON.parse(frame.slice("data: ".length))));
    }
  } finally {
    clearTimeout(watchdog);
  }
}
