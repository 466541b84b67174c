// The parts of Claude Code's mod API that the plugins use, and the types that their files share.

declare const crypto: { randomUUID(): string };

/** Who caused an event. `name` is a plugin's. */
interface Origin {
  kind: string;
  name?: string;
}

interface Activity {
  status: "busy" | "waiting" | "idle";
}

interface RateLimit {
  kind: string;
  percentUsed: number;
  resetsAt?: string;
}

/** A row of a conversation, just before it is stored. */
interface Row {
  door: string;
  agentId?: string;
  message: {
    type: string;
    isMeta?: true;
    content: { type: string; text?: string; tool_use_id?: string; is_error?: boolean; content?: unknown }[];
  };
}

interface Submitted {
  drop?: string;
}

interface ToolResult {
  deny?: string;
  isError?: true;
  text?: string;
  result?: { backgroundTaskId?: string };
}

interface ToolUse {
  tool: string;
  tool_use_id: string;
  agentId?: string;
}

/** What each event's hook is given, and what it returns. */
interface Events {
  "command.describe": [{ isHidden: boolean }, unknown];
  "command.run": [{ origin: Origin }, unknown];
  "prompt.submit": [{ origin: Origin; command?: unknown }, Submitted];
  "session.append": [Row, unknown];
  "session.end": [{ reason: string; sessionId: string }, unknown];
  "session.measure": [{ rateLimits: RateLimit[] }, unknown];
  "session.start": [{ isInteractive: boolean }, unknown];
  "session.state": [Activity, unknown];
  "session.stop": [unknown, unknown];
  "skill.prompt": [unknown, { text: string }];
  "telemetry.log": [{ attributes: { tool_use_id: string; decision: string; source: string } }, unknown];
  "tool.call": [ToolUse, ToolResult];
  "tool.check": [{ tool: string; input: unknown; tool_use_id?: string; agentId?: string }, { decision: string }];
  "tool.run": [ToolUse, ToolResult];
  "turn.complete": [{ agentId?: string; isAborted: boolean }, unknown];
  "turn.start": [{ agentId?: string; turnId: string }, unknown];
  "ui.render": [{ props: { tool_use_id: string } }, unknown];
}

type Hook<Name extends keyof Events> = (
  $: Engine,
  event: Events[Name][0],
  next: (event: Events[Name][0]) => Promise<Events[Name][1]>,
) => Events[Name][1] | Promise<Events[Name][1]>;

interface On {
  <Name extends keyof Events>(name: Name, hook: Hook<Name>): void;
  <Name extends keyof Events>(name: Name, matcher: Record<string, string | RegExp>, hook: Hook<Name>): void;
}

interface StateValues {
  kept: Kept;
  calls: string[];
}

interface Engine {
  agent: { list(): Promise<{ status: string }[]> };
  clock: { sleep: Claude["sleep"] };
  command: { list(): Promise<{ name: string }[]>; run(input: { command: string; args: string }): Promise<unknown> };
  fs: Pick<Claude, "exists" | "list" | "read">;
  http: {
    fetch(
      url: string,
      init: { method: string; socketPath: string; body: string },
    ): Promise<{ status: number; text: string }>;
  };
  plugin: { root: string };
  process: {
    hookEnv(): Promise<{ CLAUDE_PID: string }>;
    run(argv: string[], init: { cwd: string; stdin?: string }): Promise<{ exitCode: number }>;
  };
  prompt: {
    fill(input: { text: string; mode: string }): ReturnType<Claude["fill"]>;
    read(): Promise<{ text: string }>;
    submit(input: { text: string; asUser: true; wait: boolean }): Promise<Submitted>;
  };
  session: {
    append(input: { message: { type: "user"; content: { type: "text"; text: string }[] } }): Promise<{ deny?: string }>;
    id(): Promise<string>;
    info(): Promise<{ state?: Activity; transcriptPath: string }>;
    usage(): Promise<{ rateLimits: RateLimit[] }>;
  };
  state: {
    get<Key extends keyof StateValues>(name: { plugin: string; key: Key }): Promise<{ value?: StateValues[Key] }>;
    set<Key extends keyof StateValues>(name: { plugin: string; key: Key }, value: StateValues[Key]): Promise<unknown>;
  };
  turn: { abort(input: { turnId: string }): Promise<void> };
}

/** What the PermissionRequest hook reads. */
interface HookInput {
  tool_name: string;
  tool_input: unknown;
  permission_suggestions?: unknown[];
  permission_mode: string;
  agent_id?: string;
}

/** What the PermissionRequest hook may answer. */
interface Decision {
  behavior: "allow" | "deny";
  updatedInput?: unknown;
  updatedPermissions?: unknown[];
  message?: string;
  interrupt?: boolean;
}

/** The engine as the plugin's other files see it, since `$` itself may not be kept or handed to them. */
interface Claude {
  sleep(milliseconds: number): Promise<void>;
  exists(path: string): Promise<boolean>;
  list(path: string): Promise<{ name: string; mtimeMs: number }[]>;
  read(path: string): Promise<string>;
  /** Whether the script succeeded. */
  shell(script: string, args: string[], stdin?: string): Promise<boolean>;
  isInstalled(): Promise<boolean>;
  post(body: string, path?: string): Promise<string>;
  recall(): Promise<Kept | undefined>;
  remember(kept: Kept): Promise<unknown>;
  conversation(): Promise<string>;
  activity(): Promise<Activity | undefined>;
  transcript(): Promise<string>;
  limits(): Promise<RateLimit[]>;
  hasRunningAgents(): Promise<boolean>;
  commands(): Promise<string[]>;
  command(command: string, args: string): Promise<unknown>;
  /** Submits a prompt into the running turn. */
  join(text: string): Promise<Submitted>;
  draft(): Promise<string>;
  fill(text: string, mode: "append" | "replace"): Promise<{ isFilled: boolean; text: string }>;
  /** Adds a row that the model reads, and that starts no turn. */
  append(text: string): Promise<{ deny?: string }>;
  abort(turnId: string): Promise<void>;
}

/** What only events tell, and so has to outlast a reload of the plugin. */
interface Kept {
  /** The main conversation's running turn. */
  turnId?: string;
  stoppedAt?: string;
  /** Whether the user has pressed Esc, and sent nothing since. */
  isStopped?: boolean;
}

/** A command that the plugin has asked Claude Code to run. */
interface Run {
  command: string;
  args: string;
  /** Present if the command stands for a prompt. `body` is its text with its images mentioned. */
  prompt?: { text: string; body: string };
  isCalledOff?: boolean;
  isSubmitted?: boolean;
  hasRow?: boolean;
  hasBodyRow?: boolean;
  hasEnded?: boolean;
  outcome?: Outcome;
}

interface Verdict {
  isApproved: boolean;
  /** Absent while that is not known. `abort` means that the dialog was closed without an answer. */
  by?: "hook" | "abort" | "other";
}

/** A tool call that no rule has settled. */
interface Call {
  id: string;
  tool: string;
  input: unknown;
  agentId?: string;
  /** Present once its relay has been found. */
  request?: { id: string; relay: string; input: HookInput };
  verdict?: Verdict;
  hasResult?: boolean;
  /** Whether Holdfast has sent an answer, which may yet lose to the terminal's. */
  isAnswered?: boolean;
  /** The words of that answer, if it is a no. */
  denial?: string;
  endsTurn?: boolean;
}

/** A subagent's call, from its first attempt to the end of its second. */
interface Attempt {
  stage: "first" | "given up" | "second" | "running";
  giveUp(result: ToolResult): void;
  call?: Call;
  decision?: Decision;
  /** Whether the first attempt has ended, and with what. */
  hasSettled?: boolean;
  result?: ToolResult;
  /** Whether the terminal approved the first attempt just as it was given up. */
  wasHeldBack?: boolean;
  outcome?: Outcome;
}
