//! Summaries and pull request records: a model judges, and this code guards.
//!
//! Everything here is pure, except for reading a transcript. The watcher and the evals both run
//! this code. One call goes through [`SessionTracker::observe`], [`SessionTracker::plan`],
//! [`Plan::gather`], [`SessionTracker::ask`], the model, and [`SessionTracker::answered`].

mod answer;
mod cadence;
pub mod command_line;
mod corrections;
mod evidence;
mod hosts;
mod ledger;
mod prompt;
mod scope;
pub mod secrets;
mod session;
mod summary;
#[cfg(test)]
mod tests;
mod tracker;

use holdfast_protocol::session::Status;
use holdfast_transcript::Timeline;

pub use self::evidence::{Gathering, Plan};
pub use self::scope::{Scope, Situation};
pub use self::session::{Lookup, ScopeStore, SessionTracker, Tracked};
pub use self::tracker::Stored;

/// The one call that `holdfast replay` makes: the end of a saved conversation, as new evidence.
pub fn replay(timeline: Timeline) -> std::io::Result<holdfast_wire::classifier::Prompt> {
    let fresh = evidence::last_items(&timeline)?;
    if fresh.is_empty() {
        return Err(std::io::Error::other("it holds no conversation"));
    }
    let status = if timeline.in_turn { Status::Working } else { Status::Idle };
    let situation = Situation {
        status,
        timeline,
        wants_summary: true,
        wants_title: true,
        ..Situation::default()
    };
    let question = prompt::Question {
        situation: &situation,
        history: &[],
        fresh: &fresh,
        records: Vec::new(),
        previous: None,
        dismissed: &[],
        summary: true,
        title: true,
    };
    Ok(question.prompt())
}
