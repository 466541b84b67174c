//! What `undo` does with commits, branches and stashes.

use holdfast_testkit::{Worker, json};

use crate::toy::{wait_row, warning};
use crate::undo::{assert_refused, repository, sh, state, undo};

#[test]
fn a_turns_commits_are_taken_off_unless_another_ref_has_them() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    sh(&sandbox, "git checkout -qb work; echo own >own.txt; git add .; git commit -qm Own");
    let before = state(&sandbox);
    worker.turn("git checkout -q main; git branch -D work; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert!(undo(&sandbox, &[]).contains("HEAD goes back to work"));
    assert_eq!(state(&sandbox), before);

    worker.turn("echo more >>own.txt; git commit -qam More");
    worker.turn(
        "git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    assert!(undo(&sandbox, &["--dry-run"]).contains("work goes back to "));
    undo(&sandbox, &["--turn", "2"]);
    assert_eq!(state(&sandbox), before);

    worker.turn("git checkout -qb topic");
    worker.turn("echo topic >>own.txt; git commit -qam Topic");
    let said = undo(&sandbox, &["--turn", "4"]);
    assert!(said.contains("the branch topic stays") && !said.contains("topic goes"), "{said}");
    assert_eq!(state(&sandbox), before);

    worker.turn("echo pushed >>own.txt; git commit -qam Pushed; git update-ref refs/remotes/origin/work HEAD");
    let said = undo(&sandbox, &[]);
    assert!(said.contains("commits stay") && said.contains("origin/work has them"), "{said}");
    assert_eq!(
        sh(&sandbox, "git log -1 --format=%s; git status -s; cat own.txt"),
        "Pushed\nM  own.txt\nown"
    );
}

#[test]
fn a_rebase_a_pull_and_a_commit_before_a_switch_are_undone_whole() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    sh(
        &sandbox,
        "git branch behind; git checkout -qb work; echo own >own.txt; git add .; git commit -qm Own
        git checkout -q main; echo up >upstream.txt; git add .; git commit -qm Upstream",
    );
    let everything = || (state(&sandbox), sh(&sandbox, "git for-each-ref"));
    for (set_up, turn) in [
        ("git checkout -q behind", "git merge -q --ff-only main"),
        ("git checkout -q work", "git rebase -q main"),
        ("echo draft >>own.txt", "git commit -qam Draft; git checkout -q main"),
    ] {
        sh(&sandbox, set_up);
        let before = everything();
        assert_eq!(worker.turn(turn)["discarded"], json!(null), "{turn}");
        let after = everything();
        undo(&sandbox, &[]);
        assert_eq!(everything(), before, "{turn}");
        if turn.contains("Draft") {
            sh(&sandbox, "git reflog expire --expire=now --all; git gc -q --prune=now");
            undo(&sandbox, &["--redo"]);
            assert_eq!(everything(), after);
        }
    }
    assert_refused(
        &sandbox,
        "HEAD went from work to main, and cannot go back, since work has moved",
    );
}

#[test]
fn a_commit_that_is_pushed_after_a_redo_stays() {
    let sandbox = repository();
    Worker::start(&sandbox, "api").turn("echo more >>app.txt; git commit -qam More");
    undo(&sandbox, &[]);
    assert!(undo(&sandbox, &["--redo"]).contains("main goes to "));
    sh(&sandbox, "git update-ref refs/remotes/origin/main HEAD");
    assert!(undo(&sandbox, &[]).contains("origin/main has them"));
    assert_eq!(sh(&sandbox, "git log -1 --format=%s"), "More");
}

#[test]
fn the_users_commits_and_stash_that_a_turn_took_in_stay_within_reach() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    sh(
        &sandbox,
        "git checkout -qb mine; echo mine >>app.txt; git commit -qam Mine; git checkout -q main",
    );
    worker.turn("git merge -q mine; git branch -d mine");
    assert!(undo(&sandbox, &[]).contains("no other branch has the earlier commit"));
    assert_eq!(sh(&sandbox, "git log -1 --format=%s; git status -s"), "Mine\nM  app.txt");

    sh(&sandbox, "git stash -q; echo aside >>app.txt; git stash -q");
    worker.turn("git stash pop -q");
    let said = undo(&sandbox, &[]);
    assert_eq!(said.matches("a stash was dropped in turn 2").count(), 1, "{said}");
    sh(&sandbox, said.split('`').nth(1).unwrap());
    assert_eq!(sh(&sandbox, "tail -1 app.txt"), "aside");

    sh(&sandbox, "git checkout -qb 'a;b'; git commit -qam Aside; git checkout -q main");
    worker.turn("git merge -q --squash 'a;b'; git commit -qm Squashed; git branch -D 'a;b'");
    let said = undo(&sandbox, &[]);
    sh(&sandbox, said.split('`').nth(1).unwrap());
    assert_eq!(sh(&sandbox, "git log -1 --format=%s 'a;b'; git log -1 --format=%s"), "Aside\nMine");
}

#[test]
fn a_rebase_that_took_two_turns_is_undone_from_the_first() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    sh(
        &sandbox,
        "git branch work; echo up >>app.txt; git commit -qam Upstream
        git checkout -q work; echo own >>app.txt; git commit -qam Own",
    );
    let before = state(&sandbox);
    worker.turn("git rebase main || true");
    worker.turn("echo both >app.txt; git add .; GIT_EDITOR=true git rebase --continue");
    let after = state(&sandbox);
    assert_refused(&sandbox, "a rebase, which cannot be brought back; `--turn 1` undoes it");
    undo(&sandbox, &["--turn", "1"]);
    assert_eq!(state(&sandbox), before);
    undo(&sandbox, &["--redo"]);
    assert_eq!(state(&sandbox), after);

    undo(&sandbox, &["--turn", "1"]);
    worker.turn("git merge main || true");
    assert_eq!(worker.turn("git merge --abort")["discarded"], json!(null));
    worker.turn("git merge main || true");
    sh(&sandbox, "echo resolved >app.txt");
    worker.turn("git reset -q --hard");
    wait_row(&sandbox, "api", "the warning", |row| {
        warning(row, "work_discarded").ends_with("`holdfast diff api --turn 6` has the lines")
    });
    assert_refused(&sandbox, "`--turn 6` has its lines");
}

#[test]
fn work_that_a_branch_a_stash_or_another_file_has_is_not_called_discarded() {
    let sandbox = repository();
    let worker = Worker::start(&sandbox, "api");
    for (place, (turn, discarded)) in [
        ("git checkout -qb wip; git commit -qam Wip; git checkout -q main", json!(null)),
        ("git commit -qam Work; git branch save; git reset -q --hard HEAD~", json!(null)),
        ("git stash -q; echo other >>app.txt; git stash -q", json!(null)),
        ("git commit -qam Work; git reset -q --hard HEAD~", json!(["app.txt"])),
        ("mv app.txt old.txt; echo 'import old' >app.txt", json!(null)),
    ]
    .into_iter()
    .enumerate()
    {
        sh(&sandbox, &format!("seq {place}01 {place}08 | sed s/^/line/ >>app.txt"));
        assert_eq!(worker.turn(turn)["discarded"], discarded, "{turn}");
    }
}
