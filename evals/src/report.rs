//! The scores as a Markdown table, with each set apart.

use crate::case::{Case, SETS};
use crate::score::{BYTES_PER_TOKEN, Call, Score, Share};

fn share(scores: &[&Score], part: impl Fn(&Score) -> Share) -> String {
    let Share { count, of } = scores.iter().map(|score| part(score)).collect();
    format!("{count} of {of}")
}

fn sizes(scores: &[&Score], size: impl Fn(&Call) -> Option<usize>) -> String {
    let mut sizes: Vec<_> = scores.iter().flat_map(|score| &score.calls).filter_map(size).collect();
    sizes.sort_unstable();
    let both = sizes.get(sizes.len() / 2).zip(sizes.last());
    both.map_or("not known".into(), |(median, most)| format!("{median} / {most}"))
}

fn column(scores: &[&Score]) -> [(&'static str, String); 8] {
    let passed = |score: &Score| Share { count: score.faults.is_empty().into(), of: 1 };
    let answered = |Score { calls, .. }: &Score| Share {
        count: calls.iter().filter(|call| call.is_answered).count(),
        of: calls.len(),
    };
    [
        ("cases wholly right", share(scores, passed)),
        ("transitions right", share(scores, |score| score.transitions)),
        ("steps with a false change", share(scores, |score| score.false_changes)),
        ("summary checks passed", share(scores, |score| score.summary_checks)),
        ("calls answered", share(scores, answered)),
        ("prompt bytes, median / most", sizes(scores, |call| Some(call.bytes))),
        ("tokens, estimated", sizes(scores, |call| Some(call.bytes.div_ceil(BYTES_PER_TOKEN)))),
        ("tokens, by the provider", sizes(scores, |call| call.tokens)),
    ]
}

/// The table, then each fault. Those of held-out cases are shown only on request.
pub fn render(results: &[(&Case, Score)], shows_held_out: bool) -> String {
    let [tuning, held_out] = SETS.map(|set| {
        let of_set = results.iter().filter(|(case, _)| case.set == set);
        column(&of_set.map(|(_, score)| score).collect::<Vec<_>>())
    });
    let mut text = format!("| | {} |\n|---|---|---|\n", SETS.join(" | "));
    for ((label, tuning), (_, held_out)) in tuning.into_iter().zip(held_out) {
        text += &format!("| {label} | {tuning} | {held_out} |\n");
    }
    for (case, score) in results.iter().filter(|(case, _)| shows_held_out || case.set == SETS[0]) {
        for fault in &score.faults {
            text += &format!("\n{}/{}, {fault}", case.set, case.name);
        }
    }
    text.trim_end().to_owned()
}
