//! Turns, diffs, reviews and undo through the JSON API.

use holdfast_testkit::{Sandbox, Value, Worker, json};

use super::Server;
use crate::toy::commit_first;

#[test]
fn a_script_reviews_a_turn_and_takes_it_back() {
    let sandbox = Sandbox::new();
    commit_first(&sandbox);
    let (worker, server) = (Worker::start(&sandbox, "api"), Server::start(&sandbox));
    let call = |method: &str, path: &str, body: Value| {
        let reply =
            server.request(&format!("{method} /api/sessions/api/{path}"), &[], &body.to_string());
        assert_eq!(reply.status, 200, "{}", reply.body);
        reply.body
    };
    let get = |path: &str| call("GET", path, Value::Null);
    worker.turn("echo 'size = 1' >a.py");
    worker.turn("echo 'size = 2' >a.py");
    let mut turns = sandbox.holdfast().json(&["turns", "api"]);
    turns["remark"] = Value::Null;
    for (place, change) in ["1 file +1 −0", "1 file +1 −1"].into_iter().enumerate() {
        turns["turns"][place]["change"] = change.into();
        turns["turns"][place]["marks"] = "".into();
    }
    assert_eq!(get("turns"), turns);
    let diff = get("diff?turn=last");
    let changed = &diff["files"][0]["lines"][2]["parts"][1];
    assert_eq!(json!([changed["text"], changed["changed"]]), json!(["2", true]), "{diff}");
    assert_eq!(server.refusal("GET /api/sessions/api/diff?turn=x", Value::Null), "400 usage");

    call("POST", "review/comment", json!({"path": "a.py", "line": 1, "text": "Why?"}));
    let mut comments = sandbox.holdfast().json(&["review", "api"])["comments"].take();
    comments[0]["label"] = "draft".into();
    assert_eq!(get("review")["comments"], comments);
    call("POST", "review/delete", json!({"id": "1"}));
    assert_eq!(call("POST", "review/send", json!({}))["sent"], 0);
    call("POST", "review/done", json!({"checkpoint": get("diff?turn=1")["checkpoint"]}));
    assert_eq!(get("diff?unreviewed=true")["files"], diff["files"]);

    assert_eq!(server.refusal("POST /api/sessions/api/undo", json!({"dryrun": true})), "400 usage");
    assert_eq!(
        server.refusal("POST /api/sessions/api/undo", json!({"expected": [1]})),
        "409 refused"
    );
    assert_eq!(call("POST", "undo", json!({"expected": [2]}))["files"], json!(["a.py"]));
    assert_eq!(sandbox.shell(sandbox.project(), "cat a.py"), "size = 1");
}
