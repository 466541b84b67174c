//! Whatever is in an agent's files, no role crashes and no live row leaves.

use std::fs;

use holdfast_testkit::{Pty, Role, Running, Sandbox, StandIn, Terminal, Tmux, Value, json, run};

use crate::support::{agent_in, assert_never_removed, mentions, text, wait_for_a_fresh_look};

const GIB: u64 = 1 << 30;
const HUGE_LINE_BYTES: usize = 20 << 20;
/// Far above what a watcher needs, and far below what reading the huge transcript whole would take.
const MEMORY_LIMIT_BYTES: u64 = GIB / 4;

/// A working agent that the service is watching.
struct Watched<'a> {
    sandbox: &'a Sandbox,
    agent: StandIn,
    row: Value,
    roles: Vec<Role>,
    events: Running,
}

impl<'a> Watched<'a> {
    #[track_caller]
    fn new(sandbox: &'a Sandbox, agent: StandIn) -> Self {
        let holdfast = sandbox.holdfast();
        agent.prompt("The first request");
        let roles = holdfast.start();
        let row = holdfast.wait_row(agent.process, "work on the first request", |row| {
            row["status"] == "working" && row["request"] == "The first request"
        });
        Self { sandbox, agent, row, roles, events: holdfast.events() }
    }

    #[track_caller]
    fn in_tmux(sandbox: &'a Sandbox) -> Self {
        Self::new(sandbox, agent_in(sandbox, "api"))
    }

    #[track_caller]
    fn wait_request(&self, what: &str, holds: impl Fn(&str) -> bool) -> Value {
        self.sandbox
            .holdfast()
            .wait_row(self.agent.process, what, |row| row["request"].as_str().is_some_and(&holds))
    }

    /// The same row follows a new turn, in the same processes, and has never left.
    #[track_caller]
    fn assert_unharmed(&self) {
        let holdfast = self.sandbox.holdfast();
        self.agent.prompt("The last request");
        self.agent.finish("Done.");
        let row = holdfast.wait_row(self.agent.process, "the last turn's end", |row| {
            row["status"] == "idle" && row["request"] == "The last request"
        });
        assert_eq!(row["id"], self.row["id"]);
        assert_never_removed(&self.events, &row);
        assert_eq!(holdfast.roles(), self.roles);
        let peak = holdfast.role("watcher").process.peak_memory_bytes();
        assert!(peak < MEMORY_LIMIT_BYTES, "the watcher took {peak} bytes");
    }
}

#[test]
fn a_torn_registry_file_removes_nothing() {
    let sandbox = Sandbox::new();
    // Outside tmux, the file is all that tells of the agent.
    let watched =
        [Watched::in_tmux(&sandbox), Watched::new(&sandbox, StandIn::start(&Pty::open(&sandbox)))];
    let whole = watched[0].agent.registry_entry("busy").to_string();
    for torn in [&whole.as_bytes()[..whole.len() / 2], b"", b"{\"pid\":\"\xff\xfe\"}"] {
        watched.iter().for_each(|watched| fs::write(&watched.agent.registry_file, torn).unwrap());
        wait_for_a_fresh_look(&sandbox);
        let board = sandbox.holdfast().board();
        for Watched { agent, .. } in &watched {
            let row =
                board.row(agent.process).unwrap_or_else(|| panic!("a row is gone: {board:#}"));
            assert!(row["status"] == "working" || row["status"] == "unknown", "{row:#}");
        }
    }
    watched.iter().for_each(Watched::assert_unharmed);
}

#[test]
fn a_registry_file_of_an_earlier_process_proves_nothing() {
    let sandbox = Sandbox::new();
    let watched = Watched::in_tmux(&sandbox);
    let dead = agent_in(&sandbox, "dead");
    dead.process.kill();
    // The same pid, as after reuse, in a process that started later.
    let successor = Tmux::new(&sandbox).session("reused").launch("sleep 600");
    let mut entry = dead.registry_entry("waiting");
    entry["pid"] = successor.pid.into();
    entry["procStart"] = (successor.start - 1).to_string().into();
    fs::write(
        dead.registry_file.with_file_name(format!("{}.json", successor.pid)),
        entry.to_string(),
    )
    .unwrap();

    wait_for_a_fresh_look(&sandbox);
    let board = sandbox.holdfast().board();
    assert_eq!(board.sessions(), std::slice::from_ref(&watched.row));
    watched.assert_unharmed();
}

#[test]
fn junk_in_the_registry_folder_is_passed_over() {
    let sandbox = Sandbox::new();
    let watched = Watched::in_tmux(&sandbox);
    let beside = |name: &str| watched.agent.registry_file.with_file_name(name);
    // These pids are past the largest that Linux gives out.
    fs::create_dir(beside("5000001.json")).unwrap();
    run(sandbox.command("mkfifo").arg(beside("5000002.json"))).exits(0);
    fs::File::create(beside("5000003.json")).unwrap().set_len(GIB).unwrap();
    fs::write(beside("5000004.json"), "[".repeat(100_000)).unwrap();
    fs::write(
        beside("5000005.json"),
        json!({ "pid": -1, "procStart": 7, "status": [] }).to_string(),
    )
    .unwrap();

    wait_for_a_fresh_look(&sandbox);
    assert_eq!(sandbox.holdfast().board().sessions().len(), 1);
    watched.assert_unharmed();
}

/// Adds a line of zeros that takes no room on disk.
fn append_a_gigabyte(agent: &StandIn) {
    let transcript = agent.transcript();
    transcript.set_len(transcript.metadata().unwrap().len() + GIB).unwrap();
    agent.append("\n");
}

#[test]
fn a_gigabyte_transcript_is_read_at_first_sight_and_as_it_grows() {
    let sandbox = Sandbox::new();
    let agent = agent_in(&sandbox, "api");
    agent.prompt("An old request");
    append_a_gigabyte(&agent);
    let watched = Watched::new(&sandbox, agent);
    append_a_gigabyte(&watched.agent);
    watched.assert_unharmed();
}

#[test]
fn a_20_mb_line_hides_nothing_around_it() {
    let sandbox = Sandbox::new();
    let agent = agent_in(&sandbox, "api");
    let image = json!({ "type": "image", "source": { "type": "base64", "data": "A".repeat(HUGE_LINE_BYTES) } });
    let result = json!({ "type": "tool_result", "tool_use_id": "toolu_1", "content": [image] });
    let huge =
        agent.line(json!({ "type": "user", "message": { "role": "user", "content": [result] } }));
    agent.prompt("Look at the picture");
    agent.append(&huge);
    sandbox.holdfast().wait_row(agent.process, "the request before it", |row| {
        row["request"] == "Look at the picture"
    });

    let watched = Watched::new(&sandbox, agent);
    watched.agent.append(&huge);
    watched.assert_unharmed();
}

#[test]
fn a_very_long_request_is_shortened() {
    let sandbox = Sandbox::new();
    let watched = Watched::in_tmux(&sandbox);
    let long = "Read this: ".to_owned() + &"é".repeat(200_000);
    watched.agent.prompt(&long);
    let row = watched.wait_request("its beginning", |request| request.starts_with("Read this: éé"));
    assert!(text(&row["request"]).len() < long.len() / 4);
    watched.assert_unharmed();
}

#[test]
fn invalid_utf8_and_rows_of_any_shape_are_passed_over() {
    let sandbox = Sandbox::new();
    let watched = Watched::in_tmux(&sandbox);
    let mut invalid = watched.agent.prompt_line("Caf~ ~~").into_bytes();
    invalid.iter_mut().filter(|byte| **byte == b'~').for_each(|byte| *byte = 0xff);
    watched.agent.append(invalid);
    watched.agent.append(b"\xc3\x28\x00\xfe\n\nnull\n[]\n{\"type\":\"from-the-future\"}\n");
    watched.agent.append("{\"type\":\"user\",\"message\":7}\n{\"type\":\"assistant\",\"message\":{\"content\":[7]}}\n");
    watched.agent.append("{\"message\":".repeat(100_000) + "\n");
    watched.assert_unharmed();
}

#[test]
fn a_torn_last_line_counts_once_it_is_whole() {
    let sandbox = Sandbox::new();
    let watched = Watched::in_tmux(&sandbox);
    let line = watched.agent.prompt_line("Order the café crème");
    let (head, tail) = line.as_bytes().split_at(line.find('é').unwrap() + 1);
    watched.agent.append(head);
    wait_for_a_fresh_look(&sandbox);
    watched.wait_request("the earlier request", |request| request == "The first request");
    watched.agent.append(tail);
    watched.wait_request("the whole request", |request| request == "Order the café crème");
    watched.assert_unharmed();
}

#[test]
fn a_transcript_that_is_cut_replaced_or_deleted_is_read_afresh() {
    let sandbox = Sandbox::new();
    let watched = Watched::in_tmux(&sandbox);
    let (agent, file) = (&watched.agent, &watched.agent.transcript_file);
    fs::write(file, agent.prompt_line("Cut")).unwrap();
    watched.wait_request("the request in the shorter file", |request| request == "Cut");

    // Longer than the old one, so only its being another file shows that the offset is void.
    let other = file.with_extension("new");
    fs::write(&other, agent.prompt_line("Replaced") + &agent.line(json!({ "type": "mode" })))
        .unwrap();
    fs::rename(&other, file).unwrap();
    watched.wait_request("the request in the new file", |request| request == "Replaced");

    fs::remove_file(file).unwrap();
    wait_for_a_fresh_look(&sandbox);
    watched.assert_unharmed();
}

#[test]
fn control_characters_in_a_transcript_never_reach_the_terminal() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    let hostile = "\x1b]0;title\x07\x1b[2J\u{9b}31m\r\x08";
    agent.append(
        agent.line(json!({ "type": "custom-title", "customTitle": format!("Title{hostile}") })),
    );
    agent.prompt(&format!("Request{hostile}"));
    agent.ask_permission(&format!("touch{hostile}"));
    holdfast.wait_row(agent.process, "all three", |row| {
        mentions(&row["title"], "Title")
            && mentions(&row["request"], "Request")
            && mentions(&row["ask"]["text"], "touch")
    });
    for command in [&["ls"][..], &["show", "api"]] {
        let printed = holdfast.run(command).exits(0).stdout;
        assert!(printed.contains("touch"), "{printed:?}");
        assert!(
            !printed.contains(|character: char| character.is_control() && character != '\n'),
            "{printed:?}"
        );
    }
}
