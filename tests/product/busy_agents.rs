//! What real agents do only on a loaded machine, played every time by a toy.

use std::fs;

use holdfast_testkit::{Sandbox, holdfast_binary, wait_for, wait_until};

use crate::toy::{self, wait_row};

fn start(sandbox: &Sandbox) {
    toy::try_start(sandbox, &sandbox.project(), &["--name", "api"]).exits(0);
    wait_row(sandbox, "api", "an idle toy", |row| row["status"] == "idle");
}

/// A toy that draws its own input box, and takes one prompt out of it. It runs a command before it
/// shows the first key.
fn echoing_script(at_first_key: &str) -> String {
    format!(
        r#"#!/bin/bash
stty -icanon -echo
printf 'toy> '
while IFS= read -rn1 key && [ -n "$key" ]; do
    [ -n "$line" ] || {at_first_key}
    line+=$key; printf %s "$key"
done
printf '\r\033[K%s\ntoy> ' "$line"; read -r
"#
    )
}

#[test]
fn a_prompt_is_submitted_when_its_conversation_is_verified_between_the_paste_and_enter() {
    let report = format!("'{}' report --conversation first", holdfast_binary().display());
    let script = echoing_script(&report);
    let sandbox = toy::sandbox_with(&script, "");
    start(&sandbox);
    wait_row(&sandbox, "api", "no conversation", |row| row["identity"]["verified"] == false);
    let sent = sandbox.holdfast().run(&["send", "api", "Say hello", "--json"]).exits(0).json();
    assert_eq!(sent["outcome"], "delivered");
    wait_row(&sandbox, "api", "the conversation", |row| row["identity"]["conversation"] == "first");
}

#[test]
fn a_turn_that_shows_on_the_screen_long_after_its_prompt_is_recorded_is_waited_for() {
    let script = format!(
        r#"#!/bin/bash
record() {{ echo "{{\"type\":\"$1\",\"text\":\"$2\",\"time\":\"$(date -u +%FT%TZ)\"}}" >>~/said; }}
touch ~/said; '{}' report --conversation first --transcript ~/said
read -rp 'toy> ' line; printf 'toy> '; record request "$line"
sleep 4; record reply Hello.; record turn_ended; read -r
"#,
        holdfast_binary().display()
    );
    let sandbox = toy::sandbox_with(&script, "starts_quietly = true\n");
    start(&sandbox);
    let sent = sandbox.holdfast().run(&["send", "api", "Say hello", "--reply"]).exits(0);
    assert_eq!(sent.stdout, "Hello.\n");
}

#[test]
fn send_with_wait_goes_on_waiting_when_the_agent_starts_to_work_just_as_it_is_asked() {
    // The board learns of the work later than the look that precedes the paste.
    let script = r#"#!/bin/bash
while printf 'toy> '; read -r round <~/go; do
    printf '\nthinking\n'; touch ~/"$round"; sleep 1
    read -rp 'toy> ' line; echo "$line" >>~/heard; echo Heard.
done
"#;
    let sandbox = toy::sandbox_with(script, "");
    sandbox.shell(sandbox.home(), "mkfifo go");
    start(&sandbox);
    let rounds = ["one", "two", "three"];
    for round in rounds {
        wait_row(&sandbox, "api", "an idle toy", |row| row["status"] == "idle");
        fs::write(sandbox.home().join("go"), format!("{round}\n")).unwrap();
        wait_until("the work to start", || sandbox.home().join(round).exists());
        sandbox.holdfast().run(&["send", "api", round, "--wait"]).exits(0);
    }
    let heard = || fs::read_to_string(sandbox.home().join("heard")).unwrap_or_default();
    wait_for("every prompt", heard, |heard| heard.lines().eq(rounds));
}
