//! What runs in a task's worktree: its ports, and what `finish` does about it.

use std::path::Path;

use holdfast_testkit::control::Place;
use holdfast_testkit::{Process, Sandbox, holdfast_binary, json, quoted, wait_until, write_script};

use crate::support::text;
use crate::toy::{self, start, try_start, wait_row};

/// Installs `serve NAME [FOLDER]`, which listens on the task's port, and writes its pid and that
/// port to `~/NAME`.
pub fn install_server(sandbox: &Sandbox) {
    let script = r#"#!/usr/bin/perl
use IO::Socket::INET;
chdir $ARGV[1] if $ARGV[1];
my $socket = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1:$ENV{HOLDFAST_PORT}") or die;
my $file = "$ENV{HOME}/$ARGV[0]";
open my $out, '>', "$file.new"; print $out "$$ $ENV{HOLDFAST_PORT}\n"; close $out; rename "$file.new", $file;
sleep 600;
"#;
    write_script(&sandbox.root().join("serve"), script);
    sandbox.install("serve", sandbox.root().join("serve"));
}

/// The process that has written `~/NAME`, and its port.
pub fn server(sandbox: &Sandbox, name: &str) -> (Process, u16) {
    let written = sandbox.wait_file(sandbox.home().join(name));
    let (pid, port) = written.trim().split_once(' ').unwrap();
    (Process::find(pid.parse().unwrap()).unwrap(), port.parse().unwrap())
}

#[test]
fn finish_names_what_would_be_left_and_stop_ends_that_but_not_the_users_own_tools() {
    let sandbox = toy::sandbox();
    let holdfast = sandbox.holdfast();
    install_server(&sandbox);
    sandbox.configure("[start]\nsetup = '[ ${PWD##*/} = one ] || { setsid serve set-up / & }'");
    let (one, two) = (start(&sandbox, "one"), start(&sandbox, "two"));
    let stubborn = "(trap '' TERM HUP; exec serve agents) >/dev/null 2>&1 &";
    holdfast.run(&["send", "one", stubborn]).exits(0);
    let ((agents, port), (set_ups, other_port)) =
        (server(&sandbox, "agents"), server(&sandbox, "set-up"));
    assert_ne!(port, other_port);
    wait_row(&sandbox, "one", "its port", |row| {
        row["ports"] == json!([port]) && row["status"] == "idle"
    });
    wait_row(&sandbox, "two", "its port", |row| row["ports"] == json!([other_port]));

    let named = format!("serve (pid {}, port {port})", agents.pid);
    holdfast.run(&["finish", "one"]).exits(5).complains(&named);
    assert_eq!(holdfast.json(&["finish", "one", "--stop", "--dry-run"])["stopped"], json!([named]));
    assert!(agents.is_alive() && holdfast.board().named("one").unwrap()["agent"].is_object());

    let in_terminal = |folder: &Path, command: &str| {
        let terminal = Place::Pty.open(&sandbox);
        terminal.enter(&format!("cd {}; echo there$?; {command}", quoted(folder)));
        terminal.wait_text("there0");
        terminal
    };
    let editor =
        in_terminal(&one, "sh -c 'stty raw; echo editing$?; head -c1; stty sane'; echo closed$?");
    editor.wait_text("editing0");
    let shell = in_terminal(&one, "true");
    let finish =
        format!("{} finish one --stop --json | cat; echo status$?", quoted(holdfast_binary()));
    let caller = in_terminal(&one, &finish);
    caller.wait_text("status0");
    assert!(!agents.is_alive() && !one.exists() && set_ups.is_alive());
    shell.enter("echo alive$?");
    shell.wait_text("alive0");
    assert!(sandbox.processes().iter().any(|it| it.command_line() == "head -c1"));

    holdfast.run(&["kill", "two"]).exits(0);
    wait_row(&sandbox, "two", "its port", |row| {
        row["stopped"] == true && row["ports"] == json!([other_port])
    });
    holdfast.run(&["finish", "two"]).exits(5).complains(&format!("port {other_port}"));
    let finished = holdfast.json(&["finish", "two", "--stop"]);
    assert_eq!(
        finished["stopped"],
        json!([format!("serve (pid {}, port {other_port})", set_ups.pid)])
    );
    assert!(!set_ups.is_alive() && !two.exists());
}

#[test]
fn teardown_runs_after_the_checks_and_may_stop_the_server_and_its_failure_removes_nothing() {
    let sandbox = toy::sandbox();
    let holdfast = sandbox.holdfast();
    install_server(&sandbox);
    sandbox.configure(
        r#"[start]
setup = 'serve ${PWD##*/} & until [ -e ~/${PWD##*/} ]; do sleep 0.02; done'
teardown = 'echo "$HOLDFAST_PORT $HOLDFAST_MAIN_CHECKOUT" >~/torn; [ ! -e ~/broken ] || { echo No docker; exit 3; }; kill $(cut -d" " -f1 ~/${PWD##*/})'"#,
    );
    let (one, torn) = (start(&sandbox, "one"), sandbox.home().join("torn"));
    let (first, port) = server(&sandbox, "one");
    sandbox.shell(&one, "touch new");
    holdfast.run(&["finish", "one"]).exits(5).complains("untracked files");
    sandbox.shell(&one, "rm new; touch ~/broken");
    holdfast.run(&["finish", "one", "--dry-run"]).exits(0);
    assert!(!torn.exists());
    holdfast.run(&["finish", "one"]).exits(1).complains("No docker");
    assert!(first.is_alive() && holdfast.board().named("one").unwrap()["agent"].is_object());
    assert_eq!(sandbox.wait_file(&torn).trim(), format!("{port} {}", sandbox.project().display()));

    start(&sandbox, "two");
    let finished = holdfast.json(&["finish", "two", "--stop"]);
    assert!(text(&finished["teardown_failure"]).contains("No docker"), "{finished}");
    sandbox.shell(&one, "rm ~/broken");
    assert_eq!(holdfast.json(&["finish", "one"])["stopped"], json!(null));
    assert!(!first.is_alive() && !one.exists());

    try_start(&sandbox, &sandbox.project(), &["-w", "--name", "three", "--", "--wrong"]).exits(1);
    wait_until("no server", || {
        !sandbox.processes().iter().any(|it| it.command_line().contains("serve three"))
    });
}
