//! A sample of the sweep of prompts that scroll, overflow or collapse an input box, or that open its
//! completions. `tests/sweep` sends all of it.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::matrix::sweep::Script::{Cjk, Latin};
use holdfast_testkit::matrix::sweep::{Cell, prompt};
use holdfast_testkit::{Agent, Turn, eventually};

use crate::toy;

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
#[ignore = "CI plays a sample"]
fn opencode_takes_a_first_prompt_that_reaches_its_footer() {
    Cell::named("opencode 60x15").sweep(&[prompt(Cjk, 149, 1, 0)]).assert_delivered();
}

fn held_agent_takes(player: Player, prompts: &[&str]) {
    let sandbox = player.sandbox().by_keys();
    let holdfast = sandbox.holdfast();
    holdfast.run(&["integrate", player.name()]).exits(0);
    holdfast.hold("api", &["bash", "-c", &player.command(&sandbox)]);
    toy::wait_row(&sandbox, "api", "its box", |row| row["status"] == "idle");
    for prompt in prompts {
        sandbox.model().on(prompt, [Turn::say("Heard.")]);
        let sent = holdfast.run(&["send", "api", "--wait", prompt]);
        assert!(sent.status.success(), "{sent}\n{}", holdfast.run(&["capture", "api"]).stdout);
        eventually(prompt, || sandbox.model().request_for(prompt).ok_or("no request"));
    }
}

#[test]
fn claude_takes_joined_emoji_and_a_last_word_that_it_would_complete() {
    held_agent_takes(Player::Claude, &["Good 👍🏽 now 👩‍💻 go", "Listen on :80", "Nice :smile"]);
}

#[test]
fn codex_takes_a_short_prompt_with_a_rule_and_a_last_word_that_it_would_complete() {
    let prompts = ["Above\n────────\nbelow", "Print $s", "Good 👍🏽 now 👩‍💻 go"];
    held_agent_takes(Player::Other(Agent::Codex), &prompts);
}

#[test]
fn gemini_takes_a_short_prompt_with_a_rule() {
    held_agent_takes(
        Player::Other(Agent::Gemini),
        &["Above\n────────\nbelow", "Good 👍🏽 now 👩‍💻 go"],
    );
}
