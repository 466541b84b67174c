//! Codex's shared daemon, which runs every thread. The service is one more of its clients.

mod doubt;
mod environment;
mod limits;
mod orders;
mod pairing;
mod rpc;
mod terminal;
mod thread;

use std::collections::HashMap;
use std::path::PathBuf;

use holdfast_os::ProcessId;
use holdfast_runtime::actor::Task;
use tokio::sync::{mpsc, watch};

pub use self::environment::DAEMON;
use self::environment::SOCKET;
use self::limits::read_limits;
use self::pairing::Pairing;
use self::rpc::Rpc;
use super::thread::home_of;
use crate::native::Links;

/// How many daemons are joined. Each `CODEX_HOME` has its own.
const MAX_DAEMONS: usize = 32;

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
    let limits = watch::Sender::default();
    let mut pairing = Pairing::new(rpc.clone(), links, limits.clone());
    pairing.read_loaded_threads().await;
    drop(searching);
    let _limits = Task::spawn(read_limits(rpc, limits));
    loop {
        tokio::select! {
            event = events.recv() => match event {
                Some(event) => pairing.take(event).await,
                None => return,
            },
            Ok(()) = followed.changed() => {
                let followed = followed.borrow_and_update().clone();
                pairing.tick(&followed).await;
            }
        }
    }
}
