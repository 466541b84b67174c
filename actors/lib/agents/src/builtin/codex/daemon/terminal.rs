//! The link of one terminal, for as long as it shows one thread.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use holdfast_os::ProcessId;
use holdfast_runtime::actor::Task;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout_at};

use super::rpc::{MAX_WAITING_MESSAGES, Rpc};
use super::thread::Thread;
use crate::json::{items, string};
use crate::native::{Command, Connection, Links, Outcome, State, Window};

/// A thread's file appears a moment after its first turn has begun, and a subscription needs that file.
const SUBSCRIBE_TRIES: usize = 40;
const SUBSCRIBE_PAUSE: Duration = Duration::from_millis(25);

pub struct Terminal {
    pub thread: String,
    events: mpsc::Sender<Value>,
    following: Task,
}

impl Terminal {
    pub async fn open(
        rpc: &Rpc,
        links: &Links,
        process: ProcessId,
        thread: &str,
        limits: watch::Receiver<Vec<Window>>,
    ) -> Option<Terminal> {
        let mut known = Thread::new(thread);
        let read = rpc.call("thread/read", json!({ "threadId": thread })).await.ok()?;
        known.status = read["thread"]["status"].clone();
        let is_subscribed = subscribe(rpc, &mut known, process).await;
        let state = known.state(limits.borrow().clone());
        let instance = format!("{:x}", holdfast_wire::new_ticket());
        let (events, heard) = mpsc::channel(MAX_WAITING_MESSAGES);
        let follower = Follower {
            rpc: rpc.clone(),
            connection: links.open(process, instance, state),
            process,
            had_terminal: process.reads_keys().is_some(),
            thread: known,
            rollout: string(&read["thread"]["path"]).into(),
            is_subscribed,
            subagents: HashSet::new(),
            heard,
            limits,
        };
        Some(Terminal { thread: thread.to_owned(), events, following: Task::spawn(follower.run()) })
    }

    pub fn tell(&self, event: Value) {
        let _ = self.events.try_send(event);
    }

    pub fn has_ended(&self) -> bool {
        self.following.is_finished()
    }
}

/// Subscribes, and reads what has happened in the last turn so far.
async fn subscribe(rpc: &Rpc, thread: &mut Thread, terminal: ProcessId) -> bool {
    let Ok(mut resumed) = rpc.subscribe(&thread.id, false).await else { return false };
    (thread.status, thread.mode) =
        (resumed["thread"]["status"].take(), resumed["collaborationMode"].take());
    let view = if thread.mode["mode"] == "plan" { "full" } else { "notLoaded" };
    let last = json!({"threadId": thread.id, "limit": 1, "itemsView": view});
    let listed = rpc.call("thread/turns/list", last).await.unwrap_or_default();
    let turn = &listed["data"][0];
    // A terminal does not ask about a plan from before it started, and a turn that an earlier daemon
    // was running is listed as running for ever.
    let is_current = match turn["completedAt"].as_u64() {
        Some(ended) => Some(ended) >= holdfast_os::started_at(terminal),
        None => thread.is_in_turn(),
    };
    if is_current {
        thread.take_turn(turn);
    }
    true
}

pub struct Follower {
    pub rpc: Rpc,
    pub thread: Thread,
    pub rollout: PathBuf,
    pub connection: Connection,
    process: ProcessId,
    /// Whether its terminal could be looked at as the link opened.
    had_terminal: bool,
    is_subscribed: bool,
    /// The subagents' threads that have asked something, and so are subscribed to.
    subagents: HashSet<String>,
    heard: mpsc::Receiver<Value>,
    limits: watch::Receiver<Vec<Window>>,
}

impl Follower {
    async fn run(mut self) {
        let mut exited = std::pin::pin!(self.process.exited());
        while self.thread.status["type"] != "notLoaded" {
            tokio::select! {
                biased;
                () = &mut exited => return self.rpc.unsubscribe(&self.thread.id),
                Some(event) = self.heard.recv() => self.take(event).await,
                Ok(()) = self.limits.changed() => self.publish(),
                order = self.connection.next_order() => {
                    // Orders are carried out one by one, so any earlier order has its outcome.
                    if order.command != Command::Withdraw || !self.connection.has_outcome(&order.id) {
                        self.connection.set_outcome(order.id.clone(), Outcome::Pending);
                        let outcome = self.obey(&order.id, order.command).await;
                        self.publish();
                        self.connection.set_outcome(order.id, outcome);
                    }
                }
            }
        }
    }

    /// Codex's process can live for seconds after it has left the thread and restored its terminal.
    pub fn has_left_terminal(&self) -> bool {
        self.had_terminal && self.process.reads_keys() != Some(true)
    }

    fn state(&self) -> State {
        self.thread.state(self.limits.borrow().clone())
    }

    pub fn publish(&self) {
        self.connection.set_state(self.state());
    }

    async fn take(&mut self, event: Value) {
        let (id, status) = (string(&event["params"]["threadId"]), &event["params"]["status"]);
        let is_waiting = !items(&status["activeFlags"]).is_empty();
        if id != self.thread.id && is_waiting && self.subagents.insert(id.clone()) {
            let _ = self.rpc.subscribe(&id, false).await;
        } else if status["type"] == "idle" && self.subagents.remove(&id) {
            self.rpc.unsubscribe(&id);
        } else if self.thread.lacks_changes(&event) {
            let resumed = self.rpc.subscribe(&id, true).await.unwrap_or_default();
            let turn = items(&resumed["thread"]["turns"]).last().unwrap_or_default();
            items(&turn["items"]).iter().for_each(|item| self.thread.take_item(item));
        }
        self.thread.take(event);
        self.publish();
        if !self.is_subscribed && self.thread.is_in_turn() {
            for _ in 0..SUBSCRIBE_TRIES {
                self.is_subscribed = subscribe(&self.rpc, &mut self.thread, self.process).await;
                if self.is_subscribed {
                    return self.publish();
                }
                sleep(SUBSCRIBE_PAUSE).await;
            }
        }
    }

    /// Takes events until `find` has found something in the thread, or `patience` has run out.
    pub async fn wait_for<T>(
        &mut self,
        patience: Duration,
        find: impl Fn(&Thread) -> Option<T>,
    ) -> Option<T> {
        let until = Instant::now() + patience;
        loop {
            if let Some(found) = find(&self.thread) {
                return Some(found);
            }
            let event = timeout_at(until, self.heard.recv()).await.ok()??;
            self.take(event).await;
        }
    }
}
