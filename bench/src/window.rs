//! The user's terminal, reduced to reading as fast as it can.

use std::fs::File;
use std::io::{Read, Write};
use std::time::{Duration, Instant};

use holdfast_testkit::{Sandbox, patience, spawn_on_pty_of};
use rustix::event::{PollFd, PollFlags, poll};

/// Dropping it closes the terminal, which ends the client.
pub struct Window {
    master: File,
    buffer: Vec<u8>,
}

impl Window {
    pub fn open(sandbox: &Sandbox, command: &[&str]) -> Window {
        Window { master: spawn_on_pty_of([80, 24], sandbox, command), buffer: vec![0; 64 << 10] }
    }

    pub fn read(&mut self, timeout: Duration) -> &[u8] {
        let timeout = timeout.try_into().expect("a short time");
        if poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&timeout)) != Ok(1) {
            return &[];
        }
        let length = self.master.read(&mut self.buffer).expect("the client is alive");
        &self.buffer[..length]
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.master.write_all(bytes).expect("typing");
    }

    pub fn expect(&mut self, text: &str) {
        let (mut seen, deadline) = (Vec::new(), Instant::now() + patience());
        while memchr::memmem::find(&seen, text.as_bytes()).is_none() {
            assert!(Instant::now() < deadline, "{text:?} never reached the terminal");
            seen.drain(..seen.len().saturating_sub(text.len()));
            seen.extend(self.read(Duration::from_millis(50)));
        }
    }

    pub fn wait_quiet(&mut self, time: Duration) {
        while !self.read(time).is_empty() {}
    }
}
