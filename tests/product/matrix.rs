//! A sample of the matrix of agents, terminals, themes and widths. `tests/matrix` plays all of it.

use holdfast_testkit::matrix::Cell;

#[test]
fn claude_is_read_in_a_themed_held_session() {
    Cell::named("claude held themed 80").play().assert_right();
}

#[test]
fn codex_is_read_in_a_held_session() {
    Cell::named("codex held plain 80").play().assert_right();
}

#[test]
fn codex_is_read_in_a_narrow_themed_pane() {
    Cell::named("codex tmux themed 45").play().assert_right();
}

#[test]
fn gemini_is_read_in_a_pane_that_shortens_its_command() {
    Cell::named("gemini tmux plain 80").play().assert_right();
}

#[test]
fn copilot_is_read_in_tmux() {
    Cell::named("copilot tmux plain 80").play().assert_right();
}

#[test]
fn kimi_is_read_in_tmux() {
    Cell::named("kimi tmux plain 80").play().assert_right();
}

#[test]
fn cline_is_read_in_a_held_session() {
    Cell::named("cline held plain 80").play().assert_right();
}

#[test]
fn pi_is_read_in_a_held_session() {
    Cell::named("pi held plain 80").play().assert_right();
}

#[test]
fn aider_is_read_in_a_pane_that_wraps_its_prompt() {
    Cell::named("aider tmux plain 45").play().assert_right();
}
