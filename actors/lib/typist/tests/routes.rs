//! The choice between a link and keys, and what follows each outcome of an order, on virtual time.

use std::time::{Duration, Instant};

use holdfast_agents::native::{Command, Link, Outcome, Request, State};
use holdfast_agents::{AgentState, Input, overlay};
use holdfast_board::queue::{Attempt, Report, Route};
use holdfast_protocol::session::{Agent, Ask, AskKind, AskOption, Identity, Status};
use holdfast_protocol::steering::{Choice, Delivery, Response};
use holdfast_protocol::{Failure, FailureKind, Obstacle, Progress};
use holdfast_typist::{
    Action, LinkView, LinkedAnswer, LinkedPrompt, Sequence, Snapshot, Step, Typist,
};
use serde_json::json;

const INSTANCE: &str = "plugin";

/// An idle agent with a link. With no `input` it has no pane.
fn linked(kind: &str, input: Option<Input>) -> Snapshot {
    let interface = holdfast_agents::builtin::interface(kind).unwrap();
    let mut seen = Snapshot {
        agent: Some(Default::default()),
        has_keyboard: true,
        has_no_pane: input.is_none(),
        input: input.unwrap_or_default(),
        link: Some(LinkView { interface, instance: INSTANCE.into(), refusal: None, request: None }),
        ..Snapshot::default()
    };
    seen.session.agent = Some(Agent { kind: kind.into(), pid: 1 });
    seen.session.status = Status::Idle;
    seen
}

fn draft() -> Option<Input> {
    Some(Input::Draft("half a thought".into()))
}

/// Runs a sequence in a session where nothing changes but that each order has this outcome. Gives
/// its result, and a word for each action.
fn run<S: Sequence>(
    sequence: S,
    seen: Snapshot,
    outcome: Outcome,
) -> (Result<S::Outcome, Failure>, String) {
    run_losing_sight(sequence, seen, outcome, None)
}

/// The same, but each snapshot after an order fails in this way.
fn run_losing_sight<S: Sequence>(
    sequence: S,
    mut seen: Snapshot,
    outcome: Outcome,
    failure: Option<FailureKind>,
) -> (Result<S::Outcome, Failure>, String) {
    let mut lost = None;
    let (mut now, mut words) = (Instant::now(), Vec::new());
    let (mut typist, mut step) =
        Typist::start(sequence, now, now + Duration::from_secs(12), false, now);
    loop {
        step = match step {
            Step::Done(result) => return (result, words.join(" ")),
            Step::WakeAt(time) => {
                now = now.max(time);
                if let Some(kind) = lost {
                    typist.note_outcome(outcome.clone());
                    typist.handle(Err(Failure::new(kind, "no snapshot")), now)
                } else {
                    typist.handle(Ok(seen.clone()), now)
                }
            }
            Step::Act(action) => {
                if matches!(action, Action::Order(..)) {
                    (seen.outcome, lost) = (outcome.clone(), failure);
                }
                words.extend(match action {
                    Action::AskPermit(_, Route::Keys) => Some("store-keys".to_owned()),
                    Action::AskPermit(_, Route::Native { .. }) => Some("store-native".to_owned()),
                    Action::Order(_, Command::Answer { reply, .. }) => Some(reply.to_string()),
                    Action::Order(_, command) => json!(command)["kind"].as_str().map(str::to_owned),
                    Action::Paste(_) => Some("paste".to_owned()),
                    Action::KeepAnswers(..) => Some("keep".to_owned()),
                    Action::HoldQueue => Some("hold".to_owned()),
                    Action::ReadRows(_) => None,
                    _ => Some("key".to_owned()),
                });
                typist.acted(Ok(()), now)
            }
        }
    }
}

fn send(text: &str, seen: Snapshot, outcome: Outcome) -> (Result<Report, Failure>, String) {
    let attempt = Attempt { text: text.into(), ..Attempt::default() };
    run(LinkedPrompt::new(&attempt, Vec::new(), "order".into()), seen, outcome)
}

#[test]
fn a_prompt_takes_the_route_that_is_as_good_as_typing_and_stores_that_first() {
    let empty = || Some(Input::Empty);
    for (kind, input, text, expected) in [
        ("claude", None, "Go", "store-native prompt"),
        ("claude", draft(), "Go", "store-native prompt"),
        ("claude", empty(), "Go", "store-keys fill"),
        ("claude", empty(), &"Go ".repeat(400), "store-keys paste"),
        ("codex", empty(), "Go", "store-native prompt"),
        ("codex", empty(), "/status", "store-keys paste"),
        ("qwen", empty(), "Go", "store-keys paste"),
        ("qwen", draft(), "Go", "store-native prompt"),
        ("pi", None, "!ls", ""),
    ] {
        assert_eq!(send(text, linked(kind, input), Outcome::DONE).1, expected, "{kind} {text}");
    }
}

#[test]
fn keys_follow_an_order_only_if_the_link_says_that_it_did_nothing() {
    let seen = || linked("codex", Some(Input::Empty));
    assert_eq!(
        send("Go", seen(), Outcome::refused("no")).1,
        "store-native prompt store-keys paste"
    );
    for doubt in [Outcome::Pending, Outcome::unknown("it closed")] {
        let unconfirmed = Ok(Report::Typed(Delivery::Unconfirmed));
        assert_eq!(send("Go", seen(), doubt), (unconfirmed, "store-native prompt".into()));
    }
    let refusal =
        send("Go", linked("codex", None), Outcome::refused("it is stopped")).0.unwrap_err();
    assert_eq!((&*refusal.message, refusal.progress), ("it is stopped", Some(Progress::NotTyped)));
}

#[test]
fn no_order_is_given_to_an_agent_that_works_or_asks() {
    for (status, obstacle) in
        [(Status::Working, Obstacle::Working), (Status::Waiting, Obstacle::Dialog)]
    {
        let mut seen = linked("pi", None);
        seen.session.status = status;
        let (result, actions) = send("Go", seen, Outcome::DONE);
        assert_eq!((result.unwrap_err().obstacle, &*actions), (Some(obstacle), ""));
    }
}

#[test]
fn a_link_that_knows_of_a_turn_before_the_row_does_gives_that_obstacle() {
    let obstacle =
        |why| send("Go", linked("pi", None), Outcome::refused(why)).0.unwrap_err().obstacle;
    assert_eq!(["it is working", "it is closing"].map(obstacle), [Some(Obstacle::Working), None]);
}

#[test]
fn a_prompt_that_was_cut_off_goes_again_only_if_the_same_link_withdraws_it() {
    let recover = |instance: &str, outcome| {
        let route = Route::Native { instance: instance.into(), order: "earlier".into() };
        let attempt =
            Attempt { text: "Go".into(), look_from: Some(0), route, ..Attempt::default() };
        run(
            LinkedPrompt::new(&attempt, Vec::new(), "order".into()),
            linked("pi", Some(Input::Empty)),
            outcome,
        )
    };
    assert_eq!(
        recover(INSTANCE, Outcome::refused("late")),
        (Ok(Report::Withdrawn), "withdraw".into())
    );
    assert_eq!(recover(INSTANCE, Outcome::DONE).0, Ok(Report::Typed(Delivery::Delivered)));
    assert!(recover(INSTANCE, Outcome::Pending).0.is_err(), "it is looked for again");
    assert!(matches!(recover(INSTANCE, Outcome::unknown("")).0, Ok(Report::Uncertain(_))));
    let (result, actions) = recover("another", Outcome::refused("late"));
    assert!(matches!(result, Ok(Report::Uncertain(_))) && actions.is_empty());
}

/// opencode with this request open. `shown` are the options on its pane's screen, if it has a pane.
fn asking(body: serde_json::Value, shown: Option<&[&str]>) -> Snapshot {
    let options = shown.unwrap_or_default().iter().map(|label| AskOption::from(*label)).collect();
    let mut state = AgentState {
        kind: "opencode".into(),
        identity: Identity::verified("chat"),
        status: Status::Waiting,
        ask: Some(Ask { kind: AskKind::Permission, options, cut: true, ..Ask::default() }),
        ..AgentState::default()
    };
    let requests = vec![Request { id: "request".into(), body: body.into() }];
    let link = Link { state: State { requests, ..State::default() }.into(), ..Link::default() };
    let mut seen = linked("opencode", shown.map(|_| Input::Absent));
    seen.link.as_mut().unwrap().request = overlay(&mut state, &link, shown.is_some());
    seen.session.ask = state.ask.map(|ask| Ask { id: "ask".into(), ..ask });
    seen.session.status = state.status;
    seen
}

fn answer(seen: Snapshot, words: &str, outcome: Outcome) -> (Result<String, Failure>, String) {
    let response = Response::Choose { choice: Choice::Words(words.into()), allow_cut: false };
    let (result, actions) = run(LinkedAnswer::new("ask", &response, "order".into()), seen, outcome);
    (result.map(|answered| answered.label), actions)
}

fn permission() -> serde_json::Value {
    json!({"kind": "permission", "permission": "bash", "metadata": {"command": "rm a"}, "always": ["rm *"]})
}

#[test]
fn a_position_counts_in_the_options_on_the_screen_and_one_that_the_link_lacks_is_no_order() {
    let seen =
        || asking(permission(), Some(&["Yes", "Yes, and use auto mode", "Yes, for ever", "No"]));
    let ask = seen().session.ask.unwrap();
    assert_eq!((&*ask.text, ask.cut, ask.options.len()), ("bash: rm a", false, 4));
    assert_eq!(
        answer(seen(), "1", Outcome::DONE),
        (Ok("Yes".into()), r#"{"reply":"once"}"#.into())
    );
    assert_eq!(answer(seen(), "4", Outcome::DONE).1, r#"{"reply":"reject"}"#);
    for wider in ["2", "3"] {
        assert!(!answer(seen(), wider, Outcome::DONE).1.contains("reply"));
    }
}

#[test]
fn an_answer_succeeds_only_if_the_link_says_that_it_counted() {
    let told = |outcome| answer(asking(permission(), None), "yes", outcome).0.unwrap_err();
    let lost = told(Outcome::Lost { was_approved: Some(false) });
    assert_eq!(
        (&*lost.message, lost.exit_code()),
        ("the ask was answered elsewhere, and was refused", 1)
    );
    assert_eq!(told(Outcome::refused("that ask has gone")).exit_code(), 5);
    for doubt in [Outcome::Pending, Outcome::unknown("it closed")] {
        assert_eq!(told(doubt).progress, Some(Progress::NotKnown));
    }
}

#[test]
fn an_orders_outcome_is_told_though_its_session_ends_or_cannot_be_seen_just_after() {
    for failure in [FailureKind::Failed, FailureKind::TimedOut].map(Some) {
        for input in [None, Some(Input::Empty)] {
            let send = |outcome| {
                let attempt = Attempt { text: "Go".into(), ..Attempt::default() };
                let prompt = LinkedPrompt::new(&attempt, Vec::new(), "order".into());
                run_losing_sight(prompt, linked("codex", input.clone()), outcome, failure).0
            };
            let refusal = send(Outcome::refused("it is exiting")).unwrap_err();
            assert_eq!(refusal.progress, Some(Progress::NotTyped), "{refusal:?}");
            assert_eq!(send(Outcome::DONE), Ok(Report::Typed(Delivery::Delivered)));
            assert_eq!(send(Outcome::Pending), Ok(Report::Typed(Delivery::Unconfirmed)));
        }
        let answer = |outcome| {
            let yes = Response::Choose { choice: Choice::Words("yes".into()), allow_cut: false };
            let answer = LinkedAnswer::new("ask", &yes, "order".into());
            run_losing_sight(answer, asking(permission(), None), outcome, failure).0
        };
        assert!(answer(Outcome::DONE).is_ok());
        assert_eq!(
            answer(Outcome::refused("gone")).unwrap_err().progress,
            Some(Progress::NotTyped)
        );
    }
}

#[test]
fn the_first_of_two_questions_is_kept_and_nothing_is_sent() {
    let question = |text| json!({"question": text, "options": [{"label": "A"}, {"label": "B"}]});
    let body = json!({"kind": "question", "questions": [question("One?"), question("Two?")]});
    assert_eq!(answer(asking(body, None), "B", Outcome::DONE), (Ok("B".into()), "keep".into()));
}

#[test]
fn boxes_and_words_go_together_or_nothing_is_sent() {
    let both = |multiple: bool, is_linked: bool| {
        let question = json!({"question": "Which?", "multiple": multiple, "options": [{"label": "A"}, {"label": "B"}]});
        let mut seen = asking(json!({"kind": "question", "questions": [question]}), None);
        if !is_linked {
            (seen.link, seen.has_no_pane) = (None, false);
        }
        let response =
            Response::ChooseAndAdd { choice: Choice::Positions(vec![2]), words: "C".into() };
        let (result, actions) =
            run(LinkedAnswer::new("ask", &response, "order".into()), seen, Outcome::DONE);
        (result.map_or_else(|why| why.message, |answered| answered.label), actions)
    };
    assert_eq!(both(true, true), ("B, C".into(), r#"{"answers":[["B","C"]]}"#.into()));
    for (multiple, is_linked, why) in [(false, true, "not both"), (true, false, "one or the other")]
    {
        let (said, actions) = both(multiple, is_linked);
        assert!(said.ends_with(why) && actions.is_empty(), "{said}: {actions}");
    }
}
