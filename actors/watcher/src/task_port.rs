//! `$HOLDFAST_PORT`: a port that is one task's own, so that two tasks' servers do not collide.

use std::ops::Range;
use std::path::Path;

use holdfast_agents::builtin;
use holdfast_agents::environment::PORT_VARIABLE;
use holdfast_git::adding::own_files;
use holdfast_git::layout::Layout;
use holdfast_git::made::Made;
use holdfast_panes::launch::Launch;

/// These lie below the ports that Linux and macOS give to outgoing connections.
const PORTS: Range<u16> = 20_000..30_000;
/// Tasks' ports are this far apart, so that a task can use the next few as well.
pub const STEP: u16 = 10;

/// A port that `is_free`, and that no other open task has. A task that is made again keeps its own
/// if it can. The search starts at a place that the task's id chooses, so that two services on one
/// machine seldom choose alike.
pub fn choose(made: &Made, all: &[Made], is_free: impl Fn(u16) -> bool) -> Option<u16> {
    let is_taken =
        |port| all.iter().any(|it| it.id != made.id && it.is_open() && it.port == Some(port));
    let ports = PORTS.step_by(STEP.into());
    let (count, first) = (ports.len(), made.id as usize % ports.len());
    let mut candidates = made.port.into_iter().chain(ports.cycle().skip(first).take(count));
    candidates.find(|&port| !is_taken(port) && is_free(port))
}

/// Gives an agent of this kind the port of the task that it is launched in, and no other task's.
/// Its command must be complete, since that decides whether it shares a daemon.
pub fn give(kind: &str, launch: &mut Launch) {
    let layout = Layout::of(&launch.folder);
    let mut port = layout.as_ref().and_then(Made::marked_in).and_then(|mark| mark.port);
    let daemon = builtin::find(kind).and_then(|agent| agent.daemon);
    // If this agent starts the daemon, that would pass the variable on to every other session.
    if let Some(daemon) = daemon.filter(|daemon| !(daemon.is_left_by)(&launch.command))
        && let Some((layout, port)) = layout.zip(port.take())
    {
        let (file, text) = (daemon.variable_file)(PORT_VARIABLE, port);
        if let Err(error) = own_files::write(&layout.root, Path::new(file), &text) {
            tracing::info!("{kind} gets no {PORT_VARIABLE}, since {file} cannot be made: {error}");
        }
    }
    launch.variables.insert(PORT_VARIABLE.to_owned(), port.map(|port| port.to_string()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_free_and_no_other_open_tasks() {
        let task = |id, port| Made { id, port, ..Made::default() };
        let finished = Made { finished: Some(Default::default()), ..task(2, Some(20_010)) };
        let all = [task(1, Some(29_990)), finished];
        assert_eq!(choose(&task(999, None), &all, |port| port != 20_000), Some(20_010));
        assert_eq!(choose(&task(5, Some(21_000)), &all, |_| true), Some(21_000));
        assert_eq!(choose(&task(5, Some(29_990)), &all, |_| true), Some(20_050));
        assert_eq!(choose(&task(5, None), &all, |_| false), None);
    }
}
