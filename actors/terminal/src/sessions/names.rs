//! The names of held sessions.

use std::path::Path;

use holdfast_protocol::{Failure, FailureKind, text};

const MAX_NAME_CHARS: usize = 64;

/// Refuses a name that could be taken for a flag, a tmux pane, or another machine's session.
pub fn check(name: &str) -> Result<(), Failure> {
    let is_plain = text::line(name, MAX_NAME_CHARS) == name && !name.is_empty();
    if is_plain && !name.starts_with(['-', '%']) && !name.contains(':') {
        return Ok(());
    }
    let message = format!(
        "{:?} cannot be a name: use 1 to {MAX_NAME_CHARS} characters on one line, \
         with no `:`, and no `-` or `%` first",
        name.chars().take(MAX_NAME_CHARS + 1).collect::<String>()
    );
    Err(Failure::new(FailureKind::Usage, message))
}

/// The name for a session that was given none.
pub fn from_folder(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    text::line(&name, MAX_NAME_CHARS / 2)
}

/// `wanted`, or with the first number that makes it free.
pub fn unused(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let wanted = if check(wanted).is_ok() { wanted } else { "shell" };
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    [wanted.to_owned()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_mean_something_else_are_refused() {
        assert!(["api", "my api", "日本語", "a-b.c"].iter().all(|name| check(name).is_ok()));
        let long = "x".repeat(65);
        assert!(
            ["", "-d", "%3", "box:api", "a\nb", "\x1b[1m", &long]
                .iter()
                .all(|name| check(name).is_err())
        );
        assert_eq!(unused("api", |name| ["api", "api-2"].contains(&name)), "api-3");
    }
}
