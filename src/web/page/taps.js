// Keeps a tap from landing on something that slid under the finger after the eye had chosen.

/** Longer than it takes to see a change and hold a finger back. */
const SETTLE_MS = 700;
/** A shift this small leaves the same control under the finger. */
const SLACK_PX = 8;
const CONTROLS = "button, a, label, summary";

/** @type {WeakMap<Element, number>} */
const movedAt = new WeakMap();
let pressedAt = 0;

/** Makes a change, and notes each of these controls that it moves or adds. @param {() => void} change */
export function noteMoves(change, controls = CONTROLS) {
  const places = () =>
    new Map([...document.querySelectorAll(controls)].map((one) => [one, one.getBoundingClientRect()]));
  const before = places();
  change();
  for (const [control, { x, y }] of places()) {
    const was = before.get(control);
    if (!was || Math.hypot(was.x - x, was.y - y) > SLACK_PX) movedAt.set(control, performance.now());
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
    if (!moved || aimedAt - moved > SETTLE_MS) return;
    event.preventDefault();
    event.stopPropagation();
    onRefusal();
  };
  addEventListener("pointerdown", press, true);
  addEventListener("pointercancel", () => {
    pressedAt = 0;
  });
  addEventListener("click", click, true);
}
