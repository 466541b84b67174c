//! What reading checkouts costs: one with very many files, and many worktrees at once.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use holdfast_testkit::{Process, Sandbox, StandIn, Tmux, quoted};

use crate::report::{milliseconds, percentile, row};
use crate::watching::run_quietly;
use crate::work::FIRST_COMMIT;

const UNTRACKED_FILES: usize = 30_000;
const WORKTREES: usize = 30;
const POLL_PERIOD: Duration = Duration::from_millis(50);

/// A stand-in agent in the middle of a turn in `folder`.
fn working_in(sandbox: &Sandbox, name: &str, folder: &Path) -> StandIn {
    let mut agent = StandIn::start_by(sandbox, None, |line| {
        let command = format!("cd {}; exec {line}", quoted(folder));
        let pid =
            Tmux::new(sandbox).run(&["new", "-d", "-s", name, "-P", "-F", "#{pane_pid}", &command]);
        Process::find(pid.trim().parse().expect("a pid")).expect("the pane is alive")
    });
    agent.move_to(folder);
    agent.prompt("Go on");
    sandbox.holdfast().wait_row(agent.process, "its checkout", |row| {
        row["status"] == "working" && row["git"].is_object()
    });
    agent
}

pub fn untracked() {
    let sandbox = Sandbox::new();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    sandbox.shell(&main, FIRST_COMMIT);
    let agent = working_in(&sandbox, "big", &main);
    let _other = working_in(&sandbox, "other", &sandbox.home().join(worktree(&sandbox, 0)));
    let show = || {
        sleep(POLL_PERIOD);
        milliseconds(|| run_quietly(&mut holdfast.command(&["show", "other"])))
    };
    let at_rest: Vec<_> = (0..40).map(|_| show()).collect();
    let (mut shows, mut written) = (Vec::new(), 0);
    for (added, turn) in [(UNTRACKED_FILES, "that made them"), (1, "that adds one more")] {
        agent.prompt("Go on");
        holdfast.wait_status(agent.process, "working");
        for number in written..written + added {
            let folder = main.join(format!("out/{}", number % 100));
            fs::create_dir_all(&folder).expect("making a folder");
            fs::write(folder.join(number.to_string()), format!("{number}\n")).expect("writing");
        }
        written += added;
        // git reads a file again if it was written in the same second as it was last read.
        sleep(Duration::from_secs(1));
        let ended = Instant::now();
        agent.finish("Done.");
        while holdfast.board().row(agent.process).is_none_or(|row| row["git"]["files"] != written) {
            shows.push(show());
        }
        let measure = format!("{UNTRACKED_FILES} untracked files: counts after a turn {turn}");
        row(&measure, ended.elapsed().as_secs_f64() * 1e3, "ms");
    }
    for (when, times) in [("before that", at_rest), ("meanwhile", shows)] {
        for percent in [50, 99] {
            let measure = format!("`show` of another session {when}, p{percent}");
            row(&measure, percentile(times.clone(), percent), "ms");
        }
    }
}

/// Makes a worktree in the home folder, and gives its name.
fn worktree(sandbox: &Sandbox, number: usize) -> String {
    let name = format!("w{number}");
    sandbox.shell(sandbox.project(), &format!("git worktree add -q ../{name}"));
    name
}

pub fn worktrees() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    sandbox.shell(sandbox.project(), FIRST_COMMIT);
    let names: Vec<_> = (0..WORKTREES).map(|number| worktree(&sandbox, number)).collect();
    let agents: Vec<_> =
        names.iter().map(|name| working_in(&sandbox, name, &sandbox.home().join(name))).collect();
    for (files, what) in [(1, "a file of its own"), (2, "the same file")] {
        for (number, (name, agent)) in names.iter().zip(&agents).enumerate() {
            agent.prompt("Go on");
            holdfast.wait_status(agent.process, "working");
            let file = format!("{name}/f{}", if files == 1 { number + 1 } else { 500 });
            fs::write(sandbox.home().join(file), name).expect("writing");
        }
        let time = milliseconds(|| {
            agents.iter().for_each(|agent| agent.finish("Done."));
            while holdfast.board().sessions().iter().any(|row| row["git"]["files"] != files) {
                sleep(POLL_PERIOD);
            }
        });
        row(
            &format!("{WORKTREES} turns end together, each changing {what}: last counts"),
            time,
            "ms",
        );
    }
}
