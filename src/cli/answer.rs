//! `holdfast answer`: chooses an option in the dialog that blocks an agent.

use std::io::{IsTerminal, Write};

use holdfast_protocol::operations::{Answer, Capture};
use holdfast_protocol::session::Session;
use holdfast_protocol::steering::{Choice, Response};
use holdfast_protocol::{Failure, FailureKind};

use crate::client::service::Service;
use crate::client::{steering, typing};
use crate::output::Output;
use crate::present::words;

/// How much of the pane is shown before a cut ask is approved: a tall screen.
const SCREEN_LINES: u32 = 100;

/// Answer a permission, a question or a plan
#[derive(clap::Args)]
#[command(
    after_help = "Exits 5, with nothing typed, if that ask has gone.\n\nExample:\n  holdfast answer api yes --ask 7dq0m1ce\n  holdfast answer api --position 2 --ask 7dq0m1ce\n  holdfast answer api --text 'Use the staging database' --ask 7dq0m1ce"
)]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// An option's number or label, `yes` or `no`; `1,3` where several may be chosen
    #[arg(required_unless_present_any = ["position", "text", "cancel"])]
    choice: Option<String>,
    /// The option at this position, from 1, whatever the labels say; `1,3` for several
    #[arg(long, value_name = "N", value_delimiter = ',', conflicts_with = "choice")]
    position: Vec<usize>,
    /// Answer a question in your own words, or refuse a permission or a plan with this instruction. Where several options may be chosen, it may go with them
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Close the dialog or menu
    #[arg(long, conflicts_with_all = ["choice", "position", "text"])]
    cancel: bool,
    /// The id of the ask that you saw. Without it, the ask is shown and you confirm
    #[arg(long, value_name = "ID")]
    ask: Option<String>,
    /// Approve an ask that is cut, having read the session's screen
    #[arg(long)]
    allow_cut: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let positions = (!self.position.is_empty()).then_some(Choice::Positions(self.position));
        let choice = self.choice.map(Choice::Words).or(positions);
        if self.ask.is_none() && !std::io::stdin().is_terminal() {
            let message =
                "without a terminal, name the ask with --ask ID; `holdfast show` gives it";
            return Err(Failure::new(FailureKind::Usage, message).into());
        }
        let row = typing::target(service, &self.session)?;
        let (ask, allow_cut) = match self.ask {
            Some(ask) => (ask, self.allow_cut),
            None => {
                let words = self.text.as_deref().or(self.cancel.then_some("cancel"));
                let is_cut = row.ask.as_ref().is_some_and(|ask| ask.cut);
                (confirm(service, &row, choice.as_ref(), words)?, is_cut)
            }
        };
        let response = match (choice, self.text) {
            (Some(choice), Some(words)) => Response::ChooseAndAdd { choice, words },
            (Some(choice), None) => Response::Choose { choice, allow_cut },
            (None, Some(words)) => Response::Words(words),
            (None, None) => Response::Cancel,
        };
        let done =
            steering::run(service, row.id.as_str(), Answer { ask, response }, Default::default())?;
        output
            .report(&done, || if done.went_well { done.message.clone() } else { String::new() })?;
        done.confirmed().map(drop)
    }
}

/// Shows the ask, and the screen if the ask is cut. Returns the ask's id if the user agrees.
fn confirm(
    service: &Service,
    row: &Session,
    choice: Option<&Choice>,
    words: Option<&str>,
) -> anyhow::Result<String> {
    let Some((ask, mut shown)) = row.ask.as_ref().zip(words::ask(row)) else {
        return Err(Failure::new(FailureKind::Refused, format!("{} asks nothing", row.name)).into());
    };
    let places = choice.map(|choice| choice.places(ask)).transpose()?.unwrap_or_default();
    if ask.cut && !places.iter().all(|&at| ask.declines(at)) {
        let text = service.run(row.id.as_str(), Capture { lines: Some(SCREEN_LINES) })?.1.text;
        shown += &format!("\n\nIts screen:\n{text}\n{}", words::CUT_ASK);
    }
    let labels: Vec<_> =
        places.into_iter().map(|at| ask.options[at].label.as_str()).chain(words).collect();
    write!(std::io::stderr(), "{shown}\nAnswer {:?}? [y/N] ", labels.join(", "))?;
    let mut reply = String::new();
    std::io::stdin().read_line(&mut reply)?;
    if !["y", "yes"].contains(&&*reply.trim().to_lowercase()) {
        return Err(Failure::not_typed("not confirmed").into());
    }
    Ok(ask.id.clone())
}
