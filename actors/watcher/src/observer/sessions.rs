//! Every session, kept in step with the panes that are listed and the agents that are found.

mod agents;
mod links;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use holdfast_agents::native::Links;
use holdfast_agents::{Adapter, Rulebook, adapters};
use holdfast_board::observation::Batch;
use holdfast_config::Config;
use holdfast_os::ProcessId;
use holdfast_panes::Pane;
use holdfast_protocol::Home;
use holdfast_protocol::session::{PaneKind, SessionId};

use super::placement::Candidate;
use super::remotes::Remotes;
use super::session::Session;

/// A session rests once it has been quiet for this many ticks, if its changes are heard of.
const RESTING_TICKS: u32 = 4;
/// Resting sessions are looked at in turn, this many a tick, for a change that nothing announces.
const RESTING_LOOKS: usize = 10;

pub struct Sessions {
    pub boot_id: String,
    pub rulebook: Rulebook,
    /// Whether panes or announcements have changed since agents were last placed.
    pub is_placing_due: bool,
    /// Whether an agent is waiting for tmux to list its pane.
    pub awaits_pane: bool,
    home: Home,
    links: Links,
    config: Config,
    adapters: Vec<Box<dyn Adapter>>,
    candidates: HashMap<ProcessId, Candidate>,
    sessions: HashMap<SessionId, Session>,
    /// Which sessions to look at when a file changes.
    followers_of: HashMap<PathBuf, HashSet<SessionId>>,
    /// The sessions that are due a look.
    due: HashSet<SessionId>,
    ended: Vec<SessionId>,
    has_met_conversation: bool,
    ticks: usize,
}

impl Sessions {
    pub fn new(home: &Home, config: &Config, links: Links) -> std::io::Result<Sessions> {
        let rulebook = Rulebook::load(&Rulebook::folder(home));
        Ok(Sessions {
            boot_id: holdfast_os::boot_id()?,
            is_placing_due: true,
            awaits_pane: false,
            config: config.clone(),
            home: home.clone(),
            adapters: adapters(home, config, &rulebook),
            rulebook,
            links,
            candidates: HashMap::new(),
            sessions: HashMap::new(),
            followers_of: HashMap::new(),
            due: HashSet::new(),
            ended: Vec::new(),
            has_met_conversation: false,
            ticks: 0,
        })
    }

    pub fn reconfigure(&mut self, config: &Config) {
        let before = std::mem::replace(&mut self.config, config.clone());
        if holdfast_agents::settings_differ(&before, config) {
            self.renew_adapters();
        }
    }

    /// Takes up the user's rule files if they have changed.
    pub fn reload_rules(&mut self) {
        let folder = Rulebook::folder(&self.home);
        if !self.rulebook.is_current(&folder) {
            self.rulebook = Rulebook::load(&folder);
            self.renew_adapters();
        }
    }

    fn renew_adapters(&mut self) {
        self.adapters = adapters(&self.home, &self.config, &self.rulebook);
        self.candidates.clear();
        self.sessions.values_mut().for_each(|session| _ = session.host(None, &[]));
        self.touch_where(|_| true);
    }

    pub fn get(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values()
    }

    /// A session to change, which is then due a look.
    pub fn touch(&mut self, id: &SessionId) -> Option<&mut Session> {
        self.due.insert(id.clone());
        self.sessions.get_mut(id)
    }

    pub fn touch_where(&mut self, is_due: impl Fn(&Session) -> bool) {
        self.due
            .extend(self.sessions.iter().filter(|(_, one)| is_due(one)).map(|(id, _)| id.clone()));
    }

    /// A session to change in a way that no observation shows.
    pub fn get_mut(&mut self, id: &SessionId) -> Option<&mut Session> {
        self.sessions.get_mut(id)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Session> {
        self.sessions.values_mut()
    }

    /// Starts a tick. The sessions that do not rest are due, and some that do. Of those, the ones
    /// whose process is gone leave.
    pub fn sweep(&mut self, hears_of_changes: bool) {
        self.is_placing_due = true;
        let turns = self.sessions.len().div_ceil(RESTING_LOOKS).max(RESTING_TICKS as usize);
        self.ticks += 1;
        for (place, (id, session)) in self.sessions.iter_mut().enumerate() {
            session.quiet_ticks = session.quiet_ticks.saturating_add(1);
            let rests =
                hears_of_changes && session.quiet_ticks > RESTING_TICKS && session.may_rest();
            if !rests || (self.ticks + place).is_multiple_of(turns) {
                self.due.insert(id.clone());
            }
        }
        let is_gone = |id: &&SessionId| self.get(id).is_some_and(|one| one.pane.process.is_gone());
        for id in self.due.iter().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.remove(&id);
        }
        self.followers_of.retain(|_, ids| {
            ids.retain(|id| self.sessions.contains_key(id) && !self.due.contains(id));
            !ids.is_empty()
        });
        if std::mem::take(&mut self.has_met_conversation) {
            // The first read of a transcript holds thousands of its rows for a moment.
            holdfast_os::give_back_free_memory();
        }
    }

    pub fn files_changed(&mut self, paths: &HashSet<PathBuf>) {
        let announcing = self.announcing_folders();
        for path in paths {
            match self.followers_of.get(path) {
                Some(ids) => self.due.extend(ids.iter().cloned()),
                None => {
                    self.is_placing_due |= announcing.iter().any(|folder| path.starts_with(folder))
                }
            }
        }
    }

    /// The folders in which agents announce themselves.
    pub fn announcing_folders(&self) -> Vec<PathBuf> {
        let mut folders: Vec<_> =
            self.adapters.iter().flat_map(|adapter| adapter.folders()).collect();
        folders.dedup();
        folders
    }

    /// Brings back the stored panes that still live.
    pub fn restore(&mut self, panes: Vec<Pane>) {
        for pane in panes.into_iter().filter(|pane| !pane.is_gone(&self.boot_id)) {
            if pane.kind == PaneKind::Process {
                // It keeps its row, however late its link comes back.
                self.links.announce(pane.process);
            } else {
                self.due.insert(pane.session_id());
                self.sessions.entry(pane.session_id()).or_insert_with(|| Session::new(pane));
            }
        }
        self.is_placing_due = true;
    }

    /// Takes the whole list of the panes of one `kind` and `generation`, each with whether it is viewed.
    pub fn listed(&mut self, kind: PaneKind, generation: &str, panes: Vec<(Pane, bool)>) {
        let ids: HashSet<_> =
            panes.into_iter().map(|(pane, is_viewed)| self.list(pane, is_viewed)).collect();
        let unlisted = self.sessions.extract_if(|id, Session { pane, .. }| {
            pane.kind == kind && pane.generation == generation && !ids.contains(id)
        });
        self.ended.extend(unlisted.map(|(id, _)| id));
    }

    /// Takes one pane, which is new or may have changed.
    pub fn list(&mut self, pane: Pane, is_viewed: bool) -> SessionId {
        let id = pane.session_id();
        let session = self.sessions.entry(id.clone()).or_insert_with(|| Session::new(pane.clone()));
        let is_new = session.last.is_none();
        self.is_placing_due |= is_new || session.pane.process != pane.process;
        if is_new || (&session.pane, session.is_viewed) != (&pane, is_viewed) {
            (session.pane, session.is_viewed) = (pane, is_viewed);
            self.due.insert(id.clone());
        }
        id
    }

    pub fn remove(&mut self, id: &SessionId) {
        self.ended.extend(self.sessions.remove_entry(id).map(|(id, _)| id));
    }

    pub fn update_reachable(&mut self, is_reachable: impl Fn(&Pane) -> bool) {
        for (id, session) in &mut self.sessions {
            if session.is_reachable != is_reachable(&session.pane) {
                session.is_reachable = !session.is_reachable;
                self.due.insert(id.clone());
            }
        }
    }

    /// Looks at the sessions that are due. Gives their ids, and a batch of the changes or of everything.
    pub fn look(&mut self, remotes: &mut Remotes, is_whole: bool) -> (Vec<SessionId>, Batch) {
        let due: Vec<_> = self.due.drain().collect();
        let mut batch =
            Batch { is_whole, ended: std::mem::take(&mut self.ended), ..Batch::default() };
        for id in &due {
            let Some(session) = self.sessions.get_mut(id) else { continue };
            let conversation = |one: &Session| one.state()?.identity.conversation.clone();
            let known = conversation(session);
            if session.look(remotes, &self.links) {
                self.has_met_conversation |= known != conversation(session);
                session.quiet_ticks = 0;
                batch.observations.extend(session.last.clone());
            }
            for file in session.files() {
                self.followers_of.entry(file.clone()).or_default().insert(id.clone());
            }
        }
        if is_whole {
            batch.observations = self.iter().filter_map(|session| session.last.clone()).collect();
        }
        (due, batch)
    }
}
