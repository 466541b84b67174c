//! The escrow socket's frames, written from their documented layout.
//!
//! Nothing here uses the product's encoder, so a mistake that it shares with its decoder shows.

use std::fs::File;
use std::io;
use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// `type` (1), `id` (36), `body` (32) and `tail` (4).
pub type Frame = [u8; 73];

pub const HEARTBEAT: u8 = 0x01;
pub const ESCROW: u8 = 0x02;
pub const RETRIEVE: u8 = 0x03;
pub const REPLY: u8 = 0x04;
pub const CLAIM: u8 = 0x05;
pub const RELEASE: u8 = 0x06;

pub const HELLO: u8 = 1;
pub const BEGIN: u8 = 2;
pub const KEEP: u8 = 3;
pub const COMMIT: u8 = 4;
pub const ACK: u8 = 5;

/// A frame whose fields are padded with zeros.
pub fn frame(kind: u8, id: &str, body: &[u8], tail: &[u8]) -> Frame {
    let mut frame = [0; 73];
    for (at, field) in [(0, &[kind][..]), (1, id.as_bytes()), (37, body), (69, tail)] {
        frame[at..at + field.len()].copy_from_slice(field);
    }
    frame
}

/// A frame's id field, without its padding.
pub fn id_of(frame: &Frame) -> String {
    String::from_utf8_lossy(&frame[1..37]).trim_end_matches('\0').to_owned()
}

/// What the holder said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Granted,
    Unknown,
    WrongToken,
    NotDraining,
    Done { dropped: u32 },
    Refused,
}

/// The ack of a frame that dropped nothing.
pub const DONE: Answer = Answer::Done { dropped: 0 };

impl Answer {
    /// Reads a frame, every byte of which must be as documented.
    #[track_caller]
    pub fn of(received: &Frame) -> Answer {
        let dropped = u32::from_le_bytes(received[41..45].try_into().expect("four bytes"));
        let id = id_of(received);
        let layouts = [
            (Answer::Granted, frame(REPLY, &id, &[], &[1])),
            (Answer::Unknown, frame(REPLY, &id, &[1], &[])),
            (Answer::WrongToken, frame(REPLY, &id, &[2], &[])),
            (Answer::NotDraining, frame(REPLY, &id, &[3], &[])),
            (Answer::Refused, frame(CLAIM, &id, &[1], &[ACK])),
            (
                Answer::Done { dropped },
                frame(CLAIM, &id, &[[0; 4], dropped.to_le_bytes()].concat(), &[ACK]),
            ),
        ];
        match layouts.into_iter().find(|(_, layout)| layout == received) {
            Some((answer, _)) => answer,
            None => panic!("no documented answer looks like {}", received.escape_ascii()),
        }
    }
}

/// Sends a few bytes at once, with a descriptor riding on the first.
#[track_caller]
pub fn send(stream: &UnixStream, bytes: &[u8], descriptor: Option<BorrowedFd<'_>>) {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    let sent = sendmsg(stream, &[IoSlice::new(bytes)], &mut control, SendFlags::empty());
    assert_eq!(sent, Ok(bytes.len()), "sending on the escrow socket");
}

/// Receives one frame, and the descriptor that rode on it.
pub fn receive(stream: &UnixStream) -> io::Result<(Frame, Option<File>)> {
    let (mut frame, mut filled, mut descriptor) = ([0; 73], 0, None);
    while filled < frame.len() {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut rest = [IoSliceMut::new(&mut frame[filled..])];
        #[cfg(target_os = "linux")]
        let flags = RecvFlags::CMSG_CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = RecvFlags::empty();
        let read = || recvmsg(stream, &mut rest, &mut control, flags);
        match rustix::io::retry_on_intr(read)?.bytes {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => filled += length,
        }
        if let Some(RecvAncillaryMessage::ScmRights(mut rights)) = control.drain().next() {
            descriptor = rights.next().map(File::from);
            #[cfg(not(target_os = "linux"))]
            if let Some(file) = &descriptor {
                rustix::io::fcntl_setfd(file, rustix::io::FdFlags::CLOEXEC)?;
            }
        }
    }
    Ok((frame, descriptor))
}

/// A new id for a session or an owner.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
