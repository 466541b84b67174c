//! Whether a dialog took our answer, or one that was given in the terminal a moment earlier.
//!
//! A dialog stays on the screen briefly after it has been answered. A key that is pressed then is
//! dropped, or lands in the input box, and the dialog goes just as if it had taken that key.

use holdfast_agents::prompt::letters;
use holdfast_agents::rules::Rules;
use holdfast_protocol::session::{Ask, AskKind};
use holdfast_transcript::{Digest, Entry, Row};

use crate::snapshot::Snapshot;

/// How much of a call's subject is looked for in an ask, which may show only its start.
const COMPARED_CHARS: usize = 200;

pub enum Doubt {
    /// Another answer came first.
    Lost(&'static str),
    /// We refused, and the agent has yet to show a refusal.
    Unproved,
}

/// Why our choice of `places` may not have counted. `is_stray` says that our key is in the input box.
pub fn doubt(
    seen: &Snapshot,
    before: &Snapshot,
    ask: &Ask,
    places: &[usize],
    is_stray: bool,
) -> Option<Doubt> {
    let offset = before.transcript.as_ref().map_or(0, |it| it.end.offset);
    let rows = seen.rows.split_at(seen.rows.partition_point(|row| row.end <= offset));
    let declines = places.iter().all(|&at| ask.declines(at));
    Some(match decision(seen, rows, ask, places) {
        Decision::Approved if declines => Doubt::Lost("and was approved"),
        Decision::Refused if !declines => Doubt::Lost("and was refused"),
        _ if is_stray || has_other_answer(rows.1, ask, places) => {
            Doubt::Lost("so this answer did not count")
        }
        Decision::NotYetShown if declines => Doubt::Unproved,
        _ => return None,
    })
}

/// What the agent did with a permission or a plan.
#[derive(Clone, Copy)]
enum Decision {
    Approved,
    Refused,
    /// A refusal would show, and none has so far.
    NotYetShown,
    /// Nothing would show which it was.
    Unobservable,
}

/// The end of a transcript, split where it stood when the key was pressed.
type Rows<'a> = (&'a [Row], &'a [Row]);

/// Goes by the transcript if that has the call, and else by the screen.
fn decision(seen: &Snapshot, rows: Rows, ask: &Ask, places: &[usize]) -> Decision {
    if !matches!(ask.kind, AskKind::Permission | AskKind::Plan) {
        return Decision::Unobservable;
    }
    let rules = seen.rules();
    match recorded_decision(rows, ask, rules).filter(|_| rules.records_refusals()) {
        // An agent may ask for the reason before it refuses.
        Some(Decision::NotYetShown) if seen.session.ask.is_some() => return Decision::Unobservable,
        Some(recorded) => return recorded,
        None => {}
    }
    let interrupts = |&at: &usize| rules.is_interrupting_option(&ask.options[at].label);
    let some_option_interrupts = (0..ask.options.len()).any(|at| interrupts(&at));
    if some_option_interrupts && rules.shows_interrupted_turn(&seen.styled) {
        Decision::Refused
    } else if some_option_interrupts
        && places.iter().all(interrupts)
        // Refusing a subagent's call leaves the main turn running.
        && !seen.session.has_agents_running()
    {
        Decision::NotYetShown
    } else {
        Decision::Unobservable
    }
}

/// What became of the call that `ask` names, if the transcript has that call.
fn recorded_decision((earlier, later): Rows, ask: &Ask, rules: &Rules) -> Option<Decision> {
    let start = |subject: &str| letters(subject).chars().take(COMPARED_CHARS).collect::<String>();
    let (open, text) = (Digest::of(earlier.iter().cloned()).open_calls, letters(&ask.text));
    let (asked, was_approved) = (open.iter().rev())
        .filter(|(call, _)| !call.subject.is_empty() && text.contains(&start(&call.subject)))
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
    let recorded = || later.iter().flat_map(|row| &row.entries).find_map(decide);
    was_approved.then_some(Decision::Approved).or_else(recorded).or(Some(Decision::NotYetShown))
}

/// Whether a question has been recorded with another option, and without a chosen one.
fn has_other_answer(later: &[Row], ask: &Ask, places: &[usize]) -> bool {
    let is_other = |answer: &str| {
        let is_given = |at: usize| letters(answer).contains(&letters(&ask.options[at].label));
        !places.iter().all(|&at| is_given(at)) && (0..ask.options.len()).any(is_given)
    };
    let mut entries = later.iter().flat_map(|row| &row.entries);
    entries.any(|entry| matches!(entry, Entry::Answer(text) if is_other(text)))
}
