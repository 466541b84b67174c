//! Reading the rows of an open transcript, forwards or backwards, in bounded memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use holdfast_os::small_file;

use crate::entry::{Parser, Row};
use crate::line::LineBuffer;

const CHUNK_BYTES: usize = 64 << 10;
/// The furthest that one read goes, backwards or forwards. It is enough to pass a few lines of 20 MB.
pub(super) const MAX_REACH_BYTES: u64 = 64 << 20;
/// The most rows that one backward read parses, which bounds its time and memory.
const MAX_LINES_BACK: usize = 4000;
/// How much of what was last read is compared, to notice a file rewritten in place.
const FINGERPRINT_BYTES: u64 = 256;

/// An offset, and the bytes just before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub offset: u64,
    #[serde(skip)]
    pub before: Vec<u8>,
}

pub struct Transcript {
    file: File,
    parse: Parser,
    keeps_whole: bool,
}

/// The last rows of a file, oldest first, back to the one that is `enough`.
pub fn read_back(path: &Path, parse: Parser, mut enough: impl FnMut(&Row) -> bool) -> Vec<Row> {
    let mut read =
        || Transcript::open(path, parse)?.back_from(path.metadata()?.len(), |row, _| enough(row));
    read().map(|(rows, _)| rows).unwrap_or_default()
}

impl Transcript {
    pub fn open(path: &Path, parse: Parser) -> io::Result<Transcript> {
        Ok(Transcript { file: small_file::open(path)?, parse, keeps_whole: false })
    }

    /// Opens it for a person to read, so that long texts are not cut.
    pub(super) fn open_whole(path: &Path, parse: Parser) -> io::Result<Transcript> {
        Ok(Transcript { keeps_whole: true, ..Transcript::open(path, parse)? })
    }

    pub fn place(&self, offset: u64) -> io::Result<Place> {
        let mut before = vec![0; offset.min(FINGERPRINT_BYTES) as usize];
        let start = offset - before.len() as u64;
        self.file.read_exact_at(&mut before, start).map(|()| Place { offset, before })
    }

    /// Gives `take` each row that ends in `range`, until it returns false.
    pub fn forwards(&self, range: Range<u64>, take: impl FnMut(Row) -> bool) -> io::Result<()> {
        self.continue_forwards(range, &mut LineBuffer::new(self.keeps_whole), take)
    }

    /// The same, with a line that began before `range` and one that may not end in it.
    pub(super) fn continue_forwards(
        &self,
        range: Range<u64>,
        line: &mut LineBuffer,
        mut take: impl FnMut(Row) -> bool,
    ) -> io::Result<()> {
        let mut chunk = Vec::new();
        for offset in range.clone().step_by(CHUNK_BYTES) {
            chunk.resize(CHUNK_BYTES.min((range.end - offset) as usize), 0);
            self.file.read_exact_at(&mut chunk, offset)?;
            let mut start = 0;
            for feed in memchr::memchr_iter(b'\n', &chunk) {
                line.push(&chunk[start..feed]);
                start = feed + 1;
                let end = offset + start as u64;
                if line.finish(self.parse).is_some_and(|row| !take(Row { end, ..row })) {
                    return Ok(());
                }
            }
            line.push(&chunk[start..]);
        }
        Ok(())
    }

    /// The rows before `length`, oldest first, and the span of the whole lines that were read.
    /// `enough` is given each row and how far back it starts.
    pub fn back_from(
        &self,
        length: u64,
        mut enough: impl FnMut(&Row, u64) -> bool,
    ) -> io::Result<(Vec<Row>, Range<u64>)> {
        let mut starts =
            LineStarts { file: &self.file, chunk: Vec::new(), offset: length, length, done: false };
        let end_of_lines = starts.previous()?.unwrap_or(length);
        let (mut rows, mut end, mut is_enough) = (Vec::new(), end_of_lines, false);
        for _ in 0..MAX_LINES_BACK {
            let Some(start) = starts.previous()?.filter(|_| !is_enough) else { break };
            self.forwards(start..end, |row| {
                is_enough = enough(&row, length - start);
                rows.push(row);
                true
            })?;
            end = start;
        }
        rows.reverse();
        Ok((rows, end..end_of_lines))
    }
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
