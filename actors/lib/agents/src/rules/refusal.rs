//! How an agent shows that a permission was refused, and not approved.

use serde::Deserialize;

use super::file::Rules;
use super::pattern::Pattern;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Refusal {
    /// Matches the output that the transcript records for a call that was refused.
    output: Option<Pattern>,
    /// Matches the label of an option after which the screen shows an interrupted turn.
    interrupting_option: Option<Pattern>,
    /// Whether a key that came after its dialog was answered shows only once another key follows.
    #[serde(default)]
    hides_late_key: bool,
}

impl Rules {
    /// Whether the transcript tells a refused call from one that ran.
    pub fn records_refusals(&self) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| refusal.output.is_some())
    }

    pub fn is_output_of_refusal(&self, output: &str) -> bool {
        let pattern = self.refusal.as_ref().and_then(|refusal| refusal.output.as_ref());
        pattern.is_some_and(|pattern| pattern.0.is_match(output))
    }

    pub fn is_interrupting_option(&self, label: &str) -> bool {
        let pattern = self.refusal.as_ref().and_then(|all| all.interrupting_option.as_ref());
        pattern.is_some_and(|pattern| pattern.0.is_match(label))
    }

    pub fn hides_late_key(&self) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| refusal.hides_late_key)
    }

    pub fn shows_interrupted_turn(&self, styled: &str) -> bool {
        self.interrupted.as_ref().is_some_and(|pattern| self.shows(pattern, styled))
    }
}
