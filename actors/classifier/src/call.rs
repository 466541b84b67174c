//! One call, from its wait for a turn to its last retry.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use holdfast_runtime::actor::Address;
use holdfast_runtime::link::Responder;
use holdfast_runtime::task::blocking;
use holdfast_wire::classifier::{Origin, Prompt, Reply, Request};
use tokio::sync::{Semaphore, oneshot};

use crate::answer::{Attempt, AttemptError};
use crate::message::Message;
use crate::providers::claude_session::{Account, unsent};
use crate::retry;

/// How soon a call is abandoned once its caller has gone.
const CALLER_CHECK_PERIOD: Duration = Duration::from_millis(250);

pub struct Call {
    pub address: Address<Message>,
    pub room: Arc<Semaphore>,
    pub agent: String,
    pub prompt: Prompt,
    /// The session whose text this is.
    pub origin: Option<Origin>,
    /// Whether the provider was `auto` when the call came. Only `auto` uses a session's account.
    pub reads_account: bool,
    /// The folder in which sessions' first settings are noted.
    pub account_notes: PathBuf,
}

impl Call {
    pub async fn serve(self, responder: Responder<Request>) {
        let caller_gone = async {
            while responder.is_connected() {
                tokio::time::sleep(CALLER_CHECK_PERIOD).await;
            }
        };
        let outcome = tokio::select! {
            biased;
            () = caller_gone => return,
            outcome = retry::with_retries(|| self.attempt(&responder)) => outcome,
        };
        responder.reply(Ok(outcome.map_or_else(Reply::Unanswered, Reply::Answered)));
    }

    async fn attempt(&self, caller: &Responder<Request>) -> Attempt {
        let _turn = self.room.acquire().await;
        // The caller may have gone already: this turn can come from its other call being abandoned.
        if !caller.is_connected() {
            return AttemptError::failed("the caller has gone").into();
        }
        let found = match self.origin.clone() {
            Some(origin) if self.reads_account => {
                let notes = self.account_notes.clone();
                Some(blocking(move || Account::of(&origin, &notes)).await)
            }
            Some(_) => Some(Err(unsent("the provider changed during the call"))),
            None => None,
        };
        let account = found.clone().map(|found| found.map(drop));
        let (verdict, admitted) = oneshot::channel();
        self.address.send(Message::Admit { agent: self.agent.clone(), account, verdict }).await;
        let backend = match admitted.await {
            Ok(Ok(backend)) => backend,
            Ok(Err(error)) => return error.into(),
            Err(_) => return AttemptError::failed("the classifier restarted").into(),
        };
        let attempt = backend.attempt_for(found.and_then(Result::ok).as_ref(), &self.prompt).await;
        let (tokens, error) = (attempt.tokens, attempt.json.as_ref().err().cloned());
        self.address.send(Message::Attempted { backend, tokens, error }).await;
        attempt
    }
}
