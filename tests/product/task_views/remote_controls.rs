//! Updating, landing and handing over through the web API and MCP.

use holdfast_testkit::{Sandbox, json};

use crate::mcp::Assistant;
use crate::support::{mentions, text};
use crate::toy::{self, wait_row};
use crate::web::Server;

/// Starts a task, and makes this edit to its `app.txt`.
fn task(sandbox: &Sandbox, name: &str, edit: &str) {
    let folder = toy::start(sandbox, name);
    sandbox.shell(folder, &format!("sed -i '{edit}' app.txt"));
    wait_row(sandbox, name, "its agent", |row| row["status"] == "idle");
}

fn last_subject(sandbox: &Sandbox) -> String {
    sandbox.shell(sandbox.project(), "git log -1 --format=%s")
}

#[test]
fn the_web_api_lands_once_for_a_receipt_and_names_what_is_in_the_way() {
    let sandbox = toy::sandbox();
    task(&sandbox, "one", "2s/.*/one/");
    task(&sandbox, "two", "2s/.*/two/");
    let server = Server::start(&sandbox);
    for body in [json!({"environment": []}), json!({"draft": true})] {
        assert_eq!(server.refusal("POST /api/sessions/one/land", body), "400 usage");
    }
    let land = || {
        server.reply("POST /api/sessions/one/land", json!({"message": "Say one", "receipt": "r1"}))
    };
    let landed = land();
    assert_eq!(
        (&landed["base"], &*last_subject(&sandbox)),
        (&json!("main"), "Say one"),
        "{landed}"
    );
    assert_eq!([land(), server.reply("GET /api/receipts/r1", json!({}))], [landed.clone(), landed]);
    // Only a server that has run since a request was sent can say that it never came.
    let ask =
        |id: &str, sent| server.refusal(&format!("GET /api/receipts/{id}?sent={sent}"), json!({}));
    assert_eq!(ask("r2", jiff::Timestamp::now()), "409 refused");
    assert_eq!(ask("r3", jiff::Timestamp::UNIX_EPOCH), "404 not_found");
    for (route, body, words) in [
        ("POST /api/sessions/two/land", json!({"receipt": "r1"}), "another request's"),
        ("POST /api/sessions/two/finish", json!({"dryRun": true}), "dryRun"),
        ("POST /api/start", json!({"folder": sandbox.project(), "work_tree": true}), "work_tree"),
    ] {
        let refusal = server.reply(route, body);
        assert!(format!("{refusal:?}").contains(words), "{refusal:?}");
    }

    let refused = &server.reply("POST /api/sessions/two/update", json!({}))["error"];
    assert_eq!((&refused["kind"], &refused["obstacle"]), (&json!("refused"), &json!("conflict")));
    assert!(
        mentions(&refused["message"], "app.txt") && mentions(&refused["message"], "`ask_agent`"),
        "{refused}"
    );
    let nobody = server.reply("POST /api/sessions/two/handoff", json!({"agent": "nobody"}));
    assert!(mentions(&nobody["error"]["message"], "nobody"), "{nobody}");

    let stacked = json!({"folder": sandbox.project(), "name": "three", "base": "two"});
    assert_eq!(server.reply("POST /api/start", stacked)["name"], "three");
    wait_row(&sandbox, "three", "its base", |row| row["git"]["base"] == "two");
}

#[test]
fn an_assistant_needs_a_word_of_allow_for_each_step_and_landing_allows_no_push() {
    let sandbox = toy::sandbox();
    task(&sandbox, "one", "2s/.*/one/");
    task(&sandbox, "two", "19s/.*/two/");
    let (assistant, one) = (Assistant::connect(&sandbox, None), json!({"session": "one"}));
    for tool in ["update", "land", "land_pr", "handoff"] {
        assert!(assistant.fails(tool, one.clone(), "refused").contains(&format!("{tool:?}")));
    }
    sandbox.configure("[mcp]\nallow = ['update', 'land', 'handoff']");
    assistant.fails("land_pr", one, "refused");
    assistant.fails("land", json!({"session": "one", "pr": true}), "usage");
    let command = json!({"session": "two", "agent": "toy", "prompt": "/permissions"});
    assert!(assistant.fails("handoff", command, "refused").contains("slash_commands"));
    assert_eq!(last_subject(&sandbox), "First");

    assistant.gets("land", json!({"session": "one", "message": "Say one"}));
    assert_eq!(last_subject(&sandbox), "Say one");
    let updated = assistant.gets("update", json!({"session": "two"}));
    assert_eq!((text(&updated["base"]), &updated["commits"]), ("main", &json!(1)));
}
