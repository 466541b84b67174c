// What the plugins for opencode and pi use of Bun and Node.

declare const crypto: { randomUUID(): string };

declare class AbortSignal {
  static any(signals: AbortSignal[]): AbortSignal;
  static timeout(milliseconds: number): AbortSignal;
  aborted: boolean;
}

declare class AbortController {
  signal: AbortSignal;
  abort(): void;
}

declare function fetch(
  url: string,
  options: { method: string; unix: string; headers: object; body: string; keepalive: boolean; signal: AbortSignal },
): Promise<{ status: number; text(): Promise<string> }>;

declare function setTimeout(callback: () => void, milliseconds: number): { unref(): void };

declare module "node:process" {
  export const env: Record<string, string | undefined>;
  export const pid: number;
  const process: { env: typeof env; pid: number };
  export default process;
}

declare module "node:url" {
  export function pathToFileURL(path: string): { href: string };
}

declare module "node:fs" {
  export function appendFileSync(path: string, text: string, options: { mode: number }): void;
  export function existsSync(path: string): boolean;
  export function mkdirSync(path: string, options: { recursive: boolean; mode: number }): void;
  export function readFileSync(path: string, encoding: "base64"): string;
  export function rmSync(path: string, options: { force: boolean; recursive?: boolean }): void;
  export function statSync(path: string): { isFile(): boolean };
  export const promises: {
    mkdir(path: string, options: { recursive: boolean; mode: number }): Promise<unknown>;
    rm(path: string, options: { recursive: boolean; force: boolean }): Promise<void>;
  };
}

declare module "node:child_process" {
  export function spawnSync(command: string, options: { shell: boolean; input: string; timeout: number }): unknown;
  interface Emitter {
    on(event: "error" | "exit", listener: () => void): void;
  }
  export function spawn(
    program: string,
    args: string[],
    options: { env: Record<string, string | undefined>; stdio: ["pipe", "ignore", "ignore"]; timeout: number },
  ): Emitter & { stdin: Emitter & { end(text: string): void }; unref(): void };
}

declare module "node:http" {
  interface Reply {
    statusCode: number;
    setEncoding(encoding: "utf8"): { toArray(): Promise<string[]> };
  }
  interface Request {
    on(event: "error", listener: (error: Error) => void): Request;
    on(event: "socket", listener: (socket: { unref(): void }) => void): Request;
    end(body: string): void;
  }
  export function request(
    options: { socketPath: string; path: string; method: string; headers: object; agent: false; signal: AbortSignal },
    listener: (reply: Reply) => void,
  ): Request;
}
