// The list of sessions, and the tools above it.

import { markAllRead, markRead, open, setQuery, toggleGroup, toggleHistory } from "./actions.js";
import { askView } from "./ask.js";
import { h, typed } from "./dom.js";
import { cutOffView, pastView, togglePast } from "./past.js";
import { prLink, recordsOf } from "./prs.js";
import { age, BANDS, bandOf, draft, ordered, state, statusOf } from "./state.js";
import { queueView } from "./steering.js";
import { toggleUsage, usageView } from "./usage.js";
import { startView, toggleStart } from "./work.js";

/** A longer ask is answered from the detail, so that nobody approves what they could not read. */
const MAX_ASK_CHARS = 320;
const MAX_ASK_LINES = 5;
/** The detail has them all. */
const MAX_LINKS = 3;

export function listView() {
  const field = {
    id: "search",
    type: "search",
    placeholder: "Search",
    "aria-label": "Search sessions and pull requests",
  };
  const tools = h(
    "div",
    { class: "tools", role: "search" },
    h("input", { ...field, maxlength: 120, autocomplete: "off", value: state.query, oninput: typed(setQuery) }),
    (state.history || (state.query && !state.isPast)) &&
      h(
        "button",
        { "aria-pressed": state.history, title: "Show or hide removed pull requests", onclick: toggleHistory },
        "Removed PRs",
      ),
    h("button", { "aria-pressed": state.isPast, title: "Old conversations", onclick: togglePast }, "History"),
    h("button", { "aria-pressed": state.byProject, onclick: toggleGroup }, "By project"),
    h("button", { title: "Tokens by day", onclick: toggleUsage }, "Usage"),
    h("button", { title: "Start an agent on a task", onclick: toggleStart }, "Start"),
  );
  // Headings and rows are siblings, so that a row that changes its group stays the same element.
  const rows = [...groups()].flatMap(([name, members]) => [
    h(
      "h2",
      { key: name },
      name,
      " ",
      h("span", { class: "quiet" }, String(members.length)),
      name === "To review" && h("button", { class: "small", onclick: markAllRead }, "Mark all read"),
    ),
    ...members.map(keptRowView),
  ]);
  const list = h(
    "div",
    { id: "list", tabindex: -1 },
    startView(),
    usageView(),
    cutOffView(),
    queueView(null),
    state.isPast ? pastView() : rows.length > 0 ? rows : emptyView(),
  );
  return h("section", { class: "sessions", "aria-label": "Sessions" }, tools, list);
}

function groups() {
  const rows = state.found?.sessions.flatMap((id) => state.sessions.get(id) ?? []) ?? ordered();
  /** @type {Map<string, Session[]>} */
  const groups = new Map(!state.found && rows.some((row) => row.pinned) ? [["Pinned", []]] : []);
  const paths = Map.groupBy(new Map(rows.map((row) => [row.project_path, row])).values(), (row) => row.project);
  for (const row of rows) {
    const band = row.limit ? "At a usage limit" : BANDS[bandOf(row)].heading;
    // Two projects may have the same name.
    const project = paths.get(row.project)?.length === 1 ? row.project : row.project_path;
    const name = state.found ? "Matches" : row.pinned ? "Pinned" : state.byProject ? project || "No project" : band;
    if (!groups.get(name)?.push(row)) groups.set(name, [row]);
  }
  return groups;
}

function emptyView() {
  const unmatched = `Nothing matches.${state.history ? "" : " Removed PRs adds those that were removed."}`;
  const none =
    "No agents are running. Start one in tmux or any terminal, and it appears here. Start puts one on a task, and History finds earlier work.";
  return state.health && h("p", { class: "empty" }, state.found ? unmatched : none);
}

/** Each row's last view, and what it was made from besides the row. @type {WeakMap<Session, { from: string, view: View }>} */
const kept = new WeakMap();

/** The same view as last time if nothing in it can have changed, which spares drawing it. @param {Session} row */
function keptRowView(row) {
  const from = [age(row.since), state.open?.id === row.id, draft(row.id) !== "", state.byProject, state.history].join();
  const last = kept.get(row);
  const view = last?.from === from && !row.ask && !state.found ? last.view : rowView(row);
  kept.set(row, { from: state.found ? "" : from, view });
  return view;
}

/** @param {Session} row */
function rowView(row) {
  const { mark, word, tone } = statusOf(row);
  const { ask } = row;
  const asked = [ask?.text, ask?.detail].filter(Boolean).join("\n");
  const fits = ask && asked.length <= MAX_ASK_CHARS && asked.split("\n").length <= MAX_ASK_LINES;
  const matches = state.found?.prs.filter((pr) => pr.session === row.id) ?? [];
  const links = (matches.length > 0 ? matches : recordsOf(row)).slice(0, MAX_LINKS);
  const isOpen = state.open?.id === row.id;
  const opener = h(
    "button",
    { id: `row-${row.id}`, class: "opener", "aria-current": isOpen, onclick: () => open(row) },
    h("span", { class: `mark ${tone}`, role: "img", "aria-label": word }, mark),
    h("span", { class: "names" }, h("strong", {}, row.shown_name), " ", h("span", { class: "title" }, row.title)),
    h("span", { class: "facts" }, tags(row), h("time", { datetime: row.since }, age(row.since))),
    !fits && row.headline && h("span", { class: "headline" }, row.headline),
    h(
      "span",
      { class: "project" },
      [!state.byProject && row.project, row.branch, row.context].filter(Boolean).join(" · "),
    ),
  );
  const read = {
    class: "read",
    title: "Mark read",
    "aria-label": `Mark ${row.name} read`,
    onclick: () => markRead(row),
  };
  return h(
    "article",
    { key: row.id, class: `row ${tone}${isOpen ? " open" : ""}`, "aria-label": row.name },
    opener,
    row.unread && h("button", read),
    fits && askView(row, ask, "row"),
    ask && !fits && h("div", { class: "options" }, h("button", { onclick: () => open(row) }, "Read it and answer")),
    links.length > 0 && h("div", { class: "links" }, links.map(prLink)),
  );
}

/** @param {Session} row */
function tags({ id, tasks, jobs, stale, warnings, error, queued, stopped, git_mark, ports }) {
  const done = tasks.filter((task) => task.status === "completed").length;
  return [
    draft(id) && "draft",
    stopped && "stopped",
    git_mark,
    ...ports.map((port) => `:${port}`),
    queued > 0 && `${queued} queued`,
    tasks.length > 0 && `✓ ${done}/${tasks.length}`,
    jobs.length > 0 && `${jobs.length} job${jobs.length > 1 ? "s" : ""}`,
    error && "error",
    warnings.length > 0 && "warning",
    stale && "stale",
  ].map((text) => text && h("span", { class: "tag" }, text));
}
