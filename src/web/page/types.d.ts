// Generated from the service's types by tests/golden/tests/page_types.rs. page.d.ts adds the page's own.

interface Agent {
  kind: string;
  pid: number;
}

interface AgentChoice {
  kind: string;
  name: string;
  takes_pictures: boolean;
}

interface Ask {
  cut: boolean;
  detail: string | null;
  id: string;
  kind: AskKind;
  multiple?: boolean;
  options: AskOption[];
  text: string;
}

type AskKind = "permission" | "question" | "plan" | "dialog";

interface AskOption {
  description?: string | null;
  label: string;
}

type Author = "user" | "agent" | "tool";

interface Bases {
  branches: string[];
  current: string;
  cut: boolean;
  tasks: TaskChoice[];
}

interface BranchPr {
  checks: Checks | null;
  conflicts: boolean | null;
  host: string;
  number: number;
  repo: string;
  review: Review | null;
  title: string;
  url: string;
}

type Checks = "passing" | "failing" | "pending";

interface Choices {
  agent: string | null;
  agents: AgentChoice[];
  bases: Bases | null;
  folder: string | null;
  projects: ProjectChoice[];
}

type Control = "native" | "keys" | "none";

interface Conversation {
  agent: string;
  archived: boolean;
  branch: string | null;
  conversation: string;
  cut_off: boolean;
  cwd: string;
  last_active: string;
  match: string | null;
  name: string | null;
  outcome: Outcome | null;
  project: string;
  prs: Pr[];
  reply: string | null;
  session: SessionId | null;
  title: string | null;
  transcript_gone: boolean;
}

interface Git {
  ahead: number;
  base: string | null;
  behind: number;
  branch: string | null;
  conflicts?: string[];
  deletions: number;
  files: number;
  insertions: number;
  pr: BranchPr | null;
  remotes: string[];
  state: GitState;
  task: boolean;
  upstream: string | null;
  worktree: boolean;
}

type GitState = "behind" | "conflicts" | "in_progress" | "merged" | "clean";

interface Health {
  model: ModelHealth;
  model_note?: string | null;
  persistence: Persistence;
  stale: boolean;
  stale_machines?: string[];
  usage?: ModelUsage | null;
  warnings: Warning[];
}

interface Identity {
  conversation: string | null;
  reason: string | null;
  verified: boolean;
}

interface Job {
  kind: JobKind;
  label: string;
}

type JobKind = "agent" | "workflow" | "shell";

interface Limit {
  resets_at: string | null;
}

interface Message {
  at: string | null;
  pictures?: string[];
  role: Author;
  text: string;
}

type ModelHealth = "ok" | "off" | "over_budget" | "failing";

interface ModelUsage {
  calls: number;
  calls_per_hour: number;
  input_tokens: number;
  output_tokens: number;
  provider: string;
}

type Obstacle = "stale" | "asleep" | "stopped" | "no_terminal" | "no_agent" | "dialog" | "unknown_status" | "working" | "background_agents" | "usage_limit" | "draft" | "no_input_box" | "not_in_foreground" | "busy" | "shell_command" | "ambiguous_choice" | "cut_ask" | "finished_worktree" | "conflict" | "check_failed" | "processes" | "other";

type Outcome = "landed" | "cut_off" | "limit" | "finished";

interface Page {
  conversation: string | null;
  end: number;
  from_screen: boolean;
  in_turn: boolean;
  messages: Message[];
  more: boolean;
  start: number;
}

interface Pane {
  id: string;
  kind: PaneKind;
  pid: number;
  socket?: string | null;
}

type PaneKind = "tmux" | "held" | "process";

interface Pending {
  text: string;
  waits_on_you: boolean;
}

type Persistence = "ok" | "degraded";

interface PlanLimit {
  percent_used: number;
  profile: string | null;
  resets_at: string | null;
  window: string;
}

interface Pr {
  checks: Checks | null;
  conflicts: boolean | null;
  context: string;
  number: number;
  repo: string;
  review: Review | null;
  state: string | null;
  status: PrStatus;
  title: string | null;
  updated_at: string;
  url: string;
}

type PrStatus = "active" | "done" | "removed";

interface ProjectChoice {
  folder: string;
  name: string;
}

type PromptState = "queued" | "typing" | "delivered" | "unconfirmed" | "cancelled" | "held" | "uncertain";

interface QueuedPrompt {
  id: string;
  obstacle: Obstacle | null;
  pictures?: string[];
  reason: string | null;
  session: SessionId;
  session_name: string;
  state: PromptState;
  text: string;
}

type Review = "approved" | "changes_requested";

interface Session {
  agent: Agent | null;
  ask: Ask | null;
  asleep: boolean;
  control: Control;
  control_hint?: string | null;
  cwd: string;
  error: string | null;
  git: Git | null;
  guest?: boolean;
  id: SessionId;
  identity: Identity;
  jobs: Job[];
  label: string | null;
  limit: Limit | null;
  machine: string;
  memory?: number | null;
  name: string;
  obstacle: Obstacle | null;
  pane: Pane;
  pinned: boolean;
  plan_limits?: PlanLimit[];
  ports: number[];
  position: string;
  position_changed_owner?: boolean;
  pr_history?: Pr[];
  pr_news?: string | null;
  progress?: string | null;
  project: string;
  project_path: string;
  prompt_pending?: boolean;
  prs: Pr[];
  queued: number;
  reply: string | null;
  request: string | null;
  since: string;
  stale: boolean;
  stalled_prompt?: string | null;
  status: Status;
  step: string | null;
  stopped: boolean;
  summary: Summary | null;
  tasks: Task[];
  title: string | null;
  turn_cut_off?: boolean;
  unread: boolean;
  usage: Usage | null;
  warnings: Warning[];
}

type SessionId = string;

type Status = "working" | "waiting" | "idle" | "unknown";

interface Summary {
  active: string[];
  done: string;
  paused: string;
  pending: Pending[];
  side: string;
}

interface Task {
  status: TaskStatus;
  subject: string;
}

interface TaskChoice {
  branch: string;
  name: string;
}

type TaskStatus = "in_progress" | "completed" | "pending";

interface Usage {
  cache_read: number | null;
  cache_write: number | null;
  context: number | null;
  cost_usd: number | null;
  input: number | null;
  output: number | null;
}

interface Warning {
  code: string;
  message: string;
}
