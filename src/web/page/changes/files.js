// The files of a diff. Lines are drawn a chunk at a time as they come near the screen, so a long diff slows nothing.

import { tokenView } from "../conversation/markdown.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { count, redraw } from "../core/state.js";

/** @typedef {import("./comments.js").Note} Note */

/** A file with more lines starts folded. */
const MAX_OPEN_LINES = 500;
const CHUNK_LINES = 50;
/** How far beyond the screen chunks are drawn. */
const MARGIN = "100% 0px";

/** @type {WeakMap<DiffLine, View>} */
const lineViews = new WeakMap();

export class Files {
  /** The files that the user has folded or unfolded, by path. @type {Map<string, boolean>} */
  #toggled = new Map();
  /** The chunks that have come near the screen, by `chunkId`. @type {Set<string>} */
  #reached = new Set();
  /** Each file's view without notes, until something in it changes. @type {WeakMap<DiffFile, View>} */
  #plain = new WeakMap();
  /** The same for each chunk, by its first line. @type {WeakMap<DiffLine, View>} */
  #plainChunks = new WeakMap();
  /** @type {DiffFile[]} */
  #files = [];
  /** @type {IntersectionObserver | null} */
  #observer = null;
  #hasNewChunks = false;
  /** The line that a search stands at. @type {DiffLine | undefined} */
  #found;

  /** @param {(file: DiffFile, line: DiffLine) => void} comment */
  constructor(comment) {
    this.comment = comment;
  }

  /** @param {HTMLElement} scroller @param {AbortSignal} signal */
  watch(scroller, signal) {
    const observer = new IntersectionObserver((entries) => this.#reach(entries), {
      root: scroller,
      rootMargin: MARGIN,
    });
    const observe = () => {
      if (!this.#hasNewChunks) return;
      this.#hasNewChunks = false;
      for (const chunk of scroller.querySelectorAll(".chunk.far")) observer.observe(chunk);
    };
    this.#observer = observer;
    observe();
    addEventListener("drawn", observe, { signal });
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #reach(entries) {
    const near = entries.filter((entry) => entry.isIntersecting).map((entry) => entry.target);
    for (const chunk of near) {
      this.#observer?.unobserve(chunk);
      const file = this.#files[Number(chunk.closest(".file")?.id.replace("file-", ""))];
      if (file) this.#draw(file, Number(chunk.getAttribute("data-start")));
    }
    if (near.length > 0) redraw();
  }

  /** @param {DiffFile} file @param {number} place A line's, in its file's diff. */
  #draw(file, place) {
    this.#reached.add(chunkId(file, place));
    this.#plain.delete(file);
  }

  /** Unfolds a file and scrolls to it, or to one of its lines. @param {DiffFile} file @param {DiffLine} [line] */
  show(file, line) {
    this.#found = line;
    this.#plain = new WeakMap();
    this.#plainChunks = new WeakMap();
    this.#toggled.set(file.path, true);
    this.#draw(file, line ? file.lines.indexOf(line) : 0);
    redraw();
    const target = line
      ? document.querySelector(".line.found")
      : document.getElementById(`file-${this.#files.indexOf(file)}`);
    target?.scrollIntoView({ block: line ? "center" : "start" });
  }

  /** @param {DiffFile[]} files @param {Note[]} notes Those that have a line. */
  view(files, notes) {
    this.#files = files;
    const byFile = Map.groupBy(notes, (note) => note.file);
    return files.map((file, place) => {
      const own = byFile.get(file);
      if (own) return this.#fileView(file, place, own);
      const view = this.#plain.get(file) ?? this.#fileView(file, place, []);
      this.#plain.set(file, view);
      return view;
    });
  }

  /** @param {DiffFile} file @param {number} place @param {Note[]} notes */
  #fileView(file, place, notes) {
    const isOpen = this.#toggled.get(file.path) ?? (file.lines.length <= MAX_OPEN_LINES || notes.length > 0);
    const toggle = () => {
      this.#toggled.set(file.path, !isOpen);
      this.#plain.delete(file);
      redraw();
      // The name of a file that is folded from its middle stays in view.
      if (isOpen) document.getElementById(`file-${place}`)?.scrollIntoView({ block: "nearest" });
    };
    const heading = h(
      "button",
      { class: "name", "aria-expanded": isOpen, title: file.title, onclick: toggle },
      icon(isOpen ? "down" : "forward"),
      pathView(file.title),
      !isOpen && notes.length > 0 && h("span", { class: "tag" }, count(notes.length, "comment")),
      natureView(file),
      sizeView(file.size),
    );
    const isFolded = !isOpen && !this.#toggled.has(file.path);
    const digits = String(Math.max(...file.lines.slice(-CHUNK_LINES).map((line) => line.number), 10)).length;
    return h(
      "div",
      { key: file.path, id: `file-${place}`, class: "file", "--digits": digits },
      heading,
      isFolded &&
        h(
          "button",
          { class: "plain unfold", onclick: toggle },
          `Show its ${count(file.lines.filter((line) => line.kind !== "hunk").length, "line")}`,
        ),
      isOpen && file.lines.length === 0 && h("p", { class: "quiet unfold" }, "It has no lines to show."),
      isOpen && this.#chunks(file, notes),
    );
  }

  /** @param {DiffFile} file @param {Note[]} notes */
  #chunks(file, notes) {
    const byLine = Map.groupBy(notes, (note) => note.line);
    const noted = new Set(notes.map((note) => chunkId(file, note.line ? file.lines.indexOf(note.line) : 0)));
    return Array.from({ length: Math.ceil(file.lines.length / CHUNK_LINES) }, (_, at) => {
      const start = at * CHUNK_LINES;
      const [id, first] = [chunkId(file, start), file.lines[start]];
      const known = first && !noted.has(id) && this.#plainChunks.get(first);
      if (known) return known;
      const lines = file.lines.slice(start, start + CHUNK_LINES);
      const props = { key: start, "data-start": start, "--lines": lines.length };
      if (noted.has(id)) this.#reached.add(id);
      if (!this.#reached.has(id)) {
        this.#hasNewChunks = true;
        return h("div", { ...props, class: "chunk far" });
      }
      const views = lines.flatMap((line, at) => [
        this.#lineView(file, line, at),
        ...(byLine.get(line)?.map((note) => note.view) ?? []),
      ]);
      const view = h("div", { ...props, class: "chunk" }, views);
      if (first && !noted.has(id)) this.#plainChunks.set(first, view);
      return view;
    });
  }

  /** @param {DiffFile} file @param {DiffLine} line @param {number} key */
  #lineView(file, line, key) {
    const view = lineViews.get(line) ?? lineView(line, key, () => this.comment(file, line));
    lineViews.set(line, view);
    return line === this.#found ? { ...view, props: { ...view.props, class: `${view.props.class} found` } } : view;
  }
}

/** @param {DiffFile} file @param {number} place */
const chunkId = (file, place) => `${Math.floor(place / CHUNK_LINES)} ${file.path}`;

/** A path whose folders give way before its name does. @param {string} path */
export function pathView(path) {
  const cut = path.lastIndexOf("/") + 1;
  return h(
    "span",
    { class: "path" },
    h("span", { class: "clipped" }, path.slice(0, cut)),
    h("strong", { class: "clipped" }, path.slice(cut)),
  );
}

/** @param {DiffFile} file */
export const natureView = ({ nature }) =>
  nature && h("span", { class: nature === "deleted" ? "tag red" : "tag" }, nature);

/** @param {string} size Such as `+12 −3`. */
export const sizeView = (size) =>
  h(
    "span",
    { class: "size" },
    size.split(/(?= −)/).map((part) => h("span", { class: { "+": "green", "−": "red" }[part.trim().charAt(0)] }, part)),
  );

/** @param {DiffLine} line @param {number} key @param {() => void} comment */
function lineView({ kind, number, text, parts }, key, comment) {
  if (kind === "hunk") return h("div", { key, class: "line hunk" }, h("span", { class: "clipped" }, text));
  const code = parts?.map((part) => (part.changed ? h("mark", {}, tokenView(part)) : tokenView(part))) ?? text.slice(1);
  // Selecting a line's text ends in a click too.
  const onclick = () => getSelection()?.type !== "Range" && comment();
  return h(
    "div",
    { key, class: `line ${kind}`, onclick },
    h("button", { "aria-label": `Comment on ${kind === "same" ? "" : `${kind} `}line ${number}` }, String(number)),
    h("code", {}, code),
  );
}
