//! The `/commands` of an agent that an empty input box does not prove to have run.

use serde::Deserialize;

use super::file::Rules;
use super::live::ScreenBottom;
use super::pattern::Pattern;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commands {
    /// These end the agent.
    exit: Vec<String>,
    slow: Vec<SlowCommand>,
}

/// A command that goes on behind an empty input box. A prompt that is typed meanwhile goes to a
/// conversation that is closing, or is lost.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlowCommand {
    names: Vec<String>,
    /// Matches the notice with which it ends.
    done: Pattern,
}

impl Default for Commands {
    fn default() -> Commands {
        Commands { exit: vec!["/exit".to_owned(), "/quit".to_owned()], slow: Vec::new() }
    }
}

fn is_named(names: &[String], text: &str) -> bool {
    text.split_whitespace().next().is_some_and(|word| names.iter().any(|name| name == word))
}

impl Rules {
    /// Whether `text` is a command that ends the agent.
    pub fn is_exit_command(&self, text: &str) -> bool {
        is_named(&self.commands.exit, text)
    }

    /// The slow command that `text` gives, if it gives one.
    pub fn slow_command(&self, text: &str) -> Option<&SlowCommand> {
        self.commands.slow.iter().find(|command| is_named(&command.names, text))
    }

    /// Whether `screen` has a notice of the command's end that the `earlier` screen lacked.
    pub fn shows_end_of(&self, command: &SlowCommand, earlier: &str, screen: &str) -> bool {
        let notices = |screen| -> Vec<String> {
            let bottom = ScreenBottom::of(screen, self);
            command.done.0.find_iter(&bottom.text).map(|it| it.as_str().to_owned()).collect()
        };
        let count = |all: &[String], notice| all.iter().filter(|it| *it == notice).count();
        let (old, new) = (notices(earlier), notices(screen));
        new.iter().any(|notice| count(&new, notice) > count(&old, notice))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_notice_that_is_new_ends_a_slow_command() {
        let source = "[[commands.slow]]\nnames = ['/new']\ndone = 'Began \\w'";
        let rules = Rules::parse("a", source).unwrap();
        let command = rules.slow_command("/new title").unwrap();
        for (earlier, screen, has_ended) in [
            ("Hello", "Hello", false),
            ("Hello", "Began a", true),
            ("Began a", "Began a\nmore", false),
            ("Began a", "Began b", true),
            ("Began a", "Began a\nBegan a", true),
            ("Began a\nBegan b", "Began b", false),
        ] {
            assert_eq!(rules.shows_end_of(command, earlier, screen), has_ended, "{screen}");
        }
        assert!(rules.slow_command("/newest").is_none() && rules.is_exit_command("/quit"));
    }
}
