// An agent's Markdown, which the server has parsed into blocks. Every string here stays text.

import { h } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { notify, notifyFailure } from "../core/notices.js";

/** A bare web address, without the punctuation after it. */
const ADDRESS = /(https?:\/\/[^\s<>"]*[^\s<>"'.,;:!?)\]])/;

/** @param {Block[]} blocks */
export function markdownView(blocks) {
  /** A table's rows make one group. @type {Block[][]} */
  const groups = [];
  for (const block of blocks) {
    if (block.kind === "table_row") groups.at(-1)?.push(block);
    else groups.push([block]);
  }
  return groups.map(([first, ...rows]) => {
    if (!first) return null;
    const props = { class: first.quotes ? "block quote" : "block", "--depth": first.depth };
    return h("div", props, first.marker && h("span", { class: "marker" }, first.marker), blockView(first, rows));
  });
}

/** @param {Block} block @param {Block[]} rows */
function blockView({ kind, cells, language }, rows) {
  const spans = cells[0] ?? [];
  const text = spans.map((span) => span.text).join("");
  const rowView = (/** @type {string} */ tag, /** @type {Span[][]} */ row) =>
    h("tr", {}, ...row.map((cell) => h(tag, {}, cell.map(spanView))));
  switch (kind) {
    case "heading":
      return h("h3", {}, spans.map(spanView));
    case "code":
      return codeView(language, text, spans.map(tokenView));
    case "diff":
      return codeView(language, text, diffView(text));
    case "rule":
      return h("hr");
    case "table_head": {
      const table = h("table", {}, rowView("th", cells), ...rows.map((row) => rowView("td", row.cells)));
      return h("div", { class: "sideways", tabindex: 0 }, table);
    }
    default:
      return h("p", { dir: "auto" }, spans.map(spanView));
  }
}

/** @param {string | undefined} language @param {string} text @param {Child[]} content */
const codeView = (language, text, content) =>
  h(
    "div",
    { class: "code" },
    h(
      "div",
      {},
      h("span", { class: "clipped" }, language),
      iconButton("copy", "Copy the code", () => copy(text.replace(/\n$/, ""))),
    ),
    h("pre", { class: "sideways", tabindex: 0 }, content),
  );

/** A page that is served over plain HTTP from another machine has no clipboard. @param {string} text */
const copy = (text) =>
  Promise.resolve()
    .then(() => navigator.clipboard.writeText(text))
    .then(
      () => notify("Copied."),
      () => notifyFailure("This browser does not let the page copy. Select the code instead."),
    );

/** @param {{ text: string, token?: string }} part */
export const tokenView = ({ text, token }) =>
  token && token !== "plain" ? h("span", { class: `token-${token}` }, text) : text;

/** A patch, with its added and removed lines in colour. @param {string} text */
export const diffView = (text) =>
  text
    .split(/(?<=\n)/)
    .map((line) => h("span", { class: { "+": "green", "-": "red", "@": "cyan" }[line.charAt(0)] }, line));

/** @param {Span} span @returns {Child} */
function spanView({ text, strong, emphasis, struck, code, link }) {
  /** @type {Child} */
  let view =
    link || !ADDRESS.test(text)
      ? text
      : h(
          "span",
          {},
          text.split(ADDRESS).map((part, at) => (at % 2 ? linkView(part, part) : part)),
        );
  for (const tag of [code && "code", strong && "strong", emphasis && "em", struck && "s"]) {
    if (tag) view = h(tag, {}, view);
  }
  return link ? linkView(link, view) : view;
}

/** @param {string} href @param {Child} content */
const linkView = (href, content) => h("a", { href, target: "_blank", rel: "noopener noreferrer" }, content);
