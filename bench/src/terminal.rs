//! The live terminal of the web board: the time from a key to its showing, and what watching costs.

use std::thread::sleep;
use std::time::Duration;

use holdfast_testkit::{Browser, Device, Sandbox, Signal, StandIn, Terminal, Tmux};

use crate::report::{percentile, row};
use crate::usage;

const KEYS: usize = 60;
const CPU_TIME: Duration = Duration::from_secs(10);
/// Longer than the service goes on waiting for a change after its watcher has left.
const SETTLING_TIME: Duration = Duration::from_secs(4);
/// Echoes keys until Enter, and then prints 50 lines a second, in colour.
const PROGRAM: &str =
    r"echo ready; read; while :; do printf '\033[32m%s\033[m built\n' $RANDOM; read -t 0.02; done";
/// Has `window.shown` give the time from the next key to the frame after the one that draws its echo.
const TIME_NEXT_KEY: &str = "void (window.shown = new Promise((done) => {
    const view = document.getElementById('terminal-view');
    const before = view.textContent;
    addEventListener('keydown', ({ timeStamp }) => {
        const look = () => requestAnimationFrame(view.textContent === before ? look : () => done(performance.now() - timeStamp));
        requestAnimationFrame(look);
    }, { once: true, capture: true });
}))";

pub fn measure() {
    for kind in ["held", "tmux"] {
        let sandbox = Sandbox::new();
        let id = if kind == "held" {
            sandbox.holdfast().hold("busy", &["bash", "-c", PROGRAM]).id
        } else {
            // A suspended agent keeps the pane on the board.
            let pane = Tmux::new(&sandbox).session("busy");
            let agent = StandIn::start(&pane).process;
            let row = sandbox.holdfast().wait_status(agent, "idle");
            agent.signal(Signal::STOP);
            pane.wait_text("Stopped");
            pane.enter(&format!("clear; {PROGRAM}"));
            row["id"].as_str().expect("an id").to_owned()
        };
        measure_session(&sandbox, kind, &id);
    }
}

fn measure_session(sandbox: &Sandbox, kind: &str, id: &str) {
    let holdfast = sandbox.holdfast();
    let server = holdfast.spawn(&["web", "--json", "--port", "0"]);
    let url = server.wait_json_line("its address", |_| true)["url"].take();
    let browser = Browser::open(sandbox, Device::Phone, url.as_str().expect("an address"));
    browser.see(".row");
    let go = |hash: &str| browser.step("evaluate", format!("location.hash = '{hash}'"));
    let terminal = format!("session={id}&view=terminal");
    go(&terminal);
    browser.see("#terminal-view :text('ready')");
    browser.click(".terminal-bar button:text-is('Type')");
    let time_key = |_| {
        sleep(Duration::from_millis(fastrand::u64(50..150)));
        browser.step("evaluate", TIME_NEXT_KEY);
        browser.step("press", "x");
        browser.step("evaluate", "window.shown").as_f64().expect("a time")
    };
    let times: Vec<_> = (0..KEYS).map(time_key).collect();
    for percent in [50, 95] {
        let measure = format!("live terminal, {kind}: from a key to its showing, p{percent}");
        row(&measure, percentile(times.clone(), percent), "ms");
    }

    browser.step("press", "Enter");
    browser.see("#terminal-view :text('built')");
    // A restarted watcher has never been asked for the screen.
    go("");
    holdfast.kill_and_recover("watcher");
    let mut service: Vec<_> = holdfast.roles().into_iter().map(|role| role.process).collect();
    service.push(server.process());
    for (state, hash) in [("unwatched", ""), ("watched", &terminal), ("once it is left", "")] {
        go(hash);
        sleep(SETTLING_TIME);
        let cpu = usage::cpu_percent(&service, CPU_TIME);
        row(&format!("CPU with a busy {kind} terminal, {state}"), cpu, "% of a core");
    }
}
