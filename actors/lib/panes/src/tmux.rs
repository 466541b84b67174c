//! Working with tmux from outside. No client is attached.

pub(crate) mod access;
pub(crate) mod command;
mod listing;
mod servers;
pub mod version;
mod view;

use std::path::Path;

pub use self::command::TmuxError;
use self::command::run_partly;
pub use self::listing::Listing;
pub use self::servers::{Polled, Servers, default_socket};

/// tmux refuses a command line of over about 16 KB.
const MAX_CAPTURES_PER_COMMAND: usize = 60;

/// The text and title of each pane, in order, with that many lines of scrollback. A pane that
/// cannot be captured gives `None`.
pub async fn screens(socket: &Path, panes: &[(String, u32)]) -> Vec<Option<(String, String)>> {
    // What a pane shows cannot imitate a divider that it cannot guess.
    let divider = format!("holdfast-{}", uuid::Uuid::new_v4().simple());
    let titled = format!("{divider}#{{pane_title}}{divider}");
    let starts: Vec<_> =
        panes.iter().map(|(_, history)| (-i64::from(*history)).to_string()).collect();
    let mut screens = Vec::new();
    while screens.len() < panes.len() {
        let batch = panes.iter().zip(&starts).skip(screens.len()).take(MAX_CAPTURES_PER_COMMAND);
        let mut arguments = Vec::new();
        for ((pane, _), start) in batch {
            arguments.extend(["capture-pane", "-p", "-S", start, "-t", pane, ";"]);
            arguments.extend(["display", "-p", "-t", pane, &titled, ";"]);
        }
        let Ok(ran) = run_partly(socket, &arguments, "").await else { break };
        let mut parts: Vec<_> = ran.output.split(&divider).collect();
        parts.pop();
        let whole = parts.as_chunks().0;
        // tmux gives up at a pane that has closed, so the rest are asked for again.
        let gave_up = ran.complaint.is_some() || whole.is_empty();
        screens.extend(whole.iter().map(|[text, title]: &[&str; 2]| {
            Some((text.trim_start_matches('\n').to_owned(), (*title).to_owned()))
        }));
        screens.extend(gave_up.then_some(None));
    }
    screens.resize(panes.len(), None);
    screens
}
