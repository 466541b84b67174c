//! Starting a task from the page, and what the service offers for that.

use holdfast_testkit::{Value, json};

use super::Server;
use crate::support::{mentions, text};
use crate::toy;

#[test]
fn the_service_offers_projects_agents_and_bases_and_finds_a_folder_as_it_was_typed() {
    let sandbox = toy::sandbox();
    sandbox.shell(
        sandbox.home(),
        "mkdir notes 'odd ' odd; git init -q empty; git -C project branch old",
    );
    toy::start(&sandbox, "one");
    let server = Server::start(&sandbox);
    let choices =
        |folder: &str| server.reply(&format!("GET /api/choices?folder={folder}"), json!({}));
    let first = choices("");
    assert_eq!(
        first,
        json!({
            "projects": [{"name": "project", "folder": "~/project"}],
            "agents": [{"kind": "toy", "name": "toy", "takes_pictures": false}],
            "agent": "toy",
            "folder": "~/project",
            "bases": {"current": "main", "tasks": [{"name": "one", "branch": "one"}], "branches": ["old"], "cut": false},
        })
    );
    for (typed, found) in [
        ("~/notes%20", json!("~/notes")),
        ("%20~/notes", json!("~/notes")),
        ("notes", json!("~/notes")),
        ("~/odd%20", json!("~/odd ")),
        ("~/empty", json!("~/empty")),
        ("~", json!("~")),
        ("~/nowhere", Value::Null),
    ] {
        let choices = choices(typed);
        assert_eq!((&choices["folder"], &choices["bases"]), (&found, &Value::Null), "{typed}");
    }

    let started = server.reply("POST /api/start", json!({"folder": "~/odd "}));
    assert_eq!(started["cwd"], json!(sandbox.home().join("odd ")));
    let started = sandbox.holdfast().json(&["start", "-C", "~/notes "]);
    assert_eq!(started["cwd"], json!(sandbox.home().join("notes")));
    let missing = server.reply("POST /api/start", json!({"folder": "~/nowhere"}));
    assert!(mentions(&missing["error"]["message"], "no folder ~/nowhere"), "{missing}");
    assert_eq!(server.refusal("POST /api/start", json!({"folder": " "})), "400 usage");

    let projects = choices("")["projects"].take();
    let mut folders: Vec<_> =
        projects.as_array().unwrap().iter().map(|it| text(&it["folder"])).collect();
    folders.sort_unstable();
    assert_eq!(folders, ["~/notes", "~/odd ", "~/project"]);
}
