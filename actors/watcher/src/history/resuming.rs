//! Opening a conversation again in a new pane.

use std::time::{Duration, Instant};

use holdfast_agents::environment::{Environment, with_own};
use holdfast_agents::{Rulebook, forking, starting};
use holdfast_board::observation::{LiveRow, Observation};
use holdfast_board::{Conversations, Input, Parts};
use holdfast_history::Entry;
use holdfast_os::ProcessId;
use holdfast_panes::account::Account;
use holdfast_panes::launch::{self, Launch};
use holdfast_protocol::Failure;
use holdfast_protocol::history::Placement;
use holdfast_protocol::operations::Resume;
use holdfast_protocol::session::{SessionId, Status};
use holdfast_runtime::actor::Task;
use holdfast_runtime::task;

use super::Finder;
use crate::messages::{Actors, Remake, ToWork, call};
use crate::sharing::{Joining, Sharing};

/// How long a new pane may take to get its row.
const ROW_DELAY: Duration = Duration::from_secs(2);
/// How often a new pane is looked at.
pub(super) const WAKING_POLL_PERIOD: Duration = Duration::from_millis(300);
/// How long other agents wait for one that may be starting their daemon.
const START_PATIENCE: Duration = Duration::from_secs(20);

/// The row whose agent has the conversation, or is starting in order to resume it. The processes
/// say so whoever started them, and also after the watcher has restarted.
pub(super) fn opener(rows: &[LiveRow], conversation: &str) -> Option<SessionId> {
    let resumes = |it: ProcessId| !it.is_gone() && launch::resumes(it.pid, conversation);
    let opens = |seen: &Observation| {
        let agent = seen.agent.as_ref().map(|agent| agent.process);
        match agent.zip(seen.conversation()) {
            Some((agent, own)) => own == conversation && !agent.is_gone(),
            None => agent.is_some_and(resumes) || resumes(seen.pane.process),
        }
    };
    rows.iter().find(|row| !row.seen.is_stopped && opens(&row.seen)).map(|row| row.id.clone())
}

/// The variables of the shell that asks, if one does.
fn asked_with(placement: &Placement) -> Option<Environment> {
    let asked = match placement {
        Placement::Held { caller } => &caller.as_ref()?.environment,
        Placement::Tmux { environment, .. } => environment,
        _ => return None,
    };
    (!asked.is_empty()).then(|| holdfast_os::text_variables(asked.iter().cloned()))
}

pub(super) fn process_of(rows: &[LiveRow], pane: &SessionId) -> Option<ProcessId> {
    rows.iter().find(|row| row.id == *pane).map(|row| row.seen.pane.process)
}

/// Whether a pane that was `opened` lately is there. One with no row may have yet to get it, or may
/// have been killed already.
async fn is_open(actors: &Actors, pane: &SessionId, opened: Instant) -> Result<bool, Failure> {
    loop {
        let process = process_of(&actors.fresh_rows().await?, pane);
        if process.is_some() || opened.elapsed() > ROW_DELAY {
            return Ok(process.is_some_and(|process| !process.is_gone()));
        }
        tokio::time::sleep(WAKING_POLL_PERIOD).await;
    }
}

/// Waits until the agent in a new pane shows its input box or a dialog, or the pane has closed.
async fn await_start(actors: &Actors, pane: &SessionId) {
    let opened = Instant::now();
    while opened.elapsed() < START_PATIENCE
        && is_open(actors, pane, opened).await.unwrap_or(false)
        && actors.row(pane).await.is_none_or(|row| row.status == Status::Unknown)
    {
        tokio::time::sleep(WAKING_POLL_PERIOD).await;
    }
}

impl Finder {
    /// A conversation that is live, asleep or being resumed gets no new pane. Its row is given instead.
    pub(super) async fn resume(
        &mut self,
        Resume { conversation, placement, allow_torn, make_worktree }: Resume,
    ) -> Result<SessionId, Failure> {
        let (entry, board) = self.find(&conversation).await?;
        let live = board.live.get(entry.id()).map(|(session, _)| session);
        if let Some(session) = live.filter(|session| !board.stopped.contains(session)) {
            return Ok(session.clone());
        }
        let opening = self.opening(&entry, &board).await?;
        if opening.is_none() {
            let last_active = entry.last_active().unwrap_or_default();
            let remake =
                Remake { folder: entry.cwd().into(), last_active, is_asked: make_worktree };
            call(&self.actors.work, |reply| ToWork::MakeAgain(remake, reply)).await?;
            entry.resume(self.context.home.state(), allow_torn)?;
            self.await_exit(live).await?;
        }
        let (id, kind, folder) =
            (entry.id().to_owned(), entry.agent().to_owned(), entry.cwd().to_owned());
        let expect = move |it: &mut Parts| Ok(it.expect_resume(&id, kind, &folder));
        let stopped = self.actors.change(&SessionId::default(), expect).await?.value;
        if let Some(session) = opening {
            return Ok(stopped.unwrap_or(session));
        }
        let launched = self.launch(&entry, placement, allow_torn, None).await;
        if let Some(row) = &stopped {
            self.watch_start(row, entry.id(), &launched).await;
        }
        let session = launched?;
        self.actors.tell_board(Input::Launched(session.clone(), entry.name())).await;
        self.launched.insert(entry.id().to_owned(), (session.clone(), Instant::now()));
        Ok(stopped.unwrap_or(session))
    }

    /// The pane that is resuming a conversation, which may not be verified yet.
    pub(super) async fn opening(
        &mut self,
        entry: &Entry,
        board: &Conversations,
    ) -> Result<Option<SessionId>, Failure> {
        let is_starting = |(session, at): &(SessionId, Instant)| {
            let is_verified = board.live.values().any(|(live, _)| live == session);
            !is_verified && (board.agents.contains(session) || at.elapsed() < ROW_DELAY)
        };
        self.launched.retain(|_, launched| is_starting(launched));
        Ok(match self.launched.get(entry.id()) {
            Some((session, at)) if is_open(&self.actors, session, *at).await? => {
                Some(session.clone())
            }
            _ => opener(&self.actors.fresh_rows().await?, entry.id()),
        })
    }

    /// A row that is `asleep` has the secrets that the stored command lacks.
    pub(super) async fn launch(
        &self,
        entry: &Entry,
        placement: Placement,
        allow_torn: bool,
        asleep: Option<&Observation>,
    ) -> Result<SessionId, Failure> {
        let home = &self.context.home;
        let (stored, variables) = entry.resume(home.state(), allow_torn)?;
        let with_secrets =
            asleep.and_then(|seen| seen.agent.as_ref()?.state.resuming.resume_with_secrets.clone());
        let (command, rule_files, own) =
            (with_secrets.unwrap_or(stored), Rulebook::folder(home), entry.clone());
        let wanted = match asleep {
            Some(seen) => {
                let service = holdfast_os::text_variables(std::env::vars_os());
                Some((service, Joining::IfAccount(seen.account.of_daemon.clone())))
            }
            // Lesser differences do not count, since a daemon locks a conversation for a minute
            // after its terminal has closed.
            None => asked_with(&placement).map(|asked| (asked, Joining::IfSameKeys)),
        };
        let wanted = wanted.map(|(asked, joining)| (with_own(asked, &variables), joining));
        let prepared = task::blocking(move || {
            let book = Rulebook::load(&rule_files);
            let Some(rules) = book.agents.iter().find(|it| it.kind == own.agent()) else {
                return (command, Vec::new(), None);
            };
            let command = forking::in_safest_modes(rules, command, own.id(), own.path());
            let Some((wanted, joining)) = wanted else { return (command, Vec::new(), None) };
            let account_variables = starting::account_variables(rules, &wanted);
            let sharing = Sharing::of(rules, wanted, joining, command.len());
            (command, account_variables, sharing)
        });
        let (mut command, account_variables, sharing) = prepared.await;
        let starting_daemon = match sharing {
            Some(sharing) => sharing.decide(&self.actors, &mut command).await,
            None => None,
        };
        let account = match asleep {
            Some(seen) => seen.account.clone(),
            None => Account::of_caller(&account_variables, &placement),
        };
        let (name, folder) = (entry.name(), entry.cwd().to_owned());
        let mut launch = Launch { name, command, folder, variables, account };
        crate::task_port::give(entry.agent(), &mut launch);
        let session = launch.start(placement, &self.terminal, home).await?;
        if let Some(guard) = starting_daemon {
            let (actors, pane) = (self.actors.clone(), session.clone());
            let releasing = async move {
                await_start(&actors, &pane).await;
                drop(guard);
            };
            Task::spawn(releasing).detach();
        }
        Ok(session)
    }
}
