//! How soon a prompt reaches the model, from the start of `holdfast send`, with the real agents.

use std::time::Instant;

use holdfast_testkit::control::{Place, Steered};
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Turn};

use crate::report::{percentile, row_beside};

const ROUNDS: usize = 21;

fn median(player: Player, place: Place, is_native: bool) -> f64 {
    let sandbox = if is_native { player.sandbox() } else { player.sandbox().by_keys() };
    let agent = match is_native {
        true => Steered::native(&sandbox, player, place),
        false => {
            sandbox.holdfast().run(&["integrate", player.name()]).exits(0);
            Steered::launch(&sandbox, player, place, &player.command(&sandbox))
        }
    };
    let round = |number| {
        let (prompt, row) = (format!("Prompt {number}."), agent.wait_idle());
        sandbox.model().on(&prompt, [Turn::say(&format!("Reply {number}."))]);
        let began = Instant::now();
        agent.holdfast.run(&["send", row["id"].as_str().expect("an id"), &prompt]).exits(0);
        let took = agent.wait_request(&prompt).at - began;
        agent.wait_row("the reply", |row| row["reply"] == format!("Reply {number}."));
        took.as_secs_f64() * 1e3
    };
    percentile((0..ROUNDS).map(round).collect(), 50)
}

pub fn measure() {
    let others = [Agent::Codex, Agent::Opencode, Agent::Pi].map(Player::Other);
    for player in [Player::Claude].into_iter().chain(others) {
        let by_keys = median(player, Place::Tmux, false);
        for place in [Place::Pty, Place::Tmux] {
            let measure = format!("send to the model's request, {} in {place}, p50", player.name());
            row_beside(&measure, median(player, place, true), "ms", "keys", by_keys);
        }
    }
}
