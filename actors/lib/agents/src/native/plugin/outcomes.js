// What a plugin can say of an order.

/** @type {Outcome} */
export const DONE = { result: "done" };

/** @param {string} reason @returns {Outcome} */
export const refused = (reason) => ({ result: "refused", reason });

/** @param {string} reason @returns {Outcome} */
export const unknown = (reason) => ({ result: "unknown", reason });

/** @param {boolean | undefined} wasApproved @returns {Outcome} */
export const lost = (wasApproved) => ({ result: "lost", was_approved: wasApproved });

/** Why an agent in this state cannot take this prompt, if it cannot. @param {State} state @param {PromptOrder} order */
export function whyNoPrompt({ conversation, status, refusal }, order) {
  if (order.conversation && order.conversation !== conversation) return "it shows another conversation";
  if (status === "waiting") return "it is waiting for an answer in its terminal";
  if (status === "working" && !order.mid_turn) return "it is working";
  if (!order.text.trim() && order.images.length === 0) return "the prompt is empty";
  return refusal;
}
