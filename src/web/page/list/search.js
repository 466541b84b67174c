// Searching the list, which the service does as it does for the terminal board.

import { focus, h, typed } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { Loaded, poll } from "../core/loading.js";
import { announce, notifyFailure } from "../core/notices.js";
import { redraw } from "../core/state.js";

/** Rows change while a search is open. */
const REFRESH_MS = 2000;

/** @type {Loaded<Found>} */
let results = new Loaded();
let searchNow = () => {};

export const search = {
  isOpen: false,
  query: "",
  /** Whether pull requests that were removed are shown, and searched. */
  withRemoved: false,
  found: () => results.value,
};

/** @param {AbortSignal} signal */
export function keepSearching(signal) {
  searchNow = poll(REFRESH_MS, signal, async () => {
    if (!search.query.trim()) return;
    const [own, { value, failure }] = [results, results];
    await own.load(`search?${new URLSearchParams({ q: search.query, history: String(search.withRemoved) })}`);
    if (own.failure && !failure) notifyFailure(own.failure);
    if (own.value && own.value !== value) announce(`${own.value.sessions.length} found`);
  });
}

/** @param {string} query */
function setQuery(query) {
  search.query = query;
  if (!query.trim()) results = new Loaded();
  redraw();
  searchNow();
}

export function openSearch() {
  search.isOpen = true;
  redraw();
  focus("search");
}

export function closeSearch() {
  search.isOpen = false;
  setQuery("");
  focus("list");
}

export function toggleRemoved() {
  search.withRemoved = !search.withRemoved;
  setQuery(search.query);
}

export function searchView() {
  const field = { id: "search", type: "search", placeholder: "Sessions and pull requests", "aria-label": "Search" };
  const removed = h("input", { type: "checkbox", checked: search.withRemoved, onchange: toggleRemoved });
  return h(
    "div",
    { key: "search", class: "bar searching", role: "search" },
    h("input", { ...field, maxlength: 120, autocomplete: "off", value: search.query, oninput: typed(setQuery) }),
    iconButton("close", "Close the search", closeSearch),
    h("label", { class: "tick quiet" }, removed, "Removed pull requests too"),
  );
}
