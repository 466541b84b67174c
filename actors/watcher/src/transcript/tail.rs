//! Following a transcript: first backwards from its end, only as far as needed, then forwards.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::line::LineBuffer;
use super::{Entry, Parser, Row};
use crate::small_file;

const CHUNK_BYTES: usize = 64 << 10;
/// The furthest that one look reaches back, or forwards: past a few lines of 20 MB.
const MAX_REACH_BYTES: u64 = 64 << 20;
/// The most rows that one look back parses, which bounds its time and memory.
const MAX_LINES_BACK: usize = 4000;
/// A first look goes back this many requests, and at least this far, for jobs and task lists.
const REQUESTS_WANTED: usize = 4;
const MIN_BYTES_BACK: u64 = 256 << 10;
/// How much of what was last read is compared, to notice a file rewritten in place.
const FINGERPRINT_BYTES: u64 = 64;

/// What a look at the file found.
#[derive(Debug, Default, PartialEq)]
pub struct News {
    /// Whether `rows` are the file's last rows anew, and not what follows the previous look.
    pub restarted: bool,
    pub rows: Vec<Row>,
}

/// A place in one transcript. It holds no descriptor, so the file may move.
pub struct Tail {
    parse: Parser,
    /// How far the file has been read, and the bytes just before there.
    place: Option<(u64, Vec<u8>)>,
    /// The file's inode, length and change time at the last look.
    seen: Option<(u64, u64, i64, i64)>,
    torn_line: LineBuffer,
}

impl Tail {
    pub fn new(parse: Parser) -> Tail {
        Tail { parse, place: None, seen: None, torn_line: LineBuffer::default() }
    }

    /// Reads what is new in the file at `path`.
    pub fn look(&mut self, path: &Path) -> io::Result<News> {
        let metadata = path.metadata()?;
        let length = metadata.len();
        let seen = Some((metadata.ino(), length, metadata.ctime(), metadata.ctime_nsec()));
        if seen == self.seen {
            return Ok(News::default());
        }
        let file = small_file::open(path)?;
        let continues = |(offset, before): &(u64, Vec<u8>)| {
            (*offset..offset + MAX_REACH_BYTES).contains(&length)
                && fingerprint(&file, *offset).is_ok_and(|now| now == *before)
        };
        let mut news = News::default();
        let start = match self.place.take().filter(continues) {
            Some((offset, _)) => offset,
            None => {
                self.torn_line = LineBuffer::default();
                news.restarted = true;
                let mut requests = 0;
                let end_of_lines;
                (news.rows, end_of_lines) =
                    rows_back(&file, length, self.parse, |row, distance| {
                        requests += usize::from(matches!(row.entries[..], [Entry::Request(_), ..]));
                        requests >= REQUESTS_WANTED && distance >= MIN_BYTES_BACK
                    })?;
                end_of_lines
            }
        };
        read_lines(&file, start..length, &mut self.torn_line, |line, _| {
            news.rows.extend(line.finish(self.parse));
            true
        })?;
        self.place = Some((length, fingerprint(&file, length)?));
        self.seen = seen;
        Ok(news)
    }
}

/// The last rows of a file, oldest first, back to the one that is `enough`.
pub fn read_back(path: &Path, parse: Parser, mut enough: impl FnMut(&Row) -> bool) -> Vec<Row> {
    let rows = small_file::open(path)
        .and_then(|file| rows_back(&file, file.metadata()?.len(), parse, |row, _| enough(row)));
    rows.map(|(rows, _)| rows).unwrap_or_default()
}

fn fingerprint(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; offset.min(FINGERPRINT_BYTES) as usize];
    let start = offset - bytes.len() as u64;
    file.read_exact_at(&mut bytes, start).map(|()| bytes)
}

/// Feeds a range to `line`, and calls `ended` with the offset after each line feed until it
/// returns false.
pub(super) fn read_lines(
    file: &File,
    range: std::ops::Range<u64>,
    line: &mut LineBuffer,
    mut ended: impl FnMut(&mut LineBuffer, u64) -> bool,
) -> io::Result<()> {
    let mut chunk = vec![0; CHUNK_BYTES.min(range.clone().count())];
    for offset in range.clone().step_by(CHUNK_BYTES) {
        let chunk = &mut chunk[..CHUNK_BYTES.min((range.end - offset) as usize)];
        file.read_exact_at(chunk, offset)?;
        let mut start = 0;
        for feed in memchr::memchr_iter(b'\n', chunk) {
            line.push(&chunk[start..feed]);
            start = feed + 1;
            if !ended(line, offset + start as u64) {
                return Ok(());
            }
        }
        line.push(&chunk[start..]);
    }
    Ok(())
}

/// The last rows, oldest first, and the offset at which whole lines end.
fn rows_back(
    file: &File,
    length: u64,
    parse: Parser,
    mut enough: impl FnMut(&Row, u64) -> bool,
) -> io::Result<(Vec<Row>, u64)> {
    let mut starts = LineStarts { file, chunk: Vec::new(), offset: length, length, done: false };
    let end_of_lines = starts.previous()?.unwrap_or(length);
    let (mut rows, mut end) = (Vec::new(), end_of_lines);
    for _ in 0..MAX_LINES_BACK {
        let Some(start) = starts.previous()? else { break };
        let mut line = LineBuffer::default();
        read_lines(file, start..end - 1, &mut line, |_, _| true)?;
        end = start;
        if let Some(row) = line.finish(parse) {
            let stop = enough(&row, length - start);
            rows.push(row);
            if stop {
                break;
            }
        }
    }
    rows.reverse();
    Ok((rows, end_of_lines))
}

/// The offsets at which lines start, from the end of a file towards its beginning.
struct LineStarts<'a> {
    file: &'a File,
    /// The bytes from `offset` that have not been searched yet.
    chunk: Vec<u8>,
    offset: u64,
    length: u64,
    done: bool,
}

impl LineStarts<'_> {
    fn previous(&mut self) -> io::Result<Option<u64>> {
        loop {
            if let Some(feed) = memchr::memrchr(b'\n', &self.chunk) {
                self.chunk.truncate(feed);
                return Ok(Some(self.offset + feed as u64 + 1));
            }
            if self.offset == 0 {
                return Ok((!std::mem::replace(&mut self.done, true)).then_some(0));
            }
            if self.length - self.offset >= MAX_REACH_BYTES {
                return Ok(None);
            }
            self.chunk.resize(self.offset.min(CHUNK_BYTES as u64) as usize, 0);
            self.offset -= self.chunk.len() as u64;
            self.file.read_exact_at(&mut self.chunk, self.offset)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn parse(line: &str) -> Option<Row> {
        Some(Row {
            entries: vec![Entry::Request(serde_json::from_str(line).ok()?)],
            ..Row::default()
        })
    }

    fn look(tail: &mut Tail, path: &Path) -> (bool, Vec<String>) {
        let news = tail.look(path).unwrap();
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
        assert_eq!(look(&mut tail, &path), (true, vec!["one".into()]));
        fs::rename(&path, &moved).unwrap();
        append(&moved, "o\"\n");
        assert_eq!(look(&mut tail, &moved), (false, vec!["two".into()]));
        assert_eq!(look(&mut tail, &moved), (false, vec![]));
    }

    #[test]
    fn a_file_that_is_cut_or_replaced_is_read_anew() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut tail = Tail::new(parse);
        for word in ["first", "cut", "grown"] {
            fs::write(file.path(), format!("\"{word}\"\n")).unwrap();
            assert_eq!(look(&mut tail, file.path()), (true, vec![word.into()]));
        }
    }

    #[test]
    fn a_huge_file_is_read_from_its_end_and_a_huge_line_keeps_its_meaning() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 40).unwrap();
        append(file.path(), &format!("\n\"early\"\n\"{}\"\n\"late\"\n", "x".repeat(20 << 20)));
        assert_eq!(look(&mut Tail::new(parse), file.path()).1, ["early", "xxxxx", "late"]);
    }
}
