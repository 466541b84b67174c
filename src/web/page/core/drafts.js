// What the user has typed and not yet sent. Every field of the page keeps its text here, under a name of its own.

import { typed } from "./dom.js";
import { redraw } from "./state.js";
import { lasting } from "./storage.js";

const PREFIX = "draft ";

/** @param {string} name */
export const draft = (name) => lasting.get(PREFIX + name);

/** @param {string} name @param {string} text */
export const setDraft = (name, text) => lasting.set(PREFIX + name, text);

/** The rest of each draft's name that starts with `prefix`. @param {string} prefix */
export const draftNames = (prefix) => lasting.names(PREFIX + prefix);

/** Drops text that has been sent. What was typed while it was on its way stays. @param {string} name @param {string} sent */
export function dropSent(name, sent) {
  if (draft(name).startsWith(sent)) setDraft(name, draft(name).slice(sent.length));
}

/** The properties of a field that holds this draft. @param {string} name @returns {Props} */
export const drafted = (name) => ({
  value: draft(name),
  oninput: typed((text) => {
    setDraft(name, text);
    redraw();
  }),
});
