//! A plain terminal window: a shell on a PTY, with an emulator for its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::sandbox::Sandbox;
use crate::system;
use crate::terminal::{COLUMNS, Key, ROWS, SHELL, Terminal};
use crate::wait::wait_until;

/// Starts a command as the leader of a session on a new PTY, and returns the only copy of the master.
#[track_caller]
pub fn spawn_on_pty(sandbox: &Sandbox, command: &[&str]) -> File {
    spawn_on_pty_of([COLUMNS, ROWS], sandbox, command)
}

/// The same, with this many columns and rows.
#[track_caller]
pub fn spawn_on_pty_of([columns, rows]: [u16; 2], sandbox: &Sandbox, command: &[&str]) -> File {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let master = open("/dev/ptmx", flags, Mode::empty()).expect("opening a PTY");
    grantpt(&master).and_then(|()| unlockpt(&master)).expect("unlocking the PTY");
    let name = ptsname(&master, Vec::new()).expect("naming the PTY");
    let slave = |()| open(&name, flags, Mode::empty()).expect("opening the PTY's other end");
    let streams = [(); 3].map(slave);
    // On macOS a PTY has no size until its other end is open.
    let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    tcsetwinsize(&streams[0], size).expect("sizing the PTY");
    system::start_session(sandbox, command, streams);
    master.into()
}

/// A terminal outside tmux. It answers no queries.
#[derive(Clone)]
pub struct Pty<'a> {
    sandbox: &'a Sandbox,
    master: Arc<File>,
    emulator: Arc<Mutex<vt100::Parser>>,
    received: Arc<Mutex<Vec<u8>>>,
}

impl<'a> Pty<'a> {
    /// Opens one with a shell, which lives as long as the sandbox.
    #[track_caller]
    pub fn open(sandbox: &'a Sandbox) -> Self {
        let master = Arc::new(spawn_on_pty(sandbox, &SHELL));
        let [rows, columns] =
            [ROWS, COLUMNS].map(|count| count.try_into().expect("the size is not zero"));
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let received = Arc::new(Mutex::new(Vec::new()));
        let (output, screen, record) = (master.clone(), emulator.clone(), received.clone());
        thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = (&*output).read(&mut chunk) {
                record.lock().unwrap().extend_from_slice(&chunk[..length]);
                screen.lock().unwrap().process(&chunk[..length]);
            }
        });
        let terminal = Self { sandbox, master, emulator, received };
        terminal.wait_text("$");
        terminal
    }

    /// Types exactly these bytes.
    pub fn write(&self, text: &str) {
        (&*self.master).write_all(text.as_bytes()).expect("typing into the PTY");
    }

    /// Types each piece only once the one before has been read, so that no read spans two.
    #[track_caller]
    pub fn write_apart(&self, pieces: &[&str]) {
        let name = ptsname(&*self.master, Vec::new()).expect("naming the PTY");
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = open(&name, flags, Mode::empty()).expect("opening the PTY's other end");
        for piece in pieces {
            self.write(piece);
            wait_until("the keys to be read", || {
                poll(&mut [PollFd::new(&slave, PollFlags::IN)], Some(&Timespec::default())) == Ok(0)
            });
        }
    }

    /// Everything that was ever written to it, escape sequences too.
    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.received.lock().unwrap()).into_owned()
    }

    /// What was written to it after its first `offset` bytes.
    pub fn received_since(&self, offset: usize) -> Vec<u8> {
        self.received.lock().unwrap()[offset..].to_vec()
    }

    /// Takes no output during `work`, like the far end of a stalled connection.
    pub fn while_frozen(&self, work: impl FnOnce()) {
        let _blocks_the_reader = self.received.lock().unwrap();
        work();
    }
}

impl Terminal for Pty<'_> {
    fn sandbox(&self) -> &Sandbox {
        self.sandbox
    }

    fn press(&self, key: Key) {
        let character = match key {
            Key::Enter => '\r',
            Key::Escape => '\x1b',
            Key::BackTab => return self.write("\x1b[Z"),
            Key::Char(character) => character,
            Key::Ctrl(letter) => char::from(letter as u8 & 0x1f),
        };
        self.write(&character.to_string());
    }

    fn paste(&self, text: &str) {
        let bracketed = self.emulator.lock().unwrap().screen().bracketed_paste();
        self.write(&if bracketed { format!("\x1b[200~{text}\x1b[201~") } else { text.to_owned() });
    }

    fn screen(&self) -> String {
        self.emulator.lock().unwrap().screen().contents()
    }
}
