//! A moment of an agent as a test case: lines that say how it is read, and then its screen.

use holdfast_protocol::text;

use crate::adapter::{Controls, Signs};
use crate::rules::Rules;

/// What the rules make of a screen, from `title:` to `input:`.
pub fn labels(rules: &Rules, signs: &Signs, styled: &str) -> String {
    let reading = rules.read(&text::plain(styled), signs);
    let options = reading.ask.iter().flat_map(|ask| &ask.options);
    let lines = [("title", signs.title.clone())]
        .into_iter()
        .chain(signs.report.clone().map(|report| ("report", report)))
        .chain([("rule", reading.rule.unwrap_or("none".into()))])
        .chain(reading.ask.iter().map(|ask| ("asks", ask.text.clone())))
        .chain(options.map(|option| ("option", option.label.clone())))
        .chain(reading.ask.iter().filter_map(|ask| Some(("detail", ask.detail.clone()?))))
        .chain(reading.ask.iter().filter(|ask| ask.cut).map(|_| ("cut", "true".into())))
        .chain(reading.error.map(|error| ("error", error)))
        .chain([("input", format!("{:?}", rules.input(styled)))]);
    lines
        .map(|(key, value)| format!("{key}: {}\n", text::plain(&value).replace('\n', " ")))
        .collect()
}

/// One case's file.
pub struct Case {
    head: String,
    pub screen: String,
}

impl Case {
    pub fn parse(file: &str) -> Option<Case> {
        let file = file.replace("\r\n", "\n");
        let last_label = file.find("\ninput:")? + 1;
        let (head, screen) = file.split_at(last_label + file[last_label..].find('\n')? + 1);
        Some(Case { head: head.to_owned(), screen: screen.to_owned() })
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
    }

    /// The labels that it should have, and those that the rules give it, if the two differ.
    pub fn misreading(&self, rules: &Rules) -> Option<(String, String)> {
        let signs = Signs {
            title: self.label("title").unwrap_or_default().into(),
            report: self.label("report").map(str::to_owned),
            is_changing: false,
        };
        let is_label = |line: &&str| !line.starts_with("agent:") && !line.starts_with('#');
        let tidy = |lines: &str| -> String {
            lines.lines().filter(is_label).map(|line| line.trim_end().to_owned() + "\n").collect()
        };
        Some((tidy(&self.head), tidy(&labels(rules, &signs, &self.screen))))
            .filter(|(wanted, read)| wanted != read)
    }
}
