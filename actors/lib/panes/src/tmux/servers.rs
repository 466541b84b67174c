//! The user's tmux servers: finding them, and polling each so that a hung one delays no other.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use holdfast_config::UserPath;
use holdfast_protocol::session::Warning;
use holdfast_runtime::link;

use super::command::{self, TmuxError};
use super::listing::Listing;

/// More servers than this are ignored; each costs a process per tick.
const MAX_SERVERS: usize = 64;

/// The answer to one poll.
pub struct Polled {
    pub socket: PathBuf,
    pub listing: Result<Listing, TmuxError>,
}

#[derive(Default)]
struct Server {
    /// When the poll in flight began.
    polling: Option<Instant>,
    /// When the last finished poll began.
    polled: Option<Instant>,
    /// The generation that answered it, if one did.
    generation: Option<String>,
    error: Option<TmuxError>,
    /// Asked for once, of the server: it goes on running an old tmux after the program is upgraded.
    version: Arc<OnceLock<String>>,
}

#[derive(Default)]
pub struct Servers {
    known: BTreeMap<PathBuf, Server>,
    discovered_at: Option<Instant>,
}

impl Servers {
    /// Finds the servers, and returns a poll for each that has none in flight.
    pub fn poll(&mut self, extra: &[UserPath]) -> Vec<impl Future<Output = Polled> + use<>> {
        let now = Instant::now();
        self.discovered_at = Some(now);
        let mut before = std::mem::take(&mut self.known);
        let mut polls = Vec::new();
        for socket in sockets(extra) {
            let mut server = before.remove(&socket).unwrap_or_default();
            if server.polling.is_none() {
                if self.known.len() >= MAX_SERVERS
                    || server.generation.is_none() && is_dead(&socket)
                {
                    continue;
                }
                server.polling = Some(now);
                polls.push(poll(socket.clone(), server.version.clone()));
            }
            self.known.insert(socket, server);
        }
        polls
    }

    /// Notes how a poll ended: with the generation that answered, or an error.
    pub fn finish(&mut self, socket: &Path, outcome: Result<Option<String>, TmuxError>) {
        let Some(server) = self.known.get_mut(socket) else { return };
        server.polled = server.polling.take();
        let earlier = server.generation.take();
        (server.generation, server.error) = match outcome {
            Ok(generation) => (generation, None),
            // A server that has just exited is nothing to warn about.
            Err(TmuxError::Failed(_)) if is_dead(socket) => (None, None),
            Err(error) => (None, Some(error)),
        };
        if earlier.is_some() && earlier != server.generation {
            server.version = Arc::default();
        }
    }

    /// Whether this server answered its last poll.
    pub fn is_answering(&self, socket: &Path, generation: &str) -> bool {
        self.known
            .get(socket)
            .is_some_and(|server| server.generation.as_deref() == Some(generation))
    }

    /// Whether every server has answered, or failed, a poll that began after `time`.
    pub fn have_answered_since(&self, time: Instant) -> bool {
        let after = |began: Option<Instant>| began.is_some_and(|began| began >= time);
        after(self.discovered_at) && self.known.values().all(|server| after(server.polled))
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let warning = |(socket, server): (&PathBuf, &Server)| match server.error.as_ref()? {
            error @ TmuxError::Missing => Some(Warning::new("tmux_missing", error.to_string())),
            error => {
                let message = format!("tmux at {}: {error}; its rows are stale", socket.display());
                Some(Warning::new("tmux_unreachable", holdfast_protocol::text::plain(&message)))
            }
        };
        let mut warnings: Vec<_> = self.known.iter().filter_map(warning).collect();
        let versions = self.known.values().filter_map(|server| server.version.get());
        let complaints = versions.filter_map(|version| super::version::complaint(version));
        warnings.extend(complaints.map(|message| Warning::new("tmux_old", message)));
        warnings.dedup();
        warnings
    }
}

async fn poll(socket: PathBuf, version: Arc<OnceLock<String>>) -> Polled {
    if version.get().is_none() {
        match command::run(&socket, &["display", "-p", "#{version}"]).await {
            Ok(answer) => drop(version.set(answer)),
            Err(error @ TmuxError::TimedOut) => return Polled { listing: Err(error), socket },
            Err(_) => {}
        }
    }
    Polled { listing: Listing::of(&socket).await, socket }
}

/// The sockets in tmux's own folder for this user, and those in the settings.
fn sockets(extra: &[UserPath]) -> BTreeSet<PathBuf> {
    let entries = std::fs::read_dir(socket_folder()).into_iter().flatten().flatten();
    (entries.map(|entry| entry.path()))
        .chain(extra.iter().map(|path| path.0.clone()))
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| path.metadata().is_ok_and(|file| file.file_type().is_socket()))
        .filter(|path| path.to_str().is_some())
        .collect()
}

/// tmux leaves its socket behind, and asking the system is far cheaper than running tmux.
fn is_dead(socket: &Path) -> bool {
    link::dial(socket).is_err_and(|error| {
        matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound)
    })
}

fn socket_folder() -> PathBuf {
    let root = std::env::var_os("TMUX_TMPDIR").filter(|value| !value.is_empty());
    let root = root.map_or_else(|| PathBuf::from("/tmp"), PathBuf::from);
    root.join(format!("tmux-{}", rustix::process::getuid().as_raw()))
}

/// The socket that a plain `tmux` uses.
pub fn default_socket() -> PathBuf {
    socket_folder().join("default")
}
