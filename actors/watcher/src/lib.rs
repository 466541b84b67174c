//! The watcher: works out what each session is doing, and tells the publisher.

mod actions;
mod agents;
pub mod classify;
mod classifying;
mod file_events;
mod held;
mod looking;
mod marks;
mod memory;
mod pane;
mod placement;
mod project;
mod row;
mod rows;
mod saved;
mod small_file;
mod tmux;
mod transcript;
mod typing;
mod watcher;

pub use agents::reports;
use holdfast_protocol::{Home, Role};
use holdfast_runtime::role;

/// Runs the watcher until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Watcher, async |context| {
        let shared = context.clone();
        context.tree.spawn("sessions", move |address| watcher::Watcher::new(&shared, address)).await
    })
}
