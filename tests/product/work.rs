//! Tasks from start to finish, with real agents.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Agent, Key, Sandbox, Terminal, Tmux, Turn, Value, claude_binary, holdfast_binary, json, quoted,
    run, wait_for,
};

use crate::support::{has_replied, mentions, text};
use crate::toy::{self, wait_row, warning};

fn write(path: String, content: &str) -> Turn {
    Turn::call("Write", json!({ "file_path": path, "content": content }))
}

#[test]
fn three_tasks_are_started_at_once_warned_of_a_conflict_reviewed_and_finished() {
    let sandbox = Sandbox::new();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    toy::commit_first(&sandbox);
    sandbox.install("claude", claude_binary());
    let edits =
        [("Fix one", "2s/.*/one/"), ("Fix two", "2s/.*/two/"), ("Fix three", "19s/.*/three/")];
    let starts = edits.map(|(prompt, edit)| {
        sandbox.model().on(
            prompt,
            [Turn::bash(&format!("sed -i '{edit}' app.txt"), "Edit it"), Turn::say("Edited.")],
        );
        holdfast.spawn(&[
            "start",
            "--worktree",
            "--in",
            "tmux",
            "--json",
            prompt,
            "--",
            "--allowedTools",
            "Bash",
        ])
    });
    let started = starts.map(|start| start.finish().exits(0).json());
    assert_eq!(
        (text(&started[1]["branch"]), &started[1]["cwd"]),
        ("fix-two", &json!(sandbox.home().join("project.worktrees/fix-two")))
    );

    let rows = ["fix-one", "fix-two", "fix-three"].map(|name| {
        wait_row(&sandbox, name, "its edit", |row| {
            has_replied(row, "Edited.") && row["git"]["files"] == 1
        })
    });
    let git = &rows[2]["git"];
    assert_eq!(
        json!([
            git["branch"],
            git["base"],
            git["worktree"],
            git["ahead"],
            git["insertions"],
            git["deletions"]
        ]),
        json!(["fix-three", "main", true, 0, 1, 1])
    );
    for (name, other) in [("fix-one", "fix-two"), ("fix-two", "fix-one")] {
        wait_row(&sandbox, name, "the warning", |row| {
            warning(row, "will_conflict").ends_with(&format!("{other} in app.txt"))
        });
    }
    assert_eq!(
        wait_row(&sandbox, "fix-three", "it", |_| true)["warnings"],
        json!([]),
        "two edits to one file are no conflict"
    );
    assert_eq!(sandbox.shell(text(&started[0]["cwd"]), "git status --porcelain"), " M app.txt");

    let board = Tmux::new(&sandbox).session("board");
    board.launch(&quoted(holdfast_binary()));
    let type_in =
        |keys: &str| drop(Tmux::new(&sandbox).run(&["send-keys", "-t", board.id(), "-l", keys]));
    board.wait_text("+1 −1");
    type_in("/fix-two\t");
    board.wait_text("1 of 3");
    board.press(Key::Char('D'));
    board.wait_text("+two");
    type_in("\tjjjj\r");
    board.wait_text("Comment on app.txt:2");
    type_in("Take this back\r");
    board.wait_text("❯ Take this back");
    sandbox.model().on(
        "Take this back",
        [Turn::bash("git checkout app.txt", "Undo it"), Turn::say("Undone.")],
    );
    board.press(Key::Char('S'));
    board.wait_text("Comments for fix-two");
    board.press(Key::Enter);
    let row = wait_row(&sandbox, "fix-two", "the answer", |row| {
        has_replied(row, "Undone.") && row["git"]["files"] == 0
    });
    assert!(mentions(&row["request"], "app.txt:2\n> two\nTake this back"), "{row}");
    wait_row(&sandbox, "fix-one", "no warning", |row| row["warnings"] == json!([]));

    board.press(Key::Char('F'));
    board.wait_text("y finish it");
    board.press(Key::Char('y'));
    board.wait_text("ended fix-two");
    for (task, merge) in [
        (&started[0], "git merge -q fix-one"),
        (&started[2], "git merge -q --squash fix-three; git commit -qm Squashed"),
    ] {
        sandbox.shell(text(&task["cwd"]), "git commit -qam Edit");
        wait_row(&sandbox, text(&task["name"]), "its commit", |row| row["git"]["ahead"] == 1);
        holdfast
            .run(&["finish", text(&task["name"])])
            .exits(5)
            .complains("commits that no other branch has");
        sandbox.shell(&main, merge);
        holdfast.run(&["finish", text(&task["name"])]).exits(0);
    }
    assert_eq!(
        sandbox.shell(&main, "git branch; git worktree list | wc -l; ls .."),
        "* main\n1\nproject"
    );
    assert_eq!(holdfast.board().sessions(), [] as [Value; 0]);

    let conversation = text(&rows[0]["identity"]["conversation"]);
    holdfast.run(&["resume", conversation, "-d"]).exits(1).complains("--worktree");
    holdfast.run(&["resume", conversation, "-d", "--worktree"]).exits(0);
    wait_row(&sandbox, "fix-one", "its conversation", |row| {
        row["reply"] == "Edited." && row["git"]["branch"] == "fix-one"
    });
}

#[test]
fn two_agents_that_edit_one_checkout_are_warned_while_one_works() {
    let sandbox = Sandbox::new();
    toy::commit_first(&sandbox);
    sandbox.install("claude", claude_binary());
    let gate = holdfast_testkit::Gate::default();
    for (name, last) in [("one", Turn::say("Done.")), ("two", Turn::say("Done.").held_by(&gate))] {
        let prompt = format!("Write file {name}");
        sandbox.model().on(
            &prompt,
            [write(format!("{}/{name}.txt", sandbox.project().display()), "text"), last],
        );
        sandbox
            .holdfast()
            .run(&["start", "--name", name, &prompt, "--", "--allowedTools", "Write"])
            .exits(0);
    }
    wait_row(&sandbox, "one", "the warning", |row| {
        warning(row, "shared_checkout").contains("as two;")
    });
    let notes = sandbox.holdfast().run(&["ls"]).exits(0).stderr;
    assert!(notes.lines().any(|it| it.contains("one: ") && it.contains("as two;")), "{notes}");
    gate.open();
    for name in ["one", "two"] {
        wait_row(&sandbox, name, "no warning", |row| {
            row["warnings"] == json!([]) && row["git"]["files"] == 2
        });
    }
}

#[test]
fn a_trust_dialog_is_left_to_the_user_and_the_prompt_waits() {
    let sandbox = Sandbox::new();
    let (holdfast, folder) = (sandbox.holdfast(), sandbox.root().join("elsewhere"));
    std::fs::create_dir(&folder).unwrap();
    sandbox.install("claude", claude_binary());
    sandbox.model().on("Say hello", [Turn::say("Hello.")]);
    toy::try_start(&sandbox, &folder, &["--name", "api", "Say hello"]).exits(0);
    wait_row(&sandbox, "api", "the dialog", |row| row["status"] == "waiting" && row["queued"] == 1);
    holdfast.kill_and_recover("watcher");
    let row = wait_row(&sandbox, "api", "its options", |row| {
        row["stale"] == false && row["ask"]["options"][1].is_object()
    });
    holdfast.run(&["answer", "api", "yes", "--ask", text(&row["ask"]["id"])]).exits(0);
    wait_row(&sandbox, "api", "the reply", |row| row["reply"] == "Hello." && row["git"].is_null());
}

#[test]
fn an_agent_that_holdfast_starts_is_verified_with_no_integration() {
    for agent in [Agent::Codex, Agent::Opencode] {
        let sandbox = Player::Other(agent).sandbox();
        sandbox.install(agent.name(), agent.program());
        sandbox.model().on("Say hello", [Turn::say("Hello.")]);
        let mut start = sandbox.holdfast().command(&["start", "--name", "api", "Say hello"]);
        run(start
            .envs(agent.variables(&sandbox).split(' ').filter_map(|pair| pair.split_once('='))))
        .exits(0);
        let row = || sandbox.holdfast().board().named("api").cloned().unwrap_or_default();
        wait_for(agent.name(), row, |row| {
            row["identity"]["verified"] == true && row["reply"] == "Hello."
        });
    }
}
