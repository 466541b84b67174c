//! The log through rotation, a killed writer, and a disk that takes nothing.

use std::os::unix::fs::FileExt;

use super::segment::SEGMENT_BYTES;
use super::*;

fn numbered(length: usize) -> Vec<u8> {
    (0..length).map(|at| (at % 251) as u8 + 1).collect()
}

#[test]
fn past_the_cap_the_oldest_output_goes_and_offsets_hold() {
    let folder = tempfile::tempdir().unwrap();
    let output = numbered(3 << 20);
    for half in output.chunks(output.len() / 2) {
        LogWriter::open(folder.path(), 1 << 20).append(half);
    }
    let (kept, end) = LogReader::open(folder.path()).unwrap().read_to_end(0).unwrap();
    assert_eq!(end, output.len() as u64);
    assert!(((1 << 20)..(1 << 20) + 2 * SEGMENT_BYTES).contains(&kept.len()));
    assert!(output.ends_with(&kept));
}

#[test]
fn a_successor_finds_a_read_that_was_never_recorded() {
    let folder = tempfile::tempdir().unwrap();
    LogWriter::open(folder.path(), 1 << 20).append(b"recorded ");
    let file = std::fs::File::options().write(true).open(segment::path(folder.path(), 0)).unwrap();
    file.write_all_at(b"not\0yet", segment::HEADER_BYTES as u64 + 9).unwrap();

    let mut successor = LogWriter::open(folder.path(), 1 << 20);
    successor.append(b"!");
    assert_eq!(successor.read(0, 99).bytes, b"recorded not\0yet!");
}

#[test]
fn output_that_the_disk_refuses_is_kept_in_memory_and_written_when_it_can_be() {
    let root = tempfile::tempdir().unwrap();
    let (obstacle, folder) = (root.path().join("output"), root.path().join("output/session"));
    std::fs::write(&obstacle, "").unwrap();
    let output = numbered(2 << 20);
    let mut writer = LogWriter::open(&folder, 8 << 20);
    writer.append(&output);
    let oldest = writer.read(0, 10);
    assert!(oldest.offset > 0 && oldest.bytes == output[oldest.offset as usize..][..10]);

    std::fs::remove_file(obstacle).unwrap();
    drop(writer);
    let (kept, _) = LogReader::open(&folder).unwrap().read_to_end(0).unwrap();
    assert!(kept == output[oldest.offset as usize..]);
}

#[test]
fn a_segment_of_another_format_is_left_alone_and_skipped() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(segment::path(folder.path(), 0), b"HFLOG\0\x02\0 a newer format").unwrap();
    let mut writer = LogWriter::open(folder.path(), 1 << 20);
    writer.append(b"new");
    assert_eq!(writer.read(0, 99), Chunk { offset: SEGMENT_BYTES as u64, bytes: b"new".into() });
    assert!(std::fs::read(segment::path(folder.path(), 0)).unwrap().ends_with(b"newer format"));
}
