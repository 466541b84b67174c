// What the API gives for a session's changes.

interface DiffLine {
  kind: "hunk" | "same" | "added" | "removed";
  number: number;
  /** With its sign. */
  text: string;
  parts?: { text: string; token: string; changed: boolean }[];
}

interface DiffFile {
  path: string;
  title: string;
  size: string;
  nature: string | null;
  lines: DiffLine[];
}

type Counts = Pick<Git, "files" | "insertions" | "deletions">;

interface Diff {
  summary: string;
  size: string;
  counts: Counts;
  scope: unknown;
  note: string | null;
  checkpoint: number | null;
  turn: { number: number; running: boolean } | null;
  files: DiffFile[];
}

interface Turn {
  number: number;
  request: string | null;
  at: string;
  undone: boolean;
  files: number;
  change: string;
  marks: string;
}

interface LineComment {
  id: string;
  path: string;
  line: number;
  text: string;
  state: "draft" | "sent" | "changed";
  sent: boolean;
  quote: string;
  removed: boolean;
  label: string;
}

interface Comments {
  comments: LineComment[];
  prompt: string | null;
  outdated: boolean;
}

interface Landed {
  name: string;
  base: string;
  prompt: QueuedPrompt | null;
  note: string | null;
  pr: string | null;
  finished: { teardown_failure?: string | null; saved_refs?: string[] } | null;
}
