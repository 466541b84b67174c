// Keeps a conversation at its newest message, until the user scrolls up.

import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { redraw } from "../core/state.js";

/** This near the end counts as being there. */
const NEAR_PX = 24;

export class Follower {
  isFollowing = true;
  /** Whether something has been said since the user scrolled up. */
  hasNews = false;
  /** @type {HTMLElement | null} */
  #scroller = null;
  #lastTop = 0;

  /** Follows the view once it has been drawn. @param {AbortSignal} signal */
  start(signal) {
    const scroller = document.getElementById("conversation");
    if (!scroller?.firstElementChild) return;
    this.#scroller = scroller;
    const sizes = new ResizeObserver(() => this.#follow());
    sizes.observe(scroller);
    sizes.observe(scroller.firstElementChild);
    // Content that shrinks moves the view up, which must not pass for the user's own scrolling.
    let heights = "";
    const followResize = () => {
      const now = `${scroller.scrollHeight} ${scroller.clientHeight}`;
      if (now !== heights) this.#follow();
      heights = now;
    };
    addEventListener("drawn", followResize, { signal });
    signal.addEventListener("abort", () => sizes.disconnect());
    scroller.addEventListener("scroll", () => this.#noteScroll(scroller), { signal, passive: true });
    // A tool call that is opened is read from its start.
    scroller.addEventListener("click", (event) => this.#noteClick(event), { signal });
  }

  #follow() {
    if (!this.isFollowing || !this.#scroller) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#lastTop = this.#scroller.scrollTop;
  }

  /** Content that grows leaves the end behind too, so only a move upwards stops the following.
   * @param {HTMLElement} scroller */
  #noteScroll(scroller) {
    const hasMovedUp = scroller.scrollTop < this.#lastTop;
    this.#lastTop = scroller.scrollTop;
    if (this.isAtEnd()) this.#set(true);
    else if (hasMovedUp) this.#set(false);
  }

  /** @param {Event} event */
  #noteClick({ target }) {
    if (!(target instanceof Element && target.closest("summary"))) return;
    this.isFollowing = false;
    requestAnimationFrame(() => {
      this.isFollowing = this.isAtEnd();
      redraw();
    });
  }

  /** @param {boolean} isFollowing */
  #set(isFollowing) {
    if (isFollowing === this.isFollowing) return;
    [this.isFollowing, this.hasNews] = [isFollowing, false];
    redraw();
  }

  isAtEnd() {
    const scroller = this.#scroller;
    return scroller !== null && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight <= NEAR_PX;
  }

  /** Goes to the newest message, and stays there. */
  jump = () => {
    this.#set(true);
    this.#follow();
  };

  /** Makes a change above what is in view, and leaves that where it is. @param {() => void} change */
  keepingPlace = (change) => {
    const scroller = this.#scroller;
    const fromEnd = scroller ? scroller.scrollHeight - scroller.scrollTop : 0;
    change();
    if (scroller) scroller.scrollTop = scroller.scrollHeight - fromEnd;
  };

  /** @param {(Child | Child[])[]} content */
  view(...content) {
    const label = this.hasNews ? "New messages" : "Newest message";
    const jump = h(
      "button",
      { class: this.hasNews && "primary", "aria-label": label, onclick: this.jump },
      this.hasNews && label,
      icon("down"),
    );
    return h(
      "div",
      { id: "conversation", class: "scroll", tabindex: 0 },
      h("div", { class: "thread" }, ...content),
      h("div", { class: "jump" }, !this.isFollowing && jump),
    );
  }
}
