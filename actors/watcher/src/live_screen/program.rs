//! Which program would read a key that is typed into a pane.

use holdfast_agents::foreground;
use holdfast_os::{Process, ProcessId};
use holdfast_protocol::operations::Program;
use holdfast_protocol::session::short_hash;
use holdfast_protocol::text;

const MAX_NAME_CHARS: usize = 40;

fn inspect(pid: u32) -> Option<Process> {
    holdfast_os::inspect(pid).ok()?
}

/// The name is part of it, since a process stays the same when it runs another program.
fn id_of(first: ProcessId, group: u32, name: &str, agent: Option<ProcessId>) -> String {
    short_hash(&format!("{first:?} {group} {agent:?} {name}"))
}

/// The program in front of the pane whose first process is `first`.
pub fn in_front(first: ProcessId, agent: Option<ProcessId>) -> Program {
    let group = inspect(first.pid).and_then(|first| first.foreground_group).unwrap_or_default();
    // The first process of a pipeline may have ended before the others.
    let leader = inspect(group);
    let name = leader.as_ref().map_or("", |leader| &leader.name);
    let agent = agent.filter(|agent| foreground::is_foreground(*agent));
    let parent = inspect(leader.as_ref().map_or(first.pid, |leader| leader.parent));
    let shell = parent.filter(|parent| agent.is_none() && foreground::is_prompt(parent));
    Program {
        id: id_of(first, group, name, agent),
        name: text::line(name, MAX_NAME_CHARS),
        shell: shell.map(|shell| id_of(first, shell.group, &shell.name, None)),
    }
}
