// What all of a session's screens have at their top: its name and state, its menu, and the tabs.

import { address, sessionAddress } from "../core/address.js";
import { h } from "../core/dom.js";
import { barView, markView } from "../core/frame.js";
import { icon, iconButton } from "../core/icons.js";
import { notify } from "../core/notices.js";
import { hasEnded, isDormant, needsUser, ordered, state } from "../core/state.js";
import { age } from "../core/time.js";
import { openSession } from "../list/row.js";
import { openRow } from "./finding.js";
import { showSessionMenu } from "./menu.js";

/** Opens the next session that needs the user, or with -1 the one before. @param {1 | -1} by */
export function openNext(by = 1) {
  const queue = ordered().filter(needsUser);
  const at = queue.findIndex((row) => row.id === openRow()?.id);
  const next = queue.at(at < 0 ? Math.min(by, 0) : (at + by) % queue.length);
  if (next) openSession(next);
  else notify("Nothing waits for you.");
}

/** @param {Session} row */
export function headingView(row) {
  const others = [...state.sessions.values()].filter((other) => needsUser(other) && other.id !== row.id).length;
  const next = { class: "round counted", title: "The next session that needs you", onclick: () => openNext() };
  const status = hasEnded(row) ? ["ended"] : [markView(row.badge), ` ${row.badge.word} · ${age(row.since)}`];
  return h(
    "div",
    { class: "heading" },
    barView(
      h("span", {}, h("strong", {}, row.shown_name), " ", h("span", { class: "title" }, row.title)),
      h("span", {}, status, ...[row.agent?.kind, row.project].map((fact) => fact && ` · ${fact}`)),
      others > 0 &&
        h("button", { ...next, "aria-label": `Next: ${others} more` }, icon("next"), h("span", {}, String(others))),
      !hasEnded(row) && iconButton("menu", "Session menu", () => showSessionMenu(row.id)),
    ),
    tabsView(row),
  );
}

/** @param {Session} row */
function tabsView(row) {
  /** @param {string} view @param {import("../core/icons.js").Icon} name @param {string} label @param {Child} [tag] */
  const tab = (view, name, label, tag) => {
    const href = sessionAddress(row.id, view ? { view } : {});
    return h("a", { key: label, href, "aria-current": address().view === view && "page" }, icon(name), label, tag);
  };
  const files = row.git?.files ?? 0;
  const news =
    address().view &&
    (row.ask ? h("span", { class: "tag yellow" }, "asks") : row.unread && h("span", { class: "tag green" }, "new"));
  return h(
    "nav",
    { class: "tabs", "aria-label": "Screens of this session" },
    tab("", "chat", "Chat", news),
    row.git && tab("changes", "diff", "Changes", files > 0 && h("span", { class: "tag" }, String(files))),
    !isDormant(row) && row.pane.kind !== "process" && tab("terminal", "terminal", "Terminal"),
  );
}
