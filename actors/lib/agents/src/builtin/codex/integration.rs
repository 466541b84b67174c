//! Codex: the thread's id in the terminal's title, through `[tui] terminal_title`.
//!
//! A comment on the line says what Holdfast added, so that the user's own is never removed.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use toml_edit::{Array, Document, Item, Value};

use crate::integration::lines::{around, cut, cut_lines, insert};
use crate::integration::{Edit, folder, lines};

const KEY: &str = "terminal_title";
const ID: &str = "thread-id";
/// Codex's other name for the same item.
const ID_ALIAS: &str = "session-id";
/// What Codex shows when nothing is set, and then the id.
const ITEMS: &str = r#"["activity", "thread-name", "project-name", "thread-id"]"#;
const ADDED_WHOLE: &str = " # added by holdfast";
const ADDED_ID: &str = " # holdfast added thread-id";

pub fn edits() -> anyhow::Result<Vec<Edit>> {
    let path = folder("CODEX_HOME", ".codex")?.join("config.toml");
    Ok(vec![Edit::new(path, |text, _| add(text), remove)])
}

fn add(text: &str) -> anyhow::Result<String> {
    let config = parse(text)?;
    let edited = match title(&config)? {
        Some(items) if shows_id(items) => return Ok(text.to_owned()),
        Some(items) => with_id(text, items)?,
        None => with_setting(text, config.get("tui"))?,
    };
    let took = parse(&edited).is_ok_and(|new| title(&new).ok().flatten().is_some_and(shows_id));
    ensure!(took, "its layout is unusual; add {ID:?} to `{KEY}` under [tui] yourself");
    Ok(edited)
}

fn remove(text: &str) -> anyhow::Result<String> {
    let config = parse(text)?;
    let Some(items) = title(&config)? else { return Ok(text.to_owned()) };
    let list = placed(items.span())?;
    let edited = if let Some(unmarked) = unmark(text, list.end, ADDED_ID) {
        without_id(&unmarked, items)?
    } else if let Some(unmarked) = unmark(text, list.end, ADDED_WHOLE) {
        // Items that the user has chosen since then stay.
        if &text[list.clone()] == ITEMS {
            without_header(&without_setting(&unmarked, list))?
        } else {
            without_header(&without_id(&unmarked, items)?)?
        }
    } else {
        return Ok(text.to_owned());
    };
    let took = parse(&edited).is_ok();
    ensure!(took, "its layout is unusual; take {ID:?} out of `{KEY}` yourself");
    Ok(edited)
}

fn parse(text: &str) -> anyhow::Result<Document<&str>> {
    Document::parse(text).or_else(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        let line = before.split(|&byte| byte == b'\n').count();
        bail!("it is not valid TOML: {} on line {line}", error.message())
    })
}

fn title<'a>(config: &'a Document<&str>) -> anyhow::Result<Option<&'a Array>> {
    let Some(tui) = config.get("tui") else { return Ok(None) };
    let title = tui.as_table_like().context("`tui` is not a table")?.get(KEY);
    title.map(|title| title.as_array().context("`tui.terminal_title` is not a list")).transpose()
}

fn shows_id(items: &Array) -> bool {
    items.iter().any(|item| matches!(item.as_str(), Some(ID | ID_ALIAS)))
}

fn placed(span: Option<Range<usize>>) -> anyhow::Result<Range<usize>> {
    span.context("the parser gave no position for the setting")
}

fn with_id(text: &str, items: &Array) -> anyhow::Result<String> {
    let list = placed(items.span())?;
    let text = unmark(text, list.end, ADDED_ID).unwrap_or_else(|| text.to_owned());
    let text = mark(&text, list.end, ADDED_ID);
    Ok(match items.iter().last() {
        Some(last) => insert(&text, placed(last.span())?.end, &format!(", {ID:?}")),
        None => insert(&text, list.start + 1, &format!("{ID:?}")),
    })
}

fn without_id(text: &str, items: &Array) -> anyhow::Result<String> {
    let Some(index) = items.iter().position(|item| item.as_str() == Some(ID)) else {
        return Ok(text.to_owned());
    };
    let id = placed(items.get(index).and_then(Value::span))?;
    let previous = index.checked_sub(1).and_then(|index| items.get(index)?.span());
    Ok(match previous {
        Some(previous) if text[previous.end..id.start].trim() == "," => {
            cut(text, previous.end..id.end)
        }
        _ => cut(text, id.start..past_comma(text, id.end)),
    })
}

fn with_setting(text: &str, tui: Option<&Item>) -> anyhow::Result<String> {
    let eol = lines::ending(text);
    let line = format!("{KEY} = {ITEMS}{ADDED_WHOLE}");
    let table = format!("[tui]{ADDED_WHOLE}{eol}{line}");
    Ok(match tui {
        Some(Item::Value(Value::InlineTable(tui))) => {
            let inside = placed(tui.span())?.start + 1;
            let comma = if tui.is_empty() { "" } else { "," };
            insert(&mark(text, inside, ADDED_WHOLE), inside, &format!(" {KEY} = {ITEMS}{comma}"))
        }
        Some(Item::Table(tui)) if tui.is_dotted() => format!("tui.{line}{eol}{text}"),
        Some(Item::Table(tui)) if !tui.is_implicit() => {
            insert(text, around(text, placed(tui.span())?.start).end, &format!("{eol}{line}"))
        }
        _ if text.is_empty() => table + eol,
        _ => insert(text, lines::chomp(text).len(), &format!("{eol}{eol}{table}")),
    })
}

fn without_setting(text: &str, list: Range<usize>) -> String {
    let line = around(text, list.start);
    let before = &text[line.start..list.start];
    match before.strip_suffix(&format!(" {KEY} = ")).filter(|rest| rest.contains('{')) {
        Some(rest) => {
            let comma = usize::from(text[list.end..].starts_with(','));
            cut(text, line.start + rest.len()..list.end + comma)
        }
        None if text[list.end..line.end].trim().is_empty() => cut_lines(text, line),
        // A comment of the user's follows.
        None => cut(text, line.start..list.end),
    }
}

/// Takes out a `[tui]` that Holdfast added, or only its comment if it now holds other settings.
fn without_header(text: &str) -> anyhow::Result<String> {
    let config = parse(text)?;
    let Some(tui) = config.get("tui").and_then(Item::as_table) else { return Ok(text.to_owned()) };
    let Some(header) = tui.span() else { return Ok(text.to_owned()) };
    let Some(text) = unmark(text, header.start, ADDED_WHOLE) else { return Ok(text.to_owned()) };
    let mut line = around(&text, header.start);
    if !tui.get_values().is_empty() || &text[line.clone()] != "[tui]" {
        return Ok(text);
    }
    let above = lines::chomp(&text[..line.start]);
    if above.ends_with('\n') {
        line.start = above.len();
    }
    Ok(cut_lines(&text, line))
}

fn past_comma(text: &str, at: usize) -> usize {
    let rest = text[at..].trim_start().strip_prefix(',');
    rest.map_or(at, |rest| text.len() - rest.trim_start_matches(' ').len())
}

fn mark(text: &str, at: usize, comment: &str) -> String {
    insert(text, around(text, at).end, comment)
}

/// `text` without `comment`, if that follows `at` on its line.
fn unmark(text: &str, at: usize, comment: &str) -> Option<String> {
    let start = at + text[at..around(text, at).end].rfind(comment)?;
    Some(cut(text, start..start + comment.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(text: &str) -> String {
        let config = parse(text).unwrap();
        let items = title(&config).unwrap().unwrap().iter();
        items.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn every_layout_gains_the_id_once_and_comes_back_byte_for_byte() {
        let default = "activity thread-name project-name thread-id";
        for (config, expected) in [
            ("", default),
            ("\n", default),
            ("model = 'o' # mine", default),
            ("[a]\nb = 1\n\n# the end\n\n", default),
            ("[tui]", default),
            ("# top\n[ tui ] # looks\ntheme = 'x'\n\n[a]\n", default),
            ("[tui.keys]\nquit = 'q'\n", default),
            ("[tui.keys]\nquit = 'q'\n[tui]\ntheme = 'x'\n", default),
            ("a = 1\ntui.theme = 'x'\n[b]\n", default),
            ("tui = {}\n", default),
            ("tui = { theme = 'x' } # looks\n", default),
            ("tui = { terminal_title = ['model'] }\n", "model thread-id"),
            ("tui.terminal_title = [ ]", "thread-id"),
            ("[tui]\nterminal_title = ['activity'] # é\n", "activity thread-id"),
            ("[tui]\nterminal_title = [\n  'a', # one\n  'b', # two\n]\n", "a b thread-id"),
        ] {
            for config in [config.to_owned(), config.replace('\n', "\r\n")] {
                let added = add(&config).unwrap();
                assert_eq!(items(&added), expected, "{added}");
                assert_eq!(add(&added).unwrap(), added);
                assert_eq!(remove(&added).unwrap(), config, "{added}");
                assert_eq!(remove(&config).unwrap(), config);
            }
        }
    }

    #[test]
    fn an_id_that_the_user_chose_is_neither_repeated_nor_removed() {
        for name in [ID, ID_ALIAS] {
            let config = format!("[tui]\nterminal_title = [{name:?}]\n");
            assert_eq!(add(&config).unwrap(), config);
            assert_eq!(remove(&config).unwrap(), config);
        }
    }

    #[test]
    fn what_was_set_afterwards_survives_removal() {
        let added = add("").unwrap();
        assert_eq!(remove(&(added.clone() + "theme = 'x'\n")).unwrap(), "[tui]\ntheme = 'x'\n");
        let reordered = added.replace(ITEMS, r#"["thread-id", "model"]"#);
        assert_eq!(remove(&reordered).unwrap(), "[tui]\nterminal_title = [\"model\"]\n");
    }
}
