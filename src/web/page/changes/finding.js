// Finding a file in a diff, or words in its lines.

import { focus, h, submitted, typed } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { closeSheet, openSheet } from "../core/sheet.js";
import { count, redraw } from "../core/state.js";
import { natureView, pathView, sizeView } from "./files.js";

/** @typedef {import("./files.js").Files} Files */

/** @param {DiffFile[]} listed @param {Files} files */
export function showFileList(listed, files) {
  const item = (/** @type {DiffFile} */ file) => {
    const onclick = () => {
      closeSheet();
      files.show(file);
    };
    return h(
      "button",
      { class: "item", title: file.title, onclick },
      pathView(file.title),
      natureView(file),
      sizeView(file.size),
    );
  };
  const list = h("div", { class: "menu file-list", "data-harmless": true }, listed.map(item));
  openSheet({ title: count(listed.length, "file"), view: () => [list] });
}

export class Search {
  isOpen = false;
  #words = "";
  /** @type {{ file: DiffFile, line: DiffLine }[]} */
  #matches = [];
  #at = 0;

  open() {
    this.isOpen = true;
    redraw();
    focus("diff-search");
  }

  /** @param {DiffFile[]} listed @param {Files} files */
  view(listed, files) {
    const step = (/** @type {number} */ by) => {
      const wanted = this.#words.toLowerCase();
      const has = (/** @type {DiffLine} */ line) =>
        wanted && line.kind !== "hunk" && line.text.slice(1).toLowerCase().includes(wanted);
      this.#matches = listed.flatMap((file) => file.lines.filter(has).map((line) => ({ file, line })));
      this.#at = by ? (this.#at + by + this.#matches.length) % (this.#matches.length || 1) : 0;
      const match = this.#matches[this.#at];
      return match ? files.show(match.file, match.line) : redraw();
    };
    const oninput = typed((words) => {
      this.#words = words;
      step(0);
    });
    const close = () => {
      this.isOpen = false;
      redraw();
    };
    const onkeydown = (/** @type {Event} */ event) => {
      if (!(event instanceof KeyboardEvent) || event.key !== "Escape") return;
      event.preventDefault();
      close();
    };
    const field = {
      id: "diff-search",
      type: "search",
      autocapitalize: "off",
      placeholder: "Find",
      "aria-label": "Find in the changes",
    };
    const place = this.#matches.length > 0 ? `${this.#at + 1}/${this.#matches.length}` : "none";
    return h(
      "form",
      { key: "search", class: "tools", role: "search", onsubmit: submitted(() => step(1)) },
      h("input", { ...field, value: this.#words, oninput, onkeydown }),
      h("span", { class: "quiet position", role: "status" }, this.#words && place),
      iconButton("up", "The match before", () => step(-1)),
      iconButton("down", "The next match", () => step(1)),
      iconButton("close", "Close the search", close),
    );
  }
}
