//! One flag of an agent's command line, with its values.

/// A flag with its values, or one word that is no flag.
#[derive(Clone)]
pub(super) struct Argument(pub Vec<String>);

/// A prompt may start with a dash too, as a list does.
pub(super) fn is_flag(word: &str) -> bool {
    word.starts_with('-') && !name_of(word).contains(char::is_whitespace)
}

pub(super) fn name_of(word: &str) -> &str {
    word.split('=').next().unwrap_or_default()
}

impl Argument {
    pub(super) fn name(&self) -> Option<&str> {
        self.0.first().filter(|first| is_flag(first)).map(|first| name_of(first))
    }

    /// `--flag` or `--flag=value`, however it was written.
    pub(super) fn spelled(&self) -> String {
        self.0.join("=")
    }
}
