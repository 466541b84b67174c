//! How a session can be steered, in words.

use holdfast_protocol::session::{Control, Session};

/// The way, and the step to a better one if there is one.
pub fn way(session: &Session) -> String {
    let way = match session.control {
        Control::Native => "through its agent's own interface",
        Control::Keys => "by keys",
        Control::None => "none",
    };
    match &session.control_hint {
        Some(hint) => format!("{way}; to steer it in any terminal, {hint}"),
        None => way.to_owned(),
    }
}

/// Why a session can only be watched, and what would change that.
pub fn why_watched_only(session: &Session) -> Option<String> {
    let step = session.control_hint.as_deref().unwrap_or("run it in tmux or with `holdfast new`");
    let name = &session.name;
    (!session.can_be_steered()).then(|| {
        format!("{name} runs in a terminal that Holdfast cannot type into. To steer it, {step}.")
    })
}
