//! The actor that keeps links to agents open: it serves their plugins, and runs their connectors.

mod plugins;

use std::sync::Arc;

use holdfast_agents::builtin;
use holdfast_agents::native::Links;
use holdfast_config::Settings;
use holdfast_protocol::Home;
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::role::Context;
use tokio::sync::watch;

use crate::messages::{Actors, SettingsChanged, ToTurns};

pub struct Linking {
    home: Home,
    links: Links,
    turns: Address<ToTurns>,
    settings: watch::Receiver<Arc<Settings>>,
    /// Each link closes with the task that opened it.
    sources: Vec<Task>,
    _settings_changes: Task,
}

impl Linking {
    pub fn new(
        context: &Context,
        actors: &Actors,
        own: Address<SettingsChanged>,
    ) -> anyhow::Result<Linking> {
        let mut linking = Linking {
            home: context.home.clone(),
            links: actors.links.clone(),
            turns: actors.turns.clone(),
            settings: context.settings.clone(),
            sources: Vec::new(),
            _settings_changes: own.send_on_change(context.settings.clone(), || SettingsChanged),
        };
        linking.follow_settings();
        Ok(linking)
    }

    fn follow_settings(&mut self) {
        self.links.set_off(!self.settings.borrow().config.steering.native);
        if self.links.is_off() {
            self.sources.clear();
        } else if self.sources.is_empty() {
            let (links, home) = (&self.links, &self.home);
            let connectors =
                builtin::ALL.iter().filter_map(|agent| agent.interface.as_ref()?.connector);
            links.begin_searches(connectors.clone().count() + 1);
            self.sources.push(Task::spawn(plugins::serve(
                links.clone(),
                self.turns.clone(),
                home.clone(),
            )));
            self.sources
                .extend(connectors.map(|run| Task::spawn(run(links.clone(), home.clone()))));
        }
    }
}

impl Worker for Linking {
    type Message = SettingsChanged;

    async fn handle(&mut self, _: SettingsChanged) -> anyhow::Result<()> {
        self.follow_settings();
        Ok(())
    }
}
