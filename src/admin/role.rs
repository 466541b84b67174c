//! `holdfast role`: how the supervisor starts each role. Not for users.

use holdfast_protocol::{Home, Role};

pub fn run(home: &Home, name: &str) -> anyhow::Result<()> {
    match Role::named(name) {
        Some(Role::Holder) => holdfast_holder::run(home),
        Some(Role::Terminal) => holdfast_terminal::run(home),
        Some(Role::Store) => holdfast_store::run(home),
        Some(Role::Classifier) => holdfast_classifier::run(home),
        Some(Role::Watcher) => holdfast_watcher::run(home),
        Some(Role::Publisher) => holdfast_publisher::run(home),
        _ => anyhow::bail!("there is no role called {name:?}"),
    }
}
