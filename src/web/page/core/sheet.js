// A sheet over the page: a menu, a small form or a confirmation. One is open at a time.

import { h, patch } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { closeNotice, noticeView, notifyFailure } from "./notices.js";
import { redraw } from "./state.js";

/**
 * `view` is called at every drawing. If `facts` gives anything else than it did when the sheet opened, the sheet
 * closes and says so, since the user would otherwise agree to something that is no longer so.
 * @typedef {{ title: string, view: () => Child[], facts?: () => unknown }} Sheet
 * @typedef {{ icon: import("./icons.js").Icon, label: string, run: () => unknown, note?: string, danger?: boolean }} MenuItem
 */

const dialog = document.body.appendChild(document.createElement("dialog"));
dialog.setAttribute("aria-labelledby", "sheet-title");

/** @type {{ sheet: Sheet, facts: string } | null} */
let open = null;

const factsOf = (/** @type {Sheet} */ sheet) => JSON.stringify(sheet.facts?.() ?? null);

/** @param {Sheet} sheet */
export function openSheet(sheet) {
  open = { sheet, facts: factsOf(sheet) };
  closeNotice();
  // The focus starts on a field or the heading, where a key that is still held down does nothing.
  const start = dialog.querySelector("[autofocus]") ?? dialog.querySelector("h2");
  if (start instanceof HTMLElement) start.focus();
}

/** Closes whichever sheet is open, or only the one with this title. @param {string} [title] */
export function closeSheet(title) {
  if (!open || (title && open.sheet.title !== title)) return;
  open = null;
  redraw();
}

export const isSheetOpen = () => open !== null;

/** @param {string} title @param {() => (MenuItem | false | null | undefined | "")[]} items */
export function openMenu(title, items) {
  const itemView = (/** @type {MenuItem} */ item) => {
    const onclick = () => {
      open = null;
      redraw();
      item.run();
    };
    return h(
      "button",
      { key: item.label, class: item.danger ? "item danger" : "item", onclick },
      icon(item.icon),
      h("span", {}, item.label, item.note && h("small", {}, item.note)),
    );
  };
  openSheet({
    title,
    view: () => [
      h(
        "div",
        { class: "menu" },
        items().map((item) => item && itemView(item)),
      ),
    ],
  });
}

/** The buttons under a sheet: Cancel, and those given. @param {Child[]} buttons */
export const sheetButtons = (...buttons) =>
  h(
    "div",
    { key: "buttons", class: "buttons" },
    h("button", { type: "button", onclick: () => closeSheet() }, "Cancel"),
    buttons,
  );

/** Asks before something is done. @param {Sheet & { label: string, danger?: boolean, run: () => unknown }} asked */
export function confirm({ label, danger, run, view, ...sheet }) {
  const onclick = () => {
    closeSheet();
    run();
  };
  const button = h("button", { class: `decisive primary${danger ? " danger" : ""}`, onclick }, label);
  openSheet({ ...sheet, view: () => [...view(), sheetButtons(button)] });
}

/** Closes a sheet whose facts have changed. */
export function dropLapsedSheet() {
  if (!open || open.facts === factsOf(open.sheet)) return;
  open = null;
  notifyFailure("That has just changed, so nothing was done. Look again.");
}

export function drawSheet() {
  if (!open) {
    dialog.close();
    return patch(dialog, []);
  }
  const { title, view } = open.sheet;
  const heading = h("h2", { id: "sheet-title", tabindex: -1 }, title);
  patch(dialog, [
    h(
      "div",
      { key: title, class: "sheet" },
      h("div", { class: "bar" }, heading, iconButton("close", "Close", closeSheet)),
      noticeView(),
      h("div", { class: "content" }, view()),
    ),
  ]);
  if (!dialog.open) dialog.showModal();
}

dialog.addEventListener("close", () => dialog.open || closeSheet());
// A selection that is dragged out of the sheet ends in a click on the backdrop too, but does not start there.
dialog.addEventListener("pointerdown", (down) => {
  dialog.onclick = (click) => void (down.target === dialog && click.target === dialog && closeSheet());
});
