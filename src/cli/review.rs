//! `holdfast review`: comments on a session's changes.

use holdfast_protocol::operations::{
    AddComment, DeleteComment, MarkReviewed, SendReview, ShowReview,
};
use holdfast_protocol::review::Comment;
use holdfast_protocol::{Failure, FailureKind, text};
use serde_json::json;

use super::steer;
use crate::client::send;
use crate::client::service::Service;
use crate::output::{BOLD, DIM, Output};
use crate::present::turns;

/// Comment on lines of a session's changes, and send the comments to its agent
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("action").args(["comment", "delete", "send", "done"]),
    after_help = "With no option, lists the comments.\n\nExample:\n  \
        holdfast review api --comment src/login.py:12 'Handle an empty name'\n  holdfast review api --send"
)]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// Keep a draft comment. PATH starts at the top of the checkout, and a TEXT of - reads standard input
    #[arg(long, num_args = 2, value_names = ["PATH:LINE", "TEXT"], allow_hyphen_values = true, action = clap::ArgAction::Set)]
    comment: Option<Vec<String>>,
    /// Delete a comment
    #[arg(long, value_name = "ID")]
    delete: Option<String>,
    /// Queue the drafts as one prompt, and mark the changes as reviewed
    #[arg(long)]
    send: bool,
    /// Mark the changes as reviewed, and send nothing
    #[arg(long)]
    done: bool,
}

fn new_comment(place: &str, text: &str) -> Result<AddComment, Failure> {
    let parsed = place.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?)));
    let (path, line) = parsed.ok_or_else(|| {
        let message = format!("{:?} is not PATH:LINE, such as src/a.py:12", text::line(place, 80));
        Failure::new(FailureKind::Usage, message)
    })?;
    Ok(AddComment { path: path.into(), line, text: text.into(), ..AddComment::default() })
}

fn paragraph(comment: &Comment) -> String {
    let (Comment { id, quote, .. }, place, state) =
        (comment, turns::place(comment), turns::state(comment));
    let text: String =
        text::plain(&comment.text).lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "{BOLD}{id}{BOLD:#}  {place}  {DIM}{state}\n    > {}{DIM:#}\n{text}",
        text::line(quote, 200)
    )
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let session = &self.session;
        match (self.comment.as_deref(), self.delete) {
            (Some([place, text]), _) => {
                let text = if text == "-" { send::read_input()? } else { text.clone() };
                steer(service, output, session, new_comment(place, &text)?)
            }
            (_, Some(id)) => steer(service, output, session, DeleteComment { id }),
            _ if self.send => steer(service, output, session, SendReview::default()),
            _ if self.done => steer(service, output, session, MarkReviewed::default()),
            _ => {
                let comments = service.run(session, ShowReview::default())?.1.comments;
                output.report(&json!({ "comments": comments }), || match comments.is_empty() {
                    true => "There are no comments.".to_owned(),
                    false => comments.iter().map(paragraph).collect(),
                })
            }
        }
    }
}
