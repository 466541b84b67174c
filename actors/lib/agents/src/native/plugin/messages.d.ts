// What a plugin and the service say to each other. `native/messages.rs` is the service's side.

/** What a link needs from the agent that it runs in. */
interface Host {
  /** Posts to `/poll` on the service's socket, and gives the body of a reply with status 200. The service replies within 25 s. */
  post(body: string): Promise<string>;
  sleep(milliseconds: number): Promise<void>;
  isClosed(): boolean;
  state(): State;
  /** It is given one prompt at a time. */
  obey(order: Exclude<Order, { kind: "withdraw" }>): Promise<Outcome>;
}

interface State {
  /** Absent where the agent's own files give it. */
  status?: "idle" | "working" | "waiting";
  /** The conversation on the screen, if there is one yet. */
  conversation?: string;
  /** When a turn was last stopped, for an agent whose transcript may not say so. */
  stopped_at?: string;
  /** Why no prompt can be given in this way now, as the end of a sentence that the user reads. */
  refusal?: string;
  /** What the agent's dialogs ask, the one on the screen first. A `body` is in the agent's own form. */
  requests?: { id: string; body: unknown }[];
  limits?: { window: string; percent_used: number; resets_at?: string }[];
}

/** `expires` is in milliseconds since 1970. An order that arrives later is refused. */
type Order = { id: string; expires: number } & (
  | PromptOrder
  /** Puts text into an empty input box. The service then presses Enter. */
  | { kind: "fill"; text: string }
  /** `reply` is in the agent's own form. */
  | { kind: "answer"; request: string; reply: unknown }
  | { kind: "interrupt" }
  /** Adds text to the conversation for the model to read, and starts no turn. */
  | { kind: "tell"; text: string }
  /** Refuses the order with this id, unless it has arrived already. */
  | { kind: "withdraw" }
);

interface PromptOrder {
  kind: "prompt";
  /** If it is given, the prompt goes to no other conversation. */
  conversation: string | null;
  text: string;
  images: { path: string; media_type: string }[];
  /** Whether it may join a running turn. If not, an agent that works refuses it. */
  mid_turn: boolean;
}

type Outcome =
  | { result: "pending" }
  /** The agent has taken it. After a prompt, the state that is posted with this shows its turn, or that turn's end. */
  | { result: "done"; left_running?: boolean }
  /** Nothing was done, and nothing will be. */
  | { result: "refused"; reason: string }
  /** The terminal answered first, so this answer did not count. */
  | { result: "lost"; was_approved?: boolean }
  /** It may or may not have been done. */
  | { result: "unknown"; reason: string };
