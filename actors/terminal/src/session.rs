//! One held session while it is open: its PTY, its log, and who is attached.

mod audience;
mod jobs;
mod pump;
mod upkeep;
mod watching;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use holdfast_os::ProcessId;
use holdfast_protocol::Home;
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::output_log::LogWriter;
use holdfast_runtime::task::blocking;
use holdfast_runtime::unwind::locked;
use holdfast_wire::terminal::{Exit, Signs, Size};
use rustix::termios::Winsize;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::{Notify, watch};

pub use self::audience::Audience;
use crate::display::{self, Display};
use crate::shared_log::SharedLog;
use crate::spawn;

/// With less than this to catch up on, the screen is faster used in place than on another thread.
const INLINE_BYTES: u64 = 8 << 10;

/// How long a program may leave typed text unread.
const TYPING_TIMEOUT: Duration = Duration::from_secs(3);

/// How far the output has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub end: u64,
    /// The last offset that is not inside an escape sequence or a character.
    pub whole: u64,
    /// Set once the program has ended and everything has been read.
    pub exit: Option<Exit>,
}

pub struct Session {
    pub id: EscrowId,
    pub process: ProcessId,
    /// The device number of the program's side of the PTY.
    pub device: Option<u64>,
    pub log: SharedLog,
    pub progress: watch::Sender<Progress>,
    pub signs: watch::Sender<Signs>,
    /// Told when a client comes, goes, or may have started or stopped looking.
    pub audience_changed: Notify,
    /// Told when the program may have suspended itself.
    may_be_suspended: Notify,
    master: AsyncFd<Arc<OwnedFd>>,
    cap_bytes: u64,
    audience: Mutex<Audience>,
    /// Told whenever a client has taken more output.
    shown: Notify,
    /// Told when a write to the log has failed.
    log_unsaved: Notify,
    display: Arc<tokio::sync::Mutex<Display>>,
    displayed: Arc<AtomicU64>,
    /// Whether anyone has used the screen since the session last considered unloading it.
    was_read: AtomicBool,
    /// Told when the screen may have been loaded, or a client that kept it loaded has left.
    pub may_have_grown: Notify,
}

/// The log of a session, continued from wherever its last reader left it.
pub struct Output {
    pub log: LogWriter,
    pub cap_bytes: u64,
}

impl Session {
    pub fn open(
        home: &Home,
        id: EscrowId,
        master: OwnedFd,
        process: ProcessId,
        Output { log, cap_bytes }: Output,
    ) -> io::Result<Session> {
        rustix::io::ioctl_fionbio(&master, true)?;
        let name = rustix::pty::ptsname(&master, Vec::new())?;
        let device = rustix::fs::stat(name).ok().map(|stat| stat.st_rdev as _);
        let (end, log) = (log.end(), SharedLog::new(log));
        let display =
            Display::new(log.clone(), display::checkpoint_file(home, id), size_of(&master));
        Ok(Session {
            id,
            process,
            device,
            log,
            progress: watch::Sender::new(Progress { end, whole: end, exit: None }),
            signs: watch::Sender::default(),
            master: holdfast_os::register(master.into(), Interest::READABLE)?,
            cap_bytes,
            audience_changed: Notify::new(),
            may_be_suspended: Notify::new(),
            audience: Mutex::default(),
            shown: Notify::new(),
            log_unsaved: Notify::new(),
            was_read: AtomicBool::new(false),
            may_have_grown: Notify::new(),
            displayed: Arc::new(display.offset().into()),
            display: Arc::new(display.into()),
        })
    }

    pub fn master(&self) -> Arc<OwnedFd> {
        self.master.get_ref().clone()
    }

    pub fn audience(&self) -> MutexGuard<'_, Audience> {
        locked(&self.audience)
    }

    /// Notes that a client's terminal has the output up to `offset`.
    pub fn note_shown(&self, client: u64, offset: u64) {
        self.audience().shown(client, offset, self.progress.borrow().end);
        self.shown.notify_one();
    }

    /// Uses the display, which is given the offset that it should catch up to. Callers are served
    /// in order, so no later one can replay a query before the one who must answer it.
    pub async fn with_display<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Display, u64) -> T + Send + 'static,
    ) -> T {
        self.was_read.store(true, Ordering::Relaxed);
        self.may_have_grown.notify_one();
        self.maintain_display(work).await
    }

    /// The same, for work that is no reason to keep the screen in memory.
    async fn maintain_display<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Display, u64) -> T + Send + 'static,
    ) -> T {
        let whole = self.progress.borrow().whole;
        let mut display = self.display.clone().lock_owned().await;
        let is_quick = display.is_loaded() && whole.saturating_sub(display.offset()) < INLINE_BYTES;
        let displayed = self.displayed.clone();
        let run = move || {
            let done = work(&mut display, whole);
            displayed.store(display.offset(), Ordering::Relaxed);
            done
        };
        if is_quick { run() } else { blocking(run).await }
    }

    /// Gives the session the size of the client that typed last. The screen is resized first, so
    /// that what the program draws in response lands on the new one.
    pub async fn fit(&self) {
        let Some(size) = self.audience().size() else { return };
        if size_of(&self.master) != size {
            self.with_display(move |display, end| display.resize(end, size)).await;
            spawn::set_size(&self.master, size);
            // A watcher must hear of it even if the program draws nothing.
            self.progress.send_modify(|_| ());
        }
    }

    /// Returns once the audience may have changed, by an event or because a key has grown old.
    pub async fn audience_may_have_changed(&self, since: Instant) {
        let (changed, ends) =
            (self.audience_changed.notified(), self.audience().attention_ends(since));
        match ends {
            Some(ends) => _ = tokio::time::timeout_at(ends.into(), changed).await,
            None => changed.await,
        }
    }

    /// Screen and scrollback: at least the last `lines`, or all that the log keeps.
    pub async fn text(&self, lines: Option<u32>) -> String {
        if let Some(text) =
            self.with_display(move |display, end| display.recent_text(end, lines)).await
        {
            return text;
        }
        let (log, end, size) =
            (self.log.clone(), self.progress.borrow().whole, size_of(&self.master));
        blocking(move || display::replay(&log, end, size)).await
    }

    /// Writes some of `keys` to the program, once it has room, and says how many.
    pub async fn write(&self, keys: &[u8]) -> io::Result<usize> {
        loop {
            match rustix::io::write(&self.master, keys) {
                Err(rustix::io::Errno::AGAIN) => {}
                written => return Ok(written?),
            }
            if !holdfast_os::writable(self.master.get_ref()).await {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
        }
    }

    /// Types `text` whole, as keys or as a paste. A lone cursor key takes the form that the program wants.
    pub async fn type_text(&self, mut text: String, paste: bool) -> io::Result<()> {
        self.audience().last_input = Some(Instant::now());
        if !paste && text.contains('\x1a') {
            self.resume_if_suspended();
        }
        if paste {
            text = text.replace('\n', "\r");
            if self.with_display(|display, end| display.at(end).bracketed_paste()).await {
                text = format!("\x1b[200~{text}\x1b[201~");
            }
        }
        if !paste
            && let Some(key @ ("A" | "B" | "C" | "D" | "H" | "F")) = text.strip_prefix("\x1b[")
            && self.with_display(|display, end| display.at(end).application_cursor_keys()).await
        {
            text = format!("\x1bO{key}");
        }
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let written = tokio::time::timeout(TYPING_TIMEOUT, self.write(rest)).await;
            let written = written.map_err(|_| io::Error::other("the program has stopped reading"));
            rest = &rest[written??..];
        }
        Ok(())
    }
}

fn size_of(master: impl std::os::fd::AsFd) -> Size {
    match rustix::termios::tcgetwinsize(master) {
        Ok(Winsize { ws_col: columns @ 1.., ws_row: rows @ 1.., .. }) => Size { columns, rows },
        _ => Size::default(),
    }
}
