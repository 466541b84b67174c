//! Queued prompts under random kills, with the agent's own interface turned off halfway.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Place, Steered};
use crate::matrix::Player;
use crate::wait::{eventually, wait_for};

/// The watcher has the links, so it is killed most often.
const ROLES: [&str; 7] =
    ["watcher", "watcher", "watcher", "store", "publisher", "terminal", "supervisor"];
/// How many prompts are queued ahead of the one that is being sent.
const AHEAD: usize = 5;
/// A search for a prompt that was cut off takes seconds, so the kills pause for one that takes this long.
const STUCK_AFTER: Duration = Duration::from_secs(4);
const DRAFT: &str = "half a thought";

/// Stops the kills, however the check ends.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Panics if a prompt arrives twice or out of order, or is missing and was not called uncertain or unconfirmed.
pub fn run(player: Player, count: usize) -> String {
    let sandbox = player.sandbox();
    let agent = Steered::native(&sandbox, player, Place::Held);
    let (holdfast, is_over) = (agent.holdfast, AtomicBool::new(false));
    let is_stuck = AtomicBool::new(false);
    // With a draft in the box, only the link can take a prompt.
    agent.type_draft(DRAFT);
    let (doubted, kills) = std::thread::scope(|scope| {
        let killer = scope.spawn(|| {
            let (mut random, mut kills) = (fastrand::Rng::with_seed(1), 0);
            while !is_over.load(Ordering::Relaxed) {
                // The pause is what makes the moment of a kill random.
                std::thread::sleep(Duration::from_millis(random.u64(..1500)));
                if !is_stuck.load(Ordering::Relaxed) {
                    holdfast.kill_and_recover(ROLES[random.usize(..ROLES.len())]);
                    kills += 1;
                }
            }
            kills
        });
        let stop = Stop(&is_over);
        let doubted = send_all(&agent, count, &is_stuck);
        drop(stop);
        (doubted, killer.join().unwrap())
    });
    agent.wait_row("keys", |row| row["control"] == "keys" && row["status"] == "idle");

    // The model is the witness, and not Holdfast's reading of a transcript.
    let conversations = sandbox.model().requests().into_iter().map(|one| prompts_in(&one.body));
    let arrived = conversations.max_by_key(Vec::len).unwrap_or_default();
    let is_expected = |number: &usize| !doubted.contains(number) || arrived.contains(number);
    assert_eq!(arrived, (0..count).filter(is_expected).collect::<Vec<_>>());
    format!("{count} prompts, {kills} kills, {} in doubt", doubted.len())
}

/// The numbers of the prompts in a request's conversation, in order.
fn prompts_in(body: &Value) -> Vec<usize> {
    let messages = body.get("messages").unwrap_or(&body["input"]).to_string();
    messages.split("Numbered ").filter_map(|rest| rest.split_once('.')?.0.parse().ok()).collect()
}

/// Gives the prompts that were called uncertain or unconfirmed.
fn send_all(agent: &Steered, count: usize, is_stuck: &AtomicBool) -> Vec<usize> {
    let json = |arguments: &[&str]| {
        eventually("the service to answer", || {
            let done = agent.holdfast.run(&[arguments, &["--json"]].concat());
            if done.status.success() { Ok(done.json()) } else { Err(done) }
        })
    };
    // Says whether a prompt was delivered. `queued` prompts have been queued so far.
    let settle = |number: usize, queued: usize| {
        let began = Instant::now();
        let prompt = || {
            is_stuck.store(began.elapsed() > STUCK_AFTER, Ordering::Relaxed);
            json(&["queue", "ls"])["queue"][number].take()
        };
        let has_settled = |one: &Value| one["state"] != "queued" && one["state"] != "typing";
        let mut settled = wait_for(&format!("prompt {number}"), prompt, has_settled);
        // Without its daemon, nothing proves which thread a Codex that was never set up has.
        if settled["reason"] == "its conversation can no longer be verified" {
            (number..queued).for_each(|held| _ = json(&["queue", "retry", &held.to_string()]));
            settled = wait_for(&format!("prompt {number} again"), prompt, has_settled);
        }
        is_stuck.store(false, Ordering::Relaxed);
        let is_verified = || agent.wait_row("its row", |_| true)["identity"]["verified"] == true;
        match settled["state"].as_str() {
            Some("delivered") => return true,
            Some("uncertain") => drop(json(&["queue", "cancel", &number.to_string()])),
            // Only the screen can show a prompt's arrival in a conversation that is not verified.
            Some("unconfirmed") if !is_verified() => {}
            _ => panic!("{settled}\n{}", agent.terminal.screen()),
        }
        false
    };
    let (mut doubted, mut settled) = (Vec::new(), 0);
    for number in 0..count {
        let (text, queued) = (format!("Numbered {number}."), number + 1);
        json(&["send", "api", &text, "--queue", "--id", &number.to_string()]);
        let is_halfway = number == (count / 2 + AHEAD).min(count - 1);
        if is_halfway {
            turn_route_off(agent);
            let control = || json(&["ls"])["sessions"][0]["control"].take();
            wait_for("control by keys", control, |control| control == "keys");
            json(&["keys", "api", "C-u"]);
        }
        // The change of route may hold prompts, and one that was queued now would rightly go past them.
        let ahead = if is_halfway || queued == count { 0 } else { AHEAD };
        while settled + ahead < queued {
            doubted.extend((!settle(settled, queued)).then_some(settled));
            settled += 1;
        }
    }
    doubted
}

/// Claude Code unloads a plugin that its settings no longer name. Codex's daemon can only be hidden, from
/// the next watcher.
fn turn_route_off(agent: &Steered) {
    if agent.player == Player::Claude {
        agent.holdfast.run(&["integrate", "claude", "--remove"]).exits(0);
    } else {
        let socket = agent.sandbox.home().join(".codex/app-server-control/app-server-control.sock");
        std::fs::remove_file(socket).expect("the daemon's socket");
    }
}
