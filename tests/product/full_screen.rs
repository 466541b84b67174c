//! Real programs look and work the same after a reattach. tmux is the user's terminal, and the judge.

use std::fs;

use holdfast_testkit::{
    Attached, Claude, Key, Pane, Sandbox, Terminal, Tmux, Turn, claude_binary, eventually, quoted,
    wait_for,
};

fn type_keys(pane: &Pane<'_>, keys: &str) {
    for key in keys.chars() {
        pane.press(match key {
            '\r' => Key::Enter,
            '\x1b' => Key::Escape,
            _ => Key::Char(key),
        });
    }
}

/// Waits until two panes look the same, and show `text`.
#[track_caller]
fn assert_twins(held: &Pane<'_>, direct: &Pane<'_>, text: &str) {
    direct.wait_text(text);
    eventually("the same look as without Holdfast", || {
        let (found, expected) = (held.appearance(), direct.appearance());
        (found == expected).then_some(()).ok_or(format!("{found}\n--- and not:\n{expected}"))
    });
}

/// Runs a program held and, as its twin, directly. Both get the same keys and sizes; the held one is reattached in
/// a new pane before each step. A step is keys, and text that shows their effect.
fn compare_with_a_twin(sandbox: &Sandbox, command: &str, steps: [(&str, &str); 3]) {
    let holdfast = sandbox.holdfast();
    let rows: String =
        (1..=300).map(|row| format!("let row_{row} = \"日本語 é\"; // {row}\n")).collect();
    fs::write(sandbox.project().join("rows.rs"), rows).unwrap();
    let tmux = Tmux::new(sandbox);
    let (direct, first) = (tmux.session("direct"), tmux.session("first"));
    direct.launch(command);
    direct.wait_text("row_1 ");
    let take_step = |held: &Pane<'_>, (keys, text): (&str, &str)| {
        type_keys(held, keys);
        type_keys(&direct, keys);
        assert_twins(held, &direct, text);
    };

    let client = Attached::start(&first, &format!("new work -- {command}"), "row_1 ");
    take_step(&first, steps[0]);
    client.detach();
    let session = holdfast.held("work");

    holdfast.kill_and_recover("terminal");
    let same_size = tmux.session("same");
    let client = session.attach(&same_size, steps[0].1);
    assert_twins(&same_size, &direct, steps[0].1);
    take_step(&same_size, steps[1]);
    client.detach();

    let smaller = tmux.session("smaller");
    smaller.resize(72, 20);
    direct.resize(72, 20);
    // less can leave a resize unnoticed until its next key. The held program gets no such help.
    direct.press(Key::Ctrl('l'));
    session.attach(&smaller, "row_");
    assert_twins(&smaller, &direct, "row_");
    take_step(&smaller, steps[2]);
}

#[test]
fn vim_is_the_same_after_a_reattach_and_at_another_size() {
    let sandbox = Sandbox::new();
    let vim =
        "vim -u NONE -i NONE -n -N -c 'syntax on | set number ruler mouse=a noesckeys' rows.rs";
    let steps = [
        ("150GOfn first() {}\x1b", "fn first"),
        ("jjVj", "VISUAL LINE"),
        ("dGoend\x1b:echo 6 * 7000\r", "42000"),
    ];
    compare_with_a_twin(&sandbox, vim, steps);
}

#[test]
fn less_is_the_same_after_a_reattach_and_at_another_size() {
    let steps = [("100g/row_12.\r", "row_150"), (" ", "row_190"), ("G", "(END)")];
    compare_with_a_twin(&Sandbox::new(), "less -N rows.rs", steps);
}

#[test]
fn claude_code_is_the_same_after_a_reattach_and_at_another_size() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let tmux = Tmux::new(&sandbox);
    let witness = tmux.session("witness");
    let new = format!("new api -- {}", quoted(claude_binary()));
    let staying = Attached::start(&witness, &new, "? for shortcuts");
    let session = holdfast.held("api");
    let claude = Claude::shown_in(&witness, session.process);
    claude.prompt("Remember apple", [Turn::say("**Apple** noted, with `code` and 日本語.")]);
    witness.wait_text("noted, with");
    claude.wait_registry_status("idle");
    witness.paste("half a thought");

    // The witness has had every byte from the start; the other pane gets only a repaint.
    witness.wait_text("half a thought");
    let same_size = tmux.session("same");
    let client = session.attach(&same_size, "half a thought");
    assert_twins(&same_size, &witness, "half a thought");
    client.detach();
    staying.detach();

    let smaller = tmux.session("smaller");
    smaller.resize(72, 30);
    session.attach(&smaller, "half a thought");
    let rule = "─".repeat(72);
    wait_for(
        "one input box at the new width",
        || smaller.screen(),
        |screen| {
            let rules: Vec<_> = screen.lines().filter(|row| row.starts_with('─')).collect();
            let is_once = |text: &&str| screen.matches(text).count() == 1;
            rules == [&rule, &rule] && ["noted, with", "half a thought"].iter().all(is_once)
        },
    );
    smaller.press(Key::Ctrl('u'));
    Claude::shown_in(&smaller, session.process).prompt("Which fruit", [Turn::say("An apple.")]);
    smaller.wait_text("An apple.");
}
