// Turns what happens in a text field into strokes. A phone's keyboard names no keys: it edits the field, and may
// compose or correct a word there. So text is found by comparing the field with what it held before.

/** It is always there, so that Backspace has something to delete. */
const FILLER = "\u200b";
/** Those that the service knows by their names. */
const NAMED = /^(?:Arrow)?(Enter|Escape|Tab|Backspace|Delete|Home|End|PageUp|PageDown|Up|Down|Left|Right)$/;
/** What xterm sends for F1 to F12, after Escape. */
const FUNCTION_KEYS = "OP OQ OR OS [15~ [17~ [18~ [19~ [20~ [21~ [23~ [24~".split(" ");
const IS_APPLE = /Mac|iP/.test(navigator.platform);

const segmenter = new Intl.Segmenter();
/** @param {string} text */
const letters = (text) => [...segmenter.segment(text)].map(({ segment }) => segment);

/** @param {string} character @returns {Stroke | null} */
export function withControl(character) {
  if (/^[a-z]$/i.test(character)) return { key: `C-${character.toLowerCase()}` };
  return /^[ @[\\\]^_]$/.test(character) ? { text: String.fromCharCode(character.charCodeAt(0) & 31) } : null;
}

/** The stroke of a key that puts no text into a field. @param {KeyboardEvent} event @returns {Stroke | null} */
function strokeOf(event) {
  const { key, ctrlKey, altKey, shiftKey, metaKey } = event;
  if (metaKey || event.getModifierState("AltGraph") || (ctrlKey && altKey)) return null;
  const name = key.match(NAMED)?.[1];
  const arrow = "ABCD"[["Up", "Down", "Right", "Left"].indexOf(name ?? "")];
  const modifiers = Number(shiftKey) + 2 * Number(altKey) + 4 * Number(ctrlKey);
  if (arrow && modifiers) return { text: `\x1b[1;${1 + modifiers}${arrow}` };
  // Agents take this for a new line. A plain Enter would send the prompt.
  if (name === "Enter" && (shiftKey || altKey)) return { text: "\x1b\r" };
  if (name) return { key: name === "Tab" && shiftKey ? "S-Tab" : name };
  const sequence = /^F\d+$/.test(key) && FUNCTION_KEYS[Number(key.slice(1)) - 1];
  if (sequence) return { text: `\x1b${sequence}` };
  // Ctrl-V pastes, and Ctrl with Shift is left to the browser.
  if (ctrlKey) return (key === "v" && !IS_APPLE) || (shiftKey && /[a-z]/i.test(key)) ? null : withControl(key);
  return altKey && !IS_APPLE && key.length === 1 ? { text: `\x1b${key}` } : null;
}

export class Field {
  #element;
  #type;
  /** What the field held when it was last read. */
  #known = FILLER;

  /** @param {HTMLTextAreaElement} element @param {(stroke: Stroke) => void} type @param {() => void} stop
   * @param {() => boolean} isHasty Whether a letter is wanted at once, though it may be the start of a word. */
  constructor(element, type, stop, isHasty) {
    this.#element = element;
    this.#type = type;
    this.reset();
    element.onkeydown = (event) => {
      if (event.isComposing || event.keyCode === 229) return;
      const stroke = strokeOf(event);
      if (!stroke) return;
      event.preventDefault();
      if (event.key === "Escape" && event.shiftKey) stop();
      else this.press(stroke);
    };
    element.oninput = (event) => {
      if (!(event instanceof InputEvent && event.isComposing)) return this.#read();
      if (isHasty()) this.finish();
    };
    element.addEventListener("compositionstart", () => element.classList.add("composing"));
    element.addEventListener("compositionend", () => this.#read());
    element.onpaste = (event) => {
      event.preventDefault();
      const text = event.clipboardData?.getData("text/plain");
      if (text) this.press({ paste: text });
    };
    // Undoing would bring back words that have long been sent.
    element.onbeforeinput = (event) => {
      if (event.inputType.startsWith("history")) event.preventDefault();
    };
  }

  /** Types a stroke, after any word that is being composed. @param {Stroke} stroke */
  press(stroke) {
    this.finish();
    this.#type(stroke);
  }

  /** Types the word that is being composed, and forgets what came before it. */
  finish() {
    this.#read();
    this.reset();
  }

  reset() {
    this.#known = FILLER;
    this.#element.value = FILLER;
    this.#element.classList.remove("composing");
  }

  #read() {
    const { value } = this.#element;
    const [before, now] = [letters(this.#known.replace(FILLER, "")), letters(value.replace(FILLER, ""))];
    const differs = before.findIndex((letter, at) => letter !== now[at]);
    const kept = differs < 0 ? before.length : differs;
    const deleted = value === "" && before.length === 0 ? 1 : before.length - kept;
    const added = now.slice(kept).join("").replaceAll("\u00a0", " ");
    this.#known = value;
    this.#element.classList.remove("composing");
    if (!value.startsWith(FILLER) || added.includes("\n")) this.reset();
    for (let count = 0; count < deleted; count++) this.#type({ key: "Backspace" });
    // A keyboard's own clipboard inserts text without a paste event. Its line breaks must not act as Enter.
    if (added === "\n") this.#type({ key: "Enter" });
    else if (/[\n\t]/.test(added)) this.#type({ paste: added });
    else if (added) this.#type({ text: added });
  }
}
