//! What watching costs. The agents are stand-ins that write Claude Code's files.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fs, thread};

use holdfast_testkit::{Holdfast, Process, Sandbox, StandIn, Tmux, json};

use crate::report::{medians, milliseconds, percentile, row, row_beside};
use crate::usage;

const BUSY_AGENTS: usize = 5;
/// How often a busy agent adds a line to its transcript.
const STEP_PERIOD: Duration = Duration::from_millis(500);
const CPU_TIME: Duration = Duration::from_secs(20);
const CPU_ROUNDS: usize = 5;
const CHANGES: usize = 200;

pub fn agent_in(sandbox: &Sandbox, tmux: &Tmux<'_>, name: &str) -> StandIn {
    StandIn::start_by(sandbox, None, |line| {
        let command = format!("exec {line}");
        let pid = tmux.run(&["new", "-d", "-s", name, "-P", "-F", "#{pane_pid}", &command]);
        Process::find(pid.trim().parse().expect("a pid")).expect("the pane is alive")
    })
}

/// `holdfast events`, read with no delay of our own.
struct Events(Child, BufReader<ChildStdout>);

impl Events {
    fn open(holdfast: Holdfast<'_>) -> Events {
        let mut child =
            holdfast.command(&["events"]).stdout(Stdio::piped()).spawn().expect("events");
        let lines = BufReader::new(child.stdout.take().expect("a pipe"));
        let mut events = Events(child, lines);
        events.wait(&[]);
        events
    }

    fn wait(&mut self, signs: &[&str]) {
        let mut lines = (&mut self.1).lines().map_while(Result::ok);
        assert!(lines.any(|line| signs.iter().all(|sign| line.contains(sign))), "events ended");
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn step_line(agent: &StandIn, number: usize) -> String {
    let input = json!({ "command": format!("cargo test part_{number}") });
    let call =
        json!({ "type": "tool_use", "id": format!("t{number}"), "name": "Bash", "input": input });
    agent
        .line(json!({ "type": "assistant", "message": { "role": "assistant", "content": [call] } }))
}

pub fn keep_busy(agents: &[StandIn], is_over: &AtomicBool) {
    agents.iter().for_each(|agent| agent.prompt("Run the tests"));
    for number in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
        let agent = &agents[number % agents.len()];
        agent.append(step_line(agent, number));
        sleep(STEP_PERIOD / agents.len() as u32);
    }
}

pub fn run_quietly(command: &mut Command) {
    assert!(command.output().expect("running it").status.success(), "{command:?} failed");
}

/// What it would take to fork one `capture-pane` for each pane each second.
fn naive_cpu_percent(sandbox: &Sandbox, server: Process, count: usize) -> f64 {
    let cpu = || usage::children_cpu_seconds(std::process::id()) + usage::cpu_seconds(&[server]);
    let (before, captures) = (cpu(), 500);
    for pane in (0..captures).map(|number| format!("%{}", number % count)) {
        run_quietly(sandbox.command("tmux").args(["capture-pane", "-p", "-t", &pane]));
    }
    (cpu() - before) / captures as f64 * count as f64 * 100.0
}

fn measure_changes(holdfast: Holdfast<'_>, agents: &[StandIn], count: usize) {
    let (mut events, roles) = (Events::open(holdfast), holdfast.processes());
    let resting = usage::cpu_percent(&roles, CPU_TIME / 2) / 100.0;
    let (before, start) = (usage::cpu_seconds(&roles), Instant::now());
    let change = |number: usize| {
        sleep(Duration::from_millis(20));
        let (agent, begins) = (&agents[number / 2 % agents.len()], number.is_multiple_of(2));
        let status = if begins { "\"status\":\"working\"" } else { "\"status\":\"idle\"" };
        milliseconds(|| {
            if begins {
                agent.prompt("Go on")
            } else {
                agent.finish("Done.")
            }
            events.wait(&[&agent.conversation, status]);
        })
    };
    let times: Vec<_> = (0..CHANGES).map(change).collect();
    let cpu = usage::cpu_seconds(&roles) - before - resting * start.elapsed().as_secs_f64();
    for percent in [50, 99] {
        let measure = format!("registry to `events`, {count} panes, p{percent}");
        row(&measure, percentile(times.clone(), percent), "ms");
    }
    row(&format!("CPU of one change, {count} panes"), cpu / CHANGES as f64 * 1e3, "ms");
}

pub fn panes(count: usize) {
    let sandbox = Sandbox::new();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let agents: Vec<_> = (0..count).map(|n| agent_in(&sandbox, &tmux, &format!("a{n}"))).collect();
    let (busy, quiet) = agents.split_at(BUSY_AGENTS);
    for agent in quiet {
        agent.prompt("Hello");
        agent.finish("Hello.");
    }
    let (server, is_over) = (tmux.process(), AtomicBool::new(false));
    holdfast.wait_board("every agent", |board| {
        board.sessions().iter().filter(|row| row["identity"]["verified"] == true).count() == count
    });
    let roles = holdfast.processes();
    thread::scope(|scope| {
        scope.spawn(|| keep_busy(busy, &is_over));
        sleep(CPU_TIME / 4);
        let [cpu, naive] = medians(CPU_ROUNDS, &mut [true, false], |is_ours| match is_ours {
            // The panes print nothing, so all that tmux does is for us.
            true => usage::cpu_percent(&[&roles[..], &[server]].concat(), CPU_TIME / 2),
            false => naive_cpu_percent(&sandbox, server, count),
        });
        let measure = format!("CPU with tmux's, {count} panes, {BUSY_AGENTS} busy");
        row_beside(&measure, cpu, "%", "`capture-pane`", naive);
        row(&format!("memory, {count} panes"), usage::megabytes(&roles), "MB");

        let mut commands = [holdfast.command(&["ls"]), sandbox.command("tmux")];
        commands[1].args(["list-panes", "-a"]);
        let [ours, theirs] = medians(51, &mut commands, |one| milliseconds(|| run_quietly(one)));
        row_beside(&format!("`holdfast ls`, {count} panes"), ours, "ms", "`list-panes`", theirs);
        is_over.store(true, Ordering::Relaxed);
    });
    measure_changes(holdfast, &quiet[..20], count);
}

pub fn idle() {
    let sandbox = Sandbox::new();
    sandbox.holdfast().board();
    sleep(CPU_TIME / 4);
    let roles = sandbox.holdfast().processes();
    let before = usage::bytes_written(&roles);
    let cpu = usage::cpu_percent(&roles, Duration::from_secs(60));
    row("CPU, nothing happening and no tmux", cpu, "%");
    row("written to disk in that minute", usage::bytes_written(&roles) - before, "bytes");
}

pub fn huge_transcript() {
    let sandbox = Sandbox::new();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let [small, agent] = ["small", "huge"].map(|name| agent_in(&sandbox, &tmux, name));
    fs::remove_file(&agent.registry_file).expect("hiding the agent");
    let steps: String = (0..2000).map(|number| step_line(&agent, number)).collect();
    let (turn, mut file) = (agent.prompt_line("An old request") + &steps, agent.transcript());
    (0..1_000_000_000usize.div_ceil(turn.len()))
        .for_each(|_| file.write_all(turn.as_bytes()).expect("writing 1 GB"));
    agent.append(agent.prompt_line("The last request"));
    File::sync_all(&file).expect("writing 1 GB");

    // The code that reads a transcript is in memory before the measure.
    small.prompt("A small request");
    holdfast.wait_status(small.process, "working");
    let (roles, mut events) = (holdfast.processes(), Events::open(holdfast));
    sleep(CPU_TIME / 10);
    let before = usage::megabytes(&roles);
    let time = milliseconds(|| {
        agent.set_status("busy");
        events.wait(&[&agent.conversation, "The last request"]);
    });
    row("first sight of a 1 GB transcript", time, "ms");
    sleep(CPU_TIME / 10);
    row("memory added by it", usage::megabytes(&roles) - before, "MB");

    agent.finish("The last reply");
    let read = |_| {
        milliseconds(|| {
            let output = holdfast.command(&["transcript", "huge", "--last"]).output();
            assert_eq!(output.expect("running holdfast").stdout, b"The last reply\n")
        })
    };
    row("`transcript --last` on it, p50", percentile((0..21).map(read).collect(), 50), "ms");
}
