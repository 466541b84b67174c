//! After `forget` or `[history] keep`, no file in the state folder has the conversation's text.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use holdfast_testkit::matrix::Player;
use holdfast_testkit::steps::{self, Victim};
use holdfast_testkit::{
    Agent, Sandbox, StandIn, Terminal, Tmux, Turn, claude_binary, eventually, json, quoted,
    wait_for, wait_until,
};

use crate::support::{agent_in, mentions, text, turn};
use crate::toy;

const STEPS: [&str; 12] = [
    "forget-recorded",
    "forget-records-deleted",
    "forget-worktrees-deleted",
    "forget-output-logs-deleted",
    "forget-snapshot-saved",
    "forget-output-deleted",
    "forget-logs-erased",
    "forget-database-copied",
    "forget-database-replaced",
    "forget-backup-replaced",
    "forget-purged",
    "forget-planned",
];

/// The files under `folder` that have `word`, with its first letter in either case.
fn files_under(folder: &Path, word: &str) -> Vec<PathBuf> {
    let within = |path: PathBuf| match path.is_dir() {
        true => files_under(&path, word),
        false => {
            let bytes = if path.is_file() { fs::read(&path).unwrap_or_default() } else { vec![] };
            Vec::from_iter(String::from_utf8_lossy(&bytes).contains(&word[1..]).then_some(path))
        }
    };
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(|it| within(it.path())).collect()
}

pub fn files_with(sandbox: &Sandbox, word: &str) -> Vec<PathBuf> {
    files_under(&sandbox.state(), word)
}

#[track_caller]
fn assert_gone(sandbox: &Sandbox, word: &str) {
    assert_eq!(files_with(sandbox, word), [] as [PathBuf; 0], "{word}");
}

#[track_caller]
fn assert_in(sandbox: &Sandbox, word: &str, places: &[&str]) {
    let files = files_with(sandbox, word);
    for place in places {
        let is_there = files.iter().any(|file| file.starts_with(sandbox.state().join(place)));
        assert!(is_there, "{word} is not in {place}, but in {files:?}");
    }
}

fn wait_for_every_plan_to_finish(sandbox: &Sandbox) {
    wait_until("forgetting to finish", || !sandbox.state().join("forgetting.json").exists());
}

/// A held session as `start` would have named it, with `word` in its name, output, pull request
/// record, and a cancelled prompt, and a waiting one with a picture.
fn busy_conversation(sandbox: &Sandbox, word: &str) -> StandIn {
    let (holdfast, name) = (sandbox.holdfast(), format!("{}-is-next", word.to_lowercase()));
    let agent = StandIn::start_by(sandbox, None, |line| {
        holdfast.hold(&name, &["bash", "-c", &format!("echo {word}; exec {line}")]).process
    });
    agent.prompt(&format!("{word} is next"));
    holdfast.wait_row(agent.process, "its request", |row| mentions(&row["request"], word));
    holdfast.json(&["pr", "set", &name, "acme/api#12", "--status", "done", "--context", word]);
    let first = holdfast.json(&["send", &name, "--queue", "--id", &agent.conversation, word]);
    assert_eq!(first["durable"], true, "{first}");
    holdfast.run(&["queue", "cancel", &agent.conversation]).exits(0);
    let picture = [b"\x89PNG\r\n\x1a\n", word.as_bytes()].concat();
    fs::write(sandbox.project().join("shot.png"), picture).unwrap();
    holdfast.json(&["send", &name, "--queue", &format!("Then {word}"), "--image", "shot.png"]);
    agent
}

/// Leaves the held sessions as a reboot does: ended, in the history of snapshots, and with their logs.
fn reboot(sandbox: &Sandbox, agents: &[StandIn]) {
    wait_until("the snapshot to have every command", || {
        let saved = fs::read_to_string(sandbox.state().join("session.json")).unwrap_or_default();
        agents.iter().all(|agent| saved.contains(&agent.conversation))
    });
    sandbox.cut_the_power();
    let holdfast = sandbox.holdfast();
    holdfast.wait_board("the notice", |board| board.warning("cut_off").is_some());
}

fn claimed_ids(sandbox: &Sandbox) -> BTreeSet<String> {
    let snapshots = sandbox.holdfast().snapshots();
    let sessions = snapshots.iter().flat_map(|one| one["sessions"].as_array().unwrap());
    sessions.map(|session| text(&session["id"]).to_owned()).collect()
}

fn queued(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.holdfast().json(&["queue", "ls"]);
    listed["queue"].as_array().unwrap().iter().map(|it| text(&it["text"]).to_owned()).collect()
}

#[test]
fn forget_after_start_names_what_is_still_needed_and_deletes_that_once_it_is_not() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    toy::commit_first(&sandbox);
    sandbox.install("claude", claude_binary());
    sandbox.model().on("Marmalade", [Turn::say("Noted.")]);
    let start = ["start", "--worktree", "--in", "held", "Marmalade is the password"];
    let worktree = PathBuf::from(text(&holdfast.json(&start)["cwd"]));
    let name = "marmalade-is-the-password";
    let row = toy::wait_row(&sandbox, name, "its reply", |row| row["reply"] == "Noted.");
    let conversation = text(&row["identity"]["conversation"]);
    assert_in(&sandbox, "Marmalade", &["store.redb", "backup", "output", "session.json"]);
    holdfast.run(&["forget", conversation]).exits(5).complains("end it first");

    holdfast.run(&["kill", name]).exits(0);
    toy::wait_row(&sandbox, name, "it to stop", |row| row["stopped"] == true);
    let kept = holdfast.json(&["forget", conversation])["kept"].take();
    assert!(kept[1].is_null() && mentions(&kept[0], &worktree.to_string_lossy()), "{kept}");
    assert_gone(&sandbox, "Marmalade is");
    assert!(worktree.exists());

    // Any session in the worktree can finish it.
    sandbox
        .shell(&worktree, &format!("{} new -d shell", quoted(holdfast_testkit::holdfast_binary())));
    eventually("finish", || {
        let finished = holdfast.run(&["finish", "shell"]);
        if finished.status.success() { Ok(()) } else { Err(finished) }
    });
    wait_for_every_plan_to_finish(&sandbox);
    assert_gone(&sandbox, "Marmalade");
}

#[test]
fn a_shell_that_outlives_the_agent_keeps_its_output_until_it_ends() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let mut shell = None;
    let agent = StandIn::start_by(&sandbox, None, |line| {
        let script =
            format!("echo Marmalade; sh -c {}", quoted(format!("echo $$ >pid; exec {line}")));
        shell = Some(holdfast.hold_script("work", &script));
        holdfast_testkit::Process::find(sandbox.wait_file("pid").parse().unwrap()).unwrap()
    });
    turn(&agent, "Marmalade is next", "Noted.");
    holdfast.wait_row(agent.process, "its reply", |row| row["reply"] == "Noted.");
    agent.process.kill();
    holdfast.wait_board("no agent", |board| board.row(agent.process).is_none());
    // A restart puts the session into the history of snapshots, which keeps its log after its end.
    holdfast.kill_and_recover("terminal");
    let shell = shell.unwrap();
    shell.wait_output("Marmalade");

    let said = holdfast.run(&["forget", &agent.conversation]).exits(0).stdout;
    assert!(said.contains("the output log of the held session work"), "{said}");
    let output = sandbox.state().join("output");
    assert!(files_with(&sandbox, "Marmalade").iter().all(|file| file.starts_with(&output)));
    assert!(shell.capture().contains("Marmalade"));

    holdfast.run(&["kill", "work"]).exits(0);
    wait_for_every_plan_to_finish(&sandbox);
    assert_gone(&sandbox, "Marmalade");
    assert_eq!(holdfast.snapshots()[0]["sessions"], json!([shell.named()]), "the user's own name");
}

#[test]
fn keep_deletes_as_much_as_forget_and_old_copies_of_the_database_go_too() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = busy_conversation(&sandbox, "Marmalade");
    reboot(&sandbox, std::slice::from_ref(&agent));
    let copies = ["store.format-1.redb", "store.redb.corrupt-1", "backup/store.redb.corrupt-2"];
    for copy in copies {
        fs::copy(sandbox.state().join("store.redb"), sandbox.state().join(copy)).unwrap();
    }
    fs::write(sandbox.state().join("logs/classifier.log.1"), "now  WARN no: Marmalade\n").unwrap();
    fs::write(sandbox.state().join("logs/watcher.log.1"), "in /w/marmalade-is-next-2\n").unwrap();
    assert_in(&sandbox, "Marmalade", &[&copies[..], &["session-history", "output"]].concat());
    let claimed = claimed_ids(&sandbox);

    holdfast.run(&["resume", "--dismiss"]).exits(0);
    sandbox.configure("[history]\nkeep = \"1s\"");
    wait_until("its prompts to go", || queued(&sandbox).is_empty());
    wait_for_every_plan_to_finish(&sandbox);
    assert_gone(&sandbox, "Marmalade");
    assert_eq!(claimed_ids(&sandbox), claimed);
    assert!(agent.transcript_file.exists());
}

fn every_step_survives_a_kill_of(victim: Victim) {
    let sandbox = steps::sandbox().build();
    let holdfast = sandbox.holdfast();
    let words: Vec<_> = (0..=STEPS.len()).map(|number| format!("Secret{number}x")).collect();
    let agents: Vec<_> = words.iter().map(|word| busy_conversation(&sandbox, word)).collect();
    reboot(&sandbox, &agents);
    let claimed = claimed_ids(&sandbox);
    assert_eq!(claimed.len(), agents.len());

    for (place, step) in STEPS.into_iter().enumerate() {
        let forget = ["forget", &agents[place].conversation];
        let ended = steps::kill_at(&sandbox, step, victim, || holdfast.spawn(&forget)).finish();
        if step == "forget-planned" && victim != Victim::Store {
            assert!(!ended.status.success(), "nothing was recorded, and the user must be told");
            assert_in(&sandbox, &words[place], &["store.redb", "output", "session-history"]);
            eventually("another try", || {
                holdfast.run(&forget).status.success().then_some(()).ok_or("no")
            });
        }
        wait_for_every_plan_to_finish(&sandbox);
        assert_eq!(files_with(&sandbox, &words[place]), [] as [PathBuf; 0], "{step}");

        let others = &words[place + 1..];
        let prompts: Vec<_> =
            others.iter().flat_map(|it| [it.clone(), format!("Then {it}")]).collect();
        assert_eq!(queued(&sandbox), prompts, "{step}");
        others.iter().for_each(|word| assert_in(&sandbox, word, &["images"]));
        let records = holdfast.json(&["pr", "ls", "--ended"]);
        let contexts = records["prs"].as_array().unwrap().iter().map(|pr| text(&pr["context"]));
        assert_eq!(contexts.collect::<BTreeSet<_>>(), others.iter().map(String::as_str).collect());
        assert_eq!(claimed_ids(&sandbox), claimed, "{step}");
    }
    let places = ["store.redb", "backup/store.redb", "output", "session-history"];
    assert_in(&sandbox, &words[STEPS.len()], &places);
    assert_in(&sandbox, &agents[STEPS.len()].conversation, &["session-history"]);
    assert_eq!(holdfast.board().warning("store_corrupt"), None);
}

#[test]
#[ignore = "CI plays a sample"]
fn every_victim_at_every_step_of_forgetting() {
    Victim::ALL.into_iter().for_each(every_step_survives_a_kill_of);
}

#[test]
fn every_step_survives_a_kill_of_everything() {
    every_step_survives_a_kill_of(Victim::Everything);
}

/// Queues prompts of the greatest size, a hundred to a session, and cancels them.
fn cancelled_prompts_give_their_memory_back(count: usize) {
    const PROMPT_BYTES: usize = 256 << 10;
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    for session in 0..count.div_ceil(100) {
        let agent = agent_in(&sandbox, &format!("s{session}"));
        agent.prompt("Take for ever");
        holdfast.wait_status(agent.process, "working");
    }
    let (watcher, file) = (holdfast.role("watcher").process, sandbox.root().join("prompt"));
    fs::write(&file, "x".repeat(PROMPT_BYTES)).unwrap();
    let before = watcher.anonymous_memory_bytes();
    let ids: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    for (number, id) in ids.iter().enumerate() {
        let mut send = holdfast.command(&["send", &format!("s{}", number / 100), "-", "--queue"]);
        holdfast_testkit::run(send.args(["--id", id]).stdin(fs::File::open(&file).unwrap()))
            .exits(0);
    }
    let (full, size) = (watcher.anonymous_memory_bytes(), (count * PROMPT_BYTES) as u64);
    assert!(full > before + size);
    for id in &ids {
        holdfast.run(&["queue", "cancel", id]).exits(0);
    }
    let after = watcher.anonymous_memory_bytes();
    println!("{count} prompts: {before} bytes before, {full} when queued, {after} when cancelled");
    assert!(after < before + size / 3, "{before}, then {after}");
}

#[test]
fn forty_cancelled_prompts_give_their_memory_back() {
    cancelled_prompts_give_their_memory_back(40);
}

#[test]
#[ignore = "it is long; run it with --ignored --nocapture for the figures"]
fn six_hundred_cancelled_prompts_give_their_memory_back() {
    cancelled_prompts_give_their_memory_back(600);
}

#[test]
fn a_conversation_that_was_never_verified_is_found_by_its_words() {
    for is_held in [true, false] {
        let sandbox = Player::Other(Agent::Codex).sandbox().by_keys();
        let (holdfast, command) =
            (sandbox.holdfast(), Player::Other(Agent::Codex).command(&sandbox));
        holdfast.hold("other", &["bash", "-c", "echo Medlar; read"]);
        match is_held {
            true => drop(holdfast.hold("api", &["bash", "-c", &command])),
            false => Tmux::new(&sandbox).session("api").enter(&command),
        }
        let row = toy::wait_row(&sandbox, "api", "its box", |row| row["status"] == "idle");
        assert_eq!(row["identity"]["verified"], false);
        for (word, how) in [("Marmalade", "--wait"), ("Quince", "--queue")] {
            sandbox.model().on(word, [Turn::say(&format!("Noted {word}."))]);
            holdfast.run(&["send", how, "api", word]);
            let screen = || holdfast.run(&["capture", "api"]).stdout;
            wait_for("its reply", screen, |screen| screen.contains(&format!("Noted {word}.")));
        }
        toy::wait_row(&sandbox, "api", "an empty queue", |row| row["queued"] == 0);
        holdfast.run(&["service", "restart"]).exits(0);
        holdfast.run(&["kill", "api"]).exits(0);
        let found = holdfast.json(&["history", "Marmalade"]);
        holdfast.run(&["forget", text(&found["conversations"][0]["conversation"])]).exits(0);
        ["Marmalade", "Quince"].iter().for_each(|word| assert_gone(&sandbox, word));
        assert_in(&sandbox, "Medlar", &["output"]);
    }
}
