//! Giving each agent that is found its session.

use std::collections::{HashMap, HashSet};

use holdfast_panes::Pane;
use holdfast_panes::tmux::Servers;
use holdfast_protocol::session::{PaneKind, SessionId};

use super::Sessions;
use crate::observer::placement::{self, Candidate, Found, Place};
use crate::observer::session::Session;

impl Sessions {
    /// Gives every agent its session. Says whether one has just begun to wait for tmux to list its pane.
    pub fn place_agents(&mut self, servers: &Servers) -> bool {
        self.gather_candidates();
        let has_terminal = |session: &Session| session.pane.kind != PaneKind::Process;
        let terminals = self.sessions.iter().filter(|(_, session)| has_terminal(session));
        let panes = terminals.map(|(id, session)| (session.pane.process, id.clone())).collect();
        let reporters = self.adapters.len() - 1;
        // A launcher can be taken for an agent that announces itself. The real agent is not nested in it.
        let announcing: HashSet<_> =
            self.candidates.values().map(|one| one.found.adapter).collect();
        let is_other = |found: &Found| !announcing.contains(&found.adapter);
        let hosted = self.sessions.values().filter_map(Session::agent);
        let hosted = hosted.filter(|found| found.adapter != reporters && is_other(found));
        let announced = self.candidates.values().filter(|one| !one.is_weak).map(|one| one.found);
        let agents = announced.chain(hosted).map(|found| found.process).collect();
        let mut in_pane: HashMap<SessionId, Vec<Found>> = HashMap::new();
        let (mut alone, mut waiting) = (Vec::new(), false);
        for candidate in self.candidates.values_mut() {
            let is_unlisted =
                |it: &Candidate| it.under_tmux && !servers.have_answered_since(it.first_seen);
            match candidate.place(&panes, &agents) {
                Place::Pane(id) => {
                    candidate.has_had_pane = true;
                    in_pane.entry(id).or_default().push(candidate.found);
                }
                Place::Nested => {}
                Place::Elsewhere if candidate.may_be_exiting() => {}
                Place::Elsewhere if is_unlisted(candidate) => waiting = true,
                Place::Elsewhere => alone.push(candidate.found),
            }
        }
        for (id, session) in self.sessions.iter_mut().filter(|(_, session)| has_terminal(session)) {
            let announced = in_pane.remove(id).unwrap_or_default();
            // Searching a pane's processes can wait for the tick, at which its session is due.
            if announced.is_empty() && session.agent().is_none() && !self.due.contains(id) {
                continue;
            }
            let (weak, mut found): (Vec<_>, Vec<_>) =
                announced.into_iter().partition(|one| self.candidates[&one.process].is_weak);
            // The one that keys reach has the pane; a suspended one gets a session of its own.
            let rank = |one: &Found| {
                (holdfast_agents::foreground::is_foreground(one.process), one.process.start)
            };
            found.sort_by_key(rank);
            let has_keys = |one: &Found| one.adapter != reporters && rank(one).0;
            let process = session.pane.process;
            let hosted = (found.pop_if(|last| rank(last).0))
                .or_else(|| session.settled_agent().filter(has_keys))
                .or_else(|| placement::recognise(&process.inspect().ok()??, &self.adapters))
                .or_else(|| found.pop())
                .or_else(|| weak.into_iter().max_by_key(rank));
            if session.host(hosted, &self.adapters) {
                self.due.insert(id.clone());
            }
            alone.extend(found);
        }
        self.give_own_sessions(&alone);
        self.is_placing_due = false;
        !std::mem::replace(&mut self.awaits_pane, waiting) && waiting
    }

    fn gather_candidates(&mut self) {
        let mut all = Vec::new();
        for (index, adapter) in self.adapters.iter_mut().enumerate() {
            all.extend(adapter.announced().into_iter().map(|announced| (index, announced)));
        }
        all.extend(self.announced_by_links());
        let mut before = std::mem::take(&mut self.candidates);
        for (index, announced) in all {
            if !self.candidates.contains_key(&announced.process) {
                let candidate =
                    before.remove(&announced.process).or_else(|| Candidate::new(index, announced));
                self.candidates.extend(candidate.map(|candidate| (announced.process, candidate)));
            }
        }
    }

    fn give_own_sessions(&mut self, alone: &[Found]) {
        let pane = |found: &Found| (Pane::of_process(found.process, &self.boot_id), false);
        let panes: Vec<_> = alone.iter().map(pane).collect();
        let ids: Vec<_> = panes.iter().map(|(pane, _)| pane.session_id()).collect();
        self.listed(PaneKind::Process, &self.boot_id.clone(), panes);
        for (id, found) in ids.iter().zip(alone) {
            if let Some(session) = self.sessions.get_mut(id)
                && session.host(Some(*found), &self.adapters)
            {
                self.due.insert(id.clone());
            }
        }
    }
}
