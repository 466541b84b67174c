//! The product as a script sees it: commands, the published board and the service's roles.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::command::{Finished, Running, run};
use crate::process::Process;
use crate::sandbox::Sandbox;
use crate::wait::{eventually, wait_for};

/// Runs `holdfast` in a sandbox.
#[derive(Clone, Copy)]
pub struct Holdfast<'a> {
    pub(crate) sandbox: &'a Sandbox,
}

/// A role that is up. The supervisor counts as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    /// Its name in `service status`.
    pub name: String,
    /// Its process.
    pub process: Process,
    /// How often it has been started again.
    pub restarts: u64,
}

impl<'a> Holdfast<'a> {
    pub(crate) fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox }
    }

    /// The command, for a test that changes its environment or input.
    pub fn command(self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(self.sandbox.program());
        command.args(args);
        command
    }

    /// Runs a command to its end.
    #[track_caller]
    pub fn run(self, args: &[&str]) -> Finished {
        run(&mut self.command(args))
    }

    /// Runs `send` until it is not refused for a turn in progress. A row that is read from a screen
    /// can still say `idle` from before a short turn, whereas `send` looks afresh.
    #[track_caller]
    pub fn send_after_turn(self, args: &[&str]) -> Finished {
        eventually("the turn to end", || {
            let sent = self.run(&[&["send"], args].concat());
            let is_busy = sent.status.code() == Some(5) && sent.stderr.contains("it is working");
            if is_busy { Err(sent) } else { Ok(sent) }
        })
    }

    /// Starts a command and leaves it running.
    #[track_caller]
    pub fn spawn(self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }

    /// Runs a command with `--json`. It must succeed.
    #[track_caller]
    pub fn json(self, args: &[&str]) -> Value {
        run(self.command(args).arg("--json")).exits(0).json()
    }

    /// Starts `events` and waits for its first line, after which it misses nothing.
    #[track_caller]
    pub fn events(self) -> Running {
        let events = self.spawn(&["events"]);
        events.wait_json_line("the first event", |_| true);
        events
    }

    /// What `ls` shows. Like any client, this starts the service.
    #[track_caller]
    pub fn board(self) -> Board {
        Board(self.json(&["ls"]))
    }

    /// Waits for a board that `holds`.
    #[track_caller]
    pub fn wait_board(self, what: &str, holds: impl Fn(&Board) -> bool) -> Board {
        wait_for(what, || self.board(), holds)
    }

    /// Waits until the agent's row is not stale and `holds`, and returns the row.
    #[track_caller]
    pub fn wait_row(self, agent: Process, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("the row of pid {} to show {what}", agent.pid), || {
            let board = self.board();
            board.row(agent).filter(|row| row["stale"] == false && holds(row)).cloned().ok_or(board)
        })
    }

    /// Waits until the agent's row has this status, and returns the row.
    #[track_caller]
    pub fn wait_status(self, agent: Process, status: &str) -> Value {
        self.wait_row(agent, status, |row| row["status"] == status)
    }

    /// What `service status` prints, whatever its exit code. This starts nothing.
    #[track_caller]
    pub fn status(self) -> Value {
        self.run(&["service", "status", "--json"]).json()
    }

    /// Starts the service, and waits until every role is up.
    #[track_caller]
    pub fn start(self) -> Vec<Role> {
        self.run(&["service", "start"]).exits(0);
        self.roles()
    }

    /// Waits until every role is up in a live process, and returns them.
    #[track_caller]
    pub fn roles(self) -> Vec<Role> {
        eventually("every role to be up", || {
            let status = self.status();
            let rows = status["roles"]
                .as_array()
                .filter(|rows| status["running"] == true && !rows.is_empty());
            rows.and_then(|rows| rows.iter().map(role_if_up).collect()).ok_or(status)
        })
    }

    /// Waits until every role is up, and returns this one.
    #[track_caller]
    pub fn role(self, name: &str) -> Role {
        let roles = self.roles();
        match roles.iter().find(|role| role.name == name) {
            Some(role) => role.clone(),
            None => panic!("no role is named {name}: {roles:?}"),
        }
    }

    /// Where a role listens.
    pub fn socket(self, role: &str) -> PathBuf {
        self.sandbox.state().join("run").join(format!("{role}.sock"))
    }

    /// What a role has logged.
    pub fn log(self, role: &str) -> String {
        let file = self.sandbox.state().join(format!("logs/{role}.log"));
        String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
    }

    /// Kills a role and waits for its successor. Nothing restarts a supervisor but the next command.
    #[track_caller]
    pub fn kill_and_recover(self, name: &str) -> Role {
        self.role(name).process.kill();
        if name == "supervisor" {
            self.start();
        }
        self.role(name)
    }

    /// Every live process of the binary, whether or not the supervisor knows of it, in order of pid.
    pub fn processes(self) -> Vec<Process> {
        let binary = self.sandbox.program().canonicalize().expect("the binary exists");
        let mut processes = self.sandbox.processes();
        // A rebuild during the run adds " (deleted)" to the path.
        processes.retain(|process| {
            process
                .executable()
                .is_some_and(|path| path.to_string_lossy().starts_with(&*binary.to_string_lossy()))
        });
        processes.sort();
        processes
    }
}

fn role_if_up(row: &Value) -> Option<Role> {
    let pid = row["pid"].as_u64().filter(|_| row["state"] == "up")?;
    Some(Role {
        name: row["name"].as_str()?.to_owned(),
        process: Process::find(pid.try_into().ok()?)?,
        restarts: row["restarts"].as_u64()?,
    })
}

/// The published state.
pub struct Board(pub Value);

impl Board {
    /// Its rows, in order.
    pub fn sessions(&self) -> &[Value] {
        self.0["sessions"].as_array().unwrap_or_else(|| panic!("no list of sessions in {self}"))
    }

    /// The row of this agent.
    pub fn row(&self, agent: Process) -> Option<&Value> {
        self.sessions().iter().find(|row| row["agent"]["pid"] == agent.pid)
    }

    /// The row with this name.
    pub fn named(&self, name: &str) -> Option<&Value> {
        self.sessions().iter().find(|row| row["name"] == name)
    }

    /// The message of the health warning with this code.
    pub fn warning(&self, code: &str) -> Option<&str> {
        self.0["health"]["warnings"].as_array()?.iter().find(|warning| warning["code"] == code)?["message"].as_str()
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
