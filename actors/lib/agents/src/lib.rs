//! How to find, read and answer each kind of agent.
//!
//! Most of what is known about an agent is data, in a [rule file](rules). Each agent that ships with
//! Holdfast has one folder under `builtin/`, and no code outside those folders names an agent.

mod adapter;
mod binding;
pub mod builtin;
pub mod cases;
mod definition;
pub mod direnv;
mod drawn_dialog;
pub mod environment;
pub mod foreground;
pub mod forking;
pub mod glob;
pub mod integration;
pub mod json;
pub mod levels;
mod limit;
mod mapping;
pub mod native;
mod neutral;
mod overlay;
mod own_files;
pub mod prompt;
mod reopening;
pub mod reports;
mod retitling;
mod rulebook;
mod ruled;
pub mod rules;
pub mod schedules;
pub mod starting;
mod styled;
mod submitting;
mod variables;

use std::sync::Arc;

use holdfast_config::Config;
use holdfast_protocol::Home;

pub use self::adapter::{
    Adapter, AgentState, Announced, Controls, Follower, Input, NextLook, Resuming, Screen, View,
    signal,
};
pub use self::definition::Definition;
pub use self::drawn_dialog::DrawnDialog;
pub use self::overlay::{OpenRequest, overlay};
pub use self::rulebook::Rulebook;
use self::rules::Rules;
pub use self::variables::Variables;

/// An adapter for each agent that has rules, and last one for programs that only report.
pub fn adapters(home: &Home, config: &Config, book: &Rulebook) -> Vec<Box<dyn Adapter>> {
    let adapter = |rules: Arc<Rules>| -> Box<dyn Adapter> {
        let definition = builtin::find(&rules.kind);
        match definition.and_then(|definition| definition.adapter) {
            Some(make) => make(config, rules),
            None => Box::new(ruled::Ruled { rules, definition, reports: reports::folder(home) }),
        }
    };
    book.agents.iter().cloned().chain([Rules::none("").into()]).map(adapter).collect()
}

/// Whether adapters that were made with one of these settings would be wrong for the other.
pub fn settings_differ(one: &Config, other: &Config) -> bool {
    one.claude != other.claude
}

/// Reads a line of a saved transcript whose agent is not known. The first format that makes
/// something of the line is taken.
pub fn parse_any_row(line: &str) -> Option<holdfast_transcript::Row> {
    let mut formats = builtin::ALL.iter().map(|agent| agent.transcript);
    neutral::parse(line).or_else(|| formats.find_map(|parse| parse(line)))
}

/// The reader of this agent's transcripts. An agent that is not built in writes the neutral format.
pub fn parser(kind: &str) -> holdfast_transcript::Parser {
    builtin::find(kind).map_or(neutral::parse, |agent| agent.transcript)
}
