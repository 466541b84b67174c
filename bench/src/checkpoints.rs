//! What a checkpoint costs in time beside `git status`, and what a thousand turns cost on disk.

use std::fs;
use std::io::Write;
use std::thread::sleep;
use std::time::Duration;

use holdfast_testkit::{Sandbox, Worker};

use crate::report::{milliseconds, percentile, row, row_beside};
use crate::watching::run_quietly;

const SIZES: [usize; 2] = [1000, 100_000];
const ROUNDS: usize = 41;
const TURNS: usize = 1000;

fn path(number: usize) -> String {
    format!("d{}/e{}/file{number}.txt", number / 3000, number / 100)
}

/// About `bytes` of lines that no other file has.
fn lines(random: &mut fastrand::Rng, bytes: usize) -> String {
    (0..bytes / 50).map(|_| format!("{:032x}{:016x}\n", random.u128(..), random.u64(..))).collect()
}

/// A repository of so many committed files of 1 KB.
fn repository(files: usize, random: &mut fastrand::Rng) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in (0..files).map(|number| sandbox.project().join(path(number))) {
        fs::create_dir_all(file.parent().expect("a folder")).expect("making a folder");
        fs::write(file, lines(random, 1000)).expect("writing");
    }
    // git reads a file again and again if it was written in the same second as the index.
    sleep(Duration::from_secs(1));
    let commit = "git init -q; git -c core.bigFileThreshold=1 add .; git -c gc.auto=0 -c maintenance.auto=false commit -qm First; sync";
    sandbox.shell(sandbox.project(), commit);
    sandbox
}

fn append(sandbox: &Sandbox, number: usize, text: &str) {
    let file = fs::File::options().append(true).open(sandbox.project().join(path(number)));
    file.and_then(|mut file| file.write_all(text.as_bytes())).expect("appending");
}

/// `review --done` takes one checkpoint and stores its number, so its whole time is an upper bound.
pub fn time() {
    for files in SIZES {
        let mut random = fastrand::Rng::with_seed(1);
        let sandbox = repository(files, &mut random);
        let _worker = Worker::start(&sandbox, "api");
        let checkpoint = || {
            milliseconds(|| {
                run_quietly(&mut sandbox.holdfast().command(&["review", "api", "--done"]))
            })
        };
        row(&format!("{files} files: the first checkpoint, and a second"), checkpoint(), "ms");
        let (mut ours, mut gits) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            append(&sandbox, random.usize(..files), "more\n");
            ours.push(checkpoint());
            sleep(Duration::from_millis(100));
            gits.push(milliseconds(|| run_quietly(sandbox.command("git").arg("status"))));
            sleep(Duration::from_millis(100));
        }
        for percent in [50, 95] {
            let measure = format!("{files} files: a checkpoint of a one-file change, p{percent}");
            let [ours, git] = [&ours, &gits].map(|times| percentile(times.clone(), percent));
            row_beside(&measure, ours, "ms", "git status", git);
        }
    }
}

pub fn disk() {
    for (files, bytes) in [(SIZES[0], 100), (SIZES[0], 10_000), (SIZES[1], 100)] {
        let mut random = fastrand::Rng::with_seed(1);
        let sandbox = repository(files, &mut random);
        let worker = Worker::start(&sandbox, "api");
        let size = || -> f64 {
            // The service joins packs a moment after a turn.
            sleep(Duration::from_secs(5));
            sandbox.holdfast().run(&["turns", "api"]).exits(0);
            sandbox.shell(sandbox.state(), "du -sk checkpoints | cut -f1").parse().expect("a size")
        };
        let before = size();
        for _ in 0..TURNS {
            worker.begin("Go on");
            append(&sandbox, random.usize(..SIZES[0]), &lines(&mut random, bytes));
            worker.end();
        }
        row(&format!("{files} files: disk before any turn"), before / 1024.0, "MiB");
        let measure =
            format!("{files} files: growth after {TURNS} turns that each add {bytes} bytes");
        row(&measure, (size() - before) / 1024.0, "MiB");
    }
}
