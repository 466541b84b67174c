//! `holdfast completions` and `holdfast manual`: what a package installs beside the program.

use std::path::Path;

use anyhow::Context;

use crate::output;

pub fn print(shell: clap_complete::Shell, mut command: clap::Command) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "holdfast", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())
}

pub fn write_manual(folder: &Path, command: clap::Command) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(command, folder))
        .with_context(|| format!("cannot write to {}", folder.display()))
}
