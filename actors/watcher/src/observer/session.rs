//! Looking at one session: its pane, and the agent that is followed in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_agents::native::{Link, Links};
use holdfast_agents::{
    Adapter, AgentState, Controls, Follower, OpenRequest, Screen, View, builtin, overlay, signal,
};
use holdfast_board::observation::{Observation, ObservedAgent};
use holdfast_board::published;
use holdfast_git::Checkout;
use holdfast_panes::Pane;
use holdfast_protocol::operations::Signal;
use holdfast_protocol::session::{PaneKind, Status};
use holdfast_tracking::command_line::without_secrets;
use holdfast_transcript::Timeline;
use holdfast_wire::terminal::{Note, Signs};
use jiff::Timestamp;

use super::placement::Found;
use super::remotes::Remotes;
use crate::messages::Inspection;

/// How long a row is held back for an agent's signals to agree. Its transcript trails by 130 ms.
const SETTLING_TIME: Duration = Duration::from_millis(200);
/// The same, while its first screen, its git remotes, its title or the rest of its dialog are
/// on their way.
const SETTLING_TIME_WHILE_READING: Duration = Duration::from_millis(1500);
/// How soon a session that is settling is looked at again.
pub const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(30);
/// A capture younger than this is not repeated for a session that has settled.
const SCREEN_LIFETIME: Duration = Duration::from_millis(500);
/// The least time between two captures for an agent that needs its screen only now and then.
const GLANCE_PERIOD: Duration = Duration::from_secs(3);
/// How long a snapshot goes on resuming an agent that has gone.
const RESUME_KEPT_FOR: Duration = Duration::from_secs(5);
/// How long a launcher may take to start the real agent.
const LAUNCH_TIME: Duration = Duration::from_secs(20);
/// The step to native control while the settings forbid it.
const TURNED_OFF: &str = "take `native = false` out of [steering] in config.toml";

struct Followed {
    found: Found,
    since: Instant,
    controls: Arc<dyn Controls>,
    follower: Box<dyn Follower>,
    /// Its last resume command, as it was found and as it may be stored.
    resume: (Vec<String>, Vec<String>),
    /// Its link at the last look, and the request behind its ask.
    link: Option<Link>,
    request: Option<OpenRequest>,
}

#[derive(Default)]
pub struct Session {
    pub pane: Pane,
    pub is_viewed: bool,
    /// Whether the pane's tmux server, or the terminal role, is answering.
    pub is_reachable: bool,
    pub screen: Option<Screen>,
    pub is_capturing: bool,
    /// When its screen was last asked for.
    pub captured_at: Option<Instant>,
    /// The second in which it last printed, if tmux tells that.
    pub printed_at: Option<Timestamp>,
    pub has_look_scheduled: bool,
    /// What a held session's program says of itself.
    pub signs: Signs,
    /// What the terminal role was last told about it.
    pub note: Option<Note>,
    /// Ticks since its observation last changed, or it printed.
    pub quiet_ticks: u32,
    /// The last observation, which the board has been sent.
    pub last: Option<Observation>,
    agent: Option<Followed>,
    unsettled_since: Option<Instant>,
    /// When its agent was last seen, if that agent has ever had a resume command.
    resumable_seen: Option<Instant>,
    checkout: Checkout,
}

impl Session {
    pub fn new(pane: Pane) -> Session {
        Session { pane, is_reachable: true, ..Session::default() }
    }

    pub fn agent(&self) -> Option<Found> {
        self.agent.as_ref().map(|agent| agent.found)
    }

    /// The agent, once it is past the time in which a launcher may yet start the real one.
    pub fn settled_agent(&self) -> Option<Found> {
        let agent = self.agent.as_ref().filter(|agent| agent.since.elapsed() > LAUNCH_TIME);
        agent.map(|agent| agent.found)
    }

    /// Follows this agent from now on. Says whether that is a change.
    pub fn host(&mut self, found: Option<Found>, adapters: &[Box<dyn Adapter>]) -> bool {
        if found == self.agent() {
            return false;
        }
        self.agent = found.map(|found| {
            let adapter = &adapters[found.adapter];
            let (controls, follower) = (adapter.controls(), adapter.follow(found.process));
            let since = Instant::now();
            let (resume, link, request) = Default::default();
            Followed { found, since, controls, follower, resume, link, request }
        });
        (self.screen, self.captured_at, self.unsettled_since, self.note) = (None, None, None, None);
        true
    }

    /// The agent's state at the last look.
    pub fn state(&self) -> Option<&AgentState> {
        self.last.as_ref()?.state()
    }

    pub fn link(&self) -> Option<&Link> {
        self.agent.as_ref()?.link.as_ref()
    }

    pub fn is_settling(&self) -> bool {
        self.last.as_ref().is_some_and(|last| last.is_settling)
    }

    /// Whether nothing is likely to happen in it unless a file of its agent changes, or it is a
    /// held session and prints.
    pub fn may_rest(&self) -> bool {
        let is_quiet = |state: &AgentState| {
            state.status == Status::Idle
                && state.identity.verified
                && state.jobs.is_empty()
                && state.stale.is_none()
        };
        // The looks at a session whose agent has just gone take that agent out of its snapshot.
        let is_plain = self.agent.is_none()
            && self.resumable_seen.is_none_or(|seen| seen.elapsed() > RESUME_KEPT_FOR * 2);
        let has_quiet_agent =
            self.state().is_some_and(|state| is_quiet(state) && !state.next_look.wants_screen);
        self.is_reachable
            && !self.is_settling()
            && match self.pane.kind {
                PaneKind::Tmux => has_quiet_agent,
                PaneKind::Held => is_plain,
                _ => false,
            }
    }

    fn has_screen(&self) -> bool {
        self.pane.kind != PaneKind::Process && self.is_reachable
    }

    pub fn needs_capture(&self) -> bool {
        let lifetime = if self.is_settling() { LOOK_AGAIN_AFTER } else { SCREEN_LIFETIME };
        let has_printed_within = |time: Duration| {
            let ago = self.printed_at.map(|at| Timestamp::now().duration_since(at).as_secs_f64());
            ago.is_none_or(|ago| ago < time.as_secs_f64() + 1.0)
        };
        let since_capture = self.captured_at.map(|at| at.elapsed());
        let is_glance_due =
            since_capture.is_none_or(|time| time >= GLANCE_PERIOD && has_printed_within(time));
        self.has_screen()
            && !self.is_capturing
            && self.state().is_some_and(|it| {
                it.next_look.wants_screen || it.next_look.wants_occasional_screen && is_glance_due
            })
            && self.screen.as_ref().is_none_or(|screen| screen.taken.elapsed() >= lifetime)
    }

    /// The files whose change calls for another look.
    pub fn files(&self) -> &[PathBuf] {
        self.state().map_or(&[], |state| &state.next_look.files)
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.files().iter().filter_map(|file| file.parent())
    }

    pub fn git_config(&self) -> Option<&Path> {
        self.checkout.config.as_deref()
    }

    pub fn signals(&self) -> Vec<Signal> {
        let clean =
            |signal: &Signal| Signal { value: published::line(&signal.value), ..signal.clone() };
        let Signs { report, reported_at, .. } = &self.signs;
        let report = report.as_ref().map(|report| signal("osc 7501", report, *reported_at));
        self.state().iter().flat_map(|state| &state.signals).chain(&report).map(clean).collect()
    }

    /// The verified conversation, if it has a transcript.
    pub fn transcript(&self) -> Option<(String, Timeline)> {
        let state = self.state().filter(|state| !state.next_look.wants_history)?;
        state.identity.conversation.clone().zip(state.timeline.clone())
    }

    pub fn inspection(&self) -> Inspection {
        let view =
            View { has_screen: true, screen: self.screen.as_ref(), held: &self.signs, link: None };
        Inspection {
            link: self.link().cloned(),
            ask_id: self.state().and_then(|state| Some(state.ask.as_ref()?.id.clone())),
            request: self.agent.as_ref().and_then(|agent| agent.request.clone()),
            is_settling: self.is_settling(),
            agent: self.state().and(self.agent()).map(|found| found.process),
            controls: self.agent.as_ref().map(|agent| agent.controls.clone()),
            transcript: self.transcript().map(|(_, timeline)| timeline),
            signs: (view.signs(None), self.signals()),
        }
    }

    /// What a snapshot should say of this session, if that is not what it was last told.
    pub fn fresh_note(&mut self) -> Option<Note> {
        let resume = self.state().and_then(|state| state.resuming.resume.clone());
        if resume.is_some() || self.state().is_some() && self.resumable_seen.is_some() {
            self.resumable_seen = Some(Instant::now());
        }
        // The command is kept while its agent is unverified. At power-off the agent goes a moment
        // before its shell, and must still be resumed.
        let has_just_gone =
            self.resumable_seen.is_some_and(|seen| seen.elapsed() < RESUME_KEPT_FOR);
        if self.is_settling() || resume.is_none() && has_just_gone {
            return None;
        }
        let folder = self.last.as_ref()?.folder.to_str().filter(|folder| !folder.is_empty())?;
        let state = self.state().filter(|_| resume.is_some());
        let note = Note {
            folder: folder.to_owned(),
            resume,
            conversation: state.and_then(|state| state.identity.conversation.clone()),
            variables: state.map(|state| state.resuming.variables.clone()).unwrap_or_default(),
        };
        (self.note.replace(note.clone()).as_ref() != Some(&note)).then_some(note)
    }

    /// Looks at the session, and says whether [`Session::last`] has changed.
    pub fn look(&mut self, remotes: &mut Remotes, links: &Links) -> bool {
        self.take_link(links);
        let agent = self.observe_agent(links);
        let state = agent.as_ref().map(|agent| &agent.state);
        let folder = self.find_checkout(state, remotes);
        let known_remotes = match self.git_config() {
            Some(config) if state.is_some_and(|state| state.identity.verified) => {
                remotes.of(config)
            }
            _ => Some(&[][..]),
        };
        let wants_screen =
            self.has_screen() && state.is_some_and(|state| state.next_look.wants_screen);
        let is_reading = wants_screen && self.screen.is_none()
            || known_remotes.is_none()
            || state.is_some_and(|state| state.next_look.is_redrawing);
        let patience = if is_reading { SETTLING_TIME_WHILE_READING } else { SETTLING_TIME };
        let is_unsettled =
            state.is_some_and(|state| state.next_look.unsettled) || known_remotes.is_none();
        self.unsettled_since =
            is_unsettled.then(|| self.unsettled_since.unwrap_or_else(Instant::now));
        if !wants_screen && self.is_reachable {
            self.screen = None;
        }
        let started = holdfast_os::started_at(self.pane.process).unwrap_or(0) as i64;
        let is_watched = agent.is_some() || self.pane.kind == PaneKind::Held;
        let layout = self.checkout.layout.as_ref().filter(|_| is_watched);
        let observation = Some(Observation {
            is_stopped: false,
            pane: self.pane.clone(),
            started: Timestamp::from_second(started).unwrap_or_default(),
            is_viewed: self.is_viewed,
            is_unreachable: !self.is_reachable,
            is_settling: self.unsettled_since.is_some_and(|since| since.elapsed() < patience),
            folder,
            project: self.checkout.project.clone(),
            project_path: self.checkout.project_path.clone(),
            checkout: layout.map(|layout| (layout.root.clone(), layout.head_stamp())),
            remotes: known_remotes.unwrap_or_default().to_vec(),
            account: Default::default(),
            agent,
        });
        std::mem::replace(&mut self.last, observation) != self.last
    }

    /// A screen from before the link told of a new status or request would show the old one.
    fn take_link(&mut self, links: &Links) {
        let Some(agent) = &mut self.agent else { return };
        let gist = |link: &Option<Link>| {
            let state = &link.as_ref()?.state;
            Some((state.status, state.requests.first().map(|request| request.id.clone())))
        };
        let before = std::mem::replace(&mut agent.link, links.get(agent.found.process));
        if gist(&before).is_some_and(|before| Some(before) != gist(&agent.link)) {
            self.screen.take_if(|screen| screen.taken.elapsed() > LOOK_AGAIN_AFTER);
        }
    }

    fn observe_agent(&mut self, links: &Links) -> Option<ObservedAgent> {
        let (has_screen, has_pane) = (self.has_screen(), self.pane.kind != PaneKind::Process);
        let agent = self.agent.as_mut()?;
        let link = agent.link.as_ref().map(|link| &*link.state);
        let view = View { has_screen, screen: self.screen.as_ref(), held: &self.signs, link };
        let process = agent.found.process.inspect().ok();
        if process == Some(None) {
            return None;
        }
        let mut state = agent.follower.observe(&view)?;
        agent.link.take_if(|_| state.control_hint.is_some());
        agent.request = agent.link.as_ref().and_then(|link| overlay(&mut state, link, has_pane));
        let linkable = builtin::interface(&state.kind).filter(|_| !state.is_linked);
        let hint =
            linkable.map(|interface| if links.is_off() { TURNED_OFF } else { interface.hint });
        state.control_hint = state.control_hint.take().or(hint.map(str::to_owned));
        if let Some(found) = state.resuming.resume.take() {
            if found != agent.resume.0 {
                agent.resume = (found.clone(), without_secrets(&found));
            }
            state.resuming.resume_with_secrets = (found != agent.resume.1).then_some(found);
            state.resuming.resume = Some(agent.resume.1.clone());
        }
        // A suspended agent's records say what it was doing when it stopped, and the screen is the shell's.
        if process.flatten().is_some_and(|process| process.stopped) {
            (state.status, state.since, state.ask, state.next_look.unsettled) =
                (Status::Unknown, None, None, false);
            state.signals.push(signal("process", "suspended", None));
        }
        Some(ObservedAgent { process: agent.found.process, state })
    }

    /// Gives the session's folder. The disk is read only in a new folder, or when the agent has
    /// moved on and so may have added a remote.
    fn find_checkout(&mut self, state: Option<&AgentState>, remotes: &mut Remotes) -> PathBuf {
        let foreground = || self.pane.process.inspect().ok()??.foreground_group;
        let before = self.last.as_ref().map(|last| &last.folder);
        let folder = (state.and_then(|state| state.cwd.clone()))
            .or_else(|| holdfast_os::working_folder(foreground()?))
            .or_else(|| holdfast_os::working_folder(self.pane.process.pid))
            .or_else(|| before.cloned());
        let Some(folder) = folder else { return PathBuf::new() };
        let progress = |state: &AgentState| (state.status, state.identity.verified);
        if before != Some(&folder) || state.map(progress) != self.state().map(progress) {
            self.checkout = Checkout::of(&folder);
            if let Some(config) = self.git_config().filter(|_| state.is_some()) {
                remotes.refresh(config);
            }
        }
        folder
    }
}
