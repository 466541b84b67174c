//! A person's live view of a pane, and the keys that they type into it.

mod program;

use std::time::{Duration, Instant};

use holdfast_panes::{Input, PaneAccess};
use holdfast_protocol::operations::{
    LiveScreen, Program, Stroke, TypeStrokes, Typed, WATCH_PATIENCE, WatchScreen,
};
use holdfast_protocol::queue::MAX_PROMPT_BYTES;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind, Obstacle, Progress};
use holdfast_wire::key::Key;
use tokio::time::{sleep_until, timeout, timeout_at};

use crate::keyboards::Pressed;
use crate::messages::{Act, Actors, Place, ToObserver, ToTypist, call};
use crate::tickets::Ticket;

/// The most strokes in one request.
const MAX_STROKES: usize = 64;
/// The longest text that is typed as keys. tmux takes a command of about 16 KB, and a byte takes three.
const MAX_TEXT_BYTES: usize = 2048;
/// How often tmux is asked for a screen that is being watched.
const POLL_PERIOD: Duration = Duration::from_millis(200);
const MIN_POLL_PERIOD: Duration = Duration::from_millis(10);

async fn locate(actors: &Actors, id: &SessionId) -> Result<Place, Failure> {
    call(&actors.observer, |reply| ToObserver::Locate(id.clone(), reply)).await
}

fn pane_of(place: &Place) -> Result<&dyn PaneAccess, Failure> {
    place.access.as_deref().ok_or_else(|| Failure::refused(Obstacle::NoTerminal))
}

fn program_in(place: &Place) -> Program {
    program::in_front(place.process, place.agent)
}

pub async fn watch(
    actors: &Actors,
    id: &SessionId,
    WatchScreen { after }: WatchScreen,
) -> Result<LiveScreen, Failure> {
    let _watching = actors.keyboards.count_watcher()?;
    let (keyboard, began) = (actors.keyboards.of(id), Instant::now());
    let mut keys = keyboard.subscribe();
    let place = locate(actors, id).await?;
    let pane = pane_of(&place)?;
    let view = loop {
        // Pausing first keeps a pane that never stops changing from being asked more often.
        if after.is_some() && !pane.tells_of_changes() {
            let since_key = keys.borrow_and_update().map(|(at, _)| at.elapsed());
            let _ = timeout(poll_period(since_key), keys.changed()).await;
        }
        let view = pane.view(after).await?;
        if Some(view.digest) != after || began.elapsed() >= WATCH_PATIENCE {
            break view;
        }
    };
    // The program is looked at last, so that it is no older than the screen.
    Ok(LiveScreen { view, program: program_in(&locate(actors, id).await?) })
}

/// The pause before tmux is asked again. It is short after a key, so that the echo shows at once.
fn poll_period(since_key: Option<Duration>) -> Duration {
    since_key.map_or(POLL_PERIOD, |since| (since / 2).clamp(MIN_POLL_PERIOD, POLL_PERIOD))
}

fn check(stroke: Stroke) -> Result<Input, String> {
    match stroke {
        Stroke::Text(text) if !(1..=MAX_TEXT_BYTES).contains(&text.len()) => {
            Err(format!("a text has 1 to {MAX_TEXT_BYTES} bytes; paste a longer one"))
        }
        Stroke::Text(text) => Ok(Input::Text(text)),
        Stroke::Key(name) => Key::try_from(name).map(Input::Key),
        Stroke::Paste(text) => {
            // An escape sequence could end the paste early, and the rest would be taken for keys.
            let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
            text.retain(|one| !one.is_control() || matches!(one, '\n' | '\t'));
            let fits = (1..=MAX_PROMPT_BYTES).contains(&text.len());
            let limit = || format!("a paste has 1 to {MAX_PROMPT_BYTES} bytes of text");
            fits.then_some(Input::Paste(text)).ok_or_else(limit)
        }
        Stroke::LeaveMode => Ok(Input::LeaveMode),
    }
}

pub async fn type_strokes(
    actors: &Actors,
    id: &SessionId,
    ticket: &Ticket,
    TypeStrokes { program, strokes }: TypeStrokes,
) -> Result<Typed, Failure> {
    let usage = |message| Failure::new(FailureKind::Usage, message).at(Progress::NotTyped);
    if !(1..=MAX_STROKES).contains(&strokes.len()) {
        return Err(usage(format!("give 1 to {MAX_STROKES} strokes")));
    }
    let strokes: Vec<_> =
        strokes.into_iter().map(check).collect::<Result<_, _>>().map_err(usage)?;
    let lend = |reply| ToTypist::Act(id.clone(), ticket.clone(), Act::LendTurn(reply));
    let _turn = timeout_at(ticket.deadline.into(), call(&actors.typist, lend))
        .await
        .unwrap_or_else(|_| Err(Failure::refused(Obstacle::Busy)))
        .map_err(|failure| failure.at(Progress::NotTyped))?;

    let (keyboard, all) = (actors.keyboards.of(id), strokes.len());
    for (count, stroke) in strokes.into_iter().enumerate() {
        let pressed = Pressed::of(&stroke);
        let last = *keyboard.borrow();
        if let Some((at, before)) = last {
            sleep_until((at + before.pause_before(pressed)).into()).await;
        }
        let typed = async {
            let place = ready(actors, id, &program, &stroke).await;
            let place = place.map_err(|failure| failure.at(Progress::NotTyped))?;
            if Instant::now() >= ticket.deadline {
                return Err(Failure::not_typed("the keys were held up on their way"));
            }
            let typing = pane_of(&place)?.send(stroke, Some(ticket.deadline));
            if count == 0 { ticket.begin(typing).await } else { typing.await }
        };
        if let Err(failure) = typed.await {
            let progress = failure.progress.unwrap_or(Progress::NotKnown);
            return Ok(Typed { count, failure: Some(failure.at(progress)) });
        }
        keyboard.send_replace(Some((Instant::now(), pressed)));
    }
    Ok(Typed { count: all, failure: None })
}

/// The session's place, if a key would reach the program that the person saw there.
async fn ready(
    actors: &Actors,
    id: &SessionId,
    expected: &str,
    stroke: &Input,
) -> Result<Place, Failure> {
    let place = locate(actors, id).await?;
    if !matches!(stroke, Input::LeaveMode) {
        if let Some(obstacle) = pane_of(&place)?.obstacle().await? {
            return Err(Failure::not_typed(obstacle));
        }
        let Program { id, shell, .. } = program_in(&place);
        if id != expected && shell.as_deref() != Some(expected) {
            return Err(Failure::not_typed("another program has taken the terminal"));
        }
    }
    Ok(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_cannot_end_itself_early() {
        let pasted = check(Stroke::Paste("a\r\n\tb\x1b[201~\x03\u{9b}c".into()));
        assert!(matches!(pasted, Ok(Input::Paste(text)) if text == "a\n\tb[201~c"));
        assert!(check(Stroke::Paste("\x1b".into())).is_err());
    }
}
