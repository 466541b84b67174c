// The open session's queue, and the controls that steer it.

import { act, notify, pathOf } from "./actions.js";
import { call } from "./api.js";
import { h, submitted } from "./dom.js";
import { canAct, isDormant, redraw, state } from "./state.js";

const KEYS = ["Escape", "Up", "Down", "Left", "Right", "Tab", "Enter", "C-u"];

/** @type {QueuedPrompt[]} */
let queue = [];
/** The session whose ending waits for a confirmation. */
let ending = "";

export async function refreshQueue() {
  const hasLeftovers = state.health?.warnings.some((warning) => warning.code.startsWith("queue_"));
  /** @type {{ queue: QueuedPrompt[] }} */
  const listed = state.open?.queued || hasLeftovers ? await call("queue").catch(() => ({ queue })) : { queue: [] };
  const open = listed.queue.filter(({ state }) => !["delivered", "unconfirmed", "cancelled"].includes(state));
  if (JSON.stringify(open) === JSON.stringify(queue)) return;
  queue = open;
  redraw("unasked");
}

/** Whether a prompt of this session waits for this reason. @param {Session} row @param {string} words */
export const isQueueBlockedBy = (row, words) =>
  queue.some(({ session, reason }) => session === row.id && reason?.includes(words));

export async function measureMemory() {
  const row = state.open;
  /** @type {{ bytes: number | null } | null} */
  const measured = row && (await call(`${pathOf(row)}/memory`).catch(() => null));
  state.memory = row && measured && { id: row.id, ...measured };
  redraw("unasked");
}

/** @param {Session} row @param {string} verb @param {object} body */
export const steer = (row, verb, body = {}) =>
  act(row, async () => {
    /** @type {{ message: string }} */
    const { message } = await call(`${pathOf(row)}/${verb}`, body);
    notify(message);
  });

/** @param {QueuedPrompt} prompt @param {string} verb */
async function change(prompt, verb) {
  await call(`queue/${encodeURIComponent(prompt.id)}/${verb}`, {}).then(
    ({ message }) => notify(message),
    (error) => notify(error.message, true),
  );
  refreshQueue();
}

/** The prompts of this session, or with none those whose session has ended. @param {Session | null} row */
export function queueView(row) {
  const prompts = queue.filter(({ session }) => (row ? session === row.id : !state.sessions.has(session)));
  const promptView = (/** @type {QueuedPrompt} */ prompt) => {
    const needsUser = prompt.state === "held" || prompt.state === "uncertain";
    const button = (/** @type {string} */ label, /** @type {string} */ verb) =>
      h("button", { key: verb, class: "small", onclick: () => change(prompt, verb) }, label);
    const reason = [!row && prompt.session_name, prompt.reason].filter(Boolean).join(": ");
    return h(
      "li",
      { key: prompt.id },
      h("span", { class: needsUser ? "label waiting" : "label" }, prompt.state),
      h("div", {}, h("p", { class: "request" }, prompt.text), h("p", { class: "quiet" }, reason)),
      needsUser && button("Retry", "retry"),
      prompt.state !== "typing" && button("Remove", "cancel"),
    );
  };
  return prompts.length > 0 && h("ul", { class: "items queue" }, prompts.map(promptView));
}

/** Drawn under the pane, so that the user sees what a key does. @param {Session} row */
export function keysView(row) {
  const props = { class: "small", "aria-disabled": !canAct(row) };
  const key = (/** @type {string} */ name) =>
    h("button", { ...props, onclick: () => steer(row, "keys", { keys: [name] }) }, name);
  return h(
    "details",
    { class: "keys" },
    h("summary", {}, "Press keys"),
    h(
      "div",
      { class: "options" },
      KEYS.map(key),
      h("button", { ...props, onclick: () => steer(row, "clear-draft") }, "Clear its input box"),
    ),
  );
}

/** @param {Session} row */
export function sessionView(row) {
  const button = (/** @type {string} */ label, /** @type {() => unknown} */ onclick) =>
    h("button", { key: label, type: "button", class: "small", "aria-disabled": !canAct(row), onclick }, label);
  const confirm = (/** @type {string} */ id) => () => {
    ending = id;
    redraw("unasked");
  };
  const rename = submitted((fields, form) =>
    steer(row, "rename", { name: fields.get("name") }).then(() => form.reset()),
  );
  return [
    h(
      "form",
      { class: "options", onsubmit: rename },
      h("input", {
        name: "name",
        required: true,
        maxlength: 64,
        autocomplete: "off",
        placeholder: row.name,
        "aria-label": "New name",
      }),
      h("button", { class: "small" }, "Rename"),
      button(row.pinned ? "Unpin" : "Pin", () => steer(row, "pin", { pinned: !row.pinned })),
      row.status === "idle" && !isDormant(row) && button("Sleep", () => steer(row, "sleep")),
      button("End…", confirm(row.id)),
    ),
    ending === row.id &&
      h(
        "div",
        { class: "options ending" },
        h("p", {}, `This closes the pane of ${row.name}, and ends all that runs there.`),
        button("Keep it", confirm("")),
        button("End it", () => steer(row, "end").then(confirm(""))),
      ),
  ];
}

/** The change that `integrate` would make, until the user agrees. @type {{ id: string, text: string } | null} */
let offered = null;

/** @param {Session} row */
export function integrateView(row) {
  const change = offered?.id === row.id && offered.text;
  const onclick = () =>
    act(row, async () => {
      /** @type {{ message: string }} */
      const { message } = await call(`${pathOf(row)}/integrate`, { dry_run: !change });
      offered = change ? null : { id: row.id, text: message };
      if (change) notify(message);
    });
  const button = h("button", { class: "small", onclick }, change ? "Make this change" : "Integrate its agent…");
  return row.can_integrate && h("div", {}, change && h("div", { class: "preview" }, h("pre", {}, change)), button);
}
