// A session's diff, turns and comments, as the service has them. The diff follows the checkout, or says that it is old.

import { address } from "../core/address.js";
import { pathOf } from "../core/api.js";
import { Loaded } from "../core/loading.js";
import { redraw, state } from "../core/state.js";

/** Has the changes on show loaded again, after the user has done something to them. */
export const noteChanged = () => dispatchEvent(new Event("changed"));

/** What changes when a session's turn starts or ends. @param {string} id */
export function turnStateOf(id) {
  const row = state.sessions.get(id);
  return row && [row.status, row.since];
}

/** What a confirmation about a task's files describes. The row's counts of changes are left out: they miss an edit
 * from outside a turn until something reads the checkout, so they can change while no file does.
 * @param {string} id */
export const factsOf = (id) => [turnStateOf(id), state.sessions.get(id)?.git?.base];

/** `all`, a turn's number, or empty for what is new since the last review. */
export const scope = () => address().parameters.get("scope") ?? "";

export class Review {
  /** @type {Loaded<Diff>} */
  diff = new Loaded();
  /** @type {Loaded<Comments>} */
  comments = new Loaded();
  /** @type {Loaded<{ turns: Turn[], remark: string | null }>} */
  turns = new Loaded();
  /** Whether the diff is to be loaded again. */
  isDue = true;
  /** How often that has been asked for. A load that had begun by then may be too old. */
  #reloads = 0;
  /** The row's `since` when the diff was loaded. */
  #since = "";

  /** @param {string} id @param {string} scope */
  constructor(id, scope) {
    this.id = id;
    this.scope = scope;
  }

  /** The version of the files that the user has seen. */
  checkpoint = () => this.diff.value?.checkpoint ?? undefined;

  drafts = () => this.comments.value?.comments.filter((comment) => !comment.sent) ?? [];

  makeDue() {
    this.isDue = true;
    this.#reloads += 1;
  }

  isOutdated() {
    const diff = this.diff.value;
    if (!diff || this.isDue || diff.turn?.running === false) return false;
    // With checkpoints off, a turn's start or end is all that shows a change.
    return diff.checkpoint === null
      ? this.#since !== state.sessions.get(this.id)?.since
      : Boolean(this.comments.value?.outdated);
  }

  /** @param {() => boolean} isAtRest Whether the diff may change, since the user has not begun to go through it. */
  async refresh(isAtRest) {
    const row = state.sessions.get(this.id);
    if (!row) return;
    if (!this.isDue) await this.#loadComments();
    if (this.isDue || (this.isOutdated() && isAtRest())) {
      const reloads = this.#reloads;
      const which =
        this.scope === "all" ? "" : this.scope ? `&turn=${encodeURIComponent(this.scope)}` : "&unreviewed=true";
      // The session is read once its newest message has been in view, which this is not.
      if (!(await this.diff.load(pathOf(row, `diff?keep_unread=true${which}`)))) return;
      await this.#loadComments();
      [this.isDue, this.#since] = [reloads !== this.#reloads, row.since];
      redraw("unasked");
    }
    await this.turns.load(pathOf(row, "turns"));
  }

  #loadComments() {
    const checkpoint = this.checkpoint();
    return this.comments.load(pathOf(this, checkpoint === undefined ? "review" : `review?checkpoint=${checkpoint}`));
  }
}
