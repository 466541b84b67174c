//! Reads the rows of a transcript that a typist wants.

use holdfast_transcript::{Entry, Row, Timeline, Transcript, read_back};
use holdfast_typist::RowsWanted;

/// How many rows from before an answer are searched for the call that was asked about.
const EARLIER_ROWS_READ: usize = 64;

pub fn read(wanted: RowsWanted, current: Option<Timeline>) -> Option<Vec<Row>> {
    match wanted {
        RowsWanted::RequestsAfter(position) => {
            let ((path, parse), mut rows) = (current?.file()?, Vec::new());
            let is_said = |one: &Entry| matches!(one, Entry::Request(_) | Entry::Interjection(_));
            let keep = |row: Row| {
                rows.extend(row.entries.iter().any(is_said).then_some(row));
                true
            };
            let range = position..path.metadata().ok()?.len();
            Transcript::open(&path, parse).and_then(|file| file.forwards(range, keep)).ok()?;
            Some(rows)
        }
        RowsWanted::Around(timeline) => {
            let ((path, parse), mut earlier) = (timeline.file()?, 0);
            Some(read_back(&path, parse, |row| {
                earlier += usize::from(row.end <= timeline.end.offset);
                earlier >= EARLIER_ROWS_READ
            }))
        }
    }
}
