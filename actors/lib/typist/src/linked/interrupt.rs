//! Ending a turn through the agent's link, or else with its keys.

use holdfast_agents::native::{Command, Outcome};
use holdfast_protocol::Failure;
use holdfast_protocol::operations::Interrupted;
use holdfast_protocol::session::{JobKind, Status};

use crate::interrupt::{Interrupt, has_turn};
use crate::snapshot::Snapshot;
use crate::step::{Action, CONFIRM_PATIENCE, Progress, Sequence, Timer, act};

pub struct LinkedInterrupt {
    order: String,
    /// How many commands ran in the background before.
    shells: usize,
    stage: Stage,
}

enum Stage {
    Choosing,
    Keys(Box<Interrupt>),
    Holding,
    Ordered,
}

impl LinkedInterrupt {
    /// `order` is an id that no other order has had.
    pub fn new(order: String) -> LinkedInterrupt {
        LinkedInterrupt { order, shells: 0, stage: Stage::Choosing }
    }
}

fn shells(seen: &Snapshot) -> usize {
    seen.session.jobs.iter().filter(|job| job.kind == JobKind::Shell).count()
}

impl Sequence for LinkedInterrupt {
    type Outcome = Interrupted;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Interrupted> {
        let has_new_shell = shells(seen) > self.shells;
        match (&mut self.stage, &seen.outcome) {
            (Stage::Choosing, _) if seen.link.is_some() => {
                has_turn(seen).map_err(Failure::not_typed)?;
                (self.shells, self.stage) = (shells(seen), Stage::Holding);
                return act(Action::HoldQueue);
            }
            (Stage::Holding, _) => {
                self.stage = Stage::Ordered;
                return act(Action::Order(self.order.clone(), Command::Interrupt));
            }
            (Stage::Choosing, _) => {
                seen.has_pane()?;
                self.shells = shells(seen);
            }
            (Stage::Keys(keys), _) => {
                let confirmed = keys.next(seen, timer)?;
                return Ok(Interrupted { confirmed, left_running: has_new_shell });
            }
            (Stage::Ordered, Outcome::Refused { reason }) => {
                seen.has_pane().map_err(|_| Failure::not_typed(reason))?;
            }
            (Stage::Ordered, outcome) => {
                let is_idle = seen.session.status == Status::Idle;
                timer.wait_for(is_idle && *outcome != Outcome::Pending, CONFIRM_PATIENCE)?;
                let confirmed = is_idle || matches!(outcome, Outcome::Done { .. });
                let left_running =
                    has_new_shell || *outcome == Outcome::Done { left_running: true };
                return Ok(Interrupted { confirmed, left_running });
            }
        }
        self.stage = Stage::Keys(Box::default());
        self.next(seen, timer)
    }
}
