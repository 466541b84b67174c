// The parts of the API's JSON that the page reads. docs/web.md describes it.

type Band = "waiting" | "review" | "working" | "idle" | "other";

interface AskOption {
  label: string;
  description?: string;
}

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
  role: "user" | "agent" | "tool";
  text: string;
  blocks?: Block[];
}

interface Page {
  messages: Message[];
  more: boolean;
  from_screen: boolean;
  conversation: string | null;
  start: number;
  end: number;
}

interface QueuedPrompt {
  id: string;
  session: string;
  session_name: string;
  text: string;
  state: string;
  reason: string | null;
}

interface PastConversation {
  conversation: string;
  title: string | null;
  session: string | null;
  facts: string;
  line: string | null;
}

type Spent = Record<"input" | "output" | "cache_read" | "cache_write", number | null>;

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

interface Ask {
  id: string;
  kind: string;
  text: string;
  options: AskOption[];
  multiple?: boolean;
  detail?: string | null;
  cut?: boolean;
}

interface Pr {
  host?: string;
  checks?: string | null;
  review?: string | null;
  conflicts?: boolean | null;
  repo: string;
  number: number;
  status: "active" | "done" | "removed";
  context: string;
  title: string | null;
  state: string | null;
  url: string;
}

interface Warning {
  code: string;
  message: string;
}

interface Summary {
  done: string;
  side: string;
  paused: string;
  active: string[];
  pending: { text: string; waits_on_you: boolean }[];
}

interface Session {
  id: string;
  name: string;
  shown_name: string;
  queued: number;
  queues_replies: boolean;
  pinned: boolean;
  git: { worktree: boolean } | null;
  branch: string;
  context: string;
  tokens: string | null;
  limit: object | null;
  can_integrate: boolean;
  checkout: string | null;
  asleep: boolean;
  project_path: string;
  machine: string;
  pane: { kind: string; id: string };
  cwd: string;
  project: string;
  title: string | null;
  agent: { kind: string } | null;
  identity: { verified: boolean; reason: string | null };
  status: string;
  band: Band;
  headline: string;
  since: string;
  stale: boolean;
  unread: boolean;
  error: string | null;
  request: string | null;
  step: string | null;
  ask: Ask | null;
  /** The positions of the options that turn the ask down. */
  declining?: number[];
  /** The positions of those that may allow more than this one request. */
  standing?: number[];
  tasks: { subject: string; status: string }[];
  jobs: { kind: string; label: string }[];
  summary: Summary | null;
  prs: Pr[];
  pr_history?: Pr[];
  warnings: Warning[];
}

interface Health {
  persistence: string;
  model: string;
  model_note?: string;
  usage?: { calls: number; calls_per_hour: number };
  stale: boolean;
  warnings: Warning[];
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
