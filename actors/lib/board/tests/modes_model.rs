//! Walks the whole board's queueing with two prompts of any modes, and a crash possible at each step.
//!
//! `queue_model.rs` walks the bare queue. Here the callers, their replies, the writes to the store and
//! the row are the real board's. A board cannot be copied, so a state is the steps that lead to it.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::time::{Duration, Instant};

use holdfast_board::observation::{Batch, Observation, ObservedAgent};
use holdfast_board::queue::{Attempt, Mode, Report};
use holdfast_board::{Board, Effect, Input, Now, Request};
use holdfast_protocol::operations::{ListQueue, QueuePrompt, SendPrompt, Stored};
use holdfast_protocol::queue::{PromptState, QueuedPrompt};
use holdfast_protocol::session::{Identity, PaneKind, SessionId, Status};
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, Obstacle, Progress};
use holdfast_wire::{classifier, store};
use stateright::{Checker, Model, Property};
use tokio::sync::oneshot::{self, Receiver};

const TEXTS: [&str; 2] = ["first", "second"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Ask,
    Leave(usize),
    Write,
    Type,
    EndTurn,
    TimePasses,
    WatcherDies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Looking,
    AwaitingPermit,
    Permitted,
    Typed,
}

/// What a caller has been told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Told {
    Nothing,
    Queued,
    Delivered,
    NotTyped,
    NotKnown,
    HasLeft,
}

enum Connection {
    Queuing(Receiver<Result<Stored<QueuedPrompt>, Failure>>),
    Sending(Receiver<Result<Delivery, Failure>>),
}

/// All that can be seen of a world from outside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Seen {
    told: Vec<Told>,
    transcript: Vec<String>,
    is_working: bool,
    typist: Option<(String, Stage, bool)>,
    disk: Vec<String>,
    is_writing: bool,
    listed: Vec<(String, PromptState)>,
    has_crashed: bool,
    has_waited: bool,
    was_tried_after_leaving: bool,
}

struct World {
    modes: [Mode; 2],
    board: Board,
    now: Now,
    disk: BTreeMap<String, Vec<u8>>,
    write: Option<Vec<store::Entry>>,
    typist: Option<(Attempt, Stage)>,
    connections: [Option<Connection>; 2],
    seen: Seen,
}

fn observation(status: Status) -> Observation {
    let mut seen = Observation { agent: Some(ObservedAgent::default()), ..Observation::default() };
    seen.pane.kind = PaneKind::Tmux;
    if let Some(ObservedAgent { state, .. }) = &mut seen.agent {
        (state.status, state.identity) = (status, Identity::verified("chat"));
    }
    seen
}

fn session() -> SessionId {
    observation(Status::Idle).pane.session_id()
}

impl World {
    fn new(modes: [Mode; 2]) -> World {
        let now = Now { instant: Instant::now(), wall: jiff::Timestamp::UNIX_EPOCH };
        let board = Board::new(String::new(), Default::default(), now);
        let (disk, connections, seen) = Default::default();
        let mut world =
            World { modes, board, now, disk, write: None, typist: None, connections, seen };
        world.start();
        world
    }

    fn start(&mut self) {
        self.feed(Input::Tasks(Default::default()));
        self.feed(Input::Model(Some(classifier::Status::default())));
        self.observe();
    }

    fn observe(&mut self) {
        let status = if self.seen.is_working { Status::Working } else { Status::Idle };
        let observations = vec![observation(status)];
        self.feed(Input::Observed(Batch { is_whole: true, observations, ..Batch::default() }));
    }

    fn feed(&mut self, input: Input) {
        let effects = self.board.handle(input, self.now);
        self.carry_out(effects);
    }

    fn request(&mut self, request: Request) {
        let effects = self.board.request(request, self.now);
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Store(store::Request::Scan(range)) => {
                    let found =
                        self.disk.clone().into_iter().filter(|(key, _)| range.contains(key));
                    let entries = found
                        .map(|(key, value)| store::Entry { key, value: Some(value) })
                        .collect();
                    let page =
                        store::Reply::Scanned { entries, next: None, notice: None, file: None };
                    self.feed(Input::StoreAnswered(Ok(page)));
                }
                Effect::Store(store::Request::Write { entries }) => {
                    let is_of_queue = entries.iter().any(|entry| entry.key.starts_with("queue/"));
                    self.write = Some(entries);
                    if !is_of_queue {
                        self.take(Step::Write);
                    }
                }
                Effect::Deliver(attempt, _) => {
                    self.seen.was_tried_after_leaving |= self.has_left(&attempt);
                    assert!(self.typist.replace((attempt, Stage::Looking)).is_none());
                }
                Effect::Permit(_, true) => {
                    self.typist.iter_mut().for_each(|it| it.1 = Stage::Permitted)
                }
                Effect::Reply(reply) => reply(),
                Effect::CheckPanes => self.feed(Input::Gone(Vec::new())),
                _ => {}
            }
        }
    }

    fn has_left(&self, attempt: &Attempt) -> bool {
        TEXTS.iter().zip(&self.seen.told).any(|it| it == (&attempt.text.as_str(), &Told::HasLeft))
    }

    fn ask(&mut self, caller: usize, is_repeat: bool) {
        let (id, text) = (TEXTS[caller].to_owned(), TEXTS[caller].to_owned());
        if self.modes[caller] == Mode::Durable {
            let (reply, replied) = oneshot::channel();
            self.connections[caller] = Some(Connection::Queuing(replied));
            let prompt = QueuePrompt { id, text, ..QueuePrompt::default() };
            return self.request(Request::change(
                session(),
                |it| it.queue_prompt(prompt, Vec::new(), None),
                reply,
            ));
        }
        let (reply, replied) = oneshot::channel();
        self.connections[caller] = Some(Connection::Sending(replied));
        let wait = self.modes[caller] == Mode::WhenReady;
        let prompt = SendPrompt { id, text, wait, is_repeat, ..SendPrompt::default() };
        self.request(Request::send(session(), prompt, Vec::new(), 0, reply));
    }

    fn read_replies(&mut self) {
        for (connection, told) in self.connections.iter_mut().zip(&mut self.seen.told) {
            let reply = match connection {
                Some(Connection::Queuing(it)) => it.try_recv().map(|it| it.map(|_| Told::Queued)),
                Some(Connection::Sending(it)) => {
                    it.try_recv().map(|it| it.map(|_| Told::Delivered))
                }
                None => continue,
            };
            *told = match reply {
                Ok(Ok(told)) => told,
                Ok(Err(Failure { progress: Some(Progress::NotTyped), .. })) => Told::NotTyped,
                Ok(Err(_)) => Told::NotKnown,
                Err(_) => continue,
            };
            *connection = None;
        }
    }

    /// The typist's next step, as the real one takes it.
    fn type_on(&mut self, attempt: Attempt, stage: Stage) {
        let report = match stage {
            _ if attempt.look_from.is_some() => {
                match self.seen.transcript.contains(&attempt.text) {
                    true => Report::Typed(Delivery::Delivered),
                    false => Report::Uncertain(String::new()),
                }
            }
            Stage::Typed => Report::Typed(Delivery::Delivered),
            _ if self.seen.is_working => Report::NotTyped(Failure::refused(Obstacle::Working)),
            Stage::Looking => {
                self.typist = Some((attempt.clone(), Stage::AwaitingPermit));
                return self.feed(Input::Typing(attempt.number, 0, Default::default()));
            }
            // A caller that goes away aborts its ticket.
            Stage::Permitted if !self.has_left(&attempt) => {
                self.seen.transcript.push(attempt.text.clone());
                (self.seen.is_working, self.typist) = (true, Some((attempt, Stage::Typed)));
                return self.observe();
            }
            Stage::Permitted | Stage::AwaitingPermit => {
                Report::NotTyped(Failure::not_typed("given up"))
            }
        };
        self.feed(Input::Attempted(attempt.number, report));
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Ask => {
                self.seen.told.push(Told::Nothing);
                self.ask(self.seen.told.len() - 1, false);
            }
            Step::Leave(caller) => {
                (self.connections[caller], self.seen.told[caller]) = (None, Told::HasLeft)
            }
            Step::Write => {
                for store::Entry { key, value } in self.write.take().unwrap() {
                    match value {
                        Some(value) => self.disk.insert(key, value),
                        None => self.disk.remove(&key),
                    };
                }
                self.feed(Input::StoreAnswered(Ok(store::Reply::Written { file: None })));
            }
            Step::Type => {
                let (attempt, stage) = self.typist.take().unwrap();
                self.type_on(attempt, stage);
            }
            Step::EndTurn => {
                self.seen.is_working = false;
                self.observe();
            }
            Step::TimePasses => {
                let time = Duration::from_secs(4);
                self.now = Now { instant: self.now.instant + time, wall: self.now.wall + time };
                self.seen.has_waited = true;
                self.feed(Input::Tick);
            }
            Step::WatcherDies => {
                (self.seen.has_crashed, self.write, self.typist) = (true, None, None);
                self.board = Board::new(String::new(), Default::default(), self.now);
                self.start();
                for caller in 0..TEXTS.len() {
                    match self.connections[caller].take() {
                        Some(_) if self.modes[caller] == Mode::Now => {
                            self.seen.told[caller] = Told::NotKnown
                        }
                        Some(_) => self.ask(caller, true),
                        None => {}
                    }
                }
            }
        }
        self.read_replies();
    }

    fn into_seen(mut self) -> Seen {
        let stored = self.disk.iter().filter(|(key, _)| key.starts_with("queue/"));
        let brief = |(_, bytes): (_, &Vec<u8>)| {
            let prompt = &serde_json::from_slice::<serde_json::Value>(bytes).unwrap()["value"];
            format!("{} {}", prompt["id"], prompt["state"])
        };
        let mut seen = Seen {
            disk: stored.map(brief).collect(),
            is_writing: self.write.is_some(),
            typist: self
                .typist
                .as_ref()
                .map(|(it, stage)| (it.text.clone(), *stage, it.look_from.is_some())),
            ..self.seen.clone()
        };
        let (reply, mut replied) = oneshot::channel();
        self.request(Request::change(
            session(),
            |it| it.list_queue(ListQueue { session: None }),
            reply,
        ));
        let listed = replied.try_recv().unwrap().unwrap().value;
        seen.listed = listed.into_iter().map(|prompt| (prompt.id, prompt.state)).collect();
        seen
    }
}

/// Two states are the same if they look the same, however they were reached.
#[derive(Clone, Debug)]
struct State {
    steps: Vec<Step>,
    seen: Seen,
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.seen.hash(hasher);
    }
}

impl PartialEq for State {
    fn eq(&self, other: &State) -> bool {
        self.seen == other.seen
    }
}

struct Walk([Mode; 2]);

impl Model for Walk {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        vec![State { steps: Vec::new(), seen: World::new(self.0).into_seen() }]
    }

    fn actions(&self, State { seen, .. }: &State, steps: &mut Vec<Step>) {
        let may_leave =
            |at: usize| self.0[at] != Mode::Durable && seen.told.get(at) == Some(&Told::Nothing);
        let possible = [
            (Step::Ask, seen.told.len() < TEXTS.len()),
            (Step::Leave(0), may_leave(0)),
            (Step::Write, seen.is_writing),
            (Step::Type, seen.typist.as_ref().is_some_and(|it| it.1 != Stage::AwaitingPermit)),
            (Step::EndTurn, seen.is_working),
            (
                Step::TimePasses,
                !seen.has_waited && seen.typist.is_none() && !seen.listed.is_empty(),
            ),
            (Step::WatcherDies, !seen.has_crashed && !seen.told.is_empty()),
        ];
        steps.extend(
            possible.into_iter().filter_map(|(step, is_possible)| is_possible.then_some(step)),
        );
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let (steps, mut world) = ([&state.steps[..], &[step]].concat(), World::new(self.0));
        steps.iter().for_each(|&step| world.take(step));
        Some(State { steps, seen: world.into_seen() })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("none twice", |_, State { seen, .. }| {
                TEXTS.iter().all(|text| seen.transcript.iter().filter(|it| it == text).count() < 2)
            }),
            Property::always(
                "only one that is sent at once goes ahead",
                |walk: &Walk, State { seen, .. }| {
                    walk.0[1] == Mode::Now || seen.transcript != ["second", "first"]
                },
            ),
            Property::always("each caller is told the truth", |_, State { seen, .. }| {
                TEXTS.iter().zip(&seen.told).all(|(text, told)| {
                    let has_arrived = seen.transcript.iter().any(|it| it == text);
                    match told {
                        Told::Delivered => has_arrived,
                        Told::NotTyped => !has_arrived,
                        Told::Queued => seen.listed.iter().any(|(id, _)| id == text),
                        Told::Nothing | Told::NotKnown | Told::HasLeft => true,
                    }
                })
            }),
            Property::always("none is tried once its caller has left", |_, State { seen, .. }| {
                !seen.was_tried_after_leaving
            }),
            Property::sometimes("both arrive though the watcher dies", |_, State { seen, .. }| {
                seen.has_crashed && seen.transcript.len() == TEXTS.len()
            }),
        ]
    }
}

#[test]
fn prompts_of_every_mode_arrive_once_and_their_callers_are_told_the_truth() {
    use Mode::{Durable, Now, WhenReady};
    for modes in [
        [WhenReady, Durable],
        [Durable, WhenReady],
        [WhenReady, WhenReady],
        [Durable, Now],
        [Now, WhenReady],
    ] {
        let walked = Walk(modes).checker().spawn_bfs().join();
        walked.assert_properties();
        println!("{modes:?}: {} states", walked.unique_state_count());
    }
}
