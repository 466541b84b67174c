// An ask with its options. They are keyed by the ask's id, so no control outlives the ask that it answers.

import { answer, open } from "./actions.js";
import { h, submitted } from "./dom.js";
import { canAct } from "./state.js";

/** A permission's longer options grant more than was asked, so a row keeps them away from a hasty thumb. */
const MAX_PLAIN_LABEL_CHARS = 12;

/** @param {Session} row @param {Ask} ask @param {"row" | "detail"} place */
export function askView(row, ask, place) {
  const isPlain = ask.options.map(({ label }) => label.length <= MAX_PLAIN_LABEL_CHARS);
  const isBrief = place === "row" && ask.kind === "permission" && isPlain.filter(Boolean).length > 1;
  const more =
    isPlain.includes(false) && h("button", { type: "button", class: "more", onclick: () => open(row) }, "More…");
  const layout = isBrief || ask.multiple || !isPlain.includes(false) ? "options" : "options stacked";
  const off = { "aria-disabled": !canAct(row) };
  const one = (/** @type {{ label: string }} */ { label }, /** @type {number} */ at) =>
    h("button", { key: `${at} ${label}`, type: "button", ...off, onclick: () => answer(row, ask, [at + 1]) }, label);
  const several = (/** @type {{ label: string }} */ { label }, /** @type {number} */ at) =>
    h("label", { key: `${at} ${label}` }, h("input", { type: "checkbox", name: String(at + 1) }), label);
  const options = ask.multiple
    ? [...ask.options.map(several), h("button", { class: "primary", ...off }, "Answer")]
    : isBrief
      ? [...ask.options.map(one).filter((_, at) => isPlain[at]), more]
      : ask.options.map(one);
  return h(
    "form",
    {
      key: `ask ${ask.id}`,
      class: `ask ${ask.kind}`,
      onsubmit: submitted((fields) => answer(row, ask, [...fields.keys()].map(Number))),
    },
    h("p", { class: "question" }, ask.text),
    ask.options.length > 0
      ? h("div", { class: layout, role: "group", "aria-label": `Answer ${row.name}: ${ask.text}` }, options)
      : h("p", { class: "quiet" }, "Its options cannot be read. Answer it in the terminal."),
  );
}
