//! A program whose every byte is known in advance, and the check of its log against them.

use std::path::PathBuf;

use holdfast_protocol::output_log::LogReader;
use holdfast_testkit::{Sandbox, wait_until};

use crate::invariants::log_folder;

/// Follows the log of a session that runs [`Printer::script`].
pub struct Printer {
    folder: PathBuf,
    checked_bytes: u64,
    lines: u64,
    /// What is still to come of the last line.
    rest: Vec<u8>,
}

impl Printer {
    /// Prints `line 1.`, `line 2.` and so on for ever, five lines between pauses.
    pub fn script(pause_seconds: f32) -> String {
        let five = "$n $((n+1)) $((n+2)) $((n+3)) $((n+4))";
        format!("for ((n=1;;n+=5)); do printf 'line %d.\\n' {five}; read -t {pause_seconds}; done")
    }

    /// Follows the session with this escrow id from its first byte.
    pub fn follow(sandbox: &Sandbox, id: &str) -> Printer {
        Printer { folder: log_folder(sandbox, id), checked_bytes: 0, lines: 0, rest: Vec::new() }
    }

    /// How many bytes have been compared.
    pub fn checked_bytes(&self) -> u64 {
        self.checked_bytes
    }

    /// The number of the last line that was begun.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// Compares what was logged since the last call, byte for byte. Says whether there was any.
    #[track_caller]
    pub fn check(&mut self) -> bool {
        let read =
            LogReader::open(&self.folder).and_then(|log| log.read_to_end(self.checked_bytes));
        let place = self.folder.display();
        let (bytes, end) = read.unwrap_or_else(|error| panic!("cannot read {place}: {error}"));
        assert_eq!(self.checked_bytes + bytes.len() as u64, end, "{place} has a gap");
        while self.rest.len() < bytes.len() {
            self.lines += 1;
            self.rest.extend(format!("line {}.\r\n", self.lines).bytes());
        }
        if let Some(at) = bytes.iter().zip(&self.rest).position(|(found, due)| found != due) {
            let near = at.saturating_sub(24)..bytes.len().min(at + 48);
            let [found, due] =
                [&bytes, &self.rest].map(|text| String::from_utf8_lossy(&text[near.clone()]));
            let offset = self.checked_bytes + at as u64;
            panic!(
                "output was lost or doubled at byte {offset} of {place}: {found:?}, not {due:?}"
            );
        }
        self.rest.drain(..bytes.len());
        self.checked_bytes = end;
        !bytes.is_empty()
    }

    /// Waits for more than the last check saw, which shows that someone still reads the PTY.
    #[track_caller]
    pub fn wait_for_more(&mut self) {
        wait_until(&format!("more output in {}", self.folder.display()), || self.check());
    }
}
