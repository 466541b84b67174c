//! The roles' log files, merged in order of time.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use holdfast_protocol::{Home, Role, text};
use jiff::Timestamp;
use serde::Serialize;

use crate::client::service::all_roles;
use crate::output::Output;

const FOLLOW_PERIOD: Duration = Duration::from_millis(200);

#[derive(Serialize)]
struct Line {
    time: Timestamp,
    role: &'static str,
    text: String,
}

/// One role's log, read on from where it was left, across a rotation too.
struct Log {
    role: Role,
    path: PathBuf,
    file: Option<File>,
    unfinished: Vec<u8>,
    /// A line without a time of its own belongs to the one before.
    time: Timestamp,
}

impl Log {
    fn open(home: &Home, role: Role) -> Log {
        let path = home.log_file(role);
        let file = File::open(path.with_extension("log.1")).ok();
        Log { role, path, file, unfinished: Vec::new(), time: Timestamp::UNIX_EPOCH }
    }

    fn new_lines(&mut self) -> Vec<Line> {
        let inode = |file: &File| file.metadata().ok().map(|about| about.ino());
        let next = File::open(&self.path).ok();
        let next = next.filter(|next| inode(next) != self.file.as_ref().and_then(inode));
        for mut file in self.file.iter().chain(&next) {
            let _ = file.read_to_end(&mut self.unfinished);
        }
        self.file = next.or(self.file.take());
        let end = self.unfinished.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let whole: Vec<u8> = self.unfinished.drain(..end).collect();
        String::from_utf8_lossy(&whole).lines().map(|line| self.parse(line)).collect()
    }

    fn parse(&mut self, line: &str) -> Line {
        let timed = line.split_once(' ').and_then(|(time, rest)| Some((time.parse().ok()?, rest)));
        let (time, rest) = timed.unwrap_or((self.time, line));
        self.time = time;
        Line { time, role: self.role.name(), text: text::plain(rest.trim()) }
    }
}

/// Prints the last `count` lines, and with `follow` all that come after.
pub fn print(
    home: &Home,
    only: Option<Role>,
    mut count: usize,
    follow: bool,
    output: Output,
) -> anyhow::Result<()> {
    let roles = all_roles().filter(|&role| only.is_none_or(|only| only == role));
    let mut logs: Vec<_> = roles.map(|role| Log::open(home, role)).collect();
    loop {
        let mut lines: Vec<_> = logs.iter_mut().flat_map(Log::new_lines).collect();
        lines.sort_by_key(|line| line.time);
        for line in &lines[lines.len().saturating_sub(count)..] {
            output.report(line, || format!("{:.3} {:<10} {}", line.time, line.role, line.text))?;
        }
        if !follow {
            return Ok(());
        }
        count = usize::MAX;
        std::thread::sleep(FOLLOW_PERIOD);
    }
}
