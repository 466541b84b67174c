//! `holdfast usage`: what the agents have spent.

use holdfast_protocol::operations::CountUsage;
use holdfast_protocol::usage::{By, Spent, Total};

use crate::client::agents;
use crate::client::service::Service;
use crate::output::{self, BOLD, DIM, Output, PLAIN};
use crate::present::{limits, words};

/// Add up the tokens that the agents have spent, also before Holdfast
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast usage --by pr --since 7d")]
pub struct Args {
    /// day, project, session, agent or pr
    #[arg(long, value_name = "WHAT", default_value = "day", value_parser = agents::parse_by)]
    by: By,
    /// Only since then, such as 7d or 2026-12-24
    #[arg(long, value_name = "TIME", value_parser = words::parse_since)]
    since: Option<jiff::Timestamp>,
    /// Show instead how much of each plan's limits is used, and when they reset
    #[arg(long, conflicts_with_all = ["by", "since"])]
    limits: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        if self.limits {
            return show_limits(service, output);
        }
        let rows = service.run_on(None, CountUsage { by: self.by, since: self.since })?;
        let unreadable = agents::unreadable(service);
        unreadable.iter().for_each(|file| output::note(&format!("not counted: {file}")));
        output.report(&serde_json::json!({"rows": rows, "unreadable": unreadable}), || {
            let mut all = Total::default();
            all.key = "total".to_owned();
            rows.iter().for_each(|row| all.spent.add(row.spent));
            let cells = |(row, style): (&Total, _)| {
                let count = |part: Option<u64>| (style, part.map_or("-".to_owned(), words::tokens));
                let Spent { input, output, cache_read, cache_write, .. } = row.spent;
                [
                    (style, row.key.clone()),
                    count(input),
                    count(output),
                    count(cache_read),
                    count(cache_write),
                    (style, words::dollars(&row.spent).unwrap_or("-".to_owned())),
                    (DIM, row.title.clone().unwrap_or_default()),
                ]
            };
            let key = self.by.name().to_uppercase();
            let headings = [&key, "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST", ""];
            let styled = rows.iter().map(|row| (row, PLAIN)).chain([(&all, BOLD)]);
            output::table(headings, styled.map(cells).collect())
        })
    }
}

fn show_limits(service: &Service, output: Output) -> anyhow::Result<()> {
    let (board, now) = (service.board(false, false)?, jiff::Timestamp::now());
    let used = limits::used(&board.sessions, now);
    output.report(&serde_json::json!({ "limits": used }), || {
        let cells = |one: &limits::Used| {
            let reset = one.limit.resets_at.zip(one.time_left(now)).map(|(at, left)| {
                let at = at.to_zoned_datetime(jiff::tz::TimeZone::system());
                format!("in {left}, {}", at.strftime("%a %H:%M"))
            });
            [
                (PLAIN, one.account.clone()),
                (PLAIN, one.limit.window.clone()),
                (BOLD, format!("{}%", one.limit.percent_used)),
                (PLAIN, reset.unwrap_or("-".to_owned())),
            ]
        };
        match used.is_empty() {
            true => "No running agent has reported its plan's limits. Claude Code and Codex do, \
                     with a subscription and native control."
                .to_owned(),
            false => output::table(
                ["AGENT", "WINDOW", "USED", "RESETS"],
                used.iter().map(cells).collect(),
            ),
        }
    })
}
