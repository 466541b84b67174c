//! After `kill -9` at each step of `update` and `land`, the same command completes it.

use holdfast_testkit::steps::{self, Victim, kill_at};
use holdfast_testkit::{Sandbox, json};

use super::{log, sandbox, task};
use crate::toy::wait_row;

const UPDATE_STEPS: [&str; 5] =
    ["landing-begun", "switch-recorded", "switch-written", "switch-checked-out", "switch-moved"];
/// The steps of a land, in order. Its task is on top of its base, so each switch is the base's.
const LAND_STEPS: [&str; 15] = [
    "landing-begun",
    "land-committed",
    "land-checking",
    "land-checked",
    "switch-recorded",
    "switch-checked-out",
    "switch-moved",
    "land-recorded",
    "land-landed",
    "finish-checked",
    "finish-recorded",
    "finish-ended",
    "finish-kept",
    "finish-removed",
    "finish-branch-deleted",
];

pub fn wait_for_warning(sandbox: &Sandbox, command: &str) {
    sandbox.holdfast().wait_board("the report", |board| {
        board.warning("work_cut_off").is_some_and(|message| message.contains(command))
    });
}

fn wait_for_no_warning(sandbox: &Sandbox) {
    sandbox.holdfast().wait_board("no warning", |board| board.0["health"]["warnings"] == json!([]));
}

fn kill_updates(steps: &[&str], victim: Victim) {
    let sandbox = sandbox(steps::sandbox());
    let holdfast = sandbox.holdfast();
    let script = "touch own; git add .; git commit -qm Own; sed -i 10s/.*/staged/ app.txt; git add .; sed -i 20s/.*/unstaged/ app.txt; echo 1 >new";
    let fix = task(&sandbox, "fix", &[], script);
    for step in steps {
        eprintln!("{victim:?} dies at {step}");
        sandbox.shell(
            sandbox.project(),
            &format!("sed -i 1s/.*/{step}/ app.txt; git commit -qam {step}"),
        );
        let update = || holdfast.spawn(&["update", "fix"]);
        let mut done = kill_at(&sandbox, step, victim, update).finish();
        if victim != Victim::Store {
            wait_for_warning(&sandbox, "update \"fix\"");
            wait_row(&sandbox, "fix", "its row", |row| row["stale"] == false);
            done = update().finish();
        }
        done.exits(0);
        let state = "git log -2 --format=%s; git status -s; git show :app.txt | grep '[a-z]'; grep '[a-z]' app.txt";
        let right =
            format!("Own\n{step}\nMM app.txt\n?? new\n{step}\nstaged\n{step}\nstaged\nunstaged");
        assert_eq!(sandbox.shell(&fix, state), right);
        wait_for_no_warning(&sandbox);
    }
}

/// Lands a task for each list of steps, and cuts its land off at each of those in turn.
fn kill_lands(lists: &[&[&str]], victim: Victim, more: &[&str]) {
    let sandbox = sandbox(steps::sandbox());
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    sandbox.configure("[land]\ncheck = 'true'");
    sandbox.shell(&main, "echo mine >>.gitignore");
    for (number, steps) in lists.iter().enumerate() {
        let (name, before) = (format!("fix{number}"), log(&sandbox));
        let path = task(&sandbox, &name, &[], &format!("echo {name} | tee {name} >>app.txt"));
        let (after, args) = (format!("{before},{name}"), [&["land", &name], more].concat());
        for step in *steps {
            eprintln!("{victim:?} dies at {step}");
            let done = kill_at(&sandbox, step, victim, || holdfast.spawn(&args)).finish();
            if victim == Victim::Store {
                done.exits(0);
                continue;
            }
            wait_for_warning(
                &sandbox,
                &format!("{} {name:?}", ["land", &more.concat()].join(" ").trim()),
            );
            assert!([&before, &after].contains(&&log(&sandbox)));
            assert_eq!(sandbox.shell(&main, "git status -s"), " M .gitignore");
            holdfast.wait_board("fresh rows", |board| {
                board.sessions().iter().all(|row| row["stale"] == false)
            });
        }
        if victim != Victim::Store {
            holdfast.run(&args).exits(0);
        }
        assert_eq!((log(&sandbox), path.exists()), (after, false));
        let left = format!("git branch; git status -s; tail -qn1 app.txt {name}");
        assert_eq!(sandbox.shell(&main, &left), format!("* main\n M .gitignore\n{name}\n{name}"));
        wait_for_no_warning(&sandbox);
    }
}

#[test]
fn a_kill_at_each_step_of_an_update_loses_no_uncommitted_work() {
    kill_updates(&UPDATE_STEPS[2..4], Victim::Watcher);
}

#[test]
fn a_land_that_is_killed_again_and_again_leaves_the_base_with_all_or_none() {
    let steps = ["land-committed", "land-checking", "switch-checked-out", "finish-removed"];
    kill_lands(&[&steps], Victim::Watcher, &[]);
}

#[test]
#[ignore = "CI plays a sample, and tests/landings all"]
fn every_victim_at_every_step_of_an_update_and_a_land() {
    let lists: Vec<_> = LAND_STEPS.iter().map(std::slice::from_ref).collect();
    for victim in Victim::ALL {
        kill_updates(&UPDATE_STEPS, victim);
        kill_lands(&lists, victim, &[]);
    }
    kill_lands(&lists, Victim::Watcher, &["--squash"]);
}
