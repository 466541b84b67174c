// The service's clock, which ages are counted on whatever a phone's says.

let offsetMs = 0;

/** @param {string} now */
export function setServiceTime(now) {
  offsetMs = Date.parse(now) - Date.now();
}

export const serviceNow = () => Date.now() + offsetMs;

/** @param {string} since */
export const elapsedMs = (since) => serviceNow() - Date.parse(since);

/** @param {string} since */
export const age = (since) => span(elapsedMs(since));

/** In its largest unit, and no finer than a minute, so that the page is still while the board is.
 * @param {number} milliseconds */
export function span(milliseconds) {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return "<1m";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
