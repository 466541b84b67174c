// The plugin's folder, `links/PID`, in which each run of `relay.sh` leaves its request.
//
// A relay's files are named after its pid: `.json` is the request, `.call` is the id of the call that the mod has
// matched it with, `.reply` is what the relay is to print, and a line in `.fifo` ends its wait.

/** Opening a pipe for both reading and writing never blocks, even if the relay has gone. */
const WAKE = '[ -p "$1.fifo" ] && cat >"$1.tmp" && mv "$1.tmp" "$1.reply" && echo 1<>"$1.fifo"';
const RELEASE = '[ -p "$1.fifo" ] && echo 1<>"$1.fifo"; rm -f "$1.json" "$1.call"';
/** Without `-p`, so that a state folder that has been deleted does not come back. */
const MAKE = 'umask 077; mkdir "$1/links"; mkdir "$2"';

export class Relays {
  /** @param {Claude} claude @param {string} stateFolder @param {string} pid */
  constructor(claude, stateFolder, pid) {
    this.claude = claude;
    this.stateFolder = stateFolder;
    this.folder = `${stateFolder}/links/${pid}`;
  }

  async makeFolder() {
    if ((await this.claude.exists(this.folder)) || !(await this.claude.exists(this.stateFolder))) return;
    await this.claude.shell(MAKE, [this.stateFolder, this.folder]);
  }

  async removeFolder() {
    await this.claude.shell('rm -rf "$1"', [this.folder]);
  }

  /** The relays that have left a request, oldest first. It fails if the folder cannot be read. */
  async names() {
    const files = await this.claude.list(this.folder);
    const requests = files.filter(({ name }) => name.endsWith(".json")).sort((a, b) => a.mtimeMs - b.mtimeMs);
    return requests.map(({ name }) => name.slice(0, -".json".length));
  }

  /** @param {string} name @returns {Promise<{ input: HookInput, callId?: string } | undefined>} */
  async read(name) {
    try {
      const input = JSON.parse(await this.claude.read(`${this.folder}/${name}.json`));
      return { input, callId: await this.claude.read(`${this.folder}/${name}.call`).catch(() => undefined) };
    } catch {
      return undefined;
    }
  }

  /** @param {string} name @param {string} callId */
  async claim(name, callId) {
    await this.claude.shell('printf %s "$2" >"$1.call"', [`${this.folder}/${name}`, callId]);
  }

  /** Whether the relay was still there to take the decision. @param {string} name @param {Decision} decision */
  decide(name, decision) {
    const output = JSON.stringify({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision } });
    return this.claude.shell(WAKE, [`${this.folder}/${name}`], output);
  }

  /** Claude Code leaves a relay waiting after a yes in the terminal. @param {string} name */
  release(name) {
    this.claude.shell(RELEASE, [`${this.folder}/${name}`]).catch(() => {});
  }
}
