// Where and with what a task starts: the project, the agent and the base, out of what the service offers.

import { h, typed } from "../core/dom.js";
import { draft, setDraft } from "../core/drafts.js";
import { Loaded } from "../core/loading.js";
import { redraw } from "../core/state.js";

/** The project that stands for a folder which is typed. A project's own folder starts with `/` or `~`. */
const TYPED = "typed";
/** A typed folder is looked up once the typing has paused for this long. */
const TYPING_MS = 400;

/** @type {Loaded<Choices>} */
const choices = new Loaded();
/** The folder that `choices` is about. @type {string | null} */
let answered = null;
let typingTimer = 0;

/** With no list to choose from, the folder is typed. */
const project = () =>
  draft("start project") || choices.value?.projects[0]?.folder || (choices.value || choices.failure ? TYPED : "");

const folder = () => (project() === TYPED ? draft("start folder") : project());

/** What is known of the folder that is chosen now. */
const offered = () => (answered === folder() ? choices.value : null);

const hasPr = () => draft("start pr").trim() !== "";
const canHaveWorktree = () => !offered()?.folder || Boolean(offered()?.bases);
const hasWorktree = () => hasPr() || (canHaveWorktree() && draft("start worktree") !== "no");
const agent = () => draft("start agent") || choices.value?.agent || "";

/** The fields of a start, as the pickers show them. */
export const chosen = () => ({
  folder: folder(),
  agent: agent() || undefined,
  worktree: hasWorktree(),
  base: (hasWorktree() && !hasPr() && draft("start base")) || undefined,
});

/** Keeps a task with the project that it was written for, though another becomes the most recent. */
export function keepProject() {
  if (folder() !== "") setDraft("start project", project());
}

/** Why the chosen agent cannot be given pictures, if it cannot. */
export function refusesPictures() {
  const found = choices.value?.agents.find(({ kind }) => kind === agent());
  return (
    found && !found.takes_pictures && `${found.name} cannot be sent pictures. Choose another agent, or remove them.`
  );
}

async function load() {
  const asked = draft("start project") ? folder() : "";
  if (!(await choices.load(`choices?${new URLSearchParams({ folder: asked })}`))) return;
  // With no folder, the service answers for the most recent project.
  answered = asked.trim() ? asked : (choices.value?.projects[0]?.folder ?? "");
  redraw("unasked");
  // The form may have been kept with a project that was the most recent until this answer.
  if (asked === "" && folder().trim() !== "" && !offered()) load();
}

/** Loads what is offered now, and whenever the page is back in view or in touch. @param {AbortSignal} signal */
export function followChoices(signal) {
  addEventListener("watched", load, { signal });
  load();
}

/** A base means something only in its own repository. @param {string} field @param {number} waitMs */
const folderChanged = (field, waitMs) =>
  typed((text) => {
    setDraft(field, text);
    setDraft("start base", "");
    keepProject();
    clearTimeout(typingTimer);
    typingTimer = setTimeout(load, waitMs);
    redraw();
  });

/** A field for a name or a path, which a phone must not correct. @param {string} id @param {string} label @param {Props} props */
export function textField(id, label, props) {
  const literal = { autocapitalize: "none", autocomplete: "off", autocorrect: "off", spellcheck: "false" };
  return h(
    "label",
    { key: id, class: "field", "data-harmless": true },
    label,
    h("input", { id, type: "text", ...literal, ...props }),
  );
}

/** @param {string} value @param {string} label */
const option = (value, label = value) => h("option", { key: value, value }, label);

/** @param {string} label @param {View[]} options */
const group = (label, options) => options.length > 0 && h("optgroup", { key: label, label }, options);

/** @param {Child} view @param {string} value @returns {boolean} */
const holds = (view, value) =>
  typeof view === "object" &&
  view !== null &&
  (view.props.value === value || view.children.some((it) => holds(it, value)));

/** A list to choose from. What was chosen stays in it, though it is no longer offered.
 * @param {string} field @param {string} label @param {string} value @param {Child[]} options @param {Props} props */
function picker(field, label, value, options, props = {}) {
  const onchange = typed((text) => {
    setDraft(`start ${field}`, text);
    keepProject();
    redraw();
  });
  const unknown = !options.some((one) => holds(one, value)) && option(value, value || "Loading…");
  const list = h("select", { id: `start-${field}`, value, onchange, ...props }, unknown, options);
  return h("label", { key: field, class: "field", "data-harmless": true }, label, list);
}

function projectView() {
  const projects = choices.value?.projects.map((one) => option(one.folder, `${one.name}  ·  ${one.folder}`)) ?? [];
  const onchange = folderChanged("start project", 0);
  const isMissing = offered() && !offered()?.folder && folder().trim() !== "";
  const props = { value: draft("start folder"), oninput: folderChanged("start folder", TYPING_MS) };
  return [
    (projects.length > 0 || project() !== TYPED) &&
      picker("project", "Project", project(), [...projects, option(TYPED, "Another folder…")], { onchange }),
    project() === TYPED && textField("start-folder", "Folder", { placeholder: "~/code/api", ...props }),
    isMissing && h("p", { key: "missing", class: "bad remark", role: "status" }, "There is no such folder."),
  ];
}

function agentView() {
  const agents = choices.value?.agents.map(({ kind, name }) => option(kind, name));
  if (agents?.length === 0) return h("p", { key: "none", class: "bad" }, "No agent is installed on this machine.");
  const usual = !agent() && (agents || choices.failure) && option("", "The usual one");
  const unknown = !agents && choices.failure && h("option", { key: "unknown", disabled: true }, "Agents not loaded");
  return picker("agent", "Agent", agent(), [usual || null, unknown, ...(agents ?? [])]);
}

function baseView() {
  const bases = offered()?.bases;
  const tasks = bases?.tasks.map(({ name, branch }) =>
    option(branch, name === branch ? name : `${name}  ·  ${branch}`),
  );
  return picker("base", "Based on", draft("start base"), [
    option("", bases ? `${bases.current} (checked out)` : "What is checked out"),
    !offered() && h("option", { key: "unknown", disabled: true }, choices.failure ? "Branches not loaded" : "Loading…"),
    group("Stack on a task", tasks ?? []),
    group(bases?.cut ? "The most recent branches" : "Branches", bases?.branches.map((name) => option(name)) ?? []),
  ]);
}

function worktreeView() {
  const onchange = () => {
    setDraft("start worktree", hasWorktree() ? "no" : "");
    keepProject();
    redraw();
  };
  const isFixed = hasPr() || !canHaveWorktree();
  const own = hasWorktree() ? "It gets a branch and a folder of its own." : "It works in the folder itself.";
  const fixed = hasPr() ? "It gets the pull request’s branch." : "That takes a git repository with a commit.";
  return h(
    "label",
    { key: "worktree", class: "tick" },
    h("input", { id: "start-worktree", type: "checkbox", checked: hasWorktree(), disabled: isFixed, onchange }),
    h("span", {}, "In a new worktree", h("small", { class: "quiet" }, isFixed ? fixed : own)),
  );
}

const failureView = () =>
  h(
    "div",
    { key: "failure", class: "not-loaded", role: "alert" },
    h("p", {}, `The projects, agents and branches could not be loaded. ${choices.failure}`),
    h("button", { type: "button", onclick: load }, "Try again"),
  );

export const pickersView = () =>
  h(
    "div",
    { key: "pickers", class: "form" },
    choices.failure && failureView(),
    projectView(),
    agentView(),
    worktreeView(),
    hasWorktree() && !hasPr() && offered()?.folder !== null && baseView(),
  );
