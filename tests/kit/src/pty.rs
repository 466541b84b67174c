//! A plain terminal window: a shell on a PTY, with an emulator for its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::sandbox::Sandbox;
use crate::terminal::{COLUMNS, Key, ROWS, SHELL, Terminal};

/// A terminal outside tmux.
#[derive(Clone)]
pub struct Pty<'a> {
    sandbox: &'a Sandbox,
    master: Arc<File>,
    emulator: Arc<Mutex<vt100::Parser>>,
}

impl<'a> Pty<'a> {
    /// Opens one with a shell, which lives as long as the sandbox.
    #[track_caller]
    pub fn open(sandbox: &'a Sandbox) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags).expect("opening a PTY");
        unlockpt(&master).expect("unlocking the PTY");
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&master, size).expect("sizing the PTY");

        let slave = || ioctl_tiocgptpeer(&master, flags).expect("opening the PTY's other end");
        let mut shell = sandbox.command("setsid");
        shell.args(["--fork", "--ctty"]).args(SHELL).stdin(slave()).stdout(slave()).stderr(slave());
        assert!(
            shell.status().expect("running setsid").success(),
            "setsid could not start a shell"
        );

        let master = Arc::new(File::from(master));
        let [rows, columns] =
            [ROWS, COLUMNS].map(|count| count.try_into().expect("the size is not zero"));
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let (output, screen) = (Arc::clone(&master), Arc::clone(&emulator));
        thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = (&*output).read(&mut chunk) {
                screen.lock().unwrap().process(&chunk[..length]);
            }
        });
        let terminal = Self { sandbox, master, emulator };
        terminal.wait_text("$");
        terminal
    }

    fn write(&self, text: &str) {
        (&*self.master).write_all(text.as_bytes()).expect("typing into the PTY");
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
