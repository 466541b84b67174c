//! A session's screen, kept off the byte path: it catches up from the log when it is needed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};
use std::path::{Path, PathBuf};

use holdfast_protocol::Home;
use holdfast_protocol::escrow::EscrowId;
use holdfast_screen::Screen;
use holdfast_wire::terminal::Size;
use serde::{Deserialize, Serialize};

use crate::shared_log::SharedLog;

/// The history that a reattach brings back. Anything older is read from the log, by `capture`.
const RECENT_LINES: usize = 1000;
/// The most lines that a capture gives.
const MAX_CAPTURED_LINES: usize = 1_000_000;
/// The most that a capture leaves out in order to begin with a whole line.
const MAX_PARTIAL_LINE_BYTES: usize = 4 << 10;
const CHECKPOINT_VERSION: u32 = 1;
/// More than the largest screen and its history paint to.
const MAX_CHECKPOINT_BYTES: u64 = 64 << 20;

/// The first line of a checkpoint. The rest is the escape sequences that paint the screen.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Header {
    version: u32,
    offset: u64,
    size: Size,
    /// Whether lines had fallen out of its history.
    #[serde(default)]
    partial: bool,
}

pub fn checkpoint_file(home: &Home, id: EscrowId) -> PathBuf {
    home.output_folder(id).join("screen")
}

fn open_checkpoint(path: &Path) -> Option<(Header, BufReader<Take<File>>)> {
    let mut file = BufReader::new(File::open(path).ok()?.take(MAX_CHECKPOINT_BYTES));
    let mut line = String::new();
    file.read_line(&mut line).ok()?;
    let header: Header = serde_json::from_str(&line).ok()?;
    (header.version == CHECKPOINT_VERSION).then_some((header, file))
}

/// The rest of an open checkpoint. A buffer that grew as it read would slow each reattach.
fn read_paint(mut file: BufReader<Take<File>>) -> io::Result<Vec<u8>> {
    let length = file.get_ref().get_ref().metadata()?.len().min(MAX_CHECKPOINT_BYTES);
    let mut paint = Vec::with_capacity(length as usize);
    file.read_to_end(&mut paint).map(|_| paint)
}

/// The size that a session last had, if it was ever resized.
pub fn saved_size(home: &Home, id: EscrowId) -> Option<Size> {
    open_checkpoint(&checkpoint_file(home, id)).map(|(header, _)| header.size)
}

pub struct Display {
    log: SharedLog,
    /// Kept beside the log whatever its cap, since modes may have been set long before its start.
    checkpoint_file: PathBuf,
    checkpoint_offset: u64,
    /// Whether the file is the screen at that offset. It is not after a failed save.
    is_saved: bool,
    began_partial: bool,
    first_size: Size,
    screen: Option<Screen>,
    /// How much of the log the screen shows, or will once it is loaded.
    offset: u64,
}

impl Display {
    /// `first_size` is the size to assume if there is no checkpoint; every resize writes one.
    pub fn new(log: SharedLog, checkpoint_file: PathBuf, first_size: Size) -> Display {
        // After a power cut, a checkpoint may be ahead of what reached the disk of its log.
        let header = open_checkpoint(&checkpoint_file).map(|(header, _)| header);
        let offset = header.map_or(0, |header| header.offset).min(log.lock().end());
        let began_partial = header.is_some_and(|header| header.partial);
        Display {
            log,
            checkpoint_file,
            checkpoint_offset: offset,
            is_saved: header.is_none_or(|header| header.offset == offset),
            began_partial,
            first_size,
            screen: None,
            offset,
        }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn is_loaded(&self) -> bool {
        self.screen.is_some()
    }

    fn load(&self) -> Screen {
        let Some((header, file)) = open_checkpoint(&self.checkpoint_file) else {
            return Screen::new(self.first_size, RECENT_LINES);
        };
        let mut screen = Screen::new(header.size, RECENT_LINES);
        screen.feed(&read_paint(file).unwrap_or_default());
        screen
    }

    /// The screen as it is after the output up to `end`. Replaying answers no query.
    pub fn at(&mut self, end: u64) -> &mut Screen {
        let mut screen = self.screen.take().unwrap_or_else(|| self.load());
        self.log.feed(&mut screen, self.offset, end);
        self.offset = self.offset.max(end);
        self.screen.insert(screen)
    }

    /// What brings a terminal to the screen at `end`, and its history. A current checkpoint is just that.
    pub fn paint(&mut self, end: u64) -> Vec<u8> {
        if self.is_saved
            && let Some((header, file)) = open_checkpoint(&self.checkpoint_file)
            && (header.offset, self.offset) == (end, end)
            && let Ok(saved) = read_paint(file)
        {
            return saved;
        }
        self.at(end).paint(true)
    }

    /// Frees the screen, if a checkpoint and less than `replay_bytes` of the log can bring it back.
    /// Says whether it did.
    pub fn unload(&mut self, replay_bytes: u64) -> bool {
        if !self.is_loaded() {
            return false;
        }
        self.checkpoint(self.offset, replay_bytes);
        if self.is_saved {
            (self.screen, self.offset) = (None, self.checkpoint_offset);
            self.began_partial =
                open_checkpoint(&self.checkpoint_file).is_some_and(|(header, _)| header.partial);
        }
        self.is_saved
    }

    /// The answers to the queries in the output from `start` to `end`.
    pub fn answer(&mut self, start: u64, end: u64) -> Vec<u8> {
        let bytes: Vec<_> = self.log.pieces(start.max(self.offset), end).flatten().collect();
        let answers = self.at(start).feed_and_answer(&bytes);
        self.offset = self.offset.max(end);
        answers
    }

    pub fn resize(&mut self, end: u64, size: Size) {
        if self.at(end).size() != size {
            self.at(end).resize(size);
            self.save_checkpoint();
        }
    }

    /// Catches up to `end`, and saves the screen if that is at least `bytes` past the last checkpoint.
    pub fn checkpoint(&mut self, end: u64, bytes: u64) {
        if end > self.offset {
            self.at(end);
        }
        if self.offset - self.checkpoint_offset >= bytes {
            self.save_checkpoint();
        }
    }

    fn is_partial(&mut self) -> bool {
        self.began_partial || self.at(self.offset).has_dropped_history()
    }

    fn save_checkpoint(&mut self) {
        let (offset, partial) = (self.offset, self.is_partial());
        let screen = self.at(offset);
        let header = Header { version: CHECKPOINT_VERSION, offset, size: screen.size(), partial };
        let paint = screen.paint(true);
        let save = || -> io::Result<()> {
            let contents = [serde_json::to_vec(&header)?, b"\n".into(), paint].concat();
            holdfast_os::file::replace(&self.checkpoint_file, contents)
        };
        let saved = save();
        if let Err(error) = &saved {
            tracing::warn!("cannot save {}: {error}", self.checkpoint_file.display());
        }
        (self.checkpoint_offset, self.is_saved) = (offset, saved.is_ok());
    }

    /// The screen and at least `lines` of history as text, if the recent history holds that much.
    pub fn recent_text(&mut self, end: u64, lines: Option<u32>) -> Option<String> {
        let text = self.at(end).text();
        let kept = text.trim_end().lines().count();
        (!self.is_partial() || lines.is_some_and(|lines| lines as usize <= kept)).then_some(text)
    }
}

/// All the text that the log still holds, replayed on a screen of its own.
pub fn replay(log: &SharedLog, end: u64, size: Size) -> String {
    let mut screen = Screen::new(size, MAX_CAPTURED_LINES);
    // A log that has given up its oldest output begins in the middle of a line, or of a sequence.
    let first = log.lock().read(0, MAX_PARTIAL_LINE_BYTES);
    let line_feed = first.bytes.iter().position(|&byte| byte == b'\n').filter(|_| first.offset > 0);
    let start = line_feed.map_or(0, |at| first.offset + at as u64 + 1);
    log.pieces(start, end).for_each(|bytes| screen.feed(&bytes));
    screen.text()
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::output_log::LogWriter;

    use super::*;

    #[test]
    fn a_replay_begins_with_a_whole_line_whether_or_not_the_oldest_output_has_gone() {
        let line = format!("{}end", "a line ".repeat(10));
        for (count, is_cut) in [(3, false), (8000, true)] {
            let home = tempfile::tempdir().unwrap();
            let log = SharedLog::new(LogWriter::open(&home.path().join("log"), 1));
            log.lock().append(format!("\x1b[1m{line}\x1b[0m\r\n").repeat(count).as_bytes());
            let end = log.lock().end();
            let text = replay(&log, end, Size { columns: 80, rows: 24 });
            let lines: Vec<_> = text.trim_end().lines().collect();
            assert_eq!((lines[0], lines.len() < count), (&*line, is_cut));
        }
    }
}
