// All that the page knows, and the words for it.

/** In the board's order. @type {Record<Band | "shell", { mark: string, word: string, heading: string }>} */
export const BANDS = {
  waiting: { mark: "▲", word: "waiting", heading: "Waiting on you" },
  review: { mark: "◆", word: "to review", heading: "To review" },
  working: { mark: "●", word: "working", heading: "Working" },
  idle: { mark: "○", word: "idle", heading: "Idle" },
  other: { mark: "?", word: "unknown", heading: "Unknown" },
  shell: { mark: "$", word: "shell", heading: "Shells" },
};

/** The browser's storage, which the user may have turned off or filled. @param {() => Storage} storage */
function safeStorage(storage) {
  return {
    /** @param {string} name */
    get(name) {
      try {
        return storage().getItem(name) ?? "";
      } catch {
        return "";
      }
    },
    /** @param {string} name @param {string} value */
    set(name, value) {
      try {
        if (value) storage().setItem(name, value);
        else storage().removeItem(name);
      } catch {
        // The value then lasts as long as the page.
      }
    },
  };
}

export const lasting = safeStorage(() => localStorage);
export const thisTab = safeStorage(() => sessionStorage);

export const state = {
  /** @type {"connecting" | "live" | "disconnected" | "locked"} */
  link: "connecting",
  linkNote: "",
  /** @type {Health | null} */
  health: null,
  /** @type {Map<string, Session>} */
  sessions: new Map(),
  clockOffsetMs: 0,
  /** The session in the detail. It stays there after it has ended, with its unsent reply. @type {Session | null} */
  open: null,
  /** @type {{ text: string, failed: boolean } | null} */
  preview: null,
  /** The record in the correction form; empty for a new one. @type {string | null} */
  correcting: null,
  /** An answer that waits for the user to confirm it.
   * @type {{ ask: string, positions: number[], isCut: boolean, isStanding: boolean } | null} */
  confirming: null,
  byProject: lasting.get("group") === "project",
  /** Whether the list shows conversations, and the ended one that is being read. */
  isPast: false,
  /** @type {PastConversation | null} */
  reading: null,
  /** The memory of the open session. @type {{ id: string, bytes: number | null } | null} */
  memory: null,
  history: false,
  query: "",
  /** @type {Found | null} */
  found: null,
  /** Sessions with an action under way. @type {Set<string>} */
  busy: new Set(),
  /** @type {{ text: string, failed: boolean } | null} */
  notice: null,
};

/** Has the page drawn again. A change that is `unasked` came from outside, and not from the user's last act.
 * @param {"asked" | "unasked"} cause */
export function redraw(cause = "asked") {
  dispatchEvent(new Event(cause));
}

export const randomId = () => crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36) ?? "";

/** @type {Map<string, string>} */
const drafts = new Map();

/** @param {string} id */
export const draft = (id) => drafts.get(id) ?? thisTab.get(`draft ${id}`);

/** @param {string} id @param {string} text */
export function setDraft(id, text) {
  drafts.set(id, text);
  thisTab.set(`draft ${id}`, text);
  const key = randomId();
  draftKeys.set(id, key);
  thisTab.set(`key ${id}`, text && key);
}

/** @type {Map<string, string>} */
const draftKeys = new Map();

/** The id under which a draft is queued. It outlives a reload, so the same text is queued once. @param {string} id */
export const draftKey = (id) => draftKeys.get(id) ?? thisTab.get(`key ${id}`);

/** Whether a reply is queued, and not typed at once. @param {Session} row */
export const isBusy = (row) => row.queues_replies;

/** A session with no agent has no status to know. @param {Session} row */
export const bandOf = (row) => (row.band === "other" && !row.agent && !row.stopped ? "shell" : row.band);

/** Most urgent first, and oldest first within a band. */
export function ordered() {
  const bands = Object.keys(BANDS);
  return [...state.sessions.values()]
    .map((row) => ({ row, rank: bands.indexOf(bandOf(row)), since: Date.parse(row.since) }))
    .sort((a, b) => a.rank - b.rank || a.since - b.since || (a.row.id < b.row.id ? -1 : 1))
    .map(({ row }) => row);
}

/** Whether it has no pane until its conversation is resumed. @param {Session} row */
export const isDormant = (row) => row.asleep || row.stopped;

/** @param {Session} row */
export const needsUser = (row) => row.band === "waiting" || row.band === "review";

/** @param {Session} row */
export const canAct = (row) => state.link === "live" && state.sessions.has(row.id) && !state.busy.has(row.id);

/** @param {Session} row */
export function statusOf(row) {
  if (row.error && row.status !== "waiting") {
    return { mark: "✗", word: row.status === "working" ? "working, with an error" : "error", tone: "error" };
  }
  if (row.turn_cut_off && (row.stopped || row.status === "idle")) return { mark: "‖", word: "cut off", tone: row.band };
  if (row.stopped) return { mark: "■", word: "stopped", tone: row.band };
  if (row.asleep && row.band === "idle") return { mark: "z", word: "asleep", tone: "idle" };
  return { ...BANDS[bandOf(row)], tone: row.band };
}

/** @param {string} since */
export const elapsedMs = (since) => Date.now() + state.clockOffsetMs - Date.parse(since);

/** @param {string} since */
export const age = (since) => span(elapsedMs(since));

/** In its largest unit, and no finer than a minute, so that the page is still while the board is.
 * @param {number} milliseconds */
export function span(milliseconds) {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return "<1m";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}
