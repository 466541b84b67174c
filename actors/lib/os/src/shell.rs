//! Writing commands for `/bin/sh`.

/// `word` as one word, in which the shell expands nothing.
pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
