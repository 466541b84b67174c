// Waiting in a plugin, which has only its agent's own timer.

const STEP_MS = 10;

/**
 * Waits for a condition, and says whether it came in time.
 * @param {Pick<Host, "sleep">} timer @param {number} milliseconds @param {() => unknown} condition
 */
export async function waitFor(timer, milliseconds, condition) {
  const end = Date.now() + milliseconds;
  while (!condition() && Date.now() < end) await timer.sleep(STEP_MS);
  return Boolean(condition());
}
