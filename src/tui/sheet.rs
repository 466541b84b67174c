//! What the user fills in to act on a session, and the action that it comes to.
//!
//! A sheet holds its own copy of what it shows, so nothing moves between reading and choosing.

use std::collections::BTreeSet;

use holdfast_protocol::operations::{
    AddComment, Answer, ClearError, DeleteComment, Finish, HandOff, MarkReviewed, SendReview,
    SetPr, Undo,
};
use holdfast_protocol::prs::Pr;
use holdfast_protocol::queue::{PromptState, QueuedPrompt};
use holdfast_protocol::session::{Ask, AskKind, SessionId};
use holdfast_protocol::steering::{Choice, Response};
use holdfast_protocol::text;
use holdfast_protocol::turns::Turns;
use holdfast_protocol::work::Start;
use ratatui::crossterm::event::KeyCode;
use ratatui::crossterm::event::KeyCode::Char;

use super::editor::Editor;
use super::keys::Key;
use super::keys::Key::{Control, Plain};
use super::landing::{HandoffForm, Job, LandForm, Offer};
use super::pr_form::PrForm;
use super::task::TaskForm;

pub struct Sheet {
    pub session: SessionId,
    pub name: String,
    pub form: Form,
    /// Why the last attempt came to nothing.
    pub refusal: Option<String>,
    /// How far an ask's text is scrolled.
    pub top: usize,
}

pub enum Form {
    Answer {
        ask: Ask,
        at: usize,
        ticked: BTreeSet<usize>,
    },
    /// The second step of approving a cut ask, which shows the pane.
    Confirm {
        ask: Ask,
        places: Vec<usize>,
    },
    Reply(Editor),
    /// The user's own words for an ask.
    Words {
        ask: Ask,
        /// The places of the boxes that go with the words.
        ticked: Vec<usize>,
        editor: Editor,
    },
    Rename(Editor),
    /// The last keys that were passed on, and those that wait for them.
    Keys {
        pressed: Vec<String>,
        waiting: Vec<String>,
    },
    /// `None` until it has been listed.
    Queue {
        prompts: Option<Vec<QueuedPrompt>>,
        at: usize,
    },
    End,
    Start(TaskForm),
    Land(LandForm),
    Offer(Offer),
    HandOff(HandoffForm),
    /// The change to the agent's settings, once that is known.
    Integrate {
        change: Option<String>,
    },
    /// What finishing would do, once that has been checked.
    Finish {
        keep_branch: bool,
        /// Whether to end the processes in its worktree, once any have been found there.
        stop: Option<bool>,
        plan: Option<String>,
    },
    /// A comment on a line of the diff, and all the comments as a prompt.
    Comment(Editor, AddComment),
    Review(Editor, SendReview),
    /// `None` until they have been listed.
    Turns {
        listed: Option<Turns>,
        at: usize,
    },
    /// What the undo would do, once that has been checked.
    Undo {
        undo: Undo,
        plan: Option<String>,
    },
    Dismiss {
        items: Vec<(&'static str, String)>,
        at: usize,
    },
    /// One place past the records stands for a new one.
    PickPr {
        prs: Vec<Pr>,
        at: usize,
    },
    EditPr(PrForm),
}

/// What the user wants done with a session.
#[derive(Debug, PartialEq, Eq)]
pub enum Intent {
    Send {
        text: String,
        now: bool,
    },
    Answer(Answer),
    /// The text of an item, as it was shown.
    Dismiss(String),
    SetPr(SetPr),
    ClearError(ClearError),
    /// Queues this text for each of these sessions.
    Queue(String, Vec<SessionId>),
    CancelPrompt(String),
    RetryPrompts(Vec<String>),
    Interrupt,
    Keys(Vec<String>),
    Rename(String),
    Pin(bool),
    MarkAllRead,
    Sleep,
    /// Sends the feedback on the pull request with this address.
    Feedback(String),
    Start(Box<Start>),
    Integrate {
        dry_run: bool,
    },
    Run(Job),
    HandOff(Box<HandOff>),
    Finish(Finish),
    Comment(AddComment),
    /// With the checkpoint that the open diff shows.
    DeleteComment(DeleteComment, Option<u64>),
    SendReview(SendReview),
    MarkReviewed(MarkReviewed),
    Undo(Undo),
    /// One conversation, or all that were cut off.
    Resume(Option<String>),
    End,
}

/// Something to carry out, nothing yet, or what is wrong with the input.
pub type Step = anyhow::Result<Option<Intent>>;

impl Form {
    /// `width` is that of the editor on the screen.
    pub fn press(&mut self, key: Key, width: usize) -> Step {
        match self {
            Form::Answer { ask, .. } if key == Plain(Char('x')) => {
                Ok(Some(Intent::Answer(Answer { ask: ask.id.clone(), response: Response::Cancel })))
            }
            Form::Answer { ask, ticked, .. }
                if key == Plain(Char('r')) && ask.kind != AskKind::Dialog =>
            {
                let ticked = ticked.iter().copied().collect();
                *self = Form::Words { ask: ask.clone(), ticked, editor: Editor::default() };
                Ok(None)
            }
            Form::Answer { ask, .. } if ask.options.is_empty() => Ok(None),
            Form::Words { ask, ticked, editor } => {
                Ok(edit(editor, key, width)?.map(|words| answer_in_words(ask, ticked, words)))
            }
            Form::Rename(editor) => Ok(edit(editor, key, width)?.map(Intent::Rename)),
            Form::Start(form) => Ok(form.press(key, width)?.map(Intent::Start)),
            Form::Land(form) => Ok(form.press(key, width).map(|()| None)?),
            Form::Offer(offer) => Ok(offer
                .job
                .clone()
                .filter(|_| key == Plain(Char('y')))
                .map(|(job, _)| Intent::Run(job))),
            Form::HandOff(form) => Ok(form.press(key, width)?.map(|it| Intent::HandOff(it.into()))),
            Form::Comment(editor, AddComment { replaces: Some(id), checkpoint, .. })
                if key == Plain(KeyCode::Enter) && editor.text().trim().is_empty() =>
            {
                Ok(Some(Intent::DeleteComment(DeleteComment { id: id.clone() }, *checkpoint)))
            }
            Form::Comment(editor, comment) => {
                let written = |text| Intent::Comment(AddComment { text, ..comment.clone() });
                Ok(edit(editor, key, width)?.map(written))
            }
            Form::Review(editor, send) => {
                let edited =
                    |text| Intent::SendReview(SendReview { text: Some(text), ..send.clone() });
                Ok(edit(editor, key, width)?.map(edited))
            }
            Form::Turns { listed, at } => {
                let count = listed.as_ref().map_or(0, |listed| listed.turns.len());
                // A digit would name a place in the list, which need not be a turn's number.
                pick(at, if key.place().is_some() { 0 } else { count }, key);
                Ok(None)
            }
            Form::Undo { undo, plan } if key == Plain(Char('r')) => {
                (*undo, *plan) =
                    (Undo { redo: !undo.redo, dry_run: true, ..Undo::default() }, None);
                Ok(Some(Intent::Undo(undo.clone())))
            }
            Form::Undo { undo, plan } => Ok((key == Plain(Char('y')) && plan.is_some())
                .then(|| Intent::Undo(Undo { dry_run: false, ..undo.clone() }))),
            Form::Finish { keep_branch, stop, plan } => {
                match key {
                    Plain(Char('k')) => (*keep_branch, *plan) = (!*keep_branch, None),
                    Plain(Char('s')) if *stop == Some(false) => (*stop, *plan) = (Some(true), None),
                    Plain(Char('y')) if plan.is_some() => {}
                    _ => return Ok(None),
                }
                let (keep_branch, stop) = (*keep_branch, *stop == Some(true));
                Ok(Some(Intent::Finish(Finish { keep_branch, dry_run: plan.is_none(), stop })))
            }
            Form::Integrate { change } => Ok((key == Plain(Char('y')) && change.is_some())
                .then_some(Intent::Integrate { dry_run: false })),
            Form::Keys { .. } => Ok(None),
            Form::Queue { prompts, at } => {
                Ok(manage(prompts.as_deref().unwrap_or_default(), at, key))
            }
            Form::End => Ok((key == Plain(Char('y'))).then_some(Intent::End)),
            Form::Answer { ask, at, ticked } => {
                let Some(places) = choose(ask, at, ticked, key)? else { return Ok(None) };
                if ask.cut && !places.iter().all(|&place| ask.declines(place)) {
                    *self = Form::Confirm { ask: ask.clone(), places };
                    return Ok(None);
                }
                Ok(Some(answer(ask, &places, false)))
            }
            Form::Confirm { ask, places } => {
                Ok((key == Plain(Char('y'))).then(|| answer(ask, places, true)))
            }
            Form::Reply(editor) => {
                let prompt = |text| Intent::Send { text, now: key == Control('s') };
                Ok(edit(editor, key, width)?.map(prompt))
            }
            Form::Dismiss { items, at } => {
                pick(at, items.len(), key);
                let dismiss = || Intent::Dismiss(items[*at].1.clone());
                Ok((key == Plain(KeyCode::Enter)).then(dismiss))
            }
            Form::PickPr { prs, at } => {
                if pick(at, prs.len() + 1, key) || key == Plain(KeyCode::Enter) {
                    *self = Form::EditPr(PrForm::of(prs.get(*at)));
                }
                Ok(None)
            }
            Form::EditPr(form) => Ok(form.press(key, width)?.map(Intent::SetPr)),
        }
    }

    pub fn paste(&mut self, pasted: &str) -> Step {
        match self {
            Form::Reply(editor)
            | Form::Words { editor, .. }
            | Form::Comment(editor, _)
            | Form::Land(LandForm { message: editor, .. })
            | Form::HandOff(HandoffForm { prompt: editor, .. })
            | Form::Review(editor, _) => editor.insert(pasted)?,
            Form::Start(form) => form.editor().insert(pasted)?,
            Form::Rename(editor) => editor.insert(&text::line(pasted, usize::MAX))?,
            Form::EditPr(form) => {
                let line = text::line(pasted, usize::MAX);
                form.editor().map(|editor| editor.insert(&line)).transpose()?;
            }
            _ => {}
        }
        Ok(None)
    }
}

/// Moves `at` among `count` choices. True if `key` named one by its number.
fn pick(at: &mut usize, count: usize, key: Key) -> bool {
    match key {
        Plain(KeyCode::Up | Char('k')) | Control('p') => *at = at.saturating_sub(1),
        Plain(KeyCode::Down | Char('j')) | Control('n') if *at + 1 < count => *at += 1,
        _ if let Some(place) = key.place().filter(|&place| place < count) => {
            *at = place;
            return true;
        }
        _ => {}
    }
    false
}

fn positions(places: &[usize]) -> Choice {
    Choice::Positions(places.iter().map(|place| place + 1).collect())
}

fn answer_in_words(ask: &Ask, ticked: &[usize], words: String) -> Intent {
    let response = match ticked {
        [] => Response::Words(words),
        _ => Response::ChooseAndAdd { choice: positions(ticked), words },
    };
    Intent::Answer(Answer { ask: ask.id.clone(), response })
}

fn answer(ask: &Ask, places: &[usize], allow_cut: bool) -> Intent {
    let choice = positions(places);
    Intent::Answer(Answer { ask: ask.id.clone(), response: Response::Choose { choice, allow_cut } })
}

/// The places of the chosen options, once `key` has completed the choice.
fn choose(
    ask: &Ask,
    at: &mut usize,
    ticked: &mut BTreeSet<usize>,
    key: Key,
) -> anyhow::Result<Option<Vec<usize>>> {
    let (is_named, is_enter) = (pick(at, ask.options.len(), key), key == Plain(KeyCode::Enter));
    let places = match ask.multiple {
        false if is_named || is_enter => vec![*at],
        true if is_enter => {
            anyhow::ensure!(!ticked.is_empty(), "tick at least one, with Space or its number");
            ticked.iter().copied().collect()
        }
        true if is_named || key == Plain(Char(' ')) => {
            if !ticked.remove(at) {
                ticked.insert(*at);
            }
            return Ok(None);
        }
        _ => return Ok(None),
    };
    Ok(Some(places))
}

/// Gives the text once `key` submits it.
fn edit(editor: &mut Editor, key: Key, width: usize) -> anyhow::Result<Option<String>> {
    match key {
        Plain(KeyCode::Enter) | Control('s') if !editor.text().trim().is_empty() => {
            return Ok(Some(editor.text().to_owned()));
        }
        Control('j') => editor.insert("\n")?,
        _ => editor.press(key, width)?,
    }
    Ok(None)
}

fn manage(prompts: &[QueuedPrompt], at: &mut usize, key: Key) -> Option<Intent> {
    pick(at, prompts.len(), key);
    let chosen = prompts.get(*at)?;
    match key {
        Plain(Char('x')) => Some(Intent::CancelPrompt(chosen.id.clone())),
        Plain(Char('r')) => Some(Intent::RetryPrompts(vec![chosen.id.clone()])),
        Plain(Char('R')) => {
            let held = prompts
                .iter()
                .filter(|one| one.state == PromptState::Held && one.session == chosen.session);
            Some(Intent::RetryPrompts(held.map(|one| one.id.clone()).collect()))
        }
        _ => None,
    }
}
