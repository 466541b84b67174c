//! Pictures: from their upload to the model, and until their conversation is forgotten.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

use holdfast_testkit::control::PICTURE;
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Agent, Browser, Device, Gate, Sandbox, Turn, Value, claude_binary, json, wait_for, wait_until,
    write_script,
};

use super::Server;
use super::page::{inspect, photograph, type_in};
use crate::support::{has_replied, mentions, text};
use crate::toy::{self, wait_row};

/// Gives the reply box a photo of 4,000 by 3,000 pixels whose EXIF turns it upright, by a `paste` or a `drop`.
const GIVE_PHOTO: &str = r#"(async (type) => {
    const canvas = new OffscreenCanvas(4000, 3000), pen = canvas.getContext("2d");
    for (const [at, colour] of ["skyblue", "gold", type === "drop" ? "tomato" : "seagreen"].entries()) {
        pen.fillStyle = colour;
        pen.fillRect(at * 1333, 0, 1334, 3000);
    }
    const plain = await canvas.convertToBlob({ type: "image/jpeg" });
    const exif = [255, 225, 0, 34, 69, 120, 105, 102, 0, 0, 77, 77, 0, 42, 0, 0, 0, 8, 0, 1, 1, 18, 0, 3, 0, 0, 0, 1, 0, 6, 0, 0, 0, 0, 0, 0];
    const data = new DataTransfer();
    data.items.add(new File([plain.slice(0, 2), new Uint8Array(exif), plain.slice(2)], "photo.jpg", plain));
    const event = new (type === "drop" ? DragEvent : ClipboardEvent)(type, { clipboardData: data, dataTransfer: data, bubbles: true });
    document.querySelector("textarea").dispatchEvent(event);
})"#;

/// The head and the body of the response to a request whose body is no text.
fn exchange(server: &Server, request: &str, body: &[u8]) -> (String, Vec<u8>) {
    let length = body.len().to_string();
    let headers = [("Content-Type", "image/png"), ("Content-Length", &*length)];
    let (mut stream, mut bytes) = (server.connect(request, &headers, ""), Vec::new());
    let _ = stream.write_all(body);
    let _ = stream.read_to_end(&mut bytes);
    let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect("a response");
    (String::from_utf8_lossy(&bytes[..end]).into_owned(), bytes.split_off(end + 4))
}

fn upload(server: &Server, bytes: &[u8]) -> Value {
    serde_json::from_slice(&exchange(server, "POST /api/pictures", bytes).1).unwrap()
}

/// Uploads a picture that differs from those with other tags, and gives its id.
fn picture(server: &Server, tag: &str) -> Value {
    upload(server, &[PICTURE, tag.as_bytes()].concat())["id"].take()
}

fn stored_files(sandbox: &Sandbox) -> Vec<std::fs::DirEntry> {
    sandbox.state().join("images").read_dir().unwrap().flatten().collect()
}

#[test]
fn only_a_picture_is_stored_and_an_agent_that_takes_none_is_sent_nothing() {
    let sandbox = toy::sandbox();
    toy::start(&sandbox, "one");
    sandbox.holdfast().hold_shell("shell");
    let server = Server::start(&sandbox);
    for (bytes, words) in [
        (&b"<svg xmlns='http://www.w3.org/2000/svg'/>"[..], "not a PNG"),
        (b"<html>", "not a PNG"),
        (b"", "not a PNG"),
        (&[PICTURE, &vec![0; 12 << 20]].concat(), "at most 12 MiB"),
    ] {
        let refusal = upload(&server, bytes);
        assert!(mentions(&refusal["error"]["message"], words), "{refusal}");
    }

    let id = picture(&server, "");
    assert_eq!(picture(&server, ""), id);
    let (head, bytes) = exchange(&server, &format!("GET /api/pictures/{}", text(&id)), b"");
    assert!(head.contains("content-type: image/png") && bytes == PICTURE, "{head}");
    for unknown in ["0123456789abcdef", "..%2Fweb-token"] {
        assert_eq!(
            server.refusal(&format!("GET /api/pictures/{unknown}"), json!({})),
            "404 not_found"
        );
    }

    let folder = sandbox.project();
    for (route, body, words) in [
        ("send", json!({"session": "one", "pictures": [id]}), "toy cannot be sent pictures"),
        ("send", json!({"session": "one", "queue": true, "pictures": [id]}), "cannot be sent"),
        ("send", json!({"session": "shell", "raw": true, "pictures": [id]}), "only an agent"),
        ("send", json!({"session": "one", "text": "ls", "pictures": ["gone"]}), "not stored"),
        ("send", json!({"session": "one", "pictures": vec![&id; 11]}), "at most 10 pictures"),
        ("start", json!({"folder": folder, "worktree": true, "pictures": [id]}), "cannot be sent"),
    ] {
        let refusal = server.reply(&format!("POST /api/{route}"), body);
        assert!(mentions(&refusal["error"]["message"], words), "{refusal}");
    }
    assert_eq!(sandbox.holdfast().board().sessions().len(), 2);
    let mode = |file: &std::fs::DirEntry| file.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(stored_files(&sandbox).iter().map(mode).collect::<Vec<_>>(), [0o600]);
}

/// A real agent that is started with a picture, and then sent more.
struct Viewer {
    server: Server,
    sandbox: Sandbox,
    /// The text and the pictures of each prompt so far.
    sent: Vec<Value>,
}

impl Viewer {
    fn start(player: Player, control: &str) -> Viewer {
        let sandbox = if control == "keys" { player.sandbox().by_keys() } else { player.sandbox() };
        let script = sandbox.root().join("agent");
        write_script(&script, &format!("#!/bin/sh\nexec {} \"$@\"\n", player.command(&sandbox)));
        match player {
            Player::Claude => sandbox.install("claude", claude_binary()),
            Player::Other(agent) => sandbox.install(agent.name(), script),
        }
        let mut viewer = Viewer { server: Server::start(&sandbox), sandbox, sent: Vec::new() };
        let start =
            json!({"folder": viewer.sandbox.project(), "name": "one", "prompt": "Look first"});
        viewer.give("start", start, 1, "Look first");
        assert_eq!(viewer.expect_arrival()["control"], control);
        viewer
    }

    /// Posts a prompt with this many new pictures. `words` is the text that it is to be shown with.
    fn give(&mut self, route: &str, mut body: Value, count: usize, words: &str) -> Value {
        let number = self.sent.len();
        let ids: Vec<_> =
            (0..count).map(|n| picture(&self.server, &format!("{number}-{n}"))).collect();
        // The prompt names its picture's file.
        self.sandbox.model().on(text(&ids[0]), [Turn::say(&format!("Seen {number}."))]);
        self.sent.push(json!([words, ids]));
        body["pictures"] = ids.into();
        let reply = self.server.reply(&format!("POST /api/{route}"), body);
        assert!(reply["error"].is_null(), "{reply}");
        reply
    }

    /// Checks that the model has every picture so far, and that the conversation shows them. Gives the row.
    fn expect_arrival(&self) -> Value {
        let reply = format!("Seen {}.", self.sent.len() - 1);
        let row = wait_row(&self.sandbox, "one", &reply, |row| {
            has_replied(row, &reply) && row["prompt_pending"] != true
        });
        let last = self.sent.last().unwrap();
        assert_eq!(row["request"], last[0]);
        let asked = self.sandbox.model().request_for(text(&last[1][0])).unwrap().body.to_string();
        let blocks =
            ["\"type\":\"image\"", "\"type\":\"input_image\""].map(|it| asked.matches(it).count());
        let pictures: usize = self.sent.iter().map(|sent| sent[1].as_array().unwrap().len()).sum();
        assert_eq!(blocks.iter().sum::<usize>(), pictures);

        let page = self.server.reply("GET /api/sessions/one/transcript", json!({}));
        let shown =
            page["messages"].as_array().unwrap().iter().filter(|it| it["pictures"].is_array());
        assert_eq!(
            shown.map(|it| json!([it["text"], it["pictures"]])).collect::<Vec<_>>(),
            self.sent
        );
        row
    }

    fn send(&mut self, words: &str, count: usize) {
        let shown = if words.is_empty() { "[Image]" } else { words };
        let sent = self.give("send", json!({"session": "one", "text": words}), count, shown);
        assert_eq!(sent["outcome"], "delivered", "{sent}");
        self.expect_arrival();
    }

    fn queue_behind_a_turn(&mut self, words: &str) {
        let gate = Gate::default();
        self.sandbox.model().on("Be busy", [Turn::say("Done.").held_by(&gate)]);
        self.sandbox.holdfast().run(&["send", "one", "Be busy"]).exits(0);
        wait_row(&self.sandbox, "one", "its turn", |row| row["status"] == "working");
        self.give("send", json!({"session": "one", "text": words, "queue": true}), 1, words);
        let last = || {
            let listed = self.server.reply("GET /api/queue?session=one", json!({}));
            listed["queue"].as_array().unwrap().last().unwrap().clone()
        };
        assert_eq!(json!([last()["text"], last()["pictures"]]), *self.sent.last().unwrap());
        gate.open();
        self.expect_arrival();
        wait_for("its delivery", last, |prompt| prompt["state"] == "delivered");
    }
}

#[test]
fn claude_sees_pictures_through_its_box_and_its_link_and_they_go_with_its_conversation() {
    let mut claude = Viewer::start(Player::Claude, "native");
    claude.send("", 2);
    // A draft in the box leaves only the link.
    claude.sandbox.holdfast().run(&["keys", "one", "x"]).exits(0);
    wait_for(
        "the draft",
        || claude.sandbox.holdfast().run(&["capture", "one"]).stdout,
        |screen| screen.lines().any(|line| line.starts_with('❯') && line.trim_end().ends_with('x')),
    );
    claude.send("", 1);
    claude.queue_behind_a_turn("And this one");

    let (holdfast, row) = (claude.sandbox.holdfast(), claude.expect_arrival());
    holdfast.run(&["kill", "one"]).exits(0);
    assert_eq!(
        stored_files(&claude.sandbox).len(),
        10,
        "a copy and a note for each, and no upload"
    );
    holdfast.run(&["forget", text(&row["identity"]["conversation"])]).exits(0);
    assert_eq!(stored_files(&claude.sandbox).len(), 0);
}

fn send_at_once_and_from_the_queue(player: Player, control: &str) {
    let mut agent = Viewer::start(player, control);
    agent.send("", 2);
    // A box folds a long paste.
    agent.queue_behind_a_turn(["And this one."; 100].join(" ").as_str());
}

#[test]
fn codex_sees_pictures_by_keys() {
    send_at_once_and_from_the_queue(Player::Other(Agent::Codex), "keys");
}

#[test]
#[ignore = "CI plays a sample"]
fn the_other_agents_and_routes_take_pictures_too() {
    send_at_once_and_from_the_queue(Player::Claude, "keys");
    for agent in [Agent::Codex, Agent::Opencode, Agent::Pi] {
        send_at_once_and_from_the_queue(Player::Other(agent), "native");
    }
}

#[test]
fn a_photo_is_scaled_and_outlasts_an_outage_a_reload_and_a_refusal() {
    let sandbox = Sandbox::new();
    sandbox.install("claude", claude_binary());
    let gate = Gate::default();
    sandbox.model().on("Be busy", [Turn::say("Done.").held_by(&gate)]);
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);
    let sizes = |place: &str| {
        format!(
            "[...document.querySelectorAll('{place} img')].map((it) => [it.naturalWidth, it.naturalHeight])"
        )
    };
    let pick = |name: &str, bytes: &[u8]| {
        let file = sandbox.root().join(name);
        std::fs::write(&file, bytes).unwrap();
        browser.step("pick", json!(["[aria-label='Add a picture']", file]));
    };
    let wait_uploaded =
        || browser.expect("document.querySelectorAll('.attached [aria-busy=true]').length", 0);

    browser.click("a[href='#start']:visible >> nth=0");
    browser.step("drop", "api/pictures");
    pick("photo.heic", b"\0\0\0\x18ftypheic");
    browser.see(".notice.failed:has-text('photo.heic')");
    browser.step("evaluate", format!("{GIVE_PHOTO}('paste')"));
    browser.see(".attached img");
    pick("red.png", PICTURE);
    browser.expect(&sizes(".attached"), json!([[1500, 2000], [8, 8]]));
    browser.step("reload", ());
    browser.expect(&sizes(".attached"), json!([[1500, 2000], [8, 8]]));
    type_in(&browser, "#start-task", "Be busy");
    type_in(&browser, "#start-folder", "project");
    browser.see("#start-worktree:disabled");
    browser.click("#start-button");
    browser.see(".notice.failed:has-text('on its way')");
    browser.step("mend", ());
    wait_uploaded();
    browser.click("[aria-label='Remove picture 2']");
    browser.click("#start-button");
    browser.expect(&sizes(".message.user"), json!([[1500, 2000]]));
    wait_until("the model's turn", || sandbox.model().request_for("Be busy").is_some());
    let asked = sandbox.model().request_for("Be busy");
    assert_eq!(asked.unwrap().body.to_string().matches("\"media_type\":\"image/jpeg\"").count(), 1);

    wait_row(&sandbox, "be-busy", "its turn", |row| row["status"] == "working");
    browser.step("evaluate", format!("{GIVE_PHOTO}('drop')"));
    browser.see(".attached img");
    wait_uploaded();
    type_in(&browser, "#reply", "/clear");
    browser.step("press", "Control+Enter");
    browser.see(".notice.failed:has-text('takes no picture')");
    browser.step("press", "Control+a");
    browser.step("press", "Backspace");
    browser.step("press", "Control+Enter");
    browser.step("gone", ".attached");
    browser.step("reload", ());
    browser.expect(&sizes(".message.user"), json!([[1500, 2000], [1500, 2000]]));
    inspect(&browser);
    photograph(&browser, "pending-pictures");
    gate.open();
    wait_row(&sandbox, "be-busy", "the queued picture", |row| row["request"] == "[Image]");
    browser.expect(&sizes(".message.user"), json!([[1500, 2000], [1500, 2000]]));
    browser
        .expect("/Image|images\\//.test(document.querySelector('.chat .scroll').innerText)", false);
    browser.click(".message.user .thumbnail >> nth=0");
    browser.expect(&sizes("dialog"), json!([[1500, 2000]]));
    browser.assert_no_problems();
}
