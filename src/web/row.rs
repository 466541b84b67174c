//! A row as the page gets it: the published one, with the words that both boards use.

use holdfast_protocol::board::Urgency;
use holdfast_protocol::session::{Ask, Session};
use serde_json::{Value, json};

use crate::present::{control, limits, words};

pub fn row(session: &Session) -> Value {
    let mut row = json!(session);
    row["shown_name"] = json!(words::name(session));
    row["headline"] = json!(words::headline(session));
    row["queues_replies"] = json!(session.queues_replies());
    row["branch"] = json!(words::branch(session));
    row["git_mark"] = json!(crate::present::task::mark(session));
    row["context"] = json!(words::context(session));
    row["tokens"] = json!(session.usage.as_ref().map(words::usage));
    row["can_integrate"] = json!(crate::client::agents::integrable(session).is_some());
    row["watched_only"] = json!(control::why_watched_only(session));
    for (place, limit) in session.plan_limits.iter().enumerate() {
        row["plan_limits"][place]["account"] = json!(limits::account(session, limit));
    }
    row["checkout"] = json!(session.git.as_ref().map(words::checkout));
    if let Some(ask) = &session.ask {
        let positions = |fits: fn(&Ask, usize) -> bool| -> Vec<_> {
            (0..ask.options.len()).filter(|&at| fits(ask, at)).map(|at| at + 1).collect()
        };
        row["declining"] = json!(positions(Ask::declines));
        row["standing"] = json!(positions(Ask::may_grant_more));
    }
    row["band"] = json!(match Urgency::of(session) {
        Urgency::Waiting => "waiting",
        Urgency::Attention => "review",
        Urgency::Working => "working",
        Urgency::Idle => "idle",
        Urgency::Other => "other",
    });
    row
}
