//! The keys of an agent's rule file.

use std::time::Duration;

use holdfast_protocol::session::{AskKind, Status};
use holdfast_wire::key::Key;
use serde::de::{DeserializeOwned, Error, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use super::files::{History, Proof, Start, UsageFormat};
use super::pattern::Pattern;
use super::sections::{Commands, Fork, Permission, Refusal, Startup, SubmitSetting, Vim};
use crate::prompt::letters;

/// One agent's file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The file's name, without `.toml`.
    #[serde(skip)]
    pub kind: String,
    /// The text of its file, after that of each file which it is laid over.
    #[serde(skip)]
    pub(super) sources: Vec<String>,
    pub(super) version: Option<u32>,
    pub(super) programs: Vec<String>,
    /// Arguments that make it a plain command, and not a chat.
    pub(super) headless: Vec<String>,
    /// Matches the input box; its first group is what has been typed.
    pub(super) input: Option<Pattern>,
    /// What the agent repeats at the start of each further line of a draft.
    pub(super) input_prefix: Option<Pattern>,
    pub(super) shaded_input: Option<ShadedInput>,
    pub(super) placeholder: Option<Pattern>,
    /// Matches the screen's last line as drawn. Its first group starts at the sidebar's left edge.
    pub(super) sidebar: Option<Pattern>,
    /// Its first group is the error that ended an idle agent's turn.
    pub(super) error: Option<Pattern>,
    /// Matches while a working agent repeats a call that failed. Its first group is the cause.
    pub(super) retrying: Option<Pattern>,
    /// Matches the screen of an idle agent whose last turn the user stopped.
    pub(super) interrupted: Option<Pattern>,
    pub keys: Keys,
    pub typing: Typing,
    pub(super) commands: Commands,
    pub(super) vim: Option<Vim>,
    pub(super) refusal: Option<Refusal>,
    pub(crate) submit_setting: Option<SubmitSetting>,
    /// Its first group counts the background shells.
    pub(super) jobs: Option<Pattern>,
    /// Its first group is the conversation's title within the terminal's. With this key, a reported
    /// conversation is verified only while the two agree.
    pub(super) conversation_title: Option<Pattern>,
    /// The variables that choose its folders or profile, which a resume sets again. Never a secret.
    pub variables: Vec<String>,
    /// The variables that choose its account or server. Their values are never stored.
    pub account: Vec<String>,
    pub(super) resume: Option<Resume>,
    pub(super) fork: Option<Fork>,
    /// The arguments with which its program is a daemon that its sessions share.
    pub(super) shared_daemon: Vec<String>,
    /// The variable in which each command that such a daemon runs has its conversation's id.
    pub conversation_variable: Option<String>,
    pub(super) permission: Vec<Permission>,
    pub history: Option<History>,
    pub start: Option<Start>,
    pub startup: Option<Startup>,
    pub identity: Option<Proof>,
    pub usage: Option<UsageFormat>,
    /// The agent whose rules these are laid over, for a fork of it.
    pub extends: Option<String>,
    /// The version that the built-in rules are tested with.
    pub tested: Option<String>,
    /// Matches an error that is a usage limit. Its first group is the time of the reset, if any.
    pub(crate) limit: Option<Pattern>,
    /// The tools whose command is asked about as the transcript has it, since the dialog drops parts.
    pub(crate) whole_calls: Vec<String>,
    /// Whether only the screen tells the error that ended a turn.
    pub(crate) errors_on_screen: bool,
    /// Whether it records a prompt before its screen shows that it is working.
    pub starts_quietly: bool,
    /// The first that matches decides.
    pub(super) rule: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub(super) name: String,
    #[serde(deserialize_with = "exact_word")]
    pub(super) status: Status,
    #[serde(default, deserialize_with = "exact_word")]
    pub(super) ask: AskKind,
    pub(super) title: Option<Pattern>,
    /// Matches the last `OSC 7501` report.
    pub(super) report: Option<Pattern>,
    /// Whether the input box must be there, or must not.
    pub(super) input: Option<bool>,
    /// Whether the conversation on the screen must have changed a moment ago, or must not.
    pub(super) changing: Option<bool>,
    /// Whether `screen` sees the lines as they are drawn, with their indents and gaps.
    #[serde(default)]
    pub(super) indented: bool,
    /// Matches the screen's last `lines`, which is where anything live is.
    pub(super) screen: Option<Pattern>,
    pub(super) lines: Option<usize>,
    /// Its first group, anywhere on the screen, is what is asked.
    pub(super) text: Option<Pattern>,
    /// Its first group is what would be written, such as a diff.
    pub(super) detail: Option<Pattern>,
    /// Matches where the dialog leaves part of the ask out. With this key, so does a missing `text`.
    pub(super) cut: Option<Pattern>,
    #[serde(default)]
    pub(super) labels: Labels,
    /// How a numbered option is chosen.
    #[serde(default)]
    pub(super) choose: Reach,
    /// For a dialog whose options have no numbers.
    pub(super) options: Option<Vec<FixedOption>>,
    /// For a question whose last option is a field for the user's own words.
    pub(super) own_words: Option<OwnWords>,
}

/// How to open the field in a question's last option.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnWords {
    pub(super) reach: Reach,
    #[serde(default)]
    pub(super) then: Vec<Key>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    #[default]
    Digit,
    /// For a dialog in which a digit does too much, or nothing.
    Arrows,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FixedOption {
    pub(super) label: String,
    pub(super) keys: Vec<Key>,
}

impl Rules {
    /// The rules of a program that only reports itself.
    pub fn none(kind: &str) -> Rules {
        Rules { kind: kind.to_owned(), ..Rules::default() }
    }

    /// Whether the terminal's title bears out that the conversation with the `recorded` title is shown.
    pub(crate) fn shows_conversation(&self, terminal_title: &str, recorded: Option<&str>) -> bool {
        let Some(pattern) = &self.conversation_title else { return true };
        let shown = pattern.0.captures(terminal_title).and_then(|groups| groups.get(1));
        match (shown.map(|shown| shown.as_str().trim_end_matches(['.', '…'])), recorded) {
            (Some(shown), Some(recorded)) => recorded.starts_with(shown),
            (shown, recorded) => shown.is_none() && recorded.is_none(),
        }
    }

    /// The command that starts it.
    pub fn program(&self) -> Option<&str> {
        self.programs.first().map(String::as_str)
    }

    /// Why it cannot be put to sleep and woken, if it cannot.
    pub(crate) fn why_sleepless(&self) -> Option<&'static str> {
        if self.conversation_title.is_some() {
            return Some("this agent does not name a resumed conversation until it is prompted");
        }
        self.resume.is_none().then_some("no command is known that resumes this agent")
    }

    pub(crate) fn minds_change(&self) -> bool {
        self.rule.iter().any(|rule| rule.changing.is_some())
    }

    /// Whether the screen can tell this agent's status at all.
    pub fn reads_screen(&self) -> bool {
        !self.rule.is_empty()
    }
}

/// How to find an input box that has a shaded background in place of rules above and below it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShadedInput {
    /// Matches the screen as drawn, with its indents and blank lines. Its first group is the box.
    screen: Pattern,
    /// Matches a screen on which something else, such as a menu, has the same shape.
    unless: Option<Pattern>,
}

impl ShadedInput {
    /// The first line of the box, and the line after its last.
    pub(super) fn find(&self, lines: &[&str]) -> Option<(usize, usize)> {
        let text = lines.join("\n").trim_end().to_owned() + "\n";
        if self.unless.as_ref().is_some_and(|unless| unless.0.is_match(&text)) {
            return None;
        }
        let found = self.screen.0.captures(&text)?.get(1)?;
        let first = text[..found.start()].matches('\n').count();
        Some((first, (first + found.as_str().lines().count()).min(lines.len())))
    }
}

/// What the lines are that start under an option's label.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Labels {
    /// They are no part of the label.
    #[default]
    OneLine,
    /// They are the rest of the label.
    Wrapped,
    /// They are the rest of the label, and then a description of at least one line.
    Described,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// The command, for an agent that hides its own.
    pub(super) program: Option<String>,
    /// What is added, with `{conversation}` for the id.
    pub(super) with: Vec<String>,
    /// Flags that take no value, and those that take many. Any other takes one.
    pub(super) switches: Vec<String>,
    pub(super) lists: Vec<String>,
    /// Flags of one letter that take one value, which may be joined to them.
    pub(super) values: Vec<String>,
    /// Flags that choose a conversation or a folder, or carry a prompt.
    pub(super) without: Vec<String>,
    /// Flags with which it works in the folder that its transcript names, and not in its own.
    pub(super) elsewhere: Vec<String>,
}

/// A word of an enum that would otherwise take any unknown word for its default.
pub fn exact_word<'de, D: Deserializer<'de>, T: DeserializeOwned + ToString>(
    reader: D,
) -> Result<T, D::Error> {
    let word = String::deserialize(reader)?;
    let value = T::deserialize(IntoDeserializer::<D::Error>::into_deserializer(word.as_str()))?;
    if value.to_string() == word {
        Ok(value)
    } else {
        Err(D::Error::custom(format!("unknown value {word:?}")))
    }
}

/// How to steer an agent. What is left empty, it cannot do.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    /// These end the running turn. They must never exit the agent.
    pub interrupt: Vec<Key>,
    /// These close a dialog, and refuse what it asks.
    pub cancel: Vec<Key>,
    /// Not used. Rule files from when sleep typed this command are still read.
    pub exit: String,
}

/// The delays that an agent needs between keys, and the hints that it shows while it reads them.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Typing {
    /// Some agents take an Enter that follows a paste at once for part of it. This counts from when
    /// the paste shows, since a busy agent reads it late.
    #[serde(rename = "after_paste_ms", deserialize_with = "milliseconds")]
    pub after_paste: Duration,
    #[serde(rename = "between_keys_ms", deserialize_with = "milliseconds")]
    pub between_keys: Duration,
    /// How long a new dialog ignores keys.
    #[serde(rename = "dialog_delay_ms", deserialize_with = "milliseconds")]
    pub dialog_delay: Duration,
    /// What shows once the first of the keys that interrupt has been read.
    pub again_hint: String,
    /// What shows in place of a long paste: how it starts, and a pattern for a draft that is only that.
    pub paste_label: String,
    paste_placeholder: Option<Pattern>,
}

impl Default for Typing {
    fn default() -> Typing {
        Typing {
            after_paste: Duration::from_millis(300),
            between_keys: Duration::from_millis(150),
            dialog_delay: Duration::from_secs(1),
            again_hint: "again".to_owned(),
            paste_label: "[Pasted".to_owned(),
            paste_placeholder: None,
        }
    }
}

impl Typing {
    /// Whether a draft stands for a long paste. That is usually a few words in square brackets.
    pub fn is_placeholder(&self, draft: &str) -> bool {
        let is_usual = || is_bracketed(&letters(draft));
        self.paste_placeholder.as_ref().map_or_else(is_usual, |it| it.0.is_match(draft))
    }
}

/// Whether the whole text is one pair of square brackets and what is between them.
fn is_bracketed(text: &str) -> bool {
    text.starts_with('[') && text.find(']') == Some(text.len() - 1)
}

fn milliseconds<'de, D: Deserializer<'de>>(reader: D) -> Result<Duration, D::Error> {
    u16::deserialize(reader).map(|count| Duration::from_millis(count.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_laid_over_another_keeps_the_keys_that_it_does_not_have() {
        let parse = |source| Rules::parse("a", source).unwrap();
        let base = parse("headless = ['run']\n[typing]\nafter_paste_ms = 900");
        let laid = base.overridden_by(parse("headless = []")).unwrap();
        assert_eq!((laid.headless.len(), laid.typing.after_paste.as_millis()), (0, 900));
    }

    #[test]
    fn a_rule_file_changes_only_the_delays_and_hints_that_it_names() {
        let source = "[typing]\nafter_paste_ms = 900\npaste_placeholder = '^<\\d+ lines>$'";
        let (own, usual) = (Rules::parse("a", source).unwrap().typing, Typing::default());
        assert_eq!((own.after_paste.as_millis(), own.dialog_delay), (900, usual.dialog_delay));
        assert!(own.is_placeholder("<40 lines>") && !own.is_placeholder("[Pasted text #1]"));
        assert!(usual.is_placeholder("[Pasted text #1]") && !usual.is_placeholder("[a] b"));
    }
}
