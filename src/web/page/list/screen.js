// The list of sessions.

import { go } from "../core/address.js";
import { h } from "../core/dom.js";
import { markView, screenView } from "../core/frame.js";
import { icon, iconButton } from "../core/icons.js";
import { openMenu } from "../core/sheet.js";
import { ordered, redraw, state } from "../core/state.js";
import { lasting } from "../core/storage.js";
import { showKeys } from "../keys.js";
import { pushItem } from "../push.js";
import { alertsView, watchLeftovers } from "./alerts.js";
import { markAllRead, rowView } from "./row.js";
import { keepSearching, openSearch, search, searchView } from "./search.js";

const isByProject = () => lasting.get("group") === "project";

export function toggleGroup() {
  lasting.set("group", isByProject() ? "" : "project");
  redraw();
}

const showMenu = () =>
  openMenu("Holdfast", () => [
    { icon: "history", label: "History", run: () => go("#history") },
    { icon: "chart", label: "Usage and limits", run: () => go("#usage") },
    { icon: "folder", label: isByProject() ? "Group by urgency" : "Group by project", run: toggleGroup },
    { icon: "check", label: "Mark all read", run: markAllRead },
    pushItem(),
    matchMedia("(pointer: fine)").matches && { icon: "keyboard", label: "Keys", run: showKeys },
  ]);

/** @type {PageScreen} */
export const listScreen = {
  open(_, signal) {
    keepSearching(signal);
    watchLeftovers(signal);
  },
  view() {
    const bar = h(
      "div",
      { class: "bar" },
      h("h1", {}, "Holdfast"),
      iconButton("search", "Search", openSearch),
      iconButton("menu", "Menu", showMenu),
      countsView(),
    );
    // Headings and rows are siblings, so that a row that changes its group stays the same element.
    const rows = [...groups()].flatMap(([name, members]) => [
      headingView(name, members),
      ...members.map((row) => rowView(row, isByProject())),
    ]);
    const body = h("div", { id: "list", class: "scroll", tabindex: -1 }, alertsView(), emptyView(rows.length), rows);
    const foot = h("a", { class: "button primary", href: "#start" }, icon("plus"), "Start a task");
    return screenView({ name: "list", label: "Sessions", head: search.isOpen ? searchView() : bar, body, foot });
  },
};

function countsView() {
  const tallies = Map.groupBy(
    [...state.sessions.values()].map((row) => row.tally).sort((a, b) => a.rank - b.rank),
    (tally) => tally.rank,
  );
  const counts = [...tallies.values()].map(
    ([first, ...others]) =>
      first && h("li", {}, markView(first), ` ${others.length + 1} ${others.length > 0 ? first.words : first.word}`),
  );
  return counts.length > 0 && h("ul", { class: "counts" }, counts);
}

/** @param {string} name @param {Session[]} members */
function headingView(name, members) {
  const isToReview = !isByProject() && members[0]?.band === "review" && members[0].group.heading === name;
  return h(
    "div",
    { key: name, class: "group-heading" },
    h("h2", { class: "clipped" }, name, " ", h("span", { class: "quiet" }, String(members.length))),
    isToReview &&
      members.some((row) => row.unread) &&
      h("button", { class: "plain", onclick: markAllRead }, "Mark all read"),
  );
}

function groups() {
  const found = search.found();
  const rows = found?.sessions.flatMap((id) => state.sessions.get(id) ?? []) ?? ordered();
  /** @type {Map<string, Session[]>} */
  const groups = new Map(!found && rows.some((row) => row.pinned) ? [["Pinned", []]] : []);
  const paths = Map.groupBy(new Map(rows.map((row) => [row.project_path, row])).values(), (row) => row.project);
  for (const row of rows) {
    // Two projects may have the same name.
    const project = (paths.get(row.project)?.length === 1 ? row.project : row.project_path) || "No project";
    const name = found ? "Matches" : row.pinned ? "Pinned" : isByProject() ? project : row.group.heading;
    if (!groups.get(name)?.push(row)) groups.set(name, [row]);
  }
  return groups;
}

/** @param {number} rows */
function emptyView(rows) {
  if (rows > 0) return null;
  if (!state.health) return h("p", { class: "empty" }, "Connecting…");
  if (search.found()) {
    const elsewhere = `#${new URLSearchParams({ history: search.query })}`;
    return h("div", { class: "empty" }, h("p", {}, "Nothing matches."), h("a", { href: elsewhere }, "Search History"));
  }
  const none = "No agents are running. Start a task here, or run an agent in any terminal and it will appear.";
  return h("p", { class: "empty" }, state.health.stale ? "Sessions appear here once the service is watching." : none);
}
