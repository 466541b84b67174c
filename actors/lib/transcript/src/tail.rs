//! Following a transcript: first backwards from its end, only as far as needed, then forwards.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::entry::{Entry, Parser, Row};
use crate::file::{MAX_REACH_BYTES, Place, Transcript};
use crate::line::LineBuffer;

/// The first read goes back this many requests, and at least this far, for jobs and task lists.
const REQUESTS_WANTED: usize = 4;
const MIN_BYTES_BACK: u64 = 256 << 10;

/// The rows that one read found.
#[derive(Debug, Default, PartialEq)]
pub struct NewRows {
    /// Whether `rows` were read afresh from the file's end, and so do not continue the previous read.
    pub restarted: bool,
    pub rows: Vec<Row>,
}

/// A place in one transcript. It holds no descriptor, so the file may move.
pub struct Tail {
    parse: Parser,
    place: Option<Place>,
    /// The file's inode, length and change time at the last read.
    seen: Option<(u64, u64, i64, i64)>,
    torn_line: LineBuffer,
}

impl Tail {
    pub fn new(parse: Parser) -> Tail {
        Tail { parse, place: None, seen: None, torn_line: LineBuffer::default() }
    }

    pub fn parser(&self) -> Parser {
        self.parse
    }

    /// How far the file has been read.
    pub fn place(&self) -> Place {
        self.place.clone().unwrap_or_default()
    }

    /// Reads what is new in the file at `path`.
    pub fn read_new(&mut self, path: &Path) -> io::Result<NewRows> {
        let metadata = path.metadata()?;
        let length = metadata.len();
        let seen = Some((metadata.ino(), length, metadata.ctime(), metadata.ctime_nsec()));
        if seen == self.seen {
            return Ok(NewRows::default());
        }
        let transcript = Transcript::open(path, self.parse)?;
        let continues = |place: &Place| {
            (place.offset..place.offset + MAX_REACH_BYTES).contains(&length)
                && transcript.place(place.offset).is_ok_and(|now| now == *place)
        };
        let mut news = NewRows::default();
        let start = match self.place.take().filter(continues) {
            Some(place) => place.offset,
            None => {
                let mut requests = 0;
                let (rows, span) = transcript.back_from(length, |row, distance| {
                    requests += usize::from(matches!(row.entries[..], [Entry::Request(_), ..]));
                    requests >= REQUESTS_WANTED && distance >= MIN_BYTES_BACK
                })?;
                (news, self.torn_line) = (NewRows { restarted: true, rows }, LineBuffer::default());
                span.end
            }
        };
        transcript.continue_forwards(start..length, &mut self.torn_line, |row| {
            news.rows.push(row);
            true
        })?;
        (self.place, self.seen) = (Some(transcript.place(length)?), seen);
        Ok(news)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::fs::File;
    use std::io::Write;

    use super::*;

    fn parse(line: &str) -> Option<Row> {
        Some(Row {
            entries: vec![Entry::Request(serde_json::from_str(line).ok()?)],
            ..Row::default()
        })
    }

    fn read_new(tail: &mut Tail, path: &Path) -> (bool, Vec<String>) {
        let news = tail.read_new(path).unwrap();
        let start = |row: Row| match &row.entries[..] {
            [Entry::Request(text)] => text.chars().take(5).collect(),
            other => panic!("{other:?}"),
        };
        (news.restarted, news.rows.into_iter().map(start).collect())
    }

    fn append(path: &Path, text: &str) {
        let mut file = File::options().append(true).create(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    #[test]
    fn a_torn_line_waits_for_its_end_and_a_moved_file_is_followed() {
        let folder = tempfile::tempdir().unwrap();
        let (path, moved) = (folder.path().join("a"), folder.path().join("b"));
        let mut tail = Tail::new(parse);
        append(&path, "\"one\"\r\nnonsense\n\"tw");
        assert_eq!(read_new(&mut tail, &path), (true, vec!["one".into()]));
        fs::rename(&path, &moved).unwrap();
        append(&moved, "o\"\n");
        assert_eq!(read_new(&mut tail, &moved), (false, vec!["two".into()]));
        assert_eq!(read_new(&mut tail, &moved), (false, vec![]));
    }

    #[test]
    fn a_file_that_is_cut_or_replaced_is_read_anew() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut tail = Tail::new(parse);
        for word in ["first", "cut", "grown"] {
            fs::write(file.path(), format!("\"{word}\"\n")).unwrap();
            assert_eq!(read_new(&mut tail, file.path()), (true, vec![word.into()]));
        }
    }

    #[test]
    fn a_huge_file_is_read_from_its_end_and_a_huge_line_keeps_its_meaning() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 40).unwrap();
        append(file.path(), &format!("\n\"early\"\n\"{}\"\n\"late\"\n", "x".repeat(20 << 20)));
        assert_eq!(read_new(&mut Tail::new(parse), file.path()).1, ["early", "xxxxx", "late"]);
    }
}
