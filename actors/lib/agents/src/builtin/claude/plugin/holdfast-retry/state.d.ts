// Claude Code wants the values that a plugin keeps in `$.state` declared.
declare module "claude-code" {
  interface PluginState {
    "holdfast-retry": { calls: string[] };
  }
}
