// Pictures that go with a prompt. Each box keeps its own under a name, such as `pictures SESSION`, in the drafts.
//
// The browser keeps a picture until its prompt has been sent, and uploads it whenever the server may lack it. The same
// bytes always get the same id, so an upload is safe to repeat.

import { address } from "./core/address.js";
import { call, Failure } from "./core/api.js";
import { h } from "./core/dom.js";
import { draft, setDraft } from "./core/drafts.js";
import { iconButton } from "./core/icons.js";
import { notifyFailure } from "./core/notices.js";
import { redraw, state } from "./core/state.js";
import { randomId } from "./core/storage.js";
import { pause } from "./core/time.js";
import { fitted } from "./pictures/fitting.js";
import { fetchPicture, remember, thumbnail } from "./pictures/stored.js";
import { unsent } from "./pictures/unsent.js";

/** The service's limit for one prompt. */
const MAX_PICTURES = 10;
/** The service keeps an upload for a day. */
const UPLOAD_LASTS_MS = 12 * 3600_000;
const RETRY_MS = 2000;

/** `key` names its bytes in this browser. It has an `id` once it has been uploaded.
 * @typedef {{ key: string, id?: string }} Attached */

/** What this tab has of each picture, by key.
 * @type {Map<string, { blob?: Blob, url?: string, uploadedAt?: number, isBusy?: boolean }>} */
const held = new Map();
/** The box of each file that is still being read. @type {Map<File, string>} */
const reading = new Map();

/** @param {string} name @returns {Attached[]} */
const attached = (name) => JSON.parse(draft(name) || "[]");

/** @param {string} name @param {Attached[]} all */
const setAttached = (name, all) => setDraft(name, all.length > 0 ? JSON.stringify(all) : "");

/** @param {string} name */
const beingRead = (name) => [...reading.values()].filter((box) => box === name);

/** @param {Attached} picture */
const isUploaded = ({ key, id }) => Boolean(id) && Date.now() - (held.get(key)?.uploadedAt ?? 0) < UPLOAD_LASTS_MS;

/** The ids of the box's pictures. @param {string} name */
export const pictureIds = (name) => attached(name).flatMap(({ id }) => id ?? []);

/** Whether one of them has not reached the server, so that the prompt must wait. @param {string} name */
export const isUploading = (name) => beingRead(name).length > 0 || !attached(name).every(isUploaded);

/** @param {string} name @param {(picture: Attached) => boolean} goes */
function remove(name, goes) {
  const all = attached(name);
  const left = all.filter((picture) => !goes(picture));
  setAttached(name, left);
  for (const { key } of all.filter(goes)) {
    URL.revokeObjectURL(held.get(key)?.url ?? "");
    held.delete(key);
    unsent.delete(key);
  }
}

/** Drops pictures that have been sent, or with no ids, all of the box's. @param {string} name @param {string[]} [ids] */
export const dropPictures = (name, ids) => remove(name, ({ id }) => !ids || ids.includes(id ?? ""));

/** Has this tab show the picture, and the server store it. @param {string} name @param {Attached} picture */
async function upload(name, { key, id }) {
  const own = held.get(key) ?? {};
  if (own.isBusy || (own.blob && state.link !== "live")) return;
  held.set(key, Object.assign(own, { isBusy: true }));
  try {
    own.blob ??= (await unsent.get(key)) ?? (id ? await fetchPicture(id, "") : undefined);
    if (!own.blob) throw new Failure("not_found", "this browser did not keep it");
    own.url ??= URL.createObjectURL(own.blob);
    redraw("unasked");
    /** @type {{ id: string }} */
    const stored = await call("pictures", own.blob);
    remember(stored.id, own.blob);
    own.uploadedAt = Date.now();
    const updated = attached(name).map((one) => (one.key === key ? { key, id: stored.id } : one));
    setAttached(name, updated);
  } catch (failure) {
    if (failure instanceof Failure && ["usage", "not_found", "refused"].includes(failure.kind)) {
      remove(name, (one) => one.key === key);
      notifyFailure(`A picture could not be attached: ${failure.message}`);
    } else await pause(RETRY_MS);
  }
  own.isBusy = false;
  redraw("unasked");
}

/** @param {string} name @param {File[]} files */
async function attach(name, files) {
  const room = Math.max(0, MAX_PICTURES - attached(name).length - beingRead(name).length);
  const taken = files.slice(0, room);
  for (const file of taken) reading.set(file, name);
  redraw();
  if (files.length > room) notifyFailure(`A message has at most ${MAX_PICTURES} pictures.`);
  // One at a time, since a phone has little memory for photos.
  for (const file of taken) {
    const [key, blob] = [randomId(), await fitted(file).catch(() => null)];
    if (blob) {
      await unsent.set(key, blob);
      held.set(key, { blob, url: URL.createObjectURL(blob) });
      setAttached(name, [...attached(name), { key }]);
    } else notifyFailure(`This browser cannot read “${file.name}” as a picture. Use a PNG, JPEG, GIF or WebP.`);
    reading.delete(file);
    redraw();
  }
}

/** The `onpaste` and `ondrop` of the box's field. @param {string} name @returns {Props} */
export function takesPictures(name) {
  const take = (/** @type {Event} */ event, /** @type {DataTransfer | null} */ data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    attach(name, [...data.files]);
  };
  return {
    onpaste(event) {
      const data = event instanceof ClipboardEvent ? event.clipboardData : null;
      // An office program adds a picture of the text that was copied.
      if (!["text/plain", "text/html"].every((type) => data?.types.includes(type))) take(event, data);
    },
    ondragover(event) {
      if (event instanceof DragEvent && event.dataTransfer?.types.includes("Files")) event.preventDefault();
    },
    ondrop: (event) => take(event, event instanceof DragEvent ? event.dataTransfer : null),
  };
}

// It stays in the page, since a phone forgets a field that is redrawn while its photos are being chosen.
const picker = document.body.appendChild(document.createElement("input"));
Object.assign(picker, { id: "picture-picker", type: "file", accept: "image/*", multiple: true, hidden: true });

/** The round button that picks one. @param {string} name @returns {Child} */
export const pickButton = (name) =>
  iconButton("picture", "Add a picture", () => {
    picker.value = "";
    picker.onchange = () => attach(name, [...(picker.files ?? [])]);
    picker.click();
  });

/** The box's thumbnails, each of which can be removed. @param {string} name @returns {Child} */
export function attachedView(name) {
  const itemView = (/** @type {Attached} */ picture, /** @type {number} */ place) => {
    const [url, isDone] = [held.get(picture.key)?.url, isUploaded(picture)];
    if (!isDone) upload(name, picture);
    const drop = () => {
      remove(name, ({ key }) => key === picture.key);
      redraw();
    };
    return h(
      "li",
      { key: picture.key, "aria-busy": !isDone },
      url && thumbnail(url, `Picture ${place + 1}`),
      iconButton("close", `Remove picture ${place + 1}`, drop, { class: "round remove" }),
    );
  };
  const items = [...attached(name).map(itemView), ...beingRead(name).map(() => h("li", { "aria-busy": true }))];
  return items.length > 0 && h("ul", { key: "attached", class: "attached", "aria-label": "Pictures" }, items);
}

/** The pictures of a message or of a queued prompt. Its caller caches the view, so it must not depend on a redraw.
 * @param {string[] | undefined} ids @returns {Child} */
export function picturesView(ids, session = address().name === "session" ? address().subject : "") {
  const one = (/** @type {string} */ id, /** @type {number} */ place) => {
    const data = { "data-id": id, "data-session": session, "data-label": `Picture ${place + 1}` };
    return h("stored-picture", { key: `${place} ${id}`, unmanaged: true, ...data });
  };
  return ids?.length ? h("div", { key: "pictures", class: "pictures" }, ids.map(one)) : null;
}
