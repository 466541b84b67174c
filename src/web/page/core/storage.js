// What this browser keeps, for all its tabs and through a reload.

/** What the browser would not store, since the user has turned its storage off or filled it. It lasts as long as
 * the page. @type {Map<string, string>} */
const unstored = new Map();

/** @template T @param {() => T} use @returns {T | null} */
function ifAllowed(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export const lasting = {
  /** @param {string} name */
  get: (name) => unstored.get(name) ?? ifAllowed(() => localStorage.getItem(name)) ?? "",
  /** An empty value removes it. @param {string} name @param {string} value */
  set(name, value) {
    const store = () => (value ? localStorage.setItem(name, value) : localStorage.removeItem(name));
    if (ifAllowed(store) === null) unstored.set(name, value);
    else unstored.delete(name);
  },
  /** The rest of each name that starts with `prefix`. @param {string} prefix */
  names: (prefix) =>
    [...new Set([...unstored.keys(), ...(ifAllowed(() => Object.keys(localStorage)) ?? [])])]
      .filter((name) => name.startsWith(prefix) && lasting.get(name))
      .map((name) => name.slice(prefix.length)),
};

export const randomId = () => crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36) ?? "";
