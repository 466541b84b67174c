//! Runs a typist against a simulated agent on virtual time, with one fault, and checks every key.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use holdfast_protocol::{Failure, FailureKind};
use holdfast_typist::{Action, REQUEST_TIME, RowsWanted, Sequence, Snapshot, Step, Typist};

use crate::agent::{Agent, Typed};
use crate::recordings::Scene;

const BEGIN_WITHIN: Duration = Duration::from_secs(12);
pub const BRIEFLY: Duration = Duration::from_secs(2);
const FOR_GOOD: Duration = Duration::from_secs(1000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The agent neither reads nor draws.
    Frozen(Duration),
    /// Snapshots time out.
    Unseen(Duration),
    /// The agent opens a dialog that the request is not about.
    Dialog(Scene),
    ExitToShell,
    SessionEnds,
    /// The next key or paste arrives, but the pane does not acknowledge it.
    Unacknowledged,
    TypistDropped,
}

pub const FAULTS: [Fault; 10] = [
    Fault::Frozen(BRIEFLY),
    Fault::Frozen(FOR_GOOD),
    Fault::Unseen(BRIEFLY),
    Fault::Unseen(FOR_GOOD),
    Fault::Dialog(Scene::Menu),
    Fault::Dialog(Scene::Permission),
    Fault::ExitToShell,
    Fault::SessionEnds,
    Fault::Unacknowledged,
    Fault::TypistDropped,
];

pub struct Replay<'a> {
    pub agent: Agent<'a>,
    /// The fault, and how many snapshots are taken before it.
    pub fault: Option<(usize, Fault)>,
    pub has_struck: bool,
    pub snapshots: usize,
    /// The snapshots that begin the request, decide one of its steps, or follow an action.
    pub steps: BTreeSet<usize>,
    /// Every paste and key.
    pub typed: Vec<Action>,
    pub needs_permit: bool,
    pub grants_permit: bool,
    /// Where the transcript stood when the permit was granted.
    pub permit: Option<u64>,
    /// Whether the keys end a turn, and so are meant for whichever permission it asks for.
    pub is_interrupt: bool,
    pub is_raw: bool,
    /// A line that the screen gains this long after the last key.
    pub notice: Option<(Duration, &'static str)>,
    own_dialog: usize,
    pub started: Instant,
    pub now: Instant,
    struck: Instant,
    pub last_typed: Instant,
}

impl<'a> Replay<'a> {
    pub fn new(agent: Agent<'a>, fault: Option<(usize, Fault)>) -> Replay<'a> {
        let (now, own_dialog) = (Instant::now(), agent.dialogs);
        Replay {
            agent,
            fault,
            has_struck: false,
            snapshots: 0,
            steps: BTreeSet::from([0]),
            typed: Vec::new(),
            needs_permit: false,
            grants_permit: true,
            permit: None,
            is_interrupt: false,
            is_raw: false,
            notice: None,
            own_dialog,
            started: now,
            now,
            struck: now,
            last_typed: now,
        }
    }

    pub fn pastes(&self) -> usize {
        self.typed.iter().filter(|action| matches!(action, Action::Paste(_))).count()
    }

    /// Whether nothing has gone wrong that a request cannot wait out.
    pub fn is_benign(&self) -> bool {
        matches!(self.active_fault(), None | Some(Fault::Frozen(BRIEFLY) | Fault::Unseen(BRIEFLY)))
    }

    pub fn active_fault(&self) -> Option<Fault> {
        self.fault.filter(|_| self.has_struck).map(|(_, fault)| fault)
    }

    /// Gives nothing if the typist was dropped.
    pub fn run<S: Sequence>(&mut self, sequence: S) -> Option<Result<S::Outcome, Failure>> {
        let (made, typed_before) = (self.now, self.typed.len());
        let (mut typist, mut step) = Typist::start(sequence, made, made + BEGIN_WITHIN, true, made);
        let mut wanted = None;
        for _ in 0..2000 {
            assert!(self.now <= made + REQUEST_TIME, "it has outlasted its deadline");
            match step {
                Step::Act(_) => self.steps.extend([self.snapshots - 1, self.snapshots]),
                Step::Done(_) => self.steps.extend([self.snapshots - 1]),
                Step::WakeAt(_) => {}
            }
            step = match step {
                Step::Done(outcome) => return Some(outcome),
                Step::WakeAt(time) => {
                    // Snapshots grow slow while nothing happens, which keeps long waits cheap to play.
                    let cost = Duration::from_millis(10).max(self.now - self.last_typed);
                    let ready = self.now.max(time) + cost.min(Duration::from_secs(1));
                    self.now = ready.min(typist.deadline());
                    if self.strike() == Some(Fault::TypistDropped) {
                        return None;
                    }
                    let seen =
                        if self.now < ready { Err(timed_out()) } else { self.snapshot(&wanted) };
                    typist.handle(seen, self.now)
                }
                Step::Act(Action::ReadRows(rows)) => {
                    wanted = Some(rows);
                    typist.acted(Ok(()), self.now)
                }
                Step::Act(Action::AskPermit(position, _)) => {
                    self.permit = self.grants_permit.then_some(position);
                    typist
                        .acted(self.permit.map(drop).ok_or(Failure::failed("no permit")), self.now)
                }
                Step::Act(action) => {
                    let within =
                        if self.typed.len() == typed_before { BEGIN_WITHIN } else { REQUEST_TIME };
                    assert!(self.now < made + within, "{action:?} came too late");
                    typist.acted(self.type_into_agent(action), self.now)
                }
            };
        }
        panic!("it goes round without end");
    }

    /// Lets the fault happen, if its moment has come.
    fn strike(&mut self) -> Option<Fault> {
        self.snapshots += 1;
        let (_, fault) = self.fault.filter(|(before, _)| before + 1 == self.snapshots)?;
        (self.has_struck, self.struck) = (true, self.now);
        match fault {
            Fault::Dialog(scene) => {
                self.agent.read_input();
                self.agent.show(scene);
            }
            Fault::ExitToShell | Fault::SessionEnds => self.agent.scene = None,
            _ => {}
        }
        Some(fault)
    }

    fn snapshot(&mut self, wanted: &Option<RowsWanted>) -> Result<Snapshot, Failure> {
        let (fault, since) = (self.active_fault(), self.now - self.struck);
        if !matches!(fault, Some(Fault::Frozen(time)) if since < time) {
            self.agent.read_input();
        }
        match fault {
            Some(Fault::Unseen(time)) if since < time => return Err(timed_out()),
            Some(Fault::SessionEnds) => return Err(Failure::failed("the session has ended")),
            _ => {}
        }
        let mut seen = self.agent.snapshot(self.now - self.started);
        if let Some((_, line)) =
            self.notice.filter(|(delay, _)| self.now - self.last_typed >= *delay)
        {
            seen.styled = format!("{line}\n{}", seen.styled);
        }
        let after = match wanted.as_ref().filter(|_| seen.transcript.is_some()) {
            Some(RowsWanted::RequestsAfter(position)) => *position,
            Some(RowsWanted::Around(_)) => 0,
            None => u64::MAX,
        };
        seen.rows = self.agent.rows.iter().filter(|row| row.end > after).cloned().collect();
        Ok(seen)
    }

    fn type_into_agent(&mut self, action: Action) -> Result<(), Failure> {
        assert!(!self.needs_permit || self.permit.is_some(), "{action:?} came before the permit");
        match self.agent.scene {
            None => assert!(self.is_raw, "{action:?} reached a shell"),
            Some(scene) if scene.is_dialog() && self.agent.dialogs != self.own_dialog => {
                let is_meant = self.is_interrupt && scene == Scene::Permission;
                assert!(is_meant, "{action:?} reached a dialog that it was not meant for");
            }
            Some(Scene::Permission) if !self.is_interrupt => {
                assert!(
                    self.now - self.started >= Duration::from_secs(1),
                    "the dialog was too new"
                );
            }
            Some(_) => {}
        }
        match action.clone() {
            Action::Paste(text) => self.agent.unread.push_back(Typed::Text(text)),
            Action::Press(keys) => self.agent.unread.extend(keys.into_iter().map(Typed::Key)),
            Action::TryPress(key) | Action::PressAndHoldQueue(key) => {
                self.agent.unread.push_back(Typed::Key(key));
            }
            other => unreachable!("{other:?} is no key"),
        }
        self.typed.push(action);
        assert!(self.pastes() <= 1, "it pasted twice");
        let is_lost =
            self.active_fault() == Some(Fault::Unacknowledged) && self.last_typed < self.struck;
        self.last_typed = self.now;
        if is_lost { Err(timed_out()) } else { Ok(()) }
    }
}

fn timed_out() -> Failure {
    Failure::new(FailureKind::TimedOut, "tmux did not answer")
}
