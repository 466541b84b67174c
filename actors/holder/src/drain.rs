//! Reading an orphan's output into its log, so that its program never blocks.

use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use holdfast_protocol::output_log::{FLUSH_PERIOD, LogWriter};
use holdfast_runtime::actor::Task;
use holdfast_runtime::unwind;
use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::{Sleep, sleep};

struct Reader {
    master: AsyncFd<Arc<OwnedFd>>,
    log: LogWriter,
    /// The timer for the next try, after a write to the log has failed.
    next_flush: Option<Pin<Box<Sleep>>>,
}

/// Dropping it stops the reading and flushes the log, there and then.
pub struct Drain {
    reader: Arc<Mutex<Option<Reader>>>,
    _task: Task,
}

impl Drain {
    /// Reads until the PTY's other side has closed, and then runs `at_end`.
    pub fn start(
        master: Arc<OwnedFd>,
        log: LogWriter,
        at_end: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Drain> {
        let master = holdfast_os::register(master, Interest::READABLE)?;
        let reader = Arc::new(Mutex::new(Some(Reader { master, log, next_flush: None })));
        let shared = reader.clone();
        let task = Task::spawn(async move {
            let read = |context: &mut Context| match &mut *shared
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
            {
                Some(reader) => reader.poll_read(context),
                None => Poll::Pending,
            };
            let drain = || async {
                while poll_fn(&read).await {
                    holdfast_runtime::task::panic_point("holder-drain-panics");
                    tokio::task::yield_now().await;
                }
                at_end();
            };
            unwind::restarting("draining a session", drain).await;
        });
        Ok(Drain { reader, _task: task })
    }
}

impl Drop for Drain {
    fn drop(&mut self) {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Reader {
    /// Makes one read, and says whether there may be more.
    fn poll_read(&mut self, context: &mut Context) -> Poll<bool> {
        while self.log.has_unsaved() {
            let timer = self.next_flush.get_or_insert_with(|| Box::pin(sleep(FLUSH_PERIOD)));
            if timer.as_mut().poll(context).is_pending() {
                break;
            }
            self.next_flush = None;
            self.log.flush();
        }
        loop {
            let Ok(mut readiness) = ready!(self.master.poll_read_ready(context)) else {
                return Poll::Pending;
            };
            // Every copy of the descriptor shares its blocking mode, so that is the app's to set,
            // and the PTY is polled before each read.
            if !poll_now(&self.master).is_empty() {
                match self.log.read_from(&self.master) {
                    Ok([]) => return Poll::Ready(false),
                    Err(error)
                        if error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error()) =>
                    {
                        return Poll::Ready(false);
                    }
                    // Only the end of the output may end a session.
                    Ok(_) | Err(_) => return Poll::Ready(true),
                }
            }
            readiness.clear_ready();
            if readiness.ready().is_read_closed() {
                // The runtime remembers a hang-up for good, though the PTY was opened again.
                return Poll::Ready(true);
            }
        }
    }
}

fn poll_now(master: impl AsFd) -> PollFlags {
    let mut polled = [PollFd::new(&master, PollFlags::IN)];
    rustix::event::poll(&mut polled, Some(&Timespec::default()))
        .map_or(PollFlags::empty(), |_| polled[0].revents())
}

/// Whether the PTY has output that nobody has read.
pub fn has_output(master: impl AsFd) -> bool {
    poll_now(master).contains(PollFlags::IN)
}
