//! Reading the terminal role's frames, some of which carry a descriptor.

use std::collections::VecDeque;
use std::io;
use std::io::{BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use holdfast_protocol::descriptors::Attached;
use holdfast_protocol::frame::FrameError;
use holdfast_protocol::{descriptors, frame};
use serde::de::DeserializeOwned;

const BUFFER_BYTES: usize = 128 << 10;

/// One read takes at most one frame's descriptor, so they queue in the order of their frames.
struct Socket {
    stream: UnixStream,
    descriptors: VecDeque<Attached>,
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut attached = Attached::Nothing;
        let length = descriptors::receive(&self.stream, buffer, &mut attached)?;
        if !matches!(attached, Attached::Nothing) {
            self.descriptors.push_back(attached);
        }
        Ok(length)
    }
}

pub struct Frames(BufReader<Socket>);

impl Frames {
    pub fn from(stream: UnixStream) -> Frames {
        let socket = Socket { stream, descriptors: VecDeque::new() };
        Frames(BufReader::with_capacity(BUFFER_BYTES, socket))
    }

    pub fn read<T: DeserializeOwned>(&mut self, max_bytes: usize) -> Result<T, FrameError> {
        frame::read(&mut self.0, max_bytes)
    }

    /// The descriptor of the frame that was just read, which must be of a kind that carries one.
    pub fn descriptor(&mut self) -> Option<OwnedFd> {
        self.0.get_mut().descriptors.pop_front()?.into_descriptor().ok()
    }
}
