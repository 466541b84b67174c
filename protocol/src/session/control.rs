//! How a session is steered.

use crate::word_enums::words;

words! {
    /// How Holdfast steers a session.
    Control {
        /// Through the agent's own interface, in any terminal.
        Native = "native",
        /// By pressing keys in its pane.
        Keys = "keys",
        /// It can only be watched.
        #[default]
        #[serde(other)]
        None = "none",
    }
}
