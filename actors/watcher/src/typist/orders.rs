//! Gives an agent's link an order, and follows what becomes of it.

use std::time::Duration;

use holdfast_agents::native::{Command, Links, Order, Outcome};
use holdfast_os::ProcessId;
use holdfast_protocol::crash;
use holdfast_typist::Snapshot;
use jiff::{SignedDuration, Timestamp};

/// An agent that is suspended as it gets an order must not carry it out long afterwards.
const ORDER_LIFETIME: SignedDuration = SignedDuration::from_secs(10);
/// Most outcomes come so soon that a snapshot before them would only compete with the agent.
const OUTCOME_PATIENCE: Duration = Duration::from_millis(200);

/// The last order of one request.
#[derive(Default)]
pub struct Orders {
    /// Its agent, the instance of that agent's link, and its id.
    given: Option<(ProcessId, String, String)>,
    outcome: Outcome,
}

impl Orders {
    /// Gives the order to the link that `seen` shows, and to no other.
    pub async fn give(&mut self, links: &Links, seen: &Snapshot, id: String, command: Command) {
        let process = seen.agent.unwrap_or_default();
        let instance = seen.link.as_ref().map(|link| link.instance.clone()).unwrap_or_default();
        let why = "its agent's own interface does not answer";
        // A withdrawal that is not taken says nothing of the order that it is about.
        let untaken = if command == Command::Withdraw {
            Outcome::unknown(why)
        } else {
            Outcome::refused(why)
        };
        let expires = (Timestamp::now() + ORDER_LIFETIME).as_millisecond();
        if !links.order(process, &instance, Order { id: id.clone(), expires, command }).await {
            *self = Orders { given: None, outcome: untaken };
            return;
        }
        crash::point("queue-ordered");
        let outcome = links.await_outcome(process, &instance, &id, OUTCOME_PATIENCE).await;
        *self = Orders { given: Some((process, instance, id)), outcome };
    }

    pub fn outcome(&mut self, links: &Links) -> Outcome {
        if let (Some((process, instance, id)), Outcome::Pending) = (&self.given, &self.outcome) {
            self.outcome = links.outcome(*process, instance, id);
        }
        self.outcome.clone()
    }
}
