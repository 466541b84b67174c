// Sends a prompt through the terminal's own input box, as only that knows the agent, model and variant on the screen.

import { readFileSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";

/** On the home screen, the box keeps a prompt until its session has been made. */
const SUBMIT_TIMEOUT_MS = 10000;
const SUBMIT_CHECK_MS = 5;

/** @param {unknown} value @returns {value is { current?: PromptRef }} */
function holdsPromptRef(value) {
  return typeof value === "object" && value !== null && Object.keys(value).sort().join() === "current,set";
}

/** An image as the box holds one that was pasted. @param {PromptOrder["images"][number]} image */
function imagePart({ path, media_type: mime }) {
  const url = `data:${mime};base64,${readFileSync(path, "base64")}`;
  return { type: "file", mime, filename: path.split("/").at(-1), url, source: { type: "file", path } };
}

/**
 * The files that a text names with `@`, as the box holds one that was picked from its list. That list has only the
 * project's files, and no hidden ones.
 * @param {string} text @param {string} project
 */
function mentionedFiles(text, project) {
  return [...text.matchAll(/(?<=^|\s)@(\S*[^\s.,;:!?)])/g)].flatMap(({ index, 1: path = "" }) => {
    const whole = `${project}/${path}`;
    if (/^\/|(^|\/)\./.test(path) || !isFile(whole)) return [];
    const [url, source] = [pathToFileURL(whole).href, { type: "file", path }];
    return [{ index, value: `@${path}`, file: { type: "file", mime: "text/plain", filename: path, url, source } }];
  });
}

/** @param {string} path */
function isFile(path) {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export class InputBox {
  /** @type {{ current?: PromptRef } | undefined} */
  #holder;
  #isLent = false;

  /** @param {Api} api @param {Host["sleep"]} sleep */
  constructor(api, sleep) {
    this.api = api;
    this.sleep = sleep;
    this.#find().catch(() => {});
  }

  /**
   * The API gives the box only to a plugin that draws it, and two such plugins would draw two boxes. So this one draws
   * nothing, and finds the box among the contexts that every slot inherits.
   */
  async #find() {
    const { getOwner } = await import("solid-js");
    const app = () => {
      const contexts = getOwner()?.context ?? {};
      const values = Object.getOwnPropertySymbols(contexts).map((key) => contexts[key]);
      this.#holder = values.find(holdsPromptRef);
      return null;
    };
    this.api.slots.register({ slots: { app } });
  }

  /** Whether the list of commands or of files is open above it. */
  hasMenu() {
    return !this.#isLent && !!this.api.renderer.currentFocusedRenderable?.traits?.capture?.includes("submit");
  }

  /** Why it can take no prompt now. */
  refusal() {
    if (this.#isLent) return undefined;
    if (!this.#holder) return "the plugin cannot reach its input box";
    if (!this.api.state.ready) return "it is still starting";
    if (this.api.ui.dialog.open || this.hasMenu()) return "a menu is open in its terminal";
    if (!this.#holder.current?.focused) return "its input box is not on the screen";
    if (this.api.renderer.currentFocusedRenderable?.traits?.status === "SHELL") return "its input box is in shell mode";
    return undefined;
  }

  /**
   * Submits a prompt and puts the draft back. It throws only before anything is sent.
   * @param {PromptOrder} order @returns {Promise<boolean>} Whether the box let go of the prompt.
   */
  async submit({ text, images }) {
    const files = images.map(imagePart);
    const box = this.#holder?.current;
    const editor = this.api.renderer.currentFocusedRenderable;
    if (!box || !editor) throw new Error("its input box is not on the screen");
    const draft = JSON.parse(JSON.stringify(box.current));
    const cursor = editor.cursorOffset;
    this.#isLent = true;
    // A key that is pressed meanwhile must not become part of the prompt.
    box.blur();
    try {
      let input = text;
      const pictures = files.map((file, place) => {
        const [index, value] = [input.length + 1, `[Image ${place + 1}]`];
        input += ` ${value}`;
        return { index, value, file };
      });
      // The box keeps only the parts that have a label in its text, at a place that it counts in its own way.
      const offset = (/** @type {number} */ index) => {
        box.set({ input: input.slice(0, index), parts: [] });
        return editor.cursorOffset;
      };
      const parts = [...mentionedFiles(text, this.api.state.path.directory), ...pictures].map(
        ({ index, value, file }) => {
          const label = { start: offset(index), end: offset(index + value.length), value };
          return { ...file, source: { ...file.source, text: label } };
        },
      );
      box.set({ input, parts });
      box.submit();
      await Promise.resolve();
      const deadline = Date.now() + SUBMIT_TIMEOUT_MS;
      while (box.current.input && Date.now() < deadline) await this.sleep(SUBMIT_CHECK_MS);
      return !box.current.input;
    } finally {
      this.#isLent = false;
      // If a dialog has taken the box's place, the next box has inherited the prompt's.
      const shown = editor.isDestroyed ? this.#holder?.current : box;
      shown?.set(draft);
      if (!editor.isDestroyed) editor.cursorOffset = cursor;
      if (!this.api.ui.dialog.open) shown?.focus();
    }
  }
}
