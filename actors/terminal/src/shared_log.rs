//! A session's log, shared between the thread that fills it and those that read it into a screen.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use holdfast_protocol::output_log::LogWriter;
use holdfast_runtime::unwind::locked;
use holdfast_screen::Screen;

/// The screen takes output in batches, since only the end of one needs emulating.
const MAX_BATCH_BYTES: usize = 4 << 20;
/// How much of the end of a flood is read, in the hope that it holds all the lines that the screen keeps.
const TAIL_BYTES: u64 = 192 << 10;

#[derive(Clone)]
pub struct SharedLog {
    writer: Arc<Mutex<LogWriter>>,
    /// The offset after which the output is only text and colours.
    plain_from: Arc<AtomicU64>,
}

impl SharedLog {
    pub fn new(log: LogWriter) -> SharedLog {
        SharedLog { writer: Arc::new(Mutex::new(log)), plain_from: Arc::new(u64::MAX.into()) }
    }

    pub fn lock(&self) -> MutexGuard<'_, LogWriter> {
        locked(&self.writer)
    }

    /// It must be called before anybody hears of the output that it covers.
    pub fn note_plain_from(&self, offset: u64) {
        self.plain_from.store(offset, Ordering::Release);
    }

    /// Gives the screen what is kept of a range.
    pub fn feed(&self, screen: &mut Screen, start: u64, end: u64) {
        let plain_from = self.plain_from.load(Ordering::Acquire).max(start).min(end);
        if end - plain_from < 2 * TAIL_BYTES {
            return self.skim(screen, start, end);
        }
        self.skim(screen, start, plain_from);
        if !screen.skip_to(&self.pieces(end - TAIL_BYTES, end).collect::<Vec<_>>().concat()) {
            self.skim(screen, plain_from, end);
        }
    }

    fn skim(&self, screen: &mut Screen, start: u64, end: u64) {
        let mut batch = Vec::new();
        for piece in self.pieces(start, end) {
            if batch.len() >= MAX_BATCH_BYTES {
                screen.skim(&batch);
                batch.clear();
            }
            batch.extend(piece);
        }
        screen.skim(&batch);
    }

    /// What is kept of a range, in pieces, so that the writer never waits long.
    pub fn pieces(&self, mut offset: u64, end: u64) -> impl Iterator<Item = Vec<u8>> {
        const PIECE_BYTES: usize = 64 << 10;
        std::iter::from_fn(move || {
            let mut chunk =
                self.lock().read(offset, PIECE_BYTES.min(end.checked_sub(offset)? as usize));
            chunk.bytes.truncate(end.saturating_sub(chunk.offset) as usize);
            offset = chunk.end();
            Some(chunk.bytes).filter(|bytes| !bytes.is_empty())
        })
    }
}
