//! Every open link. Connectors and plugins write here, and the observer and the typist read.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use holdfast_os::ProcessId;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::form::Given;
use super::messages::{Order, Outcome, State};

/// How long an order waits for its link to take it.
const TAKING_PATIENCE: Duration = Duration::from_secs(4);
/// How many orders may wait for one link. The typist gives one at a time.
const MAX_WAITING_ORDERS: usize = 8;
/// How many outcomes a link keeps, and how many are kept of the links that have closed.
const MAX_OUTCOMES: usize = 32;

/// An order, and where to say that it has been taken.
type Offer = (Order, oneshot::Sender<()>);

/// One link at one moment.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// Names the memory of orders at its far end. A plugin's lasts through restarts of the service.
    pub instance: String,
    pub state: Arc<State>,
    /// A request of several questions, and the answers to its first ones.
    pub given: (String, Vec<Given>),
}

/// An agent that the observer follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Followed {
    pub process: ProcessId,
    pub kind: String,
    /// The conversation that its own screen names, if its link does not name that one.
    pub shown: Option<String>,
}

struct Entry {
    link: Link,
    outcomes: Outcomes,
    orders: mpsc::Sender<Offer>,
}

/// The latest outcomes, by their orders' ids.
#[derive(Default)]
struct Outcomes(Vec<(String, Outcome)>);

impl Outcomes {
    fn get(&self, order: &str) -> Option<Outcome> {
        self.0.iter().find(|(id, _)| id == order).map(|(_, outcome)| outcome.clone())
    }

    fn set(&mut self, order: String, outcome: Outcome) {
        self.0.retain(|(id, _)| *id != order);
        self.0.drain(..self.0.len().saturating_sub(MAX_OUTCOMES));
        self.0.push((order, outcome));
    }
}

#[derive(Default)]
struct Table {
    entries: HashMap<ProcessId, Entry>,
    /// The processes that have had a link or may get one. Each keeps its row while it lives.
    announced: HashSet<ProcessId>,
    changed: HashSet<ProcessId>,
    /// A link may close right after an outcome, before that has been read.
    of_closed_links: Outcomes,
    is_off: bool,
}

#[derive(Default)]
struct Shared {
    table: Mutex<Table>,
    changed: Notify,
    /// Wakes all who wait for an order's outcome.
    outcomes_changed: Notify,
    followed: watch::Sender<Vec<Followed>>,
    /// How many sources of links have yet to finish their first search.
    searching: watch::Sender<usize>,
}

#[derive(Clone, Default)]
pub struct Links(Arc<Shared>);

impl Links {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a change that the observer must hear of, if `change` says that it was one.
    fn change(&self, process: ProcessId, change: impl FnOnce(&mut Table) -> bool) {
        let mut table = self.table();
        if change(&mut table) {
            table.changed.insert(process);
            self.0.changed.notify_one();
        }
        self.0.outcomes_changed.notify_waiters();
    }

    /// Opens a link in place of any that this process has.
    pub fn open(&self, process: ProcessId, instance: String, state: State) -> Connection {
        let (orders, offers) = mpsc::channel(MAX_WAITING_ORDERS);
        let link = Link { instance, state: state.into(), ..Link::default() };
        let own = orders.downgrade();
        tracing::info!("process {} has a link", process.pid);
        self.change(process, |table| {
            table.announced.insert(process);
            table.entries.insert(process, Entry { link, outcomes: Outcomes::default(), orders });
            true
        });
        Connection { links: self.clone(), process, own, offers: offers.into() }
    }

    pub fn announce(&self, process: ProcessId) {
        self.change(process, |table| table.announced.insert(process));
    }

    pub fn announced(&self) -> Vec<ProcessId> {
        let mut table = self.table();
        table.announced.retain(|process| !process.is_gone());
        table.announced.iter().copied().collect()
    }

    pub fn get(&self, process: ProcessId) -> Option<Link> {
        self.table().entries.get(&process).map(|entry| entry.link.clone())
    }

    /// Waits until a link has changed.
    pub async fn changed(&self) {
        self.0.changed.notified().await;
    }

    /// The processes whose links have changed since this was last called.
    pub fn take_changed(&self) -> HashSet<ProcessId> {
        std::mem::take(&mut self.table().changed)
    }

    /// Keeps the answers to a request's first questions.
    pub fn keep_answers(&self, process: ProcessId, request: String, given: Vec<Given>) {
        self.change(process, |table| {
            let entry = table.entries.get_mut(&process);
            entry.map(|entry| entry.link.given = (request, given)).is_some()
        });
    }

    /// Offers an order to this very `instance`, and says whether it was taken. If not, it never will be.
    pub async fn order(&self, process: ProcessId, instance: &str, order: Order) -> bool {
        let (taken, mut was_taken) = oneshot::channel();
        if let Some(entry) = self.table().entries.get(&process)
            && entry.link.instance == instance
        {
            let _ = entry.orders.try_send((order, taken));
        } else {
            return false;
        }
        match tokio::time::timeout(TAKING_PATIENCE, &mut was_taken).await {
            Ok(taken) => taken.is_ok(),
            Err(_) => {
                was_taken.close();
                was_taken.try_recv().is_ok()
            }
        }
    }

    /// What has become of an order that this `instance` has taken.
    pub fn outcome(&self, process: ProcessId, instance: &str, order: &str) -> Outcome {
        let table = self.table();
        match table.entries.get(&process).filter(|it| it.link.instance == instance) {
            Some(entry) => entry.outcomes.get(order).unwrap_or_default(),
            None => (table.of_closed_links.get(order).filter(|it| *it != Outcome::Pending))
                .unwrap_or_else(|| Outcome::unknown("the link to its agent has closed")),
        }
    }

    /// The same, but it waits for up to `patience` while the order is pending.
    pub async fn await_outcome(
        &self,
        process: ProcessId,
        instance: &str,
        order: &str,
        patience: Duration,
    ) -> Outcome {
        let waiting = async {
            loop {
                let changed = self.0.outcomes_changed.notified();
                match self.outcome(process, instance, order) {
                    Outcome::Pending => changed.await,
                    outcome => return outcome,
                }
            }
        };
        tokio::time::timeout(patience, waiting).await.unwrap_or(Outcome::Pending)
    }

    /// The observer calls this at each tick and at each change, which is the connectors' clock.
    pub fn set_followed(&self, followed: Vec<Followed>) {
        self.0.followed.send_replace(followed);
    }

    pub fn followed(&self) -> watch::Receiver<Vec<Followed>> {
        self.0.followed.subscribe()
    }

    /// Notes whether the settings have turned links off.
    pub fn set_off(&self, is_off: bool) {
        self.table().is_off = is_off;
    }

    pub fn is_off(&self) -> bool {
        self.table().is_off
    }

    /// Counts a source of links as searching, until it calls [`Links::end_search`].
    pub fn begin_searches(&self, sources: usize) {
        self.0.searching.send_replace(sources);
    }

    pub fn end_search(&self) {
        self.0.searching.send_modify(|sources| *sources = sources.saturating_sub(1));
        self.0.changed.notify_one();
    }

    /// Whether a link that was open before a restart may still be on its way.
    pub fn is_searching(&self) -> bool {
        *self.0.searching.borrow() > 0
    }
}

/// The agent's end of a link. Dropping it closes the link.
pub struct Connection {
    links: Links,
    process: ProcessId,
    own: mpsc::WeakSender<Offer>,
    offers: tokio::sync::Mutex<mpsc::Receiver<Offer>>,
}

impl Connection {
    /// Only its entry holds the sender, so that is gone once another link has taken its place.
    fn change(&self, change: impl FnOnce(&mut Table) -> Option<bool>) {
        let is_current = || self.own.strong_count() > 0;
        self.links.change(self.process, |table| is_current() && change(table) == Some(true));
    }

    pub fn set_state(&self, state: State) {
        self.change(|table| {
            let link = &mut table.entries.get_mut(&self.process)?.link;
            Some(*std::mem::replace(&mut link.state, state.into()) != *link.state)
        });
    }

    /// Whether an order waits for the one that is being carried out.
    pub fn has_waiting_order(&self) -> bool {
        self.offers.try_lock().is_ok_and(|offers| !offers.is_empty())
    }

    pub fn set_outcome(&self, order: String, outcome: Outcome) {
        self.change(|table| {
            table.entries.get_mut(&self.process)?.outcomes.set(order, outcome);
            None
        });
    }

    pub fn has_outcome(&self, order: &str) -> bool {
        self.links
            .table()
            .entries
            .get(&self.process)
            .is_some_and(|it| it.outcomes.get(order).is_some())
    }

    /// The next order. It is safe to cancel, and never ends once the link has been replaced.
    pub async fn next_order(&self) -> Order {
        let mut offers = self.offers.lock().await;
        while let Some((order, taken)) = offers.recv().await {
            if taken.send(()).is_ok() {
                return order;
            }
        }
        std::future::pending().await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.change(|table| {
            let outcomes = table.entries.remove(&self.process)?.outcomes.0;
            outcomes.into_iter().for_each(|(id, outcome)| table.of_closed_links.set(id, outcome));
            Some(true)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_wait_for_an_outcome_ends_when_it_comes_or_the_link_closes() {
        let (links, process) = (Links::default(), ProcessId::default());
        let connection = links.open(process, "own".into(), State::default());
        let wait = |order| links.await_outcome(process, "own", order, Duration::from_secs(60));
        let done = async { connection.set_outcome("first".into(), Outcome::DONE) };
        assert_eq!(tokio::join!(wait("first"), done).0, Outcome::DONE);
        assert_eq!(links.outcome(process, "own", "second"), Outcome::Pending);
        let (outcome, ()) = tokio::join!(wait("second"), async { drop(connection) });
        assert!(matches!(outcome, Outcome::Unknown { .. }), "{outcome:?}");
        assert_eq!(wait("first").await, Outcome::DONE, "an outcome outlives its link");
    }
}
