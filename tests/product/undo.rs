//! What `undo` takes back, what it leaves, and what it refuses.

use holdfast_testkit::{CheckoutState, Sandbox, Terminal, Tmux, Worker, histories, json, wait_for};

use crate::support::text;
use crate::toy::{self, commit_first, wait_row, warning};

pub fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    commit_first(&sandbox);
    sandbox
}

pub fn sh(sandbox: &Sandbox, script: &str) -> String {
    sandbox.shell(sandbox.project(), script)
}

pub fn state(sandbox: &Sandbox) -> CheckoutState {
    CheckoutState::of(sandbox, &sandbox.project())
}

#[track_caller]
pub fn undo(sandbox: &Sandbox, options: &[&str]) -> String {
    sandbox.holdfast().run(&[&["undo", "api"], options].concat()).exits(0).stdout
}

#[track_caller]
pub fn assert_refused(sandbox: &Sandbox, words: &str) {
    let before = state(sandbox);
    sandbox.holdfast().run(&["undo", "api"]).exits(5).complains(words);
    assert_eq!(state(sandbox), before);
}

#[test]
fn random_histories_are_undone_and_redone_through_kills() {
    let mut tally = histories::Tally::new();
    (0..5).for_each(|seed| tally.extend(histories::play(seed)));
    for event in ["exact undos", "exact redos", "undos past the user's changes", "kills at undo-"] {
        assert!(tally.keys().any(|seen| seen.starts_with(event)), "the sample has no {event}");
    }
}

#[test]
fn the_users_later_edits_stay_and_an_overlap_is_refused() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    worker.turn("sed -i 2s/.*/agent/ app.txt; echo made >made.txt");
    sh(&sandbox, "sed -i 18s/.*/user/ app.txt; echo mine >mine.txt");
    worker.turn("sed -i 10s/.*/again/ app.txt");
    let listed = sandbox.holdfast().json(&["turns", "api"])["turns"].take();
    let sizes = [0, 1].map(|at| ["files", "insertions", "deletions"].map(|it| &listed[at][it]));
    assert_eq!(json!(sizes), json!([[2, 2, 1], [1, 1, 1]]), "the user's edits belong to no turn");
    let patch = sandbox.holdfast().run(&["diff", "api", "--turn", "last"]).stdout;
    assert!(patch.contains("\n+again\n") && !patch.contains("+user"), "{patch}");

    sh(&sandbox, "sed -i 2s/.*/both/ app.txt");
    let before = state(&sandbox);
    sandbox
        .holdfast()
        .run(&["undo", "api", "--turn", "1"])
        .exits(5)
        .complains("overlap in app.txt");
    assert!(undo(&sandbox, &["--dry-run"]).starts_with("This takes back turn 2 of api: app.txt"));
    assert_eq!(state(&sandbox), before);

    sh(&sandbox, "sed -i 2s/.*/agent/ app.txt");
    assert!(undo(&sandbox, &["--turn", "1"]).starts_with("took back turns 1 to 2 of api"));
    assert_eq!(sh(&sandbox, "ls; git diff -U0 | grep '^+[a-z]'"), "app.txt\nmine.txt\n+user");
    sandbox.holdfast().run(&["undo", "api"]).exits(4).complains("undone already");
    sandbox.holdfast().run(&["undo", "api", "--turn", "7"]).exits(4).complains("only 1 to 2");
}

#[test]
fn a_working_agent_a_shared_checkout_a_merge_and_a_link_are_refused() {
    let sandbox = repository();
    sh(&sandbox, "mkdir src ../outside; echo old >src/a; git add .; git commit -qm More");
    let (api, other) = (Worker::start(&sandbox, "api"), Worker::start(&sandbox, "other"));
    api.turn("rm src/a");
    api.begin("Think");
    assert_refused(&sandbox, "api is working");
    api.end();
    undo(&sandbox, &[]);
    other.begin("Think");
    assert_refused(&sandbox, "other, in the same checkout, is working");
    other.end();

    sh(&sandbox, "git rev-parse HEAD >.git/MERGE_HEAD");
    assert_refused(&sandbox, "a merge is under way");
    sh(&sandbox, "rm .git/MERGE_HEAD; rmdir src; ln -s ../outside src");
    assert_refused(&sandbox, "src is now a symbolic link");
    assert_eq!(sh(&sandbox, "ls -A ../outside; rm src"), "");
    undo(&sandbox, &[]);
    assert_eq!(sh(&sandbox, "cat src/a"), "old");

    api.begin("Write");
    other.turn("echo theirs >theirs.txt");
    sh(&sandbox, "echo ours >ours.txt");
    assert_eq!(api.end()["shared"], true);
    assert_refused(&sandbox, "another agent worked in the same checkout during turn 3");
}

#[test]
fn an_intent_to_add_a_reused_name_and_an_empty_folder_leave_nothing_behind() {
    let sandbox = repository();
    sh(&sandbox, "mkdir empty; touch empty/last");
    let worker = Worker::start(&sandbox, "api");
    worker.turn("rm empty/last");
    for turn in ["echo new >new.txt; git add -N new.txt", "mv app.txt old.txt; echo new >app.txt"] {
        let before = state(&sandbox);
        worker.turn(turn);
        undo(&sandbox, &[]);
        assert_eq!(state(&sandbox), before, "{turn}");
    }
    worker.turn("rmdir empty; echo more >>app.txt");
    sh(&sandbox, "echo mine >empty");
    undo(&sandbox, &[]);
    assert_eq!(sh(&sandbox, "git status -s; cat empty"), "?? empty\nmine");
}

#[test]
fn ignored_and_large_files_are_never_touched_whatever_the_turn_does_to_the_rules() {
    let sandbox = repository();
    sh(
        &sandbox,
        "echo KEY >.env; mkdir build; echo built >build/out; truncate -s 9M big; echo note >notes; ln -s notes link",
    );
    let worker = Worker::start(&sandbox, "api");
    worker.turn(
        "echo notes >.gitignore; sed -i s/KEY/NEW/ .env; echo more >>notes; echo link >>.gitignore; truncate -s 10M big",
    );
    let said = undo(&sandbox, &[]);
    assert!(said.contains("not taken back: big, notes;"), "{said}");
    assert_eq!(
        sh(&sandbox, "cat .gitignore .env build/out notes; stat -c %s big").replace('\n', " "),
        ".env build/ NEW built note more 10485760"
    );

    worker.turn("mv .env copy.txt; rm app.txt");
    let said = undo(&sandbox, &[]);
    assert!(said.contains("not taken back: .env;") && !said.contains("a redo"), "{said}");
    assert!(said.contains("left in place, and perhaps moved from .env: copy.txt"), "{said}");
    assert_eq!(sh(&sandbox, "cat copy.txt; wc -l <app.txt"), "NEW\n20");

    worker.turn("rm app.txt; git rm -q --cached app.txt");
    sh(&sandbox, "echo app.txt >>.git/info/exclude; echo private >app.txt");
    assert!(undo(&sandbox, &[]).contains("not taken back: app.txt;"));
    assert_eq!(sh(&sandbox, "cat app.txt"), "private");
}

#[test]
fn an_undo_that_may_take_the_last_copy_of_an_ignored_file_says_that_a_redo_brings_it_back() {
    const HINT: &str =
        "if the turn put .env into a file that is taken back, a redo brings that copy back";
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    for (turn, copy) in [("cp .env copy.txt; rm .env", "copy.txt"), ("mv .env app.txt", "app.txt")]
    {
        sh(&sandbox, "echo KEY >.env");
        worker.turn(turn);
        assert!(
            undo(&sandbox, &["--dry-run"]).contains(HINT) && undo(&sandbox, &[]).contains(HINT)
        );
        assert!(!undo(&sandbox, &["--redo"]).contains("a redo"));
        assert_eq!(sh(&sandbox, &format!("cat {copy}")), "KEY");
    }
}

#[test]
fn a_row_warns_of_work_that_was_thrown_away_and_not_of_work_that_was_carried_on() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    sh(&sandbox, "seq 50 70 >draft.txt; echo more >>app.txt");
    for script in [
        "echo 71 >>draft.txt",
        "mv draft.txt moved.txt",
        "git add .; git commit -qm Kept",
        "rm moved.txt",
    ] {
        assert_eq!(worker.turn(script)["discarded"], json!(null), "{script}");
    }
    sh(&sandbox, "echo aside >aside.txt; echo aside >>app.txt");
    assert_eq!(worker.turn("git stash -u -q")["discarded"], json!(null));
    sh(&sandbox, "echo staged >>app.txt; git add app.txt; git show HEAD:app.txt >app.txt");
    assert_eq!(worker.turn("git reset -q")["discarded"], json!(["app.txt"]));
    worker.turn("true");
    wait_row(&sandbox, "api", "the warning", |row| {
        warning(row, "work_discarded")
            .ends_with("`holdfast undo api --turn 6` gives it back, and undoes the later turns too")
    });
    sandbox.holdfast().run(&["review", "api", "--done"]).exits(0);
    wait_row(&sandbox, "api", "no warning", |row| row["warnings"] == json!([]));
}

#[test]
fn a_turn_that_ended_while_the_service_was_away_takes_none_of_the_users_edits_with_it() {
    let sandbox = repository();
    let (holdfast, worker) = (sandbox.holdfast(), Worker::start(&sandbox, "api"));
    sh(&sandbox, "echo draft >draft.txt");
    worker.begin("Write");
    holdfast.run(&["service", "stop"]).exits(0);
    sh(&sandbox, "echo agent >agent.txt");
    worker.agent.finish("Done.");
    // A file's time lags the clock by a few milliseconds.
    let transcript = worker.agent.transcript_file.display();
    sh(
        &sandbox,
        &format!(
            "until echo user >user.txt; [ $(date -r user.txt +%s%3N) -gt $(($(date -r {transcript} +%s%3N) + 20)) ]; do :; done"
        ),
    );
    holdfast.wait_status(worker.agent.process, "idle");
    assert!(undo(&sandbox, &[]).contains("may be late"));
    assert_eq!(sh(&sandbox, "ls"), "app.txt\ndraft.txt\nuser.txt");
}

#[test]
fn a_turn_that_follows_another_at_once_has_what_it_changed_before_it_was_seen() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    worker.begin("First");
    let queued_in_the_agent = worker.agent.prompt_line("Second");
    worker.end();
    sh(&sandbox, "echo made >made.txt");
    worker.agent.append(queued_in_the_agent);
    worker.agent.set_status("busy");
    let turns = || sandbox.holdfast().json(&["turns", "api"])["turns"].take();
    wait_for("the second turn", turns, |turns| turns[1]["running"] == true);
    let turn = worker.end();
    assert_eq!(json!([turn["request"], turn["files"]]), json!(["Second", 1]));
}

#[test]
fn an_undo_holds_the_queue_and_an_agent_that_has_exited_can_still_be_undone() {
    let sandbox = toy::sandbox();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let toy = pane.launch("toy");
    holdfast.wait_status(toy, "idle");
    holdfast.run(&["send", "api", "echo made >made.txt"]).exits(0);
    let turns = || holdfast.json(&["turns", "api"])["turns"].take();
    let ended = wait_for("the turn's end", turns, |turns| turns[0]["running"] == false);
    assert_eq!(json!([ended[0]["request"], ended[0]["files"]]), json!(["echo made >made.txt", 1]));

    Tmux::new(&sandbox).run(&["send-keys", "-t", pane.id(), "half"]);
    pane.wait_text("toy> half");
    holdfast.run(&["send", "api", "echo next", "--queue"]).exits(0);
    assert!(undo(&sandbox, &[]).contains("tell it yourself"));
    let prompt = holdfast.json(&["queue", "ls"])["queue"][0].take();
    assert!(prompt["state"] == "held" && text(&prompt["reason"]).contains("undo"), "{prompt}");

    toy.kill();
    holdfast.wait_board("the agent to go", |board| board.row(toy).is_none());
    undo(&sandbox, &["--redo"]);
    assert_eq!(sh(&sandbox, "cat made.txt"), "made");
}
