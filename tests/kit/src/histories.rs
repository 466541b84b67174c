//! Random histories of a checkout, in which an agent and its user both work, undone and redone while
//! the watcher is killed. Real git makes the changes and judges the result.
//!
//! CI plays a few seeds. `tests/histories` plays a thousand.

mod changes;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::catch_unwind;
use std::process::ExitCode;
use std::sync::Mutex;

use fastrand::Rng;

use crate::checkout::{CheckoutState, Worker};
use crate::command::Finished;
use crate::sandbox::Sandbox;
use crate::steps;
use crate::wait::eventually;

const UNDO_STEPS: [&str; 12] = [
    "checkpoint-stored",
    "checkpoint-logged",
    "undo-planned",
    "undo-recorded",
    "undo-objects",
    "undo-removed",
    "undo-drafted",
    "undo-written",
    "undo-files",
    "undo-index",
    "undo-head",
    "undo-applied",
];
const THREADS: usize = 4;

/// How often each thing has happened.
pub type Tally = BTreeMap<String, u32>;

struct History<'a> {
    sandbox: &'a Sandbox,
    random: Rng,
    tally: Tally,
}

fn differing(a: &CheckoutState, b: &CheckoutState) -> BTreeSet<String> {
    let paths = [&a.files, &a.index, &b.files, &b.index].into_iter().flat_map(BTreeMap::keys);
    paths.filter(|path| version(a, path) != version(b, path)).cloned().collect()
}

fn version<'a>(state: &'a CheckoutState, path: &str) -> [Option<&'a String>; 2] {
    [state.files.get(path), state.index.get(path)]
}

/// Whether the two are one path, or one is a folder above the other.
fn meet(a: &str, b: &str) -> bool {
    std::path::Path::new(a).starts_with(b) || std::path::Path::new(b).starts_with(a)
}

impl History<'_> {
    fn state(&self) -> CheckoutState {
        CheckoutState::of(self.sandbox, &self.sandbox.project())
    }

    fn count(&mut self, event: &str) {
        *self.tally.entry(event.to_owned()).or_default() += 1;
    }

    fn change(&mut self, who: &str, most: usize) {
        let script = changes::script(&mut self.random, most);
        println!("{who}:\n{script}");
        self.sandbox.shell(self.sandbox.project(), &script);
    }

    /// Runs `work` with the watcher set to die at up to `most` of these steps. Says whether it did.
    fn with_kills<T>(
        &mut self,
        steps: &[&str],
        most: usize,
        work: impl FnOnce(&Self) -> T,
    ) -> (T, bool) {
        let count = self.random.usize(..=most);
        let armed = self.random.choose_multiple(steps.iter().copied(), count);
        println!("armed: {armed:?}");
        armed.iter().for_each(|step| fs::write(self.sandbox.root().join(step), "").unwrap());
        let (outcome, mut was_killed) = (work(self), false);
        for step in armed {
            if fs::remove_file(self.sandbox.root().join(step)).is_err() {
                self.count(&format!("kills at {step}"));
                was_killed = true;
            }
        }
        (outcome, was_killed)
    }

    /// Which turns are undone, once the service has settled whatever was cut off.
    fn undone(&self) -> Vec<bool> {
        eventually("the service to answer", || {
            let listed = self.sandbox.holdfast().run(&["turns", "api", "--json"]);
            let turns = listed.status.success().then(|| listed.json()["turns"].take());
            let undone = |all: &Vec<_>| {
                all.iter().map(|it: &serde_json::Value| it["undone"] == true).collect()
            };
            turns.and_then(|turns| turns.as_array().map(undone)).ok_or(listed.to_string())
        })
    }

    /// Gives the refusal, if there is one. An undo that a kill cuts off must be done wholly or not at all.
    fn undo(&mut self, options: &[&str]) -> Result<(), Finished> {
        let args = [&["undo", "api"], options].concat();
        let (before, marks) = (self.state(), self.undone());
        let attempt = |it: &Self| (it.sandbox.holdfast().run(&args), it.undone());
        let ((mut done, now), was_killed) = self.with_kills(&UNDO_STEPS, 3, attempt);
        println!("{done}");
        if was_killed && now != marks {
            return Ok(());
        } else if was_killed {
            assert_eq!(self.state(), before, "an undo that was not recorded has changed something");
            self.undone();
            done = self.sandbox.holdfast().run(&args);
        }
        if done.status.code() == Some(5) {
            assert_eq!(self.state(), before, "a refusal has changed something");
            return Err(done);
        }
        done.exits(0);
        Ok(())
    }

    fn maybe_collect_garbage(&mut self) {
        if self.random.usize(..3) == 0 {
            println!("git gc");
            let script = "git reflog expire --expire=now --all; git gc -q --prune=now";
            self.sandbox.shell(self.sandbox.project(), script);
            self.count("runs of git gc");
        }
    }

    /// Undoes the turns one by one, and redoes them. Each state must come back exactly.
    fn walk_back_and_forth(&mut self, turns: &[[CheckoutState; 2]]) {
        for [before, after] in turns.iter().rev() {
            self.undo(&[]).unwrap_or_else(|refusal| panic!("{refusal}"));
            assert_eq!(self.state(), *before);
            self.count("exact undos");
            // A branch that the turn made stays, and would hold the commits of earlier turns.
            if let Some(made) = after.head.lines().next().filter(|it| !before.head.contains(it)) {
                let script = format!("case {made} in refs/*) git update-ref -d {made}; esac");
                self.sandbox.shell(self.sandbox.project(), &script);
            }
            self.maybe_collect_garbage();
        }
        for [_, after] in turns {
            self.undo(&["--redo"]).unwrap_or_else(|refusal| panic!("{refusal}"));
            assert_eq!(self.state(), *after);
            self.count("exact redos");
        }
    }

    /// Undoes the turns from a random one on, past what the user has done since.
    fn undo_past_the_user(&mut self, turns: &[[CheckoutState; 2]]) {
        let (first, now) = (self.random.usize(..turns.len()), self.state());
        let turns = &turns[first..];
        let starts = turns[1..].iter().map(|[before, _]| before).chain([&now]);
        let has_user_moved_head =
            turns.iter().zip(starts.clone()).any(|(it, next)| it[1].head != next.head);
        let by_user: Vec<_> =
            turns.iter().zip(starts).flat_map(|(it, next)| differing(&it[1], next)).collect();
        let by_agent: Vec<_> =
            turns.iter().flat_map(|[before, after]| differing(before, after)).collect();
        let is_in = |paths: &[String], path: &str| paths.iter().any(|other| meet(other, path));
        if let Err(refusal) = self.undo(&["--turn", &(first + 1).to_string()]) {
            let is_overlap = by_user.iter().any(|path| is_in(&by_agent, path))
                || has_user_moved_head && refusal.stderr.contains("cannot go back");
            assert!(is_overlap, "no overlap, yet {refusal}");
            return self.count("refusals for an overlap");
        }
        let undone = self.state();
        for path in differing(&undone, &now).union(&differing(&undone, &turns[0][0])) {
            match (is_in(&by_user, path), is_in(&by_agent, path)) {
                (_, false) => assert_eq!(version(&undone, path), version(&now, path), "{path}"),
                (false, true) => {
                    assert_eq!(version(&undone, path), version(&turns[0][0], path), "{path}")
                }
                // Every edit writes a word of its own, and the user's must all be left.
                (true, true) => {
                    let content = undone.files.get(path);
                    let words = now.files.get(path).into_iter().flat_map(|it| changes::words(it));
                    let known = |word: &&str| {
                        turns
                            .iter()
                            .flatten()
                            .flat_map(|it| it.files.values())
                            .any(|it| it.contains(word))
                    };
                    for word in words.filter(|word| !known(word)) {
                        assert!(content.is_some_and(|it| it.contains(word)), "{path} lost {word}");
                    }
                }
            }
        }
        self.count("undos past the user's changes");
        self.maybe_collect_garbage();
        self.undo(&["--redo"]).unwrap_or_else(|refusal| panic!("{refusal}"));
        assert_eq!(self.state(), now);
        self.count("exact redos");
    }
}

/// Plays one history, and says what happened in it.
pub fn play(seed: u64) -> Tally {
    println!("seed {seed}; `tests/histories 1 {seed}` plays it again");
    let sandbox = steps::sandbox().build();
    let mut history =
        History { sandbox: &sandbox, random: Rng::with_seed(seed), tally: Tally::new() };
    sandbox.shell(sandbox.project(), &changes::first_commit(&mut history.random));
    history.change("user", 4);
    let (worker, has_user) = (Worker::start(&sandbox, "api"), history.random.bool());
    let mut turns = Vec::new();
    for _ in 0..history.random.usize(1..=3) {
        let before = history.state();
        worker.begin("Go on");
        history.change("agent", 5);
        history.maybe_collect_garbage();
        turns.push([before, history.state()]);
        let steps = if history.random.usize(..4) == 0 { &UNDO_STEPS[..2] } else { &[] };
        history.with_kills(steps, 1, |_| worker.end());
        if has_user {
            history.change("user", 2);
        }
    }
    history.maybe_collect_garbage();
    if has_user {
        history.undo_past_the_user(&turns)
    } else {
        history.walk_back_and_forth(&turns)
    }
    sandbox.shell(
        sandbox.project(),
        "git mktree </dev/null; git fsck --no-dangling; test \"$(cat .env)\" = secret",
    );
    history.tally
}

/// Plays as many histories as the first argument says, from the seed that the second gives.
pub fn play_and_print(arguments: &[String]) -> ExitCode {
    let number = |place: usize, usual| {
        arguments.get(place).map_or(usual, |it| it.parse().expect("a number"))
    };
    let (count, first): (u64, u64) = (number(0, 1000), number(1, 0));
    let (seeds, total) = (Mutex::new(first..first + count), Mutex::new((Tally::new(), Vec::new())));
    let play_on = || {
        while let Some(seed) = { seeds.lock().unwrap().next() } {
            let outcome = catch_unwind(|| play(seed));
            let (tally, failed) = &mut *total.lock().unwrap();
            failed.extend(outcome.is_err().then_some(seed));
            outcome
                .into_iter()
                .flatten()
                .for_each(|(event, n)| *tally.entry(event).or_default() += n);
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(play_on))));
    let (tally, failed) = total.into_inner().unwrap();
    tally.iter().for_each(|(event, count)| println!("{count:6} {event}"));
    println!("{count} histories; seeds that failed: {failed:?}");
    if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
