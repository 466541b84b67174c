//! Notices of messages that are put together, and a sweep of every message in the source.

use std::fs;
use std::path::PathBuf;

use regex_lite::{Captures, Regex};

use super::of;

#[test]
fn a_notice_says_what_happened() {
    for (message, notice) in [
        ("queued for a as b as 7dq0m1ce", "Queued for a as b"),
        (
            "queued 2 comments for api as box:7dq0m1ce, and marked its changes as reviewed",
            "Queued 2 comments for api, and marked its changes as reviewed",
        ),
        (
            "/a/config.toml:3: `web.port`: expected `u16`",
            "The setting “web.port” is wrong, in line 3 of /a/config.toml",
        ),
        ("7dq0m1ce for api is cancelled", "The prompt for api is cancelled"),
        (
            "a prompt for api is held: its agent has exited; see `holdfast queue ls ymbbfyk5`",
            "A prompt for api is held: its agent has exited",
        ),
        (
            "api has prompts queued; let them go, or cancel those that `holdfast queue ls` lists; nothing was removed",
            "api has prompts queued; let them go, or cancel them; nothing was removed",
        ),
        (
            "the watcher is not up; see `holdfast service status`; nothing was typed",
            "The watcher is not up; nothing was typed",
        ),
        (
            "landed api on main with no check: 2 commits, up to 0123456789; it is not finished, which `holdfast finish \"api\"` can do: node (pid 7, port 80), sh (pid 8) still run",
            "Landed api on main with no check: 2 commits; it is not finished: node (port 80), sh still run",
        ),
        (
            "resumed api\nnot resumed: 6c9bcd48-c662: the folder of 6c9bcd48-c662 has gone: /a",
            "Resumed api\nNot resumed: its folder has gone: /a",
        ),
        (
            "`holdfast land --squash \"api\"` was cut off, and can be run again",
            "The land of \"api\" was cut off, and can be tried again",
        ),
    ] {
        assert_eq!(of(message), notice);
    }
}

#[test]
fn what_a_message_quotes_stays_as_it_is() {
    let own = "x; run `git diff --check` (pid 7)";
    for (message, notice) in [
        ("answered api: OWN", "Answered api: OWN"),
        ("\"OWN\" was chosen, but it is still there", "\"OWN\" was chosen, but it is still there"),
        ("pinned fix `it`", "Pinned fix `it`"),
        (
            "api has not landed: on top of main, `OWN` failed (exit 1)\nthe OWN\n  a1  OWN",
            "api has not landed: on top of main, the check “OWN” failed (exit 1)\nthe OWN\n  a1  OWN",
        ),
        (
            "nothing has landed; asked api to make `OWN` pass (prompt 7dq0m1ce)",
            "Nothing has landed; asked api to make the check “OWN” pass",
        ),
        (
            "landed api on main after `OWN` passed: 1 commit, up to 0123456789",
            "Landed api on main after the check “OWN” passed: 1 commit",
        ),
    ] {
        assert_eq!(of(&message.replace("OWN", own)), notice.replace("OWN", own));
    }
}

/// The code whose messages can reach the page.
const SWEPT: &str = "actors protocol/src src/client src/present src/web";

/// The ends of the paths whose texts are tests, or are for a log, a terminal, an agent or a file.
const UNSEEN_PATHS: &str = "tests tests.rs actors/holder actors/supervisor protocol/src/escrow \
    protocol/src/relay.rs src/client/jump.rs src/client/manager.rs src/present/complaint.rs \
    src/present/digest.rs src/present/notice src/web/command.rs src/web/role.rs src/web/token.rs \
    landing/wording.rs integration/templates.rs tmux/listing.rs panes/src/launch.rs os/src/linux.rs";

/// How the other texts start that the page never gets as a message.
const UNSEEN_TEXTS: &[&str] = &[
    // Arguments, and the contents of files.
    "--format=",
    "\ndiff --git",
    " onto ID7",
    "7 ID7 7\\t",
    "land --pr",
    "report --agent",
    " # holdfast added",
    "holdfast checkpoint ",
    "Holdfast is making it",
    // A pane's number tells two sessions of one name apart.
    "\n  ID7  7  7 ID7",
    // The agent's own label of an option.
    "Yes, and don't ask",
    // What only a terminal shows.
    "ID7, which also ran there",
    "7 (7, ask ID7)",
    "No agents are running.",
    "`holdfast handoff 7 --agent",
    "where `claude` is on the PATH",
    // Why a conversation is unverified, which is a field of the row and no message.
    "`holdfast report --conversation",
    // Parts of messages that the tests above have whole.
    "make `7` pass",
    "after `7` passed",
    "landed 7 on 7",
    "ID7 for 7 is",
    "queued 7 for 7 as",
    "`holdfast 7 ",
    "7:7: `7`",
    // These name a commit, which may be the only way back to the work.
    "the branch 7 was deleted",
    "a stash was dropped",
    "7 7 ID7",
];

/// How the texts start that end a message, and what comes before each.
const ENDINGS: &[(&str, &str)] = &[
    ("`holdfast ", "it failed; "),
    ("`--turn", "it failed; "),
    ("upgrade the service's", "it is old; "),
    ("set `provider`", "no model is set; for summaries and pull requests, "),
    ("run ", STEERING),
    ("start it with", STEERING),
    ("quit it while", STEERING),
    ("take `native", STEERING),
    ("`ssh` is", SETTING),
    ("\"7\" cannot name a machine", SETTING),
    ("two machines are", SETTING),
    ("\n  ID7", "it names 2 sessions; use one of these ids:"),
    ("\nThese ended", "no session has it"),
];
const STEERING: &str = "it cannot be typed into. To steer it, ";
const SETTING: &str = "config.toml:3: `machine`: ";

fn sources(path: PathBuf) -> Vec<PathBuf> {
    let ends_with = |end| path.to_string_lossy().ends_with(end);
    match fs::read_dir(&path) {
        _ if UNSEEN_PATHS.split(' ').any(ends_with) => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(ends_with(".rs").then(|| path.clone())),
    }
}

/// Each text of several words in `code`, with `ID7` wherever an id goes and `7` for any other value.
fn texts(code: &str) -> Vec<String> {
    static PATTERNS: std::sync::LazyLock<[Regex; 4]> = std::sync::LazyLock::new(|| {
        [
            r##"(?s)//[^\n]*|tracing::\w+!\(.*?\)[;,]?\n|r#".*?"#|\br"[^"]*"|'(?:\\.|[^\\'])'|"((?:\\.|[^"\\])*)""##,
            r"\\\n\s*",
            r"\{(\w*)(:[^}]*)?\}",
            r"(?:^|\.)(?:id|pid|conversation|commit)\(?$",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [token, line_break, value, id] = &*PATTERNS;
    let filled = |literal: regex_lite::Match| {
        let after = &code[literal.end()..];
        let mut arguments = after.split([')', ';']).next().unwrap().split(',').skip(1);
        let fill = |found: &Captures| {
            let name = if found[1].is_empty() { arguments.next().unwrap_or("") } else { &found[1] };
            let word = if id.is_match(name.trim()) { "ID7" } else { "7" };
            if found[0].ends_with("?}") { format!("{word:?}") } else { word.to_owned() }
        };
        let text = line_break.replace_all(literal.as_str(), "").replace("\\n", "\n");
        value.replace_all(&text, fill).into_owned()
    };
    let literals = token.captures_iter(code).filter_map(|found| found.get(1));
    literals.filter(|literal| literal.as_str().matches(' ').count() > 1).map(filled).collect()
}

#[test]
fn no_message_in_the_source_gives_a_notice_with_an_id_a_backtick_or_a_command() {
    let unfit = Regex::new(r"`|ID7|(?:^|[ (])--[a-z]|(?:run|see|with) holdfast").unwrap();
    let (mut reworded, mut left) = (0, Vec::new());
    for path in SWEPT.split(' ').flat_map(|root| sources(root.into())) {
        let code = fs::read_to_string(&path).unwrap();
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let is_seen = |text: &String| !UNSEEN_TEXTS.iter().any(|start| text.starts_with(start));
        for text in texts(code).into_iter().filter(|text| unfit.is_match(text)).filter(is_seen) {
            let part = ENDINGS.iter().find(|(start, _)| text.starts_with(start));
            let notice = of(&format!("{}{text}", part.map_or("", |(_, before)| before)));
            reworded += 1;
            if unfit.is_match(&notice) {
                left.push(format!("{}: {text:?} gives {notice:?}", path.display()));
            }
        }
    }
    assert!(left.is_empty(), "add a phrase for each to notice/phrases.rs:\n{}", left.join("\n"));
    assert!(reworded > 100, "the sweep has found only {reworded} messages");
}
