const STEP_MS = 10;

/**
 * Waits for a condition, and says whether it came in time.
 * @param {Claude} claude @param {number} milliseconds @param {() => unknown} condition
 */
export async function waitFor(claude, milliseconds, condition) {
  const end = Date.now() + milliseconds;
  while (!condition() && Date.now() < end) await claude.sleep(STEP_MS);
  return Boolean(condition());
}
