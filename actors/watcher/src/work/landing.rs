//! Bringing a task up to its base, and landing it.

use holdfast_protocol::Failure;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::{Land, Landed, Update, Updated};

use super::shared::Shared;

pub async fn update(_: &Shared, _: &SessionId, _: Update) -> Result<Updated, Failure> {
    Err(Failure::unknown_request())
}

pub async fn land(_: &Shared, _: &SessionId, _: Land) -> Result<Landed, Failure> {
    Err(Failure::unknown_request())
}
