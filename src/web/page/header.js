// What is always in view: the counts, the service's health, and the state of the connection.

import { h } from "./dom.js";
import { BANDS, bandOf, elapsedMs, needsUser, span, state } from "./state.js";

/** From here a window's figure is drawn as a caution. */
const NEARLY_SPENT_PERCENT = 80;

let hasBadged = false;

/** Counts the sessions that need the user, in the tab's title and on the installed page's icon. */
export function showCount() {
  const count = [...state.sessions.values()].filter(needsUser).length;
  const live = count > 0 ? `(${count}) Holdfast` : "Holdfast";
  const title = state.link === "disconnected" ? "Disconnected · Holdfast" : live;
  if (document.title === title && hasBadged) return;
  document.title = title;
  hasBadged = true;
  navigator.setAppBadge?.(state.link === "disconnected" ? 0 : count).catch(() => null);
}

export function headerView() {
  const rows = [...state.sessions.values()];
  const counts = Object.entries(BANDS).map(([band, { mark, word }]) => {
    const count = rows.filter((row) => bandOf(row) === band).length;
    const sign = h("span", { class: `mark ${band}`, "aria-hidden": true }, mark);
    return count > 0 && h("li", { title: word }, sign, ` ${count} `, h("span", { class: "word" }, word));
  });
  const away = `Disconnected: ${state.linkNote}. What is shown is old. Trying again…`;
  return h(
    "header",
    {},
    h("h1", {}, "Holdfast"),
    h("ul", { class: "counts" }, counts),
    healthView(),
    limitsView(rows),
    state.link === "disconnected" && h("p", { class: "banner", role: "alert" }, away),
  );
}

/** The highest figure of each window that has yet to reset, which is also the latest. @param {Session[]} rows */
function limitsView(rows) {
  const current = rows
    .flatMap((row) => row.plan_limits ?? [])
    .filter(({ resets_at }) => !resets_at || elapsedMs(resets_at) < 0)
    .sort((one, other) => one.percent_used - other.percent_used);
  const latest = new Map(current.map((limit) => [`${limit.account} ${limit.window}`, limit]));
  const items = [...latest]
    .sort(([one], [other]) => one.localeCompare(other))
    .map(([name, { percent_used, resets_at }]) =>
      h(
        "li",
        { class: percent_used >= NEARLY_SPENT_PERCENT && "bad" },
        `${name} ${percent_used}%`,
        resets_at && `, resets in ${span(-elapsedMs(resets_at))}`,
      ),
    );
  return items.length > 0 && h("ul", { class: "limits", "aria-label": "Plan limits" }, items);
}

function healthView() {
  const { health, link } = state;
  if (!health || link !== "live") return h("p", { class: "health bad" }, link);
  const { persistence, model, stale, warnings, usage } = health;
  const part = (/** @type {string} */ text, /** @type {boolean} */ isBad) => h("span", { class: isBad && "bad" }, text);
  const notes = [
    stale && "The watcher is away: rows are old, and some may be missing.",
    persistence === "ok" ? "Everything is stored." : "Changes are kept in memory until the store is back.",
    ...warnings.map((warning) => warning.message),
    health.model_note,
    usage && `${usage.calls} of ${usage.calls_per_hour} model calls in the last hour.`,
  ];
  return h(
    "details",
    { class: "health" },
    h(
      "summary",
      {},
      part(stale ? "stale" : "live", stale),
      part(`store ${persistence}`, persistence !== "ok"),
      part(`model ${model.replace("_", " ")}`, model !== "ok" && model !== "off"),
      warnings.length > 0 && part(`${warnings.length} warning${warnings.length > 1 ? "s" : ""}`, true),
    ),
    h(
      "ul",
      {},
      notes.map((note) => note && h("li", {}, note)),
    ),
  );
}
