//! Finding the ports that each session's processes listen on.
//!
//! Nothing announces a new listener, so the system's list of them is read from time to time. Processes
//! are looked at only when that list, or the set of sessions, has changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use holdfast_agents::Rulebook;
use holdfast_board::Input;
use holdfast_board::observation::LiveRow;
use holdfast_git::layout::Layout;
use holdfast_git::made::Made;
use holdfast_os::listeners::{self, Listeners};
use holdfast_os::{Process, ProcessId, terminal_session};
use holdfast_protocol::Home;
use holdfast_protocol::session::SessionId;
use holdfast_runtime::task::{self, Task};
use tokio::sync::watch;

use crate::messages::{Actors, ToBoard};
use crate::processes::{self, Daemon};

/// The ticks between looks soon after a session has changed, and at other times.
const PERIODS: [u32; 2] = if listeners::IS_CHEAP { [1, 8] } else { [5, 60] };
/// For how many ticks after a change a server is likely to come up.
const BUSY_TICKS: u32 = 20;

pub struct Ports {
    /// Each sending asks for a look. The number changes whenever the set of sessions does.
    due: watch::Sender<u64>,
    sessions: u64,
    quiet_ticks: u32,
    _looking: Task,
}

impl Ports {
    pub fn new(home: &Home, actors: &Actors) -> Ports {
        let (due, asked) = watch::channel(0);
        let _looking = Task::spawn(look_when_asked(home.clone(), actors.clone(), asked));
        Ports { due, sessions: 0, quiet_ticks: 0, _looking }
    }

    pub fn session_changed(&mut self, has_come_or_gone: bool) {
        self.quiet_ticks = 0;
        self.sessions += u64::from(has_come_or_gone);
    }

    pub fn tick(&mut self) {
        self.quiet_ticks = self.quiet_ticks.wrapping_add(1);
        // The board may take a moment to show a task whose agent has gone as stopped.
        self.sessions += u64::from(self.quiet_ticks == BUSY_TICKS / 4);
        if self.quiet_ticks.is_multiple_of(PERIODS[usize::from(self.quiet_ticks > BUSY_TICKS)]) {
            self.due.send_replace(self.sessions);
        }
    }
}

async fn look_when_asked(home: Home, actors: Actors, mut asked: watch::Receiver<u64>) {
    let (mut listeners, mut last, mut has_sent_any) = (Listeners::default(), None, false);
    let mut book: Option<Arc<Rulebook>> = None;
    while asked.changed().await.is_ok() {
        let (sessions, found) = (*asked.borrow_and_update(), listeners);
        let look = |mut listeners: Listeners| (listeners.look(), listeners);
        let (found, kept) = task::blocking(move || look(found)).await;
        listeners = kept;
        let Ok(found) = found else { continue };
        let now = Some((sessions, found.clone()));
        if now == last || found.is_empty() && !has_sent_any {
            continue;
        }
        let Some(rows) = actors.board.ask(ToBoard::Observations).await else { continue };
        let (folder, known) = (Rulebook::folder(&home), book.take());
        let (ports, loaded) = task::blocking(move || {
            let known = known.filter(|book| book.is_current(&folder));
            let book = known.unwrap_or_else(|| Rulebook::load(&folder).into());
            (by_session(&found, &rows, &book), book)
        })
        .await;
        (last, book, has_sent_any) = (now, Some(loaded), !ports.is_empty());
        actors.tell_board(Input::Ports(ports)).await;
    }
}

fn by_session(
    found: &BTreeSet<(u16, ProcessId)>,
    rows: &[LiveRow],
    book: &Rulebook,
) -> HashMap<SessionId, Vec<u16>> {
    let roots: BTreeSet<_> =
        rows.iter().filter_map(|row| Some(&row.seen.checkout.as_ref()?.0)).collect();
    let task = |root: &std::path::PathBuf| Made::marked_in(&Layout::of(root)?);
    let tasks: Vec<_> = roots.into_iter().filter_map(task).collect();
    let mut ports = HashMap::<_, Vec<_>>::new();
    for (port, process) in found {
        let Ok(Some(process)) = process.inspect() else { continue };
        if let Some(row) = row_of(&process, *port, rows, &tasks, book) {
            let own = ports.entry(row.id.clone()).or_default();
            own.push(*port);
            own.dedup();
        }
    }
    ports
}

/// The session in whose pane or conversation a server was started, or else that of the task that it runs in.
fn row_of<'a>(
    server: &Process,
    port: u16,
    rows: &'a [LiveRow],
    tasks: &[Made],
    book: &Rulebook,
) -> Option<&'a LiveRow> {
    let lineage: Vec<_> = holdfast_os::lineage(server.clone()).collect();
    let of_pane = || {
        let by_parent =
            lineage.iter().find_map(|it| rows.iter().find(|row| row.seen.pane.process == it.id));
        let leader = terminal_session::leader_of(server.id.pid).and_then(ProcessId::of);
        by_parent.or_else(|| rows.iter().find(|row| Some(row.seen.pane.process) == leader))
    };
    let of_task = || {
        let task = tasks.iter().find(|task| {
            processes::is_inside(server.id.pid, &task.path)
                || task.port == Some(port) && processes::was_given(server, port)
        })?;
        let inside = rows.iter().filter(|row| row.seen.folder.starts_with(&task.path));
        let row = inside.min_by_key(|row| (row.seen.agent.is_none(), row.seen.started));
        row.filter(|_| !processes::is_editor(server))
    };
    let row = match processes::daemon_of(server, book) {
        Daemon::Part => None,
        // The daemon may be a child of the first session that used it.
        Daemon::Command(id) => {
            let has_it = |row: &&LiveRow| id.is_some() && row.seen.conversation() == id.as_ref();
            rows.iter().find(has_it).or_else(of_task)
        }
        Daemon::Unrelated => of_pane().or_else(of_task),
    }?;
    let is_agent = row.seen.agent.as_ref().is_some_and(|agent| agent.process == server.id)
        || book.agents.iter().any(|rules| rules.kind_of(server).is_some());
    (!is_agent && !processes::is_holdfast(server)).then_some(row)
}
