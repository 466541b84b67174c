// What the plugin uses of opencode's TUI API.

interface Options {
  program: string;
  state: string;
  home?: string;
}

interface Message {
  agent?: string;
  model?: { variant?: string };
  id: string;
  role: "user" | "assistant";
  time: { created: number; completed?: number };
  finish?: string;
  /** On an assistant's message, true if it is a compaction. */
  summary?: unknown;
  error?: { name: string; data?: { message?: string } };
}

interface TextPart {
  type: "text";
  id: string;
  text: string;
  synthetic?: boolean;
  ignored?: boolean;
  time?: { end?: number };
}

interface ToolPart {
  type: "tool";
  id: string;
  callID: string;
  tool: string;
  state: {
    status: "pending" | "running" | "completed" | "error";
    input: { [name: string]: unknown; questions?: { question?: unknown }[] };
    output?: string;
    error?: string;
    time?: { start: number; end?: number };
  };
}

type Part = TextPart | ToolPart | { type: "reasoning" | "file" | "patch" | "step-start" | "step-finish" };

/** A permission or a question. */
interface Ask {
  id: string;
  sessionID: string;
  tool?: { messageID: string; callID: string };
  /** Kilo's questions may leave the turn running. */
  blocking?: boolean;
}

/** A permission takes `reply` and `message`, and a question one of the others. */
interface Answer {
  reply?: "once" | "always" | "reject";
  message?: string;
  answers?: string[][];
  reject?: boolean;
}

interface Session {
  id: string;
  parentID?: string;
  title: string;
  directory: string;
  workspaceID?: string;
}

/** What the input box holds. Its parts are pasted texts, files and agents. */
interface Draft {
  input: string;
  parts: object[];
}

interface PromptRef {
  focused: boolean;
  current: Draft;
  set(draft: Draft): void;
  submit(): void;
  blur(): void;
  focus(): void;
}

interface Editor {
  cursorOffset: number;
  isDestroyed: boolean;
  traits?: { status?: string; capture?: string[] };
}

type Call = (parameters: object) => Promise<{ error?: unknown; response?: { status: number } }>;

interface Api {
  route: { current: { name: string; params?: { sessionID?: string } } };
  lifecycle: { signal: AbortSignal; onDispose(dispose: () => unknown): void };
  event: {
    on(
      type: string,
      handle: (event: { properties: { sessionID: string; requestID: string; reply?: string } }) => void,
    ): () => void;
  };
  keymap: {
    getCommands(): { name: string; slashName?: string; slashAliases?: string[] }[];
    dispatchCommand(name: string): { ok: boolean };
  };
  renderer: { currentFocusedRenderable: Editor | null };
  slots: { register(plugin: { slots: { app(): null } }): void };
  ui: { dialog: { open: boolean } };
  client: {
    permission: { reply: Call };
    question: { reply: Call; reject: Call };
    session: {
      abort: Call;
      prompt: Call;
      messages(query: { sessionID: string; limit: number }): Promise<{ data?: { info: Message; parts: Part[] }[] }>;
    };
  };
  state: {
    ready: boolean;
    path: { directory: string };
    part(message: string): Part[];
    session: {
      get(id: string): Session | undefined;
      permission(id: string): Ask[];
      question(id: string): Ask[];
      messages(id: string): Message[];
      status(id: string): { type: string } | undefined;
      todo(id: string): { content: string; status: string }[];
    };
  };
}

declare module "solid-js" {
  export function getOwner(): { context: Record<symbol, unknown> | null } | null;
}
