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
  lines: DiffLine[];
}

interface Diff {
  summary: string;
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
  prompt: QueuedPrompt | null;
  note: string | null;
  pr: string | null;
  finished: object | null;
}
