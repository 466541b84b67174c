//! The `escrow` commands.

use std::fs;

use holdfast_testkit::{Held, Sandbox, json};

use crate::support::text;

const NOBODY: &str = "00000000-0000-4000-8000-000000000000";

/// Two draining sessions, and their owner.
fn orphans(sandbox: &Sandbox) -> ([Held<'_>; 2], String) {
    sandbox.configure("[terminal]\nrestore = \"manual\"");
    let holdfast = sandbox.holdfast();
    let sessions = ["one", "two"].map(|name| holdfast.hold_script(name, ""));
    holdfast.kill_and_recover("terminal");
    let row = holdfast.wait_escrowed(&sessions[0].escrow_id, "draining");
    (sessions, text(&row["owner"]).to_owned())
}

#[test]
fn release_ends_orphans_by_id_or_owner_and_never_an_attached_session() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let ([one, two], owner) = orphans(&sandbox);
    let open = holdfast.hold_script("open", "");
    assert!(holdfast.run(&["escrow", "ls"]).exits(0).stdout.contains(&one.escrow_id));

    holdfast.run(&["escrow", "release", &open.escrow_id]).exits(5);
    holdfast.run(&["escrow", "release", NOBODY]).exits(4);
    holdfast.run(&["escrow", "release", "--owner", NOBODY]).exits(4);
    holdfast.run(&["escrow", "release", "../one"]).exits(2).complains("UUID");
    holdfast.run(&["escrow", "release"]).exits(2);
    assert_eq!(holdfast.escrowed().len(), 3);

    holdfast.run(&["escrow", "release", &one.escrow_id.to_uppercase()]).exits(0);
    one.process.wait_ended();
    assert_eq!(holdfast.escrowed().len(), 2);
    holdfast.run(&["escrow", "release", "--owner", &owner]).exits(0);
    two.process.wait_ended();
    let left = json!({ "id": open.escrow_id, "owner": owner, "pid": open.process.pid, "state": "attached", "claimed": true });
    assert_eq!(holdfast.escrowed(), [left]);
}

#[test]
fn claim_keeps_what_the_files_name_and_commits_nothing_if_one_is_bad() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let ([kept, forgotten], owner) = orphans(&sandbox);
    let write =
        |name: &str, contents: &str| fs::write(sandbox.project().join(name), contents).unwrap();
    let panels = json!({ "panels": [{ "id": kept.escrow_id.to_uppercase() }] });
    fs::create_dir(sandbox.project().join("history")).unwrap();
    write(
        "history/old.json",
        &json!({ "windows": [{ "tabManager": { "workspaces": [panels] } }] }).to_string(),
    );
    write("history/notes.txt", "no snapshot");
    write("now.json", r#"{"panels": []}"#);
    let claim = |owner: &str, last: &str| {
        holdfast.run(&["escrow", "claim", "--owner", owner, "now.json", last])
    };

    claim("me", "history").exits(2).complains("UUID");
    claim(&owner, "missing").exits(1).complains("missing");
    for contents in ["", "{}", r#"{"panels": ["#] {
        write("history/bad.json", contents);
        claim(&owner, "history").exits(1).complains("bad.json");
    }
    claim(NOBODY, "now.json").exits(0);
    assert_eq!(holdfast.escrowed().len(), 2);

    fs::remove_file(sandbox.project().join("history/bad.json")).unwrap();
    claim(&owner, "history").exits(0);
    forgotten.process.wait_ended();
    assert_eq!(holdfast.wait_escrowed(&kept.escrow_id, "draining")["claimed"], true);
    assert!(kept.process.is_alive());
}
