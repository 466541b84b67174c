//! Which turns an undo or a redo reverses, and what it has to say of them.

use holdfast_checkpoints::ledger::{Series, TurnRecord, UndoRecord};
use holdfast_checkpoints::refusal;
use holdfast_checkpoints::undo::Span;
use holdfast_protocol::operations::Undo;
use holdfast_protocol::{Failure, FailureKind};

use super::showing::find_turn;

/// How many of the branches and stashes that one turn has deleted are named.
const MAX_NAMED_REFS: usize = 10;

/// What is to be reversed.
pub struct Choice {
    pub turns: Vec<u32>,
    pub spans: Vec<Span>,
    pub notes: Vec<String>,
}

fn nothing(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::NotFound, message)
}

pub fn choose(series: Option<&Series>, Undo { turn, redo, .. }: &Undo) -> Result<Choice, Failure> {
    if *redo {
        let last = series.and_then(|series| series.undos.last());
        let UndoRecord { turns, before, after } =
            last.cloned().ok_or_else(|| nothing("it has no undo to take back"))?;
        return Ok(Choice {
            turns,
            spans: vec![Span { before, after, at: None }],
            notes: Vec::new(),
        });
    }
    find_turn(series, *turn)?;
    let mut standing = series.iter().flat_map(|it| &it.turns).filter(|record| !record.turn.undone);
    let records: Vec<_> = match turn {
        Some(first) => standing.filter(|record| record.turn.number >= *first).collect(),
        None => Vec::from_iter(standing.next_back()),
    };
    if records.is_empty() {
        return Err(nothing(
            "those turns are undone already; `undo --redo` takes back the last undo",
        ));
    }
    let mut choice = Choice { turns: Vec::new(), spans: Vec::new(), notes: Vec::new() };
    for record in records {
        let (turn, number) = (&record.turn, record.turn.number);
        let Some((before, after)) = record.before.zip(record.after) else {
            let why = turn.error.as_deref().unwrap_or_default();
            return Err(refusal(format!("turn {number} has no checkpoint: {why}")));
        };
        if turn.shared && before != after {
            return Err(refusal(format!(
                "another agent worked in the same checkout during turn {number}, so it is not known whose the changes are"
            )));
        }
        let late =
            format!("a checkpoint of turn {number} may be late, so some of its changes may stay");
        choice.notes.extend(turn.late.then_some(late));
        choice
            .notes
            .extend(record.other_refs.iter().take(MAX_NAMED_REFS).map(|it| it.note(number)));
        choice.turns.push(number);
        match (&record.began_in, choice.spans.last_mut()) {
            (None, _) => choice.spans.push(Span { before, after, at: Some(turn.at) }),
            (Some(_), Some(last)) if last.after == before => last.after = after,
            (Some(operation), _) => return Err(began_midway(series, record, operation)),
        }
    }
    if choice.spans.iter().all(|span| span.before == span.after) {
        let mut earlier = series.iter().flat_map(|it| &it.turns).map(|record| &record.turn);
        let last = earlier.rfind(|turn| turn.files > 0 && !turn.undone);
        choice.notes.extend(
            last.map(|turn| format!("turn {} is the last that changed files", turn.number)),
        );
    }
    Ok(choice)
}

/// The earliest turn that has to be undone with this one: itself, or the turn that started the rebase or
/// merge in which it began. There is none if files were changed between those turns.
fn first_to_undo(series: &Series, record: &TurnRecord) -> Option<u32> {
    let is_earlier = |it: &&TurnRecord| it.turn.number < record.turn.number;
    let (mut earlier, mut first) = (series.turns.iter().rev().filter(is_earlier), record);
    while first.began_in.is_some() {
        first = earlier.next().filter(|it| it.after == first.before)?;
    }
    Some(first.turn.number)
}

fn began_midway(series: Option<&Series>, record: &TurnRecord, operation: &str) -> Failure {
    let remedy = match series.and_then(|series| first_to_undo(series, record)) {
        Some(first) => format!("`--turn {first}` undoes it with the turn that started that"),
        None => format!("`holdfast diff` with `--turn {}` has its lines", record.turn.number),
    };
    refusal(format!(
        "turn {} began in the middle of a {operation}, which cannot be brought back; {remedy}",
        record.turn.number
    ))
}
