//! The two links, and the tests between them.

use std::ffi::OsString;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};

use crate::ordinary_use::{TESTS, grouped_by_use};
use crate::tracing::Traced;

pub fn link_in_order_of_use(arguments: &[OsString]) -> anyhow::Result<()> {
    let tests =
        env::var_os("HOLDFAST_PRODUCT_TESTS").context("HOLDFAST_PRODUCT_TESTS is not set")?;
    let scratch = tempfile::tempdir()?;
    let [program, order] = ["holdfast", "order"].map(|name| scratch.path().join(name));

    let keeps_names = |word: &&OsString| !word.as_encoded_bytes().starts_with(b"-Wl,--strip");
    link(cc()?.args(arguments.iter().filter(keeps_names)).arg("-o").arg(&program))?;

    let (traced, mut runs) = (Traced::set_breakpoints(&program)?, Vec::new());
    for name in TESTS {
        let mut test = Command::new(&tests);
        test.args(["--exact", name]).env("HOLDFAST_BIN", &program);
        let functions = traced.functions_run_by(&test)?;
        ensure!(!functions.is_empty(), "the test {name} did not run the program");
        runs.push(functions);
    }
    fs::write(&order, grouped_by_use(&runs).join("\n"))?;

    let ordering = ["-Wl,--no-warn-symbol-ordering", "-Xlinker", "--symbol-ordering-file"];
    link(cc()?.args(arguments).args(ordering).arg("-Xlinker").arg(order))
}

/// `cc` with Rust's own lld, since GNU ld takes no order. rustc puts that on its linker's `PATH`.
fn cc() -> anyhow::Result<Command> {
    let lld = which::which("rust-lld").context("linking needs rust-lld, which rustup installs")?;
    let mut cc = Command::new("cc");
    cc.arg("-B").arg(lld.with_file_name("gcc-ld")).arg("-fuse-ld=lld");
    Ok(cc)
}

fn link(cc: &mut Command) -> anyhow::Result<()> {
    ensure!(cc.status().context("cannot run cc")?.success(), "cc failed");
    Ok(())
}
