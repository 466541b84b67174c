//! An answer that is bound to the agent's request, where its link has that.

use std::time::Duration;

use holdfast_agents::native::{Command, Given, OpenRequest, Outcome};
use holdfast_agents::prompt;
use holdfast_protocol::session::{Ask, AskKind};
use holdfast_protocol::steering::{Answered, Response};
use holdfast_protocol::{Failure, Obstacle, Progress as Typed, text};

use crate::answer::{Answer, LABEL_CHARS};
use crate::snapshot::Snapshot;
use crate::step::{Action, KEY_PATIENCE, Progress, Sequence, Timer, act};

const DIALOG_STAYS: &str = "its terminal still shows the dialog; press Esc there";

pub struct LinkedAnswer {
    id: String,
    response: Response,
    order: String,
    answered: Answered,
    stage: Stage,
}

enum Stage {
    Choosing,
    Keys(Box<Answer>),
    Ordered,
    /// The answer has counted, and the row has yet to show that.
    Counted,
}

impl LinkedAnswer {
    /// `order` is an id that no other order has had.
    pub fn new(id: &str, response: &Response, order: String) -> LinkedAnswer {
        let answered = Answered { confirmed: true, ..Answered::default() };
        let (id, response) = (id.to_owned(), response.clone());
        LinkedAnswer { id, response, order, answered, stage: Stage::Choosing }
    }

    /// The response as the link takes it, and its label. `None` is an option that only keys reach.
    fn given(&self, shown: &Ask, own: &Ask) -> Result<Option<(Given, String)>, Failure> {
        Ok(match &self.response {
            Response::Cancel => Some((Given::Cancel, "cancelled".to_owned())),
            Response::Words(words) => {
                let words = prompt::cleaned(words, shown.kind == AskKind::Question)?;
                let lead = if shown.kind == AskKind::Question { "" } else { "no, and: " };
                let label = format!("{lead}{}", text::line(&words, LABEL_CHARS));
                Some((Given::Words(words.trim_end().to_owned()), label))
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
        let is_complete = *is_last || given == Given::Cancel;
        let all = [request.given.clone(), vec![given]].concat();
        self.answered.label = label;
        self.answered.note = is_inferred.then(|| DIALOG_STAYS.to_owned());
        if !is_complete {
            self.stage = Stage::Counted;
            return act(Action::KeepAnswers(id.clone(), all));
        }
        self.stage = Stage::Ordered;
        let command = Command::Answer { request: id.clone(), reply: reply(body, &all) };
        act(Action::Order(self.order.clone(), command))
    }
}

fn gone(why: &str) -> crate::step::Pending {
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
                timer.wait_for(!seen.has_ask(&self.id), KEY_PATIENCE)?;
                Ok(self.answered.clone())
            }
        }
    }
}
