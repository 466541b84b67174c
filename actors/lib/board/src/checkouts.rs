//! When to ask git about each row's checkout, and what its answers mean for the rows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use holdfast_protocol::session::{SessionId, Status, Warning};
use jiff::Timestamp;

use crate::interface::{CheckoutState, Effect};
use crate::row::{Row, Rows};

/// A row's use of its checkout.
#[derive(Clone, Default, PartialEq)]
struct User {
    root: PathBuf,
    head: u64,
    is_working: bool,
    /// When its last turn began.
    turn: Option<Timestamp>,
    /// Whether its transcript has an edit, and whether files changed in a turn that it took alone.
    has_edited: bool,
    was_seen_editing: bool,
    conversation: Option<String>,
}

#[derive(Default)]
pub struct Checkouts {
    users: HashMap<SessionId, User>,
    states: HashMap<PathBuf, CheckoutState>,
    /// The rows that have taken a turn in each checkout since git last answered.
    turns: HashMap<PathBuf, BTreeSet<SessionId>>,
    changed: BTreeSet<PathBuf>,
}

fn user(row: &Row) -> Option<User> {
    let ((root, head), agent) = (row.observation.checkout.clone()?, row.agent());
    Some(User {
        root,
        head,
        is_working: agent.is_some_and(|agent| agent.status == Status::Working),
        turn: agent.and_then(|agent| agent.turn_began),
        has_edited: agent.is_some_and(|agent| agent.has_edited),
        was_seen_editing: false,
        conversation: row.conversation().cloned(),
    })
}

impl Checkouts {
    /// Every checkout that a row is in.
    pub fn roots(&self) -> BTreeSet<PathBuf> {
        self.users.values().map(|user| user.root.clone()).collect()
    }

    /// `None` says that the folder is no checkout any more.
    pub fn answered(&mut self, root: PathBuf, state: Option<CheckoutState>) {
        let before = self.states.remove(&root);
        // Trial merges end some time after a reading, and their answer says nothing new of turns.
        let is_from_merges = before.as_ref().zip(state.as_ref()).is_some_and(|(before, after)| {
            before.tree == after.tree && before.conflicts != after.conflicts
        });
        if !is_from_merges {
            let has_changed = before.zip(state.as_ref()).is_some_and(|(a, b)| a.tree != b.tree);
            self.close_turns(&root, has_changed);
        }
        let none = BTreeMap::new();
        self.tell_rivals(&root, state.as_ref().map_or(&none, |state| &state.conflicts));
        self.changed.insert(root.clone());
        self.states.extend(state.map(|state| (root, state)));
    }

    /// If files have changed and only one row has taken a turn, that row changed them.
    fn close_turns(&mut self, root: &Path, has_changed: bool) {
        let turns = self.turns.remove(root).unwrap_or_default();
        let is_busy = |id: &SessionId| self.users.get(id).is_some_and(|user| user.is_working);
        self.turns
            .insert(root.to_owned(), turns.iter().filter(|id| is_busy(id)).cloned().collect());
        if let (true, [only]) = (has_changed, &Vec::from_iter(turns)[..]) {
            self.users.get_mut(only).into_iter().for_each(|user| user.was_seen_editing = true);
        }
    }

    /// A conflict is shown on both sides.
    fn tell_rivals(&mut self, root: &Path, conflicts: &BTreeMap<PathBuf, String>) {
        for (other, known) in &mut self.states {
            let files = conflicts.get(other);
            if known.conflicts.remove(root).as_ref() != files {
                self.changed.insert(other.clone());
            }
            known.conflicts.extend(files.map(|files| (root.to_owned(), files.clone())));
        }
    }

    /// Asks about the checkouts where a turn has ended or `HEAD` has moved, and updates the rows.
    pub fn advance(&mut self, rows: &mut Rows, left: &[Row], effects: &mut Vec<Effect>) {
        let users_that_left = left.iter().filter_map(|row| self.users.remove(&row.id));
        let mut vacated: BTreeSet<_> = users_that_left.map(|user| user.root).collect();
        let mut due = BTreeSet::new();
        for row in rows.values().filter(|row| row.is_outdated && !row.observation.is_settling) {
            let before = self.users.remove(&row.id);
            let root = row.observation.checkout.as_ref().map(|(root, _)| root);
            vacated
                .extend(before.iter().map(|old| old.root.clone()).filter(|old| Some(old) != root));
            let Some(mut now) = user(row) else { continue };
            let before = before.filter(|old| old.root == now.root);
            now.was_seen_editing = before
                .as_ref()
                .is_some_and(|old| old.was_seen_editing && old.conversation == now.conversation);
            let has_ended_turn = before
                .as_ref()
                .is_some_and(|old| !now.is_working && (old.is_working || old.turn != now.turn));
            if has_ended_turn || now.is_working {
                self.turns.entry(now.root.clone()).or_default().insert(row.id.clone());
            }
            if has_ended_turn || before.is_none() {
                due.insert(now.root.clone());
            } else if before.as_ref().is_some_and(|old| old.head != now.head) {
                effects.push(Effect::HeadMoved(now.root.clone()));
            }
            // A warning names other rows, so a new name counts as a change too.
            if before.as_ref() != Some(&now)
                || row.published.as_ref().is_none_or(|old| old.name != row.naming.name)
            {
                self.changed.insert(now.root.clone());
            }
            self.users.insert(row.id.clone(), now);
        }
        for root in vacated {
            if !self.users.values().any(|user| user.root == root) {
                self.answered(root.clone(), None);
                self.turns.remove(&root);
                effects.push(Effect::ForgetCheckout(root.clone()));
            }
            self.changed.insert(root);
        }
        effects.extend(due.into_iter().map(Effect::AskGit));
        self.show(rows);
    }

    fn show(&mut self, rows: &mut Rows) {
        let mut changed = std::mem::take(&mut self.changed);
        let states = changed.iter().filter_map(|root| self.states.get(root));
        let rivals = states.flat_map(|state| state.conflicts.keys().cloned());
        changed.extend(rivals.collect::<Vec<_>>());
        for root in &changed {
            let state = self.states.get(root);
            let conflict = |(other, files): (&PathBuf, &String)| {
                let agents = self.agents_in(other, rows);
                let names: Vec<_> = agents.into_iter().map(|(name, ..)| name).collect();
                let who = names.join(" and ");
                let message = format!("its changes will conflict with those of {who} in {files}");
                (!names.is_empty()).then(|| Warning::new("will_conflict", message))
            };
            let conflicts: Vec<_> =
                state.iter().flat_map(|state| &state.conflicts).filter_map(conflict).collect();
            let mut editors = self.agents_in(root, rows);
            editors.retain(|(.., user)| user.has_edited || user.was_seen_editing);
            let is_shared = editors.len() > 1 && editors.iter().any(|(.., user)| user.is_working);
            for (id, _) in self.users.iter().filter(|(_, user)| user.root == *root) {
                let Some(row) = rows.get_mut(id) else { continue };
                let mut warnings = if row.agent().is_some() || row.is_stopped() {
                    conflicts.clone()
                } else {
                    vec![]
                };
                if is_shared && editors.iter().any(|(_, editor, _)| *editor == id) {
                    let others = editors.iter().filter(|(_, other, _)| *other != id);
                    let names: Vec<_> = others.map(|(name, ..)| name.as_str()).take(5).collect();
                    let message = format!(
                        "it changes files in the same checkout as {}; `holdfast start --worktree` keeps tasks apart",
                        names.join(" and ")
                    );
                    warnings.push(Warning::new("shared_checkout", message));
                }
                let git = state.map(|state| state.facts.clone());
                row.is_outdated |= row.checkout.git != git || row.checkout.warnings != warnings;
                (row.checkout.git, row.checkout.warnings) = (git, warnings);
            }
        }
    }

    /// The name, id and use of each agent in a checkout, by name.
    fn agents_in(&self, root: &Path, rows: &Rows) -> Vec<(String, &SessionId, &User)> {
        let name = |id| {
            rows.get(id)
                .filter(|row| row.agent().is_some() || row.is_stopped())
                .map(|row| row.naming.name.clone())
        };
        let users = self.users.iter().filter(|(_, user)| user.root == root);
        let mut agents: Vec<_> = users.filter_map(|(id, it)| Some((name(id)?, id, it))).collect();
        agents.sort_by(|a, b| a.0.cmp(&b.0));
        agents
    }
}
