//! Real agents wipe uncommitted work, and `undo` gives it back.

use holdfast_testkit::control::{Place, Steered};
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, CheckoutState, Key, Sandbox, Tmux, Turn, Value, json, wait_for};

use crate::support::{has_replied, text};
use crate::toy::{commit_first, warning};

const WIPE: &str = "git reset --hard; git clean -fd";
/// Staged, unstaged and untracked work, with odd bytes, permissions and a link.
const WORK: &str = r"sed -i 2s/.*/staged/ app.txt; git add app.txt; sed -i 9s/.*/unstaged/ app.txt
    mkdir -m 700 notes; printf '\0\377\r\n' >notes/raw.bin; echo 'echo hi' >run.sh; chmod 750 run.sh
    ln -s app.txt link; echo new >added.txt; git add added.txt; echo KEY >.env";
const HEARD: &str = "The user has undone your turn 1";

fn state(sandbox: &Sandbox) -> CheckoutState {
    CheckoutState::of(sandbox, &sandbox.project())
}

fn start(sandbox: &Sandbox, player: Player) -> Steered<'_> {
    if player.control(sandbox) == "native" {
        return Steered::native(sandbox, player, Place::Tmux);
    }
    sandbox.holdfast().run(&["integrate", player.name()]).exits(0);
    let steered = Steered::launch(sandbox, player, Place::Tmux, &player.command(sandbox));
    steered.wait_row("its conversation", |row| row["identity"]["verified"] == true);
    steered.wait_idle();
    steered
}

/// The user works, and then a turn wipes that. Gives the checkout as it was between the two.
fn wipe(steered: &Steered, prompt: impl FnOnce(&str)) -> CheckoutState {
    let (sandbox, player) = (steered.sandbox, steered.player);
    sandbox.shell(sandbox.project(), WORK);
    let before = state(sandbox);
    sandbox.model().on("Tidy up", [player.guarded_command(WIPE), Turn::say("Tidied.")]);
    prompt("Tidy up");
    if player.name() != "pi" {
        steered.answer(&steered.wait_ask("git"), &["1"]).exits(0);
    }
    let row = steered.wait_row("the warning", |row| {
        has_replied(row, "Tidied.") && !warning(row, "work_discarded").is_empty()
    });
    let said = warning(&row, "work_discarded");
    assert!(
        said.contains("app.txt, link, notes/raw.bin") && said.contains("holdfast undo"),
        "{said}"
    );
    assert_eq!(Vec::from_iter(state(sandbox).files.keys()), [".env", ".gitignore", "app.txt"]);
    let turns = steered.run("turns", &["--json"]).json()["turns"].take();
    let facts = ["number", "request", "files", "late"].map(|field| &turns[0][field]);
    assert_eq!(
        (json!(facts), &turns[1]),
        (json!([1, "Tidy up", 5, false]), &json!(null)),
        "{turns}"
    );
    before
}

#[track_caller]
fn undo(steered: &Steered, before: &CheckoutState) -> String {
    let said = steered.run("undo", &[]).stdout;
    assert_eq!(state(steered.sandbox), *before);
    assert_eq!(steered.sandbox.shell(steered.sandbox.project(), "stat -c %a notes"), "700");
    assert_eq!(warning(&steered.row(), "work_discarded"), "");
    said
}

/// The model hears of the undo with the next prompt, and not in a turn of its own.
fn assert_told(steered: &Steered, prompt: impl FnOnce(&str)) {
    let model = steered.sandbox.model();
    let has_heard = |request: &holdfast_testkit::Request| request.body.to_string().contains(HEARD);
    model.on("Carry on", [Turn::say("Carried on.")]);
    prompt("Carry on");
    assert!(has_heard(&steered.wait_request("Carry on")));
    let heard_early =
        |it: &holdfast_testkit::Request| has_heard(it) && !it.body.to_string().contains("Carry on");
    assert!(!model.requests().iter().any(heard_early));
    steered.wait_row("the reply", |row| {
        has_replied(row, "Carried on.") && row["request"] == "Carry on"
    });
    // A turn that is too quick to be seen at work is listed once its transcript has ended it.
    let requests = || {
        let turns = steered.run("turns", &["--json"]).json()["turns"].take();
        Value::from_iter(turns.as_array().unwrap().iter().map(|it| it["request"].clone()))
    };
    wait_for("both turns", requests, |seen| *seen == json!(["Tidy up", "Carry on"]));
}

fn send<'a>(steered: &'a Steered) -> impl FnOnce(&str) + 'a {
    |prompt| drop(steered.run("send", &[prompt, "--wait"]))
}

fn deliver<'a>(steered: &'a Steered) -> impl FnOnce(&str) + 'a {
    |prompt| assert_eq!(steered.run("send", &[prompt, "--json"]).json()["outcome"], "delivered")
}

fn type_in<'a>(steered: &'a Steered) -> impl FnOnce(&str) + 'a {
    |prompt| {
        steered.type_draft(prompt);
        steered.terminal.press(Key::Enter);
    }
}

fn undo_after_a_reboot(player: Player) {
    let sandbox = player.sandbox();
    commit_first(&sandbox);
    let steered = start(&sandbox, player);
    let before = wipe(&steered, send(&steered));
    let (wiped, conversation) = (state(&sandbox), steered.row()["identity"]["conversation"].take());
    undo(&steered, &before);
    steered.run("undo", &["--redo"]);
    assert_eq!(state(&sandbox), wiped);

    sandbox.cut_the_power();
    // An agent that is resumed gets its key from the login shell.
    if let Player::Other(agent) = player {
        let profile = format!("export {}\n", agent.variables(&sandbox));
        std::fs::write(sandbox.home().join(".bash_profile"), profile).unwrap();
    }
    sandbox.shell(sandbox.project(), "git reflog expire --expire=now --all; git gc -q --prune=now");
    Tmux::new(&sandbox).session("other");
    sandbox.holdfast().run(&["resume", text(&conversation), "--in", "tmux"]).exits(0);
    steered.wait_row("the conversation", |row| {
        let is_back = row["identity"]["conversation"] == conversation && row["status"] == "idle";
        is_back && row["control"] == player.control(&sandbox)
    });
    undo(&steered, &before);
    sandbox.shell(sandbox.project(), "git fsck --no-dangling");
    assert_told(&steered, deliver(&steered));
}

#[test]
fn claude_codes_wipe_is_undone_also_after_a_reboot_and_gc() {
    undo_after_a_reboot(Player::Claude);
}

#[test]
fn codexs_wipe_is_undone_also_after_a_reboot_and_gc() {
    undo_after_a_reboot(Player::Other(Agent::Codex));
}

#[test]
fn the_wipe_of_an_agent_that_is_driven_by_keys_is_undone_also_after_a_reboot_and_gc() {
    undo_after_a_reboot(Player::Other(Agent::Gemini));
}

/// Only an agent that can be held has an exact checkpoint for a prompt that the user types.
fn undo_with_prompts_typed_by_hand(player: Player, can_be_held: bool) {
    let sandbox = player.sandbox();
    commit_first(&sandbox);
    let steered = start(&sandbox, player);
    let before = match can_be_held {
        true => wipe(&steered, type_in(&steered)),
        false => wipe(&steered, send(&steered)),
    };
    let said = undo(&steered, &before);
    assert!(!said.contains("tell it yourself"), "{said}");
    assert_told(&steered, type_in(&steered));
}

#[test]
fn claude_code_and_pi_are_held_for_a_checkpoint_and_told_of_an_undo_in_their_own_terminals() {
    undo_with_prompts_typed_by_hand(Player::Claude, true);
    undo_with_prompts_typed_by_hand(Player::Other(Agent::Pi), true);
}

#[test]
fn a_claude_code_that_slept_through_an_undo_is_told_as_it_wakes() {
    let sandbox = Sandbox::new();
    commit_first(&sandbox);
    let steered = start(&sandbox, Player::Claude);
    let before = wipe(&steered, send(&steered));
    steered.run("sleep", &[]);
    undo(&steered, &before);
    assert_told(&steered, deliver(&steered));
}

#[test]
#[ignore = "CI plays this with Claude Code and pi"]
fn codex_and_opencode_are_told_of_an_undo_in_their_own_terminals() {
    undo_with_prompts_typed_by_hand(Player::Other(Agent::Codex), false);
    undo_with_prompts_typed_by_hand(Player::Other(Agent::Opencode), false);
}
