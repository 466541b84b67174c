//! How an agent shows that a permission was refused, and not approved.

use super::file::Rules;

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
