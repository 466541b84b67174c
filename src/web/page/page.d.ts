// What the web server adds to the generated types of types.d.ts, and the page's own types.

type Band = "waiting" | "review" | "working" | "idle" | "other";

interface Span {
  text: string;
  strong: boolean;
  emphasis: boolean;
  struck: boolean;
  code: boolean;
  link: string | null;
  token?: string;
}

interface Block {
  kind: string;
  language?: string;
  depth: number;
  quotes: number;
  marker: string | null;
  cells: Span[][];
}

interface Message {
  blocks?: Block[];
}

interface QueuedPrompt {
  notice?: string | null;
}

interface Warning {
  notice?: string;
}

/** A reply's `message`, and the same in the page's words. */
interface Worded {
  message?: string;
  notice?: string;
}

/** How the boards show a state. */
interface Badge {
  mark: string;
  word: string;
  colour: string;
}

/** How the boards count a session. */
interface Tally extends Badge {
  rank: number;
  /** The word for more than one. */
  words: string;
}

interface PastConversation extends Conversation {
  heading: string;
  facts: string;
  line: string | null;
}

type Spent = Pick<Usage, "input" | "output" | "cache_read" | "cache_write">;

interface Pr {
  host?: string;
}

interface PlanLimit {
  account: string;
}

interface Session {
  shown_name: string;
  queues_replies: boolean;
  branch: string;
  context: string;
  tokens: string | null;
  can_integrate: boolean;
  /** Why it cannot be steered, if it cannot. */
  watched_only: string | null;
  checkout: string | null;
  /** How its checkout stands with its base, if that is news. */
  git_mark: string | null;
  band: Band;
  badge: Badge;
  tally: Tally;
  /** Where the boards list it. */
  group: { rank: number; heading: string };
  git_trouble: string | null;
  /** A plan that it asks about, as parsed Markdown. */
  plan?: Block[];
  headline: string;
  /** The positions of the options that turn the ask down. */
  declining?: number[];
  /** The positions of those that may allow more than this one request. */
  standing?: number[];
}

interface Found {
  sessions: string[];
  prs: (Pr & { session: string })[];
}

/** What the stream says, and the last three, what became of the stream. */
type BoardEvent =
  | { type: "state"; now: string; health: Health; sessions: Session[] }
  | { type: "session"; session: Session }
  | { type: "removed"; id: string }
  | { type: "health"; health: Health }
  | { type: "ping" }
  | { type: "disconnected" }
  | { type: "unreachable"; reason: string }
  | { type: "waking" }
  | { type: "locked" };

/** A screen that the list leads to. Its subject is the value of the address's first parameter. */
interface PageScreen {
  /** Called at every drawing, and once before `open`. */
  view(subject: string): View;
  /** The screen is closed and opened again when this changes, or without it when its subject does. */
  variant?(): string;
  /** Called once it has been drawn. The signal aborts when it is left. */
  open?(subject: string, signal: AbortSignal): unknown;
}

/** One of a session's screens, under the heading that they share. */
interface SessionScreen {
  view(row: Session): View;
  /** The screen is closed and opened again when this changes. */
  variant?(): string;
  open?(id: string, signal: AbortSignal): unknown;
}

/**
 * `key` tells siblings apart, `on...` is a handler, `--...` a style's variable, and anything else an attribute. The
 * children of an element that is `unmanaged` are left to the code that fills it.
 */
type Props = Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>;

interface View {
  tag: string;
  props: Props;
  children: Child[];
}

/** A string is always text. What is false or empty is left out, and keeps its place. */
type Child = View | string | false | null | undefined;
