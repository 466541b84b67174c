//! What people and agents do to a task by hand before it lands.

use holdfast_testkit::{Sandbox, Terminal, Tmux, holdfast_binary, quoted, wait_until};

use super::{assert_stopped, log, sandbox, task};
use crate::toy::wait_row;

#[test]
fn a_land_spares_the_users_shells_and_draft_and_follows_a_renamed_branch() {
    let sandbox = sandbox(Sandbox::builder());
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let (own, caller) = (tmux.session("own"), tmux.session("caller"));
    let fix = task(&sandbox, "fix", &[], "git branch -m feature; touch new");
    holdfast.run(&["kill", "fix"]).exits(0);
    own.enter(&format!("sleep 600 & echo $! >~/job; (cd {}; toy)", quoted(&fix)));
    let job: u32 = sandbox.wait_file("../job").parse().unwrap();
    wait_row(&sandbox, "fix", "the agent to take it", |row| row["status"] == "idle");
    tmux.run(&["send-keys", "-t", "own:", "draft"]);
    own.wait_text("toy> draft");
    assert_stopped(&sandbox, &fix, &["land", "fix"], (5, "a draft"));
    tmux.run(&["send-keys", "-t", "own:", "C-u"]);

    // A check is not given a port that is in use, and its failure leaves no commit of the land's behind.
    let mark = "git rev-parse --git-path holdfast.json | xargs grep -oP 'port.:\\K[0-9]+'";
    let port: u16 = sandbox.shell(&fix, mark).parse().unwrap();
    let server = std::net::TcpListener::bind(("127.0.0.1", port));
    sandbox.configure("[land]\ncheck = 'echo $HOLDFAST_PORT >~/port; test -e mended'");
    holdfast.run(&["service", "reload"]).exits(0);
    holdfast.run(&["land", "fix"]).exits(5).complains("failed");
    assert!((port + 1..port + 10).contains(&sandbox.wait_file("../port").parse().unwrap()));
    assert_eq!(sandbox.shell(&fix, "git status -s; touch mended"), "A  new");
    drop(server);

    caller.enter(&format!(
        "cd {}; {} land fix -m Mine; echo $? >~/code",
        quoted(&fix),
        quoted(holdfast_binary())
    ));
    assert_eq!(sandbox.wait_file("../code"), "0", "{}", caller.screen());
    assert_eq!((log(&sandbox), fix.exists()), ("First,Mine".into(), false));
    own.enter("echo $((6 * 7))");
    own.wait_text("42");
    assert!(sandbox.processes().iter().any(|process| process.pid == job));
}

#[test]
fn a_task_does_not_land_on_one_that_was_finished_unmerged() {
    let sandbox = sandbox(Sandbox::builder());
    let holdfast = sandbox.holdfast();
    task(&sandbox, "low", &[], "touch low; git add .; git commit -qm Low");
    let high = task(&sandbox, "high", &["--base", "low"], "touch high");
    assert!(holdfast.run(&["finish", "low"]).exits(0).stdout.contains("as the base of high"));
    assert_stopped(&sandbox, &high, &["land", "high"], (5, "--branch low --base main"));
    sandbox.shell(sandbox.project(), "git commit -q --allow-empty -m Other");
    task(&sandbox, "again", &["--branch", "low", "--base", "main"], "");
    for name in ["again", "high"] {
        holdfast.run(&["land", name]).exits(0);
    }
    assert_eq!(
        (log(&sandbox), sandbox.shell(sandbox.project(), "git branch")),
        ("First,Other,Low,high".into(), "* main".into())
    );
    wait_until("no row", || holdfast.board().sessions().is_empty());
}
