//! Who gets in, and what the API makes of bad requests.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;

use holdfast_testkit::{Browser, Device, Page, Sandbox, Value, Web, json, wait_until};

use super::Server;
use crate::support::{agent_in, text};

#[test]
fn every_api_path_needs_the_token_and_our_own_host_and_origin() {
    let sandbox = Sandbox::new();
    let server = Server::start_with(&sandbox, &["--port", "0", "--allow-host", "box.test"]);
    assert!(server.address.starts_with("127.0.0.1:"), "{}", server.address);
    let status = |request, headers: &[_]| server.request(request, headers, "").status;
    let almost = format!("Bearer {}", &server.token[1..]);
    let cookie = format!("token={}", server.token);
    for request in [
        "GET /api/board",
        "GET /api/events",
        "GET /api/search?q=a",
        "GET /api/route?pr=1",
        "GET /api/sessions/api",
        "GET /api/sessions/api/capture",
        "POST /api/send",
        "POST /api/sessions/api/answer",
        "POST /api/sessions/api/dismiss",
        "POST /api/sessions/api/pr",
        "POST /api/sessions/api/read",
    ] {
        for offered in ["", "Bearer ", &almost] {
            let headers = [("Authorization", offered), ("Cookie", &cookie)];
            assert_eq!(status(request, &headers), 401, "{request} with {offered:?}");
        }
        for foreign in [
            ("Host", "rebound.test"),
            ("Host", ""),
            ("Origin", "http://rebound.test"),
            ("Origin", "http://127.0.0.1:1"),
            ("Origin", "null"),
        ] {
            assert_eq!(status(request, &[foreign]), 403, "{request} with {foreign:?}");
        }
    }
    let proxied = [("Host", "box.test"), ("Origin", "https://box.test")];
    assert_eq!(status("GET /api/board", &proxied), 200);
    let page = server.request("GET /", &[("Authorization", "")], "");
    assert!(page.head.contains("default-src 'none'") && !page.head.contains("unsafe"));
    assert!(!text(&page.body).contains(&server.token));
}

#[test]
fn a_browser_is_refused_without_the_token_or_from_another_site() {
    let sandbox = Sandbox::new();
    let _agent = agent_in(&sandbox, "api");
    let server = Server::start(&sandbox);
    let bare = format!("http://{}/", server.address);
    let browser = Browser::open(&sandbox, Device::Desktop, &bare);
    browser.see("form.locked");
    browser.expect("document.querySelectorAll('.row').length", 0);

    super::page::inspect(&browser);
    browser.click("[name=token]");
    browser.step("type", format!("{}\n", server.url));
    browser.see(".row");
    browser.start_afresh(Device::Desktop, &server.url);
    browser.see(".row");
    browser.expect("location.href", &*bare);
    browser.step("reload", ());
    browser.see(".row");
    assert_eq!(browser.step("cookies", ()), json!([]), "other ports would be sent a cookie");
    browser.assert_no_problems();

    sandbox.holdfast().run(&["web", "--renew-token"]).exits(0);
    browser.see("form.locked");
    browser.expect("document.querySelectorAll('.row').length", 0);

    assert_eq!(browser.step("goto", server.url.replace("127.0.0.1", "rebound.test")), 403);
    let form = format!("<form method=post action={bare}api/send><button>Go</button></form>");
    let other = Web::start(move |_| Page::new(200, &form).header("content-type", "text/html"));
    browser.step("goto", other.url());
    browser.click("button");
    browser.see("text=another Origin");
}

#[test]
fn the_token_is_private_lasts_until_renewed_and_is_never_logged() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let first = Server::start(&sandbox).token;
    let mut server = Server::start(&sandbox);
    assert_eq!(server.token, first);
    let file = sandbox.state().join("web-token");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let port = server.address.rsplit(':').next().unwrap();
    holdfast.run(&["web", "--port", port]).exits(1).complains("--port");

    fs::write(&file, "").unwrap();
    assert_eq!(server.request("GET /api/board", &[("Authorization", "")], "").status, 401);
    holdfast.run(&["web", "--port", "0"]).exits(1).complains("--renew-token");

    let renewed = holdfast.json(&["web", "--renew-token"]);
    assert_eq!(server.request("GET /api/board", &[], "").status, 401);
    server.token = text(&renewed["token"]).into();
    assert_eq!(server.request("GET /api/board", &[], "").status, 200);

    server.running.process().kill();
    let mut written = server.running.finish().stderr;
    written.extend(holdfast.roles().iter().map(|role| holdfast.log(&role.name)));
    assert!(!written.contains(&first) && !written.contains(&server.token), "{written}");
}

#[test]
fn bad_requests_get_the_command_lines_refusals() {
    let sandbox = Sandbox::new();
    let agent = agent_in(&sandbox, "api");
    let server = Server::start(&sandbox);
    agent.prompt("Work");
    sandbox.holdfast().wait_status(agent.process, "working");
    let send = |body| server.refusal("POST /api/send", body);
    assert_eq!(send(json!({ "session": "api", "text": "Hello" })), "409 refused");
    assert_eq!(send(json!({ "session": "nobody", "text": "Hello" })), "404 not_found");
    assert_eq!(send(json!({ "pr": "12", "text": "Hello" })), "404 not_found");
    assert_eq!(send(json!({ "session": "api", "pr": "12", "text": "Hello" })), "400 usage");
    assert_eq!(send(json!({ "session": "api", "text": "Hello", "nwo": true })), "400 usage");
    assert_eq!(send(json!({ "session": "api", "text": "a".repeat(300 << 10) })), "400 usage");
    assert_eq!(send(json!({ "session": "api", "text": "a".repeat(1600 << 10) })), "413 usage");
    let answer = |body| server.refusal("POST /api/sessions/api/answer", body);
    assert_eq!(answer(json!({ "choice": "yes" })), "400 usage");
    assert_eq!(answer(json!({ "ask": "gone", "choice": "yes" })), "409 refused");
    let misspelt = json!({ "pr": "acme/api#12", "status": "dnoe", "context": "Review" });
    assert_eq!(server.refusal("POST /api/sessions/api/pr", misspelt), "400 usage");
    assert_eq!(server.refusal("GET /api/sessions/api/capture?lines=-1", json!(0)), "400 usage");
    assert_eq!(server.refusal("GET /api/nothing", json!(0)), "404 not_found");
}

#[test]
fn streams_start_with_the_state_are_limited_and_end_with_their_token() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let open = || {
        let mut stream = BufReader::new(server.connect("GET /api/events", &[], ""));
        let mut lines = stream.by_ref().lines().map(Result::unwrap);
        let event = lines.find_map(|line| Some(line.strip_prefix("data: ")?.to_owned()))?;
        assert_eq!(serde_json::from_str::<Value>(&event).unwrap()["type"], "state");
        Some(stream)
    };
    let mut streams: Vec<_> = (0..32).map(|_| open().unwrap()).collect();
    assert_eq!(server.refusal("GET /api/events", json!(0)), "503 unavailable");
    streams.pop();
    wait_until("a closed stream's place to be free", || open().is_some());

    sandbox.holdfast().run(&["web", "--renew-token"]).exits(0);
    let mut stream = streams.pop().unwrap();
    wait_until("the stream to end", || stream.read(&mut [0; 1 << 16]).unwrap() == 0);
}
