// Draws a terminal's rows. Each character keeps to its cell, whichever font it comes from.

import { coloursOf } from "./colours.js";

/** The height of a row, and the space around them all. `style/terminal.css` has the same figures. */
const [ROW_PX, MARGIN_PX] = [16, 6];
/** A screen that would have to shrink further than this to fit scrolls sideways instead. */
const MIN_READABLE_SCALE = 0.55;
const SCROLLING_SCALE = 0.85;
const MAX_MEASURED = 4096;
const STYLES = { b: "bold", i: "italic", u: "underlined", s: "struck" };

const ruler = document.createElement("canvas").getContext("2d");
/** @type {Map<string, number>} */
const measured = new Map();

/** @param {string} text */
function widthOf(text) {
  if (measured.size >= MAX_MEASURED) measured.clear();
  if (!measured.has(text)) measured.set(text, ruler?.measureText(text).width ?? 0);
  return measured.get(text) ?? 0;
}

/** @param {string} tag @param {string} name @param {(Node | string)[]} children */
function element(tag, name, ...children) {
  const made = document.createElement(tag);
  made.className = name;
  made.append(...children);
  return made;
}

/** A character that is too wide is squeezed, and a line or a block is stretched to meet its neighbours.
 * @param {string} text @param {number} columns */
function cell(text, columns) {
  const [own, wanted] = [widthOf(text), columns * widthOf("0")];
  if (Math.abs(own - wanted) < 0.01) return text;
  const made = element("span", "cell", text);
  made.style.width = `${columns}ch`;
  if (own > wanted || (own > 0 && /[\u2500-\u259f]/.test(text))) {
    Object.assign(made.style, { transform: `scaleX(${wanted / own})`, textAlign: "left" });
  }
  return made;
}

/** @param {TerminalRun} run */
function runElement(run) {
  const { text, width, style = "" } = run;
  const pieces = () => text.match(/[ -~]+|./gsu) ?? [];
  const cells = width ? [cell(text, width)] : pieces().map((one) => (/^[ -~]/.test(one) ? one : cell(one, 1)));
  const names = Object.entries(STYLES).flatMap(([letter, name]) => (style.includes(letter) ? [name] : []));
  const made = element("span", names.join(" "), ...cells);
  made.normalize();
  const { ink, ground } = coloursOf(run);
  const columns = width ?? [...text].length;
  if (columns <= 2 && style.includes("r")) made.classList.add("caret");
  Object.assign(made.style, { color: ink, backgroundColor: ground, width: `${columns}ch` });
  return made;
}

export class Grid {
  #rows = element("div", "rows");
  #cursor = element("div", "cursor");
  #cells = element("div", "cells", this.#rows, this.#cursor);
  #extent = element("div", "extent", this.#cells);
  #viewport;
  #columns = 0;
  #scale = 1;
  /** Where the action is: at the cursor, or else on the last row in use. */
  #spot = { row: 0, column: 0 };
  /** Whether the spot is kept in view, which it is until the user scrolls away from it. */
  #follows = true;
  /** The user's choice between fitting and scrolling, once they have made one. @type {boolean | undefined} */
  #wantsFit;

  /** @param {HTMLElement} viewport @param {AbortSignal} signal @param {() => void} resized */
  constructor(viewport, signal, resized) {
    this.#viewport = viewport;
    viewport.replaceChildren(this.#extent);
    if (ruler) ruler.font = `14px ${getComputedStyle(this.#cells).fontFamily}`;
    const observer = new ResizeObserver(() => {
      this.#arrange();
      requestAnimationFrame(resized);
    });
    observer.observe(viewport);
    signal.addEventListener("abort", () => observer.disconnect());
    const scrolled = () => {
      this.#follows = Math.abs(this.#distanceToSpot()) < ROW_PX;
    };
    viewport.addEventListener("scroll", scrolled, { signal });
  }

  get #fittingScale() {
    return (this.#viewport.clientWidth - 2 * MARGIN_PX) / (this.#columns * widthOf("0"));
  }

  /** Whether there is anything to choose between fitting and scrolling. */
  get isWide() {
    return this.#fittingScale < SCROLLING_SCALE;
  }

  get fits() {
    return !this.isWide || (this.#wantsFit ?? this.#fittingScale >= MIN_READABLE_SCALE);
  }

  toggleFit() {
    this.#wantsFit = !this.fits;
    this.#arrange();
  }

  /** @param {TerminalFrame} frame */
  draw({ columns, height, rows, cursor }) {
    const lines = this.#rows.children;
    while (lines.length < height) this.#rows.append(element("div", ""));
    while (lines.length > height) this.#rows.lastChild?.remove();
    for (const [at, runs] of Object.entries(rows)) lines[Number(at)]?.replaceChildren(...runs.map(runElement));
    this.#columns = columns;
    this.#spot = cursor ?? this.#guessSpot();
    this.#cursor.hidden = !cursor;
    this.#cursor.style.translate = `${this.#spot.column}ch ${this.#spot.row * ROW_PX}px`;
    this.#arrange();
  }

  /** Brings the cursor into view, as a terminal does when a key is pressed. */
  reveal() {
    const viewport = this.#viewport;
    this.#follows = true;
    viewport.scrollTop += this.#distanceToSpot();
    const [x, room] = [this.#spot.column * widthOf("0") * this.#scale, viewport.clientWidth];
    if (x < viewport.scrollLeft || x > viewport.scrollLeft + room * 0.9) viewport.scrollLeft = x - room / 2;
  }

  /** An agent that hides the cursor draws its own, as one reversed cell. */
  #guessSpot() {
    const caret = [...this.#rows.querySelectorAll(".caret")].at(-1);
    if (caret instanceof HTMLElement) return { row: caret.offsetTop / ROW_PX, column: caret.offsetLeft / widthOf("0") };
    return { row: [...this.#rows.children].findLastIndex((line) => line.textContent?.trim()), column: 0 };
  }

  #arrange() {
    this.#scale = this.fits ? Math.min(1, this.#fittingScale) : SCROLLING_SCALE;
    // Scaled, since a small font's widths are rounded.
    Object.assign(this.#cells.style, { scale: String(this.#scale), width: `${this.#columns}ch` });
    this.#extent.style.width = `${this.#columns * widthOf("0") * this.#scale}px`;
    this.#extent.style.height = `${this.#rows.children.length * ROW_PX * this.#scale}px`;
    if (this.#follows) this.#viewport.scrollTop += this.#distanceToSpot();
  }

  /** How far to scroll down for the spot to be in view, with the few rows that an agent draws under it. */
  #distanceToSpot() {
    const { scrollTop, clientHeight, scrollHeight } = this.#viewport;
    const edge = (/** @type {number} */ row) => MARGIN_PX + row * ROW_PX * this.#scale;
    const [top, bottom] = [edge(Math.max(0, this.#spot.row)), Math.min(scrollHeight, edge(this.#spot.row + 4))];
    return Math.min(top - scrollTop, Math.max(0, bottom - scrollTop - clientHeight));
  }
}
