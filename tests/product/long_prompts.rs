//! A sample of the sweep of prompts that scroll, overflow or collapse an input box. `tests/sweep` sends all of it.

use holdfast_testkit::matrix::sweep::Script::{Cjk, Latin};
use holdfast_testkit::matrix::sweep::{Cell, prompt};

#[test]
fn claude_takes_a_paragraph_that_scrolls_its_box() {
    let prompts = [prompt(Latin, 600, 1, 0), prompt(Cjk, 790, 2, 1), prompt(Latin, 3000, 40, 2)];
    Cell::named("claude 80x24").sweep(&prompts).assert_delivered();
}

#[test]
fn codex_takes_a_prompt_that_has_a_scroll_mark_beside_it() {
    Cell::named("codex 60x15").sweep(&[prompt(Latin, 999, 12, 0)]).assert_delivered();
}

#[test]
fn gemini_takes_a_prompt_that_pushes_its_rule_off_the_screen() {
    Cell::named("gemini 60x15").sweep(&[prompt(Cjk, 499, 1, 0)]).assert_delivered();
}

#[test]
fn opencode_takes_a_first_prompt_that_reaches_its_footer() {
    Cell::named("opencode 60x15").sweep(&[prompt(Cjk, 149, 1, 0)]).assert_delivered();
}
