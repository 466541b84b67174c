//! An agent that is set up for Holdfast, while the service is stopped, frozen or deleted.

use std::time::{Duration, Instant};

use super::{Place, Steered};
use crate::Signal;
use crate::matrix::Player;
use crate::terminal::Key;
use crate::wait::{wait_for, wait_until};

/// What has become of Holdfast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// The agent was never set up for it.
    Unknown,
    /// It is not running.
    Stopped,
    /// Its processes have had `SIGSTOP`.
    Frozen,
    /// Its folder is gone.
    Deleted,
}

/// A new dialog ignores keys for a moment, and nothing shows when that moment is over.
const PRESS_AGAIN_AFTER: Duration = Duration::from_millis(700);

/// Starts the agent, has it ask, and approves in its terminal. Gives the time to its input box and
/// from Enter to its dialog. It panics if the command runs before that approval, or not after it.
pub fn play(player: Player, service: Service) -> [Duration; 2] {
    let sandbox = player.sandbox();
    let holdfast = sandbox.holdfast();
    if service != Service::Unknown {
        holdfast.run(&["integrate", player.name()]).exits(0);
        holdfast.start();
    }
    let launch = || Steered::launch(&sandbox, player, Place::Pty, &player.command(&sandbox));
    let freeze = |signal| holdfast.processes().iter().for_each(|one| one.signal(signal));
    // A first start may set the agent's own files up, and it links to the service.
    let first = launch();
    match service {
        Service::Unknown => {}
        Service::Frozen => {
            first.wait_row("a link", |row| row["control"] == "native");
            freeze(Signal::STOP);
        }
        Service::Stopped | Service::Deleted => drop(holdfast.run(&["service", "stop"]).exits(0)),
    }
    if service == Service::Deleted {
        std::fs::remove_dir_all(sandbox.state()).expect("deleting the state folder");
    }
    // An agent goes on loading after it has drawn its box, and would slow the one that is timed.
    let in_terminal: Vec<_> =
        sandbox.processes().into_iter().filter(|one| one.has_raw_terminal()).collect();
    crate::Process::kill_together(&in_terminal);
    let (began, agent) = (Instant::now(), launch());
    let start = began.elapsed();

    sandbox.model().on("Make a file", [player.guarded_command("touch made")]);
    agent.type_draft("Make a file");
    std::thread::sleep(PRESS_AGAIN_AFTER);
    let (began, option) = (Instant::now(), player.permission_options()[0]);
    agent.terminal.press(Key::Enter);
    agent.terminal.wait_text(option);
    let (dialog, made) = (began.elapsed(), sandbox.project().join("made"));
    std::thread::sleep(PRESS_AGAIN_AFTER);
    assert!(!made.exists() && agent.terminal.screen().contains(option), "something has answered");
    let press = || {
        agent.terminal.press(Key::Enter);
        std::thread::sleep(PRESS_AGAIN_AFTER);
        agent.terminal.screen()
    };
    wait_for("the dialog to close", press, |screen| !screen.contains(option));
    wait_until("the command to run", || made.exists());
    // The program is still installed, so opencode's plugin may keep its transcript in that folder.
    let has_links = sandbox.state().join("links").exists();
    assert!(service != Service::Deleted || !has_links, "a plugin has made its folder again");
    if service == Service::Frozen {
        freeze(Signal::CONT);
    }
    [start, dialog]
}

/// The median times of that many rounds in each state of the service.
pub fn measure(player: Player, rounds: usize) -> String {
    let states = [Service::Unknown, Service::Stopped, Service::Frozen, Service::Deleted];
    let rounds: Vec<_> = (0..rounds).map(|_| states.map(|service| play(player, service))).collect();
    let median = |state: usize, figure: usize| {
        let mut times: Vec<_> =
            rounds.iter().map(|round| round[state][figure].as_millis()).collect();
        times.sort();
        times[times.len() / 2]
    };
    let figures = (["plain", "stopped", "frozen", "deleted"].iter().enumerate())
        .map(|(state, name)| format!("{name} {}/{}", median(state, 0), median(state, 1)));
    format!("ms to the input box/to the dialog: {}", figures.collect::<Vec<_>>().join(", "))
}
