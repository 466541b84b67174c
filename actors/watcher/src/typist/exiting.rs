//! Ends an agent that is being put to sleep.
//!
//! It gets a signal, and no key. An agent's own exit command may delete its worktree or open a
//! dialog, and typing can be cut off halfway. A signal is sent whole or not at all.

use std::time::Duration;

use holdfast_agents::builtin;
use holdfast_board::sleeping::cannot_sleep;
use holdfast_protocol::{Failure, FailureKind, crash};
use holdfast_typist::CheckIdle;

use super::driver::Driver;

/// How long an agent has to run its hooks and exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(15);

impl Driver {
    /// Ends an idle agent, and gives the memory that it held. The failure is `TimedOut` if it has
    /// been told to end and may yet do so.
    pub async fn exit(&self) -> Result<u64, Failure> {
        let before = self.run_in_pane(CheckIdle).await.map_err(|why| cannot_sleep(why.message))?;
        let Some((process, agent)) = before.agent.zip(before.session.agent.as_ref()) else {
            return Err(cannot_sleep("no agent runs there"));
        };
        let memory = holdfast_os::tree_memory(process.pid);
        crash::point("sleep-stored");
        process.terminate(builtin::find(&agent.kind).map_or("", |agent| agent.terminal_reset));
        crash::point("sleep-signalled");
        let ended = tokio::time::timeout(EXIT_PATIENCE, process.exited()).await;
        crash::point("sleep-exited");
        let late = "its agent was told to end, but has not exited";
        ended.map(|()| memory).map_err(|_| Failure::new(FailureKind::TimedOut, late))
    }
}
