// The tokens of the last thirty days, as a plot.

import { messageOf, notify } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { redraw } from "./state.js";

const DAYS = 30;
const DAY_MS = 86_400_000;
/** @type {[keyof Spent, string][]} */
const PARTS = [
  ["output", "output"],
  ["input", "input"],
  ["cache_write", "cache write"],
  ["cache_read", "cache read"],
];

/** @type {(Spent & { key: string })[] | null} */
let rows = null;
/** Cache reads are most of the tokens and little of the cost, so they start hidden. */
const hidden = new Set(["cache_read"]);
const short = new Intl.NumberFormat("en", { notation: "compact" }).format;

export async function toggleUsage() {
  const since = new Date(Date.now() - (DAYS + 1) * DAY_MS).toISOString();
  const reply = rows ? null : await call(`usage?since=${since}`).catch((error) => notify(messageOf(error), true));
  rows = reply?.rows ?? null;
  const [unread] = reply?.unreadable ?? [];
  if (unread) notify(`not counted: cannot read ${unread.path}: ${unread.reason}`, true);
  redraw();
}

export function usageView() {
  if (!rows) return null;
  const shown = PARTS.filter(([part]) => !hidden.has(part));
  const days = Array.from({ length: DAYS }, (_, at) => {
    const key = new Date(Date.now() - (DAYS - 1 - at) * DAY_MS).toLocaleDateString("sv");
    const counts = shown.map(([part]) => rows?.find((row) => row.key === key)?.[part] ?? 0);
    return { key, counts, sum: counts.reduce((a, b) => a + b, 0) };
  });
  const most = Math.max(1, ...days.map(({ sum }) => sum));
  const bar = (/** @type {(typeof days)[number]} */ { key, counts, sum }) => {
    const label = `${key}: ${short(sum)} tokens`;
    const pieces = shown.map(([part], at) => h("span", { class: part, height: (100 * (counts[at] ?? 0)) / most }));
    return h("li", { key, title: label, "aria-label": label }, pieces);
  };
  const legend = PARTS.map(([part, name]) => {
    const onclick = () => {
      if (!hidden.delete(part)) hidden.add(part);
      redraw();
    };
    const props = { type: "checkbox", checked: !hidden.has(part), onclick };
    return h("label", { key: part }, h("input", props), h("span", { class: `swatch ${part}` }), name);
  });
  const total = short(days.reduce((all, { sum }) => all + sum, 0));
  return h(
    "figure",
    { class: "usage" },
    h("figcaption", {}, `${total} tokens in ${DAYS} days; the most in a day was ${short(total === "0" ? 0 : most)}`),
    h("ul", { class: "plot" }, days.map(bar)),
    h("p", { class: "axis quiet" }, h("span", {}, days[0]?.key), h("span", {}, "today")),
    h("div", { class: "options" }, legend),
  );
}
