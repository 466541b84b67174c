//! Serves the plugins' long polls. A plugin speaks only for the process that it connects from.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use holdfast_agents::native::{Connection, Links, Order, Outcome, State, plugin};
use holdfast_os::ProcessId;
use holdfast_protocol::Home;
use holdfast_runtime::actor::Address;
use holdfast_runtime::listener::Listener;
use holdfast_runtime::task::supervised;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use jiff::Timestamp;
use serde::Deserialize;
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::messages::ToTurns;

const VERSION: u32 = 1;
/// How long a poll is held. Claude Code gives up on one after 30 s.
const POLL_TIME: Duration = Duration::from_secs(25);
/// How long a link stays open after its plugin has hung up, and after it has had a reply. A busy
/// agent can be slow to poll again.
const HANG_UP_GRACE: Duration = Duration::from_secs(1);
const REPLY_GRACE: Duration = Duration::from_secs(10);
/// How long the plugins that are running have to come back to a new service. They try once a second.
const RETURN_PATIENCE: Duration = Duration::from_millis(1800);
const RETURN_POLL_PERIOD: Duration = Duration::from_millis(10);
const MAX_POLL_BYTES: usize = 4 << 20;
/// More connections wait in the system's backlog. A plugin has one or two.
const MAX_CONNECTIONS: usize = 2048;

#[derive(Deserialize)]
struct Poll {
    version: u32,
    instance: String,
    sequence: u64,
    state: State,
    outcomes: HashMap<String, Outcome>,
    /// Whether this is the last word of a plugin that has been turned off.
    is_closed: bool,
}

/// A turn begins, and its tools wait for the reply until `expires`, in milliseconds since 1970.
#[derive(Deserialize)]
struct Announcement {
    expires: i64,
}

struct Plugin {
    instance: String,
    connection: Connection,
    /// The number of its latest poll. Polls can arrive out of order.
    sequence: watch::Sender<u64>,
    /// When the link closes, unless a poll is being held.
    closes_at: Mutex<Option<Instant>>,
}

#[derive(Clone)]
struct Plugins {
    links: Links,
    turns: Address<ToTurns>,
    known: Arc<Mutex<HashMap<ProcessId, Arc<Plugin>>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A poll that is being held. It is dropped unanswered when its plugin hangs up.
struct Held {
    plugin: Arc<Plugin>,
    sequence: u64,
    grace: Duration,
}

impl Drop for Held {
    fn drop(&mut self) {
        if *self.plugin.sequence.borrow() == self.sequence {
            *locked(&self.plugin.closes_at) = Some(Instant::now() + self.grace);
        }
    }
}

impl Plugins {
    /// Takes in what a poll says, unless a later one has come already.
    fn take(&self, process: ProcessId, poll: Poll) -> Option<Held> {
        let Poll { instance, sequence, state, outcomes, is_closed, .. } = poll;
        let mut known = locked(&self.known);
        let plugin = known.get(&process).filter(|known| known.instance == instance).cloned();
        if is_closed && plugin.is_none() {
            return None;
        }
        let plugin = plugin.unwrap_or_else(|| {
            let connection = self.links.open(process, instance.clone(), state.clone());
            let (sequence, closes_at) = Default::default();
            Arc::new(Plugin { instance, connection, sequence, closes_at })
        });
        known.insert(process, plugin.clone());
        if *plugin.sequence.borrow() >= sequence {
            return None;
        }
        plugin.sequence.send_replace(sequence);
        *locked(&plugin.closes_at) = is_closed.then(Instant::now);
        plugin.connection.set_state(state);
        outcomes.into_iter().for_each(|(id, outcome)| plugin.connection.set_outcome(id, outcome));
        (!is_closed).then(|| Held { plugin, sequence, grace: HANG_UP_GRACE })
    }

    async fn poll(
        self,
        process: ProcessId,
        body: &[u8],
    ) -> Result<Json<Option<Order>>, StatusCode> {
        let poll = serde_json::from_slice::<Poll>(body).ok().filter(|it| it.version == VERSION);
        let Some(mut held) = self.take(process, poll.ok_or(StatusCode::BAD_REQUEST)?) else {
            return Ok(Json(None));
        };
        let mut latest = held.plugin.sequence.subscribe();
        let order = tokio::select! {
            biased;
            _ = latest.wait_for(|latest| *latest != held.sequence) => None,
            order = held.plugin.connection.next_order() => Some(order),
            () = sleep(POLL_TIME) => None,
        };
        held.grace = REPLY_GRACE;
        Ok(Json(order))
    }

    async fn welcome(self, stream: UnixStream) {
        let process = ProcessId::of_peer(&stream);
        let turns = self.turns.clone();
        let announce = async move |body: axum::body::Bytes| {
            let announcement = serde_json::from_slice::<Announcement>(&body).ok();
            let expires = announcement.and_then(|it| Timestamp::from_millisecond(it.expires).ok());
            let Some(expires) = expires else { return StatusCode::BAD_REQUEST };
            turns.ask(|done| ToTurns::Announced(process, expires, done)).await;
            StatusCode::OK
        };
        let poll = async move |body: axum::body::Bytes| self.poll(process, &body).await;
        let router = Router::new()
            .route("/poll", post(poll))
            .route("/turn", post(announce))
            .layer(DefaultBodyLimit::max(MAX_POLL_BYTES));
        let service = TowerToHyperService::new(router);
        let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
    }

    fn close_silent_links(&self) {
        let is_open =
            |plugin: &Plugin| locked(&plugin.closes_at).is_none_or(|at| Instant::now() < at);
        locked(&self.known).retain(|_, plugin| is_open(plugin));
    }
}

/// The processes whose plugins are running, by their folders. The folders of those that have gone are deleted.
fn running(home: &Home) -> Vec<ProcessId> {
    let process = |folder: fs::DirEntry| {
        let process = holdfast_os::inspect(folder.file_name().to_str()?.parse().ok()?).ok()?;
        if process.is_none() {
            let _ = fs::remove_dir_all(folder.path());
        }
        process.map(|process| process.id)
    };
    fs::read_dir(plugin::folder(home)).into_iter().flatten().flatten().filter_map(process).collect()
}

/// Waits for the plugins that were running before the service started. Their rows would be wrong without them.
async fn await_return(links: &Links, home: &Home) {
    let (expected, until) = (running(home), Instant::now() + RETURN_PATIENCE);
    expected.iter().for_each(|process| links.announce(*process));
    while expected.iter().any(|process| links.get(*process).is_none()) && Instant::now() < until {
        sleep(RETURN_POLL_PERIOD).await;
    }
    links.end_search();
}

pub async fn serve(links: Links, turns: Address<ToTurns>, home: Home) {
    let mut listener = match Listener::bind(plugin::socket(&home)) {
        Ok(listener) => listener,
        Err(error) => {
            tracing::warn!("no plugin can connect: {error:#}");
            return links.end_search();
        }
    };
    let (plugins, mut ticks) =
        (Plugins { links: links.clone(), turns, known: Arc::default() }, links.followed());
    let mut tasks = JoinSet::new();
    let folders = home.clone();
    tasks.spawn(supervised(async move { await_return(&links, &folders).await }));
    loop {
        tokio::select! {
            stream = listener.accept(), if tasks.len() < MAX_CONNECTIONS => {
                tasks.spawn(supervised(plugins.clone().welcome(stream)));
            }
            Some(_) = tasks.join_next() => {}
            _ = ticks.changed() => {
                let count = locked(&plugins.known).len();
                plugins.close_silent_links();
                if locked(&plugins.known).len() < count {
                    running(&home);
                }
                if home.run_folder().exists() {
                    listener.bind_again_if_deleted();
                }
            }
        }
    }
}
