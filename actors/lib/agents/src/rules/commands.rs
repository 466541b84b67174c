//! The `/commands` of an agent that an empty input box does not prove to have run.

use holdfast_protocol::text::plain;

use super::file::Rules;
use super::live::ScreenBottom;

fn is_named(names: &[String], text: &str) -> bool {
    text.split_whitespace().next().is_some_and(|word| names.iter().any(|name| name == word))
}

impl Rules {
    /// Whether `text` is a command that ends the agent.
    pub fn is_exit_command(&self, text: &str) -> bool {
        is_named(&self.commands.exit, text)
    }

    /// Whether the `styled` screen has a notice of the end of the command `text`, which the `earlier`
    /// screen lacked. `None` if `text` is no slow command.
    pub fn shows_slow_command_ended(
        &self,
        text: &str,
        earlier: &str,
        styled: &str,
    ) -> Option<bool> {
        let command = self.commands.slow.iter().find(|command| is_named(&command.names, text))?;
        // Each notice, with the number of lines from there to the bottom.
        let [old, new] = [earlier, styled].map(|screen| -> Vec<_> {
            let text = ScreenBottom::of(&plain(screen), self).text;
            let found = command.done.0.find_iter(&text);
            found.map(|it| (it.as_str().to_owned(), text[it.start()..].lines().count())).collect()
        });
        // An old notice stays where it is, or moves up. A new one may clear it off the screen.
        Some(new.iter().any(|(words, height)| {
            let [old, new] = [&old, &new].map(|all| all.iter().filter(|it| it.0 == *words));
            new.count() > old.clone().count() || old.map(|it| it.1).min() > Some(*height)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_notice_that_is_new_ends_a_slow_command() {
        let source = "[[commands.slow]]\nnames = ['/new']\ndone = 'Began \\w'";
        let rules = Rules::parse("a", source).unwrap();
        for (earlier, screen, has_ended) in [
            ("Hello", "Hello", false),
            ("Hello", "Began a", true),
            ("Began a", "Began a\nmore", false),
            ("Began a\nsome", "Began a\nother", false),
            ("Began a\nmore", "Began a", true),
            ("Began a", "Began b", true),
            ("Began a", "Began a\nBegan a", true),
            ("Began a\nBegan b", "Began b", false),
        ] {
            assert_eq!(
                rules.shows_slow_command_ended("/new title", earlier, screen),
                Some(has_ended),
                "{screen}"
            );
        }
        assert_eq!(rules.shows_slow_command_ended("/newest", "", "Began a"), None);
    }
}
