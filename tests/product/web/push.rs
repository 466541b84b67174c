//! Web Push, against a push service on loopback that decrypts with another implementation.

use holdfast_testkit::{
    Browser, Device, Running, Sandbox, StandIn, Value, json, run, system_program, wait_until,
};

use super::Server;
use super::pairing::{code, names, pair_as, request_as};
use crate::support::{agent_in, text};

/// `tests/browser/push_service.js`, whose certificate the sandbox trusts.
struct PushService {
    running: Running,
    url: String,
    keys: Value,
    // The certificate lies outside the sandbox, whose environment must name it.
    _folder: tempfile::TempDir,
}

impl PushService {
    fn start() -> (Sandbox, PushService) {
        let folder = tempfile::tempdir().unwrap();
        let [key, certificate] = ["key", "certificate"].map(|name| folder.path().join(name));
        let sandbox = Sandbox::builder().env("SSL_CERT_FILE", &certificate).build();
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=push \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key -out certificate";
        let mut openssl = sandbox.command(system_program("openssl"));
        run(openssl.args(request.split(' ')).current_dir(&folder)).exits(0);

        let node = system_program("node");
        let mut command = sandbox.command(&node);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/push_service.js"));
        command.args([node.ancestors().nth(2).unwrap().join("browser"), key, certificate]);
        let running = Running::start(&mut command);
        let mut first = running.wait_json_line("its address", |_| true);
        let (url, keys) = (text(&first["url"]).to_owned(), first["keys"].take());
        (sandbox, PushService { running, url, keys, _folder: folder })
    }

    fn subscription(&self, path: &str) -> Value {
        json!({"endpoint": format!("{}/{path}", self.url), "keys": self.keys})
    }

    fn pushes(&self, path: &str) -> Vec<Value> {
        let mut lines = self.running.json_lines();
        lines.retain(|line| line["path"] == format!("/{path}"));
        lines
    }

    /// The titles of all that has come for `path`, once that is at least `count`.
    #[track_caller]
    fn titles(&self, path: &str, count: usize) -> Vec<String> {
        wait_until(&format!("{count} pushes to {path}"), || self.pushes(path).len() >= count);
        self.pushes(path).iter().map(|push| text(&push["message"]["title"]).into()).collect()
    }
}

fn finish_a_turn(sandbox: &Sandbox, agent: &StandIn) {
    agent.prompt("Write the docs");
    sandbox.holdfast().wait_status(agent.process, "working");
    agent.finish("Written.");
    sandbox.holdfast().wait_status(agent.process, "idle");
}

#[test]
fn a_push_reaches_only_the_devices_that_are_paired_subscribed_and_away() {
    let (sandbox, service) = PushService::start();
    let (holdfast, server) = (sandbox.holdfast(), Server::start(&sandbox));
    let [asker, writer, reader] =
        ["asker", "writer", "reader"].map(|name| agent_in(&sandbox, name));
    let post = |token: &str, path: &str, body| {
        request_as(&server, token, &format!("POST /api/push/{path}"), body)
    };
    let state = |token: &str| request_as(&server, token, "GET /api/push", Value::Null).1;
    let subscribe = |path: &str| {
        let paired = pair_as(&server, &code(&sandbox), path.split('?').next().unwrap()).1;
        let token = text(&paired["token"]).to_owned();
        assert_eq!(post(&token, "on", json!({"subscription": service.subscription(path)})).0, 200);
        token
    };
    let [away, looking, off, expired, _, _] =
        ["away", "looking", "off", "expired?status=410", "moved?status=307", "revoked"]
            .map(subscribe);
    let plain = json!({"endpoint": service.url.replace("https", "http"), "keys": service.keys});
    let (status, refusal) = post(&away, "on", json!({"subscription": plain}));
    assert!(status == 400 && text(&refusal["error"]["message"]).contains("https"), "{refusal}");
    assert_eq!(post(&off, "off", json!({})).0, 200);
    holdfast.run(&["web", "devices", "--revoke", "revoked"]).exits(0);
    let show = |visible: bool| post(&looking, "in-view", json!({"page": "1", "visible": visible}));

    show(true);
    asker.prompt("Clean up");
    asker.ask_permission("rm -r <é>");
    let row = holdfast.wait_status(asker.process, "waiting");
    service.titles("away", 1);
    let push = service.pushes("away").remove(0);
    let message = json!({"title": "asker is waiting", "body": "Bash: rm -r <é>", "session": row["id"], "badge": 1});
    assert_eq!(push["message"], message);
    assert_eq!(push["signer"], state(&away)["key"]);
    assert_eq!(push["claims"]["aud"], service.url);
    assert!(text(&push["claims"]["sub"]).starts_with("mailto:"));
    let lifetime = push["claims"]["exp"].as_i64().unwrap() - jiff::Timestamp::now().as_second();
    assert!((3600..24 * 3600).contains(&lifetime), "{lifetime}");
    assert_eq!(
        [&push["headers"]["ttl"], &push["headers"]["content-encoding"]],
        ["43200", "aes128gcm"]
    );

    wait_until("the expired subscription to go", || state(&expired)["endpoint"].is_null());
    let board = holdfast.wait_board("a warning", |board| board.warning("notify").is_some());
    let warning = format!("cannot notify moved: {} answered HTTP 307", service.url);
    assert_eq!(board.warning("notify"), Some(&*warning));
    holdfast.run(&["web", "devices", "--revoke", "moved"]).exits(0);
    holdfast.wait_board("no warning", |board| board.warning("notify").is_none());

    // The device that was looking hears, once it has left, of what it has not read.
    show(true);
    finish_a_turn(&sandbox, &reader);
    service.titles("away", 2);
    assert_eq!(server.request("POST /api/sessions/reader/read", &[], "{}").status, 200);
    assert_eq!(service.titles("looking", 0), [""; 0]);
    show(false);
    assert_eq!(service.titles("looking", 1), ["asker is waiting"]);

    // A new token revokes them all. A browser that has only the shared token pairs as it subscribes.
    let shared = text(&holdfast.json(&["web", "--renew-token"])["token"]).to_owned();
    let subscription = service.subscription("new");
    assert_eq!(post(&shared, "on", json!({"subscription": subscription})).0, 409);
    let turn_on = || post(&shared, "on", json!({"subscription": subscription, "name": "Mac"})).1;
    let paired = turn_on();
    assert_eq!((&turn_on(), &state(text(&paired["token"]))["device"]), (&paired, &json!("Mac")));
    sandbox.configure("[notify]\ndetails = false");
    holdfast.run(&["service", "restart"]).exits(0);
    finish_a_turn(&sandbox, &writer);
    assert_eq!(service.titles("new", 1), ["writer finished"]);
    assert_eq!(
        service.pushes("new")[0]["message"]["body"],
        format!("in {}", text(&row["project"]))
    );

    let paths = ["away", "looking", "expired", "moved", "elsewhere", "off", "revoked"];
    assert_eq!(paths.map(|path| service.pushes(path).len()), [2, 1, 1, 1, 0, 0, 0]);
}

/// Chromium subscribes only through Google, so this stands in for its `PushManager`. Each new
/// subscription has the next endpoint.
const PUSH_MANAGER: &str = r#"if (isSecureContext) {
  PushManager.prototype.getSubscription = async () => localStorage.key64 && {
    endpoint: `${SAMPLE.endpoint}${localStorage.made}`,
    options: { applicationServerKey: Uint8Array.fromBase64(localStorage.key64, { alphabet: "base64url" }).buffer },
    unsubscribe: async () => localStorage.removeItem("key64"),
    toJSON() { return { ...SAMPLE, endpoint: this.endpoint, expirationTime: null }; },
  };
  PushManager.prototype.subscribe = function ({ applicationServerKey }) {
    Object.assign(localStorage, { key64: applicationServerKey, made: Number(localStorage.made ?? 0) + 1 });
    return this.getSubscription();
  };
}"#;
const SHOWN: &str = "navigator.serviceWorker.ready.then((it) => it.getNotifications())\
    .then((all) => all.map(({ title, body }) => [title, body]))";
const TAP: &str = "registration.getNotifications().then(([notification]) => \
    dispatchEvent(new NotificationEvent('notificationclick', { notification })))";
const AS_IPHONE: &str = "delete window.PushManager; \
    Object.defineProperty(navigator, 'userAgent', { value: 'iPhone' }); null";

#[test]
fn one_tap_turns_pushes_on_and_the_worker_shows_one_and_opens_its_session() {
    let (sandbox, service) = PushService::start();
    let server = Server::start_with(&sandbox, &["--port", "0", "--allow-host", "rebound.test"]);
    let asker = agent_in(&sandbox, "asker");
    let browser = Browser::open(&sandbox, Device::Phone, "about:blank");
    let choose = |item: &str| {
        browser.click(".list [aria-label=Menu]");
        browser.click(&format!(".item:has-text('{item}')"));
    };
    browser.step(
        "atEachLoad",
        PUSH_MANAGER.replace("SAMPLE", &format!("({})", service.subscription("page"))),
    );
    browser.step("grant", "notifications");
    browser.step("goto", &*server.url);
    browser.see(".row");
    choose("Turn on notifications");
    browser.see(".notice:has-text('now paired as')");
    assert_eq!(names(&sandbox).len(), 1);
    let token = browser.step("evaluate", "localStorage.token");
    let endpoint =
        || request_as(&server, text(&token), "GET /api/push", Value::Null).1["endpoint"].take();
    assert_eq!(endpoint(), service.subscription("page1")["endpoint"]);

    // The page replaces a subscription that the service has dropped.
    request_as(&server, text(&token), "POST /api/push/off", json!({}));
    browser.step("reload", ());
    wait_until("a new subscription", || endpoint() == service.subscription("page2")["endpoint"]);

    // A second device shows when the page's own push would have come.
    let witness = json!({"subscription": service.subscription("witness"), "name": "Witness"});
    server.reply("POST /api/push/on", witness);
    asker.prompt("Clean up");
    asker.ask_permission("<b>ls</b>");
    service.titles("witness", 1);
    assert_eq!(service.titles("page2", 0), [""; 0]);
    let set_hidden = |hidden: bool| {
        let define = format!(
            "Object.defineProperty(document, 'hidden', {{ value: {hidden}, configurable: true }})"
        );
        browser.step("evaluate", format!("{define}.dispatchEvent(new Event('visibilitychange'))"));
    };
    set_hidden(true);
    assert_eq!(service.titles("page2", 1), ["asker is waiting"]);

    let message = service.pushes("page2")[0]["message"].take();
    browser
        .step("inWorker", "navigator.setAppBadge = async (count) => { self.badge = count; }; null");
    browser.step("push", message.clone());
    // The badge is set last. Chromium may lose a notification that is listed while it is being shown.
    wait_until("the badge", || browser.step("inWorker", "self.badge") == 1);
    browser.expect(SHOWN, json!([["asker is waiting", "Bash: <b>ls</b>"]]));
    browser.step("inWorker", TAP);
    browser.expect("location.hash", format!("#session={}", text(&message["session"])));
    browser.expect(SHOWN, json!([]));

    set_hidden(false);
    browser.step("back", ());
    choose("Turn off notifications");
    browser.see(".notice:has-text('Notifications are off')");
    assert_eq!(endpoint(), Value::Null);

    browser.step(
        "evaluate",
        "Object.defineProperty(Notification, 'permission', { value: 'denied' }); null",
    );
    choose("blocked in this browser");
    browser.step("press", "Escape");
    browser.step("evaluate", AS_IPHONE);
    choose("Home Screen first");
    browser.see("dialog:has-text('Add to Home Screen')");
    browser.step("goto", server.url.replace("127.0.0.1", "rebound.test"));
    choose("need an HTTPS address");
    browser.assert_no_problems();
}
