//! Single replays of what the faults do not bring about.

use std::time::{Duration, Instant};

use holdfast_board::queue::{Attempt, Report};
use holdfast_protocol::session::Status;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, FailureKind, Obstacle, Progress};
use holdfast_transcript::Entry;
use holdfast_typist::{
    Action, Answer, CheckIdle, Interrupt, NamedKeys, Prompt, Sequence, Snapshot, Step, Typist,
};
use holdfast_wire::key::Key;

use crate::agent::Agent;
use crate::recordings::{PROMPT, Recordings, Scene};
use crate::replay::{Fault, Replay};
use crate::scenarios::{attempt, choose};

const SECOND: Duration = Duration::from_secs(1);
const DELIVERED: Report = Report::Typed(Delivery::Delivered);

/// Runs a sequence on virtual time, where only `react` changes what is seen. Gives its outcome and how long it took.
fn drive<S: Sequence>(
    sequence: S,
    mut seen: Snapshot,
    mut react: impl FnMut(Action, &mut Snapshot),
) -> (Result<S::Outcome, Failure>, Duration) {
    let began = Instant::now();
    let (mut typist, mut step) =
        Typist::start(sequence, began, began + Duration::from_secs(3), true, began);
    let mut now = began;
    loop {
        step = match step {
            Step::Done(outcome) => return (outcome, now - began),
            Step::WakeAt(time) => {
                now = time;
                typist.handle(Ok(seen.clone()), now)
            }
            Step::Act(action) => {
                react(action, &mut seen);
                typist.acted(Ok(()), now)
            }
        };
    }
}

fn replay<'a>(recordings: &'a Recordings, scene: Scene, draft: &str) -> Replay<'a> {
    Replay::new(Agent::new(recordings, scene, draft), None)
}

fn send(replay: &mut Replay, attempt: Attempt) -> Report {
    replay.run(Prompt::new(&attempt)).unwrap().unwrap_or_else(Report::NotTyped)
}

#[test]
fn only_the_whole_prompt_is_a_receipt_for_one_that_was_cut_off() {
    let claude = Recordings::of("claude");
    for said in ["do not continue", "continue later", "continue"] {
        let mut replay = replay(&claude, Scene::Idle, "");
        replay.agent.record(Entry::Request("continue".into()));
        replay.agent.record(Entry::Request(said.into()));
        let report = send(&mut replay, Attempt { look_from: Some(1), ..attempt("continue") });
        assert_eq!(report == DELIVERED, said == "continue", "{said}: {report:?}");
    }
}

#[test]
fn a_draft_is_submitted_only_by_a_retry_of_that_very_text() {
    let claude = Recordings::of("claude");
    for (text, was_retried) in [(PROMPT, false), ("and more", true), ("half a thought", true)] {
        let mut replay = replay(&claude, Scene::Draft, PROMPT);
        let report = send(&mut replay, Attempt { was_retried, ..attempt(text) });
        assert!(matches!(report, Report::NotTyped(why) if why.obstacle == Some(Obstacle::Draft)));
        assert_eq!(replay.typed, []);
    }
}

#[test]
fn a_folded_paste_is_submitted_only_by_the_retry_of_a_prompt_that_was_pasted() {
    let claude = Recordings::of("claude");
    for was_pasted in [true, false] {
        let mut replay = replay(&claude, Scene::Draft, "[Pasted text #1 +2 lines]");
        send(&mut replay, Attempt { was_retried: true, was_pasted, ..attempt("a\nb\nc") });
        let enter = was_pasted.then(|| Action::Press(vec![Key::Enter]));
        assert_eq!(replay.typed, Vec::from_iter(enter));
    }
}

#[test]
fn nothing_is_typed_without_the_permit() {
    let claude = Recordings::of("claude");
    let mut replay = replay(&claude, Scene::Idle, "");
    replay.grants_permit = false;
    let report = send(&mut replay, attempt(PROMPT));
    assert!(matches!(report, Report::NotTyped(why) if why.progress == Some(Progress::NotTyped)));
    assert_eq!(replay.typed, []);
}

/// The first thing that a sequence does or decides, and when, where `before` is seen for a second and then `after`.
fn first_step<S: Sequence>(
    sequence: S,
    [before, after]: [&Snapshot; 2],
) -> (Step<S::Outcome>, Duration) {
    let began = Instant::now();
    let (mut typist, mut step) = Typist::start(sequence, began, began + 12 * SECOND, false, began);
    let mut waited = Duration::ZERO;
    while let Step::WakeAt(now) = step {
        waited = now - began;
        step = typist.handle(Ok(if waited < SECOND { before } else { after }.clone()), now);
    }
    (step, waited)
}

#[test]
fn a_screen_and_a_status_that_disagree_about_a_turn_get_time_to_agree() {
    let claude = Recordings::of("claude");
    let [idle, working] = [Scene::Idle, Scene::Working]
        .map(|scene| Agent::new(&claude, scene, "").snapshot(Duration::ZERO));
    let mut unrecorded = working.clone();
    unrecorded.session.status = Status::Idle;
    let prompt = || Prompt::new(&attempt(PROMPT));
    let is_refusal = |why: Failure| why.obstacle == Some(Obstacle::Working);

    let (begun, _) = first_step(prompt(), [&unrecorded, &working]);
    assert!(matches!(begun, Step::Done(Err(why)) if is_refusal(why.clone())));
    let (begun, _) = first_step(CheckIdle, [&unrecorded, &working]);
    assert!(matches!(begun, Step::Done(Err(why)) if is_refusal(why.clone())));

    for (after, seconds) in [(&idle, 1), (&unrecorded, 3)] {
        let (step, waited) = first_step(prompt(), [&unrecorded, after]);
        assert!(matches!(step, Step::Act(Action::AskPermit(..))));
        assert_eq!(waited.as_secs(), seconds);
    }
    let at_once = Prompt::new(&Attempt { mid_turn: true, ..attempt(PROMPT) });
    assert_eq!(first_step(at_once, [&unrecorded; 2]).1, Duration::ZERO);
}

#[test]
fn a_queued_prompt_is_pasted_with_no_pause_before_or_after_its_permit() {
    let claude = Recordings::of("claude");
    let seen = Agent::new(&claude, Scene::Idle, "").snapshot(Duration::ZERO);
    let now = Instant::now();
    let begin_by = now + Duration::from_secs(3);
    let (mut typist, first) =
        Typist::start(Prompt::new(&attempt(PROMPT)), now, begin_by, true, now);
    assert!(matches!(first, Step::WakeAt(time) if time == now));
    assert!(matches!(typist.handle(Ok(seen.clone()), now), Step::Act(Action::AskPermit(..))));
    assert!(matches!(typist.acted(Ok(()), now), Step::WakeAt(time) if time == now));
    assert!(matches!(typist.handle(Ok(seen), now), Step::Act(Action::Paste(_))));
}

#[test]
fn an_echo_is_not_yet_a_delivery_in_an_idle_agent_that_starts_quietly() {
    let opencode = Recordings::of("opencode");
    let show = |scene, draft| Snapshot {
        transcript: None,
        ..Agent::new(&opencode, scene, draft).snapshot(Duration::ZERO)
    };
    let idle = show(Scene::Idle, "");
    let echoed = Snapshot { styled: format!("{PROMPT}\n{}", idle.styled), ..idle.clone() };
    let (outcome, took) = drive(Prompt::new(&attempt(PROMPT)), idle, |action, seen| match action {
        Action::Paste(_) => *seen = show(Scene::Draft, PROMPT),
        Action::Press(_) => *seen = echoed.clone(),
        _ => {}
    });
    assert_eq!(outcome, Ok(DELIVERED));
    assert!(took > Duration::from_secs(14));
}

#[test]
fn nothing_is_typed_once_it_is_too_late_to_begin() {
    let claude = Recordings::of("claude");
    let (seen, now) =
        (Agent::new(&claude, Scene::Working, "").snapshot(Duration::ZERO), Instant::now());
    let late = now + Duration::from_secs(3);
    let (mut typist, _) = Typist::start(Interrupt::default(), now, late, true, now);
    let step = typist.handle(Ok(seen), late);
    assert!(matches!(step, Step::Done(Err(why)) if why.kind == FailureKind::TimedOut));
}

#[test]
fn a_command_that_worked_is_delivered_promptly_and_text_in_a_shell_is_unchecked() {
    let claude = Recordings::of("claude");
    for command in ["/usage", "/model", "/clear"] {
        let mut replay = replay(&claude, Scene::Idle, "");
        assert_eq!(send(&mut replay, attempt(command)), DELIVERED);
        assert!(replay.now - replay.last_typed < Duration::from_secs(2), "{command}");
    }
    for text in ["ls", "/clear"] {
        let mut shell = replay(&claude, Scene::Idle, "");
        (shell.agent.scene, shell.is_raw) = (None, true);
        let raw = Attempt { target: None, raw: true, ..attempt(text) };
        assert_eq!(send(&mut shell, raw), Report::Typed(Delivery::Unchecked));
    }
}

#[test]
fn a_slow_command_is_delivered_at_its_notice_and_not_when_the_conversation_changes() {
    let delay = Duration::from_secs(9);
    for (kind, notice) in
        [("kimi", "Started a new session\n(session_2)."), ("pi", "✓ New session started")]
    {
        let recordings = Recordings::of(kind);
        let mut late = replay(&recordings, Scene::Idle, "");
        late.notice = Some((delay, notice));
        assert_eq!(send(&mut late, attempt("/new")), DELIVERED, "{kind}");
        assert_eq!((late.now - late.last_typed).as_secs(), delay.as_secs(), "{kind}");

        let mut never = replay(&recordings, Scene::Idle, "");
        assert_eq!(send(&mut never, attempt("/new")), Report::Typed(Delivery::Unchecked), "{kind}");
    }
}

#[test]
fn a_command_to_exit_is_delivered_only_once_the_agent_has_gone() {
    let pi = Recordings::of("pi");
    let mut stays = replay(&pi, Scene::Idle, "");
    assert_eq!(send(&mut stays, attempt("/quit")), Report::Typed(Delivery::Unchecked));
    for fault in [Fault::ExitToShell, Fault::SessionEnds] {
        let late = (stays.snapshots - 5, fault);
        let mut goes = Replay::new(Agent::new(&pi, Scene::Idle, ""), Some(late));
        assert_eq!(send(&mut goes, attempt("/quit")), DELIVERED, "{fault:?}");
    }
}

#[test]
fn a_prompt_that_the_agent_takes_fourteen_seconds_after_enter_is_delivered() {
    let aider = Recordings::of("aider");
    let mut clean = replay(&aider, Scene::Idle, "");
    send(&mut clean, attempt(PROMPT));
    assert!(clean.now - clean.started < Duration::from_secs(2), "it waited for the turn's end");
    let after_enter = *clean.steps.iter().nth_back(1).unwrap();
    let stall = (after_enter, Fault::Frozen(Duration::from_secs(14)));
    let mut replay = Replay::new(Agent::new(&aider, Scene::Idle, ""), Some(stall));
    assert_eq!(send(&mut replay, attempt(PROMPT)), DELIVERED);
    assert_eq!(replay.typed, clean.typed);
    assert!(replay.now - replay.started > Duration::from_secs(14));
}

#[test]
fn enter_is_pressed_again_after_a_line_break_but_not_for_ever() {
    let codex = Recordings::of("codex");
    for (breaks, enters, delivery) in [(1, 2, Delivery::Delivered), (9, 4, Delivery::LeftInDraft)] {
        let mut replay = replay(&codex, Scene::Idle, "");
        replay.agent.breaks_lines = breaks;
        assert_eq!(send(&mut replay, attempt(PROMPT)), Report::Typed(delivery));
        assert_eq!(replay.typed.len(), 1 + enters);
    }
}

#[test]
fn two_keys_that_interrupt_are_pressed_again_when_the_agent_took_them_for_one() {
    let opencode = Recordings::of("opencode");
    let mut replay = replay(&opencode, Scene::Working, "");
    replay.agent.drops_keys = 2;
    assert_eq!(replay.run(Interrupt::default()), Some(Ok(true)));
    assert_eq!(replay.typed.len(), 4);
}

#[test]
fn a_refusal_that_comes_second_says_so_and_takes_its_key_back() {
    for (kind, late_seconds) in [("claude", 0), ("codex", 0), ("claude", 4)] {
        let recordings = Recordings::of(kind);
        let mut replay = replay(&recordings, Scene::Permission, "");
        replay.agent.is_answered = true;
        replay.agent.says_waiting_for = Duration::from_secs(late_seconds);
        let why = replay.run(Answer::new("1", &choose("no"))).unwrap().unwrap_err();
        assert!(why.message.contains("answered elsewhere first"), "{kind}: {why}");
        assert_eq!(replay.typed.last(), Some(&Action::TryPress(Key::Backspace)));
        assert_eq!(replay.agent.draft, "");
    }
}

#[test]
fn named_keys_stop_when_the_agent_exits() {
    let pi = Recordings::of("pi");
    let mut replay = Replay::new(Agent::new(&pi, Scene::Idle, ""), Some((1, Fault::ExitToShell)));
    assert!(replay.run(NamedKeys::new(&[Key::Tab, Key::Enter])).unwrap().is_err());
    assert_eq!(replay.typed, [Action::Press(vec![Key::Tab])]);
}

#[test]
fn a_returned_prompt_is_cleared_though_the_transcript_had_it_only_after_the_interrupt() {
    let claude = Recordings::of("claude");
    let show = |scene, draft, request: &str| {
        let mut seen = Agent::new(&claude, scene, draft).snapshot(Duration::ZERO);
        seen.session.request = Some(request.to_owned());
        seen
    };
    for (draft, is_cleared) in [(PROMPT, true), ("my own words", false)] {
        let (working, mut has_cleared) = (show(Scene::Working, "", "An earlier one"), false);
        let (outcome, _) = drive(Interrupt::default(), working, |action, seen| {
            has_cleared |= matches!(action, Action::Press(_));
            *seen = match has_cleared {
                true => show(Scene::Idle, "", PROMPT),
                false => show(Scene::Draft, draft, PROMPT),
            };
        });
        assert_eq!((outcome, has_cleared), (Ok(true), is_cleared), "{draft}");
    }
}
