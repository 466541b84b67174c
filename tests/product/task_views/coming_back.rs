//! `resume --all` and the held shells that a reboot has cut off.

use holdfast_testkit::{Sandbox, json};

use crate::support::{text, wait_for_a_fresh_look};

/// The names on the board, in order.
fn names(sandbox: &Sandbox) -> Vec<String> {
    let board = sandbox.holdfast().board();
    let mut names: Vec<_> =
        board.sessions().iter().map(|row| text(&row["name"]).to_owned()).collect();
    names.sort();
    names
}

fn wait_notice(sandbox: &Sandbox, start: Option<&str>) {
    sandbox.holdfast().wait_board(&format!("the notice {start:?}"), |board| {
        board.warning("shells_cut_off").and_then(|words| words.split(';').next()) == start
    });
}

#[test]
fn each_shell_that_was_cut_off_comes_back_once_and_one_that_was_killed_does_not() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let [api, web, _] = ["api", "web", "old"].map(|name| holdfast.hold_shell(name));
    // The restart puts all three in the history, and cuts off none.
    holdfast.run(&["service", "restart"]).exits(0);
    holdfast.run(&["kill", "old"]).exits(0);
    assert_eq!(holdfast.json(&["resume", "--all"]), json!({"resumed": [], "shells": []}));

    // A second reboot before anything was resumed loses nothing.
    for _ in 0..2 {
        sandbox.cut_the_power();
        wait_notice(&sandbox, Some("2 held shells were cut off"));
    }
    assert!(names(&sandbox).is_empty());
    let mut shells = holdfast.json(&["resume", "--all"])["shells"].take();
    shells.as_array_mut().unwrap().sort_by_key(|shell| shell["name"].to_string());
    assert_eq!(shells, json!([api.named(), web.named()]));
    wait_notice(&sandbox, None);
    assert_eq!(holdfast.json(&["resume", "--all"])["shells"], json!([]));
    holdfast.restore_latest("already_live", &[&api, &web]);
    assert_eq!(names(&sandbox), ["api", "web"]);

    holdfast.run(&["kill", "web"]).exits(0);
    sandbox.cut_the_power();
    wait_notice(&sandbox, Some("1 held shell was cut off"));
    holdfast.restore_latest("respawned", &[&api]);
    wait_notice(&sandbox, None);
    assert_eq!(holdfast.json(&["resume", "--all"])["shells"], json!([]));
    assert_eq!(names(&sandbox), ["api"]);

    sandbox.cut_the_power();
    holdfast.run(&["resume", "--dismiss"]).exits(0);
    holdfast.run(&["service", "restart"]).exits(0);
    wait_for_a_fresh_look(&sandbox);
    assert_eq!(holdfast.board().warning("shells_cut_off"), None);
    assert_eq!(holdfast.json(&["resume", "--all"])["shells"], json!([]));
}
