//! The file that says what each checkpoint changed.
//!
//! After its first line, each checkpoint is its length (4 bytes), its number (8 bytes), both with the
//! lowest byte first, and a [`Frame`] in MessagePack. A checkpoint counts once it is whole on disk.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::state::{Delta, Id};

const FIRST_LINE: &[u8] = b"holdfast checkpoint log 1\n";
const HEADER_BYTES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub delta: Delta,
    /// Whether it follows no earlier checkpoint, so that its delta says nothing of the files.
    pub is_first: bool,
    /// The objects of commits that were copied with it.
    pub commits: Vec<Id>,
}

#[derive(Clone, Copy)]
struct Place {
    number: u64,
    offset: u64,
    length: u32,
}

#[derive(Clone)]
pub struct Log {
    path: PathBuf,
    places: Vec<Place>,
}

/// Fails if a file starts as this kind of file does, but with another version.
pub fn check_version(start: &[u8], first_line: &[u8], path: &Path) -> io::Result<()> {
    let kind = &first_line[..first_line.len() - 2];
    if start.starts_with(kind) && !start.starts_with(first_line) {
        let path = path.display();
        return Err(io::Error::other(format!("{path} was written by a newer Holdfast")));
    }
    Ok(())
}

fn encode(number: u64, frame: &Frame) -> io::Result<Vec<u8>> {
    let body = rmp_serde::to_vec_named(frame).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    Ok([&length.to_le_bytes()[..], &number.to_le_bytes(), &body].concat())
}

impl Log {
    pub fn open(folder: &Path) -> io::Result<Log> {
        let mut log = Log { path: folder.join("log"), places: Vec::new() };
        let file = match File::open(&log.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(log),
            opened => opened?,
        };
        let (size, mut reader, mut start) = (file.metadata()?.len(), BufReader::new(file), vec![]);
        reader.by_ref().take(FIRST_LINE.len() as u64).read_to_end(&mut start)?;
        check_version(&start, FIRST_LINE, &log.path)?;
        let (mut length, mut number) = ([0; 4], [0; 8]);
        while start == FIRST_LINE && log.end() + HEADER_BYTES as u64 <= size {
            reader.read_exact(&mut length).and_then(|()| reader.read_exact(&mut number))?;
            let (length, number) = (u32::from_le_bytes(length), u64::from_le_bytes(number));
            let offset = log.end() + HEADER_BYTES as u64;
            if Some(number) <= log.last() || length == 0 || offset + u64::from(length) > size {
                break;
            }
            log.places.push(Place { number, offset, length });
            reader.seek_relative(length.into())?;
        }
        // A power cut can leave the last one at its full length, with zeros in it.
        let is_torn = |error: io::Error| error.kind() == ErrorKind::InvalidData;
        if log.last().is_some_and(|last| log.read(last - 1, last).is_err_and(is_torn)) {
            log.places.pop();
        }
        Ok(log)
    }

    fn end(&self) -> u64 {
        let end = |place: &Place| place.offset + u64::from(place.length);
        self.places.last().map_or(FIRST_LINE.len() as u64, end)
    }

    pub fn last(&self) -> Option<u64> {
        self.places.last().map(|place| place.number)
    }

    pub fn has(&self, number: u64) -> bool {
        self.at_or_before(number) == Some(number)
    }

    pub fn at_or_before(&self, number: u64) -> Option<u64> {
        let count = self.places.partition_point(|place| place.number <= number);
        self.places[..count].last().map(|place| place.number)
    }

    /// The checkpoints after the number `after`, up to and with `through`.
    pub fn read(&self, after: u64, through: u64) -> io::Result<Vec<(u64, Frame)>> {
        let wanted = self.places.iter().filter(|it| it.number > after && it.number <= through);
        let (mut file, mut frames) = (None, Vec::new());
        for place in wanted {
            let file = match &file {
                Some(file) => file,
                None => file.insert(File::open(&self.path)?),
            };
            let mut body = vec![0; place.length as usize];
            file.read_exact_at(&mut body, place.offset)?;
            let frame = rmp_serde::from_slice(&body);
            let frame = frame.map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
            frames.push((place.number, frame));
        }
        Ok(frames)
    }

    pub fn append(&mut self, number: u64, frame: &Frame) -> io::Result<()> {
        if self.places.is_empty() {
            return self.replace(&[(number, frame.clone())]);
        }
        let (file, bytes) = (File::options().write(true).open(&self.path)?, encode(number, frame)?);
        file.set_len(self.end())?;
        file.write_all_at(&bytes, self.end())?;
        file.sync_data()?;
        self.note(number, bytes.len());
        Ok(())
    }

    fn note(&mut self, number: u64, bytes: usize) {
        let (offset, length) = (self.end() + HEADER_BYTES as u64, (bytes - HEADER_BYTES) as u32);
        self.places.push(Place { number, offset, length });
    }

    pub fn replace(&mut self, frames: &[(u64, Frame)]) -> io::Result<()> {
        let mut new = Log { path: self.path.clone(), places: Vec::new() };
        let mut whole = FIRST_LINE.to_vec();
        for (number, frame) in frames {
            let bytes = encode(*number, frame)?;
            new.note(*number, bytes.len());
            whole.extend(bytes);
        }
        let replaced = holdfast_os::file::replace_durably(&self.path, whole);
        // The new file may be in place though its folder could not be synced.
        *self = match replaced {
            Ok(()) => new,
            Err(_) => Log::open(self.path.parent().unwrap_or(&self.path))?,
        };
        replaced
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_that_was_cut_off_at_any_byte_is_left_out_and_written_over() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = Log::open(folder.path()).unwrap();
        log.append(1, &Frame::default()).unwrap();
        let first = log.end() as usize;
        log.append(2, &Frame { is_first: true, ..Frame::default() }).unwrap();
        let whole = std::fs::read(&log.path).unwrap();
        for length in (first..whole.len()).step_by(7) {
            let zeros = [&whole[..length], &vec![0; whole.len() - length]].concat();
            for torn in [&whole[..length], &zeros] {
                std::fs::write(&log.path, torn).unwrap();
                let mut opened = Log::open(folder.path()).unwrap();
                assert_eq!(opened.last(), Some(1), "{length}");
                opened.append(3, &Frame::default()).unwrap();
                assert_eq!(Log::open(folder.path()).unwrap().read(0, 9).unwrap().len(), 2);
            }
        }
    }

    #[test]
    fn a_newer_log_is_not_opened() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("log"), "holdfast checkpoint log 2\n").unwrap();
        assert!(Log::open(folder.path()).is_err_and(|it| it.to_string().contains("newer")));
    }
}
