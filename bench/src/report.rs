//! The table of results, printed a row at a time.

use std::fs;

pub fn header() {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
    let cores = std::thread::available_parallelism().map_or(0, usize::from);
    let kernel = rustix::system::uname().release().to_string_lossy().into_owned();
    println!("{cores} cores of {}, Linux {kernel}\n", model.unwrap_or("an unknown processor"));
    println!("Quartiles are in brackets.\n");
    println!("| measure | Holdfast | beside | ratio |\n|---|---|---|---|");
}

/// Three significant digits.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().take_while(|&&floor| value.abs() < floor).count();
    if value == 0.0 { "0".to_owned() } else { format!("{value:.decimals$}") }
}

/// A median, and the quartiles of the samples that it was taken from.
#[derive(Clone, Copy)]
pub struct Figure {
    pub median: f64,
    quartiles: Option<[f64; 2]>,
}

impl Figure {
    pub fn of(samples: Vec<f64>) -> Figure {
        let [low, median, high] = [25, 50, 75].map(|percent| percentile(samples.clone(), percent));
        Figure { median, quartiles: Some([low, high]) }
    }

    fn in_unit(self, unit: &str) -> String {
        let spread = |[low, high]: [f64; 2]| format!(" ({}–{})", figure(low), figure(high));
        format!("{} {unit}{}", figure(self.median), self.quartiles.map(spread).unwrap_or_default())
    }
}

impl From<f64> for Figure {
    fn from(median: f64) -> Figure {
        Figure { median, quartiles: None }
    }
}

pub fn row(measure: &str, value: impl Into<Figure>, unit: &str) {
    println!("| {measure} | {} | | |", value.into().in_unit(unit));
}

/// A figure, and a peer's from the same run.
pub fn row_beside(
    measure: &str,
    ours: impl Into<Figure>,
    unit: &str,
    peer: &str,
    theirs: impl Into<Figure>,
) {
    let (ours, theirs) = (ours.into(), theirs.into());
    let ratio = figure(ours.median / theirs.median);
    println!("| {measure} | {} | {peer} {} | {ratio}× |", ours.in_unit(unit), theirs.in_unit(unit));
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

/// The median of each contestant over `rounds`, in which they take turns and so meet the same load.
pub fn medians<T, const N: usize>(
    rounds: usize,
    contestants: &mut [T; N],
    mut measure: impl FnMut(&mut T) -> f64,
) -> [Figure; N] {
    let (mut samples, mut order) = ([const { Vec::new() }; N], Vec::from_iter(0..N));
    for _ in 0..rounds {
        fastrand::shuffle(&mut order);
        order.iter().for_each(|&at| samples[at].push(measure(&mut contestants[at])));
    }
    samples.map(Figure::of)
}

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = std::time::Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}
