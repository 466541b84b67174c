//! Following one agent by its rule file. Its status comes from those rules or its own reports, and its
//! conversation from whatever can prove it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_os::ProcessId;
use holdfast_protocol::session::{Ask, AskKind, Identity, Job, JobKind, Status};
use holdfast_transcript::{Digest, ScreenLines, Tail, Timeline};
use jiff::Timestamp;

use crate::adapter::{AgentState, Controls, Follower, Input, View, signal};
use crate::ask_id::AskIds;
use crate::binding::{Binder, Binding, Pane};
use crate::definition::Definition;
use crate::own_files::OwnFiles;
use crate::reopening::Reopening;
use crate::reports::ReportFile;
use crate::retitling::TitleAgreement;
use crate::rules::{Reading, Rules, Signs};
use crate::starting::StartupWatch;
use crate::variables::{self, Variables};
use crate::{neutral, reports};

/// More background shells than a screen can plausibly count.
const MAX_SHELLS: usize = 64;
/// An agent may lay a dialog that is too tall out several times, and hide other lines each time.
const LAYOUT_TIME: Duration = Duration::from_millis(600);

/// Text that streams changes the screen at least this often.
const CHANGE_TIME: Duration = Duration::from_millis(2500);
/// How long a recorded prompt counts as work, in an agent that starts quietly.
const QUIET_START_TIME: Duration = Duration::from_secs(20);

pub struct RuledFollower {
    process: ProcessId,
    rules: Arc<Rules>,
    report_file: PathBuf,
    arguments: Vec<String>,
    variables: Variables,
    has_integration: bool,
    started: Option<Timestamp>,
    startup: StartupWatch,
    binder: Option<Box<dyn Binder>>,
    /// The last screen and signs, what the rules made of them, and whether the input box showed.
    read: Option<(String, Signs, Reading, bool)>,
    has_drawn: bool,
    own_files: OwnFiles,
    reopening: Reopening,
    /// The upper half of the last screen, and when that last changed.
    top: Option<(String, Option<Instant>)>,
    /// The error of the last look, and when it was first seen.
    error_seen: Option<(String, Timestamp)>,
    /// The ask on the screen, and when it was first read.
    ask_seen: Option<(String, Instant)>,
    ask_ids: AskIds,
    conversation: Option<String>,
    titles: TitleAgreement,
    tail: Tail,
    digest: Digest,
    lines: ScreenLines,
    lines_taken: Option<Instant>,
}

impl RuledFollower {
    pub fn new(
        process: ProcessId,
        rules: Arc<Rules>,
        definition: Option<&'static Definition>,
        report_file: PathBuf,
    ) -> RuledFollower {
        let started = holdfast_os::started_at(process)
            .and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
        RuledFollower {
            process,
            report_file,
            arguments: holdfast_os::arguments(process.pid),
            started,
            startup: StartupWatch::new(started),
            variables: variables::of(rules.variables(), process),
            has_integration: definition.is_some_and(|agent| agent.integration.is_some()),
            binder: definition.and_then(|agent| agent.binder).map(|make| make(process)),
            tail: Tail::new(definition.map_or(neutral::parse, |agent| agent.transcript)),
            read: None,
            own_files: OwnFiles::new(rules.clone(), process),
            reopening: Reopening::new(process),
            top: None,
            error_seen: None,
            has_drawn: false,
            ask_seen: None,
            ask_ids: AskIds::default(),
            conversation: None,
            titles: TitleAgreement::default(),
            digest: Digest::default(),
            lines: ScreenLines::default(),
            lines_taken: None,
            rules,
        }
    }

    /// A wrapper script has the agent's name before it sets variables and calls `exec`. Later
    /// arguments are not read, because some agents write a title over them.
    fn follow_exec(&mut self) {
        if Rules::is_wrapper_script(&self.arguments) {
            self.arguments = holdfast_os::arguments(self.process.pid);
            self.variables = variables::of(self.rules.variables(), self.process);
        }
    }

    fn read_screen(&mut self, view: &View) -> (Reading, bool) {
        let Some(screen) = view.screen else { return Default::default() };
        let lines: Vec<_> = screen.text.lines().collect();
        let top = if self.rules.minds_change() {
            lines[..lines.len() / 2].concat()
        } else {
            String::new()
        };
        let changed =
            self.top.take().and_then(|(old, at)| if old == top { at } else { Some(screen.taken) });
        self.top = Some((top, changed));
        let signs = Signs {
            is_changing: changed.is_some_and(|at| at.elapsed() < CHANGE_TIME),
            ..view.signs(self.started)
        };
        let (_, _, reading, shows_input) = match self
            .read
            .take()
            .filter(|(text, old, ..)| (text, old) == (&screen.text, &signs))
        {
            Some(same) => self.read.insert(same),
            None => {
                let (reading, input) =
                    (self.rules.read(&screen.text, &signs), self.rules.input(&screen.text));
                self.reopening.read_screen(&self.rules, &screen.text, input == Input::Empty);
                self.read.insert((screen.text.clone(), signs, reading, input != Input::Absent))
            }
        };
        self.has_drawn |= *shows_input || reading.ask.is_some();
        (reading.clone(), *shows_input)
    }

    fn bind(
        &mut self,
        view: &View,
        shows_input: bool,
        filed: &ReportFile,
    ) -> Result<Binding, String> {
        let (screen, signs) =
            (view.screen.map_or("", |screen| &screen.text), &view.signs(self.started));
        if let Some(binder) = &mut self.binder {
            return binder.bind(&Pane { screen, signs, shows_input, has_drawn: self.has_drawn });
        }
        let report = filed.report.clone();
        let named = self.own_files.conversation().or(report.conversation);
        let conversation = named.ok_or_else(|| self.why_unnamed())?;
        let transcript = report.transcript.or_else(|| self.own_files.transcript(&conversation));
        Ok(Binding { conversation, transcript, title: report.title })
    }

    fn why_unnamed(&self) -> String {
        if self.rules.identity.is_some() {
            return "its own files name no conversation yet".to_owned();
        }
        let remedy = if self.has_integration {
            format!("run `holdfast integrate {}` and restart it", self.rules.kind)
        } else {
            "`holdfast report --conversation ID` does".to_owned()
        };
        format!("it has not named its conversation; {remedy}")
    }

    fn check_title(&self, view: &View) -> Result<(), String> {
        let title = view.signs(self.started).title;
        let reason =
            "its title is not that of the conversation last prompted; the next prompt settles it";
        let agrees = self.rules.shows_conversation(&title, self.digest.agent_title.as_deref());
        if agrees { Ok(()) } else { Err(reason.to_owned()) }
    }

    fn follow(&mut self, binding: &Binding, view: &View) -> Option<Timeline> {
        if self
            .conversation
            .replace(binding.conversation.clone())
            .is_some_and(|old| old != binding.conversation)
        {
            (self.tail, self.digest) = (Tail::new(self.tail.parser()), Digest::default());
            self.lines.start_conversation();
        }
        if let Some(path) = &binding.transcript {
            if let Ok(news) = self.tail.read_new(path) {
                if news.restarted {
                    self.digest = Digest::default();
                }
                news.rows.into_iter().for_each(|row| self.digest.take(row));
            }
            return Some(Timeline::following(path, &self.tail, &self.digest));
        }
        // Until the scrollback has been seen there is no baseline, and nothing may be classified.
        if let Some(screen) =
            view.screen.filter(|screen| screen.has_history && Some(screen.taken) > self.lines_taken)
        {
            self.lines.take(&screen.text);
            self.lines_taken = Some(screen.taken);
        }
        (self.lines_taken.is_some() || !view.has_screen).then(|| self.lines.timeline())
    }

    fn jobs(&self, shells: usize, is_verified: bool) -> Vec<Job> {
        let launches =
            self.digest.launches.iter().filter(|launch| is_verified && launch.at >= self.started);
        let (named, agents): (Vec<_>, Vec<_>) = launches
            .map(|launch| Job { kind: launch.kind, label: launch.label.clone() })
            .partition(|job| job.kind == JobKind::Shell);
        // The screen counts the shells; the transcript names them, but does not always see them end.
        let unnamed =
            std::iter::repeat(Job { kind: JobKind::Shell, label: "Background command".into() });
        named.into_iter().rev().chain(unnamed).take(shells.min(MAX_SHELLS)).chain(agents).collect()
    }
}

impl Follower for RuledFollower {
    fn observe(&mut self, view: &View) -> Option<AgentState> {
        self.follow_exec();
        let filed = reports::read(&self.report_file);
        if self.rules.kind.is_empty() && filed.is_none() {
            return None;
        }
        let filed = filed.unwrap_or_default();
        let (reading, shows_input) = self.read_screen(view);
        let bound = self.bind(view, shows_input, &filed);
        let timeline = bound.as_ref().ok().and_then(|binding| self.follow(binding, view));
        let is_named = bound.is_ok();
        let bound = bound.and_then(|binding| self.check_title(view).map(|()| binding));
        let is_retitling = is_named && self.titles.may_be_changing(bound.is_ok(), Instant::now());

        let with_box = view.screen.filter(|_| shows_input).map(|screen| &*screen.text);
        let status = self.startup.status(&self.rules, reading.status, with_box);

        let rule = reading
            .rule
            .as_deref()
            .map_or("none matched".to_owned(), |name| format!("{}.toml, {name}", self.rules.kind));
        let mut seen = AgentState {
            kind: Some(self.rules.kind.clone())
                .filter(|kind| !kind.is_empty())
                .or(filed.report.agent)
                .unwrap_or("program".into()),
            identity: bound.as_ref().map_or_else(Identity::unverified, |binding| {
                Identity::verified(&binding.conversation)
            }),
            status,
            ask: reading.ask,
            error: reading.error,
            was_interrupted: reading.was_interrupted,
            title: filed.report.title,
            request: filed.report.request,
            jobs: self.jobs(reading.shells, bound.is_ok()),
            signals: Vec::from_iter(self.rules.reads_screen().then(|| signal("rule", rule, None))),
            files: vec![self.report_file.clone()],
            wants_screen: self.rules.reads_screen(),
            ..AgentState::default()
        };
        if let Some(status) = filed.report.status {
            seen.error = seen.error.filter(|_| status == seen.status);
            let id = format!("{:?}", filed.status_changed);
            let ask = filed.report.ask.or(seen.ask).map(|ask| Ask { id: id + &ask.id, ..ask });
            (seen.status, seen.since, seen.ask) =
                (status, filed.status_changed, ask.filter(|_| status == Status::Waiting));
            seen.signals.insert(0, signal("report", status.name(), filed.status_changed));
        }
        if let Ok(binding) = bound {
            self.add_conversation(&mut seen, binding, timeline);
        }
        let error = seen.error.clone().filter(|_| seen.status == Status::Idle);
        let since = self
            .error_seen
            .take()
            .filter(|(old, _)| Some(old) == error.as_ref())
            .map_or_else(Timestamp::now, |(_, at)| at);
        seen.limit = error
            .as_ref()
            .and_then(|error| self.rules.limit_in(error, seen.since.unwrap_or(since)));
        self.error_seen = error.map(|error| (error, since));
        seen.unsettled = view.has_screen && seen.wants_screen && view.screen.is_none();
        seen.is_redrawing = self.is_new_ask(&seen, view)
            && seen.ask.as_ref().is_some_and(|ask| ask.cut)
            || is_retitling;
        seen.unsettled |= seen.is_redrawing;
        Some(seen)
    }
}

/// Whether the transcript ends with a recent prompt, to which nothing has come yet.
fn is_starting_turn(timeline: Option<&Timeline>, began: Option<Timestamp>) -> bool {
    let is_recent =
        |began| Timestamp::now().duration_since(began).unsigned_abs() < QUIET_START_TIME;
    timeline.is_some_and(Timeline::ends_with_request) && began.is_some_and(is_recent)
}

impl RuledFollower {
    fn is_new_ask(&mut self, seen: &AgentState, view: &View) -> bool {
        let earlier = self.ask_seen.take();
        let Some((ask, screen)) = seen.ask.as_ref().zip(view.screen) else { return false };
        let since = earlier.filter(|(id, _)| *id == ask.id).map_or(screen.taken, |(_, at)| at);
        self.ask_seen = Some((ask.id.clone(), since));
        screen.taken.saturating_duration_since(since) < LAYOUT_TIME
    }

    fn add_conversation(
        &mut self,
        seen: &mut AgentState,
        binding: Binding,
        timeline: Option<Timeline>,
    ) {
        let digest = &self.digest;
        let looks_idle =
            seen.status == Status::Idle && seen.error.is_none() && !seen.was_interrupted;
        if looks_idle
            && self.rules.starts_quietly == Some(true)
            && is_starting_turn(timeline.as_ref(), digest.turn_began)
        {
            seen.status = Status::Working;
            seen.signals.insert(0, signal("transcript", "prompted", digest.turn_began));
        }
        let step =
            digest.open_calls.front().filter(|_| seen.status != Status::Idle).map(|(call, _)| call);
        match (&mut seen.ask, step) {
            (None, _) => self.ask_ids = AskIds::default(),
            (Some(ask), None) => self.ask_ids.note_shown(&ask.id, Duration::ZERO, digest),
            (Some(ask), Some(call)) => {
                // The call tells two dialogs with the same text apart.
                let recorded = ask.id.clone() + &call.id;
                ask.id = self.ask_ids.of_recorded(recorded, || Some(ask.id.clone()), digest);
                let is_whole = self.rules.whole_calls.iter().flatten().any(|it| *it == call.tool);
                if is_whole && digest.open_calls.len() == 1 && ask.kind == AskKind::Permission {
                    (ask.text, ask.cut) = (call.with_tool(&call.subject), false);
                }
            }
        }
        seen.step = step.map(|call| call.with_tool(call.label()));
        seen.title = binding.title.or_else(|| digest.agent_title.clone());
        seen.request = digest.request.clone().or(seen.request.take());
        // A transcript records the error that ends a turn, but only the screen shows a retry.
        if seen.status == Status::Idle
            && binding.transcript.is_some()
            && self.rules.errors_on_screen != Some(true)
        {
            seen.error = digest.error.clone();
        }
        (seen.tasks, seen.reply) = (digest.tasks.clone(), digest.reply.clone());
        seen.turn_began = digest.turn_began;
        seen.was_interrupted |= digest.was_interrupted;
        seen.has_edited = digest.has_edited;
        seen.since = seen
            .since
            .or(digest.last_activity.filter(|_| seen.status == Status::Idle && !digest.in_turn));
        let was_prompted = binding.transcript.is_none() || digest.has_content();
        let (conversation, transcript) =
            (was_prompted.then_some(&*binding.conversation), binding.transcript.as_deref());
        seen.resume =
            self.reopening.command(&self.rules, &self.arguments, &self.variables, conversation);
        seen.cwd = self.reopening.folder(&self.rules, &self.arguments, transcript);
        (seen.timeline, seen.variables) = (timeline, self.variables.clone());
        seen.why_sleepless = self.rules.why_sleepless().map(str::to_owned);
        seen.wants_history = binding.transcript.is_none();
        seen.wants_screen |= seen.wants_history;
        seen.files.extend(binding.transcript.filter(|path| path.is_absolute()));
    }
}
