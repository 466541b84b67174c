//! The top of every screen: how many sessions are in each band, and how the service is doing.

use holdfast_protocol::board::{ModelHealth, Persistence, Urgency};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::paint;
use super::theme::{CAUTION, FAILURE, FAINT, PLAIN, STRONG};
use crate::present::{bands, limits, words};
use crate::tui::model::{Mode, Model};

/// Alerts get one line in this many, so that they never crowd out the sessions.
const HEIGHT_PER_ALERT: u16 = 10;
/// From here a window's figure is drawn as a caution.
const NEARLY_SPENT_PERCENT: u32 = 80;
/// From this width there is room to count the model's calls.
const MIN_WIDTH_FOR_USAGE: usize = 100;
/// The advice on getting a model is no alert, so it gets one line in this many.
const HEIGHT_PER_ADVICE_LINE: u16 = 12;

pub fn lines(model: &Model, screen: Rect) -> Vec<Line<'static>> {
    let width = screen.width.into();
    let health = health(model, width);
    let name = Line::from(Span::styled("Holdfast", STRONG));
    let whole = paint::join([name, counts(model, Some(Urgency::Other))], "   ");
    // For lack of room the name goes first, and then the words of the least urgent bands.
    let shorter = bands::BANDS.into_iter().rev().map(|last| counts(model, Some(last)));
    let fits = |line: &Line| line.width() + 2 + health.width() <= width;
    let counts =
        [whole].into_iter().chain(shorter).find(fits).unwrap_or_else(|| counts(model, None));
    let mut lines = vec![paint::spread(counts, health, width)];
    lines.extend(plan_limits(model, screen));

    let alerts = alerts(model);
    let shown = alerts.len().min((screen.height / HEIGHT_PER_ALERT).max(1).into());
    for (place, (text, style)) in alerts.iter().take(shown).enumerate() {
        let alert = Line::from(vec![Span::styled("! ", style.bold()), paint::span(text, PLAIN)]);
        let more = match alerts.len() - shown {
            hidden @ 1.. if place + 1 == shown => format!("+{hidden} in ?"),
            _ if alert.width() > width => "more in ?".to_owned(),
            _ => String::new(),
        };
        lines.push(paint::spread(alert, Span::styled(more, FAINT).into(), width));
    }
    let health = &model.board.health;
    if model.connected && health.model == ModelHealth::Off && model.mode != Mode::Help {
        let advice = paint::wrap(health.model_note.as_deref().unwrap_or_default(), FAINT, width);
        lines.extend(paint::clip(advice, (screen.height / HEIGHT_PER_ADVICE_LINE).into(), width));
    }
    lines
}

/// Each account's windows. For lack of room, the times until they reset go first.
fn plan_limits(model: &Model, screen: Rect) -> Vec<Line<'static>> {
    let (used, width) = (limits::used(&model.board.sessions, model.now), screen.width.into());
    let account = |windows: &[limits::Used], with_resets: bool| {
        let window = |one: &limits::Used| {
            let style =
                if one.limit.percent_used >= NEARLY_SPENT_PERCENT { CAUTION } else { FAINT };
            let brief = || format!("{} {}%", one.limit.window, one.limit.percent_used);
            paint::span(&if with_resets { one.phrase(model.now) } else { brief() }, style)
        };
        let name = Line::from(paint::span(&windows[0].account, PLAIN));
        paint::join([name, paint::join(windows.iter().map(window), " · ")], " ")
    };
    let accounts = |with_resets| {
        used.chunk_by(|one, next| one.account == next.account)
            .map(move |it| account(it, with_resets))
    };
    let room = usize::from(screen.height / HEIGHT_PER_ALERT);
    match paint::join(accounts(true), "   ") {
        _ if used.is_empty() || room == 0 => Vec::new(),
        line if line.width() <= width => vec![line],
        _ if accounts(true).count() <= room && accounts(true).all(|it| it.width() <= width) => {
            accounts(true).collect()
        }
        _ => vec![paint::spread(paint::join(accounts(false), "   "), Line::default(), width)],
    }
}

/// What is wrong with the service, worst first.
pub fn alerts(model: &Model) -> Vec<(&str, Style)> {
    if !model.connected {
        return vec![(
            "No connection. If the service was stopped: holdfast service start",
            FAILURE,
        )];
    }
    let health = &model.board.health;
    let mut alerts: Vec<_> =
        health.warnings.iter().map(|w| (w.message.as_str(), CAUTION)).collect();
    if health.stale && alerts.is_empty() {
        alerts.push(("The watcher is away; rows may be old or missing.", CAUTION));
    }
    if matches!(health.model, ModelHealth::Failing | ModelHealth::OverBudget) {
        alerts.extend(health.model_note.as_deref().map(|note| (note, CAUTION)));
    }
    alerts
}

fn counts(model: &Model, last_with_word: Option<Urgency>) -> Line<'static> {
    let (shells, agents): (Vec<_>, Vec<_>) =
        model.board.sessions.iter().partition(|row| words::is_shell(row));
    let count = |urgency, badge: bands::Badge, number| {
        let with_words = Some(urgency) <= last_with_word;
        match number {
            0 => Span::default(),
            n if with_words => {
                Span::styled(format!("{} {n} {}", badge.mark, badge.word), badge.style)
            }
            n => Span::styled(format!("{} {n}", badge.mark), badge.style),
        }
    };
    let bands = bands::BANDS.map(|urgency| {
        let number = agents.iter().filter(|row| Urgency::of(row) == urgency).count();
        count(urgency, bands::band(urgency), number)
    });
    let shells = count(Urgency::Other, bands::SHELL.counted(shells.len()), shells.len());
    paint::join(bands.into_iter().chain([shells]), "  ")
}

fn health(model: &Model, width: usize) -> Line<'static> {
    if !model.connected {
        return Span::styled("disconnected", FAILURE.bold()).into();
    }
    let health = &model.board.health;
    let store = match health.persistence {
        Persistence::Ok => Span::styled("store ok", FAINT),
        Persistence::Degraded => Span::styled("store degraded", FAILURE.bold()),
    };
    let model = match health.model {
        ModelHealth::Ok => Span::styled("model ok", FAINT),
        ModelHealth::Off => Span::styled("model off", FAINT),
        ModelHealth::OverBudget => Span::styled("model over budget", CAUTION.bold()),
        ModelHealth::Failing => Span::styled("model failing", FAILURE.bold()),
    };
    let usage = health.usage.as_ref().filter(|_| width >= MIN_WIDTH_FOR_USAGE);
    let usage = usage.map(|usage| format!("{}/{} calls", usage.calls, usage.calls_per_hour));
    paint::join([store, model, Span::styled(usage.unwrap_or_default(), FAINT)], " · ")
}
