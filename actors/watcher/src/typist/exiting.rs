//! Ends an agent that is being put to sleep.

use holdfast_agents::Input;
use holdfast_agents::prompt::refused;
use holdfast_protocol::Failure;

use super::keyboard::{CONFIRM_PATIENCE, Keyboard, REDRAW_PATIENCE};

impl Keyboard {
    /// Ends an idle agent by its own command, and gives the memory that it held.
    pub async fn exit(&self) -> Result<u64, Failure> {
        let before = self.first_look(REDRAW_PATIENCE, |look| look.input == Input::Empty).await?;
        before.allows_paste(false, false).map_err(refused)?;
        let Some((agent, controls)) = before.agent.zip(before.controls.as_ref()) else {
            return Err(refused("no agent runs there"));
        };
        let (command, memory) = (&controls.keys().exit, holdfast_os::tree_memory(agent.pid));
        self.ticket.begin(self.pane.paste(command)).await?;
        self.submit(command, &before).await;
        let ended = tokio::time::timeout(CONFIRM_PATIENCE, agent.exited()).await;
        ended.map(|()| memory).map_err(|_| {
            Failure::failed(format!("{command} was typed, but its agent has not exited"))
        })
    }
}
