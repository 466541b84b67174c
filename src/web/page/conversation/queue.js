// Prompts that wait in the queue, as pending bubbles.

import { defineAct } from "../core/acts.js";
import { h } from "../core/dom.js";
import { draft, setDraft } from "../core/drafts.js";
import { notify } from "../core/notices.js";
import { picturesView } from "../pictures.js";

/** @type {Partial<Record<PromptState, string>>} */
const WORDS = { queued: "Queued", typing: "Sending", held: "Held", uncertain: "May not have arrived" };

/** Has the conversation on show look again at once. */
export const noteSteered = () => dispatchEvent(new Event("steered"));

const change = defineAct("queue", {
  done(/** @type {Worded} */ _, /** @type {{ session: string, text: string } | null} */ removed) {
    noteSteered();
    if (!removed) return;
    const name = `reply ${removed.session}`;
    const run = () => setDraft(name, [draft(name), removed.text].filter(Boolean).join("\n\n"));
    notify("Removed from the queue.", { label: "Edit it", run });
  },
});

/** The prompts that have not left the queue. @param {{ queue: QueuedPrompt[] } | null} listed */
export const queueOf = (listed) => listed?.queue.filter(({ state }) => state in WORDS) ?? [];

/** A prompt that is only pictures has a word in their place. @param {string} text @param {string[]} [pictures] */
export const promptContent = (text, pictures) => [
  picturesView(pictures),
  !(pictures?.length && text === "[Image]") && text,
];

/** @param {QueuedPrompt} prompt @param {string} [title] */
export function promptView(prompt, title) {
  const { id, state, session, text } = prompt;
  const needsUser = state === "held" || state === "uncertain";
  const button = (/** @type {string} */ label, /** @type {string} */ verb) => {
    const onclick = () =>
      change.run(id, `queue/${encodeURIComponent(id)}/${verb}`, {}, verb === "cancel" ? { session, text } : null);
    return h("button", { key: verb, class: "plain", ...change.button(id), onclick }, label);
  };
  const reason = prompt.notice ?? prompt.reason;
  return h(
    "div",
    { key: id, class: "prompt" },
    h("div", { class: "message user", tabindex: 0 }, promptContent(text, prompt.pictures)),
    h(
      "div",
      { class: "state" },
      h("p", { class: needsUser && "yellow" }, [title, WORDS[state], reason].filter(Boolean).join(" · ")),
      needsUser && button("Retry", "retry"),
      state !== "typing" && button("Remove", "cancel"),
    ),
  );
}
