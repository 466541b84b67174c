//! The two sources of panes: the user's tmux servers, and the terminal role.

use std::collections::{BTreeSet, HashMap};

use holdfast_config::Config;
use holdfast_os::ProcessId;
use holdfast_panes::held::{self, Terminal};
use holdfast_panes::tmux::{Polled, Servers};
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::session::{PaneKind, Warning};
use holdfast_protocol::{Home, Role};
use holdfast_runtime::actor::{Address, Task};
use holdfast_runtime::link::{Event, Link};
use holdfast_wire::terminal::{Reply, Request};

use super::session::Session;
use super::sessions::Sessions;
use crate::messages::ToObserver;

pub struct Terminals {
    pub servers: Servers,
    pub link: Terminal,
    observer: Address<ToObserver>,
    /// The held sessions, while the terminal role is there to list them.
    held: Option<BTreeSet<EscrowId>>,
    terminal_warnings: Vec<Warning>,
}

impl Terminals {
    pub fn new(home: &Home, observer: Address<ToObserver>) -> Terminals {
        let subscription = Some(Request::Subscribe);
        let link =
            Link::open(home, Role::Terminal, subscription, observer.clone(), ToObserver::Terminal);
        Terminals {
            servers: Servers::default(),
            link: link.into(),
            observer,
            held: None,
            terminal_warnings: Vec::new(),
        }
    }

    pub fn has_listed_held(&self) -> bool {
        self.held.is_some()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        [self.servers.warnings(), self.terminal_warnings.clone()].concat()
    }

    pub fn poll_tmux(&mut self, config: &Config) {
        for poll in self.servers.poll(&config.tmux.sockets) {
            self.observer.send_when(async { ToObserver::Polled(poll.await) }).detach();
        }
    }

    pub fn polled(&mut self, Polled { socket, listing }: Polled, sessions: &mut Sessions) {
        let generation = listing.map(|listing| {
            let generation = listing.generation(&sessions.boot_id)?;
            // A listed pane has the process that it had. The sweep finds one that has died in it.
            let known: HashMap<_, _> =
                sessions.iter().map(|one| (one.pane.process.pid, one.pane.process)).collect();
            let printed: HashMap<_, _> =
                listing.panes.iter().map(|listed| (listed.pid, listed.printed)).collect();
            for session in sessions.iter_mut() {
                if let Some(at) = printed.get(&session.pane.process.pid) {
                    session.printed_at = *at;
                }
            }
            let panes = listing.panes.into_iter().filter_map(|listed| {
                let process =
                    known.get(&listed.pid).copied().or_else(|| ProcessId::of(listed.pid))?;
                let is_viewed = listed.viewed;
                Some((listed.into_pane(&socket, &generation, process), is_viewed))
            });
            sessions.listed(PaneKind::Tmux, &generation, panes.collect());
            Some(generation)
        });
        self.servers.finish(&socket, generation);
        self.update_reachable(sessions);
        sessions.is_placing_due |= sessions.awaits_pane;
    }

    pub fn terminal_said(&mut self, event: Event<Reply>, sessions: &mut Sessions) {
        match event {
            Event::Pushed(Reply::Sessions { sessions: all }) => {
                self.held = Some(all.iter().map(|held| held.id).collect());
                // A new terminal role has only the notes that its snapshot had.
                sessions.iter_mut().for_each(|session| session.note = None);
                let boot_id = sessions.boot_id.clone();
                let panes = all.iter().map(|held| held::listed(held, &boot_id));
                sessions.listed(PaneKind::Held, &boot_id, panes.collect());
            }
            Event::Pushed(Reply::Session { session }) => {
                self.held.get_or_insert_default().insert(session.id);
                let (pane, is_viewed) = held::listed(&session, &sessions.boot_id);
                let id = sessions.list(pane, is_viewed);
                // No other session's answer has changed, and there may be a thousand.
                if sessions.get(&id).is_some_and(|session| session.is_reachable) {
                    return;
                }
            }
            Event::Pushed(Reply::Ended { id, .. }) => {
                self.held.as_mut().map(|held| held.remove(&id));
                return sessions.remove(&id.session_id());
            }
            Event::Pushed(Reply::Printed { id }) => {
                // A held session that prints has ended its rest.
                if let Some(session) = sessions.get_mut(&id.session_id()) {
                    session.quiet_ticks = 0;
                }
                return;
            }
            Event::Pushed(Reply::Signs { id, signs }) => {
                if let Some(session) = sessions.touch(&id.session_id()) {
                    session.signs = signs;
                }
                return;
            }
            Event::Pushed(Reply::Warnings { warnings }) => {
                return self.terminal_warnings = warnings;
            }
            Event::Down => (self.held, self.terminal_warnings) = (None, Vec::new()),
            Event::Up | Event::Pushed(_) => return,
        }
        self.update_reachable(sessions);
    }

    pub fn update_reachable(&self, sessions: &mut Sessions) {
        let is_held = |id| self.held.as_ref().is_some_and(|held| held.contains(&id));
        sessions.update_reachable(|pane| match &pane.socket {
            Some(socket) => self.servers.is_answering(socket, &pane.generation),
            None => pane.kind != PaneKind::Held || pane.id.parse().is_ok_and(is_held),
        });
    }

    /// Tells the terminal role what its snapshot should say of a session, if that has changed.
    pub fn annotate(&self, session: &mut Session) {
        if session.pane.kind == PaneKind::Held
            && session.is_reachable
            && let (Some(note), Ok(id)) = (session.fresh_note(), session.pane.id.parse())
        {
            let call = self.link.call(Request::Annotate { id, note });
            Task::spawn(async move { drop(call.await) }).detach();
        }
    }
}
