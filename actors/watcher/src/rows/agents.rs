//! Giving each agent that is found its row.

use std::collections::{HashMap, HashSet};

use holdfast_protocol::session::{PaneKind, SessionId};

use super::Rows;
use crate::memory::{self, Remembered};
use crate::pane::Pane;
use crate::placement::{self, Candidate, Found, Place};
use crate::row::Row;
use crate::saved::Saved;
use crate::tmux::Servers;

impl Rows {
    /// Gives every agent its row. Says whether one is left waiting for tmux to list its pane.
    pub fn place_agents(&mut self, servers: &Servers, saved: &Saved) -> bool {
        self.gather_candidates();
        let terminals = self.rows.values().filter(|row| row.pane.kind != PaneKind::Process);
        let panes = terminals.map(|row| (row.pane.process, row.id.clone())).collect();
        let reporters = self.adapters.len() - 1;
        // A launcher that was taken for Claude Code is not an agent that the real one is nested in.
        let announcing: HashSet<_> =
            self.candidates.values().map(|one| one.found.adapter).collect();
        let is_other = |found: &Found| !announcing.contains(&found.adapter);
        let hosted = self
            .rows
            .values()
            .filter_map(Row::agent)
            .filter(|found| found.adapter != reporters && is_other(found));
        let announced = self
            .candidates
            .values()
            .filter(|candidate| !candidate.is_weak)
            .map(|candidate| candidate.found);
        let agents = announced.chain(hosted).map(|found| found.process).collect();
        let mut in_pane: HashMap<SessionId, Vec<Found>> = HashMap::new();
        let (mut alone, mut waiting) = (Vec::new(), false);
        for candidate in self.candidates.values() {
            match candidate.place(&panes, &agents) {
                Place::Pane(id) => in_pane.entry(id).or_default().push(candidate.found),
                Place::Nested => {}
                Place::Elsewhere
                    if candidate.under_tmux
                        && !servers.have_answered_since(candidate.first_seen) =>
                {
                    waiting = true;
                }
                Place::Elsewhere => alone.push(candidate.found),
            }
        }
        for row in self.rows.values_mut().filter(|row| row.pane.kind != PaneKind::Process) {
            let announced = in_pane.remove(&row.id).unwrap_or_default();
            // Searching a pane's processes can wait for the tick, at which its row is due.
            if announced.is_empty() && row.agent().is_none() && !self.due.contains(&row.id) {
                continue;
            }
            let (weak, mut found): (Vec<_>, Vec<_>) =
                announced.into_iter().partition(|one| self.candidates[&one.process].is_weak);
            // The one that keys reach has the pane; a suspended one gets a row of its own.
            let rank = |one: &Found| (placement::is_foreground(one.process), one.process.start);
            found.sort_by_key(rank);
            let hosted = (found.pop_if(|last| rank(last).0))
                .or_else(|| {
                    row.settled_agent()
                        .filter(|current| current.adapter != reporters && rank(current).0)
                })
                .or_else(|| {
                    placement::recognise(&row.pane.process.inspect().ok()??, &self.adapters)
                })
                .or_else(|| found.pop())
                .or_else(|| weak.into_iter().max_by_key(rank));
            if row.host(hosted, &self.adapters) {
                self.due.insert(row.id.clone());
            }
            alone.extend(found);
        }
        self.give_own_rows(&alone, saved);
        waiting
    }

    fn gather_candidates(&mut self) {
        let mut before = std::mem::take(&mut self.candidates);
        for (index, adapter) in self.adapters.iter_mut().enumerate() {
            for announced in adapter.announced() {
                let candidate =
                    before.remove(&announced.process).or_else(|| Candidate::new(index, announced));
                self.candidates.extend(candidate.map(|candidate| (announced.process, candidate)));
            }
        }
    }

    fn give_own_rows(&mut self, alone: &[Found], saved: &Saved) {
        let pane = |found: &Found| (Pane::of_process(found.process, &self.boot_id), false);
        let panes: Vec<_> = alone.iter().map(pane).collect();
        let ids: Vec<_> = panes.iter().map(|(pane, _)| pane.session_id()).collect();
        self.listed(PaneKind::Process, &self.boot_id.clone(), panes);
        for (id, found) in ids.iter().zip(alone) {
            if let Some(row) = self.rows.get_mut(id)
                && row.host(Some(*found), &self.adapters)
            {
                row.marks = saved.get::<Remembered>(&memory::key(id)).and_then(|kept| kept.marks);
            }
        }
    }
}
