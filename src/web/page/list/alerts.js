// What stands above the list when something is wrong, or has been left behind.

import { promptView, queueOf } from "../conversation/queue.js";
import { defineAct } from "../core/acts.js";
import { sessionAddress } from "../core/address.js";
import { h } from "../core/dom.js";
import { draft, draftNames } from "../core/drafts.js";
import { icon } from "../core/icons.js";
import { Loaded, poll } from "../core/loading.js";
import { state } from "../core/state.js";
import { isNearlySpent, limitWords, planLimits } from "../usage.js";

const QUEUE_PERIOD_MS = 1000;

const cutOff = defineAct("cut-off");
/** @type {Loaded<{ queue: QueuedPrompt[] }>} */
const queue = new Loaded();

const hasLeftovers = () => state.health?.warnings.some(({ code }) => code.startsWith("queue_"));

/** Keeps loading the prompts whose session has ended, while there are any. @param {AbortSignal} signal */
export const watchLeftovers = (signal) => poll(QUEUE_PERIOD_MS, signal, () => hasLeftovers() && queue.load("queue"));

/** @param {Warning} warning */
const isCutOff = ({ code }) => code === "cut_off" || code === "shells_cut_off";

/** @param {string} text @param {Child[]} more */
export const alertView = (text, ...more) =>
  h("div", { key: text, class: "alert" }, icon("warning"), h("div", {}, h("p", {}, text), more));

/** @param {Warning} warning */
export const warningWords = (warning) => warning.notice ?? warning.message;

export function alertsView() {
  const { health } = state;
  if (!health) return null;
  const troubles = [
    health.stale && "The watcher is away, so rows are old and some may be missing.",
    health.persistence !== "ok" && "The store is failing. Changes are kept in memory until it is back.",
    health.model === "failing" && "The model is failing, so summaries and pull requests may be old.",
    health.model === "over_budget" && "The model is over its budget, so summaries and pull requests may be old.",
    ...health.warnings.filter((warning) => !isCutOff(warning)).map(warningWords),
    ...planLimits()
      .filter(isNearlySpent)
      .map((limit) => `${limit.account} ${limit.window} limit: ${limitWords(limit)}`),
  ];
  const left = hasLeftovers() ? queueOf(queue.value).filter(({ session }) => !state.sessions.has(session)) : [];
  const unsent = health.stale ? [] : draftNames("reply ").filter((id) => !state.sessions.has(id));
  return h(
    "div",
    { class: "alerts" },
    cutOffView(health.warnings.filter(isCutOff)),
    troubles.map((text) => text && alertView(text)),
    left.map((prompt) => promptView(prompt, `For ${prompt.session_name}`)),
    unsent.map((id) => {
      const link = h("a", { class: "clipped", href: sessionAddress(id) }, draft(`reply ${id}`));
      return { ...alertView("A session has ended with your reply unsent.", link), props: { key: id, class: "alert" } };
    }),
  );
}

/** @param {Warning[]} warnings */
function cutOffView(warnings) {
  const button = (/** @type {string} */ label, /** @type {string} */ verb) =>
    h("button", { ...cutOff.button(), onclick: () => cutOff.run("", `cut-off/${verb}`) }, label);
  const buttons = h("div", { class: "buttons" }, button("Resume all", "resume"), button("Dismiss", "dismiss"));
  return warnings.length > 0 && alertView(warnings.map(warningWords).join("\n"), buttons);
}
