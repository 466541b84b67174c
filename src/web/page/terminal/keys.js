// Sends what is typed to the terminal that one stream shows: in order, once, and never late.

import { call } from "../core/api.js";

/** The server types no key this long after it was pressed. */
const LATE_MS = 3000;
/** The service's limits on one request, and on one text in UTF-16 units of up to three bytes. */
const [MAX_STROKES, MAX_TEXT_LENGTH] = [64, 680];
/** How often a request that had no reply is asked about, a second or more apart. */
const MAX_ASKINGS = 30;

/** Strokes that did not go in. Of the first `unsure`, that is not known.
 * @typedef {{ reason: string, strokes: Stroke[], unsure: number }} Loss */

export class Keys {
  #path;
  #report;
  #renew;
  #number = 0;
  #isSending = false;
  /** @type {{ stroke: Stroke, program: string, at: number }[]} */
  #waiting = [];
  /** What takes this page's clock to the stream's. It errs towards making a key look old. */
  #offset = Number.NEGATIVE_INFINITY;

  /** A loss that is reported may be corrected in place, and is then reported again.
   * @param {string} stream @param {(loss: Loss) => void} report
   * @param {() => void} renew Gets a new stream, since this one may still be waiting for a request that failed. */
  constructor(stream, report, renew) {
    this.#renew = renew;
    this.#path = `terminals/${stream}/keys`;
    this.#report = report;
  }

  /** @param {number} at */
  noteTime(at) {
    this.#offset = at - performance.now();
  }

  /** @param {Stroke} stroke @param {string} program */
  send(stroke, program) {
    const last = this.#waiting.at(-1);
    const [before, text] = [textOf(last?.stroke), textOf(stroke)];
    if (last?.program === program && before && text && before.length + text.length <= MAX_TEXT_LENGTH) {
      last.stroke = { text: before + text };
    } else {
      const at = Math.max(0, Math.floor(performance.now() + this.#offset));
      this.#waiting.push({ stroke: text.length > MAX_TEXT_LENGTH ? { paste: text } : stroke, program, at });
    }
    if (!this.#isSending) this.#drain();
  }

  /** Takes back what has not been sent yet. */
  withdraw() {
    return this.#waiting.splice(0).map(({ stroke }) => stroke);
  }

  async #drain() {
    this.#isSending = true;
    for (let [first] = this.#waiting; first; [first] = this.#waiting) {
      const { program, at } = first;
      const other = this.#waiting.findIndex((one, place) => one.program !== program || place === MAX_STROKES);
      const strokes = this.#waiting.splice(0, other < 0 ? MAX_STROKES : other).map(({ stroke }) => stroke);
      const number = ++this.#number;
      const outcome = await this.#post({ number, program, at, strokes });
      if (outcome?.typed === strokes.length) continue;
      const all = [...strokes, ...this.withdraw()];
      /** @type {Loss} */
      const loss = { reason: "The connection broke", strokes: all, unsure: strokes.length };
      const settle = (/** @type {TypedStrokes} */ { typed, unsure }) =>
        this.#report(Object.assign(loss, { strokes: all.slice(typed), unsure: Number(unsure) }));
      if (outcome) {
        loss.reason = outcome.reason ?? "";
        settle(outcome);
      } else {
        this.#report(loss);
        this.#ask(number).then((late) => late && settle(late));
      }
      this.#renew();
    }
    this.#isSending = false;
  }

  /** Gives nothing if it is not known what came of it. @param {object} body @returns {Promise<TypedStrokes | null>} */
  #post(body) {
    return call(this.#path, body, LATE_MS + 1000).catch((failure) =>
      failure.kind === "no_reply" ? null : { typed: 0, reason: failure.message, unsure: false },
    );
  }

  /** Learns what came of a request. If it has not arrived by then, it is refused when it does.
   * @param {number} number @returns {Promise<TypedStrokes | null>} */
  async #ask(number) {
    for (let tries = 0; tries < MAX_ASKINGS; tries++) {
      try {
        return await call(this.#path, { number }, LATE_MS);
      } catch (failure) {
        if (Reflect.get(Object(failure), "kind") !== "no_reply") break;
        await new Promise((resume) => setTimeout(resume, 1000));
      }
    }
    return null;
  }
}

/** @param {Stroke | undefined} stroke */
export const textOf = (stroke) => (typeof stroke === "object" && "text" in stroke ? stroke.text : "");

/** Strokes as a person would write them down. @param {Stroke[]} strokes */
export const spell = (strokes) =>
  strokes
    .map((stroke) => {
      if (typeof stroke === "string") return "";
      if ("key" in stroke) return `‹${stroke.key.replace(/^C-/, "Ctrl-").replace(/^S-/, "Shift-")}›`;
      return ("text" in stroke ? stroke.text : stroke.paste).replaceAll("\x1b", "‹Escape›");
    })
    .join("");
