//! Watching one run of a role, from its start to its death.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use holdfast_os::ProcessId;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::{Role, frame};
use holdfast_runtime::actor::Address;
use holdfast_runtime::restart::Ending;
use holdfast_runtime::role::Context;
use holdfast_runtime::{launch, link};
use holdfast_wire::control::{Reply, Request};
use holdfast_wire::{Answer, Call};
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::time::sleep;

const PING_PERIOD: Duration = Duration::from_secs(3);
/// How many seconds a role may be silent before it counts as hung.
const HUNG_AFTER_SECONDS: u32 = 8;
/// How often to look while a process starts or exits, which takes milliseconds.
const POLL_PERIOD: Duration = Duration::from_millis(3);

/// How a run ended, with a description for the log.
pub struct Death {
    pub ending: Ending,
    pub cause: String,
}

pub struct Run {
    pub context: Context,
    pub role: Role,
    pub process: ProcessId,
    /// Absent for an adopted role, whose exit status only its parent can learn.
    pub child: Option<(Child, launch::Stderr)>,
    pub keeper: Address<Message>,
}

struct Hung;

impl Run {
    /// Returns when the process is gone, having killed it if it hung.
    pub async fn watch(mut self) -> Death {
        let hung = self.follow().await.is_err();
        if hung {
            self.process.signal(Signal::KILL);
            wait_until_gone(self.process, Duration::from_secs(HUNG_AFTER_SECONDS.into())).await;
        }
        let status = match &mut self.child {
            Some((child, _)) => child.wait().await.ok(),
            None => None,
        };
        let last_words = launch::take_last_words(&self.context.home, self.role)
            .or_else(|| self.child.as_ref()?.1.last_words());
        let (ending, cause) = match (last_words, status) {
            _ if hung => (Ending::Failed, format!("hung: no answer for {HUNG_AFTER_SECONDS} s")),
            (Some(words), _) => (Ending::Failed, words),
            (None, Some(status)) if status.signal() == Some(Signal::KILL.as_raw()) => {
                (Ending::Killed, "killed by SIGKILL".to_owned())
            }
            (None, Some(status)) => (Ending::Failed, format!("ended with {status}")),
            (None, None) => (Ending::Killed, "ended".to_owned()),
        };
        Death { ending, cause }
    }

    async fn follow(&mut self) -> Result<(), Hung> {
        while let Some(mut stream) = unless_hung(self.connect()).await? {
            let mut request = Request::Ping;
            let mut announced = false;
            while unless_hung(call(&mut stream, request)).await?.is_ok() {
                if !std::mem::replace(&mut announced, true) {
                    self.keeper.send(Message::Up).await;
                }
                request = tokio::select! {
                    () = sleep(until_next_round()) => Request::Ping,
                    Ok(()) = self.context.settings.changed() => Request::Reload,
                    // A role speaks only when asked, so this is the connection closing.
                    _ = stream.read_u8() => break,
                };
            }
        }
        Ok(())
    }

    /// The control channel, or `None` once the process is gone.
    async fn connect(&self) -> Option<UnixStream> {
        while !self.process.is_gone() {
            match link::connect(&self.context.home, self.role, Channel::Control).await {
                Ok(stream) => return Some(stream),
                Err(_) => sleep(POLL_PERIOD).await,
            }
        }
        None
    }
}

async fn call(stream: &mut UnixStream, request: Request) -> anyhow::Result<()> {
    link::write(stream, &Call::new(1, request)).await?;
    link::read::<Answer<Reply>>(stream, frame::MAX_HELLO_BYTES).await?;
    Ok(())
}

/// The timeout counts only the seconds for which this process ran: after the machine sleeps or the whole
/// service is stopped, a deadline would have passed before the role could answer.
async fn unless_hung<T>(work: impl Future<Output = T>) -> Result<T, Hung> {
    let mut work = std::pin::pin!(work);
    for _ in 0..HUNG_AFTER_SECONDS {
        if let Ok(done) = tokio::time::timeout(Duration::from_secs(1), &mut work).await {
            return Ok(done);
        }
    }
    Err(Hung)
}

/// Says whether the process was gone within `limit`.
pub async fn wait_until_gone(process: ProcessId, limit: Duration) -> bool {
    let gone = async {
        while !process.is_gone() {
            sleep(POLL_PERIOD).await;
        }
    };
    tokio::time::timeout(limit, gone).await.is_ok()
}

/// All roles are pinged together, so that an idle machine is woken once.
fn until_next_round() -> Duration {
    let period = PING_PERIOD.as_millis() as u64;
    Duration::from_millis(period - holdfast_os::monotonic_ms() % period)
}

pub enum Message {
    Start,
    Up,
    Ended(Death),
    /// Replace the process. That is no failure, and is not counted.
    Renew,
    /// An optional role may have been turned on or off.
    SettingsChanged,
}
