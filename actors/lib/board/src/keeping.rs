//! Passing a conversation's records from the pane that had it to the pane that resumes it.

use holdfast_config::Config;
use holdfast_git::adding::slug;
use holdfast_protocol::session::PaneKind;
use holdfast_tracking::{Scope, Stored};
use holdfast_wire::made_names::MadeNames;
use holdfast_wire::store::Table;

use crate::conversation::{Kept, Place};
use crate::interface::Now;
use crate::open_turn::OpenTurn;
use crate::row::Row;
use crate::storage::Storage;
use crate::stored_session::Entered;

/// How many of the agents that have had a conversation open are remembered.
const MAX_PLACES: usize = 200;

impl Row {
    /// Gives the scope its conversation's records, if its agent has just opened that conversation.
    /// Says whether it has.
    pub fn enter(
        &mut self,
        scope: &Scope,
        storage: &mut Storage,
        config: &Config,
        now: Now,
    ) -> bool {
        let Some(agent) = &self.observation.agent else { return false };
        let Some(conversation) = self.conversation().cloned() else { return false };
        let (key, process) = (Kept::key(&conversation), agent.process);
        let is_known = |old: &Entered| old.scope == scope.key() && old.process == process;
        if self.entered.as_ref().is_some_and(is_known)
            || !storage.is_loaded(Table::Conversations, &key)
        {
            return false;
        }
        self.leave(storage, now);
        self.entered = Some(Entered {
            conversation,
            scope: scope.key().to_owned(),
            process,
            at: now.wall,
            is_open: false,
        });
        let is_current = |kept: &Kept| {
            kept.ended.is_none() || !kept.is_older_than(config.history.kept_for(), now.wall)
        };
        let Some(kept) = storage.get::<Kept>(&key).filter(is_current) else { return true };
        if kept.is_name_chosen && !self.naming.is_chosen {
            self.wanted_name = Some((kept.name.clone(), true));
        }
        // While the store was failing, this scope may have gained records of its own.
        let has_own =
            self.tracker.scope() == Some(scope) && !self.tracker.tracked(storage).prs.is_empty();
        if kept.scope != scope.key() && !has_own {
            storage.put(scope.key(), &kept.tracked);
            self.tracker.forget(scope.key());
            storage.put(&key, &Kept { scope: scope.key().to_owned(), ..kept });
        }
        true
    }

    /// Notes that its agent no longer has the conversation. Gives that, if it could be resumed.
    pub fn leave(&mut self, storage: &mut Storage, now: Now) -> Option<String> {
        let entered = self.entered.as_mut().filter(|entered| entered.is_open)?;
        (entered.is_open, self.last_tracked) = (false, None);
        let key = Kept::key(&entered.conversation);
        if let Some(kept) = storage.get::<Kept>(&key) {
            storage.put(&key, &Kept { ended: Some(now.wall), ..kept });
        }
        Some(entered.conversation.clone())
    }

    /// Stores the corrections to the records of a conversation that has no agent.
    pub fn keep_records(&mut self, storage: &mut Storage) -> Option<()> {
        let (key, scope) = (Kept::key(self.conversation()?), self.tracker.scope()?.key());
        let kept = storage.get::<Kept>(&key).filter(|kept| kept.scope == scope)?;
        self.is_turn_cut_off = self.is_stopped() && kept.open_turn.is_some();
        storage.put(&key, &Kept { tracked: storage.get(scope)?, ..kept });
        Some(())
    }

    /// Stores the live conversation under its own id.
    pub fn keep(&mut self, storage: &mut Storage) -> Option<()> {
        let (seen, scope) = (&self.observation, self.tracker.scope()?.key());
        let (observed, agent) = seen.agent.as_ref().map(|it| (it, &it.state))?;
        let entered = self.entered.as_mut().filter(|entered| entered.scope == scope)?;
        let key = Kept::key(&entered.conversation);
        let (own, old) =
            (storage.get::<Stored>(scope).unwrap_or_default(), storage.get::<Kept>(&key));
        let has_content = agent.timeline.as_ref().is_some_and(|all| all.last_content > 0);
        (has_content || old.is_some() || !own.prs().is_empty()).then_some(())?;

        // If two panes have the conversation, the one whose records changed last is kept.
        let has_changed = self.last_tracked.replace(own.clone()).is_some_and(|last| last != own);
        let old = old.unwrap_or_else(|| Kept { scope: scope.to_owned(), ..Kept::default() });
        let is_ours = has_changed || old.scope == scope;
        let (tracked, scope) =
            if is_ours { (own, scope.to_owned()) } else { (old.tracked, old.scope) };
        // A row without a pane is called after its project, which says less than an earlier name.
        let has_own_name = self.naming.is_chosen || seen.pane.kind != PaneKind::Process;
        let name =
            if has_own_name || old.name.is_empty() { self.naming.name.clone() } else { old.name };
        let (mut places, mut made_names) = (old.places, old.made_names);
        let place =
            Place { row: self.id.clone(), pane: seen.pane.session_id(), process: entered.process };
        if !places.contains(&place) {
            places.push(place);
            places.drain(..places.len().saturating_sub(MAX_PLACES));
        }
        if let Some(made) = agent.request.as_deref().and_then(slug).map(|it| MadeNames::of(&it))
            && (made.are_in(&self.naming.name) || made.are_in(&seen.pane.name))
        {
            made_names.add(&made);
        }
        let transcript = agent.timeline.as_ref().and_then(|all| Some(all.file()?.0));
        let kept = Kept {
            id: entered.conversation.clone(),
            agent: agent.kind.clone(),
            name,
            is_name_chosen: self.naming.is_chosen,
            title: agent.title.as_deref().map(crate::published::line).or(old.title),
            cwd: seen.folder.clone(),
            project: seen.project.clone(),
            project_path: seen.project_path.clone(),
            transcript: transcript.or(old.transcript),
            resume: agent.resuming.resume.clone().filter(|_| has_content).or(old.resume),
            variables: agent.resuming.variables.clone(),
            last_active: self.marks.as_ref().map_or(old.last_active, |marks| marks.since),
            ended: None,
            tracked,
            scope,
            places,
            made_names,
            open_turn: OpenTurn::after(old.open_turn, observed),
            is_limited: agent.limit.is_some(),
            was_handed_off: old.was_handed_off && self.sleep.is_some(),
        };
        self.is_turn_cut_off =
            kept.open_turn.as_ref().is_some_and(|it| it.process != observed.process);
        entered.is_open = kept.resume.is_some() && self.sleep.is_none();
        storage.put(&key, &kept);
        Some(())
    }
}
