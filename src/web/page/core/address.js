// The address bar. Each screen has an address, and the list is always behind it.
//
//   #session=ID[&view=changes|terminal|prs|details][&...]   #start[=ID]   #history[=WORDS]   #conversation=ID   #usage

/** Well under the 50 entries that a browser keeps, so that the list stays within reach. */
const MAX_TRAIL = 20;

/** @param {string} hash */
function parse(hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const [name = "list", subject = ""] = [...parameters][0] ?? [];
  return { hash, name, subject, view: parameters.get("view") ?? "", parameters };
}

/** What the address names: its first parameter's `name` and value, and for a session the `view`. */
export const address = () => parse(location.hash);

/** @param {string} id @param {Record<string, string>} more */
export const sessionAddress = (id, more = {}) => `#${new URLSearchParams({ session: id, ...more })}`;

/** The addresses that Back leads to, with the list first. @returns {string[]} */
const trail = () => history.state?.trail ?? [];

const moved = () => dispatchEvent(new Event("moved"));

/** Shows another screen. One that is behind this is gone back to, and a step sideways takes this one's place.
 * @param {string} hash */
export function go(hash) {
  const [from, to, place] = [address(), parse(hash), trail().lastIndexOf(hash)];
  if (hash === from.hash) return;
  if (place >= 0) return history.go(place - trail().length);
  const isSideways = from.name === "session" && to.name === "session" && (from.view || from.subject !== to.subject);
  if (isSideways || trail().length >= MAX_TRAIL) return replace(hash);
  history.pushState({ trail: [...trail(), from.hash] }, "", hash);
  moved();
}

/** Shows another screen in this one's place, so that Back does not return here. @param {string} hash */
export function replace(hash) {
  history.replaceState(history.state, "", hash || location.pathname);
  moved();
}

/** Goes back to the screen that this one was opened from, past any other views of sessions. */
export const leave = () => go(trail().findLast((hash) => parse(hash).name !== "session") ?? "");

/** Puts the list behind a screen that was reached by a link. */
export function arrive() {
  const { hash } = location;
  if (hash && !history.state) {
    history.replaceState({ trail: [] }, "", location.pathname);
    history.pushState({ trail: [""] }, "", hash);
  }
  moved();
}

/** Has a plain click on a link within the page keep the trail. @param {MouseEvent} event */
export function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href")?.replace(/^#$/, "") ?? "");
}

/** Takes a token or a pairing code out of the address bar, where anyone could read it. */
export function takeSecret() {
  const { hash } = location;
  if (!/^#(token|pair)=/.test(hash)) return null;
  history.replaceState(null, "", location.pathname);
  return hash;
}
