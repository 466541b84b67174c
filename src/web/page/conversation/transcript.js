// A conversation's messages, loaded a page at a time, and drawn.

import { call } from "../core/api.js";
import { cache, h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notLoadedView } from "../core/loading.js";
import { notifyFailure } from "../core/notices.js";
import { count, firstLine, redraw } from "../core/state.js";
import { markdownView } from "./markdown.js";
import { promptContent } from "./queue.js";

const FIRST_TURNS = 10;
const EARLIER_TURNS = 50;
/** This many tool calls in a row are folded to one line together. */
const MIN_FOLDED_CALLS = 4;

/** Keys tell messages apart, so that one added at the top moves none of the others. */
let lastKey = 0;
/** @type {WeakMap<Message, View>} */
const views = new WeakMap();

/** @param {Message} message */
const isLateOutput = ({ role, text }) => role === "tool" && text.startsWith("Output\n");

export class Transcript {
  /** It is replaced when it changes, and never altered. @type {Page | null} */
  page = null;
  failure = "";
  #isLoadingEarlier = false;
  #cached = cache();
  /** Where the last page with a tool call starts, and how many messages there are from there on. It is loaded again
   * when a call's output comes, since the service joins the two only within a page.
   * @type {{ offset: number, length: number } | null} */
  #lastCalls = null;

  /** @param {string} subject A session's id, or a conversation's. */
  constructor(subject) {
    this.subject = subject;
  }

  /** @param {string} query @returns {Promise<Page>} */
  #load(query) {
    return call(`sessions/${encodeURIComponent(this.subject)}/transcript?${query}`);
  }

  /** Adds a page's messages, in place of those from `start` on. @param {Page} newer @param {number} start */
  #add(newer, start) {
    const { page } = this;
    if (!page || newer.end === page.end) return;
    // A message that is as it was keeps its view, and so stays unfolded.
    const added = newer.messages.map(
      (one, at) => (page.messages[start + at]?.text === one.text && page.messages[start + at]) || one,
    );
    this.page = { ...page, messages: [...page.messages.slice(0, start), ...added], end: newer.end };
    const hasCall = added.some((one) => one.role === "tool" && !isLateOutput(one));
    if (hasCall) this.#lastCalls = { offset: newer.start, length: added.length };
    else if (this.#lastCalls) this.#lastCalls.length += this.page.messages.length - page.messages.length;
  }

  /** Loads what has been said since. It says whether that belongs to the same conversation. @param {Page} page */
  async #loadNewer(page) {
    let [newer, replaced] = [await this.#load(`after=${page.end}`), 0];
    if (newer.from_screen || newer.conversation !== page.conversation) return false;
    if (this.#lastCalls && newer.messages.some(isLateOutput)) {
      const again = await this.#load(`after=${this.#lastCalls.offset}`);
      if (again.conversation === page.conversation && again.end >= newer.end)
        [newer, replaced] = [again, this.#lastCalls.length];
    }
    if (this.page?.end === page.end) this.#add(newer, this.page.messages.length - replaced);
    return true;
  }

  /** Loads the last turns, or what has been said since. It says whether that changed anything, and the caller draws. */
  async refresh() {
    const { page, failure } = this;
    try {
      if (!page || page.from_screen || !(await this.#loadNewer(page))) {
        const whole = await this.#load(`turns=${FIRST_TURNS}`);
        if (JSON.stringify(whole) !== JSON.stringify(page)) this.page = whole;
        this.#lastCalls = { offset: whole.start, length: whole.messages.length };
      }
      this.failure = "";
    } catch (error) {
      this.failure = error instanceof Error ? error.message : String(error);
    }
    return page !== this.page || failure !== this.failure;
  }

  /** @param {(change: () => void) => void} keepingPlace */
  async #loadEarlier(keepingPlace) {
    if (this.#isLoadingEarlier || !this.page) return;
    this.#isLoadingEarlier = true;
    const query = `turns=${EARLIER_TURNS}&before=${this.page.start}`;
    const earlier = await this.#load(query).catch((failure) => notifyFailure(failure.message));
    this.#isLoadingEarlier = false;
    const { page } = this;
    if (!earlier || earlier.end !== page.start || earlier.conversation !== page.conversation) return;
    this.page = {
      ...page,
      messages: [...earlier.messages, ...page.messages],
      start: earlier.start,
      more: earlier.more,
    };
    keepingPlace(redraw);
  }

  /** @param {(change: () => void) => void} keepingPlace Makes a change above what is in view. */
  view(keepingPlace) {
    const { page } = this;
    if (!page) return notLoadedView(this.failure, () => this.refresh().then(() => redraw()));
    const earlier = { key: "earlier", class: "plain earlier", onclick: () => this.#loadEarlier(keepingPlace) };
    return this.#cached([page], () =>
      h(
        "div",
        { key: "messages", class: "messages", "data-harmless": true },
        page.more && h("button", earlier, "Earlier turns"),
        page.from_screen ? screenViews(page) : runsOf(page.messages).map(runView),
      ),
    );
  }
}

/** @param {Page} page */
const screenViews = (page) => [
  h("p", { class: "quiet" }, "Holdfast has no transcript of this session, so this is its screen."),
  h(
    "pre",
    { class: "output" },
    page.messages[0]?.text
      .trim()
      .replace(/\n{3,}/g, "\n\n")
      .replace(/([─-▟])\1{30,}/g, "$1".repeat(30)),
  ),
];

/** Each message alone, but tool calls that follow each other together. @param {Message[]} messages */
function runsOf(messages) {
  /** @type {Message[][]} */
  const runs = [];
  for (const message of messages) {
    if (message.role === "tool" && runs.at(-1)?.[0]?.role === "tool") runs.at(-1)?.push(message);
    else runs.push([message]);
  }
  return runs.flatMap((run) => (run.length < MIN_FOLDED_CALLS ? run.map((message) => [message]) : [run]));
}

/** @param {Message[]} run */
function runView(run) {
  const calls = run.map(messageView);
  if (run.length === 1) return calls[0];
  const line = `${count(run.length, "step")} · ${firstLine(run.at(-1)?.text ?? "")}`;
  return h(
    "details",
    { key: `run ${calls[0]?.props.key}`, class: "message tool" },
    summaryView(line),
    h("div", {}, calls),
  );
}

/** @param {string} line */
const summaryView = (line) => h("summary", {}, icon("forward"), h("span", { class: "clipped" }, line));

/** @param {Message} message */
function messageView(message) {
  const view = views.get(message) ?? build(message);
  views.set(message, view);
  return view;
}

/** @param {Message} message */
function build({ role, text, blocks, pictures, at }) {
  const props = { key: ++lastKey, class: `message ${role}` };
  if (role === "tool") return h("details", props, summaryView(firstLine(text)), h("pre", { class: "output" }, text));
  if (blocks) return h("div", props, markdownView(blocks));
  return h("div", { ...props, title: at ? new Date(at).toLocaleString() : undefined }, promptContent(text, pictures));
}
