// What the web server adds to the generated types of types.d.ts, and the page's own types.

type Band = "waiting" | "review" | "working" | "idle" | "other";

interface Span {
  text: string;
  strong: boolean;
  emphasis: boolean;
  struck: boolean;
  code: boolean;
  link: string | null;
}

interface Block {
  kind: string;
  depth: number;
  quotes: number;
  marker: string | null;
  cells: Span[][];
}

interface Message {
  key?: number;
  blocks?: Block[];
}

interface PastConversation extends Conversation {
  heading: string;
  facts: string;
  line: string | null;
}

type Spent = Pick<Usage, "input" | "output" | "cache_read" | "cache_write">;

interface DiffLine {
  kind: "hunk" | "same" | "added" | "removed";
  number: number;
  text: string;
}

interface DiffFile {
  path: string;
  title: string;
  size: string;
  lines: DiffLine[];
}

interface Diff {
  note: string | null;
  files: DiffFile[];
}

interface DiffComment {
  path: string;
  line: number;
  quote: string;
  text: string;
}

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

/** `key` tells siblings apart, `on...` is a handler, and anything else an attribute. */
type Props = Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>;

interface View {
  tag: string;
  props: Props;
  children: Child[];
}

/** A string is always text. What is false or empty is left out, and keeps its place. */
type Child = View | string | false | null | undefined;
