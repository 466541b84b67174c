//! The actor that keeps one role running.

use std::time::{Duration, Instant};

use holdfast_config::Config;
use holdfast_os::ProcessId;
use holdfast_protocol::Role;
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::restart::{Decision, Ending, Streak};
use holdfast_runtime::role::Context;
use holdfast_runtime::{launch, lock, restart};
use holdfast_wire::supervisor::{RoleState, RoleStatus};
use rustix::process::Signal;
use tokio::sync::watch;

use crate::scope;
use crate::spares::Spares;
use crate::watch::{Death, Message, Run, wait_until_gone};

/// How long a role has between SIGTERM and SIGKILL.
const STOP_GRACE: Duration = Duration::from_secs(3);

/// Whether the settings have the supervisor run a role.
pub fn is_wanted(role: Role, config: &Config) -> bool {
    role != Role::Web || config.web.enabled
}

pub struct Keeper {
    context: Context,
    role: Role,
    spares: Spares,
    status: watch::Sender<RoleStatus>,
    address: Address<Message>,
    process: Option<ProcessId>,
    began: Instant,
    streak: Streak,
    renewing: bool,
    /// Watches the process, or waits out the delay before the next.
    task: Task,
    _following_settings: Option<Task>,
}

impl Keeper {
    pub fn new(
        context: &Context,
        role: Role,
        spares: Spares,
        status: watch::Sender<RoleStatus>,
        address: Address<Message>,
    ) -> Keeper {
        Keeper {
            context: context.clone(),
            role,
            spares,
            status,
            _following_settings: Role::OPTIONAL.contains(&role).then(|| {
                address.send_on_change(context.settings.clone(), || Message::SettingsChanged)
            }),
            task: address.send_when(async { Message::Start }),
            address,
            process: None,
            began: Instant::now(),
            streak: Streak::default(),
            renewing: false,
        }
    }

    fn is_wanted(&self) -> bool {
        is_wanted(self.role, &self.context.settings.borrow().config)
    }

    /// Adopts the process that has the role's lock, or else starts one.
    fn start(&mut self) -> std::io::Result<()> {
        self.began = Instant::now();
        let (pid, child) = match lock::holder(&self.context.home, self.role) {
            Some(live) => {
                tracing::info!("adopts the {} at pid {}", self.role, live.pid);
                (live.pid, None)
            }
            None if !self.is_wanted() => return Ok(()),
            None => {
                let mut command = launch::command(self.role)?;
                let stderr = launch::Stderr::of(&mut command)?;
                let child = tokio::process::Command::from(command).spawn()?;
                (child.id().unwrap_or_default(), Some((child, stderr)))
            }
        };
        // A child that has already exited has no start time; the watch finds it gone at once.
        let process = ProcessId::of_or_gone(pid);
        self.process = Some(process);
        self.show(RoleState::Starting);
        let (mut context, keeper) = (self.context.clone(), self.address.clone());
        if child.is_none() {
            // The settings may have been edited while no supervisor was watching them.
            context.settings.mark_changed();
        }
        let run = Run { context, role: self.role, process, child, keeper };
        self.task = self.address.send_when(async { Message::Ended(run.watch().await) });
        Ok(())
    }

    fn another_has_the_role(&self) -> bool {
        self.status.borrow().state == RoleState::Starting
            && lock::holder(&self.context.home, self.role)
                .is_some_and(|live| Some(live) != self.process)
    }

    fn start_or_retry(&mut self) {
        if let Err(error) = self.start() {
            let cause = format!("cannot be started: {error}");
            self.ended(Death { ending: Ending::Failed, cause });
        }
    }

    fn ended(&mut self, Death { ending, cause }: Death) {
        tracing::warn!("the {} is down: {cause}", self.role);
        self.process = None;
        self.show(RoleState::Down);
        self.status.send_modify(|status| {
            status.last_error = Some(cause);
            status.restarts += 1;
        });
        let decision = restart::PROCESSES.decide(&mut self.streak, self.began.elapsed(), ending);
        if let Decision::RestartAfter(delay) = decision {
            self.task = self.address.send_when(async move {
                tokio::time::sleep(delay).await;
                Message::Start
            });
        }
    }

    async fn end_process(&self) {
        let Some(process) = self.process else { return };
        process.signal(Signal::TERM);
        if !wait_until_gone(process, STOP_GRACE).await {
            tracing::warn!("the {} did not stop, and is killed", self.role);
            process.signal(Signal::KILL);
            wait_until_gone(process, STOP_GRACE).await;
        }
    }

    fn show(&self, state: RoleState) {
        self.status.send_modify(|status| {
            status.state = state;
            status.pid = self.process.map(|process| process.pid);
        });
    }
}

impl Worker for Keeper {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::Start | Message::SettingsChanged if self.process.is_none() => {
                self.start_or_retry()
            }
            Message::Up | Message::SettingsChanged if !self.is_wanted() => self.end_process().await,
            Message::Start | Message::SettingsChanged => {}
            Message::Up => self.show(RoleState::Up),
            Message::Ended(_) if !self.is_wanted() => {
                (self.process, self.renewing) = (None, false);
                self.show(RoleState::Down);
            }
            Message::Ended(_) if std::mem::take(&mut self.renewing) => self.start_or_retry(),
            // The process that was started lost the lock to another, which is no failure.
            Message::Ended(_) if self.another_has_the_role() => self.start_or_retry(),
            Message::Ended(death) => self.ended(death),
            Message::Renew => {
                self.renewing = self.process.is_some();
                self.end_process().await;
            }
        }
        Ok(())
    }

    async fn stop(&mut self) {
        let Some(process) = self.process else { return };
        // Held sessions outlive the service, in a holder that the next supervisor adopts. But at a
        // shutdown this holder replaced the one that systemd signalled, and would only delay it.
        if self.role != Role::Holder
            || self.spares.holder_is_empty()
            || scope::is_stopping(process).await
        {
            self.end_process().await;
        }
    }
}
