//! Whether a dialog took our answer, or one that was given in the terminal a moment earlier.
//!
//! A dialog stays on the screen briefly after it has been answered. A key that is pressed then is
//! dropped, or lands in the input box, and the dialog goes just as if it had taken that key.

use std::time::{Duration, Instant};

use holdfast_agents::Input;
use holdfast_agents::prompt::{is_recorded_as, letters};
use holdfast_agents::rules::Rules;
use holdfast_protocol::Failure;
use holdfast_protocol::session::{Ask, AskKind};
use holdfast_runtime::task;
use holdfast_transcript::{Digest, Entry, Row, read_back};
use holdfast_wire::key::Key;
use tokio::time::sleep;

use super::guards::Look;
use super::keyboard::{BETWEEN_KEYS, CONFIRM_PATIENCE, KEY_PATIENCE, Keyboard};

/// How long a key that came too late may take to show in the input box.
const STRAY_KEY_PATIENCE: Duration = Duration::from_millis(500);
/// How many rows from before the answer are searched for the call that was asked about.
const EARLIER_ROWS_READ: usize = 64;

/// What the agent did with a permission or a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Decision {
    Approved,
    Refused,
    /// A refusal would show, and none has so far.
    NotYetShown,
    /// Nothing would show which it was.
    Unobservable,
}

/// The end of a transcript, split where it stood when the key was pressed.
#[derive(Default)]
struct Rows {
    earlier: Vec<Row>,
    later: Vec<Row>,
}

impl Rows {
    async fn around(before: &Look) -> Rows {
        let Some(timeline) = &before.transcript else { return Rows::default() };
        let (Some((path, parse)), offset) = (timeline.file(), timeline.end.offset) else {
            return Rows::default();
        };
        let read = move || {
            let mut count = 0;
            let rows = read_back(&path, parse, |row| {
                count += usize::from(row.end <= offset);
                count >= EARLIER_ROWS_READ
            });
            let (earlier, later) = rows.into_iter().partition(|row| row.end <= offset);
            Rows { earlier, later }
        };
        task::blocking(read).await
    }

    fn later_entries(&self) -> impl Iterator<Item = &Entry> {
        self.later.iter().flat_map(|row| &row.entries)
    }

    /// What became of the call that `ask` names, if the transcript has that call.
    fn decision(&self, ask: &Ask, rules: &Rules) -> Option<Decision> {
        let open = Digest::of(self.earlier.iter().cloned()).open_calls;
        let (asked, was_approved) = (open.iter().rev())
            .filter(|(call, _)| {
                !call.subject.is_empty() && is_recorded_as(&call.subject, &ask.text)
            })
            .max_by_key(|(call, approved)| (call.subject.len(), !approved))?;
        let decide = |entry: &Entry| match entry {
            Entry::Approved { call } if *call == asked.id => Some(Decision::Approved),
            Entry::Returned { call, output } if *call == asked.id => {
                let is_refused = rules.is_output_of_refusal(output);
                Some(if is_refused { Decision::Refused } else { Decision::Approved })
            }
            Entry::Interrupted => Some(Decision::Refused),
            _ => None,
        };
        let approval = was_approved.then_some(Decision::Approved);
        approval.or_else(|| self.later_entries().find_map(decide)).or(Some(Decision::NotYetShown))
    }

    /// Whether a question has been recorded with another option, and without a chosen one.
    fn has_other_answer(&self, ask: &Ask, places: &[usize]) -> bool {
        let is_other = |answer: &str| {
            let is_given = |at: usize| letters(answer).contains(&letters(&ask.options[at].label));
            !places.iter().all(|&at| is_given(at)) && (0..ask.options.len()).any(is_given)
        };
        self.later_entries().any(|entry| matches!(entry, Entry::Answer(text) if is_other(text)))
    }
}

/// Goes by the transcript if that has the call, and else by the screen.
fn decision(look: &Look, rows: &Rows, ask: &Ask, places: &[usize]) -> Decision {
    let is_decided = matches!(ask.kind, AskKind::Permission | AskKind::Plan);
    let Some(rules) = look.rules().filter(|_| is_decided) else { return Decision::Unobservable };
    match rows.decision(ask, rules).filter(|_| rules.records_refusals()) {
        // An agent may ask for the reason before it refuses.
        Some(Decision::NotYetShown) if look.session.ask.is_some() => return Decision::Unobservable,
        Some(recorded) => return recorded,
        None => {}
    }
    let interrupts = |&at: &usize| rules.is_interrupting_option(&ask.options[at].label);
    let some_option_interrupts = (0..ask.options.len()).any(|at| interrupts(&at));
    if some_option_interrupts && rules.shows_interrupted_turn(&look.styled) {
        Decision::Refused
    } else if some_option_interrupts
        && places.iter().all(interrupts)
        // Refusing a subagent's call leaves the main turn running.
        && !look.session.has_agents_running()
    {
        Decision::NotYetShown
    } else {
        Decision::Unobservable
    }
}

impl Keyboard {
    /// Fails if `ask`, which has gone since the look `before`, was not answered by our `keys`.
    pub async fn check_answer_counted(
        &self,
        before: &Look,
        ask: &Ask,
        places: &[usize],
        keys: &[Key],
    ) -> Result<(), Failure> {
        let declines = places.iter().all(|&at| ask.declines(at));
        let typed = keys.last().and_then(|key| match key {
            Key::Char(character) => Some(*character),
            _ => None,
        });
        let began = Instant::now();
        loop {
            // An answer may end the agent or its session, or start another conversation.
            let look = self.look().await.ok().filter(|look| {
                look.agent == before.agent
                    && look.is_still_in(&before.session.identity.conversation)
            });
            let Some(look) = look else { return Ok(()) };
            let rows = Rows::around(before).await;
            let decision = decision(&look, &rows, ask, places);
            let draft = if let Input::Draft(draft) = &look.input { draft.trim() } else { "" };
            let ends_with_our_key = typed.is_some_and(|key| draft.ends_with(key));
            let is_stray = ends_with_our_key && draft.chars().count() == 1;
            let is_unproved = declines && decision == Decision::NotYetShown;
            let patience =
                if is_unproved && !is_stray { CONFIRM_PATIENCE } else { STRAY_KEY_PATIENCE };
            if began.elapsed() < patience {
                sleep(BETWEEN_KEYS).await;
                continue;
            }
            let may_hide_key =
                look.input == Input::Empty && look.rules().is_some_and(Rules::hides_late_key);
            if typed.is_some() && may_hide_key && look.is_same_place(before) {
                // This deletes nothing unless our key is there.
                let _ = self.pane.press(Key::Backspace).await;
            }
            let why = match decision {
                Decision::Approved if declines => {
                    "that ask was answered elsewhere first, and was approved"
                }
                Decision::Refused if !declines => {
                    "that ask was answered elsewhere first, and was refused"
                }
                _ if is_stray || rows.has_other_answer(ask, places) => {
                    "that ask was answered elsewhere first, so this answer did not count"
                }
                _ if is_unproved => {
                    "the dialog has gone, but the agent shows no refusal, so it is not known \
                     whether it was answered elsewhere first"
                }
                _ => return Ok(()),
            };
            if ends_with_our_key && look.is_same_place(before) {
                self.take_key_back(&look).await;
            }
            return Err(Failure::failed(why));
        }
    }

    /// A failure here leaves one character in the input box, and must not hide what was decided.
    async fn take_key_back(&self, shown: &Look) {
        if self.pane.press(Key::Backspace).await.is_ok() {
            let _ = self.look_until(KEY_PATIENCE, |look| look.input != shown.input).await;
        }
    }
}
