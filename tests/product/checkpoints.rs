//! Where checkpoints are kept, what they leave alone, and how they are deleted.

use holdfast_testkit::steps::{self, Victim};
use holdfast_testkit::{Sandbox, Worker, json, wait_for, wait_until};

use crate::forgetting::files_with;
use crate::toy::commit_first;

fn sh(sandbox: &Sandbox, script: &str) -> String {
    sandbox.shell(sandbox.project(), script)
}

/// Whether any stored object has this word. Objects are compressed, so git has to read them.
fn is_stored(sandbox: &Sandbox, word: &str) -> bool {
    let script = format!(
        "for git in checkpoints/*/git; do [ ! -d $git ] || git --git-dir=$git cat-file --batch-all-objects --batch; done | grep -ac {word} || true"
    );
    sandbox.shell(sandbox.state(), &script) != "0" || !files_with(sandbox, word).is_empty()
}

fn kibibytes(sandbox: &Sandbox) -> u64 {
    sandbox.shell(sandbox.state(), "du -sk checkpoints 2>/dev/null | cut -f1").parse().unwrap_or(0)
}

#[test]
fn turns_leave_the_repository_as_it_was_and_copy_only_what_they_change() {
    take_turns(20);
}

#[test]
#[ignore = "CI plays a sample"]
fn a_hundred_turns_leave_the_repository_as_it_was() {
    take_turns(100);
}

fn take_turns(count: u32) {
    let sandbox = Sandbox::new();
    sh(&sandbox, "head -c 6M /dev/urandom >committed.bin");
    commit_first(&sandbox);
    sh(&sandbox, "for key in core.fsmonitor filter.x.clean diff.x.textconv; do git config $key 'touch ~/ran'; done
        echo '* filter=x diff=x' >.git/info/attributes");
    let repository = || sh(&sandbox, "find .git -printf '%p %s %n %C@\\n' | sort");
    let (before, worker) = (repository(), Worker::start(&sandbox, "api"));
    for number in 1..=count {
        let turn = worker.turn(&format!("echo {number} >>app.txt; echo {number} >new-{number}"));
        assert_eq!(json!([turn["number"], turn["files"], turn["late"]]), json!([number, 2, false]));
    }
    assert!(sandbox.holdfast().run(&["diff", "api", "--turn", "17"]).stdout.contains("b/new-17\n"));
    sandbox.holdfast().run(&["undo", "api", "--turn", "2"]).exits(0);
    assert_eq!(sh(&sandbox, "ls; tail -n1 app.txt"), "app.txt\ncommitted.bin\nnew-1\n1");
    assert_eq!(repository(), before);
    assert!(!sandbox.home().join("ran").exists());
    assert!(kibibytes(&sandbox) < 2048, "{} KiB", kibibytes(&sandbox));
}

#[test]
fn forget_deletes_a_conversations_checkpoints_and_leaves_those_of_another() {
    let sandbox = steps::sandbox().build();
    commit_first(&sandbox);
    let holdfast = sandbox.holdfast();
    let (gone, stays) = (Worker::start(&sandbox, "gone"), Worker::start(&sandbox, "stays"));
    stays.turn("echo keepsake >kept.txt");
    gone.begin("Write about the zeppelin");
    sh(&sandbox, "echo marzipan >secret.txt");
    gone.end();
    holdfast.run(&["review", "gone", "--comment", "secret.txt:1", "No quinces"]).exits(0);
    sh(&sandbox, "rm secret.txt");
    let end = |worker: &Worker| {
        worker.agent.process.kill();
        holdfast.wait_board("it to end", |board| board.row(worker.agent.process).is_none());
    };
    end(&gone);
    let words = ["zeppelin", "marzipan", "quinces"];
    assert_eq!(words.map(|word| is_stored(&sandbox, word)), [true; 3]);

    let forget = || holdfast.spawn(&["forget", &gone.agent.conversation]);
    steps::kill_at(&sandbox, "checkpoints-thinned", Victim::Watcher, forget).finish();
    wait_until("the words to go", || !words.iter().any(|word| is_stored(&sandbox, word)));
    holdfast.wait_status(stays.agent.process, "idle");
    holdfast.run(&["undo", "stays"]).exits(0);
    assert_eq!(sh(&sandbox, "ls"), "app.txt");

    end(&stays);
    holdfast.run(&["forget", &stays.agent.conversation]).exits(0);
    assert_eq!(sandbox.shell(sandbox.state(), "ls checkpoints"), "");
}

#[test]
fn the_cap_on_disk_drops_the_oldest_turns_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.configure("[checkpoints]\ncap_mib = 2");
    commit_first(&sandbox);
    let (holdfast, worker) = (sandbox.holdfast(), Worker::start(&sandbox, "api"));
    for number in 1..=12 {
        worker.turn(&format!("(echo version{number}x; head -c 300k /dev/urandom) >data.bin"));
    }
    wait_for("the disk to shrink", || kibibytes(&sandbox), |size| *size <= 2048);
    holdfast.wait_board("the warning", |board| board.warning("checkpoints_dropped").is_some());
    let listed = holdfast.json(&["turns", "api"]);
    let (dropped, turns) =
        (listed["dropped"].as_u64().unwrap(), listed["turns"].as_array().unwrap());
    assert_eq!(json!([turns[0]["number"], turns.len()]), json!([dropped + 1, 12 - dropped]));
    assert!(dropped >= 6 && !is_stored(&sandbox, "version1x"), "{listed}");
    holdfast.run(&["diff", "api", "--turn", "1"]).exits(4).complains("was dropped");
    holdfast.run(&["undo", "api"]).exits(0);
    assert_eq!(sh(&sandbox, "head -n1 data.bin"), "version11x");
}

#[test]
fn with_checkpoints_off_nothing_is_copied_and_comments_still_work() {
    let sandbox = Sandbox::new();
    sandbox.configure("[checkpoints]\nenabled = false");
    commit_first(&sandbox);
    let (holdfast, worker) = (sandbox.holdfast(), Worker::start(&sandbox, "api"));
    worker.agent.prompt("Write");
    holdfast.wait_status(worker.agent.process, "working");
    sh(&sandbox, "echo new >>app.txt");
    worker.agent.finish("Done.");
    holdfast.wait_status(worker.agent.process, "idle");
    for command in ["turns", "undo"] {
        holdfast.run(&[command, "api"]).exits(1).complains("checkpoints are off");
    }
    assert_eq!(holdfast.json(&["diff", "api", "--unreviewed"])["git"]["insertions"], 1);
    assert!(!sandbox.state().join("checkpoints").exists());
    holdfast.run(&["review", "api", "--comment", "app.txt:21", "Why?"]).exits(0);
    sh(&sandbox, "sed -i 1d app.txt");
    assert_eq!(holdfast.json(&["review", "api"])["comments"][0]["line"], 20);
}
