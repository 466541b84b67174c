// The rest of what is known of a session: its summary, tasks, jobs, tokens and place.

import { defineAct, wordsOf } from "../core/acts.js";
import { call, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { screenView } from "../core/frame.js";
import { Loaded } from "../core/loading.js";
import { notifyFailure } from "../core/notices.js";
import { confirm } from "../core/sheet.js";
import { reportUnsaved } from "./prs.js";

const dismiss = defineAct("dismiss", { done: reportUnsaved });
const integrate = defineAct("integrate");

/** @type {Loaded<{ bytes: number | null }>} */
let memory = new Loaded();

/** @type {SessionScreen} */
export const detailsScreen = {
  open(id, signal) {
    signal.addEventListener("abort", () => {
      memory = new Loaded();
    });
    memory.load(pathOf({ id }, "memory"));
  },
  view(row) {
    const bytes = memory.value?.bytes;
    const body = h(
      "div",
      { class: "scroll padded", tabindex: 0 },
      row.summary && summaryView(row, row.summary),
      group(
        "Tasks",
        row.tasks.map((task) => [task.status.replace("_", " "), task.subject]),
      ),
      group(
        "Jobs",
        row.jobs.map((job) => [job.kind, job.label]),
      ),
      group("Details", [
        ["Title", row.title],
        ["Agent", row.agent?.kind],
        ["Folder", row.cwd],
        ["Checkout", row.checkout],
        ["Ports", row.ports.join(", ")],
        ["Terminal", `${row.stopped ? "none" : row.pane.kind} on ${row.machine}`],
        ["Tokens", row.tokens],
        ["Memory", bytes ? `${Math.round(bytes / 1e6)} MB` : null],
        ["Unverified", row.agent && row.identity.reason],
      ]),
      integrateButton(row),
    );
    return screenView({ name: "details", label: "Details", body });
  },
};

/** @param {string} title @param {Child[][]} facts */
function group(title, facts) {
  const items = facts.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : []));
  return items.length > 0 && h("div", { class: "group" }, h("h3", {}, title), h("dl", { class: "facts" }, items));
}

/** @param {Session} row @param {Summary} summary */
function summaryView(row, { done, side, paused, active, pending }) {
  const open = (/** @type {string} */ item) => {
    const onclick = () => dismiss.run(row.id, pathOf(row, "dismiss"), { item, exact: true });
    const props = { key: item, class: "plain", "aria-label": `Dismiss: ${item}`, ...dismiss.button(row.id), onclick };
    return h("span", {}, `${item} `, h("button", props, "Dismiss"));
  };
  return group("Summary", [
    ["done", done],
    ["side", side],
    ["paused", paused],
    ...active.map((text) => ["under way", open(text)]),
    ...pending.map(({ text, waits_on_you }) => [waits_on_you ? "waits on you" : "pending", open(text)]),
  ]);
}

/** Offers the change to an agent's settings that lets Holdfast steer it. @param {Session} row */
export function integrateButton(row) {
  const path = pathOf(row, "integrate");
  const offer = (/** @type {Worded} */ change) =>
    confirm({
      title: "Change its agent's settings?",
      view: () => [h("pre", { class: "output", tabindex: 0 }, change.message ?? wordsOf(change))],
      label: "Make this change",
      run: () => integrate.run(row.id, path, { dry_run: false }),
    });
  const onclick = () => call(path, { dry_run: true }).then(offer, (failure) => notifyFailure(failure.message));
  return (
    row.can_integrate && h("button", { type: "button", ...integrate.button(row.id), onclick }, "Integrate its agent…")
  );
}
