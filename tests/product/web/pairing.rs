//! The web board as a role of the service, and the devices that are paired with it.

use std::net::{TcpListener, TcpStream};

use holdfast_testkit::{Browser, Device, Sandbox, Value, json, wait_until};

use super::page::inspect;
use super::{Server, free_port};
use crate::support::{agent_in, text};

/// Until the page is reloaded, its requests reach the server and their responses do not come back.
const LOSE_RESPONSES: &str = "{ const real = fetch; fetch = (...given) => real(...given).then(() => Promise.reject(new TypeError())); } null";

pub fn code(sandbox: &Sandbox) -> String {
    text(&sandbox.holdfast().json(&["web", "pair"])["code"]).to_owned()
}

/// A request from a browser that holds `token`, which may be empty.
pub fn request_as(server: &Server, token: &str, request: &str, body: Value) -> (u16, Value) {
    let bearer = format!("Bearer {token}");
    let response = server.request(request, &[("Authorization", &bearer)], &body.to_string());
    (response.status, response.body)
}

pub fn pair_as(server: &Server, code: &str, name: &str) -> (u16, Value) {
    request_as(server, "", "POST /api/pair", json!({"code": code, "name": name}))
}

fn pair(server: &Server, code: &str) -> (u16, Value) {
    pair_as(server, code, "My\x1b[1m phone")
}

pub fn names(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.holdfast().json(&["web", "devices"]);
    listed["devices"].as_array().unwrap().iter().map(|one| text(&one["name"]).into()).collect()
}

fn status_with(server: &Server, paired: &Value) -> u16 {
    request_as(server, text(&paired["token"]), "GET /api/board", Value::Null).0
}

#[test]
fn a_code_works_once_and_in_time_and_each_device_is_revoked_alone() {
    let sandbox = Sandbox::new();
    let (holdfast, server) = (sandbox.holdfast(), Server::start(&sandbox));
    let first_code = code(&sandbox);
    let (first, second) = (
        pair(&server, &first_code.to_lowercase()).1,
        pair_as(&server, &code(&sandbox), "Tablet").1,
    );
    assert_eq!([&first, &second].map(|device| status_with(&server, device)), [200, 200]);
    assert_eq!(pair(&server, &first_code).0, 401);

    let (late, file) = (code(&sandbox), sandbox.state().join("web-devices/offer"));
    let mut offer: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let expires_at: jiff::Timestamp = text(&offer["expires_at"]).parse().unwrap();
    offer["expires_at"] = json!(expires_at - jiff::SignedDuration::from_mins(5));
    std::fs::write(file, offer.to_string()).unwrap();
    assert_eq!(pair(&server, &late).0, 401);

    let listed = holdfast.run(&["web", "devices", "--json"]).exits(0);
    assert!(!listed.stdout.contains(text(&first["token"])));
    assert_eq!(listed.json()["devices"][0]["name"], "My phone");
    holdfast.run(&["web", "devices", "--revoke", "../web-token"]).exits(4);
    holdfast.run(&["web", "devices", "--revoke", text(&first["id"])]).exits(0);
    assert_eq!([&first, &second].map(|device| status_with(&server, device)), [401, 200]);
    assert_eq!(server.request("GET /api/board", &[], "").status, 200);

    let open = code(&sandbox);
    holdfast.run(&["web", "--renew-token"]).exits(0);
    assert_eq!([status_with(&server, &second), pair(&server, &open).0], [401, 401]);
}

#[test]
fn a_phone_that_pairs_again_is_one_device_and_another_phone_is_another() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let ask = |token: &str, code: &str, receipt: &str| {
        let body = json!({"code": code, "name": "iPhone", "ask": true, "receipt": receipt});
        request_as(&server, token, "POST /api/pair", body)
    };
    let first_code = code(&sandbox);
    let safari = ask("", &first_code, "first").1;
    assert_eq!(ask("", &first_code, "first").1, safari, "a lost response is given again");
    assert_eq!(ask("", &first_code, "a stranger's").0, 401);
    assert_eq!(ask(text(&safari["token"]), &code(&sandbox), "second").1, safari);

    let third_code = code(&sandbox);
    let question = ask("", &third_code, "third").1;
    assert_eq!(
        (&question["namesakes"][0]["name"], &question["token"]),
        (&json!("iPhone"), &Value::Null)
    );
    let home_screen = pair_as(&server, &third_code, "iPhone").1;
    assert_eq!(names(&sandbox), ["iPhone"]);
    let other = pair_as(&server, &code(&sandbox), text(&question["free_name"])).1;
    assert_eq!(names(&sandbox), ["iPhone", "iPhone 2"]);

    let statuses = || [&safari, &home_screen, &other].map(|paired| status_with(&server, paired));
    assert_eq!(statuses(), [200; 3]);
    let revoked = sandbox.holdfast().run(&["web", "devices", "--revoke", "iphone"]).exits(0);
    assert!(revoked.stdout.contains("all 2 of its browsers"), "{}", revoked.stdout);
    assert_eq!(statuses(), [401, 401, 200]);
}

#[test]
fn after_five_wrong_codes_not_even_the_right_one_is_tried() {
    let sandbox = Sandbox::new();
    let (server, right) = (Server::start(&sandbox), code(&sandbox));
    let statuses = ["1", "2", "3", "4", "5", "6", &right].map(|code| pair(&server, code).0);
    assert_eq!(statuses, [401, 401, 401, 401, 401, 429, 429]);
}

#[test]
fn the_page_pairs_through_a_lost_response_a_refusal_and_a_question_and_says_when_it_is_revoked() {
    let sandbox = Sandbox::new();
    let (server, _agent) = (Server::start(&sandbox), agent_in(&sandbox, "api"));
    let page = format!("http://{}/", server.address);
    let first_code = code(&sandbox);
    let browser = Browser::open(&sandbox, Device::Phone, &page);
    browser.step("evaluate", LOSE_RESPONSES);
    browser.click("[name=token]");
    browser.step("type", format!("{first_code}\n"));
    browser.see("[role=alert]:has-text('Try the same code again')");
    browser.step("reload", ());
    browser.click("button:text-is('Pair')");
    browser.see(".row");

    browser.start_afresh(Device::Phone, &format!("{page}#pair={first_code}"));
    browser.see("[role=alert]:has-text('wrong, used or expired')");
    browser.expect("document.querySelector('[name=token]').value", first_code);
    inspect(&browser);
    browser.step("goto", format!("{page}#pair={}", code(&sandbox)));
    browser.see("button:has-text('No, it is another')");
    inspect(&browser);
    browser.click("button:has-text('Yes, it is')");
    browser.see(".row");
    let [name] = &names(&sandbox)[..] else { panic!("{:?}", names(&sandbox)) };

    // The shared token in an address does not take the place of the browser's own.
    browser.step("newTab", ());
    browser.step("goto", &*server.url);
    browser.see(".row");
    sandbox.holdfast().run(&["web", "devices", "--revoke", name]).exits(0);
    browser.see("[role=alert]:has-text('was revoked')");
    browser.expect("document.querySelectorAll('.row').length", 0);
    browser.assert_no_problems();
}

#[test]
fn the_service_keeps_the_board_up_while_the_settings_ask_for_it() {
    let sandbox = Sandbox::new();
    let (holdfast, port) = (sandbox.holdfast(), free_port());
    let is_up = || TcpStream::connect(("127.0.0.1", port)).is_ok();
    let web = || {
        holdfast.status()["roles"]
            .as_array()
            .unwrap()
            .iter()
            .find(|role| role["name"] == "web")
            .cloned()
    };
    holdfast.start();
    assert_eq!(web(), None);

    let squatter = TcpListener::bind(("127.0.0.1", port)).unwrap();
    sandbox
        .configure(&format!("[web]\nenabled = true\nport = {port}\nurl = 'https://box.example'"));
    wait_until("the cause", || {
        web().is_some_and(|role| role["last_error"].to_string().contains("cannot listen"))
    });
    drop(squatter);
    wait_until("the web board", || is_up() && web().is_some_and(|role| role["state"] == "up"));
    let server = Server::start_with(&sandbox, &[]);
    let status = |host| server.request("GET /api/board", &[("Host", host)], "").status;
    wait_until("the board", || status("box.example") == 200);
    assert_eq!(status("other.example"), 403);
    assert!(holdfast.run(&["web", "pair"]).stdout.contains("https://box.example/#pair="));

    holdfast.kill_and_recover("web");
    let before = holdfast.role("web").process;
    holdfast.run(&["service", "restart"]).exits(0);
    assert!(is_up() && !before.is_alive());
    holdfast.run(&["service", "stop"]).exits(0);
    assert!(!is_up());

    holdfast.start();
    assert!(is_up());
    let settings = std::fs::read_to_string(sandbox.config_file()).unwrap();
    std::fs::write(sandbox.config_file(), settings.replace("enabled = true\nport", "port"))
        .unwrap();
    wait_until("the web board to go", || !is_up() && web().is_none());
}
