//! The `pr` commands and `digest`, with no model.

use holdfast_testkit::{
    Finished, Pty, Sandbox, Terminal, Value, holdfast_binary, json, quoted, run,
};

use crate::support::{agent_in, brief, text};

fn set(sandbox: &Sandbox, session: &str, reference: &str, status: &str, context: &str) -> Finished {
    let arguments =
        ["pr", "set", session, reference, "--status", status, "--context", context, "--json"];
    sandbox.holdfast().run(&arguments)
}

/// The row of a new stand-in.
fn session(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.holdfast().wait_status(agent_in(sandbox, name).process, "idle")
}

#[test]
fn records_are_listed_searched_routed_and_digested_by_their_status() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let [author, _] = ["author", "reviewer"].map(|name| session(&sandbox, name));
    set(&sandbox, "author", "Acme/API#12", "active", "Fixing the login timeout").exits(0);
    set(&sandbox, "author", "acme/web#123", "removed", "Handed the login page over").exits(0);
    set(&sandbox, "reviewer", "https://github.com/acme/api/pull/12", "done", "Approved").exits(0);

    let found = |arguments: &[&str]| brief(&holdfast.json(&[&["pr"], arguments].concat())["prs"]);
    assert_eq!(found(&["ls"]), "12 active, 12 done");
    assert_eq!(found(&["ls", "reviewer"]), "12 done");
    assert_eq!(found(&["ls", "author", "--history"]), "12 active, 123 removed");
    assert_eq!(found(&["search", "LOGIN"]), "12 active");
    assert_eq!(found(&["search", "login", "--history"]), "12 active, 123 removed");
    assert_eq!(found(&["search", "#12", "--history"]), "12 active, 12 done");
    assert_eq!(found(&["search", "web#12"]), "");
    let first = &holdfast.json(&["pr", "ls"])["prs"][0];
    assert_eq!((&first["session"], text(&first["repo"])), (&author["id"], "acme/api"));
    let digest = holdfast.json(&["digest"]);
    let links: Vec<_> = text(&digest["digest"]).lines().filter(|l| l.starts_with("  PR")).collect();
    assert_eq!(links.len(), 2, "{digest}");
    assert!(links.contains(&"  PR acme/api#12 (done): Approved"), "{digest}");

    let route = |reference, code| {
        let route = holdfast.run(&["pr", "route", reference, "--json"]).exits(code).json();
        json!([route["decision"], route["session"], brief(&route["candidates"])])
    };
    for reference in ["12", "#12", "api#12", "API pr 12", "github.com/acme/api/pull/12/files"] {
        assert_eq!(route(reference, 0), json!(["route", author["id"], "12 active, 12 done"]));
    }
    assert_eq!(route("123", 4), json!(["none", null, ""]));
    set(&sandbox, "reviewer", "12", "active", "Reviewing again").exits(0);
    assert_eq!(route("12", 3), json!(["ask", null, "12 active, 12 active"]));
    holdfast.run(&["pr", "route", "12"]).exits(3).complains("author").complains("reviewer");
    set(&sandbox, "reviewer", "12", "removed", "Left").exits(0);
    set(&sandbox, "author", "12", "done", "Merged").exits(0);
    assert_eq!(route("12", 3), json!(["ask", null, "12 done"]));
}

#[test]
fn set_names_what_is_wrong_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    session(&sandbox, "api");
    set(&sandbox, "api", "acme/api#12", "active", "\x1b[31mRed\nalert").exits(0);
    set(&sandbox, "api", "acme/web#12", "done", &"é".repeat(240)).exits(0);
    let before = holdfast.json(&["pr", "ls", "--history"]);
    assert_eq!(before["prs"][0]["context"], "Red alert");

    for (session, reference, status, context, code, cause) in [
        ("nobody", "api#12", "done", "x", 4, "nobody"),
        ("api", "12", "done", "x", 3, "acme/api#12 or acme/web#12"),
        ("api", "13", "done", "x", 4, "owner/name#13"),
        ("api", "the login", "done", "x", 2, "api#12"),
        ("api", "../api#12", "done", "x", 2, "owner/name"),
        ("api", "api#0", "done", "x", 2, "integer"),
        ("api", "api#9007199254740992", "done", "x", 2, "integer"),
        ("api", "api#12", "merged", "x", 2, "active, done or removed"),
        ("api", "api#12", "done", " ", 2, "240"),
        ("api", "api#12", "done", &"é".repeat(241), 2, "240"),
    ] {
        set(&sandbox, session, reference, status, context).exits(code).complains(cause);
    }
    let no_context = ["pr", "set", "api", "acme/api#13", "--status", "done"];
    holdfast.run(&no_context).exits(2).complains("context");
    holdfast.run(&["pr", "route", "the login"]).exits(2);
    holdfast.run(&["pr", "ls", "nobody"]).exits(4);
    assert_eq!(holdfast.json(&["pr", "ls", "--history"]), before);
}

#[test]
fn with_no_provider_the_board_says_how_to_get_one_and_set_works() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    // The default looks for `claude`, which is not on the sandbox's PATH.
    sandbox.configure("[model]");
    run(sandbox.command("git").arg("init")).exits(0);
    let remote = ["remote", "add", "origin", "git@github.com:Acme/api.git"];
    run(sandbox.command("git").args(remote)).exits(0);
    let row = session(&sandbox, "api");
    assert_eq!((&row["summary"], &row["warnings"]), (&json!(null), &json!([])));
    holdfast.wait_board("no model", |board| board.0["health"]["model"] == "off");
    assert!(holdfast.run(&["pr", "ls"]).exits(0).stdout.contains("`provider`"));
    let terminal = Pty::open(&sandbox);
    terminal.launch(&quoted(holdfast_binary()));
    terminal.wait_text("`provider`");

    let said = set(&sandbox, "api", "#12", "active", "Mine").exits(0).json();
    assert_eq!((text(&said["pr"]["repo"]), &said["durable"]), ("acme/api", &json!(true)));
    assert_eq!(holdfast.board().sessions()[0]["prs"], json!([said["pr"]]));
}
