//! Following one Claude Code process: gathers its registry entry, transcript and screen.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_os::ProcessId;
use holdfast_protocol::session::{Ask, AskKind, Identity, JobKind, Status};
use holdfast_transcript::{Call, Digest, Entry as Said, Row, Tail, Timeline, read_back};

use super::homes::Homes;
use super::jobs::Shells;
use super::registry::{Entry, NoEntry};
use super::screen::{Dialog, Shown};
use super::{ask, plan, registry, rows, screen, status, tasks};
use crate::adapter::{AgentState, Follower, NextLook, Resuming, Screen, View, signal};
use crate::drawn_dialog::DrawnDialog;
use crate::reopening::Reopening;
use crate::rules::{Reading, Rules};
use crate::{glob, variables};

/// How long the last entry stands in for one that is being rewritten, or removed at an exit.
const ABSENCE_GRACE: Duration = Duration::from_millis(1500);
/// For how long after the entry changes a transcript is searched for in every project's folder.
const SEARCH_TIME: Duration = Duration::from_secs(3);
/// How many subagents, the most recently active first, are searched for an open call.
const MAX_SUBAGENTS_READ: usize = 16;
const SUBAGENT_ROWS_READ: usize = 32;

pub struct ClaudeFollower {
    process: ProcessId,
    rules: Arc<Rules>,
    arguments: Vec<String>,
    variables: variables::Variables,
    reopening: Reopening,
    homes: Homes,
    /// Where its entry is looked for: first the folder that its own environment chooses.
    searched: Vec<PathBuf>,
    registered: Option<Registered>,
    absent_since: Option<Instant>,
    began: Instant,
}

/// What is known through a registry entry.
struct Registered {
    home: PathBuf,
    entry: Entry,
    entry_changed: Instant,
    transcript: PathBuf,
    tail: Tail,
    digest: Digest,
    shells: Shells,
}

impl ClaudeFollower {
    pub fn new(process: ProcessId, homes: Homes, rules: Arc<Rules>) -> ClaudeFollower {
        ClaudeFollower {
            process,
            rules,
            arguments: Vec::new(),
            variables: Default::default(),
            reopening: Reopening::new(process),
            homes,
            searched: Vec::new(),
            registered: None,
            absent_since: None,
            began: Instant::now(),
        }
    }

    fn read_entry(&mut self) -> Result<(), NoEntry> {
        // Until it registers, the process may be a launcher that sets variables and calls `exec`.
        if self.registered.is_none() {
            self.arguments = holdfast_os::arguments(self.process.pid);
            self.variables = variables::of(&self.rules.variables, self.process);
            let own = variables::folder(self.process, "CLAUDE_CONFIG_DIR", ".claude");
            let others = self.homes.all().into_iter().filter(|home| Some(home) != own.as_ref());
            self.searched = own.iter().cloned().chain(others).collect();
        }
        let mut absence = NoEntry::Missing;
        for home in &self.searched {
            match registry::read(&registry::file(home, self.process.pid), self.process) {
                Ok(entry) => {
                    if self.registered.is_none() {
                        self.homes.learn(home);
                    }
                    self.registered.get_or_insert_with(|| Registered::new(home)).update(entry);
                    self.absent_since = None;
                    return Ok(());
                }
                Err(NoEntry::Unreadable) => absence = NoEntry::Unreadable,
                Err(NoEntry::Missing) => {}
            }
        }
        self.absent_since.get_or_insert_with(Instant::now);
        Err(absence)
    }

    fn why_unregistered(&self) -> &str {
        match self.arguments.get(1).map(String::as_str) {
            Some("attach" | "agents") => {
                "this pane only shows Claude Code's background sessions, \
                which have rows of their own"
            }
            _ => {
                "Claude Code has no registry entry for this process. It writes one after its \
                start-up dialogs"
            }
        }
    }
}

impl Follower for ClaudeFollower {
    fn observe(&mut self, view: &View) -> Option<AgentState> {
        let read = self.read_entry();
        if let Some(Screen { text, .. }) = view.screen {
            let is_at_rest = screen::input_text(text).is_some_and(|typed| typed.trim() == "❯");
            self.reopening.read_screen(&self.rules, text, is_at_rest);
        }
        let overdue = self.absent_since.is_some_and(|since| since.elapsed() > ABSENCE_GRACE);
        let mut seen = match &mut self.registered {
            Some(known) if !known.entry.deserves_row() => return None,
            Some(Registered { entry: Entry { parked_job_id: Some(job), .. }, .. }) => {
                let reason = format!(
                    "the conversation moved to Claude Code's background job {job}, which has a \
                     row of its own; this pane can show any such job"
                );
                // Its plugin is still loaded, and would take prompts that never run.
                let control_hint = Some("use the row of its background job".to_owned());
                AgentState { control_hint, ..from_screen(&self.rules, view, &reason) }
            }
            // At `claude --resume`'s list the entry has no status, and an id that is never used.
            Some(known) if known.entry.status.is_none() && shows_dialog(&self.rules, view) => {
                from_screen(&self.rules, view, "no conversation has been opened yet")
            }
            Some(known) if !(overdue && read == Err(NoEntry::Missing)) => {
                let stale =
                    overdue.then(|| "Claude Code's registry entry is unreadable".to_owned());
                let seen = known.observe(self.process, view);
                let prompted = known.digest.has_content().then_some(&*known.entry.session_id);
                // Until the entry has a status, a resume may still fail.
                let resume = known.entry.status.as_ref();
                let variables = self.variables.clone();
                let resume = resume.and_then(|_| {
                    self.reopening.command(&self.rules, &self.arguments, &variables, prompted)
                });
                // Until its next prompt or its exit, only its screen shows a change of mode.
                let resuming = Resuming { resume, variables, ..seen.resuming };
                let next_look = NextLook { wants_occasional_screen: true, ..seen.next_look };
                AgentState { stale, resuming, next_look, ..seen }
            }
            _ => from_screen(&self.rules, view, self.why_unregistered()),
        };
        // Until it draws or registers, a new process may yet turn out to be a headless call.
        let starting = self.registered.is_none() && self.began.elapsed() < ABSENCE_GRACE;
        seen.next_look.unsettled |= starting && seen.status == Status::Unknown;
        seen.next_look
            .files
            .extend(self.searched.iter().map(|home| registry::file(home, self.process.pid)));
        Some(AgentState { kind: self.rules.kind.clone(), ..seen })
    }
}

fn shows_dialog(rules: &Rules, view: &View) -> bool {
    view.screen.is_some_and(|screen| rules.read(&screen.text, &view.signs(None)).ask.is_some())
}

/// The screen says what the agent is doing, and proves nothing about its conversation.
fn from_screen(rules: &Rules, view: &View, reason: &str) -> AgentState {
    let text = view.screen.map_or("", |screen| &screen.text);
    let Reading { rule, status, ask, .. } = rules.read(text, &view.signs(None));
    let ask = match (ask, screen::read(text)) {
        (Some(_), Shown::Dialog(dialog)) => Some(ask::from_screen(&dialog)),
        (plain, _) => plain,
    };
    let rule = rule.map_or("none matched".to_owned(), |name| format!("claude.toml, {name}"));
    AgentState {
        identity: Identity::unverified(reason),
        status,
        ask,
        signals: vec![signal("rule", rule, None)],
        next_look: NextLook {
            wants_screen: true,
            unsettled: view.has_screen && view.screen.is_none(),
            ..NextLook::default()
        },
        ..AgentState::default()
    }
}

impl Registered {
    fn new(home: &Path) -> Registered {
        Registered {
            home: home.to_owned(),
            entry: Entry::default(),
            entry_changed: Instant::now(),
            transcript: PathBuf::new(),
            tail: Tail::new(rows::parse),
            digest: Digest::default(),
            shells: Shells::default(),
        }
    }

    fn update(&mut self, entry: Entry) {
        if entry.session_id != self.entry.session_id {
            let slug =
                entry.cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            self.transcript = self.home.join(format!("projects/{slug}/{}.jsonl", entry.session_id));
            (self.tail, self.digest) = (Tail::new(rows::parse), self.digest.successor());
        }
        if entry != self.entry {
            (self.entry, self.entry_changed) = (entry, Instant::now());
        }
    }

    fn read_transcript(&mut self) {
        let mut news = self.tail.read_new(&self.transcript);
        // A worktree moves the file, and a long or resumed folder is not named as we expect.
        if news.is_err()
            && (self.entry_changed.elapsed() < SEARCH_TIME || self.digest.in_turn)
            && let Some(found) = find_transcript(&self.home, &self.entry.session_id)
        {
            news = self.tail.read_new(&found);
            self.transcript = found;
        }
        let Ok(news) = news else { return };
        if news.restarted {
            self.digest = self.digest.successor();
        }
        news.rows.into_iter().for_each(|row| self.digest.take(row));
    }

    fn observe(&mut self, process: ProcessId, view: &View) -> AgentState {
        self.read_transcript();
        // Claude Code records nothing when its plugin ends a turn.
        let stopped_at = view.link.and_then(|link| link.stopped_at);
        if self.digest.in_turn && stopped_at.is_some() && stopped_at >= self.digest.turn_began {
            self.digest.take(Row { entries: vec![Said::Interrupted], ..Row::default() });
        }
        let (entry, digest) = (&self.entry, &self.digest);
        let (status, since) = status::of(entry, digest);
        let word = entry.status.as_deref().unwrap_or("no status yet");

        let launched = digest.launches.iter().any(|job| job.kind == JobKind::Shell);
        let may_have_shells =
            launched || self.shells.any() || self.entry_changed.elapsed() < SEARCH_TIME;
        let mut jobs = Vec::new();
        if word == "shell" || word != "idle" && may_have_shells {
            let transcript_of = |conversation: &str| find_transcript(&self.home, conversation);
            jobs = self.shells.running(process.pid, digest, word != "shell", transcript_of);
        }
        jobs.extend(status::agents(entry, digest));

        let tasks_folder = self.home.join("tasks").join(&entry.session_id);
        let tasks = Some(tasks::from_folder(&tasks_folder)).filter(|tasks| !tasks.is_empty());
        let turn = if digest.in_turn { "in a turn" } else { "no turn is open" };
        let turn = format!("{turn}, in {}", self.transcript.display());
        let step = digest.open_calls.front().filter(|_| status != Status::Idle);
        let mut seen = AgentState {
            identity: Identity::verified(&entry.session_id),
            status,
            since,
            turn_began: digest.turn_began,
            was_interrupted: digest.was_interrupted,
            has_edited: digest.has_edited,
            limit: digest.limit.filter(|_| status == Status::Idle && digest.error.is_some()),
            linked_prs: digest.linked_prs.clone(),
            cwd: Some(entry.cwd.clone()).filter(|cwd| cwd.is_absolute()),
            title: (entry.name_from("user").or_else(|| digest.user_title.clone()))
                .or_else(|| entry.name_from("auto").or_else(|| digest.agent_title.clone())),
            request: digest.request.clone(),
            reply: digest.reply.clone(),
            step: step.map(|(call, _)| call.with_tool(call.label())),
            error: digest.error.clone().filter(|_| status == Status::Idle),
            tasks: tasks.unwrap_or_else(|| digest.tasks.clone()),
            jobs,
            signals: vec![
                signal("registry", word, entry.status_changed()),
                signal("transcript", turn, digest.last_activity),
            ],
            timeline: Some(Timeline::following(&self.transcript, &self.tail, digest)),
            next_look: NextLook {
                files: vec![self.transcript.clone()],
                wants_screen: entry.status.is_none(),
                // The reply reaches the transcript a moment after the registry says idle.
                unsettled: entry.status.is_none() || status == Status::Idle && digest.in_turn,
                ..NextLook::default()
            },
            ..AgentState::default()
        };
        if status == Status::Waiting {
            self.add_ask(&mut seen, view);
        }
        seen
    }

    fn add_ask(&self, seen: &mut AgentState, view: &View) {
        let waiting_for = self.entry.waiting_for.as_deref().unwrap_or("dialog open");
        // A capture from before the status changed would show the dialog before this one.
        let is_current = |screen: &&Screen| screen.taken >= self.entry_changed;
        let dialog = match view.screen.filter(is_current).map(|screen| screen::read(&screen.text)) {
            Some(Shown::Dialog(dialog)) => Some(dialog),
            _ => None,
        };
        let find = |digests: &[&Digest], dialog: Option<&Dialog>| {
            let open = digests.iter().flat_map(|digest| &digest.open_calls);
            let calls: Vec<&Call> =
                open.filter(|(_, approved)| !approved).map(|(call, _)| call).collect();
            ask::find(waiting_for, &calls, dialog)
        };
        let mut found = find(&[&self.digest], dialog.as_ref());
        if !found.from_transcript {
            found = find(&self.subagents().iter().collect::<Vec<_>>(), dialog.as_ref());
        }
        // A call is recorded as approved a moment before its dialog goes.
        if !found.from_transcript && dialog.is_some() {
            let calls: Vec<_> = self.digest.open_calls.iter().map(|(call, _)| call).collect();
            found = ask::find(waiting_for, &calls, dialog.as_ref());
        }
        if found.ask.kind == AskKind::Plan
            && !found.from_transcript
            && let Some((file, screen)) = self.digest.plan_file.as_ref().zip(view.screen)
            && let Some(whole) = plan::from_file(&found.ask, Path::new(file), &screen.text)
        {
            found.ask = whole;
        }
        seen.signals[0].value += &format!(" ({waiting_for})");
        seen.signals.extend(dialog.as_ref().map(|dialog| signal("screen", dialog.title(), None)));
        seen.next_look.wants_screen = true;
        seen.next_look.unsettled = !found.from_transcript || view.has_screen && dialog.is_none();
        // With no call in the transcript, only the dialog can say what is asked.
        seen.next_look.is_redrawing = !found.from_transcript && view.has_screen && dialog.is_none();
        let whole_id = |ask: &Ask| format!("{:?}/{}", self.entry.status_changed(), ask.id);
        seen.dialog = dialog.map(|dialog| {
            let on_screen = ask::find(waiting_for, &[], Some(&dialog)).ask;
            DrawnDialog::new(&whole_id(&on_screen), found.from_transcript, &self.digest)
        });
        seen.ask = Some(Ask { id: whole_id(&found.ask), ..found.ask });
    }

    /// A subagent's open calls are only in its own transcript.
    fn subagents(&self) -> Vec<Digest> {
        let folder = self.transcript.with_extension("").join("subagents");
        let mut files: Vec<_> = (glob::search(&folder, "*.jsonl").files.into_iter())
            .filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)))
            .collect();
        files.sort();
        let digest = |(_, path): &(_, PathBuf)| {
            let mut left = (0..SUBAGENT_ROWS_READ).rev();
            Digest::of(read_back(path, rows::parse_subagent, |_| left.next() == Some(0)))
        };
        files.iter().rev().take(MAX_SUBAGENTS_READ).map(digest).collect()
    }
}

fn find_transcript(home: &Path, conversation: &str) -> Option<PathBuf> {
    let projects = std::fs::read_dir(home.join("projects")).ok()?.flatten();
    let name = format!("{conversation}.jsonl");
    projects.map(|project| project.path().join(&name)).find(|path| path.exists())
}
