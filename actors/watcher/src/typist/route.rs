//! How an act reaches an agent. Pressing keys in its pane is one way.

use holdfast_board::queue::{Attempt, Report};
use holdfast_protocol::Failure;
use holdfast_protocol::steering::{Answered, Response};
use holdfast_wire::key::Key;

use crate::messages::AskPermit;

/// One request's way to one agent. It does nothing before the request's ticket allows it.
pub trait Route {
    /// Gives the agent a prompt once `permit` is granted, or looks for one that was cut off.
    async fn prompt(&self, attempt: &Attempt, permit: AskPermit) -> Report;

    /// Answers the ask with this id, and no other.
    async fn answer(&self, ask: &str, response: &Response) -> Result<Answered, Failure>;

    /// Says whether the turn was seen to end.
    async fn interrupt(&self) -> Result<bool, Failure>;

    async fn clear_draft(&self) -> Result<(), Failure>;

    async fn press(&self, keys: &[Key]) -> Result<(), Failure>;
}
