//! Applying an agent's rules to its screen, title and status report.

use holdfast_protocol::session::{Ask, AskOption, Status};
use holdfast_protocol::text;

use super::{Pattern, Rule, Rules};
use crate::agents::{Controls, Input, styled};
use crate::typing::Key;

/// Nothing live is further from the bottom, and patterns cost time by the line.
const LIVE_LINES: usize = 60;
/// What stands before an option's number: a cursor, or a frame.
const MARKS: &[char] = &[' ', '┃', '›', '●', '❯', '>'];
/// What is asked, where a rule does not say: this many lines above the options.
const DEFAULT_TEXT_LINES: usize = 3;

/// What a pane shows besides its screen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signs {
    pub title: String,
    pub report: Option<String>,
}

/// What the rules make of one look. No match means `unknown`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub rule: Option<String>,
    pub status: Status,
    pub ask: Option<Ask>,
    pub shells: usize,
}

/// The bottom of a screen with what varies by width taken out: blank lines, indents and side
/// frames go, a long gap is two spaces, and a horizontal rule of any kind is `──`.
struct Live {
    lines: Vec<String>,
    text: String,
}

impl Live {
    fn of(screen: &str) -> Live {
        let is_rule =
            |line: &str| line.chars().take(4).filter(|c| "─━═╭╰┌└╹▀▄▔╌".contains(*c)).count() == 4;
        let tidy = |line: &str| match line.trim_matches(|c: char| c.is_whitespace() || c == '│') {
            "" => None,
            line if is_rule(line) => Some("──".to_owned()),
            line => Some(
                line.split("  ")
                    .map(str::trim)
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join("  "),
            ),
        };
        let mut lines: Vec<_> = screen.lines().rev().filter_map(tidy).take(LIVE_LINES).collect();
        lines.reverse();
        Live { text: lines.join("\n"), lines }
    }

    fn last(&self, count: usize) -> &str {
        let start =
            self.text.rmatch_indices('\n').nth(count.max(1) - 1).map_or(0, |(at, _)| at + 1);
        &self.text[start..]
    }

    /// The last list that counts up from 1, and the line where it starts.
    fn numbered(&self) -> Option<(usize, Vec<String>)> {
        let (mut labels, mut expected) = (Vec::new(), None);
        for (at, line) in self.lines.iter().enumerate().rev() {
            let split = line.trim_start_matches(MARKS).split_once(". ");
            let Some((Ok(number @ 1..), label)) =
                split.map(|(number, label)| (number.parse::<usize>(), label))
            else {
                continue;
            };
            expected.is_none_or(|expected| expected == number).then_some(())?;
            labels.insert(0, label.trim().split("  ").next().unwrap_or_default().to_owned());
            expected = Some(number - 1);
            if number == 1 {
                return Some((at, labels));
            }
        }
        None
    }
}

fn group<'a>(pattern: &Option<Pattern>, text: &'a str) -> Option<&'a str> {
    Some(pattern.as_ref()?.0.captures(text)?.get(1).map_or("", |group| group.as_str()))
}

/// Some lines of a frame as the text in them.
fn unframed<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines = lines
        .map(|line| line.trim_start_matches([' ', '┃']))
        .filter(|line| !matches!(*line, "" | "──"));
    lines.collect::<Vec<_>>().join("\n")
}

impl Rule {
    fn matches(&self, live: &Live, signs: &Signs, has_input: bool) -> bool {
        let holds = |pattern: &Option<Pattern>, text: Option<&str>| {
            pattern.as_ref().is_none_or(|pattern| text.is_some_and(|text| pattern.0.is_match(text)))
        };
        self.input.is_none_or(|wanted| wanted == has_input)
            && holds(&self.title, Some(signs.title.trim()))
            && holds(&self.report, signs.report.as_deref())
            && holds(&self.screen, Some(live.last(self.lines.unwrap_or(1))))
    }

    fn ask(&self, live: &Live) -> Ask {
        let (first, numbered) = live.numbered().unwrap_or((live.lines.len(), Vec::new()));
        let labels = self
            .options
            .as_ref()
            .map_or(numbered, |fixed| fixed.iter().map(|one| one.label.clone()).collect());
        let above = || {
            unframed(
                live.lines[first.saturating_sub(DEFAULT_TEXT_LINES)..first]
                    .iter()
                    .map(String::as_str),
            )
        };
        let text = group(&self.text, &live.text).map_or_else(above, |text| unframed(text.lines()));
        let options = labels.into_iter().map(|label| AskOption { label }).collect();
        // Where the lines break depends on the width, and a resize brings no new ask.
        let id = format!("{}/{}", self.name, text.split_whitespace().collect::<String>());
        Ask { id, kind: self.ask, text, options, multiple: false }
    }
}

impl Rules {
    fn deciding(&self, live: &Live, signs: &Signs) -> Option<&Rule> {
        let has_input = self.input.as_ref().is_some_and(|input| input.0.is_match(&live.text));
        self.rule.iter().find(|rule| rule.matches(live, signs, has_input))
    }

    pub fn read(&self, screen: &str, signs: &Signs) -> Reading {
        let live = Live::of(screen);
        let Some(rule) = self.deciding(&live, signs) else { return Reading::default() };
        Reading {
            rule: Some(rule.name.clone()),
            status: rule.status,
            ask: (rule.status == Status::Waiting).then(|| rule.ask(&live)),
            shells: group(&self.jobs, &live.text).and_then(|count| count.parse().ok()).unwrap_or(0),
        }
    }
}

impl Controls for Rules {
    fn input(&self, styled: &str) -> Input {
        if self.input.is_none() {
            return Input::Unknown;
        }
        // Hints are blanked only inside the box: those around it may be what shows where it is.
        let (whole, typed) = (text::plain(styled), styled::without_hints(styled));
        let live = Live::of(&whole);
        let Some(inside) = group(&self.input, &live.text).map(|inside| unframed(inside.lines()))
        else {
            return Input::Absent;
        };
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let count = |screen: &str| {
            squeezed(screen).matches(&squeezed(inside.lines().next().unwrap_or_default())).count()
        };
        let is_hint = count(&typed) < count(&whole) || group(&self.placeholder, &inside).is_some();
        if inside.is_empty() || is_hint { Input::Empty } else { Input::Draft(inside) }
    }

    fn choose(&self, styled: &str, ask: &Ask, places: &[usize]) -> Option<Vec<Key>> {
        let (live, &[place]) = (Live::of(&text::plain(styled)), places) else { return None };
        if let Some(fixed) =
            self.deciding(&live, &Signs::default()).and_then(|rule| rule.options.as_ref())
        {
            return Some(fixed.get(place)?.keys.clone());
        }
        let is_shown = live.numbered()?.1.get(place)?.starts_with(&ask.options.get(place)?.label);
        Some(vec![Key::Char(char::from_digit(place as u32 + 1, 10).filter(|_| is_shown)?)])
    }
}
