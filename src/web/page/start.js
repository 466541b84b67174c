// The screen that starts a task. Its subject is the session to fork, if there is one.

import { defineAct } from "./core/acts.js";
import { address, go, leave, replace, sessionAddress } from "./core/address.js";
import { focus, h, typed } from "./core/dom.js";
import { draft, drafted, draftNames, setDraft } from "./core/drafts.js";
import { barView, screenView } from "./core/frame.js";
import { iconButton } from "./core/icons.js";
import { notify, notifyFailure } from "./core/notices.js";
import { confirm, isSheetOpen } from "./core/sheet.js";
import { redraw, state } from "./core/state.js";
import { attachedView, dropPictures, isUploading, pickButton, pictureIds, takesPictures } from "./pictures.js";
import { chosen, followChoices, keepProject, pickersView, refusesPictures, textField } from "./start/pickers.js";

/** The name of a field's draft. The fields of `start/pickers.js` are those of a start with no fork.
 * @param {string} fork @param {string} field */
const nameOf = (fork, field) => (fork ? `fork ${fork} ${field}` : `start ${field}`);

/** @param {string} fork */
const isFilledIn = (fork) => draftNames(nameOf(fork, "")).some((field) => field !== "project");

/** @param {string} fork */
function clear(fork) {
  dropPictures(nameOf(fork, "pictures"));
  for (const field of draftNames(nameOf(fork, ""))) setDraft(nameOf(fork, field), "");
}

/** @param {string} fork */
const isOnShow = (fork) => address().name === "start" && address().subject === fork && !isSheetOpen();

const starting = defineAct("start", {
  /** @param {{ session: string, name: string, note?: string }} started @param {string} fork */
  done({ session, name, note }, fork) {
    clear(fork);
    const words = note ? `Started ${name}, but ${note}.` : `Started ${name}.`;
    if (!isOnShow(fork)) return notify(words, { label: "Open", run: () => go(sessionAddress(session)) });
    replace(sessionAddress(session));
    if (note) notify(words);
  },
  failed({ message }, fork) {
    if (isOnShow(fork)) return notifyFailure(message);
    const form = fork ? `#${new URLSearchParams({ start: fork })}` : "#start";
    notifyFailure(`The start failed: ${message}`, { label: "Edit", run: () => go(form) });
  },
});

/** @param {string} fork */
function start(fork) {
  const filled = (/** @type {string} */ field) => draft(nameOf(fork, field)).trim() || undefined;
  const [pictures, from] = [nameOf(fork, "pictures"), fork ? { fork } : { ...chosen(), pr: filled("pr") }];
  if (isUploading(pictures)) return notifyFailure("A picture is still on its way. Try again in a moment.");
  if ("folder" in from && !from.folder.trim()) {
    focus("start-folder");
    return notifyFailure("Choose a project, or type a folder.");
  }
  if (!fork) keepProject();
  const prompt = filled("task") && draft(nameOf(fork, "task"));
  starting.run(fork, "start", { ...from, prompt, pictures: pictureIds(pictures), name: filled("name") }, fork);
}

/** @param {string} fork */
function taskView(fork) {
  const [task, pictures] = [nameOf(fork, "task"), nameOf(fork, "pictures")];
  const oninput = typed((text) => {
    setDraft(task, text);
    if (!fork) keepProject();
    redraw();
  });
  const placeholder = fork ? "What should the copy try?" : "What should the agent do?";
  const refusal = !fork && pictureIds(pictures).length > 0 && refusesPictures();
  return h(
    "div",
    { class: "field" },
    h("label", { for: "start-task" }, "Task"),
    h(
      "div",
      { class: "task-box", ...takesPictures(pictures) },
      h("textarea", { id: "start-task", rows: 4, placeholder, ...drafted(task), oninput }),
      h("div", { class: "tray" }, pickButton(pictures), attachedView(pictures)),
    ),
    refusal && h("p", { class: "bad" }, refusal),
  );
}

/** What is seldom needed. While it is folded, its heading says what it holds. @param {string} fork */
function moreView(fork) {
  const [name, pr] = [draft(nameOf(fork, "name")).trim(), draft(nameOf(fork, "pr")).trim()];
  const set = [name, pr && `pull request ${pr}`].filter(Boolean).join(", ");
  return h(
    "details",
    { key: "more" },
    h("summary", {}, fork ? "Name" : "Name and pull request", set && h("span", { class: "quiet clipped" }, set)),
    h(
      "div",
      { class: "pair" },
      textField("start-name", "Name", { placeholder: "From the task’s first words", ...drafted(nameOf(fork, "name")) }),
      !fork &&
        textField("start-pr", "Work on a pull request", {
          placeholder: "Its number or address",
          ...drafted("start pr"),
        }),
    ),
  );
}

/** @param {string} fork */
function askToClear(fork) {
  const run = () => {
    clear(fork);
    redraw();
  };
  const view = () => [h("p", {}, "Its text, pictures and choices are discarded.")];
  confirm({ title: "Clear the form?", label: "Clear", danger: true, view, run, facts: () => starting.isPending(fork) });
}

/** @type {PageScreen} */
export const startScreen = {
  view(fork) {
    const isPending = starting.isPending(fork);
    const original = state.sessions.get(fork) ?? [...state.sessions.values()].find((row) => row.name === fork);
    const about = original
      ? "The copy gets its conversation and its files, in a new worktree. The original stays as it is."
      : state.health && "That session is no longer on the board.";
    const onkeydown = (/** @type {Event} */ event) => {
      if (event instanceof KeyboardEvent && event.key === "Enter" && (event.ctrlKey || event.metaKey)) start(fork);
    };
    // It is no `form`, in which Enter in any field would start the task.
    const fields = h(
      "fieldset",
      { key: fork, class: "form", disabled: isPending, onkeydown },
      fork && h("p", { class: original ? "quiet" : "bad" }, about),
      taskView(fork),
      !fork && pickersView(),
      moreView(fork),
    );
    const title = fork ? `Fork ${original?.name ?? "a session"}` : "Start a task";
    const clearing = isFilledIn(fork) && !isPending && iconButton("trash", "Clear the form", () => askToClear(fork));
    const button = { id: "start-button", type: "button", class: "primary", onclick: () => start(fork) };
    return screenView({
      name: "start",
      label: "Start",
      head: barView(title, isPending && "Starting. You can leave this screen.", clearing),
      body: h("div", { class: "scroll padded" }, fields),
      foot: h(
        "div",
        { class: "buttons" },
        h("button", { type: "button", onclick: () => leave() }, isPending ? "Close" : "Cancel"),
        h("button", { ...button, ...starting.button(fork) }, isPending ? "Starting…" : "Start"),
      ),
    });
  },
  open(fork, signal) {
    if (!fork) followChoices(signal);
    // A phone's keyboard would hide the project and the agent.
    if (matchMedia("(pointer: fine)").matches) focus("start-task");
  },
};
