//! A real process named `claude`, whose registry entry and transcript the test writes.
//!
//! It starts in milliseconds and can write what the real agent would not. Its rows are trimmed copies of real ones.

use std::fs;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::claude::registry_folder;
use crate::process::Process;
use crate::sandbox::{Sandbox, write_file};
use crate::system;
use crate::terminal::{Terminal, quoted};
use crate::tools::{CLAUDE_VERSION, system_program};

/// Stands in for Claude Code.
pub struct StandIn {
    /// Its process.
    pub process: Process,
    /// Its conversation's id.
    pub conversation: String,
    /// `~/.claude/sessions/PID.json`.
    pub registry_file: PathBuf,
    /// Its transcript, which does not exist before the first row.
    pub transcript_file: PathBuf,
    /// The fields of its registry entry that never change.
    identity: Value,
}

impl StandIn {
    /// Starts one from the terminal's shell, idle in a new conversation.
    #[track_caller]
    pub fn start(terminal: &dyn Terminal) -> Self {
        Self::start_by(terminal.sandbox(), terminal.tmux_address(), |line| terminal.launch(line))
    }

    /// Starts one by passing its command line to `launch`.
    #[track_caller]
    pub fn start_by(
        sandbox: &Sandbox,
        tmux_address: Option<String>,
        launch: impl FnOnce(&str) -> Process,
    ) -> Self {
        let conversation = Uuid::new_v4().to_string();
        let program = sandbox.root().join(&conversation).join("claude");
        let script = program.with_file_name("wait");
        write_file(&script, "while read -r _; do :; done\n");
        system::alias(&system_program("bash"), &program).expect("making the stand-in");
        let process = launch(&format!("{} {}", quoted(&program), quoted(&script)));

        let project = sandbox.project().to_string_lossy().into_owned();
        let slug = project.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        let transcripts = sandbox.home().join(".claude/projects").join(slug);
        fs::create_dir_all(&transcripts).expect("making the transcript's folder");
        let mut identity = json!({
            "pid": process.pid, "procStart": process.start.to_string(), "pidDomain": system::pid_domain(),
            "sessionId": conversation, "cwd": project, "startedAt": Timestamp::now().as_millisecond(),
            "version": CLAUDE_VERSION, "kind": "interactive", "entrypoint": "cli",
            "name": "project-6b", "nameSource": "derived",
        });
        if let Some(address) = tmux_address {
            identity["tmux"] = address.into();
        }
        let stand_in = Self {
            process,
            registry_file: registry_folder(sandbox).join(format!("{}.json", process.pid)),
            transcript_file: transcripts.join(format!("{conversation}.jsonl")),
            conversation,
            identity,
        };
        stand_in.set_status("idle");
        stand_in
    }

    /// The registry entry it would write now, with a status in the registry's words.
    pub fn registry_entry(&self, status: &str) -> Value {
        let now = Timestamp::now().as_millisecond();
        let mut entry = merged(
            &self.identity,
            json!({ "status": status, "updatedAt": now, "statusUpdatedAt": now }),
        );
        if status == "waiting" {
            entry["waitingFor"] = "permission prompt".into();
        }
        entry
    }

    /// Rewrites its registry entry in place, as the real agent does.
    pub fn set_status(&self, status: &str) {
        write_file(&self.registry_file, self.registry_entry(status).to_string());
    }

    /// Says from now on that it works in another folder. Its transcript stays where it is.
    pub fn move_to(&mut self, folder: &Path) {
        self.identity["cwd"] = folder.to_string_lossy().into();
    }

    /// Starts a turn.
    pub fn prompt(&self, text: &str) {
        self.append(self.prompt_line(text));
        self.set_status("busy");
    }

    /// Blocks on a permission dialog for a shell command.
    pub fn ask_permission(&self, command: &str) {
        let id = format!("toolu_{}", Uuid::new_v4().simple());
        let call = json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } });
        self.append(self.assistant_line(call, "tool_use"));
        self.set_status("waiting");
    }

    /// Ends the turn with a reply.
    pub fn finish(&self, reply: &str) {
        self.append(self.assistant_line(json!({ "type": "text", "text": reply }), "end_turn"));
        self.append(
            self.line(json!({ "type": "system", "subtype": "turn_duration", "durationMs": 218 })),
        );
        self.set_status("idle");
    }

    /// The line of the transcript for a typed prompt.
    pub fn prompt_line(&self, text: &str) -> String {
        self.line(json!({
            "type": "user", "message": { "role": "user", "content": text },
            "origin": { "kind": "human" }, "promptSource": "typed",
        }))
    }

    /// A line of the transcript: these fields, and those that every row has.
    pub fn line(&self, fields: Value) -> String {
        let common = json!({
            "uuid": Uuid::new_v4().to_string(), "timestamp": format!("{:.3}", Timestamp::now()), "isSidechain": false,
            "sessionId": self.conversation, "cwd": self.identity["cwd"], "version": CLAUDE_VERSION,
        });
        format!("{}\n", merged(&common, fields))
    }

    /// Adds any bytes to the transcript.
    pub fn append(&self, bytes: impl AsRef<[u8]>) {
        self.transcript().write_all(bytes.as_ref()).expect("appending to the transcript");
    }

    /// The transcript, open for appending.
    pub fn transcript(&self) -> File {
        File::options()
            .create(true)
            .append(true)
            .open(&self.transcript_file)
            .expect("opening the transcript")
    }

    fn assistant_line(&self, block: Value, stop_reason: &str) -> String {
        let id = format!("msg_{}", Uuid::new_v4().simple());
        let message = json!({ "id": id, "role": "assistant", "content": [block], "stop_reason": stop_reason });
        self.line(json!({ "type": "assistant", "message": message }))
    }
}

fn merged(base: &Value, more: Value) -> Value {
    let (Value::Object(mut fields), Value::Object(more)) = (base.clone(), more) else {
        panic!("only objects can be merged");
    };
    fields.extend(more);
    fields.into()
}
