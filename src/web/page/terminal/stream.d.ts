// A session's live screen, as its stream gives it, and what is typed into it.

type TerminalColour = number | [number, number, number];

/** Cells that look alike. With `width` it is one cell, and otherwise each character is one. */
interface TerminalRun {
  text: string;
  width?: number;
  fg?: TerminalColour;
  bg?: TerminalColour;
  style?: string;
}

interface TerminalFrame {
  type: "screen";
  /** Only the first frame has it. */
  stream?: string;
  /** The stream's own clock, in milliseconds. */
  at: number;
  columns: number;
  height: number;
  /** The rows that have changed, by their place. */
  rows: Record<string, TerminalRun[]>;
  cursor: { row: number; column: number } | null;
  obstacle: string | null;
  in_mode: boolean;
  program: { id: string; name: string; shell: string | null };
}

type Stroke = { text: string } | { key: string } | { paste: string } | "leave_mode";

/** How many strokes were typed, why the next was not, and whether it may have been after all. */
interface TypedStrokes {
  typed: number;
  reason: string | null;
  unsure: boolean;
}
