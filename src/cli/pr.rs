//! `holdfast pr`: which session works on which pull request.

use holdfast_protocol::board::{Board, ModelHealth};
use holdfast_protocol::operations::SetPr;
use holdfast_protocol::prs;
use holdfast_protocol::prs::{Context, Decision, Match, PrStatus};
use serde_json::json;

use crate::client::history::{self, EndedRecord};
use crate::client::prs::{Routed, parse_reference};
use crate::client::service::Service;
use crate::output::{BOLD, DIM, Output, PLAIN};
use crate::present::width;
use crate::{client, output};

/// List, search, route to or correct sessions' pull requests
#[derive(clap::Args)]
#[command(
    after_help = "REF is 12, #12, api#12, 'api PR 12', acme/api#12 or a URL.\n\nExample:\n  holdfast pr route api#12"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the records of one session, or of all
    #[command(visible_alias = "list", after_help = "Example:\n  holdfast pr ls api --history")]
    Ls {
        session: Option<String>,
        /// Add removed records
        #[arg(long)]
        history: bool,
        /// Add the records of conversations that have ended
        #[arg(long)]
        ended: bool,
    },
    /// List the records that a reference or some words match
    #[command(after_help = "Example:\n  holdfast pr search login timeout")]
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// Add removed records
        #[arg(long)]
        history: bool,
        /// Add the records of conversations that have ended
        #[arg(long)]
        ended: bool,
    },
    /// Name the one session that is active on a pull request; exit 3 if you must choose, and 4 if there is none
    #[command(after_help = "Example:\n  holdfast pr route acme/api#12")]
    Route {
        #[arg(required = true, value_name = "REF")]
        reference: Vec<String>,
    },
    /// Print a pull request's failing checks and unresolved review comments
    #[command(after_help = "Example:\n  holdfast pr feedback api#12 --send")]
    Feedback {
        #[arg(required = true, value_name = "REF")]
        reference: Vec<String>,
        /// Queue them for the one session that is active on it
        #[arg(long)]
        send: bool,
    },
    /// Correct a record yourself
    #[command(
        after_help = "Example:\n  holdfast pr set api acme/api#12 --status active --context 'Fixing the tests'"
    )]
    Set {
        session: String,
        #[arg(value_name = "REF")]
        reference: String,
        /// active, done or removed
        #[arg(long, value_parser = |word: &str| word.to_lowercase().parse::<PrStatus>())]
        status: PrStatus,
        /// One sentence on why; a record that exists may keep the one it has
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        context: Option<Context>,
    },
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let list = |board: &Board, prs: Vec<Match>, ended: Vec<EndedRecord>| {
            let mut all = prs.iter().map(|one| json!(one)).collect::<Vec<_>>();
            all.extend(ended.iter().map(|one| json!(one)));
            output.report(&json!({"prs": all}), || {
                if all.is_empty() { nothing(board) } else { table(&prs, &ended) }
            })
        };
        let ended_records = |is_wanted: bool, words: &str, history| match is_wanted {
            true => history::ended_records(service, words, history),
            false => Ok(Vec::new()),
        };
        match self.command {
            Command::Ls { session, history, ended } => {
                let named = session.map(|query| service.find(&query)).transpose()?;
                if let Some(row) = named.as_ref().filter(|row| !row.identity.verified) {
                    let reason = row.identity.reason.as_deref().unwrap_or_default();
                    return output.report(&json!({"prs": []}), || {
                        format!("No records are shown: the conversation is not verified.\n{reason}")
                    });
                }
                let id = named.map(|row| row.id.clone());
                let board = service.board(false, history)?;
                let rows =
                    board.sessions.iter().filter(|row| id.as_ref().is_none_or(|id| row.id == *id));
                let ended = ended_records(ended && id.is_none(), "", history)?;
                list(&board, prs::all(rows, history), ended)
            }
            Command::Search { query, history, ended } => {
                let (board, words) = (service.board(false, history)?, query.join(" "));
                let found = prs::search(&board.sessions, &words, history);
                list(&board, found, ended_records(ended, &words, history)?)
            }
            Command::Route { reference } => {
                let text = reference.join(" ");
                let routed = Routed::of(service, &text)?;
                let route = &routed.route;
                let chosen = route.candidates.first().filter(|_| route.decision == Decision::Route);
                output.report(&routed, || {
                    chosen
                        .map(|one| format!("{}  {}", one.session, one.session_name))
                        .unwrap_or_default()
                })?;
                Ok(routed.target(&text).map(drop)?)
            }
            Command::Feedback { reference, send } => {
                let told = client::prs::feedback(service, &reference.join(" "), send)?;
                output.report(&told, || told.message.clone())
            }
            Command::Set { session, reference, status, context } => {
                parse_reference(&reference)?;
                super::steer(service, output, &session, SetPr { reference, status, context })
            }
        }
    }
}

fn nothing(board: &Board) -> String {
    let note = board.health.model_note.as_deref().filter(|_| board.health.model != ModelHealth::Ok);
    format!("No pull requests.\n{}", note.unwrap_or_default())
}

fn table(matches: &[Match], ended: &[EndedRecord]) -> String {
    let live =
        matches.iter().map(|one| (&one.pr, one.session_name.clone(), one.pr.standing.troubles()));
    let ended =
        ended.iter().map(|one| (&one.pr, format!("ended {}", one.conversation), Vec::new()));
    let row = |(pr, session_name, troubles): (&prs::Pr, String, Vec<&str>)| {
        let style = if pr.status == PrStatus::Active { PLAIN } else { DIM };
        [
            (BOLD, pr.key().to_string()),
            (style, pr.status.to_string()),
            (style, session_name),
            (DIM, pr.state.as_deref().into_iter().chain(troubles).collect::<Vec<_>>().join(", ")),
            (style, width::fit(pr.title.as_deref().unwrap_or_default(), 40)),
            (style, pr.context.to_string()),
        ]
    };
    output::table(
        ["PR", "STATUS", "SESSION", "STATE", "TITLE", "CONTEXT"],
        live.chain(ended).map(row).collect(),
    )
}
