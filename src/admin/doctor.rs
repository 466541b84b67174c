//! `holdfast doctor`: checks the set-up, and gives a remedy for each finding.

mod finding;
mod installed;
mod machine;
mod running;
mod transcripts;

use holdfast_config::Settings;
use holdfast_protocol::text;
use serde_json::json;

use self::finding::{Finding, Level, ok, problem, warning};
use super::lifecycle;
use crate::client::service::{OLDER_SERVICE, Service};
use crate::output::{BOLD, DIM, Output};

/// Starts the service if it can, since most answers are the service's own.
fn examine(service: &Service) -> Vec<Finding> {
    let home = &service.home;
    let file = home.config_file().display();
    let mut findings = vec![match Settings::load(home.config_file()) {
        Ok(_) if !home.config_file().exists() => ok("settings", format!("defaults; no {file}")),
        Ok(_) => ok("settings", &file),
        Err(error) => problem("settings", error, format!("correct {file}")),
    }];
    match lifecycle::start(service) {
        Ok(()) if service.has_older_roles() => {
            let (cause, remedy) = OLDER_SERVICE.split_once("; ").unwrap_or_default();
            findings.push(warning("service", cause, remedy));
        }
        Ok(()) => findings.push(ok("service", "every role is up")),
        Err(error) => {
            findings.push(problem("service", format!("{error:#}"), "see `holdfast service logs`"));
        }
    }
    findings.extend([machine::tmux(), machine::git()]);
    let mut folders = Vec::new();
    if service.is_running()
        && let Ok(board) = service.board(false, false)
    {
        findings.extend(running::findings(&board));
        let here = board.sessions.iter().filter(|row| row.id.machine().is_none());
        folders.extend(here.map(|row| row.cwd.clone()));
        findings.extend(transcripts::findings(service));
    }
    let config = Settings::for_role(home).config;
    findings.push(machine::github(&config.github));
    findings.extend([machine::storage(home), machine::open_files()]);
    findings.extend(machine::snapshots(home));
    findings.extend(machine::logout(home));
    findings.extend(installed::findings(home, &config.notify, &folders));
    findings
}

pub fn run(service: &Service, output: Output) -> anyhow::Result<()> {
    let findings = examine(service);
    let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
    let report = json!({ "ok": problems == 0, "findings": findings });
    output.report(&report, || findings.iter().map(lines).collect::<Vec<_>>().join("\n"))?;
    anyhow::ensure!(problems == 0, "problems found: {problems}");
    Ok(())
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
