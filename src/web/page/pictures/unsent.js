// The bytes of the pictures that have been attached and not yet sent. They are too large for the drafts' storage.

const STORE = "unsent";

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function open() {
  const request = indexedDB.open("pictures", 1);
  request.onupgradeneeded = () => request.result.createObjectStore(STORE);
  return resultOf(request);
}

/** Gives null if the browser's storage is off or full. A picture then lasts as long as the page, or the server has it.
 * @template T @param {(store: IDBObjectStore) => IDBRequest<T>} use */
async function withStore(use) {
  try {
    database ??= open();
    const transaction = (await database).transaction(STORE, "readwrite");
    const request = use(transaction.objectStore(STORE));
    await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    return request.result;
  } catch {
    database = undefined;
    return null;
  }
}

export const unsent = {
  /** Safari stores no `Blob` in a private tab. @param {string} key @param {Blob} blob */
  async set(key, blob) {
    const bytes = await blob.arrayBuffer();
    await withStore((store) => store.put({ bytes, type: blob.type }, key));
  },
  /** @param {string} key */
  async get(key) {
    const kept = await withStore((store) => store.get(key));
    return kept ? new Blob([kept.bytes], { type: kept.type }) : null;
  },
  /** @param {string} key */
  delete: (key) => withStore((store) => store.delete(key)),
};
