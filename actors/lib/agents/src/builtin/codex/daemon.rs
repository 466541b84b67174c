//! Codex's shared daemon, which runs every thread. The service is one more of its clients.
//!
//! Each terminal listens on a loopback port, and its threads name that port as a tool server. The
//! daemon does not say which of a terminal's threads is on the screen, but it announces each start and
//! each resume, and the terminal shows the thread that it started or resumed last.

mod environment;
mod orders;
mod rpc;
mod terminal;
mod thread;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use holdfast_os::ProcessId;
use holdfast_runtime::actor::Task;
use holdfast_runtime::task;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

pub use self::environment::daemon_for;
use self::rpc::Rpc;
use self::terminal::Terminal;
use super::thread::home_of;
use crate::json::{items, string};
use crate::native::{Followed, Links, Window};

const SOCKET: &str = "app-server-control/app-server-control.sock";
/// How many daemons are joined. Each `CODEX_HOME` has its own.
const MAX_DAEMONS: usize = 32;
/// For how many ticks a new thread is asked for its terminal's port. Its tool servers start after it.
const PORT_TRIES: u32 = 10;

/// Joins the daemon of the service's own Codex folder, and that of each Codex in a pane.
pub async fn connect(links: Links) {
    let own = ProcessId::of(std::process::id()).and_then(home_of);
    let (mut daemons, mut followed) = (HashMap::<PathBuf, Task>::new(), links.followed());
    let mut homes: HashMap<ProcessId, Option<PathBuf>> = HashMap::new();
    // Its receiver ends once the first daemons have been read, or have failed.
    let (searching, mut searched) = mpsc::channel::<()>(1);
    let (mut searching, first_links) = (Some(searching), links.clone());
    let _ending_search = Task::spawn(async move {
        searched.recv().await;
        first_links.end_search();
    });
    loop {
        let terminals: Vec<_> = (followed.borrow_and_update().iter())
            .filter_map(|one| (one.kind == "codex").then_some(one.process))
            .collect();
        homes.retain(|process, _| terminals.contains(process));
        for process in terminals {
            homes.entry(process).or_insert_with(|| home_of(process));
        }
        daemons.retain(|_, task| !task.is_finished());
        for socket in homes.values().chain([&own]).flatten().map(|home| home.join(SOCKET)) {
            if daemons.len() < MAX_DAEMONS && !daemons.contains_key(&socket) && socket.exists() {
                let joining = join(socket.clone(), links.clone(), searching.clone());
                daemons.insert(socket, Task::spawn(joining));
            }
        }
        searching = None;
        if followed.changed().await.is_err() {
            return;
        }
    }
}

async fn join(socket: PathBuf, links: Links, searching: Option<mpsc::Sender<()>>) {
    let (rpc, mut events, _reading) = match Rpc::open(&socket).await {
        Ok(opened) => opened,
        Err(error) => return tracing::debug!("cannot join {}: {error:#}", socket.display()),
    };
    let mut followed = links.followed();
    let (threads, terminals, limits) = Default::default();
    let mut daemon = Daemon { rpc, links, threads, terminals, limits };
    daemon.read_loaded_threads().await;
    drop(searching);
    let _limits = Task::spawn(read_limits(daemon.rpc.clone(), daemon.limits.clone()));
    loop {
        tokio::select! {
            event = events.recv() => match event {
                Some(event) => daemon.take(event).await,
                None => return,
            },
            Ok(()) = followed.changed() => {
                let followed = followed.borrow_and_update().clone();
                daemon.tick(&followed).await;
            }
        }
    }
}

/// A loaded thread.
#[derive(Default)]
struct Known {
    /// The terminal that it names. A subagent's thread has none, and has its parent.
    terminal: Option<ProcessId>,
    parent: Option<String>,
    port_tries_left: u32,
}

struct Daemon {
    rpc: Rpc,
    links: Links,
    threads: HashMap<String, Known>,
    terminals: HashMap<ProcessId, Terminal>,
    limits: watch::Sender<Vec<Window>>,
}

impl Daemon {
    async fn read_loaded_threads(&mut self) {
        let loaded = self.rpc.call("thread/loaded/list", json!({})).await.unwrap_or_default();
        for id in items(&loaded["data"]).iter().map(string) {
            self.learn(&id).await;
        }
        self.show_sole_threads().await;
    }

    /// Reads a thread that has been loaded, and gives its terminal.
    async fn learn(&mut self, id: &str) -> Option<ProcessId> {
        let read = self.rpc.call("thread/read", json!({ "threadId": id })).await.ok()?;
        let thread = &read["thread"];
        let parent = thread["parentThreadId"].as_str().map(str::to_owned);
        // A title is written in a thread of its own, and a model can start threads through its terminal.
        let is_chat = parent.is_none()
            && thread["ephemeral"] != true
            && thread["threadSource"].as_str().is_none_or(|source| source == "user");
        let port_tries_left = if is_chat { PORT_TRIES } else { 0 };
        self.threads.insert(id.to_owned(), Known { terminal: None, parent, port_tries_left });
        self.find_terminal(id).await
    }

    async fn find_terminal(&mut self, id: &str) -> Option<ProcessId> {
        let known = self.threads.get_mut(id)?;
        known.port_tries_left = known.port_tries_left.checked_sub(1)?;
        let asked =
            json!({"threadId": id, "serverName": "codex_tui", "detail": "toolsAndAuthOnly"});
        let listed = self.rpc.call("mcpServerStatus/list", asked).await.ok()?;
        let server = items(&listed["data"]).iter().find(|it| it["name"] == "codex_tui")?;
        let port =
            server["httpOrigin"].as_str()?.strip_prefix("http://127.0.0.1:")?.parse().ok()?;
        known.port_tries_left = 0;
        known.terminal = task::blocking(move || holdfast_os::port::owner(port)).await;
        known.terminal.inspect(|terminal| self.links.announce(*terminal))
    }

    /// A terminal that had several threads before the service came is linked once one is left, or is used.
    async fn show_sole_threads(&mut self) {
        let mut owned: HashMap<ProcessId, Vec<String>> = HashMap::new();
        for (id, known) in &self.threads {
            if let Some(terminal) = known.terminal.filter(|it| !self.terminals.contains_key(it)) {
                owned.entry(terminal).or_default().push(id.clone());
            }
        }
        for (terminal, threads) in owned.into_iter().filter(|(it, _)| !it.is_gone()) {
            if let [only] = &threads[..] {
                self.show(terminal, only).await;
            }
        }
    }

    async fn show(&mut self, process: ProcessId, thread: &str) {
        if self.terminals.get(&process).is_none_or(|shown| shown.thread != thread) {
            let limits = self.limits.subscribe();
            let opened = Terminal::open(&self.rpc, &self.links, process, thread, limits).await;
            let left = match opened {
                Some(terminal) => self.terminals.insert(process, terminal),
                None => self.terminals.remove(&process),
            };
            self.leave(left);
        }
    }

    /// A thread that keeps a subscriber is never loaded anew, and so would name a dead port after a resume.
    fn leave(&self, terminal: Option<Terminal>) {
        let is_unwatched =
            |left: &Terminal| self.terminals.values().all(|it| it.thread != left.thread);
        if let Some(left) = terminal.filter(is_unwatched) {
            self.rpc.unsubscribe(&left.thread);
        }
    }

    async fn tick(&mut self, followed: &[Followed]) {
        let ended: Vec<_> = self.terminals.extract_if(|_, it| it.has_ended()).collect();
        ended.into_iter().for_each(|(_, terminal)| self.leave(Some(terminal)));
        let unplaced = self.threads.iter().filter(|(_, known)| known.port_tries_left > 0);
        for id in unplaced.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            if let Some(terminal) = self.find_terminal(&id).await {
                self.show(terminal, &id).await;
            }
        }
        for Followed { process, shown, .. } in followed {
            if let Some(thread) = shown.as_ref().filter(|id| self.threads.contains_key(*id)) {
                self.show(*process, thread).await;
            }
        }
        self.show_sole_threads().await;
    }

    async fn take(&mut self, event: Value) {
        let params = &event["params"];
        let id =
            params["threadId"].as_str().or(params["thread"]["id"].as_str()).unwrap_or_default();
        let owner = self.threads.get(id).and_then(|known| known.terminal);
        let opened_by = match (event["method"].as_str(), params["status"]["type"].as_str()) {
            (Some("account/rateLimits/updated"), _) => {
                return take_limits(&self.limits, &params["rateLimits"]);
            }
            (Some("thread/closed"), _) | (_, Some("notLoaded")) => {
                self.threads.remove(id);
                None
            }
            (Some("thread/started"), _) | (_, Some(_)) if !self.threads.contains_key(id) => {
                self.learn(id).await
            }
            (_, Some("active")) => owner.filter(|it| !self.terminals.contains_key(it)),
            // This follows every resume of a thread that has no goal, the service's own too.
            (Some("thread/goal/cleared"), _) => owner.filter(|_| !self.rpc.has_just_resumed(id)),
            _ => None,
        };
        if let Some(terminal) = opened_by {
            self.show(terminal, id).await;
        }
        let parents =
            std::iter::successors(Some(id), |id| self.threads.get(*id)?.parent.as_deref());
        let family: HashSet<_> = parents.take(self.threads.len() + 1).collect();
        for terminal in self.terminals.values().filter(|it| family.contains(&*it.thread)) {
            terminal.tell(event.clone());
        }
    }
}

/// It fails for a sign-in that has no subscription.
async fn read_limits(rpc: Rpc, limits: watch::Sender<Vec<Window>>) {
    if let Ok(read) = rpc.call("account/rateLimits/read", Value::Null).await {
        take_limits(&limits, &read["rateLimits"]);
    }
}

/// An update has only the windows that have changed, and only those of one of the account's limits.
fn take_limits(limits: &watch::Sender<Vec<Window>>, update: &Value) {
    let name = update["limitName"].as_str().or(update["limitId"].as_str());
    let prefix = name.filter(|name| *name != "codex").map(|name| format!("{name} "));
    let window = |slot: &str| {
        let length = match update[slot]["windowDurationMins"].as_u64() {
            Some(minutes) if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
            Some(minutes) if minutes % 60 == 0 => format!("{}h", minutes / 60),
            Some(minutes) => format!("{minutes}m"),
            None => slot.to_owned(),
        };
        let resets_at = update[slot]["resetsAt"].as_i64();
        Some(Window {
            window: prefix.clone().unwrap_or_default() + &length,
            percent_used: update[slot]["usedPercent"].as_f64()?,
            resets_at: resets_at.and_then(|second| jiff::Timestamp::from_second(second).ok()),
        })
    };
    for new in ["primary", "secondary"].into_iter().filter_map(window) {
        limits.send_modify(|all| match all.iter_mut().find(|old| old.window == new.window) {
            Some(old) => *old = new,
            None => all.push(new),
        });
    }
}
