//! An answer that is bound to the agent's request, where its link has that.

use std::time::Duration;

use holdfast_agents::native::{Command, Given, Outcome};
use holdfast_agents::{OpenRequest, prompt};
use holdfast_board::queue::{Attempt, Report, Target};
use holdfast_protocol::session::{Ask, AskKind, Status};
use holdfast_protocol::steering::{Answered, Delivery, Response};
use holdfast_protocol::{Failure, Obstacle, Progress as Typed, text};

use super::prompt::LinkedPrompt;
use crate::answer::{Answer, LABEL_CHARS, boxes_and_words};
use crate::own_words::{UNRECORDED_INSTRUCTION, unsent};
use crate::snapshot::Snapshot;
use crate::step::{Action, KEY_PATIENCE, Pending, Progress, Sequence, Timer, act};

const DIALOG_STAYS: &str = "its terminal still shows the dialog; press Esc there";

pub struct LinkedAnswer {
    id: String,
    response: Response,
    order: String,
    answered: Answered,
    /// The prompt that is to follow a refusal.
    instruction: Option<Attempt>,
    stage: Stage,
}

enum Stage {
    Choosing,
    Keys(Box<Answer>),
    Holding(Command),
    Ordered,
    /// The answer has counted, and the row has yet to show that.
    Counted,
    Instructing(Box<LinkedPrompt>),
}

impl LinkedAnswer {
    /// `order` is an id that no other order has had.
    pub fn new(id: &str, response: &Response, order: String) -> LinkedAnswer {
        let answered = Answered { confirmed: true, ..Answered::default() };
        let (id, response) = (id.to_owned(), response.clone());
        LinkedAnswer { id, response, order, answered, instruction: None, stage: Stage::Choosing }
    }

    /// The response as the link takes it, and its label. `None` is an option that only keys reach.
    fn given(&self, shown: &Ask, own: &Ask) -> Result<Option<(Given, String)>, Failure> {
        Ok(match &self.response {
            Response::Cancel => Some((Given::Cancel, "cancelled".to_owned())),
            Response::Words(words) => {
                let words = prompt::cleaned(words, shown.kind == AskKind::Question)?;
                let lead = if shown.kind == AskKind::Question { "" } else { "no, and: " };
                let label = format!("{lead}{}", text::line(&words, LABEL_CHARS));
                Some((Given::Words(words), label))
            }
            Response::ChooseAndAdd { choice, words } => {
                let (places, words, label) = boxes_and_words(shown, choice, words)?;
                Some((Given::OptionsAndWords(places, words), label))
            }
            Response::Choose { choice, allow_cut } => {
                let places = choice.places(shown)?;
                if shown.cut && !allow_cut && !places.iter().all(|&at| shown.declines(at)) {
                    return Err(Failure::refused(Obstacle::CutAsk));
                }
                let labels: Vec<_> = places.iter().map(|&at| &*shown.options[at].label).collect();
                let own: Option<_> = places.iter().map(|&at| same_option(shown, at, own)).collect();
                own.map(|places| (Given::Options(places), labels.join(", ")))
            }
        })
    }

    fn choose(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Answered> {
        let shown = match &seen.session.ask {
            Some(ask) if ask.id == self.id => ask,
            Some(_) => return Err(gone("that ask has gone, and another has taken its place")),
            None => return Err(gone("that ask has gone")),
        };
        let request = seen.link.as_ref().and_then(|link| link.request.as_ref());
        let given = request.map(|request| self.given(shown, &request.ask)).transpose()?.flatten();
        let Some((request, (given, label))) = request.zip(given) else {
            seen.has_pane()?;
            self.stage = Stage::Keys(Box::new(Answer::new(&self.id, &self.response)));
            return self.next(seen, timer);
        };
        let OpenRequest { id, is_last, is_inferred, body, reply, .. } = request;
        let given = match given {
            Given::Words(text) if shown.kind != AskKind::Question => {
                let conversation = seen.session.identity.conversation.clone();
                let target = seen.agent.map(|process| Target { process, conversation });
                self.instruction = Some(Attempt { text, target, ..Attempt::default() });
                Given::Cancel
            }
            given => given,
        };
        let is_complete = *is_last || given == Given::Cancel;
        let all = [request.given.clone(), vec![given]].concat();
        self.answered.label = label;
        self.answered.note = is_inferred.then(|| DIALOG_STAYS.to_owned());
        if !is_complete {
            self.stage = Stage::Counted;
            return act(Action::KeepAnswers(id.clone(), all));
        }
        let command = Command::Answer { request: id.clone(), reply: reply(body, &all) };
        self.stage = Stage::Holding(command);
        if all.last() == Some(&Given::Cancel) {
            act(Action::HoldQueue)
        } else {
            self.next(seen, timer)
        }
    }
}

fn gone(why: &str) -> Pending {
    Failure::not_typed(why).into()
}

/// The place among the link's options of the one that does what `shown`'s option at `place` does.
fn same_option(shown: &Ask, place: usize, own: &Ask) -> Option<usize> {
    let only_refusal = |ask: &Ask| {
        let mut refusals = (0..ask.options.len()).filter(|&at| ask.declines(at));
        refusals.next().filter(|_| refusals.next().is_none())
    };
    let plain_yes = |ask: &Ask| ask.choose("yes").ok()?.first().copied();
    let label = &shown.options[place].label;
    match own.options.iter().position(|option| option.label == *label) {
        _ if shown.kind == AskKind::Question => Some(place),
        Some(same) => Some(same),
        None if plain_yes(shown) == Some(place) => plain_yes(own),
        None if only_refusal(shown) == Some(place) => only_refusal(own),
        None => None,
    }
}

impl Sequence for LinkedAnswer {
    type Outcome = Answered;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Answered> {
        let not_known = |why: &str| {
            let message = format!("it is not known whether the answer counted: {why}");
            Err(Failure::failed(message).at(Typed::NotKnown).into())
        };
        match (&mut self.stage, &seen.outcome) {
            (Stage::Choosing, _) => self.choose(seen, timer),
            (Stage::Keys(keys), _) => keys.next(seen, timer),
            (Stage::Holding(command), _) => {
                let order = Action::Order(self.order.clone(), command.clone());
                self.stage = Stage::Ordered;
                act(order)
            }
            (Stage::Ordered, Outcome::Pending) => {
                timer.wait_for(false, Duration::MAX)?;
                not_known("its agent has not said")
            }
            (Stage::Ordered, Outcome::Unknown { reason }) => not_known(reason),
            (Stage::Ordered, Outcome::Refused { reason }) => Err(gone(reason)),
            (Stage::Ordered, Outcome::Lost { was_approved }) => {
                let how = match was_approved {
                    Some(true) => "and was approved",
                    Some(false) => "and was refused",
                    None => "so this answer did not count",
                };
                Err(Failure::failed(format!("the ask was answered elsewhere, {how}")).into())
            }
            (Stage::Ordered, Outcome::Done { .. }) => timer.enter(&mut self.stage, Stage::Counted),
            (Stage::Counted, _) => {
                let is_ready = self.instruction.is_none() || seen.session.status == Status::Idle;
                timer.wait_for(is_ready && !seen.has_ask(&self.id), KEY_PATIENCE)?;
                let Some(attempt) = self.instruction.take() else {
                    return Ok(self.answered.clone());
                };
                // Refusing a subagent's call leaves the main turn running, and the words then join that.
                let attempt = Attempt {
                    mid_turn: seen.session.status != Status::Idle
                        || seen.session.has_agents_running(),
                    ..attempt
                };
                let prompt = LinkedPrompt::new(&attempt, Vec::new(), format!("{}+", self.order));
                timer.enter(&mut self.stage, Stage::Instructing(Box::new(prompt)))
            }
            (Stage::Instructing(prompt), _) => match prompt.next(seen, timer) {
                Ok(Report::Typed(Delivery::Delivered)) => Ok(self.answered.clone()),
                Ok(Report::Typed(Delivery::LeftInDraft)) => {
                    Err(unsent("it is in the input box").into())
                }
                Ok(_) => Err(Failure::failed(UNRECORDED_INSTRUCTION).into()),
                Err(Pending::Failed(why)) => Err(unsent(&why.message).into()),
                Err(pending) => Err(pending),
            },
        }
    }
}
