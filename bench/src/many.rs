//! Many held sessions: their memory, one more, and recovery from a kill.

use std::thread::sleep;
use std::time::Duration;

use holdfast_testkit::{Holdfast, Role, Value, holdfast_binary};

use crate::keeper::{Keeper, Kind};
use crate::report::{Figure, medians, milliseconds, row, row_beside};
use crate::usage;

/// A role that has lived this long is started again with no delay.
const STABLE_AFTER: Duration = Duration::from_secs(5);
/// How long after the last output the memory is measured.
const MEMORY_DELAY: Duration = Duration::from_secs(2);
/// How many more sessions are started, each timed.
const MORE: usize = 41;

fn filled(kind: Kind, count: usize) -> Keeper {
    let keeper = Keeper::new(kind).with_log(2000);
    for name in (0..count).map(|number| format!("s{number}")) {
        keeper.create(&name, "cat log; finish");
        keeper.wait_finished(&name, None);
    }
    sleep(MEMORY_DELAY);
    keeper
}

/// From the kill until the role is up, every session is attached to the holder, and no row is stale.
fn recovery_milliseconds(holdfast: Holdfast<'_>, role: &Role, count: usize) -> f64 {
    let is_back = |row: &Value| {
        row["name"] == *role.name && row["state"] == "up" && row["pid"] != role.process.pid
    };
    // As text, since parsing a thousand rows here would take longer than what is measured.
    let has_all = |arguments: &[&str], sign: &str| {
        let output = holdfast.command(arguments).output().expect("running holdfast").stdout;
        memchr::memmem::find_iter(&output, sign).count() >= count
    };
    milliseconds(|| {
        role.process.kill();
        holdfast.command(&["service", "start"]).output().expect("running holdfast");
        while !holdfast.status()["roles"].as_array().is_some_and(|rows| rows.iter().any(is_back)) {}
        while !has_all(&["escrow", "ls", "--json"], "\"attached\"") {}
        while !has_all(&["ls", "--json"], "\"stale\":false") {}
    })
}

/// The size of the program, and its memory with a single session.
pub fn smallest() {
    let size = holdfast_binary().metadata().expect("the program").len();
    row("the program", size as f64 / 1e6, "MB");
    let memory = |_| usage::megabytes(&filled(Kind::Holdfast, 1).processes());
    row("memory, one session", Figure::of((0..5).map(memory).collect()), "MB");
}

pub fn one_more() {
    let (mut keepers, mut number) = ([1000, 100].map(|count| filled(Kind::Holdfast, count)), 0);
    let [many, few] = medians(MORE, &mut keepers, |keeper| {
        number += 1;
        sleep(Duration::from_millis(100));
        milliseconds(|| keeper.create(&format!("more{number}"), ":"))
    });
    row_beside("one more session after 1,000", many, "ms", "after 100", few);
}

pub fn measure(count: usize) {
    let tmux = usage::megabytes(&filled(Kind::Tmux, count).processes());
    let keeper = filled(Kind::Holdfast, count);
    let (holdfast, processes) = (keeper.sandbox.holdfast(), keeper.processes());
    let memory = usage::megabytes(&processes);
    row_beside(&format!("memory, {count} sessions of 2,000 lines"), memory, "MB", "tmux", tmux);
    sleep(STABLE_AFTER);
    let cpu = usage::cpu_percent(&processes, Duration::from_secs(10));
    row(&format!("CPU, {count} quiet sessions"), cpu, "%");

    let recover = |role: &Role| {
        sleep(Duration::from_secs(1));
        (recovery_milliseconds(holdfast, role, count), role.name.clone())
    };
    let times: Vec<_> = holdfast.roles().iter().map(recover).collect();
    let (time, role) = times.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("some roles");
    let measure = format!("back after `kill -9`, {count} sessions; slowest is the {role}");
    row(&measure, time, "ms");
}
