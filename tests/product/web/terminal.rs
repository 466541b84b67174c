//! The live terminal: its stream, its keys, and its screen in the page.

use std::io::{BufRead, BufReader, Lines};
use std::net::TcpStream;

use holdfast_testkit::{
    Browser, Device, Sandbox, Signal, Sshd, Terminal, Tmux, Value, json, wait_for, wait_until,
};

use super::{Server, pairing};
use crate::support::text;

/// Asks for application cursor keys and marked pastes, and keeps every byte in the file `$0`.
const RECORDER: &str = r#"stty raw -echo; printf '\033[?1h\033[?2004h\033[31m<b>red</b>\033[m 日本|\r\n┌─────────────┐|\r\nready'; exec cat >"$0""#;

/// One stream, and the last frame that it gave.
struct Watch {
    lines: Lines<BufReader<TcpStream>>,
    first: Value,
    last: Value,
}

impl Watch {
    fn open(server: &Server, session: &str, headers: &[(&str, &str)]) -> Watch {
        let stream = server.connect(&format!("GET /api/sessions/{session}/terminal"), headers, "");
        let lines = BufReader::new(stream).lines();
        let mut watch = Watch { lines, first: Value::Null, last: Value::Null };
        watch.first = watch.next().expect("a first frame");
        watch
    }

    fn next(&mut self) -> Option<Value> {
        let mut lines = self.lines.by_ref().map(|line| line.expect("the stream is not silent"));
        self.last = lines.find_map(|line| line.strip_prefix("data: ")?.parse().ok())?;
        Some(self.last.clone())
    }

    /// Sends strokes that were made when the last frame came.
    fn send(&self, server: &Server, number: u64, strokes: Value) -> Value {
        let (program, at) = (&self.first["program"]["id"], &self.last["at"]);
        let request = format!("POST /api/terminals/{}/keys", text(&self.first["stream"]));
        let keys = json!({"number": number, "program": program, "at": at, "strokes": strokes});
        server.reply(&request, keys)
    }
}

#[track_caller]
fn wait_typed(sandbox: &Sandbox, file: &str, wanted: &str) {
    let typed = || std::fs::read_to_string(sandbox.project().join(file)).unwrap_or_default();
    let wanted = format!("{wanted:?}");
    wait_for(&wanted, || format!("{:?}", typed()), |typed| *typed == wanted);
}

#[test]
fn keys_go_in_once_in_order_and_never_late_and_a_revoked_stream_ends() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    holdfast.hold("api", &["bash", "-c", RECORDER, "typed"]).wait_output("ready");
    let server = Server::start(&sandbox);
    let (_, phone) = pairing::pair_as(&server, &pairing::code(&sandbox), "phone");
    let bearer = format!("Bearer {}", text(&phone["token"]));
    let mut revoked = Watch::open(&server, "api", &[("Authorization", &bearer)]);
    holdfast.run(&["web", "devices", "--revoke", "phone"]).exits(0);

    let mut watch = Watch::open(&server, "api", &[]);
    assert_eq!(watch.first["rows"]["0"][0], json!({"text": "<b>red</b>", "fg": 1}));
    let say = |watch: &Watch, number, words: &str| {
        let reply = watch.send(&server, number, json!([{"text": words}]));
        format!("{} {}", reply["typed"], reply["reason"].as_str().unwrap_or_default())
    };
    assert_eq!(say(&watch, 1, "a"), "1 ");
    assert_eq!(say(&watch, 1, "a"), "1 ");
    assert_eq!(say(&watch, 3, "early"), "0 The keys came out of order");
    watch.send(&server, 2, json!([]));
    assert_eq!(say(&watch, 2, "given up"), "0 The keys never arrived");

    // The publisher is held up until the key's time has passed.
    let publisher = holdfast.role("publisher").process;
    publisher.signal(Signal::STOP);
    assert_eq!(say(&watch, 3, "late"), "0 The keys were held up on their way");
    publisher.signal(Signal::CONT);
    assert_eq!(say(&watch, 4, "old"), "0 The keys were held up on their way");

    watch = Watch::open(&server, "api", &[]);
    assert_eq!(say(&watch, 1, "b"), "1 ");
    watch.first["program"]["id"] = json!("another");
    assert_eq!(say(&watch, 2, "astray"), "0 Another program has taken the terminal");
    wait_typed(&sandbox, "typed", "ab");
    wait_until("the end of the revoked stream", || revoked.next().is_none());

    let _five_more = [(); 5].map(|()| Watch::open(&server, "api", &[]));
    assert_eq!(server.refusal("GET /api/sessions/api/terminal", json!({})), "503 unavailable");
}

#[test]
fn a_session_on_another_machine_is_watched_and_typed_into() {
    let remote = Sandbox::new();
    remote.holdfast().hold_shell("api");
    let sshd = Sshd::start(&remote);
    let local = sshd.caller();
    local.holdfast().wait_board("its row", |board| board.named("devbox:api").is_some());
    let server = Server::start(&local);
    let mut watch = Watch::open(&server, "devbox:api", &[]);
    let strokes = json!([{"text": "echo \"far  $((6 * 7))\""}, {"key": "Enter"}]);
    assert_eq!(watch.send(&server, 1, strokes)["typed"], 2);
    wait_until("the output", || watch.next().unwrap()["rows"].to_string().contains("far  42"));
}

/// Edits the field as a phone's keyboard does: it composes a word, corrects it, and names no key.
const PHONE_KEYBOARD: &str = r#"(() => {
    const field = document.getElementById('terminal-input');
    const start = field.value;
    const edit = (value, isComposing) => {
        field.value = value;
        field.dispatchEvent(new InputEvent('input', { isComposing }));
    };
    edit(`${start}ni`, true);
    edit(`${start}你`, true);
    field.dispatchEvent(new CompositionEvent('compositionend'));
    edit(`${start}你teh`, false);
    edit(`${start}你the 😀`, false);
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', 'one\ntwo\x1b[201~');
    field.dispatchEvent(new ClipboardEvent('paste', { clipboardData, cancelable: true }));
})()"#;
/// How far apart the bars are that end the first two rows, in cells.
const BARS_APART: &str = "(() => {
    const [wide, lines] = [...document.querySelectorAll('#terminal-view .rows > div')].slice(0, 2).map((row) => {
        const range = new Range();
        range.selectNodeContents(row.lastChild);
        return range.getBoundingClientRect().right;
    });
    return Math.round(Math.abs(lines - wide) / document.querySelector('#terminal-view .cursor').getBoundingClientRect().width);
})()";
const TYPE: &str = ".terminal-bar button:text-is('Type'):not([aria-disabled=true])";

fn show(browser: &Browser, id: &str) {
    browser.step("evaluate", format!("location.hash = '#session={id}&view=terminal'"));
    browser.see("#terminal-view :text('ready')");
    browser.see(".terminal-bar :text('Watching only')");
}

/// Types every sort of thing into the recorder, and gives the bytes that it has had.
fn type_everything(sandbox: &Sandbox, browser: &Browser, file: &str) -> &'static str {
    browser.see("#terminal-view :text('<b>red</b>')");
    browser.expect("document.querySelectorAll('#terminal-view b').length", 0);
    browser.expect(BARS_APART, 0);
    browser.click(TYPE);
    browser.step("type", "-é; x");
    browser.step("press", "ArrowUp");
    browser.step("evaluate", PHONE_KEYBOARD);
    for key in ["Esc", "⇧Tab", "Ctrl-C", "Enter", "Ctrl"] {
        browser.click(&format!(".terminal-keys button:text-is('{key}')"));
    }
    browser.step("type", "uu");
    let typed = "-é; x\x1bOA你teh\x7f\x7fhe 😀\x1b[200~one\rtwo[201~\x1b[201~\x1b\x1b[Z\x03\r\x15u";
    wait_typed(sandbox, file, typed);
    typed
}

#[test]
fn a_phone_watches_and_types_into_held_and_tmux_panes_without_resizing_them() {
    let sandbox = Sandbox::new();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let held = holdfast.hold("api", &["bash", "-c", RECORDER, "held"]);
    let held_size = || sandbox.shell(".", &format!("stty size </proc/{}/fd/0", held.process.pid));
    let size = held_size();
    let pane = tmux.session("wide");
    pane.resize(200, 50);
    let agent = holdfast_testkit::StandIn::start(&pane);
    let row = holdfast.wait_status(agent.process, "idle");
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);
    browser.see(".row");

    show(&browser, &held.id);
    let typed = type_everything(&sandbox, &browser, "held");
    super::page::inspect(&browser);
    let set_hidden = |is_hidden: bool| {
        let hide = format!("{{ value: {is_hidden}, configurable: true }}");
        let tell = "document.dispatchEvent(new Event('visibilitychange'))";
        browser
            .step("evaluate", format!("Object.defineProperty(document, 'hidden', {hide}); {tell}"));
    };
    set_hidden(true);
    // All the places for this token's streams are free, so the page holds none.
    let streams = || [(); 6].map(|()| server.connect("GET /api/sessions/api/terminal", &[], ""));
    let is_open = |stream: &TcpStream| {
        BufReader::new(stream).lines().next().is_some_and(|line| line.unwrap().contains("200"))
    };
    wait_until("the page to close its stream", || streams().iter().all(is_open));
    set_hidden(false);
    browser.see(".terminal-bar :text('Watching only')");

    browser.click(TYPE);
    holdfast.kill_and_recover("publisher");
    browser.see(".terminal-loss");
    browser.step("type", "lost");
    browser.see(".terminal-loss :text('Not typed: lost')");
    browser.click(TYPE);
    browser.step("type", "!");
    wait_typed(&sandbox, "held", &format!("{typed}!"));
    assert_eq!(held_size(), size);
    holdfast.run(&["kill", "api"]).exits(0);
    browser.see(".terminal :text('has ended, so it has no terminal')");

    // The stand-in keeps the pane on the board while the recorder is in front of it.
    agent.process.signal(Signal::STOP);
    pane.wait_text("Stopped");
    pane.enter(&format!("clear; bash -c {} tmux", holdfast_testkit::quoted(RECORDER)));
    show(&browser, text(&row["id"]));
    let typed = type_everything(&sandbox, &browser, "tmux");
    let overflow =
        "((view) => view.scrollWidth > view.clientWidth)(document.getElementById('terminal-view'))";
    browser.expect(overflow, true);
    browser.click(".terminal-bar button:text-is('Fit')");
    browser.expect(overflow, false);

    tmux.run(&["copy-mode", "-t", pane.id()]);
    browser.see(".terminal-loss :text('copy mode')");
    browser.click("button:text-is('Leave copy mode')");
    browser.click(TYPE);
    browser.step("type", "!");
    wait_typed(&sandbox, "tmux", &format!("{typed}!"));
    let is_recorder = |one: &holdfast_testkit::Process| one.command_line().trim() == "cat";
    sandbox.processes().into_iter().find(is_recorder).expect("the recorder").kill();
    browser.see(".terminal-loss :text('Another program (bash) has taken the terminal')");
    assert_eq!(pane.format("#{pane_width}x#{pane_height}"), "200x50");
    browser.assert_no_problems();
}
