//! What `start` and `land` add to git's and the agent's own time, and what git and GitHub are asked at rest.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use holdfast_testkit::{Claude, GitHub, Sandbox, Tmux, claude_binary, json, system_program};

use crate::report::{medians, milliseconds, row};
use crate::watching::{agent_in, run_quietly};

pub const FIRST_COMMIT: &str =
    "git init -q; for n in $(seq 500); do echo $n >f$n; done; git add .; git commit -qm First";

pub fn start() {
    let sandbox = Sandbox::new();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    sandbox.shell(sandbox.project(), FIRST_COMMIT);
    sandbox.install("claude", claude_binary());
    let _keeps_tmux_running = tmux.session("other");
    holdfast.board();
    let mut round = 0;
    // Each is timed until the agent has given its status in its registry.
    let [ours, bare] = medians(9, &mut [true, false], |is_ours| {
        round += 1;
        let name = format!("task-{round}");
        let has_status = || {
            Claude::registry_entries(&sandbox).iter().any(|entry| {
                entry["status"].is_string()
                    && entry["cwd"].as_str().is_some_and(|cwd| cwd.ends_with(&name))
            })
        };
        let time = milliseconds(|| {
            if *is_ours {
                run_quietly(&mut holdfast.command(&[
                    "start",
                    "--worktree",
                    "--in",
                    "tmux",
                    "--name",
                    &name,
                ]));
            } else {
                let folder = format!("{}/{name}", sandbox.home().display());
                run_quietly(sandbox.command("git").args(["worktree", "add", "-q", &folder]));
                tmux.run(&["new-window", "-d", "-n", &name, "-c", &folder, "claude"]);
            }
            while !has_status() {
                sleep(Duration::from_millis(5));
            }
        });
        tmux.run(&["kill-window", "-t", &name]);
        sleep(Duration::from_secs(1));
        time
    });
    row(
        &format!("`start --worktree`, over git's and Claude Code's own {:.0} ms", bare.median),
        ours.median - bare.median,
        "ms",
    );

    let sandbox = Sandbox::new();
    sandbox.shell(sandbox.project(), FIRST_COMMIT);
    let (log, tmux) = (sandbox.root().join("git-calls"), Tmux::new(&sandbox));
    let script = format!(
        "#!/bin/sh\necho >>{}\nexec {} \"$@\"\n",
        log.display(),
        system_program("git").display()
    );
    fs::write(sandbox.root().join("git.txt"), script).expect("writing a script");
    sandbox.shell(sandbox.root(), "install -D git.txt bin/git");
    (0..20).for_each(|number| drop(agent_in(&sandbox, &tmux, &format!("a{number}"))));
    sandbox.holdfast().wait_board("git's answers", |board| {
        board.sessions().iter().filter(|row| row["git"].is_object()).count() == 20
    });
    sleep(Duration::from_secs(2));
    let calls = || fs::metadata(&log).expect("git was called").len();
    let before = calls();
    sleep(Duration::from_secs(20));
    row("git commands in 20 s, 20 idle rows", (calls() - before) as f64, "");
}

/// Each task has a commit and an uncommitted file, and its base has moved and is checked out.
pub fn land() {
    let sandbox = Sandbox::new();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    sandbox.shell(sandbox.project(), FIRST_COMMIT);
    sandbox.install("claude", claude_binary());
    sandbox.configure("[land]\ncheck = 'true'");
    let _keeps_tmux_running = tmux.session("other");
    let mut round = 0;
    let mut ways = [(true, true), (true, false), (false, false)];
    let [live, stopped, bare] = medians(9, &mut ways, |(is_ours, has_agent)| {
        round += 1;
        let name = format!("task-{round}");
        let folder = sandbox.home().join("project.worktrees").join(&name);
        if *is_ours {
            holdfast.json(&["start", "--worktree", "--in", "tmux", "--name", &name]);
            holdfast.run(&["wait", &name, "--status", "idle"]).exits(0);
            if !*has_agent {
                holdfast.run(&["kill", &name]).exits(0);
            }
        } else {
            sandbox.shell(sandbox.project(), &format!("git worktree add -q {}", folder.display()));
        }
        sandbox
            .shell(&folder, &format!("echo {round} >>f1; git commit -qam One; echo {round} >>f2"));
        sandbox.shell(sandbox.project(), &format!("echo {round} >>f3; git commit -qam Other"));
        sleep(Duration::from_secs(1));
        let by_hand = format!(
            "cd {0}; git add -A; git commit -qm Two; git rebase -q main; sh -c true; cd -; \
             git merge -q --ff-only {name}; git worktree remove {0}; git branch -qd {name}",
            folder.display()
        );
        milliseconds(|| match is_ours {
            true => run_quietly(&mut holdfast.command(&["land", &name, "-m", "Two"])),
            false => run_quietly(sandbox.command("sh").args(["-ec", &by_hand])),
        })
    });
    row(
        &format!("what `land` adds to git's and the check's own {:.0} ms", bare.median),
        stopped.median - bare.median,
        "ms",
    );
    row("the same, with the wait for Claude Code to exit", live.median - bare.median, "ms");
}

/// It takes an hour.
pub fn points() {
    let sandbox = GitHub::sandbox();
    let prs: Vec<_> = (1..=100).map(|number| json!({"number": number, "branch": format!("b{number}"), "checks": {"tests": "SUCCESS"}})).collect();
    let github =
        GitHub::start(&sandbox, "forward = ['checks', 'reviews', 'conflicts']", json!(prs));
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    sandbox.shell(
        sandbox.project(),
        &format!(
            "{FIRST_COMMIT}; git checkout -qb b1; git remote add origin http://{}/acme/api",
            github.host
        ),
    );
    for (name, numbers) in [("one", 1..=50), ("two", 51..=100)] {
        let agent = agent_in(&sandbox, &tmux, name);
        holdfast.wait_row(agent.process, "its identity", |row| row["identity"]["verified"] == true);
        numbers.for_each(|number| {
            drop(holdfast.json(&[
                "pr",
                "set",
                name,
                &number.to_string(),
                "--status",
                "active",
                "--context",
                "Mine",
            ]))
        });
    }
    sleep(Duration::from_secs(3600));
    let points: f64 =
        github.requests().iter().filter_map(|request| request["points"].as_f64()).sum();
    row(
        &format!("GitHub's points in an hour, 100 open PRs, {} requests", github.requests().len()),
        points,
        "",
    );
}
