//! Passing a session from one agent to another.

use holdfast_protocol::Failure;
use holdfast_protocol::operations::{HandOff, HandedOff};
use holdfast_protocol::session::SessionId;

use super::shared::Shared;

pub async fn hand_off(_: &Shared, _: &SessionId, _: HandOff) -> Result<HandedOff, Failure> {
    Err(Failure::unknown_request())
}
