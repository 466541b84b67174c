// One session in the list.

import { askView, isShort } from "../conversation/ask.js";
import { defineAct } from "../core/acts.js";
import { go, sessionAddress } from "../core/address.js";
import { pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { draft } from "../core/drafts.js";
import { count } from "../core/state.js";
import { age } from "../core/time.js";
import { openRow } from "../session/finding.js";
import { prLink } from "../session/prs.js";
import { search } from "./search.js";

/** The session's own screen has them all. */
const MAX_LINKS = 3;

const read = defineAct("read", { done() {} });

export const markAllRead = () => read.run("", "read");

/** A shell has no conversation. @param {Session} row */
export const openSession = (row) => go(sessionAddress(row.id, row.agent || row.stopped ? {} : { view: "terminal" }));

/** Each row's last view, and what it was made from besides the row. @type {WeakMap<Session, { from: string, view: View }>} */
const kept = new WeakMap();

/** The same view as last time if nothing in it can have changed, which spares drawing it.
 * @param {Session} row @param {boolean} isByProject */
export function rowView(row, isByProject) {
  if (row.ask || search.found()) return build(row, isByProject);
  const from = [age(row.since), openRow()?.id === row.id, hasDraft(row), isByProject, search.withRemoved].join();
  const last = kept.get(row);
  const view = last?.from === from ? last.view : build(row, isByProject);
  kept.set(row, { from, view });
  return view;
}

/** @param {Session} row */
const hasDraft = (row) => draft(`reply ${row.id}`) !== "";

/** @param {Session} row @param {boolean} isByProject */
function build(row, isByProject) {
  const { ask, badge } = row;
  const asked = [ask?.text, ask?.detail].filter(Boolean).join("\n");
  const fits = ask && !row.plan && isShort(asked);
  const matches = search.found()?.prs.filter((pr) => pr.session === row.id) ?? [];
  const records = [...row.prs, ...(search.withRemoved ? (row.pr_history ?? []) : [])];
  const links = (matches.length > 0 ? matches : records).slice(0, MAX_LINKS);
  const isOpen = openRow()?.id === row.id;
  const place = [!isByProject && row.project, row.branch, row.context].filter(Boolean).join(" · ");
  const opener = h(
    "button",
    { id: `row-${row.id}`, class: "opener", "aria-current": isOpen, onclick: () => openSession(row) },
    h("span", { class: `mark ${badge.colour}`, role: "img", "aria-label": badge.word }, badge.mark),
    h("span", { class: "clipped" }, h("strong", {}, row.shown_name), " ", h("span", { class: "title" }, row.title)),
    h("time", { datetime: row.since }, age(row.since)),
    !fits && row.headline && h("span", { class: row.error ? "headline bad" : "headline" }, row.headline),
    h("span", { class: "place" }, h("span", { class: "clipped project" }, place), tags(row)),
  );
  const dot = { class: "read", title: "Mark read", "aria-label": `Mark ${row.name} read` };
  return h(
    "article",
    { key: row.id, class: `row ${row.band}${isOpen ? " open" : ""}`, "aria-label": row.name },
    opener,
    row.unread && h("button", { ...dot, onclick: () => read.run(row.id, pathOf(row, "read")) }),
    fits && askView(row, ask, "row"),
    ask &&
      !fits &&
      h("div", { class: "buttons" }, h("button", { onclick: () => openSession(row) }, "Read it and answer")),
    links.length > 0 && h("div", { class: "links" }, links.map(prLink)),
  );
}

/** @param {Session} row */
function tags(row) {
  const { tasks, jobs, stale, warnings, queued, stopped, git_mark, ports } = row;
  const done = tasks.filter((task) => task.status === "completed").length;
  return [
    hasDraft(row) && "draft",
    stopped && "stopped",
    git_mark,
    queued > 0 && `${queued} queued`,
    warnings.length > 0 && "warning",
    stale && "stale",
    tasks.length > 0 && `✓ ${done}/${tasks.length}`,
    jobs.length > 0 && count(jobs.length, "job"),
    ...ports.map((port) => `:${port}`),
  ].map((text) => text && h("span", { class: "tag" }, text));
}
