//! A transcript's format as data: which lines give which entries.

use std::collections::BTreeMap;

use holdfast_transcript::{Call, Entry, Row};
use serde::Deserialize;
use serde_json::Value;

use crate::json::{self, items, string, text_of};

/// The inputs that say what a tool acts on, most telling first.
const SUBJECT_KEYS: &[&str] =
    &["command", "file_path", "path", "pattern", "url", "query", "question"];

/// An agent's `transcript.toml`. Its strings are JSON pointers, in which `*` is any item of a list.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    id: Option<String>,
    /// As text, or in milliseconds since 1970.
    time: String,
    /// Each that fits a line gives entries, in this order.
    entry: Vec<EntryRule>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Request,
    Reply,
    Call,
    Result,
    Error,
    TurnEnded,
    Interrupted,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EntryRule {
    kind: Kind,
    /// Values that the line must have, and a place at which it must have nothing.
    when: BTreeMap<String, String>,
    unless: Option<String>,
    /// A list that gives an entry for each item. The other pointers are then into the item.
    each: Option<String>,
    text: Option<String>,
    call: Option<String>,
    tool: Option<String>,
    input: Option<String>,
}

fn at<'a>(value: &'a Value, pointer: Option<&str>) -> &'a Value {
    let Some(pointer) = pointer else { return &Value::Null };
    let Some((list, rest)) = pointer.split_once("/*") else {
        return value.pointer(pointer).unwrap_or(&Value::Null);
    };
    let mut found = items(at(value, Some(list))).iter().map(|item| at(item, Some(rest)));
    found.find(|found| !found.is_null()).unwrap_or(&Value::Null)
}

impl EntryRule {
    fn entry(&self, item: &Value) -> Option<Entry> {
        let field = |pointer: &Option<String>| at(item, pointer.as_deref());
        let (text, id) =
            (text_of(field(&self.text)), field(&self.call).as_str().map(str::to_owned));
        let said =
            Some(text.clone()).filter(|text| !text.trim().is_empty() && item["thought"] != true);
        Some(match self.kind {
            Kind::Request => Entry::Request(said?),
            Kind::Reply => Entry::Reply(said?),
            Kind::Error => Entry::Failed(said?),
            Kind::Result => Entry::Returned { call: id?, output: text },
            Kind::TurnEnded => Entry::TurnEnded,
            Kind::Interrupted => Entry::Interrupted,
            Kind::Call => {
                let input = field(&self.input);
                Entry::Call(Call {
                    id: id?,
                    tool: string(field(&self.tool)),
                    subject: json::first_string(input, SUBJECT_KEYS).unwrap_or_default(),
                    description: string(&input["description"]),
                    ..Call::default()
                })
            }
        })
    }
}

impl Mapping {
    pub fn parse(&self, line: &str) -> Option<Row> {
        let line: Value = serde_json::from_str(line).ok()?;
        let fits = |rule: &&EntryRule| {
            rule.when.iter().all(|(pointer, value)| at(&line, Some(pointer)) == value)
                && at(&line, rule.unless.as_deref()).is_null()
        };
        let mut entries = Vec::new();
        for rule in self.entry.iter().filter(fits) {
            let items = match &rule.each {
                Some(list) => items(at(&line, Some(list))),
                None => std::slice::from_ref(&line),
            };
            entries.extend(items.iter().filter_map(|item| rule.entry(item)));
        }
        let row = json::row(at(&line, self.id.as_deref()), &Value::Null, entries)?;
        Some(Row { at: json::time(at(&line, Some(&self.time))), ..row })
    }
}

/// The parser for the text of a `transcript.toml`.
macro_rules! parser {
    ($source:expr) => {
        |line| {
            static MAPPING: std::sync::LazyLock<crate::mapping::Mapping> =
                std::sync::LazyLock::new(|| toml::from_str($source).expect("a tested mapping"));
            MAPPING.parse(line)
        }
    };
}
pub(crate) use parser;
