//! A row as the page gets it: the published one, with the words that both boards use.

use holdfast_protocol::board::Urgency;
use holdfast_protocol::session::{Ask, AskKind, Session};
use serde_json::{Value, json};

use crate::present::bands::{self, Badge, Group};
use crate::present::{control, limits, markdown, notice, task, words};

pub fn row(session: &Session) -> Value {
    let mut row = json!(session);
    row["shown_name"] = json!(words::name(session));
    row["headline"] = json!(words::headline(session));
    row["queues_replies"] = json!(session.queues_replies());
    row["branch"] = json!(words::branch(session));
    row["git_mark"] = json!(task::mark(session));
    row["git_trouble"] = json!(session.git.as_ref().and_then(task::trouble));
    row["context"] = json!(words::context(session));
    row["tokens"] = json!(session.usage.as_ref().map(words::usage));
    row["can_integrate"] = json!(crate::client::agents::integrable(session).is_some());
    row["watched_only"] = json!(control::why_watched_only(session).as_deref().map(notice::of));
    for (place, limit) in session.plan_limits.iter().enumerate() {
        row["plan_limits"][place]["account"] = json!(limits::account(session, limit));
    }
    row["checkout"] = json!(session.git.as_ref().map(words::checkout));
    if let Some(ask) = &session.ask {
        let positions = |fits: fn(&Ask, usize) -> bool| -> Vec<_> {
            (0..ask.options.len()).filter(|&at| fits(ask, at)).map(|at| at + 1).collect()
        };
        if ask.kind == AskKind::Plan {
            row["plan"] = json!(markdown::parse(&ask.text));
        }
        row["declining"] = json!(positions(Ask::declines));
        row["standing"] = json!(positions(Ask::may_grant_more));
    }
    let (group, counted) = (Group::of(session), Group::counting(session));
    row["badge"] = badge(bands::status(session));
    row["group"] = json!({"rank": group.rank(), "heading": group.heading()});
    row["tally"] = badge(counted.badge());
    row["tally"]["rank"] = json!(counted.rank());
    row["tally"]["words"] = json!(counted.badge().counted(2).word);
    row["band"] = json!(match Urgency::of(session) {
        Urgency::Waiting => "waiting",
        Urgency::Attention => "review",
        Urgency::Working => "working",
        Urgency::Idle => "idle",
        Urgency::Other => "other",
    });
    super::notices::add(&mut row);
    row
}

fn badge(badge: Badge) -> Value {
    json!({"mark": badge.mark, "word": badge.word, "colour": badge.colour()})
}
