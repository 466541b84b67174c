//! Runs commands with a deadline, and collects what they print.

use std::io::Read;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::{fmt, thread};

use serde_json::Value;

use crate::process::Process;
use crate::system;
use crate::wait::{eventually, wait_until};

/// Runs a command to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    Running::start(command).finish()
}

/// A command that has been started.
pub struct Running {
    line: String,
    child: Child,
    process: Process,
    stdout: Collector,
    stderr: Collector,
}

impl Running {
    /// Starts a command, which should come from [`Sandbox::command`](crate::Sandbox::command).
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let mut child = match command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start `{line}`: {error}"),
        };
        // macOS does not show a child that has already exited. No live process has the start 0.
        let start = system::stat(child.id()).map_or(0, |stat| stat.start);
        Self {
            line,
            process: Process { pid: child.id(), start },
            stdout: Collector::start(child.stdout.take().expect("stdout is piped")),
            stderr: Collector::start(child.stderr.take().expect("stderr is piped")),
            child,
        }
    }

    /// Its process.
    pub fn process(&self) -> Process {
        self.process
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    /// The whole lines it has printed so far, each parsed as JSON.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        let text = self.stdout.text();
        let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole
            .map(|line| {
                serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in: {line}"))
            })
            .collect()
    }

    /// Waits for a line of JSON that `holds`, and returns the first.
    #[track_caller]
    pub fn wait_json_line(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || {
            self.json_lines().into_iter().find(&holds).ok_or_else(|| self.printed())
        })
    }

    /// Waits until it has exited and its output is closed, as a shell's `$(...)` would.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = eventually(&format!("`{}` to exit", self.line), || {
            self.child.try_wait().expect("waiting for a child").ok_or_else(|| self.printed())
        });
        wait_until(&format!("whatever `{}` left running to close its output", self.line), || {
            self.stdout.reader.is_finished() && self.stderr.reader.is_finished()
        });
        Finished {
            status,
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            line: std::mem::take(&mut self.line),
        }
    }

    fn printed(&self) -> String {
        self.stdout.text() + &self.stderr.text()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both do nothing once it has been waited for.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A command that has ended.
pub struct Finished {
    line: String,
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Finished {
    /// Asserts its exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "expected exit code {code} from {self}");
        self
    }

    /// Asserts that its standard error contains `text`.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr from {self}");
        self
    }

    /// Its standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}) from {self}"),
        }
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` ({})\nstdout: {}\nstderr: {}",
            self.line, self.status, self.stdout, self.stderr
        )
    }
}

/// Drains a pipe on a thread, so that the child never blocks on it.
struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collector {
    fn start(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                sink.lock().unwrap().extend_from_slice(&chunk[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}
