//! Opening a conversation again in a new pane.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use holdfast_agents::environment::Environment;
use holdfast_agents::{Rulebook, Variables, starting};
use holdfast_board::Input;
use holdfast_board::observation::{LiveRow, Observation};
use holdfast_history::Entry;
use holdfast_os::ProcessId;
use holdfast_panes::account::Account;
use holdfast_panes::launch::{self, Launch};
use holdfast_protocol::history::Placement;
use holdfast_protocol::operations::Resume;
use holdfast_protocol::session::{SessionId, Status};
use holdfast_protocol::{Failure, FailureKind, crash, text};
use holdfast_runtime::actor::Task;
use holdfast_runtime::task;

use super::Finder;
use crate::messages::{Actors, Remake, ToHistory, ToWork, call};
use crate::reading;
use crate::sharing::{Joining, Sharing};

/// How long a new pane may take to get its row.
const ROW_DELAY: Duration = Duration::from_secs(2);
/// How often, and for how long, the pane in which a row wakes is looked at for an early end.
const WAKING_POLL_PERIOD: Duration = Duration::from_millis(300);
const WAKING_WATCH_TIME: Duration = Duration::from_secs(60);
/// How long other agents wait for one that may be starting their daemon.
const START_PATIENCE: Duration = Duration::from_secs(20);
/// How long a wake waits for a store that is restarting.
const STORE_PATIENCE: Duration = Duration::from_secs(15);
/// How much of a transcript's end is searched for the agent's last mode.
const MODE_SEARCH_BYTES: u64 = 256 << 10;

/// The row whose agent has the conversation, or is starting in order to resume it. The processes
/// say so whoever started them, and also after the watcher has restarted.
fn opener(rows: &[LiveRow], conversation: &str) -> Option<SessionId> {
    let resumes = |it: ProcessId| !it.is_gone() && launch::resumes(it.pid, conversation);
    let opens = |seen: &Observation| {
        let agent = seen.agent.as_ref().map(|agent| agent.process);
        match agent.zip(seen.conversation()) {
            Some((agent, own)) => own == conversation && !agent.is_gone(),
            None => agent.is_some_and(resumes) || resumes(seen.pane.process),
        }
    };
    rows.iter().find(|row| opens(&row.seen)).map(|row| row.id.clone())
}

fn end_of(transcript: &Path) -> std::io::Result<String> {
    let (mut file, mut bytes) = (holdfast_os::small_file::open(transcript)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MODE_SEARCH_BYTES)))?;
    file.take(MODE_SEARCH_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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

/// Those variables, with the conversation's `own` over them.
fn with_own(mut all: Environment, own: &Variables) -> Environment {
    all.retain(|name, _| !own.contains_key(name));
    all.extend(own.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
    all
}

fn process_of(rows: &[LiveRow], pane: &SessionId) -> Option<ProcessId> {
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

/// Returns what `pane` last showed, if it stops resuming the conversation while its row still sleeps.
/// Only the pane's first `process` proves that, since a busy tmux may leave a pane unlisted.
async fn await_early_end(
    actors: &Actors,
    sleeper: &SessionId,
    conversation: &str,
    pane: SessionId,
    mut process: Option<ProcessId>,
) -> Option<String> {
    let (began, mut screen, mut had_stopped) = (Instant::now(), String::new(), false);
    while began.elapsed() < WAKING_WATCH_TIME {
        tokio::time::sleep(WAKING_POLL_PERIOD).await;
        let rows = actors.fresh_rows().await.ok()?;
        actors.row(sleeper).await.filter(|row| row.asleep)?;
        screen = reading::screen(actors, pane.clone(), Some(5)).await.unwrap_or(screen);
        process = process.or_else(|| process_of(&rows, &pane));
        let has_stopped = opener(&rows, conversation).is_none()
            && process.is_some_and(|it| it.is_gone() || !launch::resumes(it.pid, conversation));
        // A process has no arguments during an `exec`, so one look is not enough.
        if std::mem::replace(&mut had_stopped, has_stopped) && has_stopped {
            return Some(screen);
        }
    }
    None
}

impl Finder {
    /// A conversation that is live, asleep or being resumed gets no new pane. Its row is given instead.
    pub(super) async fn resume(
        &mut self,
        Resume { conversation, placement, allow_torn, make_worktree }: Resume,
    ) -> Result<SessionId, Failure> {
        let (entry, board) = self.find(&conversation).await?;
        let is_starting = |(session, at): &(SessionId, Instant)| {
            let is_verified = board.live.values().any(|(live, _)| live == session);
            !is_verified && (board.agents.contains(session) || at.elapsed() < ROW_DELAY)
        };
        self.launched.retain(|_, launched| is_starting(launched));
        let live = board.live.get(entry.id()).map(|(session, _)| session);
        let known = match (live, self.launched.get(entry.id())) {
            (Some(session), _) => Some(session.clone()),
            (None, Some((session, at))) if is_open(&self.actors, session, *at).await? => {
                Some(session.clone())
            }
            _ => opener(&self.actors.fresh_rows().await?, entry.id()),
        };
        if let Some(session) = known {
            return Ok(session);
        }
        let last_active = entry.last_active().unwrap_or_default();
        let remake = Remake { folder: entry.cwd().into(), last_active, is_asked: make_worktree };
        call(&self.actors.work, |reply| ToWork::MakeAgain(remake, reply)).await?;
        let session = self.launch(&entry, placement, allow_torn, None).await?;
        self.actors.tell_board(Input::Launched(session.clone(), entry.name())).await;
        self.launched.insert(entry.id().to_owned(), (session.clone(), Instant::now()));
        Ok(session)
    }

    /// It wakes in its old tmux server if that still runs. Asking again starts no second agent.
    pub(super) async fn wake(
        &mut self,
        conversation: &str,
        placement: Placement,
    ) -> Result<(), Failure> {
        crash::point("wake-queued");
        let is_gone = |socket| holdfast_runtime::link::dial(socket).is_err();
        let has_lost_tmux =
            matches!(&placement, Placement::Tmux { socket: Some(socket), .. } if is_gone(socket));
        let placement = if has_lost_tmux { Placement::Held { caller: None } } else { placement };
        let deadline = Instant::now() + STORE_PATIENCE;
        let (entry, board) = loop {
            match self.find(conversation).await {
                Err(failure)
                    if failure.kind != FailureKind::NotFound && Instant::now() < deadline =>
                {
                    tokio::time::sleep(WAKING_POLL_PERIOD).await
                }
                found => break found?,
            }
        };
        let Some((sleeper, true)) = board.live.get(conversation).cloned() else { return Ok(()) };
        let rows = self.actors.fresh_rows().await?;
        let (pane, is_new) = match opener(&rows, conversation) {
            Some(pane) => (pane, false),
            None => {
                let asleep = rows.iter().find(|row| row.id == sleeper).map(|row| &row.seen);
                (self.launch(&entry, placement.clone(), true, asleep).await?, true)
            }
        };
        crash::point("wake-launched");
        let (actors, conversation) = (self.actors.clone(), conversation.to_owned());
        let process = process_of(&rows, &pane);
        let watching = async move {
            match await_early_end(&actors, &sleeper, &conversation, pane, process).await {
                Some(screen) if is_new => {
                    let why =
                        format!("its agent exited as it started: {}", text::line(&screen, 500));
                    actors.tell_board(Input::WakeFailed(sleeper, why)).await;
                }
                // That was the pane in which it went to sleep, which had yet to close.
                Some(_) => {
                    actors.history.send(ToHistory::Wake(sleeper, conversation, placement)).await
                }
                None => {}
            }
        };
        Task::spawn(watching).detach();
        Ok(())
    }

    /// A row that is `asleep` has the secrets that the stored command lacks.
    async fn launch(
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
            let transcript = own.path().and_then(|path| end_of(path).ok()).unwrap_or_default();
            let book = Rulebook::load(&rule_files);
            let Some(rules) = book.agents.iter().find(|it| it.kind == own.agent()) else {
                return (command, Vec::new(), None);
            };
            let command = rules.with_safest_modes(command, own.id(), &transcript);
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
        let launch = Launch { name, command, folder, variables, account };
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
