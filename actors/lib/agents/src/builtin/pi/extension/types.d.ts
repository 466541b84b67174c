// What the extension uses of pi's API.

interface PiContext {
  mode?: "tui" | "rpc" | "json" | "print";
  model?: object;
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
  isIdle(): boolean;
  hasPendingMessages(): boolean;
  abort(): void;
}

/** Each kind of event has only some of these. */
interface PiEvent {
  message?: { role: string };
  reason?: string;
  source?: string;
}

interface Pi {
  on(event: string, handle: (event: PiEvent, context: PiContext) => void): void;
  getCommands(): { name: string; source: "extension" | "prompt" | "skill" }[];
  sendMessage(
    message: { customType: string; content: string; display: boolean },
    options: { triggerTurn: false },
  ): void;
  sendUserMessage(
    content: object[],
    options: { deliverAs: "steer" | "followUp"; expandPromptTemplates: boolean },
  ): void;
}
