//! The product tests that stand for ordinary use, and the order of code that follows from them.

use std::collections::BTreeSet;

/// What everybody does comes first. A function that none runs costs its user up to 128 KiB of memory.
/// None of them may need a crash point, or trace or stop a process.
pub const TESTS: [&str; 24] = [
    "held::a_new_session_is_on_the_board_and_in_escrow_when_new_returns_and_in_neither_after_kill",
    "direct_output::a_session_that_has_given_its_memory_back_keeps_its_screen_and_goes_on",
    "held::sessions_outlive_stop_restart_and_sigterm_but_not_stop_all",
    "upgrade::a_program_that_replaced_the_running_one_takes_over_a_hundred_sessions",
    "attach::a_large_paste_arrives_whole",
    "full_screen::claude_code_is_the_same_after_a_reattach_and_at_another_size",
    "marks::unread_marks_what_happened_out_of_sight_until_the_pane_is_viewed",
    "claude::a_permission_prompt_appears_and_clears",
    "steering::claude_code_is_read_and_steered",
    "board_steering::claude_code_is_steered_from_the_terminal_board",
    "native::a_running_claude_gains_native_control_and_says_why_a_prompt_waits_after_esc",
    "native::codex_is_steered_in_a_bare_terminal_with_no_set_up",
    "work::an_agent_that_holdfast_starts_is_verified_with_no_integration",
    "work::two_agents_that_edit_one_checkout_are_warned_while_one_works",
    "first_day::the_first_day_guide_is_true",
    "review::three_rounds_on_the_terminal_board_each_show_only_what_is_new",
    "worktrees::a_diff_has_every_kind_of_change_and_runs_no_program_of_the_repository",
    "landing::a_check_that_was_just_added_is_run_and_one_that_cannot_be_read_stops_the_land",
    "summaries::a_summary_keeps_its_rules_and_a_dismissed_item_stays_off",
    "agents::a_pull_request_goes_through_its_lifecycle_on_codex",
    "github::a_title_outlives_the_publisher_and_a_failure_and_changes_while_the_session_is_idle",
    "notifications::a_desktop_with_the_tool_needs_no_settings",
    "history::a_search_matches_what_was_said_before_holdfast_was_installed",
    "sleep::claude_code_sleeps_and_a_prompt_for_its_pull_request_wakes_it",
];

/// Every function of these runs, once. Those that the same runs have stand together, and the first
/// run's come first.
pub fn grouped_by_use<'a>(runs: &[BTreeSet<&'a str>]) -> Vec<&'a str> {
    let mut all = Vec::from_iter(BTreeSet::from_iter(runs.iter().flatten().copied()));
    all.sort_by_cached_key(|function| Vec::from_iter(runs.iter().map(|it| !it.contains(function))));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_runs_functions_come_first_and_those_that_it_shares_before_the_rest() {
        let runs = ["start hold paint", "start watch read paint"].map(|it| it.split(' ').collect());
        assert_eq!(grouped_by_use(&runs), ["paint", "start", "hold", "read", "watch"]);
    }

    #[test]
    fn each_test_still_has_its_name() {
        for (module, name) in TESTS.map(|test| test.split_once("::").unwrap()) {
            let source = std::fs::read_to_string(format!("../tests/product/{module}.rs")).unwrap();
            assert!(source.contains(&format!("#[test]\nfn {name}()")), "{module}::{name}");
        }
    }
}
