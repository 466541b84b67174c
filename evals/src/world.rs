//! The sessions that a script plays in: real transcript files and screens, on virtual time.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use holdfast_protocol::prs::{Pr, Repo};
use holdfast_protocol::session::{SessionId, Status};
use holdfast_tracking::{Lookup, Scope, ScopeStore, SessionTracker, Situation, Stored, Tracked};
use holdfast_transcript::{ScreenLines, Timeline};
use holdfast_wire::classifier::{Prompt, Unanswered};
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::script::{Line, Pattern};

/// Low, so that text soon scrolls out of sight.
const SCREEN_ROWS: usize = 12;
/// Longer than any rest after a failed call, so that cadence holds no step back.
const STEP_TIME: Duration = Duration::from_secs(1000);
/// The session, and its conversation, that a case starts in.
const FIRST: &str = "first";

#[derive(Default)]
struct Memory(BTreeMap<Scope, Stored>);

impl ScopeStore for Memory {
    fn load(&self, scope: &Scope) -> Lookup {
        self.0.get(scope).map_or(Lookup::Nothing, |stored| Lookup::Found(stored.clone().into()))
    }

    fn save(&mut self, scope: &Scope, stored: &Stored) {
        self.0.insert(scope.clone(), stored.clone());
    }

    fn is_settled(&self, _: &Scope) -> bool {
        true
    }
}

#[derive(Default)]
struct Conversation {
    /// In Claude Code's format.
    rows: Vec<Value>,
    is_in_turn: bool,
    scrollback: Vec<String>,
    screen: ScreenLines,
    jobs: Vec<String>,
}

impl Conversation {
    fn write(&mut self, kind: &str, content: Value, is_in_turn: bool) {
        let (id, stop) = (self.rows.len(), if is_in_turn { "tool_use" } else { "end_turn" });
        let time = Timestamp::UNIX_EPOCH + Duration::from_secs(10 * (id as u64 + 1));
        let message = json!({"content": content, "stop_reason": stop});
        self.rows.push(
            json!({"type": kind, "uuid": id.to_string(), "timestamp": time, "message": message}),
        );
        self.is_in_turn = is_in_turn;
    }

    /// Twice, since a line counts only once it has stood for two captures.
    fn capture(&mut self, rows: usize) {
        let capture = self.scrollback[self.scrollback.len().saturating_sub(rows)..].join("\n");
        self.screen.take(&capture);
        self.screen.take(&capture);
    }

    fn play(&mut self, line: &Line) {
        match line {
            Line::User(text) => self.write("user", json!(text), true),
            Line::Agent(text) => self.write("assistant", json!(text), false),
            Line::Remark(text) => self.write("assistant", json!(text), true),
            Line::Tool(command) => {
                let input = json!({"command": command});
                let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": input});
                self.write("assistant", json!([call]), true);
            }
            Line::Output(text) => {
                let result = json!({"type": "tool_result", "tool_use_id": "t", "content": text});
                self.write("user", json!([result]), true);
            }
            Line::Compact(text) => self.rows.push(
                json!({"type": "user", "isCompactSummary": true, "message": {"content": text}}),
            ),
            Line::Resume => self.rows.extend_from_within(..),
            Line::Screen(text) => {
                self.scrollback.extend(text.lines().map(str::to_owned));
                self.capture(SCREEN_ROWS);
            }
            Line::Scroll => self.capture(usize::MAX),
            Line::Jobs(jobs) => self.jobs.clone_from(jobs),
            // These are the world's.
            Line::Restart
            | Line::Conversation(_)
            | Line::Pane(_)
            | Line::Session(_)
            | Line::Dismiss(_)
            | Line::Set(..) => {}
        }
    }
}

#[derive(Default)]
struct Session {
    name: String,
    tracker: SessionTracker,
    /// Which first process its pane has.
    process: u32,
    conversation: String,
}

impl Session {
    fn new(name: &str) -> Session {
        Session { name: name.into(), conversation: name.into(), ..Session::default() }
    }
}

/// What a line did that its step's score depends on.
pub enum Effect {
    None,
    Set(Pr),
    NothingToDismiss,
}

pub struct World {
    session: Session,
    others: BTreeMap<String, Session>,
    conversations: BTreeMap<String, (Conversation, Option<NamedTempFile>)>,
    store: Memory,
    remotes: Vec<Repo>,
    now: Instant,
}

impl World {
    pub fn new(remotes: &[Repo]) -> World {
        World {
            session: Session::new(FIRST),
            others: BTreeMap::new(),
            conversations: BTreeMap::new(),
            store: Memory::default(),
            remotes: remotes.to_vec(),
            now: Instant::now(),
        }
    }

    pub fn scope(&self) -> Scope {
        let Session { name, process, conversation, .. } = &self.session;
        Scope::new(&SessionId::derive(name), &process.to_string(), conversation)
    }

    pub fn play(&mut self, line: &Line) -> Result<Effect> {
        match line {
            Line::Restart => self.restart()?,
            Line::Conversation(name) => self.session.conversation.clone_from(name),
            Line::Pane(name) => {
                self.session.process += 1;
                self.session.conversation.clone_from(name);
            }
            Line::Session(name) if *name == self.session.name => {}
            Line::Session(name) => {
                let next = self.others.remove(name).unwrap_or_else(|| Session::new(name));
                let left = std::mem::replace(&mut self.session, next);
                self.others.insert(left.name.clone(), left);
            }
            Line::Dismiss(pattern) => return self.dismiss(pattern),
            Line::Set(reference, status, context) => {
                self.look()?;
                let (to, wall) = ((*status, Some(context.clone())), Timestamp::UNIX_EPOCH);
                let set = self.session.tracker.set_pr(reference, to, &mut self.store, wall);
                return set.map(Effect::Set).map_err(|failure| anyhow!("`set` failed: {failure}"));
            }
            _ => self
                .conversations
                .entry(self.session.conversation.clone())
                .or_default()
                .0
                .play(line),
        }
        Ok(Effect::None)
    }

    fn restart(&mut self) -> Result<()> {
        for session in self.others.values_mut().chain([&mut self.session]) {
            session.tracker = SessionTracker::default();
        }
        for (conversation, _) in self.conversations.values_mut() {
            conversation.screen = ScreenLines::default();
            conversation.capture(SCREEN_ROWS);
        }
        self.look()
    }

    /// The model chose the item's words, so it is found by a pattern and dismissed by its number.
    fn dismiss(&mut self, pattern: &Pattern) -> Result<Effect> {
        self.look()?;
        let summary = self.tracked().summary.unwrap_or_default();
        let Some(at) = summary.items().position(|item| pattern.matches(item)) else {
            return Ok(Effect::NothingToDismiss);
        };
        let dismissed = self.session.tracker.dismiss(&(at + 1).to_string(), &mut self.store);
        dismissed.map(|_| Effect::None).map_err(|failure| anyhow!("`dismiss` failed: {failure}"))
    }

    fn look(&mut self) -> Result<()> {
        let scope = self.scope();
        let (conversation, file) =
            self.conversations.entry(self.session.conversation.clone()).or_default();
        let timeline = if conversation.rows.is_empty() {
            conversation.screen.timeline()
        } else {
            let file = match file {
                Some(file) => file,
                None => file.insert(NamedTempFile::new()?),
            };
            let rows: String = conversation.rows.iter().map(|row| format!("{row}\n")).collect();
            fs::write(file.path(), rows)?;
            Timeline::of_transcript(file.path(), holdfast_agents::parse_any_row)?
        };
        let situation = Situation {
            awaits_baseline: false,
            status: if conversation.is_in_turn { Status::Working } else { Status::Idle },
            timeline,
            jobs: conversation.jobs.clone(),
            remotes: self.remotes.clone(),
            host: "github.com".to_owned(),
            wants_summary: true,
            wants_title: true,
            ..Situation::default()
        };
        self.session.tracker.observe(Some((scope, situation)), &self.store, self.now);
        Ok(())
    }

    /// Lets time pass, and looks at what a step's script left.
    pub fn settle(&mut self) -> Result<()> {
        self.now += STEP_TIME;
        self.look()
    }

    /// The prompt of the call that is due, if one is.
    pub fn call(&mut self) -> Option<Prompt> {
        let gathering = self.session.tracker.plan(self.now)?.gather();
        self.session.tracker.ask(gathering, &mut self.store, self.now)
    }

    pub fn answer(&mut self, answer: Result<&str, &Unanswered>) {
        self.session.tracker.answered(answer, &mut self.store, self.now, Timestamp::UNIX_EPOCH);
    }

    pub fn tracked(&mut self) -> Tracked {
        let mut tracked = self.session.tracker.tracked(&self.store);
        // Cases name no hosts.
        tracked.prs.iter_mut().chain(&mut tracked.removed).for_each(|pr| pr.repo = pr.repo.on(""));
        tracked
    }
}
