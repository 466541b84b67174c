//! Drives the example app, `protocol/examples/keeper.rs`.

use holdfast_testkit::{Process, Terminal, eventually, example_binary, quoted};

/// One launch of the example app. All launches in a sandbox share their snapshots.
pub struct Keeper {
    pub process: Process,
}

impl Keeper {
    /// Starts it from the terminal's shell, and waits until it passes keys on.
    #[track_caller]
    pub fn launch(terminal: &dyn Terminal, flags: &str) -> Keeper {
        let (program, folder) =
            (example_binary("keeper"), terminal.sandbox().home().join("keeper"));
        let process = terminal.launch(&format!("{} {} {flags}", quoted(program), quoted(folder)));
        eventually("the keeper to take the terminal", || {
            process.has_raw_terminal().then_some(()).ok_or_else(|| terminal.screen())
        });
        Keeper { process }
    }
}
