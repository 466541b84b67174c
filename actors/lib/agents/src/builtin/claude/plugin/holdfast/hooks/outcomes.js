/** @type {Outcome} */
export const DONE = { result: "done" };

/** @param {string} reason @returns {Outcome} */
export const refused = (reason) => ({ result: "refused", reason });

/** @param {string} reason @returns {Outcome} */
export const unknown = (reason) => ({ result: "unknown", reason });

/** @param {boolean} wasApproved @returns {Outcome} */
export const lost = (wasApproved) => ({ result: "lost", was_approved: wasApproved });
