//! What the classifier's actor is told.

use std::sync::Arc;

use holdfast_config::Model;
use holdfast_runtime::link::{Incoming, Served};
use holdfast_wire::classifier::Request;
use tokio::sync::oneshot;

use crate::answer::{AttemptError, Tokens};
use crate::providers::Backend;

pub enum Message {
    Client(Incoming<Request>),
    Reloaded(Model),
    Refresh,
    /// Asked before every attempt, so that a retry obeys the settings and budget of its own time.
    Admit {
        agent: String,
        /// The session's account, or why it has none. `None` for text that is no session's.
        account: Option<Result<(), AttemptError>>,
        verdict: oneshot::Sender<Result<Arc<Backend>, AttemptError>>,
    },
    Attempted {
        backend: Arc<Backend>,
        tokens: Tokens,
        error: Option<AttemptError>,
    },
}

impl Served for Message {
    type Request = Request;

    fn call(incoming: Incoming<Request>) -> Message {
        Message::Client(incoming)
    }
}
