//! Answering a dialog: with one of its options, in the user's own words, or by closing it.

use holdfast_agents::{Input, prompt};
use holdfast_protocol::session::{Ask, AskKind};
use holdfast_protocol::steering::{Answered, Choice, Response};
use holdfast_protocol::{Failure, Obstacle, text};

use crate::own_words::{Field, Instruction};
use crate::pick::Pick;
use crate::snapshot::Snapshot;
use crate::step::{Progress, Sequence, Timer};

/// How much of the user's words is repeated as the answer's label.
pub(crate) const LABEL_CHARS: usize = 80;

pub struct Answer {
    id: String,
    response: Response,
    label: String,
    /// What types the answer, once the dialog has been read. Its outcome is whether the dialog went.
    typing: Option<Box<dyn Sequence<Outcome = bool> + Send + Sync>>,
}

impl Answer {
    pub fn new(id: &str, response: &Response) -> Answer {
        Answer { id: id.to_owned(), response: response.clone(), label: String::new(), typing: None }
    }

    fn plan(&mut self, seen: &Snapshot) -> Result<(), Failure> {
        let ask = seen.asking(&self.id).map_err(Failure::not_typed)?;
        self.typing = Some(match &self.response {
            Response::Choose { choice, allow_cut } => {
                // An agent may offer no option until the user has sent or cleared a draft.
                if ask.options.is_empty() && matches!(seen.input, Input::Draft(_)) {
                    return Err(Failure::refused(Obstacle::Draft));
                }
                let places = choice.places(ask)?;
                if ask.cut && !allow_cut && !places.iter().all(|&at| ask.declines(at)) {
                    return Err(Failure::refused(Obstacle::CutAsk));
                }
                let labels: Vec<_> = places.iter().map(|&at| &*ask.options[at].label).collect();
                self.label = labels.join(", ");
                Box::new(Pick::options(seen, ask, places)?)
            }
            Response::Cancel => {
                self.label = "cancelled".to_owned();
                Box::new(Pick::cancel(seen, ask)?)
            }
            Response::ChooseAndAdd { choice, words } => {
                let (places, words, label) = boxes_and_words(ask, choice, words)?;
                self.label = label;
                Box::new(Field::new(seen, ask, places, words)?)
            }
            Response::Words(words) => {
                // In a question's field, `!` starts no command.
                let words = prompt::cleaned(words, ask.kind == AskKind::Question)?;
                self.label = text::line(&words, LABEL_CHARS);
                match ask.kind {
                    AskKind::Dialog => {
                        let why = "this dialog takes no words; choose an option or cancel it";
                        return Err(Failure::not_typed(why));
                    }
                    AskKind::Question => Box::new(Field::new(seen, ask, Vec::new(), words)?),
                    AskKind::Permission | AskKind::Plan => {
                        self.label.insert_str(0, "no, and: ");
                        Box::new(Instruction::new(seen, ask, words)?)
                    }
                }
            }
        });
        Ok(())
    }
}

/// The places of the boxes to tick, the words to add, and the label of that answer.
pub(crate) fn boxes_and_words(
    ask: &Ask,
    choice: &Choice,
    words: &str,
) -> Result<(Vec<usize>, String, String), Failure> {
    if ask.kind != AskKind::Question || !ask.multiple {
        return Err(Failure::not_typed("this ask takes an option or your own words, not both"));
    }
    let (places, words) = (choice.places(ask)?, prompt::cleaned(words, true)?);
    let labels: Vec<_> = places.iter().map(|&at| &*ask.options[at].label).collect();
    let label = format!("{}, {}", labels.join(", "), text::line(&words, LABEL_CHARS));
    Ok((places, words, label))
}

impl Sequence for Answer {
    type Outcome = Answered;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Answered> {
        let Some(typing) = &mut self.typing else {
            let delay = seen.rules().typing.dialog_delay;
            timer.wait_for(seen.asking(&self.id).is_err() || seen.ask_age >= delay, delay * 2)?;
            self.plan(seen)?;
            return self.next(seen, timer);
        };
        Ok(Answered { confirmed: typing.next(seen, timer)?, label: self.label.clone(), note: None })
    }
}
