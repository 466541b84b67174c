// Keeps a tap from landing on something that slid under the finger after the eye had chosen.

/** Longer than it takes to see a change and hold a finger back. */
const SETTLE_MS = 700;
/** A shift this small leaves the same control under the finger. */
const SLACK_PX = 8;
const CONTROLS = "button, a, label, summary";
const DECISIVE = ".ask button, .ask label, .decisive, .send, .stop, .action";

/** @type {WeakMap<Element, number>} */
const movedAt = new WeakMap();
/** When each button that starts an act was last tapped. @type {WeakMap<Element, number>} */
const actedAt = new WeakMap();
let pressedAt = 0;

/** Where each control is that is in sight. What is `data-harmless` is passed over, since it may hold thousands,
 * but for what is `decisive` in it. */
function look() {
  /** @type {Map<Element, { x: number, y: number }>} */
  const seen = new Map();
  const visit = (/** @type {Element} */ element) => {
    if (element.hasAttribute("data-harmless")) return [...element.getElementsByClassName("decisive")].forEach(visit);
    if (!element.matches(CONTROLS)) return [...element.children].forEach(visit);
    const { x, y, bottom, height } = element.getBoundingClientRect();
    if (height > 0 && bottom > 0 && y < innerHeight && getComputedStyle(element).visibility !== "hidden") {
      seen.set(element, { x, y });
    }
  };
  visit(document.querySelector("dialog[open]") ?? document.body);
  return seen;
}

/** Makes a change, and notes each control that it uncovers, moves or adds. The user expects what they have asked for
 * to move things, but the second half of a double tap must still not answer an ask or confirm anything.
 * @param {() => void} change */
export function noteMoves(change, wasAsked = false) {
  const before = look();
  change();
  for (const [control, { x, y }] of look()) {
    const was = before.get(control);
    const hasMoved = !was || Math.hypot(was.x - x, was.y - y) > SLACK_PX;
    if (hasMoved && (!wasAsked || control.matches(DECISIVE))) movedAt.set(control, performance.now());
  }
}

/** @param {() => void} onRefusal */
export function guardTaps(onRefusal) {
  const press = () => {
    pressedAt = performance.now();
  };
  const click = (/** @type {MouseEvent} */ event) => {
    // A key acts on what has the focus, wherever that has moved to.
    if (event.detail === 0 || !(event.target instanceof Element)) return;
    const control = event.target.closest(CONTROLS);
    const moved = control && movedAt.get(control);
    // A screen reader's click may come with no press.
    const aimedAt = pressedAt || performance.now();
    pressedAt = 0;
    const isRecent = (/** @type {number | null | undefined} */ at) => Boolean(at && aimedAt - at <= SETTLE_MS);
    // A quick act is over before the second half of a double tap, which would do it again.
    const isRepeat = isRecent(control && actedAt.get(control));
    if (!isRepeat && !isRecent(moved)) {
      if (control?.matches("[aria-busy][aria-disabled=false]")) actedAt.set(control, performance.now());
      return;
    }
    event.preventDefault();
    event.stopPropagation();
    if (!isRepeat) onRefusal();
  };
  addEventListener("pointerdown", press, true);
  addEventListener("pointercancel", () => {
    pressedAt = 0;
  });
  addEventListener("click", click, true);
}
