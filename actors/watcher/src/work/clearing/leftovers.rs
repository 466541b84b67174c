//! The processes that would be left running in a worktree once it has gone.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use holdfast_agents::Rulebook;
use holdfast_board::observation::Observation;
use holdfast_git::made::Made;
use holdfast_git::refusing::refusal;
use holdfast_os::listeners::Listeners;
use holdfast_os::{Process, ProcessId, Signal, lineage, terminal_session};
use holdfast_protocol::{Failure, Obstacle, text};
use holdfast_runtime::task;

use crate::processes::{self, Daemon};
use crate::work::shared::{POLL_PERIOD, Shared};

/// How long a process has between `SIGTERM` and `SIGKILL`, and then to go.
const STOP_PATIENCE: Duration = Duration::from_secs(5);
/// How often processes are looked for again, because something has started new ones meanwhile.
const MAX_STOP_ROUNDS: usize = 3;
const MAX_NAMED: usize = 20;

/// What is known of a process in the worktree.
#[derive(Default)]
struct Facts {
    daemon: Daemon,
    /// It is Holdfast or a multiplexer, or the shell or script that runs a command of Holdfast's.
    is_shared: bool,
    /// It is the session's agent, or descends from that.
    is_agents: bool,
    is_in_pane: bool,
    ignores_hang_up: bool,
    /// It is a shell, an editor or the like that the user has open.
    is_users_tool: bool,
}

#[derive(Debug, PartialEq)]
enum Fate {
    /// It is never counted or stopped.
    Spared,
    EndsWithSession,
    Left,
}

impl Facts {
    fn fate(&self) -> Fate {
        match self.daemon {
            _ if self.is_shared => Fate::Spared,
            Daemon::Part => Fate::Spared,
            Daemon::Command(_) => Fate::Left,
            Daemon::Unrelated if self.is_agents => Fate::EndsWithSession,
            Daemon::Unrelated if self.is_in_pane && self.ignores_hang_up => Fate::Left,
            Daemon::Unrelated if self.is_in_pane => Fate::EndsWithSession,
            Daemon::Unrelated if self.is_users_tool => Fate::Spared,
            Daemon::Unrelated => Fate::Left,
        }
    }
}

/// A search of one worktree.
#[derive(Clone)]
pub struct Search {
    made: Made,
    rule_files: std::path::PathBuf,
    /// The first process of the session that is yet to be ended, and its agent.
    pane: Option<ProcessId>,
    agent: Option<ProcessId>,
}

/// Whether the user is typing into it, or has suspended it.
fn is_interactive(process: &Process) -> bool {
    process.foreground_group.is_some_and(|group| {
        process.stopped || group == process.group && process.id.reads_keys() == Some(true)
    })
}

/// A terminal's program has the folder in which it was started, whatever its shells do.
fn hosts_a_shell(pid: u32) -> bool {
    holdfast_os::children(pid).into_iter().any(|child| {
        let process = holdfast_os::inspect(child).ok().flatten();
        process.is_some_and(|it| processes::is_interactive_shell(&it)) || hosts_a_shell(child)
    })
}

impl Search {
    /// `session` is the one that is about to be ended, whose own processes do not count.
    pub fn new(shared: &Shared, made: &Made, session: Option<&Observation>) -> Search {
        Search {
            made: made.clone(),
            rule_files: Rulebook::folder(&shared.context.home),
            pane: session
                .filter(|seen| !processes::is_run_by_hand(seen))
                .map(|seen| seen.pane.process)
                .filter(|pane| !pane.is_gone()),
            agent: session.and_then(|seen| Some(seen.agent.as_ref()?.process)),
        }
    }

    fn inside(&self) -> Vec<Process> {
        let mut pids: BTreeSet<_> = holdfast_os::pids().into_iter().collect();
        pids.retain(|pid| processes::is_inside(*pid, &self.made.path));
        let mut found: Vec<_> =
            pids.iter().filter_map(|it| holdfast_os::inspect(*it).ok()?).collect();
        if let Some(port) = self.made.port.filter(|port| !holdfast_os::port::is_free(*port)) {
            let listeners = Listeners::default().look().unwrap_or_default().into_iter();
            let servers = listeners.filter(|(own, it)| *own == port && !pids.contains(&it.pid));
            let servers = servers.filter_map(|(_, server)| server.inspect().ok()?);
            found.extend(servers.filter(|server| processes::was_given(server, port)));
        }
        found
    }

    fn is_users_tool(&self, process: &Process, clients: &[&Process]) -> bool {
        let is_tool = |it: Process| {
            processes::is_editor(&it)
                || processes::is_inside(it.id.pid, &self.made.path) && is_interactive(&it)
        };
        // As `tee` is, in `holdfast finish x | tee log`.
        let is_piped_from = |client: &&Process| {
            (client.group, client.parent) == (process.group, process.parent)
                && (client.id.start, client.id.pid) < (process.id.start, process.id.pid)
        };
        processes::is_interactive_shell(process)
            || lineage(process.clone())
                .take_while(|it| !processes::is_interactive_shell(it))
                .any(is_tool)
            || clients.iter().any(is_piped_from)
            || hosts_a_shell(process.id.pid)
    }

    fn left_now(&self) -> Vec<Process> {
        let inside = self.inside();
        let ids = |process: Process| lineage(process).map(|it| it.id);
        let of_agent: HashSet<_> =
            self.agent.and_then(|it| it.inspect().ok()?).into_iter().flat_map(ids).collect();
        // Most often there is only the agent, and the rules need not be read.
        if inside.iter().all(|process| of_agent.contains(&process.id)) {
            return Vec::new();
        }
        let book = Rulebook::load(&self.rule_files);
        // A caller may itself have left the folder that its shell stands in.
        let children = inside.iter().flat_map(|it| holdfast_os::children(it.id.pid));
        let children: Vec<_> = children.filter_map(|it| holdfast_os::inspect(it).ok()?).collect();
        let clients: Vec<_> =
            inside.iter().chain(&children).filter(|it| processes::is_holdfast(it)).collect();
        let callers: HashSet<_> = clients.iter().flat_map(|it| ids((*it).clone())).collect();
        let facts = |process: &Process| Facts {
            daemon: processes::daemon_of(process, &book),
            // The watcher's children are the git commands that read the worktree.
            is_shared: callers.contains(&process.id)
                || processes::is_multiplexer(process)
                || ids(process.clone()).any(|above| above.pid == std::process::id()),
            is_agents: of_agent.contains(&process.id)
                || ids(process.clone()).any(|above| Some(above) == self.agent),
            is_in_pane: self
                .pane
                .is_some_and(|pane| terminal_session::leader_of(process.id.pid) == Some(pane.pid)),
            ignores_hang_up: holdfast_os::ignores_hang_up(process.id.pid),
            is_users_tool: self.is_users_tool(process, &clients),
        };
        inside.iter().filter(|process| facts(process).fate() == Fate::Left).cloned().collect()
    }

    /// The processes that are still left after they have had this long to go by themselves.
    pub async fn left_after(&self, patience: Duration) -> Vec<Process> {
        let deadline = Instant::now() + patience;
        loop {
            let search = self.clone();
            let left = task::blocking(move || search.left_now()).await;
            if left.is_empty() || Instant::now() >= deadline {
                return left;
            }
            wait_for_exit(&left, deadline).await;
        }
    }

    /// Refuses while any process is left after that long.
    pub async fn check(&self, patience: Duration) -> Result<(), Failure> {
        match &self.left_after(patience).await[..] {
            [] => Ok(()),
            left => Err(self.refusal("would be left running", left).await),
        }
    }

    /// Ends the processes that are left after that long, and names them.
    pub async fn stop(&self, patience: Duration) -> Result<Vec<String>, Failure> {
        let (mut left, mut stopped) = (self.left_after(patience).await, Vec::new());
        for _ in 0..MAX_STOP_ROUNDS {
            if left.is_empty() {
                break;
            }
            stopped.extend(names(&left).await);
            for signal in [Signal::TERM, Signal::KILL] {
                left.iter().for_each(|process| process.id.signal(signal));
                wait_for_exit(&left, Instant::now() + STOP_PATIENCE).await;
            }
            left = self.left_after(Duration::ZERO).await;
        }
        if left.is_empty() {
            Ok(stopped)
        } else {
            Err(self.refusal("cannot be stopped", &left).await)
        }
    }

    async fn refusal(&self, what: &str, left: &[Process]) -> Failure {
        let first = refusal(format!("processes {what} in {}", self.made.path.display()));
        let message = format!("{}\n{}", first.message, names(left).await.join("\n"));
        Failure { message, obstacle: Some(Obstacle::Processes), ..first }
    }
}

async fn wait_for_exit(processes: &[Process], deadline: Instant) {
    while processes.iter().any(|process| !process.id.is_gone()) && Instant::now() < deadline {
        tokio::time::sleep(POLL_PERIOD).await;
    }
}

/// Each as `node (pid 7, port 3000)`. A command line is not shown, since it may hold a key.
pub async fn names(processes: &[Process]) -> Vec<String> {
    if processes.is_empty() {
        return Vec::new();
    }
    let listeners = task::blocking(|| Listeners::default().look().unwrap_or_default()).await;
    let name = |process: &Process| {
        let own = listeners.iter().filter(|(_, owner)| *owner == process.id);
        let ports: String = own.map(|(port, _)| format!(", port {port}")).collect();
        format!("{} (pid {}{ports})", text::line(&process.name, 64), process.id.pid)
    };
    let more =
        (processes.len() > MAX_NAMED).then(|| format!("and {} more", processes.len() - MAX_NAMED));
    processes.iter().take(MAX_NAMED).map(name).chain(more).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_nobody_else_will_end_or_is_using_is_left() {
        let none = Facts::default;
        let command = || Daemon::Command(None);
        for (facts, fate) in [
            (none(), Fate::Left),
            (Facts { is_agents: true, ignores_hang_up: true, ..none() }, Fate::EndsWithSession),
            (Facts { is_in_pane: true, is_users_tool: true, ..none() }, Fate::EndsWithSession),
            (Facts { is_in_pane: true, ignores_hang_up: true, ..none() }, Fate::Left),
            (Facts { is_users_tool: true, ..none() }, Fate::Spared),
            (Facts { daemon: Daemon::Part, is_agents: true, ..none() }, Fate::Spared),
            (
                Facts { daemon: command(), is_agents: true, is_users_tool: true, ..none() },
                Fate::Left,
            ),
            (Facts { daemon: command(), is_shared: true, ..none() }, Fate::Spared),
        ] {
            assert_eq!(facts.fate(), fate);
        }
    }
}
