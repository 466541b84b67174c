//! Rounds of review, from the command line and from the terminal board.

use holdfast_testkit::steps::{self, Victim};
use holdfast_testkit::{
    Key, Sandbox, Terminal, Tmux, Turn, Value, Worker, claude_binary, holdfast_binary, json,
    quoted, wait_for,
};

use crate::support::{has_replied, mentions, text};
use crate::toy::{commit_first, wait_row};

/// The comments, as `app.txt:2 draft`.
fn comments(sandbox: &Sandbox, name: &str) -> String {
    let all = sandbox.holdfast().json(&["review", name])["comments"].take();
    let one = |it: &Value| format!("{}:{} {}", text(&it["path"]), it["line"], text(&it["state"]));
    all.as_array().unwrap().iter().map(one).collect::<Vec<_>>().join(", ")
}

#[test]
fn comments_follow_their_lines_and_are_sent_once_whatever_is_killed() {
    let sandbox = steps::sandbox().build();
    commit_first(&sandbox);
    let (holdfast, worker) = (sandbox.holdfast(), Worker::start(&sandbox, "api"));
    let review = |words: &[&str]| holdfast.run(&[&["review", "api"], words].concat());
    let unreviewed = || holdfast.run(&["diff", "api", "--unreviewed"]).exits(0).stdout;
    worker.turn("seq 100 130 >new.txt");
    wait_row(&sandbox, "api", "the unread mark", |row| row["unread"] == true);
    assert_eq!(unreviewed(), holdfast.run(&["diff", "api"]).stdout, "there has been no review");
    wait_row(&sandbox, "api", "it to be read", |row| row["unread"] == false);

    review(&["--comment", "new.txt:99", "Hm"]).exits(2).complains("has no line 99; it has 31");
    review(&["--comment", "new.txt", "Hm"]).exits(2).complains("is not PATH:LINE");
    review(&["--comment", "../.gitconfig:1", "Hm"]).exits(4).complains("has no file");
    review(&["--comment", "new.txt:1", " "]).exits(2).complains("a comment has 1 to");
    for (place, words) in
        [("new.txt:3", "Mistaken"), ("./new.txt:5", "-1 here"), ("new.txt:20", "Why?")]
    {
        review(&["--comment", place, words]).exits(0);
    }
    review(&["--delete", "1"]).exits(0);
    review(&["--delete", "1"]).exits(4);
    sandbox.shell(sandbox.project(), "sed -i '1i top' new.txt");
    assert_eq!(comments(&sandbox, "api"), "new.txt:6 draft, new.txt:21 draft");

    // The prompt stays in the queue while the agent works.
    worker.begin("Think");
    for step in ["review-named", "review-queued"] {
        steps::kill_at(&sandbox, step, Victim::Watcher, || {
            holdfast.spawn(&["review", "api", "--send"])
        })
        .finish();
        holdfast.wait_status(worker.agent.process, "working");
    }
    assert!(review(&["--send"]).exits(0).stdout.contains("no draft comments"));
    let queue = holdfast.json(&["queue", "ls"])["queue"].take();
    assert!(
        mentions(&queue[0]["text"], "new.txt:6\n> 104\n-1 here") && queue[1].is_null(),
        "{queue}"
    );
    holdfast.run(&["queue", "cancel", text(&queue[0]["id"])]).exits(0);
    assert_eq!(unreviewed(), "");

    sandbox.shell(sandbox.project(), "sed -i '1d; s/104/fixed/' new.txt; mv new.txt moved.txt");
    worker.end();
    assert_eq!(comments(&sandbox, "api"), "moved.txt:5 changed, moved.txt:20 sent");
    let git = holdfast.json(&["diff", "api", "--unreviewed"])["git"].take();
    assert_eq!(json!([git["files"], git["insertions"], git["deletions"]]), json!([1, 1, 2]));
    review(&["--done"]).exits(0);
    assert_eq!(unreviewed(), "");
}

#[test]
fn three_rounds_on_the_terminal_board_each_show_only_what_is_new() {
    let sandbox = Sandbox::new();
    commit_first(&sandbox);
    sandbox.install("claude", claude_binary());
    let holdfast = sandbox.holdfast();
    let script = |prompt: &str, command: &str, reply: &str| {
        sandbox.model().on(prompt, [Turn::bash(command, "Edit it"), Turn::say(reply)]);
    };
    let wait_reply = |reply: &str| wait_row(&sandbox, "api", reply, |row| has_replied(row, reply));
    script("Write it", "seq -f 'value_%g = 1' 64 >lib.py", "Written.");
    script("Make this two", "sed -i '/value_5 /s/1$/2/' lib.py", "Changed one.");
    script("You missed it", "sed -i '/value_40 /d' lib.py; echo 'extra = 3' >more.py", "Removed.");
    let start = ["start", "--worktree", "--name", "api", "--in", "tmux", "Write it"];
    holdfast.run(&[&start[..], &["--", "--allowedTools", "Bash"]].concat()).exits(0);
    wait_reply("Written.");

    let pane = Tmux::new(&sandbox).session("board");
    pane.resize(80, 24);
    let keys =
        |keys: &str| drop(Tmux::new(&sandbox).run(&["send-keys", "-t", pane.id(), "-l", keys]));
    let open = |expected: &str| {
        let board = pane.launch(&quoted(holdfast_binary()));
        pane.wait_text("1/1");
        keys("D");
        (board, pane.wait_text(expected))
    };
    let restart = |board: holdfast_testkit::Process| {
        keys("q");
        board.wait_ended();
        holdfast.run(&["service", "restart"]).exits(0);
        wait_row(&sandbox, "api", "its link", |row| {
            row["control"] == "native" && row["stale"] == false
        });
    };
    let comment = |line: &str, words: &str| {
        keys(&format!("/{line}\r\r"));
        pane.wait_text("Comment on lib.py");
        keys(&format!("{words}\r"));
        pane.wait_text(&format!("❯ {words} (draft)"));
    };
    let send = |reply: &str| {
        keys("S");
        pane.wait_text("Comments for api");
        pane.press(Key::Enter);
        wait_reply(reply)
    };

    let (board, _) = open("lib.py  +64 −0");
    keys("/value_5 \r\rMake this");
    pane.wait_text("> Make this");
    pane.press(Key::Escape);
    pane.wait_text("n next");
    comment("value_40 ", "Drop this");
    keys("S");
    pane.wait_text("the half-written comment on lib.py:5 is not in this prompt");
    keys("\nBe brief");
    pane.wait_text("Be brief");
    pane.press(Key::Escape);
    pane.wait_text("n next");
    keys("/value_5 \r\r two\r");
    pane.wait_text("❯ Make this two (draft)");
    keys("S");
    assert!(!pane.wait_text("Be brief").contains("half-written"));
    pane.press(Key::Escape);
    pane.wait_text("n next");
    restart(board);
    let (board, _) = open("❯ Make this two (draft)");
    assert!(mentions(&send("Changed one.")["request"], "lib.py:40\n> value_40 = 1\nDrop this"));
    pane.wait_text("+value_5 = 2");
    restart(board);

    let (board, screen) = open("new since the last review · 1 file +1 −1");
    for part in
        ["❯ Make this two (sent, line changed)", "lib.py:40", "❯ Drop this (sent, line unchanged)"]
    {
        assert!(screen.contains(part) && !screen.contains("value_20"), "{part}:\n{screen}");
    }
    keys("/Drop this\r\r");
    pane.wait_text("Comment on lib.py:40");
    keys("You missed it\r");
    pane.wait_text("❯ You missed it (draft)");
    send("Removed.");
    restart(board);

    let (_, screen) = open("new since the last review · 2 files +1 −1");
    assert!(!screen.contains("+value_5 = 2"), "{screen}");
    assert_eq!(comments(&sandbox, "api"), "lib.py:40 changed, lib.py:5 changed, lib.py:40 changed");
    keys("?");
    pane.wait_text("Keys in a diff");
    keys("?w");
    pane.wait_text("turn 3 · 2 files");
    keys("<");
    pane.wait_text("turn 2 · 1 file");
    keys("w");
    pane.wait_text("lib.py  +63 −0");
    // From a file's name, the box opens on its first line.
    keys("jc");
    pane.wait_text("Comment on lib.py:1");
    pane.press(Key::Escape);
    holdfast_testkit::wait_until("the box to close", || !pane.screen().contains("Comment on"));
    let worktree = sandbox.home().join("project.worktrees/api");
    sandbox.shell(&worktree, "echo late >unseen.txt");
    pane.wait_text("Files have changed since");
    keys("V");
    let screen = pane.wait_text("new since the last review · 1 file +1 −0");
    assert!(screen.contains("unseen.txt"), "only what was shown counts as reviewed:\n{screen}");

    keys("T");
    pane.wait_text("❯ 3. 2 files");
    keys("kU");
    pane.wait_text("This takes back turns 2 to 3 of api: lib.py, more.py");
    keys("y");
    wait_for(
        "the undo",
        || sandbox.shell(&worktree, "ls; grep -c '= 1' lib.py"),
        |it| it == "app.txt\nlib.py\nunseen.txt\n64",
    );
}
