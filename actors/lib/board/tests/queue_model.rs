//! Walks every state of the queue, with a crash possible at each step.
//!
//! The queue is the real one. The disk, the typist and the agent are modelled: a write reaches the
//! disk some time after it is made, and the typist's steps can be cut off between any two.

use std::collections::BTreeMap;

use holdfast_board::queue::{Attempt, Phase, Prompt, Queue, QueueReadiness, Report, Target};
use holdfast_protocol::Obstacle;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use stateright::{Checker, Model, Property};

const PROMPTS: u64 = 3;
const CRASHES: u8 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Typist {
    Looking(Attempt),
    AwaitingPermit(u64),
    Permitted(u64),
    Pasted(u64),
    Entered(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct World {
    queue: Queue,
    disk: BTreeMap<u64, Prompt>,
    typist: Option<Typist>,
    input_box: Vec<u64>,
    /// Each request that the agent got, and whether that was after `/clear`.
    transcript: Vec<(Vec<u64>, bool)>,
    is_working: bool,
    is_cleared: bool,
    added: u64,
    /// The prompts that were reported as queued.
    acknowledged: Vec<u64>,
    crashes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Add,
    Write,
    Decide,
    Type,
    EndTurn,
    Clear,
    CancelDoubt,
    TypistPanics,
    WatcherDies,
}

fn target(is_cleared: bool) -> Target {
    Target { conversation: Some(is_cleared.to_string()), ..Target::default() }
}

impl World {
    fn has(&self, number: u64) -> bool {
        self.transcript.iter().any(|(request, _)| request.contains(&number))
    }

    fn finish(&mut self, number: u64, report: Report) -> Option<Typist> {
        self.queue.finish(number, report);
        None
    }

    /// The typist's next step, as the real one takes it.
    fn type_on(&mut self, typist: Typist) -> Option<Typist> {
        let is_safe = !self.is_working && !self.is_cleared && self.input_box.is_empty();
        match typist {
            Typist::Looking(Attempt { number, look_from: Some(_), .. }) => match self.has(number) {
                true => self.finish(number, Report::Typed(Delivery::Delivered)),
                false if self.input_box == [number] && !self.is_cleared => {
                    Some(Typist::Pasted(number))
                }
                false => self.finish(number, Report::Uncertain(String::new())),
            },
            Typist::Looking(Attempt { number, .. })
                if is_safe && self.queue.begin(number, 0, Default::default()) =>
            {
                Some(Typist::AwaitingPermit(number))
            }
            Typist::Permitted(number) if is_safe => {
                self.input_box.push(number);
                Some(Typist::Pasted(number))
            }
            Typist::Looking(Attempt { number, .. })
            | Typist::AwaitingPermit(number)
            | Typist::Permitted(number) => {
                self.finish(number, Report::NotTyped(Default::default()))
            }
            Typist::Pasted(number) => {
                self.transcript.push((std::mem::take(&mut self.input_box), self.is_cleared));
                self.is_working = true;
                Some(Typist::Entered(number))
            }
            Typist::Entered(number) => self.finish(number, Report::Typed(Delivery::Delivered)),
        }
    }

    fn take(&mut self, step: Step) -> Option<()> {
        let session = SessionId::default();
        match step {
            Step::Add if self.added < PROMPTS && !self.is_cleared => {
                self.added += 1;
                self.queue.put(Prompt {
                    number: self.added,
                    target: target(false),
                    ..Prompt::default()
                });
            }
            Step::Write => {
                self.disk =
                    self.queue.all().map(|prompt| (prompt.number, prompt.clone())).collect();
                self.acknowledged = self.disk.keys().copied().collect();
            }
            Step::Decide => {
                let phase =
                    if self.is_working { Phase::Busy(Obstacle::Working) } else { Phase::Ready };
                let readiness = QueueReadiness::Agent { target: target(self.is_cleared), phase };
                if let Some(attempt) = self.queue.advance(&session, &readiness, |_| true) {
                    assert_eq!(self.typist.replace(Typist::Looking(attempt)), None);
                }
                let latest = self.queue.clone();
                for number in
                    self.queue.take_permits(|number| self.disk.get(&number) == latest.get(number))
                {
                    self.typist = Some(Typist::Permitted(number));
                }
            }
            Step::Type => self.typist = self.typist.take().map(|typist| self.type_on(typist))?,
            Step::EndTurn => self.is_working = false,
            Step::Clear if self.input_box.is_empty() && !self.is_working => self.is_cleared = true,
            Step::CancelDoubt => {
                let number =
                    self.queue.all().find(|one| one.state == PromptState::Uncertain)?.number;
                self.queue.set(number, PromptState::Cancelled, None);
            }
            Step::TypistPanics if self.crashes < CRASHES => {
                self.typist.take()?;
                self.queue.finish(self.queue.first(&session)?.number, Report::CutOff);
                self.crashes += 1;
            }
            Step::WatcherDies if self.crashes < CRASHES => {
                (self.queue, self.typist) = (Queue::of(self.disk.values().cloned()), None);
                self.crashes += 1;
            }
            _ => return None,
        }
        self.queue.take_changed();
        Some(())
    }
}

struct Walk;

impl Model for Walk {
    type State = World;
    type Action = Step;

    fn init_states(&self) -> Vec<World> {
        vec![World::default()]
    }

    fn actions(&self, _: &World, steps: &mut Vec<Step>) {
        use Step::*;
        steps.extend([
            Add,
            Write,
            Decide,
            Type,
            EndTurn,
            Clear,
            CancelDoubt,
            TypistPanics,
            WatcherDies,
        ]);
    }

    fn next_state(&self, world: &World, step: Step) -> Option<World> {
        let mut next = world.clone();
        next.take(step).map(|()| next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("none twice, and none out of order", |_, world: &World| {
                world.transcript.iter().flat_map(|(request, _)| request).is_sorted_by(|a, b| a < b)
            }),
            Property::always("each alone, in its own conversation", |_, world: &World| {
                world
                    .transcript
                    .iter()
                    .all(|(request, is_cleared)| request.len() == 1 && !is_cleared)
            }),
            Property::always("none that was acknowledged is forgotten", |_, world: &World| {
                world.acknowledged.iter().all(|number| world.queue.get(*number).is_some())
            }),
            Property::always("each state is true", |_, world: &World| {
                world.queue.all().all(|prompt| match prompt.state {
                    PromptState::Delivered => world.has(prompt.number),
                    PromptState::Queued | PromptState::Held => !world.has(prompt.number),
                    _ => true,
                })
            }),
            Property::always("none passes a prompt that is in doubt", |_, world: &World| {
                let is_passed =
                    |prompt: &Prompt| (prompt.number + 1..=PROMPTS).any(|later| world.has(later));
                !world
                    .queue
                    .all()
                    .any(|prompt| prompt.state == PromptState::Uncertain && is_passed(prompt))
            }),
            Property::sometimes("all arrive through every crash", |_, world: &World| {
                let delivered = world.queue.all().filter(|one| one.state == PromptState::Delivered);
                world.crashes == CRASHES && delivered.count() as u64 == PROMPTS
            }),
            Property::sometimes("one is in doubt", |_, world: &World| {
                world.queue.all().any(|prompt| prompt.state == PromptState::Uncertain)
            }),
        ]
    }
}

#[test]
fn each_prompt_arrives_once_and_in_order_or_is_reported_whatever_crashes() {
    let walked = Walk.checker().spawn_bfs().join();
    walked.assert_properties();
    println!("{} states", walked.unique_state_count());
}
