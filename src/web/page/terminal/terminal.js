// One open terminal: its stream, and whether what is typed goes in.

import { announce } from "../core/notices.js";
import { hasEnded, isDormant, isWatched, redraw, state } from "../core/state.js";
import { Field, withControl } from "./field.js";
import { Grid } from "./grid.js";
import { Keys, textOf } from "./keys.js";
import { watch } from "./watching.js";

/** A shell's job that shows this soon after the user's Enter is taken to be theirs, and typing goes on. */
const OWN_JOB_MS = 5000;
/** For this long after a key, the view follows the cursor sideways too. */
const ECHO_MS = 1000;

/** What was not typed, by session. It is never stored, since it may be a password.
 * @type {Map<string, import("./keys.js").Loss[]>} */
export const losses = new Map();

/** Why a session has no screen, if it has none. @param {Session} row */
export function absence(row) {
  if (hasEnded(row)) return "This session has ended, so it has no terminal.";
  if (row.asleep) return "This session is asleep, so it has no terminal. A reply wakes it.";
  if (isDormant(row)) return "This task's agent has exited, so it has no terminal. A reply resumes it.";
  return row.pane.kind === "process" ? "This session runs in a terminal that Holdfast cannot see into." : "";
}

export class Terminal {
  /** The newest frame, while the stream is up. @type {TerminalFrame | null} */
  frame = null;
  /** Why the stream is down. */
  trouble = "";
  /** The program that typing was turned on for, or nothing while it is off. */
  program = "";
  /** Whether typing went off unasked. The field then keeps the focus, lest further keys act as shortcuts. */
  isHalted = false;
  isControlHeld = false;
  /** @type {Keys | null} */
  #keys = null;
  /** @type {AbortController | null} */
  #watching = null;
  #typedAt = Number.NEGATIVE_INFINITY;
  #enteredAt = Number.NEGATIVE_INFINITY;
  /** How many losses there were when typing was last turned on. */
  #earlierLosses = 0;
  #id;

  /** @param {string} id @param {AbortSignal} signal @param {HTMLElement} viewport @param {HTMLTextAreaElement} input */
  constructor(id, signal, viewport, input) {
    this.#id = id;
    this.grid = new Grid(viewport, signal, () => redraw());
    this.field = new Field(
      input,
      (stroke) => this.#type(stroke),
      () => this.stopTyping(),
      () => this.isControlHeld,
    );
    const follow = () => this.#follow(signal);
    addEventListener("drawn", follow, { signal });
    document.addEventListener("visibilitychange", follow, { signal });
    signal.addEventListener("abort", follow);
  }

  startTyping() {
    if (!this.frame) return;
    this.field.reset();
    this.#earlierLosses = losses.get(this.#id)?.length ?? 0;
    Object.assign(this, { program: this.frame.program.id, isHalted: false, isControlHeld: false });
    redraw();
    this.grid.reveal();
  }

  stopTyping() {
    if (this.program) this.field.finish();
    Object.assign(this, { program: "", isHalted: false });
    redraw();
  }

  toggleControl() {
    this.field.finish();
    this.isControlHeld = !this.isControlHeld;
    redraw();
  }

  leaveMode() {
    this.#keys?.send("leave_mode", "");
  }

  /** Opens or closes the stream, as the page's state calls for. @param {AbortSignal} signal */
  #follow(signal) {
    const row = state.sessions.get(this.#id);
    const isWanted = !signal.aborted && isWatched() && row !== undefined && !absence(row);
    if (isWanted === (this.#watching !== null)) return;
    this.#watching?.abort();
    this.#watching = isWanted ? new AbortController() : null;
    if (this.#watching) {
      const lose = (/** @type {string} */ reason) => this.#lose(reason);
      watch(this.#id, this.#watching.signal, { show: (frame) => this.#show(frame), lose });
    } else if (signal.aborted || document.hidden) this.#lose("You left the terminal", true);
    else this.#lose(state.link === "live" ? "The terminal has closed" : "The connection broke");
  }

  /** Closes the stream. The next drawing opens another. */
  #renew() {
    this.#watching?.abort();
    this.#watching = null;
    this.#lose("", true);
  }

  /** @param {TerminalFrame} frame */
  #show(frame) {
    const before = this.frame;
    if (frame.stream) {
      const watching = this.#watching;
      const renew = () => watching === this.#watching && this.#renew();
      this.#keys = new Keys(frame.stream, (loss) => this.#report(loss), renew);
    }
    this.#keys?.noteTime(frame.at);
    Object.assign(this, { frame, trouble: "" });
    this.grid.draw(frame);
    if (performance.now() - this.#typedAt < ECHO_MS) this.grid.reveal();
    const { id, shell, name } = frame.program;
    const isOwnJob = before?.program.shell === shell || performance.now() - this.#enteredAt < OWN_JOB_MS;
    if (frame.obstacle) this.#halt(frame.obstacle);
    else if (id !== this.program && !(shell === this.program && isOwnJob)) {
      this.#halt(`Another program${name && ` (${name})`} has taken the terminal`);
    }
    if (before?.obstacle !== frame.obstacle || before.program.id !== id || before.columns !== frame.columns) {
      redraw("unasked");
    }
  }

  /** @param {string} reason */
  #lose(reason, isExpected = false) {
    this.#halt(reason, isExpected);
    Object.assign(this, { frame: null, trouble: isExpected ? "" : reason });
    queueMicrotask(() => redraw("unasked"));
  }

  /** Turns typing off, and takes back what has not gone yet. @param {string} reason */
  #halt(reason, isExpected = false) {
    if (!this.program) return;
    this.program = "";
    const strokes = this.#keys?.withdraw() ?? [];
    if (strokes.length > 0 || !isExpected) this.#report({ reason, strokes, unsure: 0 });
    this.isHalted = !isExpected;
    this.field.finish();
    queueMicrotask(() => redraw("unasked"));
  }

  /** @param {import("./keys.js").Loss} loss */
  #report(loss) {
    const known = losses.get(this.#id) ?? [];
    if (!known.includes(loss)) {
      if (this.program) Object.assign(this, { program: "", isHalted: true });
      // A request that was under way when typing went off holds older strokes than those taken back then.
      losses.set(this.#id, known.toSpliced(this.#earlierLosses, 0, loss));
      announce("Typing is off.");
    }
    queueMicrotask(() => redraw("unasked"));
  }

  /** @param {Stroke} plain */
  #type(plain) {
    const stroke = (this.isControlHeld && withControl(textOf(plain))) || plain;
    if (this.isControlHeld || !this.program) queueMicrotask(redraw);
    this.isControlHeld = false;
    if (!this.program) {
      const known = losses.get(this.#id) ?? [];
      losses.set(this.#id, [...known, { reason: "", strokes: [stroke], unsure: 0 }]);
      return;
    }
    if (typeof stroke === "object" && "key" in stroke && stroke.key === "Enter") this.#enteredAt = performance.now();
    this.#typedAt = performance.now();
    this.#keys?.send(stroke, this.program);
    this.grid.reveal();
  }
}
