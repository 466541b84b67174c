//! A day's load under seeded random faults, with every promise checked after each step.

mod agents;
mod clients;
mod footprint;
mod shells;
mod steps;

use std::collections::BTreeMap;
use std::fmt;

use holdfast_testkit::{Claude, Holdfast, Sandbox, Signal, Tmux, eventually};

use self::agents::Agents;
use self::clients::{Client, ExampleApp};
use self::footprint::Footprint;
use self::shells::Shells;
use self::steps::{Fault, Step, Steps, Work};
use crate::Prompts;
use crate::faults::outlast_the_ttl;

/// How many held sessions have a client attached.
const CLIENTS: usize = 3;

/// What a run did and compared.
#[derive(Debug, Default)]
pub struct Report {
    /// How often each role got `kill -9`.
    pub kills: BTreeMap<&'static str, usize>,
    steps: usize,
    log_bytes: u64,
    client_lines: u64,
    repaints: u64,
    decisions: usize,
    prompts: String,
    footprint: String,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: usize = self.kills.values().sum();
        writeln!(f, "{total} kills in {} steps: {:?}", self.steps, self.kills)?;
        writeln!(f, "{} bytes of output compared in the logs", self.log_bytes)?;
        writeln!(f, "{} lines compared at clients, {} repaints", self.client_lines, self.repaints)?;
        writeln!(f, "{} decisions about pull requests kept", self.decisions)?;
        writeln!(f, "{}", self.prompts)?;
        f.write_str(&self.footprint)
    }
}

/// Takes the steps that `seed` gives until `kills` roles have been killed. Panics at the first loss.
pub fn run(seed: u64, kills: usize) -> Report {
    let sandbox = Sandbox::new();
    let mut trail = Trail { seed, kills, steps: Vec::new() };
    let mut soak = Soak::start(&sandbox);
    let pane = Tmux::new(&sandbox).session("prompted");
    let mut prompts = Prompts::to(&sandbox, Claude::start(&pane));
    let mut steps = Steps::new(seed, kills);
    while let Some(step) = steps.next(soak.report.kills.values().sum()) {
        trail.steps.push(step);
        soak.work(step.work);
        if step.fault.ends("watcher") {
            // A turn that is not judged by then is history to the next watcher, as the manual says.
            soak.agents.check(soak.holdfast);
        }
        // Typing takes a few steps, so a fault may land anywhere in it.
        if prompts.waiting() == 0 {
            prompts.queue_one();
        }
        soak.inflict(step.fault);
        soak.check();
    }
    // What is draining now has to come back too.
    soak.shells.restore();
    soak.check();
    prompts.wait_until_at_most(0);
    prompts.check_arrivals();
    // Only a kill in the midst of typing may leave a prompt in doubt.
    assert!(prompts.doubted.len() <= 2 + kills / 10, "{prompts}");
    Report {
        prompts: prompts.to_string(),
        steps: trail.steps.len(),
        log_bytes: soak.shells.checked_bytes(),
        client_lines: soak.clients.iter().map(|client| client.lines).sum(),
        repaints: soak.clients.iter().map(|client| client.repaints).sum(),
        decisions: soak.agents.decisions(),
        footprint: soak.footprint.to_string(),
        ..soak.report
    }
}

/// Prints how to repeat a run that fails.
struct Trail {
    seed: u64,
    kills: usize,
    steps: Vec<Step>,
}

impl Drop for Trail {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.steps.iter().zip(1..).for_each(|(step, number)| eprintln!("{number:4} {step:?}"));
            eprintln!("seed {0} failed. Repeat it with: chaos/soak {1} {0}", self.seed, self.kills);
        }
    }
}

struct Soak<'a> {
    sandbox: &'a Sandbox,
    holdfast: Holdfast<'a>,
    agents: Agents,
    shells: Shells<'a>,
    clients: Vec<Client<'a>>,
    app: ExampleApp<'a>,
    footprint: Footprint,
    report: Report,
}

impl<'a> Soak<'a> {
    fn start(sandbox: &'a Sandbox) -> Self {
        let holdfast = sandbox.holdfast();
        let agents = Agents::start(sandbox, shells::SETTINGS);
        let mut shells = Shells::start(sandbox);
        let attach = |held| Client::attach(sandbox, held);
        let clients = shells.held().take(CLIENTS).map(attach).collect();
        let app = ExampleApp::launch(sandbox);
        shells.fill_the_scrollback();
        let footprint = Footprint::measure(holdfast);
        Soak {
            sandbox,
            holdfast,
            agents,
            shells,
            clients,
            app,
            footprint,
            report: Report::default(),
        }
    }

    fn work(&mut self, work: Work) {
        match work {
            Work::Nothing => {}
            Work::Judge(decision) => self.agents.take_a_turn(decision),
            Work::Correct(decision) => self.agents.correct(self.holdfast, decision),
            Work::LeaveOrphan => self.shells.leave_orphan(),
            Work::OutlastTheTtl => outlast_the_ttl(self.sandbox),
            Work::SwitchRestore => self.shells.switch_restore(),
            Work::Restore => self.shells.restore(),
            Work::Rotate => self.shells.rotate(),
            Work::DeleteSnapshot(choice) => self.shells.delete_snapshot(choice),
            Work::KillExampleApp => self.app.kill_and_relaunch(),
        }
    }

    fn inflict(&mut self, fault: Fault) {
        match fault {
            Fault::Kill(role) => self.kill(role),
            Fault::KillAgainAsItStarts(role) => {
                let known = self.holdfast.processes();
                self.kill(role);
                let successor = eventually(&format!("the next {role}"), || {
                    let mut started = self.holdfast.processes();
                    started.retain(|process| !known.contains(process));
                    started.into_iter().find(|new| new.command_line().ends_with(role)).ok_or("none")
                });
                successor.kill();
                *self.report.kills.entry(role).or_default() += 1;
            }
            Fault::Freeze { role, time, then_kill } => {
                let process = self.holdfast.role(role).process;
                process.signal(Signal::STOP);
                // The length of the freeze is the fault, so there is no condition to wait for.
                std::thread::sleep(time);
                if then_kill {
                    process.kill();
                    self.count_kill(role);
                } else {
                    process.signal(Signal::CONT);
                }
            }
            Fault::Restart => {
                self.holdfast.run(&["service", "restart"]).exits(0);
                self.shells.note_terminal_death();
            }
        }
        // A command starts the supervisor, should that be what died.
        self.holdfast.start();
    }

    fn kill(&mut self, role: &'static str) {
        self.holdfast.role(role).process.kill();
        self.count_kill(role);
    }

    fn count_kill(&mut self, role: &'static str) {
        *self.report.kills.entry(role).or_default() += 1;
        if role == "terminal" {
            self.shells.note_terminal_death();
        }
    }

    fn check(&mut self) {
        self.shells.check();
        if !self.shells.are_draining() {
            let mut printed = self.shells.lines_printed();
            self.clients.iter_mut().for_each(|client| client.check(printed.next().unwrap_or(0)));
        }
        self.app.check();
        self.agents.check(self.holdfast);
        self.footprint.check(self.holdfast, CLIENTS);
    }
}
