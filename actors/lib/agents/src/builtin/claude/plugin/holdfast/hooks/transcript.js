// Under managed settings no event tells a plugin who approved a call. The transcript does, once the call has ended.

const HAS_ROW = 'tail -c 2000000 "$1" | grep -F -e "$2" | grep -qF -e "$3"';
/** Rows reach the file a moment after they are stored. */
const TRIES = 10;
const PAUSE_MS = 50;

/** @param {Claude} claude @param {string} callId @returns {Promise<Verdict["by"]>} */
export async function decider(claude, callId) {
  const path = await claude.transcript();
  /** @param {string} text */
  const has = (text) => claude.shell(HAS_ROW, [path, `"${callId}"`, text]);
  for (let tries = 0; tries < TRIES; tries++) {
    if (await has('"type":"tool_result"')) return (await has('"type":"hook_permission_decision"')) ? "hook" : "other";
    await claude.sleep(PAUSE_MS);
  }
  return undefined;
}
