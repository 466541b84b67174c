// Conversations, live or ended: searching, reading and resuming them.

import { Follower } from "./conversation/following.js";
import { Transcript } from "./conversation/transcript.js";
import { defineAct } from "./core/acts.js";
import { address, go, replace, sessionAddress } from "./core/address.js";
import { h, typed } from "./core/dom.js";
import { barView, screenView } from "./core/frame.js";
import { Loaded, notLoadedView, poll } from "./core/loading.js";
import { notify, notifyFailure } from "./core/notices.js";
import { confirm } from "./core/sheet.js";
import { redraw, state } from "./core/state.js";
import { alertView } from "./list/alerts.js";

const PAGE = 30;
/** The most that the server gives. */
const MAX_RESULTS = 500;
/** A search is made when its words change, and otherwise only now and then. */
const REFRESH_MS = 60_000;

/** @type {Loaded<{ conversations: PastConversation[], unreadable: { path: string, reason: string }[] }>} */
const results = new Loaded();
/** The words in the field, and how many results are wanted. */
let wanted = { words: "", limit: PAGE };
/** What the results are for. */
let loaded = wanted;
let lastAsked = wanted;
let searchNow = () => {};
let scrollTop = 0;

const resume = defineAct("resume", {
  /** @param {{ session: string }} reply @param {string} from */
  done({ session }, from) {
    if (address().hash === from) replace(sessionAddress(session));
    else notify("The conversation is resumed.", { label: "Open", run: () => go(sessionAddress(session)) });
  },
});

/** It asks first if another agent has taken over the conversation's task. @param {string} conversation @param {string} folder */
export function resumeButton(conversation, folder) {
  const run = () =>
    resume.run(conversation, `conversations/${encodeURIComponent(conversation)}/resume`, {}, address().hash);
  const onclick = () => {
    const other = [...state.sessions.values()].find((row) => row.git?.task && !row.stopped && row.cwd === folder);
    if (!other) return run();
    const view = () => [
      h("p", {}, `${other.name} is working in the same worktree, so two agents would change its files.`),
    ];
    return confirm({ title: "Resume it there?", view, label: "Resume anyway", danger: true, run });
  };
  const label = resume.isPending(conversation) ? "Resuming…" : "Resume it to reply";
  return h("button", { type: "button", class: "primary", ...resume.button(conversation), onclick }, label);
}

async function search() {
  const [asked, hadFailed] = [wanted, results.failure !== "" && wanted === lastAsked];
  lastAsked = asked;
  if (await results.load(`history?${new URLSearchParams({ q: asked.words, limit: String(asked.limit) })}`))
    loaded = asked;
  else if (results.value && results.failure && !hadFailed)
    notifyFailure(results.failure, { label: "Try again", run: searchNow });
  redraw("unasked");
  return !results.failure;
}

/** The address holds the words, but a change to them is no new screen. @param {string} words */
function setWords(words) {
  wanted = { words, limit: PAGE };
  history.replaceState(history.state, "", words ? `#${new URLSearchParams({ history: words })}` : "#history");
  document.getElementById("results")?.scrollTo(0, 0);
  redraw();
  searchNow();
}

function showMore() {
  wanted = { words: wanted.words, limit: Math.min(loaded.limit + PAGE, MAX_RESULTS) };
  searchNow();
}

/** @type {PageScreen} */
export const historyScreen = {
  variant: () => "",
  open(words, signal) {
    addEventListener("moved", () => address().subject !== wanted.words && setWords(address().subject), { signal });
    const scroller = document.getElementById("results");
    if (words !== wanted.words) [wanted, scrollTop] = [{ words, limit: PAGE }, 0];
    scroller?.scrollTo(0, scrollTop);
    const noteScroll = () => {
      scrollTop = scroller?.scrollTop ?? 0;
    };
    scroller?.addEventListener("scroll", noteScroll, { signal });
    searchNow = poll(REFRESH_MS, signal, search);
  },
  view(words) {
    const field = {
      id: "past-search",
      type: "search",
      placeholder: "Words, or a pull request",
      "aria-label": "Search History",
    };
    const head = [
      barView("History"),
      h(
        "div",
        { class: "bar searching", role: "search" },
        h("input", { ...field, autocomplete: "off", value: words, oninput: typed(setWords) }),
      ),
    ];
    const body = h("div", { id: "results", class: "scroll", tabindex: 0, "data-harmless": true }, resultsView());
    return screenView({ name: "history", label: "History", head, body });
  },
};

function resultsView() {
  if (!results.value) return [notLoadedView(results.failure, searchNow)];
  const { conversations, unreadable } = results.value;
  const isFull = conversations.length >= loaded.limit;
  return [
    h(
      "div",
      { class: "alerts" },
      unreadable.map(({ path, reason }) => alertView(`Not searched: ${path}: ${reason}`)),
    ),
    conversations.length === 0 &&
      h(
        "p",
        { class: "empty" },
        loaded.words ? `No conversation matches “${loaded.words}”.` : "There are no conversations yet.",
      ),
    ...conversations.map(entryView),
    isFull &&
      (loaded.limit < MAX_RESULTS
        ? h("button", { key: "more", class: "more", onclick: showMore }, "Show more")
        : h("p", { key: "most", class: "empty" }, `These are the newest ${MAX_RESULTS}. Search to find older ones.`)),
  ];
}

/** @param {PastConversation} one */
function entryView(one) {
  const row = state.sessions.get(one.session ?? "");
  const href = row
    ? sessionAddress(row.id)
    : `#${new URLSearchParams({ conversation: one.conversation, title: one.heading, folder: one.cwd })}`;
  return h(
    "a",
    { key: one.conversation, class: "past", href },
    h("strong", { class: "clipped" }, marked(one.heading)),
    one.line && h("span", { class: "headline" }, marked(one.line)),
    h("span", { class: "quiet" }, marked(one.facts)),
  );
}

/** The text, with the words that were searched for marked. @param {string} text */
function marked(text) {
  const words = loaded.words
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (words.length === 0) return [text];
  return text.split(new RegExp(`(${words.join("|")})`, "i")).map((part, at) => (at % 2 ? h("mark", {}, part) : part));
}

/** @type {{ transcript: Transcript, follower: Follower } | null} */
let reading = null;

/** @param {string} conversation */
function readingOf(conversation) {
  if (reading?.transcript.subject !== conversation)
    reading = { transcript: new Transcript(conversation), follower: new Follower() };
  return reading;
}

/** A conversation that has no session. @type {PageScreen} */
export const pastScreen = {
  open(conversation, signal) {
    const own = readingOf(conversation);
    own.follower.start(signal);
    poll(REFRESH_MS, signal, async () => {
      if (await own.transcript.refresh()) redraw("unasked");
      return !own.transcript.failure;
    });
    signal.addEventListener("abort", () => {
      if (reading === own) reading = null;
    });
  },
  view(conversation) {
    const { transcript, follower } = readingOf(conversation);
    const foot = h(
      "div",
      { class: "composer closed" },
      h("p", {}, "This conversation has ended."),
      resumeButton(conversation, address().parameters.get("folder") ?? ""),
    );
    const head = barView(address().parameters.get("title") ?? "Conversation");
    return screenView({
      name: "conversation",
      label: "Conversation",
      head,
      body: follower.view(transcript.view(follower.keepingPlace)),
      foot,
    });
  },
};
