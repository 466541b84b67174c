//! Following one agent by its rule file. Its status comes from those rules or its own reports, and its
//! conversation from whatever can prove it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use holdfast_os::ProcessId;
use holdfast_protocol::session::{Ask, AskKind, Identity, Status};
use holdfast_transcript::Timeline;
use jiff::Timestamp;

use super::conversation::Conversation;
use super::quiet_start::QuietStart;
use super::screen::ScreenReader;
use crate::adapter::{AgentState, Follower, Input, NextLook, View, signal};
use crate::binding::{Binder, Binding, Pane};
use crate::definition::Definition;
use crate::drawn_dialog::DrawnDialog;
use crate::own_files::OwnFiles;
use crate::reopening::Reopening;
use crate::reports::{Report, ReportFile};
use crate::retitling::TitleAgreement;
use crate::rules::Rules;
use crate::starting::StartupWatch;
use crate::variables::{self, Variables};
use crate::{neutral, reports};

const OTHER_TITLE: &str =
    "its title is not that of the conversation last prompted; the next prompt settles it";

pub struct RuledFollower {
    rules: Arc<Rules>,
    report_file: PathBuf,
    invocation: Invocation,
    startup: StartupWatch,
    quiet_start: QuietStart,
    screen: ScreenReader,
    identification: Identification,
    conversation: Conversation,
    reopening: Reopening,
    /// The error that the agent shows while idle, and when it was first seen.
    error_seen: Option<(String, Timestamp)>,
}

/// The agent's process, and how it was started.
struct Invocation {
    process: ProcessId,
    arguments: Vec<String>,
    variables: Variables,
    started: Option<Timestamp>,
}

/// The ways of proving which conversation the agent has.
struct Identification {
    binder: Option<Box<dyn Binder>>,
    own_files: OwnFiles,
    has_integration: bool,
    titles: TitleAgreement,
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
            report_file,
            invocation: Invocation {
                process,
                arguments: holdfast_os::arguments(process.pid),
                variables: variables::of(&rules.variables, process),
                started,
            },
            startup: StartupWatch::new(started),
            quiet_start: QuietStart::new(started),
            screen: ScreenReader::default(),
            identification: Identification {
                binder: definition.and_then(|agent| agent.binder).map(|make| make(process)),
                own_files: OwnFiles::new(rules.clone(), process),
                has_integration: definition.is_some_and(|agent| agent.integration.is_some()),
                titles: TitleAgreement::default(),
            },
            conversation: Conversation::new(definition.map_or(neutral::parse, |it| it.transcript)),
            reopening: Reopening::new(process),
            error_seen: None,
            rules,
        }
    }
}

impl Invocation {
    /// A wrapper script has the agent's name before it sets variables and calls `exec`. Later
    /// arguments are not read, because some agents write a title over them.
    fn follow_exec(&mut self, rules: &Rules) {
        if Rules::is_wrapper_script(&self.arguments) {
            self.arguments = holdfast_os::arguments(self.process.pid);
            self.variables = variables::of(&rules.variables, self.process);
        }
    }
}

impl Identification {
    fn bind(&mut self, rules: &Rules, pane: &Pane, report: Report) -> Result<Binding, String> {
        if let Some(binder) = &mut self.binder {
            return binder.bind(pane);
        }
        let named = self.own_files.conversation().or(report.conversation);
        let conversation = named.ok_or_else(|| self.why_unnamed(rules))?;
        let transcript = report.transcript.or_else(|| self.own_files.transcript(&conversation));
        Ok(Binding { conversation, transcript, title: report.title })
    }

    fn why_unnamed(&self, rules: &Rules) -> String {
        if rules.identity.is_some() {
            return "its own files name no conversation yet".to_owned();
        }
        let remedy = if self.has_integration {
            format!("run `holdfast integrate {}` and restart it", rules.kind)
        } else {
            "`holdfast report --conversation ID` does".to_owned()
        };
        format!("it has not named its conversation; {remedy}")
    }
}

impl Follower for RuledFollower {
    fn observe(&mut self, view: &View) -> Option<AgentState> {
        let (rules, started) = (&*self.rules, self.invocation.started);
        self.invocation.follow_exec(rules);
        let filed = reports::read(&self.report_file);
        if rules.kind.is_empty() && filed.is_none() {
            return None;
        }
        let ReportFile { report, status_changed, .. } = filed.unwrap_or_default();
        let signs = &view.signs(started);
        let read = |screen| self.screen.read(rules, screen, signs.clone(), &mut self.reopening);
        let (reading, shows_input) = view.screen.map(read).unwrap_or_default();
        let screen = view.screen.map_or("", |screen| &screen.text);
        let linked = view.link.and_then(|link| link.conversation.as_deref());
        let pane = Pane { screen, signs, shows_input, has_drawn: self.screen.has_drawn, linked };
        let mut bound = self.identification.bind(rules, &pane, report.clone());
        if view.link.is_some() && linked.is_none() {
            bound = bound.map_err(|_| "it has opened no conversation yet".to_owned());
        }
        let (mut timeline, mut is_retitling) = (None, false);
        if let Ok(binding) = &bound {
            timeline = self.conversation.follow(binding, view);
            let title = self.conversation.digest.agent_title.as_deref();
            let agrees = linked == Some(&binding.conversation)
                || rules.shows_conversation(&signs.title, title);
            is_retitling = self.identification.titles.may_be_changing(agrees, Instant::now());
            if !agrees {
                bound = Err(OTHER_TITLE.to_owned());
            }
        }

        let status = self.startup.status(rules, reading.status, shows_input.then_some(screen));
        let rule = reading.rule.map(|name| format!("{}.toml, {name}", rules.kind));
        let rule = signal("rule", rule.unwrap_or("none matched".into()), None);
        let mut seen = AgentState {
            kind: match &*rules.kind {
                "" => report.agent.unwrap_or("program".into()),
                kind => kind.into(),
            },
            identity: bound.as_ref().map_or_else(Identity::unverified, |binding| {
                Identity::verified(&binding.conversation)
            }),
            status,
            ask: reading.ask,
            error: reading.error,
            was_interrupted: reading.was_interrupted,
            title: report.title,
            request: report.request,
            jobs: self.conversation.jobs(reading.shells, bound.is_ok(), started),
            signals: Vec::from_iter(rules.reads_screen().then_some(rule)),
            next_look: NextLook {
                files: vec![self.report_file.clone()],
                wants_screen: rules.reads_screen(),
                ..NextLook::default()
            },
            ..AgentState::default()
        };
        if let Some(status) = report.status {
            seen.error = seen.error.filter(|_| status == seen.status);
            let id = format!("{:?}", status_changed);
            let ask = report.ask.or(seen.ask).map(|ask| Ask { id: id + &ask.id, ..ask });
            (seen.status, seen.since, seen.ask) =
                (status, status_changed, ask.filter(|_| status == Status::Waiting));
            seen.signals.insert(0, signal("report", status.name(), status_changed));
        }
        // A screen may show a dialog that the link knows nothing of.
        let linked = view.link.and_then(|link| link.status);
        seen.status = linked.filter(|_| seen.status != Status::Waiting).unwrap_or(seen.status);
        if let Ok(binding) = bound {
            self.add_conversation(&mut seen, binding, timeline, linked.is_some());
        }
        let error = seen.error.clone().filter(|_| seen.status == Status::Idle);
        let earlier = self.error_seen.take().filter(|(old, _)| Some(old) == error.as_ref());
        let since = earlier.map_or_else(Timestamp::now, |(_, at)| at);
        let came_at = seen.since.unwrap_or(since);
        seen.limit = error.as_ref().and_then(|error| self.rules.limit_in(error, came_at));
        self.error_seen = error.map(|error| (error, since));
        // A link says that a turn has ended a moment before the transcript does.
        let is_ahead = linked == Some(Status::Idle) && self.conversation.digest.in_turn;
        seen.next_look.unsettled =
            is_ahead || view.has_screen && seen.next_look.wants_screen && view.screen.is_none();
        seen.next_look.is_redrawing =
            self.screen.may_redraw(seen.ask.as_ref(), view.screen) || is_retitling;
        seen.next_look.unsettled |= seen.next_look.is_redrawing;
        Some(seen)
    }
}

impl RuledFollower {
    fn add_conversation(
        &mut self,
        seen: &mut AgentState,
        binding: Binding,
        timeline: Option<Timeline>,
        is_status_linked: bool,
    ) {
        let digest = &self.conversation.digest;
        let Invocation { arguments, variables, .. } = &self.invocation;
        let looks_idle =
            seen.status == Status::Idle && seen.error.is_none() && !seen.was_interrupted;
        let now = Timestamp::now();
        if seen.status == Status::Working {
            self.quiet_start.note_work(now);
        } else if let (Input::Draft(draft), Some(request)) = (&self.screen.input, &digest.request) {
            let is_folded = self.rules.typing.is_placeholder(draft);
            self.quiet_start.note_draft(if is_folded { request } else { draft }, request);
        }
        if looks_idle
            && !is_status_linked
            && self.rules.starts_quietly
            && timeline.as_ref().is_some_and(Timeline::ends_with_request)
            && digest.turn_began.is_some_and(|began| self.quiet_start.is_in_turn(began, now))
        {
            seen.status = Status::Working;
            seen.signals.insert(0, signal("transcript", "prompted", digest.turn_began));
        }
        let step =
            digest.open_calls.front().filter(|_| seen.status != Status::Idle).map(|(call, _)| call);
        seen.dialog =
            seen.ask.as_ref().map(|ask| DrawnDialog::new(&ask.id, step.is_some(), digest));
        if let (Some(ask), Some(call)) = (&mut seen.ask, step) {
            // The call tells two dialogs with the same text apart.
            ask.id += &call.id;
            let is_whole = self.rules.whole_calls.contains(&call.tool);
            if is_whole && digest.open_calls.len() == 1 && ask.kind == AskKind::Permission {
                (ask.text, ask.cut) = (call.with_tool(&call.subject), false);
            }
        }
        seen.step = step.map(|call| call.with_tool(call.label()));
        seen.title = binding.title.or_else(|| digest.agent_title.clone());
        seen.request = digest.request.clone().or(seen.request.take());
        // A transcript records the error that ends a turn, but only the screen shows a retry.
        if seen.status == Status::Idle
            && binding.transcript.is_some()
            && !self.rules.errors_on_screen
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
        seen.resuming.resume =
            self.reopening.command(&self.rules, arguments, variables, conversation);
        seen.cwd = self.reopening.folder(&self.rules, arguments, transcript);
        (seen.timeline, seen.resuming.variables) = (timeline, variables.clone());
        seen.resuming.why_sleepless = self.rules.why_sleepless().map(str::to_owned);
        seen.next_look.wants_history = binding.transcript.is_none();
        seen.next_look.wants_screen |= seen.next_look.wants_history;
        seen.next_look.files.extend(binding.transcript.filter(|path| path.is_absolute()));
    }
}
