//! Working out what has to be deleted so that nothing stored has a conversation's text.

mod deleting;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use holdfast_agents::prompt::is_recorded_as;
use holdfast_git::adding::slug;
use holdfast_git::made::Made;
use holdfast_os::ProcessId;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::text;
use holdfast_wire::made_names::MadeNames;
use holdfast_wire::store::{Entry, Table, session_of};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::conversation::Kept;
use crate::observation::LiveRow;
use crate::queue::Prompt;
use crate::record::Record;
use crate::stored_session::StoredSession;

/// Enough of a prompt to make its name from.
const OPENING_CHARS: usize = 300;
/// The most time between a prompt's end in the queue and its row in the transcript.
const RECORDING_TIME: Duration = Duration::from_secs(30);
/// A name of this many words is too unlikely to have been chosen for something else as well.
const DISTINCTIVE_WORDS: usize = 3;

/// One `forget`, or one round of `[history] keep`. It is saved before anything is deleted, since
/// the records that lead to the rest are among the first to go. It has ids and hashes, and no text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Forgetting {
    pub conversations: BTreeSet<String>,
    /// Whether the user asked for it. Only then does a sleeping row go with its conversation.
    pub is_asked: bool,
    /// The rows and panes in which those conversations were open.
    pub sessions: BTreeSet<SessionId>,
    /// The numbers of the prompts that are theirs though they name no conversation.
    pub prompts: BTreeSet<u64>,
    pub names: MadeNames,
    /// The worktrees that have one of those names.
    pub worktrees: BTreeSet<u64>,
    /// What still needed some of the text when all the rest had gone. `None` until then.
    pub waits_for: Option<BTreeSet<Need>>,
}

/// Something that cannot do without a part of the text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// A live session, for its name or its output.
    Session(SessionId),
    /// A worktree that has not been finished.
    Worktree(u64),
    /// Another conversation, which is resumed in such a worktree.
    Conversation(String),
}

/// A conversation to forget, with what its transcript says of it, if that was read.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub id: String,
    pub first_request: Option<String>,
    pub cwd: Option<PathBuf>,
    /// If it was never verified: its prompts with their times, and the held sessions that showed it.
    pub requests: Vec<(String, Timestamp)>,
    pub shown_in: BTreeSet<SessionId>,
}

impl Subject {
    /// Whether its transcript recorded this prompt at about the time that it was typed.
    fn has_received(&self, prompt: &Prompt) -> bool {
        let is_it = |(request, at): &(String, Timestamp)| {
            let is_then =
                |typed: Timestamp| typed.duration_since(*at).unsigned_abs() < RECORDING_TIME;
            prompt.finished.is_some_and(is_then) && is_recorded_as(&prompt.text, request)
        };
        self.requests.iter().any(is_it)
    }
}

/// The store's records, without their long texts.
#[derive(Default)]
pub struct Records {
    pub kept: Vec<Kept>,
    pub worktrees: Vec<Made>,
    sessions: Vec<StoredSession>,
    prompts: Vec<Prompt>,
    scopes: Vec<String>,
}

impl Records {
    pub const TABLES: [Table; 5] =
        [Table::Conversations, Table::Worktrees, Table::Sessions, Table::Queue, Table::Scopes];

    pub fn take(&mut self, Entry { key, value }: Entry) {
        let bytes = value.unwrap_or_default();
        match Table::of(&key) {
            Table::Conversations if let Some(kept) = Kept::decode(&bytes) => {
                self.kept.push(Kept { tracked: Default::default(), ..kept })
            }
            Table::Worktrees => self.worktrees.extend(Made::decode(&bytes)),
            Table::Sessions => self.sessions.extend(StoredSession::decode(&bytes)),
            Table::Queue if let Some(prompt) = Prompt::decode(&bytes) => {
                let text = text::block(&prompt.text, OPENING_CHARS);
                self.prompts.push(Prompt { text, ..prompt })
            }
            Table::Scopes => self.scopes.push(key),
            _ => {}
        }
    }

    /// What the user's `forget` of one conversation has to delete.
    pub fn plan_forget(&self, subject: &Subject, rows: &[LiveRow]) -> Forgetting {
        let mut plan = Forgetting { is_asked: true, ..Forgetting::default() };
        self.add_conversation(&mut plan, subject, rows);
        plan
    }

    /// What has outlived `[history] keep`, if anything has. `is_wanted` exempts a conversation.
    pub fn plan_expiry(
        &self,
        (kept_for, now): (Duration, Timestamp),
        is_wanted: impl Fn(&String) -> bool,
        rows: &[LiveRow],
    ) -> Option<Forgetting> {
        let mut plan = Forgetting::default();
        for kept in &self.kept {
            if kept.is_older_than(kept_for, now) && !is_wanted(&kept.id) {
                let subject = Subject { id: kept.id.clone(), ..Subject::default() };
                self.add_conversation(&mut plan, &subject, rows);
            }
        }
        // Prompts that no kept conversation will ever take with it, such as an unverified agent's.
        let mut owned: HashSet<_> = self.kept.iter().flat_map(Kept::sessions).collect();
        owned.extend(rows.iter().map(|row| row.id.clone()));
        for prompt in self.prompts.iter().filter(|prompt| !owned.contains(&prompt.session)) {
            let queued = Timestamp::from_microsecond(prompt.number.cast_signed()).unwrap_or(now);
            let since = prompt.finished.unwrap_or(queued);
            // A session is stored for some minutes after its end, in which the user may want it back.
            let has_just_ended = prompt.finished.is_none()
                && self.sessions.iter().any(|stored| stored.id() == prompt.session);
            let is_kept = |id| is_wanted(id) || self.kept.iter().any(|kept| kept.id == *id);
            if since < now
                && now.duration_since(since).unsigned_abs() > kept_for
                && !has_just_ended
                && !prompt.target.conversation.as_ref().is_some_and(is_kept)
            {
                plan.prompts.insert(prompt.number);
                plan.sessions.insert(prompt.session.clone());
                prompt.made_name().iter().for_each(|name| plan.names.add(name));
            }
        }
        (plan != Forgetting::default()).then_some(plan)
    }

    fn add_conversation(&self, plan: &mut Forgetting, subject: &Subject, rows: &[LiveRow]) {
        let id = &subject.id;
        let kept = self.kept.iter().find(|kept| kept.id == *id);
        let opening = subject.first_request.as_deref().and_then(slug);
        let (sessions, processes) = self.places_of(subject, kept, opening.as_deref(), rows);

        let is_running = |prompt: &Prompt| {
            let row = rows.iter().find(|row| row.id == prompt.session);
            row.and_then(|row| row.seen.agent.as_ref()).is_some_and(|agent| {
                [agent.process, ProcessId::default()].contains(&prompt.target.process)
            })
        };
        let is_its = |prompt: &&Prompt| match &prompt.target.conversation {
            Some(conversation) => conversation == id,
            None if !sessions.contains(&prompt.session) => false,
            None if prompt.state.is_finished() => true,
            None => {
                let process = prompt.target.process;
                (process == ProcessId::default() || processes.contains(&process))
                    && !is_running(prompt)
            }
        };
        let prompts: Vec<_> = self.prompts.iter().filter(is_its).collect();

        let cwd = kept.map(|kept| &kept.cwd).or(subject.cwd.as_ref());
        let holds_it = |made: &&Made| cwd.is_some_and(|cwd| cwd.starts_with(&made.path));
        let worktrees: Vec<_> = self.worktrees.iter().filter(holds_it).collect();

        let mut names = kept.map(|kept| kept.made_names.clone()).unwrap_or_default();
        prompts.iter().filter_map(|prompt| prompt.made_name()).for_each(|name| names.add(&name));
        // A record of the first release does not say where its name came from.
        let undocumented = kept.filter(|kept| kept.places.is_empty() && !kept.is_name_chosen);
        let guess = undocumented.and_then(|kept| slug(&kept.name)).filter(|it| is_distinctive(it));
        if let Some(opening) = opening.or(guess) {
            let name = MadeNames::of(&opening);
            let is_in_use = kept.is_some_and(|kept| name.are_in(&kept.name))
                || worktrees.iter().any(|made| name.are_in(&made.branch))
                || (self.sessions.iter())
                    .any(|one| sessions.contains(&one.id()) && name.are_in(&one.pane.name));
            if is_in_use || is_distinctive(&opening) {
                names.add(&name);
            }
        }
        let is_named = |made: &&Made| {
            names.are_in(&made.branch) || names.are_in(made.path.as_os_str().as_encoded_bytes())
        };
        plan.worktrees.extend(worktrees.into_iter().filter(is_named).map(|made| made.id));
        plan.prompts.extend(prompts.iter().map(|prompt| prompt.number));
        plan.conversations.insert(id.clone());
        plan.sessions.extend(sessions);
        plan.names.add(&names);
    }

    /// The sessions and the agents that have had a conversation open.
    fn places_of(
        &self,
        subject: &Subject,
        kept: Option<&Kept>,
        opening: Option<&str>,
        rows: &[LiveRow],
    ) -> (BTreeSet<SessionId>, BTreeSet<ProcessId>) {
        let id = &subject.id;
        let mut sessions: BTreeSet<_> = kept.into_iter().flat_map(Kept::sessions).collect();
        sessions.extend(subject.shown_in.iter().cloned());
        let mut processes: BTreeSet<_> =
            kept.iter().flat_map(|kept| &kept.places).map(|place| place.process).collect();
        sessions.extend(self.scopes_of(id).filter_map(|scope| session_of(scope)));
        // Of a conversation that was never verified, only its words lead to its session.
        let opening = opening.filter(|_| kept.is_none());
        let is_live = |session: &SessionId| {
            rows.iter().any(|row| row.id == *session && row.seen.agent.is_some())
        };
        for stored in &self.sessions {
            let is_its = match &stored.entered {
                Some(entered) => entered.conversation == *id,
                None => {
                    opening.is_some_and(|it| MadeNames::of(it).are_in(&stored.pane.name))
                        && !is_live(&stored.id())
                }
            };
            if is_its {
                sessions.extend([stored.id(), stored.pane.session_id()]);
                processes.extend(stored.entered.as_ref().map(|entered| entered.process));
            }
        }
        for prompt in &self.prompts {
            let is_its = match &prompt.target.conversation {
                Some(conversation) => conversation == id,
                None => {
                    let may_be_read =
                        prompt.state.is_finished() || prompt.state == PromptState::Uncertain;
                    let is_first = opening.is_some() && slug(&prompt.text).as_deref() == opening;
                    may_be_read
                        && !is_live(&prompt.session)
                        && (is_first || subject.has_received(prompt))
                }
            };
            if is_its {
                sessions.insert(prompt.session.clone());
                processes.insert(prompt.target.process);
            }
        }
        (sessions, processes)
    }

    fn scopes_of(&self, conversation: &str) -> impl Iterator<Item = &String> {
        let ending = format!("/{conversation}");
        self.scopes.iter().filter(move |key| key.ends_with(&ending))
    }

    /// The conversations that stay.
    pub fn others<'a>(&'a self, plan: &'a Forgetting) -> impl Iterator<Item = &'a Kept> {
        self.kept.iter().filter(|kept| !plan.conversations.contains(&kept.id))
    }

    /// The board's part of a plan.
    pub fn deletion(&self, plan: &Forgetting) -> Deletion {
        let scopes = plan.conversations.iter().flat_map(|id| self.scopes_of(id));
        let heirs = self.others(plan).filter(|kept| kept.has_inherited(&plan.names));
        Deletion {
            plan: plan.clone(),
            scopes: scopes.cloned().collect(),
            heirs: heirs.map(|kept| Kept::key(&kept.id)).collect(),
        }
    }
}

fn is_distinctive(name: &str) -> bool {
    name.split('-').count() >= DISTINCTIVE_WORDS
}

impl Prompt {
    /// Its session's name, if that was made from this prompt.
    fn made_name(&self) -> Option<MadeNames> {
        Some(MadeNames::of(&slug(&self.text)?)).filter(|name| name.are_in(&self.session_name))
    }
}

/// A plan, with the keys that the board may not have loaded.
pub struct Deletion {
    plan: Forgetting,
    scopes: Vec<String>,
    /// Later conversations of the same panes, which have kept a name that was made for this one.
    heirs: Vec<String>,
}
