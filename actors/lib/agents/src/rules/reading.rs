//! Applying an agent's rules to its screen, title and status report.

use holdfast_protocol::session::{Ask, AskOption, Status};
use holdfast_protocol::text;
use holdfast_wire::key::Key;

use super::file::{Labels, OwnWords, Reach, Rule, Rules};
use super::live::{RULE, ScreenBottom};
use super::options::{cursor, numbered};
use super::pattern::Pattern;
use crate::adapter::{Controls, Input, Signs};
use crate::prompt::letters;
use crate::styled;

/// What is asked, where a rule does not say: this many lines above the options.
const DEFAULT_TEXT_LINES: usize = 3;

/// What the rules make of one screen. No match means `unknown`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub rule: Option<String>,
    pub status: Status,
    pub ask: Option<Ask>,
    pub error: Option<String>,
    pub was_interrupted: bool,
    pub shells: usize,
}

/// The first group of a match, or else the one named `else`. It is empty if neither took part.
fn group<'a>(pattern: &Option<Pattern>, text: &'a str) -> Option<&'a str> {
    let groups = pattern.as_ref()?.0.captures(text)?;
    Some(groups.get(1).or(groups.name("else")).map_or("", |group| group.as_str()))
}

/// The lines inside the input box, each with its place in `live`.
fn box_lines<'a>(input: &Pattern, live: &'a ScreenBottom) -> Option<Vec<(usize, &'a str)>> {
    let groups = input.0.captures(&live.text)?;
    let Some(inside) = groups.get(1).or(groups.name("else")) else { return Some(Vec::new()) };
    let first = live.text[..inside.start()].matches('\n').count();
    let mut lines: Vec<_> = (first..).zip(inside.as_str().lines()).collect();
    // A frame has no gaps. What is framed above a gap is a message, which looks like the box.
    let is_top = |&(at, line): &(usize, &str)| line.starts_with('┃') && live.follows_blank[at];
    Some(lines.split_off(lines.iter().rposition(is_top).unwrap_or(0)))
}

/// Some lines of a frame as the text in them.
fn unframed(text: &str) -> String {
    let lines = text
        .lines()
        .map(|line| line.trim_start_matches([' ', '┃']))
        .filter(|line| !matches!(*line, "" | RULE));
    lines.collect::<Vec<_>>().join("\n")
}

impl Rule {
    fn matches(&self, live: &ScreenBottom, signs: &Signs, has_input: bool) -> bool {
        let holds = |pattern: &Option<Pattern>, text: Option<&str>| {
            pattern.as_ref().is_none_or(|pattern| text.is_some_and(|text| pattern.0.is_match(text)))
        };
        self.input.is_none_or(|wanted| wanted == has_input)
            && self.changing.is_none_or(|wanted| wanted == signs.is_changing)
            && holds(&self.title, Some(signs.title.trim()))
            && holds(&self.report, signs.report.as_deref())
            && holds(&self.screen, Some(&live.last(self.lines.unwrap_or(1), self.indented)))
    }

    fn ask(&self, live: &ScreenBottom) -> Ask {
        let (first, numbered) =
            numbered(live, self.labels).unwrap_or((live.lines.len(), Vec::new()));
        let (labels, descriptions): (Vec<_>, Vec<_>) = match &self.options {
            Some(fixed) => (fixed.iter().map(|one| one.label.clone()).collect(), Vec::new()),
            None => numbered.into_iter().unzip(),
        };
        let above = &live.lines[first.saturating_sub(DEFAULT_TEXT_LINES)..first];
        let text = unframed(group(&self.text, &live.text).unwrap_or(&above.join("\n")));
        let options = labels.into_iter().map(AskOption::from).collect();
        // Where the lines break depends on the width, and a resize brings no new ask.
        let written = group(&self.detail, &live.text).map(unframed);
        let asked =
            text.split_whitespace().chain(written.iter().flat_map(|all| all.split_whitespace()));
        let id = format!("{}/{}", self.name, asked.collect::<String>());
        let lacks_text = || self.text.as_ref().is_some_and(|text| !text.0.is_match(&live.text));
        let cut = self.cut.as_ref().is_some_and(|cut| cut.0.is_match(&live.text) || lacks_text());
        let mut found =
            Ask { id, kind: self.ask, text, options, multiple: false, detail: written, cut };
        found.describe(descriptions);
        found
    }
}

impl Rules {
    fn deciding(&self, live: &ScreenBottom, signs: &Signs) -> Option<&Rule> {
        let has_input = self.input.as_ref().is_some_and(|input| input.0.is_match(&live.text));
        self.rule.iter().find(|rule| rule.matches(live, signs, has_input))
    }

    fn error(&self, live: &ScreenBottom, status: Status) -> Option<String> {
        let said = |pattern| Some(unframed(group(pattern, &live.text)?).replace('\n', " "));
        match status {
            Status::Idle => said(&self.error).filter(|error| !error.is_empty()),
            Status::Working => said(&self.retrying).map(|cause| match cause.as_str() {
                "" => "Retrying after an API error".to_owned(),
                cause => format!("Retrying after an API error: {cause}"),
            }),
            _ => None,
        }
    }

    /// Whether the screen alone, with no title or report, shows the agent at work.
    pub fn shows_turn(&self, styled: &str) -> bool {
        let live = ScreenBottom::of(&text::plain(styled), self);
        self.deciding(&live, &Signs::default()).is_some_and(|rule| rule.status == Status::Working)
    }

    pub fn read(&self, screen: &str, signs: &Signs) -> Reading {
        let live = ScreenBottom::of(screen, self);
        let Some(rule) = self.deciding(&live, signs) else { return Reading::default() };
        Reading {
            rule: Some(rule.name.clone()),
            status: rule.status,
            ask: (rule.status == Status::Waiting).then(|| rule.ask(&live)),
            error: self.error(&live, rule.status),
            was_interrupted: rule.status == Status::Idle
                && group(&self.interrupted, &live.text).is_some(),
            shells: group(&self.jobs, &live.text).and_then(|count| count.parse().ok()).unwrap_or(0),
        }
    }
}

impl Controls for Rules {
    fn input(&self, styled: &str) -> Input {
        let Some(pattern) = &self.input else { return Input::Unknown };
        let live = ScreenBottom::of(&text::plain(styled), self);
        let Some(lines) = box_lines(pattern, &live) else { return Input::Absent };
        let inside = unframed(&lines.iter().map(|it| it.1).collect::<Vec<_>>().join("\n"));
        // A scroll mark beside a draft is dim too, and does not make a hint of it.
        let start = lines.iter().find_map(|&(at, line)| {
            let letter = line.chars().find(|&it| !letters(&it.to_string()).is_empty())?;
            Some((&live.drawn[at], letter))
        });
        let is_hint = start.is_some_and(|(line, letter)| styled::is_hint_at(styled, line, letter))
            || group(&self.placeholder, &inside).is_some();
        match &self.input_prefix {
            _ if inside.is_empty() || is_hint => Input::Empty,
            Some(prefix) => {
                let mut lines = inside.lines();
                let first = lines.next().unwrap_or_default().into();
                let further = lines.map(|line| prefix.0.replace(line, ""));
                Input::Draft([first].into_iter().chain(further).collect::<Vec<_>>().join("\n"))
            }
            None => Input::Draft(inside),
        }
    }

    fn rules(&self) -> &Rules {
        self
    }

    fn own_words(&self, styled: &str, _: &Ask) -> Option<(Vec<Key>, Vec<Key>)> {
        let live = ScreenBottom::of(&text::plain(styled), self);
        let rule = self.deciding(&live, &Signs::default())?;
        let OwnWords { reach, then } = rule.own_words.as_ref()?;
        // Above a scroll mark, the last option that shows is not the field.
        let count = numbered(&live, rule.labels).filter(|_| !live.text.contains("\n▼\n"))?.1.len();
        let reaching = match reach {
            Reach::Digit => vec![Key::Char(char::from_digit(count as u32, 10)?)],
            Reach::Arrows => vec![Key::Down; count - 1 - cursor(&live, rule.labels)?],
        };
        Some(([&reaching[..], then].concat(), vec![Key::Enter]))
    }

    fn choose(&self, styled: &str, ask: &Ask, places: &[usize]) -> Option<Vec<Key>> {
        let (live, &[place]) = (ScreenBottom::of(&text::plain(styled), self), places) else {
            return None;
        };
        let rule = self.deciding(&live, &Signs::default());
        if let Some(fixed) = rule.and_then(|rule| rule.options.as_ref()) {
            return Some(fixed.get(place)?.keys.clone());
        }
        let layout = rule.map_or(Labels::OneLine, |rule| rule.labels);
        let (_, labels) = numbered(&live, layout)?;
        // A rule that goes by the title is not found here, and then only a label's first line is read.
        let (shown, asked) = (&labels.get(place)?.0, &ask.options.get(place)?.label);
        let is_shown = shown.starts_with(asked) || asked.starts_with(&format!("{shown} "));
        is_shown.then_some(())?;
        match rule.map_or(Reach::Digit, |rule| rule.choose) {
            Reach::Digit => Some(vec![Key::Char(char::from_digit(place as u32 + 1, 10)?)]),
            Reach::Arrows => {
                let cursor = cursor(&live, layout)?;
                let step = if place > cursor { Key::Down } else { Key::Up };
                Some([vec![step; place.abs_diff(cursor)], vec![Key::Enter]].concat())
            }
        }
    }
}
