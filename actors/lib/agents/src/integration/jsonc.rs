//! Adding to and taking from a list in JSON with comments, in the file's own layout.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::lines::{self, around, cut, insert};

const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
/// What a missing file starts as.
pub const EMPTY: &str = "{}\n";

/// A step down from a value.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// The items of the list under `keys`; none if it is not there.
pub fn list(text: &str, keys: &[&str]) -> anyhow::Result<Vec<Value>> {
    let Some(file) = File::parse(text)? else { return Ok(vec![]) };
    match file.descend_to_list(keys)? {
        (Node::Array(list), []) => Ok(list.elements.iter().cloned().map(Value::from).collect()),
        _ => Ok(vec![]),
    }
}

/// Appends `item` to the list under `keys`, making whatever is missing on the way.
pub fn push(text: &str, keys: &[&str], item: Value) -> anyhow::Result<String> {
    let Some(file) = File::parse(text)? else { return set(text, keys, json!([item])) };
    match file.descend_to_list(keys)? {
        (list, []) => file.append(list, "", &item),
        _ => set(text, keys, json!([item])),
    }
}

/// The value under `keys`, if it is there.
pub fn get(text: &str, keys: &[&str]) -> anyhow::Result<Option<Value>> {
    let Some(file) = File::parse(text)? else { return Ok(None) };
    let (node, missing) = file.descend(keys)?;
    Ok(missing.is_empty().then(|| node.clone().into()))
}

/// Takes out the value under `keys`, if it is there.
pub fn unset(text: &str, keys: &[&str]) -> anyhow::Result<String> {
    let path: Vec<_> = keys.iter().copied().map(Step::Key).collect();
    if get(text, keys)?.is_some() { remove(text, &path) } else { Ok(text.to_owned()) }
}

/// Makes `value` the last member of its object, in place of any under `keys`.
pub fn set(text: &str, keys: &[&str], value: Value) -> anyhow::Result<String> {
    let text = with_root(&unset(text, keys)?)?;
    let file = File::parse(&text)?.context("it is empty")?;
    let (object, missing) = file.descend(keys)?;
    let (key, deeper) = missing.split_first().context("a setting is there twice")?;
    let value = deeper.iter().rfold(value, |value, key| json!({*key: value}));
    file.append(object, &format!("{}: ", json!(key)), &value)
}

/// `text`, with an empty object added if it has only comments and white space.
fn with_root(text: &str) -> anyhow::Result<String> {
    let apart = if text.is_empty() || text.ends_with('\n') { "" } else { lines::ending(text) };
    Ok(if File::parse(text)?.is_some() { text.to_owned() } else { [text, apart, EMPTY].concat() })
}

/// Takes out the value at `path`, and each list or object above it that then holds nothing.
pub fn remove(text: &str, path: &[Step]) -> anyhow::Result<String> {
    let Some((&last, above)) = path.split_last() else {
        return Ok(if text == EMPTY { "" } else { text }.to_owned());
    };
    let file = File::parse(text)?.context("it is empty")?;
    let found = above.iter().try_fold(&file.root, |node, &step| Some(child(node, step)?.1));
    let (parent, (index, _)) =
        found.and_then(|node| Some((node, child(node, last)?))).context("a setting is missing")?;
    let (members, inside) = (members(parent), inside(parent));
    let member = members[index].clone();

    let before = &text[..member.start];
    let mut start = before.trim_end().len();
    // The line break after a `//` comment must stay if anything follows on the member's line.
    let rest = text[member.end..around(text, member.end).end].trim_start_matches([',', ' ']);
    let line_above = around(text, start);
    if !rest.is_empty() && line_above.end < member.start && text[line_above].contains("//") {
        start = member.start;
    }
    let previous = index.checked_sub(1).and_then(|index| file.comma_after(members[index].end));
    let edited = match (file.comma_after(member.end), previous) {
        (Some(comma), _) => cut(&cut(text, comma..comma + 1), start..member.end),
        (None, Some(comma)) => cut(&cut(text, start..member.end), comma..comma + 1),
        (None, None) => cut(text, start..member.end),
    };
    let left = inside.start..inside.end - (text.len() - edited.len());
    if edited[left.clone()].trim().is_empty() {
        return remove(&cut(&edited, left), above);
    }
    Ok(edited)
}

struct File<'a> {
    text: &'a str,
    root: Node<'a>,
    /// Where each token starts, and whether it is a comma.
    tokens: Vec<(usize, bool)>,
}

impl<'a> File<'a> {
    /// `None` if there are only comments and white space.
    fn parse(text: &'a str) -> anyhow::Result<Option<File<'a>>> {
        let collect = CollectOptions { comments: CommentCollectionStrategy::Off, tokens: true };
        let parsed = jsonc_parser::parse_to_ast(text, &collect, &SYNTAX)
            .or_else(|error| bail!("it is not valid JSON: {error}"))?;
        let tokens = parsed.tokens.iter().flatten();
        let tokens = tokens.map(|it| (it.range.start, matches!(it.token, Token::Comma))).collect();
        Ok(parsed.value.map(|root| File { text, root, tokens }))
    }

    /// The deepest value on the way to the one under `keys`, and the keys that are missing.
    fn descend<'k>(&self, keys: &'k [&'k str]) -> anyhow::Result<(&Node<'a>, &'k [&'k str])> {
        let mut node = &self.root;
        for (depth, key) in keys.iter().enumerate() {
            let object = node.as_object().with_context(|| match depth {
                0 => "it is not a JSON object".to_owned(),
                _ => format!("`{}` is not an object", keys[..depth].join(".")),
            })?;
            let mut named = object.properties.iter().filter(|it| it.name.as_str() == *key);
            let Some(property) = named.next() else { return Ok((node, &keys[depth..])) };
            ensure!(named.next().is_none(), "`{}` is there twice", keys[..=depth].join("."));
            node = &property.value;
        }
        Ok((node, &[]))
    }

    /// The same, where that value must be a list.
    fn descend_to_list<'k>(
        &self,
        keys: &'k [&'k str],
    ) -> anyhow::Result<(&Node<'a>, &'k [&'k str])> {
        let (node, missing) = self.descend(keys)?;
        ensure!(
            !missing.is_empty() || node.as_array().is_some(),
            "`{}` is not a list",
            keys.join(".")
        );
        Ok((node, missing))
    }

    fn comma_after(&self, at: usize) -> Option<usize> {
        let &(start, is_comma) = self.tokens.iter().find(|(start, _)| *start >= at)?;
        is_comma.then_some(start)
    }

    fn indent_at(&self, at: usize) -> &str {
        let line = &self.text[around(self.text, at)];
        &line[..line.len() - line.trim_start().len()]
    }

    /// Adds a last member to `parent`, after any comments, which stay with what they describe.
    fn append(&self, parent: &Node, label: &str, value: &Value) -> anyhow::Result<String> {
        let (text, inside, last) = (self.text, inside(parent), members(parent).pop());
        let (eol, outer) = (lines::ending(text), self.indent_at(parent.start()));
        let first = members(&self.root).first().map(|first| self.indent_at(first.start));
        let unit = first.filter(|indent| !indent.is_empty()).unwrap_or("  ");

        let is_one_line = !text[inside.clone()].contains('\n');
        let mut member = if is_one_line && last.is_some() {
            format!(" {label}{value}")
        } else {
            let mut json = Vec::new();
            let layout = PrettyFormatter::with_indent(unit.as_bytes());
            value.serialize(&mut Serializer::with_formatter(&mut json, layout))?;
            let lines = format!("\n{label}{}", String::from_utf8(json)?);
            lines.replace('\n', &format!("{eol}{outer}{unit}"))
        };
        let at = text[..inside.end].trim_end().len();
        let Some(last) = last else {
            if is_one_line {
                member += &format!("{eol}{outer}");
            }
            return Ok(insert(text, at, &member));
        };
        Ok(match self.comma_after(last.end) {
            Some(_) => insert(text, at, &(member + ",")),
            None => insert(&insert(text, at, &member), last.end, ","),
        })
    }
}

fn child<'n, 'a>(node: &'n Node<'a>, step: Step) -> Option<(usize, &'n Node<'a>)> {
    match step {
        Step::Index(index) => Some((index, node.as_array()?.elements.get(index)?)),
        Step::Key(key) => {
            let properties = &node.as_object()?.properties;
            let index = properties.iter().position(|it| it.name.as_str() == key)?;
            Some((index, &properties[index].value))
        }
    }
}

fn members(node: &Node) -> Vec<Range<usize>> {
    match node {
        Node::Object(object) => object.properties.iter().map(|it| it.start()..it.end()).collect(),
        Node::Array(list) => list.elements.iter().map(|it| it.start()..it.end()).collect(),
        _ => vec![],
    }
}

/// What lies between the brackets.
fn inside(node: &Node) -> Range<usize> {
    node.start() + 1..node.end() - 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::integration::jsonc::Step::{Index, Key};

    #[test]
    fn every_layout_takes_an_item_and_comes_back_byte_for_byte() {
        let item = json!({"x": ["é"]});
        for text in [
            "",
            "{\n  // nothing yet\n}\n",
            r#"{"z":1}"#,
            r#"{ "a": { "b": [1, 2] } }"#,
            r#"{ "url": "http://x" }"#,
            "// top\n{\n\t\"z\": 1 // one, really\n\t// \"y\": 2\n}",
            "{\n    \"a\": {\n        \"c\": [], /* , */\n    },\n}\n",
            "{\n  \"a\": {\n    \"b\": [\n      1 /* one */\n\n    ]\n  },\n  \"z\": 1\n}\n",
            "{\"a\": {\"b\": [ // none\n]}}",
        ] {
            for text in [text.to_owned(), text.replace('\n', "\r\n")] {
                let mut items = list(&text, &["a", "b"]).unwrap();
                let path = [Key("a"), Key("b"), Index(items.len())];
                let added = push(&text, &["a", "b"], item.clone()).unwrap();
                items.push(item.clone());
                assert_eq!(list(&added, &["a", "b"]).unwrap(), items, "{added}");
                assert_eq!(remove(&added, &path).unwrap(), text, "{added}");
            }
        }
    }

    #[test]
    fn an_item_follows_the_files_indentation_and_leaves_a_comment_where_it_was() {
        let added = push("{\n\t\"z\": 1 // one\n}\n", &["a"], json!(2)).unwrap();
        assert_eq!(added, "{\n\t\"z\": 1, // one\n\t\"a\": [\n\t\t2\n\t]\n}\n");
    }

    #[test]
    fn what_follows_a_removed_item_is_not_pulled_into_a_comment() {
        let removed = remove("{\"a\": [ // mine\n1, 2]}", &[Key("a"), Index(0)]).unwrap();
        assert_eq!(list(&removed, &["a"]).unwrap(), [2]);
    }
}
