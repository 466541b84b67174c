//! `holdfast doctor`: what is wrong with this machine's set-up, and how to mend it.

use holdfast_protocol::text;
use serde_json::json;

use crate::doctor::{self, Finding, Level};
use crate::output::{BOLD, DIM, Output};
use crate::service::Service;

/// Check tmux, agents, the model, GitHub, storage and limits, and say how to mend what is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast doctor")]
pub struct Args {}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let findings = doctor::examine(service);
        let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
        let report = json!({ "ok": problems == 0, "findings": findings });
        output.report(&report, || findings.iter().map(lines).collect::<Vec<_>>().join("\n"))?;
        anyhow::ensure!(problems == 0, "problems found: {problems}");
        Ok(())
    }
}

fn lines(Finding { area, level, message, remedy }: &Finding) -> String {
    let (style, word) = match level {
        Level::Ok => (DIM, "ok"),
        Level::Warning => (BOLD, "warning"),
        Level::Problem => (BOLD, "problem"),
    };
    let remedy = remedy.as_deref().map(|remedy| format!("\n{:18}→ {}", "", text::plain(remedy)));
    format!(
        "{style}{word:<8}{style:#} {area:<8} {}{}",
        text::plain(message),
        remedy.unwrap_or_default()
    )
}
