//! The byte path: from the PTY into the log, until the program ends.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use holdfast_protocol::output_log::FLUSH_PERIOD;
use holdfast_runtime::unwind;
use holdfast_screen::{Scanned, Scanner};
use holdfast_wire::terminal::Exit;
use tokio::process::Child;
use tokio::sync::{Mutex, Notify};
use tokio::time::{sleep, timeout};

use super::Session;
use super::upkeep::CATCH_UP_BYTES;

/// The program waits for a client that is this far behind, as it would for a real terminal, but
/// only while the client takes a quarter of that within `PACING_TIMEOUT`.
const PACING_LAG_BYTES: u64 = 256 << 10;
const PACING_TIMEOUT: Duration = Duration::from_millis(100);
/// How often a PTY that nothing has open is tried, while its program lives.
const CLOSED_PTY_POLL: Duration = Duration::from_millis(200);
/// More reads than empty a PTY, so that a job left in the background cannot keep the session open.
const MAX_LAST_READS: usize = 256;
/// How much of an inherited log is scanned, to learn whether it ends inside a sequence.
const RESCAN_BYTES: u64 = 4 << 10;
const STATUS_QUERY_ANSWER: &[u8] = b"\x1b]7501;?\x1b\\";

impl Session {
    /// Moves output until the program has ended. `child` is absent for a retrieved session.
    ///
    /// A panic loses no output: each byte is in the PTY or in the log, and both outlast it.
    pub async fn pump(&self, child: Option<Child>) -> Exit {
        let child = child.map(Mutex::new);
        // Scanning the same bytes again could repeat the panic, so only the first run does.
        let mut rescan_bytes = RESCAN_BYTES;
        let run = || self.pump_once(child.as_ref(), std::mem::take(&mut rescan_bytes));
        unwind::restarting("a session's pump", run).await
    }

    async fn pump_once(&self, child: Option<&Mutex<Child>>, rescan_bytes: u64) -> Exit {
        let (mut scanner, end) = (Scanner::default(), self.log.lock().end());
        if rescan_bytes > 0 {
            let tail =
                self.log.lock().read(end.saturating_sub(rescan_bytes), rescan_bytes as usize);
            scanner.scan(&tail.bytes);
        }
        let whole = end - scanner.unfinished() as u64;
        self.log.note_plain_from(whole);
        self.progress.send_modify(|progress| (progress.end, progress.whole) = (end, whole));
        self.log_unsaved.notify_one();

        let behind = Notify::new();
        let exit = tokio::select! {
            exit = self.exit(child) => exit,
            never = self.read(&mut scanner, &behind) => match never {},
            never = self.keep_log_on_disk() => match never {},
            never = self.keep_checkpoint_recent() => match never {},
            never = self.keep_screen_current(&behind) => match never {},
            never = self.unload_when_quiet() => match never {},
            never = self.resume_when_suspended() => match never {},
            never = self.resume_after_output(), if child.is_none() => match never {},
        };
        (0..MAX_LAST_READS).find(|_| self.read_once(&mut scanner).is_err());
        self.progress.send_modify(|progress| progress.exit = Some(exit));
        exit
    }

    async fn exit(&self, child: Option<&Mutex<Child>>) -> Exit {
        if let Some(child) = child
            && let Ok(status) = child.lock().await.wait().await
        {
            return match (status.code(), status.signal()) {
                (Some(code), _) => Exit::Status { code },
                (_, Some(number)) => Exit::Signal { number },
                _ => Exit::Unknown,
            };
        }
        self.process.exited().await;
        Exit::Unknown
    }

    fn read_once(&self, scanner: &mut Scanner) -> io::Result<Scanned> {
        let mut log = self.log.lock();
        let scanned = match log.read_from(&self.master)? {
            [] => return Err(ErrorKind::UnexpectedEof.into()),
            bytes => scanner.scan(bytes),
        };
        holdfast_runtime::task::panic_point("terminal-pump-panics");
        if log.has_unsaved() {
            self.log_unsaved.notify_one();
        }
        let whole = log.end().saturating_sub(scanner.unfinished() as u64);
        self.log.note_plain_from(whole.saturating_sub(scanner.plain_bytes()));
        self.progress.send_modify(|progress| {
            (progress.end, progress.whole) = (log.end(), progress.whole.max(whole));
        });
        Ok(scanned)
    }

    async fn read(&self, scanner: &mut Scanner, behind: &Notify) -> Infallible {
        loop {
            let Ok(mut readiness) = self.master.readable().await else {
                std::future::pending().await
            };
            let start = self.progress.borrow().whole;
            match self.read_once(scanner) {
                Ok(scanned) => self.react(scanned, start).await,
                Err(error)
                    if error.kind() == ErrorKind::WouldBlock
                        && !readiness.ready().is_read_closed() =>
                {
                    readiness.clear_ready();
                    continue;
                }
                Err(_) => sleep(CLOSED_PTY_POLL).await,
            }
            match self.unseen_bytes() {
                // The log is about to give up output that the screen has not seen.
                unseen if unseen > self.cap_bytes / 4 * 3 => self.catch_up().await,
                CATCH_UP_BYTES.. => behind.notify_one(),
                _ => {}
            }
            // One read a turn, so that a flood delays no other session.
            tokio::task::yield_now().await;
            self.pace().await;
        }
    }

    async fn react(&self, scanned: Scanned, start: u64) {
        let Scanned { may_query, status, title, ends_focus_reports } = scanned;
        if ends_focus_reports {
            self.audience().forget_focus();
            self.audience_changed.notify_one();
        }
        // An answer that the program has no room for is dropped, as a terminal would drop it.
        let answer = |bytes: &[u8]| _ = rustix::io::write(&self.master, bytes);
        for report in status {
            if report == "?" {
                answer(STATUS_QUERY_ANSWER);
            } else if !report.split(':').any(|field| field.starts_with("id=")) {
                let now = Some(jiff::Timestamp::now());
                self.signs
                    .send_modify(|signs| (signs.report, signs.reported_at) = (Some(report), now));
            }
        }
        if let Some(title) = title.filter(|title| *title != self.signs.borrow().title) {
            self.signs.send_modify(|signs| signs.title = title);
        }
        if may_query && self.audience().is_empty() {
            answer(&self.with_display(move |display, end| display.answer(start, end)).await);
        }
    }

    async fn pace(&self) {
        let lag = || self.audience().least_lag(self.progress.borrow().end).unwrap_or(0);
        let catching_up = async {
            while lag() > PACING_LAG_BYTES / 4 * 3 {
                self.shown.notified().await;
            }
        };
        if lag() > PACING_LAG_BYTES && timeout(PACING_TIMEOUT, catching_up).await.is_err() {
            self.audience().stop_waiting();
        }
    }

    async fn keep_log_on_disk(&self) -> Infallible {
        loop {
            self.log_unsaved.notified().await;
            while self.log.lock().has_unsaved() {
                sleep(FLUSH_PERIOD).await;
                self.log.lock().flush();
            }
        }
    }
}
