//! Ends an agent that is being put to sleep, or handed off.
//!
//! It gets a signal, and no key. An agent's own exit command may delete its worktree or open a
//! dialog, and typing can be cut off halfway. A signal is sent whole or not at all.

use std::time::Duration;

use holdfast_agents::builtin;
use holdfast_os::ProcessId;
use holdfast_protocol::{Failure, FailureKind, crash};
use holdfast_typist::CheckIdle;

use super::driver::Driver;

/// How long an agent has to run its hooks and exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(15);

impl Driver {
    /// Ends an idle agent, and gives the memory that it held. The failure is `TimedOut` if it has
    /// been told to end and may yet do so.
    pub async fn exit(&self) -> Result<u64, Failure> {
        let refusal = |why: String| Failure::new(FailureKind::Refused, why);
        let before = self.run_in_pane(CheckIdle).await.map_err(|why| refusal(why.message))?;
        let Some((process, agent)) = before.agent.zip(before.session.agent.as_ref()) else {
            return Err(refusal("no agent runs there".into()));
        };
        let memory = holdfast_os::tree_memory(process.pid);
        end_agent(process, &agent.kind).await.and(Ok(memory))
    }
}

/// Ends an agent of this kind, with no look at its screen.
pub async fn end_agent(process: ProcessId, kind: &str) -> Result<(), Failure> {
    crash::point("sleep-stored");
    process.terminate(builtin::find(kind).map_or("", |agent| agent.terminal_reset));
    crash::point("sleep-signalled");
    let ended = tokio::time::timeout(EXIT_PATIENCE, process.exited()).await;
    crash::point("sleep-exited");
    ended.map_err(|_| {
        Failure::new(FailureKind::TimedOut, "its agent was told to end, but has not exited")
    })
}
