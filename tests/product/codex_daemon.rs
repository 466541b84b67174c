//! A Codex that Holdfast starts or ends, beside the daemon that Codex's terminals share.

use holdfast_testkit::control::{Place, Steered};
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Gate, Turn, wait_until};

use crate::toy::wait_row;

const CODEX: Player = Player::Other(Agent::Codex);

#[test]
fn a_started_codex_joins_the_daemon_only_if_that_has_its_key() {
    let sandbox = CODEX.sandbox();
    sandbox.install("codex", Agent::Codex.program());
    for (name, key, control) in
        [("first", "one", "native"), ("second", "two", "keys"), ("third", "one", "native")]
    {
        let prompt = format!("Do the {name} task");
        sandbox.model().on(&prompt, [Turn::say("Done.")]);
        let start = ["start", "-d", "--in", "held", "--agent", "codex", "--name", name, &prompt];
        holdfast_testkit::run(sandbox.holdfast().command(&start).env("MOCK_API_KEY", key)).exits(0);
        wait_row(&sandbox, name, control, |row| {
            row["reply"] == "Done." && row["control"] == control
        });
        let request = sandbox.model().request_for(&prompt).unwrap();
        assert_eq!(request.authorization, Some(format!("Bearer {key}")));
    }
}

#[test]
fn kill_ends_the_turn_that_the_daemon_would_carry_on() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Held);
    let request =
        agent.send("Think for ever", &[], [Turn::say("Never.").held_by(&Gate::default())]);
    agent.wait_row("a turn", |row| row["status"] == "working");
    agent.run("kill", &[]);
    let rollout = format!("cat .codex/sessions/*/*/*/*{}.jsonl", request.conversation.unwrap());
    wait_until("the turn's end", || {
        sandbox.shell(sandbox.home(), &rollout).contains("turn_aborted")
    });
}
