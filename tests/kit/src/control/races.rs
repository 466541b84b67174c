//! An answer through Holdfast, and the opposite one in the terminal at nearly the same moment.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::{Place, Steered};
use crate::matrix::Player;
use crate::model::Turn;
use crate::terminal::Key;
use crate::wait::eventually;

/// A new dialog ignores keys for a moment, and nothing shows when that moment is over.
const DIALOG_DELAY: Duration = Duration::from_millis(450);
/// The key is pressed up to this long after the answer's command has been started.
const MAX_LEAD_MS: u64 = 60;

/// Runs that many races, and panics if a caller is told something false or a command runs twice.
pub fn run(player: Player, count: usize) -> String {
    race(player, count, |agent, prompt, command| {
        agent.send(prompt, &[], [player.guarded_command(command)]);
    })
}

/// The same for the dialog of a subagent of Claude Code's.
pub fn run_in_subagent(count: usize) -> String {
    race(Player::Claude, count, |agent, prompt, command| {
        let task = prompt.replace("Race", "Errand");
        agent.sandbox.model().on(&task, [Turn::bash(command, "Run it")]);
        let input =
            json!({"description": "Help", "prompt": task, "subagent_type": "general-purpose"});
        agent.send(prompt, &[], [Turn::call("Agent", input)]);
    })
}

fn race(player: Player, count: usize, ask_for: impl Fn(&Steered, &str, &str)) -> String {
    let sandbox = player.sandbox();
    // A bare terminal would leave a key that comes too late in the input box, out of Holdfast's way.
    let agent = Steered::native(&sandbox, player, Place::Pty);
    let (mut random, mut endings) = (fastrand::Rng::with_seed(1), BTreeMap::<_, usize>::new());
    let (id, mut expected) = (agent.row()["id"].take(), Vec::new());
    for round in 0..count {
        let (file, we_approve) = (format!("ran-{round}.txt"), round % 2 == 0);
        ask_for(&agent, &format!("Race {round}."), &format!("echo once >>{file}"));
        let ask = agent.wait_ask(&file);
        let key = refusing_and_approving_keys(&agent)[usize::from(!we_approve)];
        std::thread::sleep(DIALOG_DELAY);

        let (id, ask) = (id.as_str().unwrap(), ask["id"].as_str().unwrap());
        let ours = agent.holdfast.spawn(&[
            "answer",
            id,
            if we_approve { "yes" } else { "no" },
            "--ask",
            ask,
        ]);
        std::thread::sleep(Duration::from_millis(random.u64(..MAX_LEAD_MS)));
        agent.terminal.press(key);
        let told = ours.finish();
        let other = if we_approve { "and was refused" } else { "and was approved" };
        let (ending, did_ours_count) = match told.status.code() {
            Some(0) => ("ours counted", true),
            Some(1) if told.stderr.contains(other) => ("told that the terminal won", false),
            Some(5) if told.stderr.contains("gone") => ("told that it had gone", false),
            _ => panic!("round {round}: {told}\n{}", agent.terminal.screen()),
        };
        *endings.entry(ending).or_default() += 1;
        agent.wait_row("the turn's end", |row| row["status"] == "idle" && row["jobs"] == json!([]));
        agent.terminal.press(Key::Ctrl('u'));
        expected.push((file, if did_ours_count == we_approve { "once\n" } else { "" }, told));
    }
    // Read last, so that a command which ran late is seen too.
    for (file, runs, told) in expected {
        let written = std::fs::read_to_string(sandbox.project().join(&file)).unwrap_or_default();
        assert_eq!(written, runs, "{file} after {told}");
    }
    let endings: Vec<_> =
        endings.iter().map(|(ending, count)| format!("{count} {ending}")).collect();
    format!("{count} races: {}", endings.join(", "))
}

/// The digits of the dialog's last option and of its first. Escape would also stop a turn that goes on.
fn refusing_and_approving_keys(agent: &Steered) -> [Key; 2] {
    let refusing = eventually("the dialog", || {
        let screen = agent.terminal.screen();
        let digit =
            |line: &str| line.split_once(". No")?.0.chars().last().filter(char::is_ascii_digit);
        screen.lines().rev().find_map(digit).ok_or(screen.clone())
    });
    [Key::Char(refusing), Key::Char('1')]
}
