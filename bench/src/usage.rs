//! What processes cost, as `/proc` tells it.

use std::fs;
use std::time::{Duration, Instant};

use holdfast_testkit::Process;

fn field(process: Process, file: &str, name: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{}/{file}", process.pid)).expect("a live process");
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    value.and_then(|value| value.parse().ok()).unwrap_or_else(|| panic!("no {name} in {file}"))
}

/// Proportional set size, in which shared pages count once between all who share them.
pub fn megabytes(processes: &[Process]) -> f64 {
    processes.iter().map(|&one| field(one, "smaps_rollup", "Pss:") * 1024.0 / 1e6).sum()
}

pub fn bytes_written(processes: &[Process]) -> f64 {
    processes.iter().map(|&one| field(one, "io", "write_bytes:")).sum()
}

/// The time of the children that a process has waited for, which is kept in clock ticks.
pub fn children_cpu_seconds(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).expect("a live process");
    let fields = stat.rsplit(") ").next().expect("fields after the name").split(' ');
    let ticks: f64 = fields.skip(13).take(2).flat_map(str::parse::<f64>).sum();
    ticks / rustix::param::clock_ticks_per_second() as f64
}

/// A process's own time, with that of its threads that have ended.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn own_cpu_seconds(pid: u32) -> f64 {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call fills the one value that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid as i32, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    assert!(is_read, "process {pid} has gone");
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[cfg(not(target_os = "linux"))]
fn own_cpu_seconds(_: u32) -> f64 {
    panic!("the benchmark measures with Linux's /proc and process clocks")
}

/// Their time, and that of their children.
pub fn cpu_seconds(processes: &[Process]) -> f64 {
    processes.iter().map(|one| own_cpu_seconds(one.pid) + children_cpu_seconds(one.pid)).sum()
}

/// The share of one core that they use over `time`, in percent.
pub fn cpu_percent(processes: &[Process], time: Duration) -> f64 {
    let (before, start) = (cpu_seconds(processes), Instant::now());
    std::thread::sleep(time);
    (cpu_seconds(processes) - before) / start.elapsed().as_secs_f64() * 100.0
}
