//! A program's questions to its terminal are answered once, whoever is there to answer.

use holdfast_testkit::{Pty, Sandbox, Terminal, Tmux, await_cue, wait_for};

/// `ask FILE QUERY` saves all input up to the answer to a status query that follows QUERY. A doubled answer
/// shows in that file or the next.
const ASK: &str = r#"stty raw -echo
ask() { printf "$2\e[5n"; IFS= read -r -d n answers; printf '%s\n' "${answers%$'\e[0'}" >"$1"; }"#;

#[test]
fn queries_are_answered_once_while_detached_and_not_again_after_a_crash_or_an_attach() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let [crashed, attached] = ["crashed", "attached"].map(await_cue);
    let script = format!(
        r"{ASK}; ask first '\e[3;7H\e[6n\e[c'; echo ready; {crashed}; ask second '\e[9;2H\e[6n'
          {attached}; ask third '\e[4;5H\e[6n'; ask fourth"
    );
    let session = holdfast.hold_script("api", &script);
    let first = sandbox.wait_file("first");
    assert!(
        first.starts_with("\x1b[3;7R\x1b[?") && first.matches('\x1b').count() == 2,
        "{first:?}"
    );

    holdfast.kill_and_recover("terminal");
    holdfast.wait_escrowed(&session.escrow_id, "attached");
    session.wait_output("ready");
    sandbox.cue("crashed");
    assert_eq!(sandbox.wait_file("second"), "\x1b[9;2R");

    // Now tmux answers, and Holdfast must not.
    let pane = Tmux::new(&sandbox).session("outer");
    session.attach(&pane, "ready");
    sandbox.cue("attached");
    assert_eq!(sandbox.wait_file("third"), "\x1b[4;5R");
    assert_eq!(sandbox.wait_file("fourth"), "");
}

#[test]
fn the_status_query_is_answered_attached_or_not() {
    let sandbox = Sandbox::new();
    let script = format!(
        r"{ASK}; ask detached '\e]7501;?\a'; echo ready; {}; ask attached '\e]7501;?\a'; ask after",
        await_cue("go")
    );
    let session = sandbox.holdfast().hold_script("api", &script);
    assert_eq!(sandbox.wait_file("detached"), "\x1b]7501;?\x1b\\");
    session.attach(&Tmux::new(&sandbox).session("outer"), "ready");
    sandbox.cue("go");
    assert_eq!(sandbox.wait_file("attached"), "\x1b]7501;?\x1b\\");
    assert_eq!(sandbox.wait_file("after"), "");
}

#[test]
fn status_reports_reach_the_watcher() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let script = r#"echo ready; while read -r report; do printf '\e]7501;%s\e\\' "$report"; done"#;
    let terminal = Pty::open(&sandbox);
    holdfast.hold_script("api", script).attach(&terminal, "ready");
    for report in ["state=working:app=codex", "state=blocked:app=codex:kind=permission"] {
        terminal.enter(report);
        let shown = || holdfast.json(&["show", "api"]);
        wait_for(report, shown, |shown| shown["signals"].to_string().contains(report));
    }
}
