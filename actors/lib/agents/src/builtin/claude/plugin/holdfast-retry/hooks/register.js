// Starts a subagent's call again after the plugin `holdfast` has given it up to close its dialog.
//
// A dialog closes only when its call leaves a plugin, so this cannot be part of that one. It must be loaded first.

/** The same words as in `holdfast`'s `subagents.js`. */
const GIVEN_UP = "This call was not run, because its dialog was answered from elsewhere. Make it again.";

/** @type {Set<string>} */
const calls = new Set();

/** @param {On} on */
export function register(on) {
  // A hook that may match a web tool would keep that tool from moving to the background.
  on("tool.call", { agentId: /./, tool: /^(?!WebFetch$|WebSearch$)/ }, async ($, e, next) => {
    calls.add(e.tool_use_id);
    try {
      // `holdfast` finds the call here only if this hook has run before its own.
      await $.state.set({ plugin: "holdfast-retry", key: "calls" }, [...calls]).catch(() => {});
      const result = await next(e);
      return result.deny === GIVEN_UP ? await next(e) : result;
    } finally {
      calls.delete(e.tool_use_id);
    }
  });
}
