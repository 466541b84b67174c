// The plans' limits, and the tokens of the last thirty days.

import { h, typed } from "./core/dom.js";
import { barView, screenView } from "./core/frame.js";
import { Loaded, notLoadedView, poll } from "./core/loading.js";
import { redraw, state } from "./core/state.js";
import { elapsedMs, serviceNow, span } from "./core/time.js";
import { alertView } from "./list/alerts.js";

const DAYS = 30;
const DAY_MS = 86_400_000;
const REFRESH_MS = 60_000;
/** From here a limit is drawn as a caution, and shown above the list. */
const NEARLY_SPENT_PERCENT = 80;
/** @type {[keyof Spent, string][]} */
const PARTS = [
  ["output", "output"],
  ["input", "input"],
  ["cache_write", "cache write"],
  ["cache_read", "cache read"],
];

/** @typedef {{ today: string, rows: (Spent & { key: string, cost_usd?: number | null })[], unreadable: { path: string, reason: string }[] }} Report */

/** @type {Loaded<Report>} */
const report = new Loaded();
/** Cache reads are most of the tokens and little of the cost, so they start hidden. */
const hidden = new Set(["cache_read"]);
/** The day whose figures are shown, counted from the oldest. */
let chosen = DAYS - 1;

const short = new Intl.NumberFormat("en", { notation: "compact" }).format;
const dayName = new Intl.DateTimeFormat("en", { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" })
  .format;

const load = () => report.load(`usage?since=${new Date(serviceNow() - (DAYS + 1) * DAY_MS).toISOString()}`);

/** The highest figure of each window that has yet to reset, which is also the latest. */
export function planLimits() {
  const current = [...state.sessions.values()]
    .flatMap((row) => row.plan_limits ?? [])
    .filter(({ resets_at }) => !resets_at || elapsedMs(resets_at) < 0)
    .sort((one, other) => one.percent_used - other.percent_used);
  const latest = new Map(current.map((limit) => [`${limit.account} ${limit.window}`, limit]));
  return [...latest].sort(([one], [other]) => one.localeCompare(other)).map(([, limit]) => limit);
}

/** @param {PlanLimit} limit */
export const isNearlySpent = (limit) => limit.percent_used >= NEARLY_SPENT_PERCENT;

/** @param {PlanLimit} limit */
export const limitWords = ({ percent_used, resets_at }) =>
  `${percent_used}% used${resets_at ? `, resets in ${span(-elapsedMs(resets_at))}` : ""}`;

/** @type {PageScreen} */
export const usageScreen = {
  open: (_, signal) => poll(REFRESH_MS, signal, load),
  view() {
    const limits = planLimits().map(limitView);
    const none = h("p", { class: "quiet" }, "No agent on the board has reported a limit of its plan.");
    const body = h(
      "div",
      { class: "scroll padded", tabindex: 0 },
      h("div", { class: "group limits" }, h("h3", {}, "Plan limits"), limits.length > 0 ? limits : none),
      report.value ? plotView(report.value) : notLoadedView(report.failure, load),
      report.value?.unreadable.map(({ path, reason }) => alertView(`Not counted: ${path}: ${reason}`)),
    );
    return screenView({ name: "usage", label: "Usage", head: barView("Usage and limits"), body });
  },
};

/** @param {PlanLimit} limit */
const limitView = (limit) =>
  h(
    "div",
    { class: isNearlySpent(limit) ? "limit bad" : "limit" },
    h(
      "p",
      {},
      h("span", {}, `${limit.account} ${limit.window}`),
      " ",
      h("span", { class: "quiet" }, limitWords(limit)),
    ),
    h("div", { class: "meter", "--part": Math.min(limit.percent_used, 100) / 100 }),
  );

/** The days are the service's own, whatever the date is where the phone is. @param {Report} report */
function plotView({ today, rows }) {
  const shown = PARTS.filter(([part]) => !hidden.has(part));
  const last = Math.max(...[today, ...rows.map((row) => row.key)].map((day) => Date.parse(day)));
  const days = Array.from({ length: DAYS }, (_, at) => {
    const date = new Date(last - (DAYS - 1 - at) * DAY_MS);
    const spent = rows.find((row) => row.key === date.toISOString().slice(0, 10));
    return { name: dayName(date), spent, sum: shown.reduce((sum, [part]) => sum + (spent?.[part] ?? 0), 0) };
  });
  const most = Math.max(1, ...days.map(({ sum }) => sum));
  const bars = days.map(({ spent }, at) =>
    h(
      "div",
      { class: at === chosen && "chosen" },
      shown.map(([part]) => h("span", { class: `part-${part}`, "--part": (spent?.[part] ?? 0) / most })),
    ),
  );
  const day = days[chosen];
  const choose = typed((place) => {
    chosen = Number(place);
    redraw();
  });
  // The bars are too narrow for a finger, so one slider lies over them all.
  const slider = {
    type: "range",
    max: DAYS - 1,
    "aria-label": "Day",
    "aria-valuetext": `${day?.name}: ${short(day?.sum ?? 0)} tokens`,
  };
  const cost = day?.spent?.cost_usd;
  return h(
    "div",
    { class: "group" },
    h("h3", {}, `${short(days.reduce((all, { sum }) => all + sum, 0))} tokens in ${DAYS} days`),
    h("div", { class: "plot" }, bars, h("input", { ...slider, value: String(chosen), oninput: choose })),
    h("p", { class: "axis quiet" }, h("span", {}, days[0]?.name), h("span", {}, "today")),
    h(
      "p",
      { class: "day" },
      h("strong", {}, day?.name),
      ` ${short(day?.sum ?? 0)} tokens`,
      cost ? ` · $${cost.toFixed(2)}` : "",
    ),
    h(
      "div",
      {},
      PARTS.map(([part, name]) => legendView(part, name, day?.spent?.[part] ?? 0)),
    ),
  );
}

/** @param {string} part @param {string} name @param {number} tokens */
function legendView(part, name, tokens) {
  const onchange = () => {
    if (!hidden.delete(part)) hidden.add(part);
    redraw();
  };
  const box = h("input", { type: "checkbox", class: `part-${part}`, checked: !hidden.has(part), onchange });
  return h(
    "label",
    { key: part, class: "tick" },
    box,
    name,
    h("span", { class: "figure" }, tokens.toLocaleString("en")),
  );
}
