//! The user's terminal, for as long as it is attached.

use std::io;
use std::io::IsTerminal;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use holdfast_screen::RESET;
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios;
use rustix::termios::{OptionalActions, Termios};

pub struct Tty {
    /// Opened anew, so that making it non-blocking does not change the shell's descriptor.
    pub device: OwnedFd,
    modes: Termios,
    drawn_on: AtomicBool,
}

impl Tty {
    pub fn check() -> anyhow::Result<()> {
        anyhow::ensure!(
            io::stdin().is_terminal(),
            "attaching needs a terminal; `holdfast capture` prints a session"
        );
        Ok(())
    }

    /// Puts the terminal in raw mode.
    pub fn take() -> anyhow::Result<Tty> {
        Tty::check()?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        // After `su`, the terminal belongs to another user and opens only as /dev/tty.
        let device = termios::ttyname(stdin(), Vec::new())
            .and_then(|name| rustix::fs::open(name, flags, Mode::empty()))
            .or_else(|_| rustix::fs::open("/dev/tty", flags, Mode::empty()))
            .context("cannot open this terminal")?;
        let modes = termios::tcgetattr(stdin())?;
        let mut raw = modes.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(Tty { device, modes, drawn_on: AtomicBool::new(false) })
    }

    /// Whether output goes to the terminal that the keys come from, and was not redirected.
    pub fn shows_output(&self) -> bool {
        let [input, output] = [stdin(), stdout()]
            .map(|stream| rustix::fs::fstat(stream).ok().map(|file| file.st_rdev));
        input == output
    }

    pub fn was_drawn_on(&self) -> bool {
        self.drawn_on.load(Ordering::Relaxed)
    }

    pub fn draw(&self, mut bytes: &[u8]) -> io::Result<()> {
        self.drawn_on.store(true, Ordering::Relaxed);
        while !bytes.is_empty() {
            match rustix::io::write(stdout(), bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(Errno::INTR) => {}
                // An earlier program may have left the shared descriptor non-blocking.
                Err(Errno::AGAIN) => {
                    _ = rustix::event::poll(&mut [PollFd::new(&stdout(), PollFlags::OUT)], None)
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    pub fn notice(&self, message: &str) -> io::Result<()> {
        let line = format!("\r\n[{}]\r\n", holdfast_protocol::text::line(message, 300));
        self.draw(&[RESET, line.as_bytes()].concat())
    }

    /// What is typed within `timeout`.
    pub fn read_keys(&self, timeout: Duration) -> io::Result<Vec<u8>> {
        let timeout = timeout.try_into().map_err(io::Error::other)?;
        let _ =
            rustix::event::poll(&mut [PollFd::new(&self.device, PollFlags::IN)], Some(&timeout));
        let mut keys = [0; 4096];
        match rustix::io::read(&self.device, &mut keys) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(length) => Ok(keys[..length].to_vec()),
            Err(Errno::AGAIN | Errno::INTR) => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        }
    }

    /// Undoes every mode that the session set, and leaves raw mode.
    pub fn give_back(&self) {
        if self.was_drawn_on() {
            let _ = self.draw(&[RESET, b"\r\n"].concat());
        }
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.modes);
    }
}
