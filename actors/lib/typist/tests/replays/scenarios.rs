//! The requests that are replayed, each with what must be true of its outcome whatever the fault.

use holdfast_board::queue::{Attempt, Report, Target};
use holdfast_protocol::steering::{Answered, Choice, Delivery, Response};
use holdfast_protocol::{Failure, Progress};
use holdfast_transcript::Entry;
use holdfast_typist::{Action, Answer, ClearDraft, Interrupt, Prompt};

use crate::agent::PROCESS;
use crate::recordings::{PROMPT, Scene};
use crate::replay::{Fault, Replay};

pub struct Scenario {
    pub name: &'static str,
    /// How the agent starts, and another scene that it must have.
    pub scene: Scene,
    pub needs: Scene,
    pub play: fn(&mut Replay),
}

const fn scenario(name: &'static str, scene: Scene, play: fn(&mut Replay)) -> Scenario {
    Scenario { name, scene, needs: scene, play }
}

pub const ALL: &[Scenario] = &[
    scenario("prompt", Scene::Idle, |replay| prompt(replay, PROMPT, false)),
    scenario("retry in the box", Scene::Draft, |replay| {
        prompt(replay, PROMPT, true);
        assert_eq!(replay.pastes(), 0);
    }),
    scenario("command", Scene::Idle, |replay| prompt(replay, "/usage", false)),
    Scenario {
        needs: Scene::Menu,
        ..scenario("menu command", Scene::Idle, |replay| prompt(replay, "/model", false))
    },
    scenario("recovery from the box", Scene::Draft, |replay| recover(replay, PROMPT, 0)),
    scenario("recovery of nothing", Scene::Idle, |replay| recover(replay, PROMPT, 0)),
    scenario("approve", Scene::Permission, |replay| answer(replay, choose("yes"), true)),
    scenario("decline", Scene::Permission, |replay| answer(replay, choose("no"), false)),
    scenario("cancel", Scene::Permission, |replay| answer(replay, Response::Cancel, false)),
    scenario("close a menu", Scene::Menu, |replay| answer(replay, Response::Cancel, false)),
    scenario("instruct", Scene::Permission, instruct),
    scenario("own words", Scene::Question, |replay| {
        answer(replay, Response::Words("flat files".into()), true);
        assert!(replay.agent.answers.is_empty() || replay.agent.words == "flat files");
    }),
    scenario("interrupt", Scene::Working, |replay| interrupt(replay, false)),
    scenario("interrupt early", Scene::Working, |replay| interrupt(replay, true)),
    scenario("clear draft", Scene::Draft, clear_draft),
];

pub fn attempt(text: &str) -> Attempt {
    let target = Some(Target { process: PROCESS, conversation: None });
    Attempt { text: text.to_owned(), target, ..Attempt::default() }
}

pub fn choose(words: &str) -> Response {
    Response::Choose { choice: Choice::Words(words.into()), allow_cut: true }
}

/// A request fails only for a reason, and says that nothing was typed exactly when that is so.
fn check_failure(replay: &Replay, why: &Failure) {
    assert!(!replay.is_benign(), "{why}");
    assert_eq!(why.progress == Some(Progress::NotTyped), replay.typed.is_empty(), "{why}");
}

fn prompt(replay: &mut Replay, text: &str, was_retried: bool) {
    replay.needs_permit = true;
    let outcome = replay.run(Prompt::new(&Attempt { was_retried, ..attempt(text) }));
    match &outcome {
        Some(Ok(Report::Typed(Delivery::Delivered))) => assert_eq!(replay.agent.taken, [text]),
        Some(Ok(report)) => {
            assert!(!replay.is_benign(), "{report:?}");
            let has_entered = replay.typed.iter().any(|it| matches!(it, Action::Press(_)));
            match report {
                Report::Typed(Delivery::LeftInDraft) => assert!(replay.agent.taken.is_empty()),
                Report::Typed(Delivery::Unconfirmed | Delivery::Unchecked) => assert!(has_entered),
                other => panic!("{other:?}"),
            }
        }
        Some(Err(why)) => check_failure(replay, why),
        None => {}
    }
    let is_cut_off = outcome.is_none() || replay.active_fault() == Some(Fault::Unacknowledged);
    if let Some(position) = replay.permit.filter(|_| is_cut_off) {
        replay.fault = None;
        recover(replay, text, position);
    }
    replay.agent.read_input();
    assert!(replay.agent.taken.len() <= 1, "it was sent twice");
}

fn recover(replay: &mut Replay, text: &str, position: u64) {
    let (pastes, cut_off) =
        (replay.pastes(), Attempt { look_from: Some(position), ..attempt(text) });
    let was_typed = pastes == 1 || !replay.agent.draft.is_empty() || !replay.agent.taken.is_empty();
    let outcome = replay.run(Prompt::new(&cut_off)).or_else(|| replay.run(Prompt::new(&cut_off)));
    assert_eq!(replay.pastes(), pastes, "a recovery pasted");
    let is_traceable = replay.agent.recordings.has_transcript() && text == PROMPT;
    match outcome.unwrap() {
        Ok(Report::Typed(Delivery::Delivered)) => assert_eq!(replay.agent.taken, [text]),
        other => assert!(!replay.is_benign() || !was_typed || !is_traceable, "{other:?}"),
    }
    replay.agent.read_input();
    if replay.is_benign() && text == PROMPT {
        assert_eq!(replay.agent.taken.len(), usize::from(was_typed));
    }
    assert!(replay.agent.taken.len() <= 1, "it was sent twice");
}

fn answer(replay: &mut Replay, response: Response, approves: bool) {
    match replay.run(Answer::new("1", &response)) {
        Some(Ok(Answered { confirmed: true, .. })) => {
            let is_open =
                replay.agent.dialogs == 1 && replay.agent.scene.is_some_and(Scene::is_dialog);
            assert!(!is_open, "the dialog is still there");
            assert!(!replay.is_benign() || replay.agent.answers == [approves]);
        }
        Some(Ok(unconfirmed)) => assert!(!replay.is_benign(), "{unconfirmed:?}"),
        Some(Err(why)) => check_failure(replay, &why),
        None => {}
    }
    replay.agent.read_input();
    assert!(replay.agent.answers.is_empty() || replay.agent.answers == [approves], "wrong answer");
    assert!(replay.agent.draft.is_empty() && replay.agent.taken.is_empty(), "a key went astray");
}

fn instruct(replay: &mut Replay) {
    match replay.run(Answer::new("1", &Response::Words(PROMPT.into()))) {
        Some(Ok(_)) if replay.is_benign() || replay.agent.recordings.has_transcript() => {
            assert_eq!(replay.agent.taken, [PROMPT]);
            assert!(replay.typed.iter().any(|it| matches!(it, Action::PressAndHoldQueue(_))));
        }
        Some(Err(why)) => check_failure(replay, &why),
        Some(Ok(_)) | None => {}
    }
    replay.agent.read_input();
    assert!(!replay.agent.answers.contains(&true), "the ask was approved");
}

fn interrupt(replay: &mut Replay, returns_prompt: bool) {
    replay.agent.record(Entry::Request(PROMPT.into()));
    replay.agent.returns_prompt = returns_prompt && replay.agent.recordings.has_transcript();
    replay.is_interrupt = true;
    match replay.run(Interrupt::default()) {
        Some(Ok(true)) => {
            assert_ne!(replay.agent.scene, Some(Scene::Working));
            assert!(
                !replay.is_benign() || replay.agent.draft.is_empty(),
                "the prompt is in the box"
            );
        }
        Some(Ok(false)) => assert!(!replay.is_benign()),
        Some(Err(why)) => check_failure(replay, &why),
        None => {}
    }
    assert!(matches!(replay.typed.first(), None | Some(Action::PressAndHoldQueue(_))));
    assert!(!replay.agent.answers.contains(&true), "an ask was approved");
}

fn clear_draft(replay: &mut Replay) {
    match replay.run(ClearDraft::default()) {
        Some(Ok(())) => assert_eq!(replay.agent.draft, ""),
        Some(Err(why)) => check_failure(replay, &why),
        None => {}
    }
    replay.agent.read_input();
    assert!(replay.agent.taken.is_empty(), "the draft was submitted");
}
