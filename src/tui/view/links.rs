//! Pull requests as text, and as links that a terminal can open.

use std::num::NonZeroU16;

use holdfast_protocol::prs::{Pr, PrStatus, Standing};
use holdfast_protocol::session::{Session, short_hash};
use ratatui::buffer::{Buffer, CellDiffOption};
use ratatui::layout::Position;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::paint;
use super::theme::{FAILURE, FAINT, PLAIN};
use crate::present::words;
use crate::tui::model::{Drawn, Model};

/// Terminals ignore longer ones.
const MAX_URL_BYTES: usize = 2000;

/// Only what is active stands out.
pub fn style(pr: &Pr) -> Style {
    if pr.status == PrStatus::Active { PLAIN } else { FAINT }
}

/// `owner/repo#12`. Nothing else on the board is underlined, which is how [`embed`] finds it.
pub fn name(pr: &Pr) -> Span<'static> {
    Span::styled(pr.key().to_string(), style(pr).underlined())
}

/// `repo#12`, for where there is little room.
pub fn short_name(pr: &Pr) -> Span<'static> {
    Span::styled(format!("{}#{}", pr.repo.parts().1, pr.number), style(pr).underlined())
}

/// The session's relation to it, unless that is active.
pub fn status(pr: &Pr) -> Span<'static> {
    let status = match pr.status {
        PrStatus::Active => "",
        PrStatus::Done => "Done",
        PrStatus::Removed => "Removed",
    };
    Span::styled(status, FAINT)
}

fn needs_work(pr: &Pr, host_says: Standing) -> bool {
    pr.status == PrStatus::Active && !host_says.troubles().is_empty()
}

/// A mark for an active one that needs work.
pub fn alarm(pr: &Pr) -> Span<'static> {
    Span::styled(if needs_work(pr, pr.standing) { "✗" } else { "" }, FAILURE)
}

/// The relation, GitHub's state unless it is open, and the checks and reviews.
pub fn standing(pr: &Pr, host_says: Standing) -> Line<'static> {
    let state = pr.state.as_deref().filter(|state| *state != "open").unwrap_or_default();
    let style = if needs_work(pr, host_says) { FAILURE } else { FAINT };
    let checks = Span::styled(words::standing(host_says), style);
    paint::join([status(pr), paint::span(state, FAINT), checks], " · ")
}

/// All of it on one line.
pub fn line(pr: &Pr, host_says: Standing) -> Line<'static> {
    let title = paint::span(pr.title.as_deref().unwrap_or_default(), style(pr));
    let about = paint::join([title, paint::span(pr.context.as_str(), FAINT)], " · ");
    paint::join([name(pr).into(), standing(pr, host_says), about], "  ")
}

/// Makes each name in a finished frame a link (OSC 8). Every cell carries the whole sequence,
/// because any one of them may be redrawn alone.
pub fn embed(model: &Model, drawn: &Drawn, buffer: &mut Buffer) {
    for row in buffer.area.rows() {
        let places: Vec<Position> = row.positions().collect();
        let is_named = |at: &Position| buffer[*at].modifier.contains(Modifier::UNDERLINED);
        let runs = places.chunk_by(|a, b| is_named(a) == is_named(b));
        for run in runs.filter(|run| is_named(&run[0])).collect::<Vec<_>>() {
            let label: String = run.iter().map(|&at| buffer[at].symbol()).collect();
            let session = match drawn.rows.iter().find(|(area, _)| area.contains(run[0])) {
                Some((_, id)) => model.session(id),
                None => model.selected(),
            };
            let Some(url) = session.and_then(|session| target(session, &label)) else { continue };
            let id = short_hash(&format!("{}", run[0]));
            for &at in run {
                let cell = &mut buffer[at];
                let linked = format!("\x1b]8;id={id};{url}\x1b\\{}\x1b]8;;\x1b\\", cell.symbol());
                cell.set_symbol(&linked)
                    .set_diff_option(CellDiffOption::ForcedWidth(NonZeroU16::MIN));
            }
        }
    }
}

/// Where `label` leads, if that is a web page and cannot end the sequence that carries it.
fn target<'a>(session: &'a Session, label: &str) -> Option<&'a str> {
    let mut records = session.prs.iter().chain(&session.pr_history);
    let url = &records.find(|pr| name(pr).content == label || short_name(pr).content == label)?.url;
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    let is_plain = url.len() <= MAX_URL_BYTES && url.bytes().all(|byte| byte.is_ascii_graphic());
    (is_web && is_plain).then_some(url)
}
