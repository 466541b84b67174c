// The parts that every screen is made of.

import { leave } from "./address.js";
import { h } from "./dom.js";
import { iconButton } from "./icons.js";
import { noticeView } from "./notices.js";
import { isSheetOpen } from "./sheet.js";

/** The screen that the address names. On a desktop others are beside it. */
let front = "";

/** @param {string} name */
export function setFront(name) {
  front = name;
}

/** A screen: what stays at its top, the one part that scrolls, the notice, and what stays at its bottom.
 * @param {{ name: string, label: string, head?: Child | Child[], body: Child, foot?: Child | Child[] }} parts */
export const screenView = ({ name, label, head, body, foot }) =>
  h(
    "section",
    { key: name, class: `screen ${name}`, "aria-label": label },
    h("div", { class: "head" }, head),
    body,
    name === front && !isSheetOpen() && noticeView(),
    h("div", { key: "foot", class: "foot" }, foot),
  );

/** The top of a screen that is opened from the list. @param {Child} title @param {Child} [under] @param {Child[]} buttons */
export const barView = (title, under, ...buttons) =>
  h(
    "div",
    { class: "bar" },
    iconButton("back", "Back", leave, { class: "round back" }),
    h("div", { class: "titles" }, h("h2", { id: "title", tabindex: -1 }, title), under && h("p", {}, under)),
    buttons,
  );

/** A state's mark, in the colour that the terminal board gives it. @param {Badge} badge */
export const markView = ({ mark, colour }) => h("span", { class: `mark ${colour}`, "aria-hidden": true }, mark);
