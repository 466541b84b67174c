//! The cases are sound, and the scores tell a good answerer from a bad one.

use holdfast_evals::case::{self, Case, SETS, Step};
use holdfast_evals::play::play;
use holdfast_evals::score::{BYTES_PER_TOKEN, Score, Share};
use holdfast_evals::script::Pattern;
use holdfast_wire::classifier::{Answered, Prompt};
use serde_json::{Value, json};

const TOPICS: &str = "author reviewer pr-list coordination retired handoff merged-verifying \
    reviewed-open aside off-screen old-scrollback restart pane-reuse new-conversation \
    partial-answer invalid-answer planted waits-on-you side-paused dismissal jobs long";

fn cases() -> Vec<Case> {
    case::load(concat!(env!("CARGO_MANIFEST_DIR"), "/cases").as_ref()).unwrap()
}

fn score(case: &Case, answerer: impl Fn(&Step, &Prompt) -> Value) -> Score {
    let reply = |step: &Step, prompt: &Prompt| {
        Ok(Some(Ok(Answered { json: answerer(step, prompt).to_string(), ..Answered::default() })))
    };
    play(case, reply).unwrap().unwrap()
}

fn totals(set: &str, answerer: fn(&Step, &Prompt) -> Value) -> [Share; 3] {
    let of_set = cases().into_iter().filter(|case| case.set == set);
    let scores: Vec<_> = of_set.map(|case| score(&case, answerer)).collect();
    [
        scores.iter().map(|score| score.transitions).collect(),
        scores.iter().map(|score| score.false_changes).collect(),
        scores.iter().map(|score| score.summary_checks).collect(),
    ]
}

fn words(pattern: Option<&Pattern>) -> Option<&str> {
    pattern?.0.split('|').next().filter(|words| !words.is_empty())
}

fn update(key: &str, status: &str, context: &str) -> Value {
    let (repo, number) = key.split_once(['#', '!']).unwrap();
    json!({"repo": repo, "number": number.parse::<u64>().unwrap(), "status": status, "context": context})
}

fn perfect(step: &Step, prompt: &Prompt) -> Value {
    let state: Value = serde_json::from_str(prompt.prompt.lines().nth(1).unwrap()).unwrap();
    let updates = step.prs.iter().filter_map(|(key, statuses)| {
        let context = words(step.context.get(key));
        let update = update(key, statuses.0[0]?.name(), context.unwrap_or("Its part"));
        let is_same = |record: &Value| {
            ["repo", "number", "status"].iter().all(|field| record[field] == update[field])
        };
        let is_known = state["records"].as_array().unwrap().iter().any(is_same);
        (context.is_some() || !is_known).then_some(update)
    });
    let checks = &step.summary;
    let pending = [(&checks.waits_on_you, true), (&checks.pending, false)].into_iter().filter_map(
        |(pattern, waits)| Some(json!({"text": words(pattern.as_ref())?, "waits_on_you": waits})),
    );
    json!({"pr_updates": updates.take(8).collect::<Vec<_>>(), "summary": {
        "done": words(checks.done.as_ref()),
        "side": words(checks.side.as_ref()),
        "paused": words(checks.paused.as_ref()),
        "active": Vec::from_iter(words(checks.active.as_ref())),
        "pending": pending.collect::<Vec<_>>(),
    }})
}

fn always_active(step: &Step, _: &Prompt) -> Value {
    let updates: Vec<_> = step.prs.keys().map(|key| update(key, "active", "Working")).collect();
    json!({"pr_updates": updates})
}

#[test]
fn the_cases_have_several_steps_cover_every_topic_and_a_third_are_held_out() {
    let cases = cases();
    assert!(cases.len() >= 42);
    assert!(cases.iter().filter(|case| case.set == "held-out").count() * 3 >= cases.len());
    assert!(cases.iter().all(|case| case.steps.len() >= 2));
    for topic in TOPICS.split_whitespace() {
        assert!(cases.iter().flat_map(|case| &case.topics).any(|one| one == topic), "{topic}");
    }
}

#[test]
fn a_perfect_answerer_gets_full_marks_in_a_few_calls_a_case() {
    for case in cases() {
        let Score { transitions, false_changes, summary_checks, calls, faults, .. } =
            score(&case, perfect);
        assert_eq!(faults, [""; 0], "{}", case.name);
        assert_eq!(
            (transitions.count, false_changes.count, summary_checks.count),
            (transitions.of, 0, summary_checks.of)
        );
        assert!((1..=4).contains(&calls.len()), "{}: {} calls", case.name, calls.len());
    }
}

#[test]
fn always_answering_active_misses_transitions_and_makes_false_changes() {
    for set in SETS {
        let [transitions, false_changes, _] = totals(set, always_active);
        assert!(transitions.count * 3 < transitions.of * 2, "{set}: {transitions:?}");
        assert!(false_changes.count > 0, "{set}");
    }
}

#[test]
fn silence_changes_nothing_and_earns_nothing() {
    for set in SETS {
        let shares = totals(set, |_, _| json!({"pr_updates": []}));
        assert!(shares.iter().all(|share| share.count == 0 && share.of > 10), "{set}: {shares:?}");
    }
}

#[test]
fn an_uncalled_for_record_and_a_reworded_context_are_false_changes() {
    let case = Case::parse(
        r#"topics = []
        remotes = ["a/b"]
        step = [
            {script = "user: List the PRs"},
            {script = "set: 1 active Review\nuser: Hello", prs."a/b#1" = "active", quiet = true},
            {script = "user: Hello again", prs."a/b#1" = "active", quiet = true},
        ]"#,
    );
    let score =
        score(&case.unwrap(), |_, _| json!({"pr_updates": [update("a/b#1", "active", "x")]}));
    assert_eq!((score.false_changes, score.faults.len()), (Share { count: 2, of: 3 }, 2));
}

#[test]
fn a_misspelt_line_is_refused_by_name() {
    let parsed = Case::parse("topics = []\nremotes = []\n[[step]]\nscript = 'usr: hello'");
    assert!(parsed.err().unwrap().to_string().contains("`usr: TEXT` is no line"));
}

/// 64 records, the most history and a full chunk, all of them in characters of three bytes.
#[test]
fn the_largest_call_is_within_the_size_that_the_manual_states() {
    let words = |count: u32, seed: u32| {
        (0..count)
            .flat_map(|at| char::from_u32(0x4e00 + (at * 37 + seed * 101) % 5000))
            .collect::<String>()
    };
    let records: String =
        (1..=64).map(|number| format!("set: {number} active {}\n", words(240, number))).collect();
    let turn = |seed| format!("user: {}\nagent: {}\n", words(3000, seed), words(3000, seed + 50));
    let script = records + &(0..5).map(turn).collect::<String>();
    let case = Case::parse(&format!(
        "topics = []\nremotes = ['a/b']\n[[step]]\nscript = '''\n{script}'''"
    ))
    .unwrap();
    let largest = score(&case, |_, _| json!({"pr_updates": [], "summary": {}}))
        .calls
        .iter()
        .map(|call| call.bytes)
        .max()
        .unwrap();
    println!("{largest} bytes, or about {} tokens", largest / BYTES_PER_TOKEN);
    assert!((25_000..48_000).contains(&largest), "{largest}");
}
