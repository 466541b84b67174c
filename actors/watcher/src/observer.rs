//! The actor that looks at panes and agents, and sends the board what has changed.
//!
//! Whatever may be slow, such as tmux or git, runs in a task and comes back as a message, so it
//! delays no other session.

mod captures;
mod placement;
mod ports;
mod recording;
mod remotes;
mod session;
mod sessions;
mod terminals;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_agents::Screen;
use holdfast_board::Input;
use holdfast_board::observation::Batch;
use holdfast_config::Settings;
use holdfast_panes::Capture;
use holdfast_protocol::session::{SessionId, Warning};
use holdfast_protocol::{Failure, text};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::role::Context;
use holdfast_wire::watcher::Reply;

use self::ports::Ports;
use self::remotes::Remotes;
use self::session::{LOOK_AGAIN_AFTER, Session};
use self::sessions::Sessions;
use self::terminals::Terminals;
use crate::file_events::FileEvents;
use crate::messages::{Actors, Place, ToBoard, ToObserver, send_after, session_ended};

/// How often everything is looked at, whatever events have come.
const TICK: Duration = Duration::from_secs(1);
/// How long the first look waits for the terminal role, the store and the agents' links.
const START_PATIENCE: Duration = Duration::from_secs(2);

pub struct Observer {
    context: Context,
    settings: Arc<Settings>,
    actors: Actors,
    sessions: Sessions,
    terminals: Terminals,
    files: FileEvents,
    remotes: Remotes,
    ports: Ports,
    /// When it started, until the first look is made.
    starting_since: Option<Instant>,
    has_stored_panes: bool,
    /// The warnings last sent. `None` means that the board needs a whole batch.
    sent_warnings: Option<Vec<Warning>>,
    /// Requests that wait for tmux to be listed afresh, and when each came.
    refreshing: Vec<(Instant, tokio::sync::oneshot::Sender<()>)>,
    _tasks: [Task; 3],
}

impl Observer {
    pub fn new(
        context: &Context,
        actors: &Actors,
        own: Address<ToObserver>,
    ) -> anyhow::Result<Observer> {
        let board = actors.board.clone();
        let settings = context.settings.borrow().clone();
        let stored_panes = own.send_when(async move {
            loop {
                if let Some(panes) = board.ask(ToBoard::StoredPanes).await {
                    return ToObserver::StoredPanes(panes);
                }
            }
        });
        let (links, observer) = (actors.links.clone(), own.clone());
        let link_changes = Task::spawn(async move {
            loop {
                links.changed().await;
                observer.send(ToObserver::LinksChanged).await;
            }
        });
        Ok(Observer {
            context: context.clone(),
            sessions: Sessions::new(&context.home, &settings.config, actors.links.clone())?,
            settings,
            actors: actors.clone(),
            terminals: Terminals::new(&context.home, own.clone()),
            files: FileEvents::new(own.clone(), ToObserver::FilesChanged),
            remotes: Remotes::new(own.clone()),
            ports: Ports::new(&context.home, actors),
            starting_since: Some(Instant::now()),
            has_stored_panes: false,
            sent_warnings: None,
            refreshing: Vec::new(),
            _tasks: [own.send_every(TICK, || ToObserver::Tick), stored_panes, link_changes],
        })
    }

    /// Takes a message. Gives it back if its answer must wait until the board has been told.
    fn take(&mut self, message: ToObserver) -> Option<ToObserver> {
        match message {
            ToObserver::Tick => {
                self.tick();
                return Some(message);
            }
            ToObserver::SendAll => self.sent_warnings = None,
            ToObserver::StoredPanes(panes) => {
                self.has_stored_panes = true;
                self.sessions.restore(panes);
                self.terminals.update_reachable(&mut self.sessions);
            }
            ToObserver::FilesChanged(paths) => self.sessions.files_changed(&paths),
            ToObserver::LinksChanged => {}
            ToObserver::Polled(polled) => self.terminals.polled(polled, &mut self.sessions),
            ToObserver::Terminal(event) => self.terminals.terminal_said(event, &mut self.sessions),
            ToObserver::Captured(screens) => captures::take(screens, &mut self.sessions),
            ToObserver::Remotes(config, remotes) => {
                self.sessions.touch_where(|session| session.git_config() == Some(&config));
                self.remotes.take(&config, remotes);
            }
            ToObserver::LookAgain(ids) => {
                for id in ids {
                    if let Some(session) = self.sessions.touch(&id) {
                        session.has_look_scheduled = false;
                    }
                }
            }
            ToObserver::LookNow(ref id, _) => {
                self.sessions.touch(&self.actors.pane_of(id));
                return Some(message);
            }
            ToObserver::Place(ref id, _) => {
                self.sessions.touch(id);
                self.sessions.is_placing_due = true;
                return Some(message);
            }
            ToObserver::Inspect(ref id, ref capture, taken, _) => {
                self.take_capture(&self.actors.pane_of(id), capture.as_ref(), taken);
                return Some(message);
            }
            ToObserver::Open(id, reply) => {
                let open = |one: &Session| holdfast_panes::open(&one.pane, &self.terminals.link);
                let _ = reply.send(self.session_of(&id).map(open));
            }
            ToObserver::Locate(id, reply) => {
                let _ = reply.send(self.session_of(&id).map(|one| Place {
                    access: holdfast_panes::open(&one.pane, &self.terminals.link),
                    process: one.pane.process,
                    agent: one.agent().map(|found| found.process),
                }));
            }
            ToObserver::Transcript(id, reply) => {
                let _ = reply.send(self.session_of(&id).ok().and_then(Session::transcript));
            }
            ToObserver::Explain(id, reply) => {
                let _ = reply.send(self.session_of(&id).map(Session::signals));
            }
            ToObserver::Refresh(responder) => {
                self.refreshing.push((Instant::now(), responder));
                self.terminals.poll_tmux(&self.settings.config);
                self.sessions.is_placing_due = true;
            }
            ToObserver::Report { process, announces, report, responder } => {
                let taken =
                    holdfast_agents::reports::take(&self.context.home, process, announces, report);
                self.sessions.files_changed(&taken.iter().cloned().collect());
                responder.reply(taken.map(|_| Reply::Reported).map_err(Failure::failed));
            }
        }
        None
    }

    fn session_of(&self, row: &SessionId) -> Result<&Session, Failure> {
        self.sessions.get(&self.actors.pane_of(row)).ok_or_else(session_ended)
    }

    fn tick(&mut self) {
        let settings = self.context.settings.borrow().clone();
        if !Arc::ptr_eq(&settings, &self.settings) {
            self.sessions.reconfigure(&settings.config);
            self.settings = settings;
        }
        self.sessions.reload_rules();
        self.terminals.poll_tmux(&self.settings.config);
        self.terminals.update_reachable(&mut self.sessions);
        let announcing = self.sessions.announcing_folders();
        let followed = self.sessions.iter().flat_map(Session::folders);
        self.files.watch_only(&followed.chain(announcing.iter().map(PathBuf::as_path)).collect());
        self.remotes.keep_only(&self.sessions.iter().filter_map(Session::git_config).collect());
        self.sessions.sweep(self.files.hears_all());
        self.ports.tick();
    }

    fn take_capture(&mut self, id: &SessionId, capture: Option<&Capture>, taken: Instant) {
        // An agent may have started or gone since the last tick, which would drop the screen.
        self.sessions.touch(id);
        self.sessions.place_agents(&self.terminals.servers);
        if let Some((session, capture)) = self.sessions.touch(id).zip(capture) {
            let (text, title) = (text::plain(&capture.styled), capture.title.clone());
            session.screen = Some(Screen { text, title, has_history: false, taken });
        }
    }

    /// Whether there is enough to go on. A session that was observed sooner would be wrong for a moment.
    fn may_look(&mut self) -> bool {
        let has_roles = self.has_stored_panes
            && self.terminals.has_listed_held()
            && !self.actors.links.is_searching();
        let is_informed = self.starting_since.is_some_and(|began| {
            self.terminals.servers.have_answered_since(began)
                && (has_roles || began.elapsed() > START_PATIENCE)
        });
        // An agent that waits for its pane has no session yet, and the board would take it for ended.
        if is_informed {
            self.sessions.is_placing_due = true;
            self.place_agents();
            let awaits_pane = self.sessions.awaits_pane;
            self.starting_since
                .take_if(|began| !awaits_pane || began.elapsed() > START_PATIENCE * 2);
        }
        self.starting_since.is_none()
    }

    fn place_agents(&mut self) {
        if self.sessions.is_placing_due && self.sessions.place_agents(&self.terminals.servers) {
            self.terminals.poll_tmux(&self.settings.config);
        }
    }

    /// Looks at every session that is due, and gives what the board has yet to hear.
    fn look(&mut self) -> Option<Batch> {
        self.place_agents();
        let (looked_at, mut batch) =
            self.sessions.look(&mut self.remotes, self.sent_warnings.is_none());
        self.follow_up(&looked_at);
        batch.warnings =
            [self.terminals.warnings(), self.sessions.rulebook.warnings.clone()].concat();
        let warned = self.sent_warnings.replace(batch.warnings.clone());
        let is_news = !batch.observations.is_empty() || !batch.ended.is_empty();
        (is_news || warned != self.sent_warnings).then_some(batch)
    }

    /// Arranges what each session needs after a look: file events, a screen, another look.
    fn follow_up(&mut self, ids: &[SessionId]) {
        let mut again = Vec::new();
        for id in ids {
            let Some(session) = self.sessions.get_mut(id) else { continue };
            session.folders().for_each(|folder| self.files.watch(folder));
            if session.is_settling() && !std::mem::replace(&mut session.has_look_scheduled, true) {
                again.push(id.clone());
            }
            self.terminals.annotate(session);
        }
        captures::request(ids, &mut self.sessions, &self.terminals.link, &self.actors.observer);
        if !again.is_empty() {
            send_after(&self.actors.observer, LOOK_AGAIN_AFTER, ToObserver::LookAgain(again))
                .detach();
        }
    }
}

impl Worker for Observer {
    type Message = ToObserver;

    async fn handle(&mut self, message: ToObserver) -> anyhow::Result<()> {
        let (waiting, batch) = holdfast_os::in_one_look(|| {
            self.sessions.take_link_changes();
            (self.take(message), if self.may_look() { self.look() } else { None })
        });
        let is_tick = matches!(waiting, Some(ToObserver::Tick));
        if is_tick || batch.is_some() {
            self.sessions.tell_links(is_tick);
        }
        let board = &self.actors.board;
        if let Some(batch) = batch {
            self.ports.session_changed(batch.is_whole || !batch.ended.is_empty());
            recording::append(&batch);
            board.send(ToBoard::Input(Input::Observed(batch))).await;
        }
        match waiting {
            // The board shares this timer, so that an idle watcher wakes once a second.
            Some(ToObserver::Tick) => board.send(ToBoard::Input(Input::Tick)).await,
            Some(ToObserver::LookNow(_, done) | ToObserver::Place(_, done)) => drop(done.send(())),
            Some(ToObserver::Inspect(id, .., reply)) => {
                let _ = reply.send(self.session_of(&id).ok().map(Session::inspection));
            }
            _ => {}
        }
        let has_looked = self.starting_since.is_none();
        let is_fresh = |(asked, _): &mut (Instant, _)| {
            has_looked && self.terminals.servers.have_answered_since(*asked)
        };
        for (_, responder) in self.refreshing.extract_if(.., is_fresh).collect::<Vec<_>>() {
            board.send(ToBoard::Refreshed(responder)).await;
        }
        Ok(())
    }
}
