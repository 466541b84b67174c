//! The actor that asks each GitHub host about the pull requests and branches on the board.

mod cache;
mod host;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use holdfast_config::Settings;
use holdfast_forge::schedule::Wanted;
use holdfast_runtime::actor::{Address, Worker};
use holdfast_runtime::role::Context;
use holdfast_runtime::task::Task;
use tokio::sync::watch;

use self::host::Host;
use crate::shared::{self, Shared};

/// A conversation can name any number of hosts, and `gh` is asked about each.
const MAX_HOSTS: usize = 16;

pub struct GitHubActor {
    shared: Shared,
    settings: watch::Receiver<Arc<Settings>>,
    folder: PathBuf,
    hosts: BTreeMap<String, (watch::Sender<Wanted>, Option<Task>)>,
    /// Whether the settings have been read again since the start, which refreshes everything.
    is_reloaded: bool,
    _watching: [Task; 3],
}

impl GitHubActor {
    pub fn new(
        context: &Context,
        shared: &Shared,
        address: Address<()>,
    ) -> anyhow::Result<GitHubActor> {
        let mut settings = context.settings.clone();
        settings.mark_unchanged();
        let mut actor = GitHubActor {
            shared: shared.clone(),
            _watching: [
                address.send_on_change(shared.rows.subscribe(), || ()),
                address.send_on_change(shared.github.subscribe(), || ()),
                address.send_on_change(settings.clone(), || ()),
            ],
            settings,
            folder: context.home.state().to_owned(),
            hosts: BTreeMap::new(),
            is_reloaded: false,
        };
        actor.follow();
        Ok(actor)
    }

    /// Follows what is on the board, and nothing else.
    fn follow(&mut self) {
        let settings = self.settings.borrow().config.github.clone();
        let usual = settings.host();
        self.shared.github.send_if_modified(|view| {
            std::mem::replace(&mut view.usual_host, usual.clone()) != usual
        });
        let Shared { github, rows, .. } = &self.shared;
        let mut wanted = github.borrow().wanted(rows.borrow().values().map(|row| &**row));
        for (name, (sender, _)) in &self.hosts {
            shared::update(sender, wanted.remove(name).unwrap_or_default());
        }
        let first = (!self.hosts.contains_key(&usual))
            .then(|| (usual.clone(), wanted.remove(&usual).unwrap_or_default()));
        for (name, subjects) in first.into_iter().chain(wanted).take(MAX_HOSTS - self.hosts.len()) {
            let (sender, receiver) = watch::channel(subjects);
            let host = Host::open(&name, &settings, &self.folder, self.is_reloaded, github.clone());
            let running = host.map(|host| Task::spawn(host.run(receiver)));
            self.hosts.insert(name, (sender, running));
        }
    }
}

impl Worker for GitHubActor {
    /// The rows, what is known from GitHub or the settings have changed.
    type Message = ();

    async fn handle(&mut self, (): ()) -> anyhow::Result<()> {
        if self.settings.has_changed().unwrap_or(false) {
            self.settings.mark_unchanged();
            (self.hosts, self.is_reloaded) = (BTreeMap::new(), true);
        }
        self.follow();
        Ok(())
    }
}
