// Pictures that go with a prompt. Each box keeps its own under a name, such as `pictures SESSION`, in the drafts.

/** The ids of the box's pictures. @param {string} _name @returns {string[]} */
export const pictureIds = (_name) => [];

/** Whether one of them has not reached the server, so that the prompt must wait. @param {string} _name */
export const isUploading = (_name) => false;

/** Drops pictures that have been sent. @param {string} _name @param {string[]} _ids */
export function dropPictures(_name, _ids) {}

/** The `onpaste` and `ondrop` of the box's field. @param {string} _name @returns {Props} */
export const takesPictures = (_name) => ({});

/** The round button that picks one. @param {string} _name @returns {Child} */
export const pickButton = (_name) => null;

/** The box's thumbnails, each of which can be removed. @param {string} _name @returns {Child} */
export const attachedView = (_name) => null;

/** The pictures of a message or of a queued prompt. Its caller caches the view, so it must not depend on a redraw.
 * @param {string[] | undefined} _ids @returns {Child} */
export const picturesView = (_ids) => null;
