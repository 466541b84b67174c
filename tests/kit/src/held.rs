//! Held sessions, their snapshots and the holder's list, as a script sees them.

use std::fs;

use serde_json::{Value, json};

use crate::holdfast::Holdfast;
use crate::process::Process;
use crate::terminal::{Key, SHELL, Terminal, quoted};
use crate::tools::holdfast_binary;
use crate::wait::{eventually, wait_for};

/// A held session.
#[derive(Clone)]
pub struct Held<'a> {
    holdfast: Holdfast<'a>,
    /// Its name.
    pub name: String,
    /// Its id on the board.
    pub id: String,
    /// Its id with the holder.
    pub escrow_id: String,
    /// Its first process.
    pub process: Process,
}

impl<'a> Holdfast<'a> {
    /// Starts a held session, detached. The command must go on running.
    #[track_caller]
    pub fn hold(self, name: &str, command: &[&str]) -> Held<'a> {
        let new = self.run(&[&["new", "-d", "--json", name, "--"], command].concat());
        self.held_in(&new.exits(0).json())
    }

    /// Holds a shell whose prompt is `NAME> `, and waits for that.
    #[track_caller]
    pub fn hold_shell(self, name: &str) -> Held<'a> {
        let shell = self.hold(name, &[&["env", &format!("PS1={name}> ")][..], &SHELL].concat());
        shell.wait_output(&format!("{name}>"));
        shell
    }

    /// Holds a bash script, and keeps the session open after its last command.
    #[track_caller]
    pub fn hold_script(self, name: &str, script: &str) -> Held<'a> {
        self.hold(name, &["bash", "-c", &format!("{script}\nexec sleep infinity")])
    }

    /// Waits until a live held session of this name is on the board.
    #[track_caller]
    pub fn held(self, name: &str) -> Held<'a> {
        let row = eventually(&format!("{name} on the board"), || {
            let board = self.board();
            board.named(name).filter(|row| first_process(row).is_some()).cloned().ok_or(board)
        });
        self.held_in(&row)
    }

    #[track_caller]
    fn held_in(self, row: &Value) -> Held<'a> {
        assert_eq!(row["pane"]["kind"], "held", "{row:#}");
        let text = |field: &Value| field.as_str().expect("a row has ids and a name").to_owned();
        Held {
            holdfast: self,
            name: text(&row["name"]),
            id: text(&row["id"]),
            escrow_id: text(&row["pane"]["id"]),
            process: first_process(row).unwrap_or_else(|| panic!("no live process in {row:#}")),
        }
    }

    /// The rows of `escrow ls`.
    #[track_caller]
    pub fn escrowed(self) -> Vec<Value> {
        self.json(&["escrow", "ls"])["sessions"].as_array().expect("a list of sessions").clone()
    }

    /// Waits until the holder has this session in this state, and returns its row.
    #[track_caller]
    pub fn wait_escrowed(self, id: &str, state: &str) -> Value {
        eventually(&format!("{id} to be {state}"), || {
            let rows = self.escrowed();
            let row = rows.iter().find(|row| row["id"] == id && row["state"] == state);
            row.cloned().ok_or(Value::Array(rows))
        })
    }

    /// The rows of `snapshot list`, newest first.
    #[track_caller]
    pub fn snapshots(self) -> Vec<Value> {
        self.json(&["snapshot", "list"])["snapshots"].as_array().expect("a list").clone()
    }

    /// Runs `snapshot delete` on a row of `snapshot list`. It must succeed.
    #[track_caller]
    pub fn delete_snapshot(self, snapshot: &Value) {
        self.run(&["snapshot", "delete", snapshot["id"].as_str().expect("an id")]).exits(0);
    }

    /// Runs `snapshot restore latest`, and asserts that `outcome` befell exactly these sessions.
    #[track_caller]
    pub fn restore_latest(self, outcome: &str, sessions: &[&Held<'_>]) {
        let mut restored = self.json(&["snapshot", "restore", "latest"]);
        let mut expected =
            json!({ "reattached": [], "respawned": [], "already_live": [], "failed": [] });
        expected[outcome] = sessions.iter().map(|session| session.named()).collect();
        for report in [&mut restored, &mut expected] {
            report[outcome].as_array_mut().expect("a list").sort_by_key(Value::to_string);
        }
        assert_eq!(restored, expected);
    }
}

fn first_process(row: &Value) -> Option<Process> {
    Process::find(row["pane"]["pid"].as_u64()?.try_into().ok()?)
}

impl Held<'_> {
    /// How snapshot commands list it.
    pub fn named(&self) -> Value {
        json!({ "id": self.id, "name": self.name })
    }

    /// Its screen and scrollback.
    #[track_caller]
    pub fn capture(&self) -> String {
        self.holdfast.run(&["capture", &self.name]).exits(0).stdout
    }

    /// Waits until `capture` shows `text`, and returns all that it shows.
    #[track_caller]
    pub fn wait_output(&self, text: &str) -> String {
        let capture = || self.holdfast.run(&["capture", &self.name]);
        wait_for(&format!("{text:?} in {}", self.name), capture, |seen| seen.stdout.contains(text))
            .stdout
    }

    /// Its entry in the current snapshot, or null.
    #[track_caller]
    pub fn saved(&self) -> Value {
        let file = self.holdfast.sandbox.state().join("session.json");
        let snapshot: Value = serde_json::from_slice(&fs::read(file).expect("a current snapshot"))
            .expect("the current snapshot is always whole");
        let mut panels = snapshot["panels"].as_array().expect("a list of panels").iter();
        panels.find(|panel| panel["id"] == self.escrow_id).cloned().unwrap_or_default()
    }

    /// Runs `attach` from the terminal's shell, and waits until the screen shows `text`.
    #[track_caller]
    pub fn attach<'t>(&self, terminal: &'t dyn Terminal, text: &str) -> Attached<'t> {
        Attached::start(terminal, &format!("attach {}", quoted(&self.name)), text)
    }
}

/// A client that is attached to a held session.
pub struct Attached<'a> {
    terminal: &'a dyn Terminal,
    /// Its process.
    pub process: Process,
}

impl<'a> Attached<'a> {
    /// Runs `holdfast ARGUMENTS`, which is shell syntax, and waits until it has taken the terminal and shows `text`.
    #[track_caller]
    pub fn start(terminal: &'a dyn Terminal, arguments: &str, text: &str) -> Self {
        let process = terminal.launch(&format!("{} {arguments}", quoted(holdfast_binary())));
        eventually("the client to take the terminal", || {
            process.has_raw_terminal().then_some(()).ok_or_else(|| terminal.screen())
        });
        terminal.wait_text(text);
        Self { terminal, process }
    }

    /// Presses the default detach key. The client must exit with 0.
    #[track_caller]
    pub fn detach(self) {
        self.terminal.press(Key::Ctrl('\\'));
        self.exits(0, "[detached from ");
    }

    /// Waits until it has said `farewell` and ended, and asserts its exit code.
    #[track_caller]
    pub fn exits(self, code: i32, farewell: &str) {
        self.terminal.wait_text(farewell);
        self.process.wait_ended();
        assert_eq!(self.terminal.output_of("echo $?"), code.to_string(), "the client's exit code");
    }
}
