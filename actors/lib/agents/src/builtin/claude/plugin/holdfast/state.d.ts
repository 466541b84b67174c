// Claude Code wants the values that a plugin keeps in `$.state` declared.
declare module "claude-code" {
  interface PluginState {
    holdfast: { kept: { turnId?: string; stoppedAt?: string; isStopped?: boolean } };
  }
}
