//! Which of one daemon's threads each terminal shows.
//!
//! Each terminal listens on a loopback port, and its threads name that port as a tool server. The
//! daemon does not say which of a terminal's threads is on the screen, but it announces each start and
//! each resume, and the terminal shows the thread that it started or resumed last.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use holdfast_os::ProcessId;
use holdfast_runtime::task;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::doubt::Doubt;
use super::environment::runs_by_itself;
use super::limits::take_limits;
use super::rpc::Rpc;
use super::terminal::Terminal;
use crate::json::{items, string};
use crate::native::{Followed, Links, Window};

/// For how many ticks a new thread is asked for its terminal's port. Its tool servers start after it.
const PORT_TRIES: u32 = 10;
/// How soon a resume is announced after it has loaded its thread.
const ANNOUNCING_TIME: Duration = Duration::from_secs(5);
/// A terminal that has had no input for this long has not just resumed a thread.
const RESUMING_TIME: Duration = Duration::from_secs(30);

/// A loaded thread.
#[derive(Default)]
struct Known {
    /// The terminal that it names. A subagent's thread has none, and has its parent.
    terminal: Option<ProcessId>,
    parent: Option<String>,
    port_tries_left: u32,
    names_a_port: bool,
    rollout: PathBuf,
    is_active: bool,
    /// When something other than its start loaded it. If that was a resume, its announcement follows.
    reloaded_at: Option<Instant>,
    doubt: Doubt,
}

fn may_have_resumed(terminal: ProcessId) -> bool {
    !terminal.is_gone() && terminal.time_since_input().is_none_or(|time| time < RESUMING_TIME)
}

pub struct Pairing {
    rpc: Rpc,
    links: Links,
    threads: HashMap<String, Known>,
    terminals: HashMap<ProcessId, Terminal>,
    limits: watch::Sender<Vec<Window>>,
}

impl Pairing {
    pub fn new(rpc: Rpc, links: Links, limits: watch::Sender<Vec<Window>>) -> Pairing {
        Pairing { rpc, links, threads: HashMap::new(), terminals: HashMap::new(), limits }
    }

    pub async fn read_loaded_threads(&mut self) {
        let loaded = self.rpc.call("thread/loaded/list", json!({})).await.unwrap_or_default();
        for id in items(&loaded["data"]).iter().map(string) {
            self.learn(&id, false).await;
        }
        self.show_sole_threads().await;
    }

    /// Reads a thread that has been loaded, and gives its terminal.
    async fn learn(&mut self, id: &str, is_reloaded: bool) -> Option<ProcessId> {
        let read = self.rpc.call("thread/read", json!({ "threadId": id })).await.ok()?;
        let thread = &read["thread"];
        let parent = thread["parentThreadId"].as_str().map(str::to_owned);
        // A title is written in a thread of its own, and a model can start threads through its terminal.
        let is_chat = parent.is_none()
            && thread["ephemeral"] != true
            && thread["threadSource"].as_str().is_none_or(|source| source == "user");
        let known = Known {
            parent,
            port_tries_left: if is_chat { PORT_TRIES } else { 0 },
            rollout: string(&thread["path"]).into(),
            is_active: thread["status"]["type"] == "active",
            reloaded_at: is_reloaded.then(Instant::now),
            ..Known::default()
        };
        self.threads.insert(id.to_owned(), known);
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
        (known.port_tries_left, known.names_a_port) = (0, true);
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
            if let [only] = &threads[..]
                && let Some(Known { doubt, rollout, .. }) = self.threads.get(only)
                && doubt.allows_link(rollout.exists(), Instant::now())
            {
                self.show(terminal, only).await;
            }
        }
    }

    /// Gives the terminal that has resumed a thread. If that is not known, any that may have is in doubt.
    fn take_resume(&mut self, id: &str) -> Option<ProcessId> {
        let known = self.threads.get_mut(id)?;
        if known.reloaded_at.take().is_some_and(|at| at.elapsed() < ANNOUNCING_TIME)
            || !known.names_a_port
        {
            return known.terminal;
        }
        let shows_it =
            |owner: &ProcessId| self.terminals.get(owner).is_some_and(|it| it.thread == id);
        let owner = known.terminal.filter(|owner| may_have_resumed(*owner) && !shows_it(owner));
        let is_suspect = |it: ProcessId| owner.is_none() && may_have_resumed(it) && !shows_it(&it);
        for known in self.threads.values_mut().filter(|it| it.terminal.is_some_and(is_suspect)) {
            known.doubt = Doubt::raised(known.is_active, Instant::now());
        }
        owner
    }

    fn close_links_in_doubt(&mut self) {
        let doubt = |id: &str| self.threads.get(id).map(|known| known.doubt);
        let is_in_doubt =
            |_: &_, it: &mut Terminal| matches!(doubt(&it.thread), Some(Doubt::Since(_)));
        let closed: Vec<_> = self.terminals.extract_if(is_in_doubt).collect();
        closed.into_iter().for_each(|(_, terminal)| self.leave(Some(terminal)));
    }

    async fn show(&mut self, process: ProcessId, thread: &str) {
        self.threads.get_mut(thread).into_iter().for_each(|known| known.doubt = Doubt::None);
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

    pub async fn tick(&mut self, followed: &[Followed]) {
        let ended: Vec<_> = self.terminals.extract_if(|_, it| it.has_ended()).collect();
        ended.into_iter().for_each(|(_, terminal)| self.leave(Some(terminal)));
        let unplaced = self.threads.iter().filter(|(_, known)| known.port_tries_left > 0);
        for id in unplaced.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            if let Some(terminal) = self.find_terminal(&id).await {
                self.show(terminal, &id).await;
            }
        }
        for Followed { process, shown, .. } in followed {
            let loaded = shown.as_ref().filter(|id| self.threads.contains_key(*id));
            if let Some(thread) = loaded.filter(|_| !runs_by_itself(*process)) {
                self.show(*process, thread).await;
            }
        }
        self.show_sole_threads().await;
    }

    pub async fn take(&mut self, event: Value) {
        let params = &event["params"];
        let id =
            params["threadId"].as_str().or(params["thread"]["id"].as_str()).unwrap_or_default();
        let (method, status) = (event["method"].as_str(), params["status"]["type"].as_str());
        let is_start = method == Some("thread/started");
        let owner = self.threads.get_mut(id).and_then(|known| {
            known.reloaded_at.take_if(|_| is_start || method == Some("thread/reverted"));
            if let Some(status) = status {
                known.is_active = status == "active";
                known.doubt = known.doubt.after_status(known.is_active, Instant::now());
            }
            known.terminal.filter(|_| known.doubt == Doubt::None)
        });
        let opened_by = match (method, status) {
            (Some("account/rateLimits/updated"), _) => {
                return take_limits(&self.limits, &params["rateLimits"]);
            }
            (Some("thread/closed"), _) | (_, Some("notLoaded")) => {
                self.threads.remove(id);
                // A rewind loads it again at once, and it then needs a new link.
                self.terminals.retain(|_, terminal| terminal.thread != id);
                None
            }
            (Some("thread/started"), _) | (_, Some(_)) if !self.threads.contains_key(id) => {
                self.learn(id, !is_start).await
            }
            (_, Some("active")) => owner.filter(|it| !self.terminals.contains_key(it)),
            // This follows every resume of a thread that has no goal, the service's own too.
            (Some("thread/goal/cleared"), _) if !self.rpc.take_own_resume(id) => {
                self.take_resume(id)
            }
            _ => None,
        };
        if let Some(terminal) = opened_by {
            self.show(terminal, id).await;
        }
        self.close_links_in_doubt();
        let parents =
            std::iter::successors(Some(id), |id| self.threads.get(*id)?.parent.as_deref());
        let family: HashSet<_> = parents.take(self.threads.len() + 1).collect();
        for terminal in self.terminals.values().filter(|it| family.contains(&*it.thread)) {
            terminal.tell(event.clone());
        }
    }
}
