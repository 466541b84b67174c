//! The words that every view uses for a session.

use holdfast_protocol::prs::{BranchPr, Checks, Pr, PrStatus, Review, Standing};
use holdfast_protocol::session::{AskKind, Session, Status, Summary};
use holdfast_protocol::text;
use holdfast_protocol::usage::{Spent, Usage};
use holdfast_protocol::work::{Finished, Git, GitState};
use jiff::Timestamp;

use super::{markdown, task};

/// More than the widest terminal shows of one row.
const MAX_HEADLINE_CHARS: usize = 300;

/// How long ago `then` was, in its largest unit: `42s`, `7m`, `3h`, `2d`.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// A time that is given as an age, such as `7d`, or as a date in UTC.
pub fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let ago = humantime::parse_duration(text)
        .ok()
        .map(|age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN));
    let at = || text.parse().or_else(|_| format!("{text}T00:00Z").parse()).ok();
    ago.or_else(at).ok_or("expected an age such as 7d or 12h, or a date such as 2026-12-24")
}

/// `950`, `12.3k`, `4.5M`.
pub fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..100_000 => format!("{:.1}k", count as f64 / 1e3),
        100_000..1_000_000 => format!("{}k", count / 1000),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn dollars(spent: &Spent) -> Option<String> {
    spent.nanodollars.map(|count| format!("${:.2}", count as f64 / 1e9))
}

/// The size of a session's context, as a row shows it.
pub fn context(session: &Session) -> String {
    let count = session.usage.and_then(|usage| usage.context);
    count.map(|count| format!("{} ctx", tokens(count))).unwrap_or_default()
}

pub fn usage(Usage { spent, context, .. }: &Usage) -> String {
    let parts = [
        (*context, "in context"),
        (spent.input, "in"),
        (spent.output, "out"),
        (spent.cache_read, "cache read"),
        (spent.cache_write, "cache write"),
    ];
    parts
        .into_iter()
        .filter_map(|(count, name)| Some(format!("{} {name}", tokens(count?))))
        .chain(dollars(spent))
        .collect::<Vec<_>>()
        .join(" · ")
}

/// When a session's usage limit resets, in local time.
fn limit(session: &Session) -> Option<String> {
    let at = session.limit?.resets_at?.to_zoned_datetime(jiff::tz::TimeZone::system());
    Some(format!("Usage limit, until {}", at.strftime("%a %H:%M")))
}

/// `153 MB`.
pub fn bytes(count: u64) -> String {
    format!("{} MB", (count + 500_000) / 1_000_000)
}

/// `+12 −3`, or nothing where no file has changed.
pub fn change(git: &Git) -> String {
    match (git.files, git.insertions, git.deletions) {
        (0, ..) => String::new(),
        (files, 0, 0) => count(files as usize, "file"),
        (_, added, taken) => format!("+{added} −{taken}"),
    }
}

/// A checkout's branch and size of change, as a row shows them. The name may say the branch already.
pub fn branch(session: &Session) -> String {
    let Some(git) = &session.git else { return String::new() };
    let branch =
        Some(git.branch.as_deref().unwrap_or("detached")).filter(|branch| *branch != session.name);
    let is_linked = |pr: &&BranchPr| session.prs.iter().any(|record| record.url == pr.url);
    let pr = git.pr.as_ref().filter(|pr| !is_linked(pr)).map(|pr| {
        format!("#{}{}", pr.number, if pr.standing.troubles().is_empty() { "" } else { " ✗" })
    });
    let parts =
        [super::width::fit(branch.unwrap_or_default(), 24), pr.unwrap_or_default(), change(git)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// What a pull request needs, or else how far it has come.
pub fn standing(standing: Standing) -> String {
    let mut words = standing.troubles();
    if words.is_empty() {
        words.extend((standing.checks == Some(Checks::Pending)).then_some("checks running"));
        words.extend((standing.review == Some(Review::Approved)).then_some("approved"));
    }
    words.join(", ")
}

/// How to name a record so that it is not taken for one on another host.
pub fn reference(pr: &Pr) -> String {
    if pr.repo.host().is_none_or(|host| host == "github.com") {
        pr.key().to_string()
    } else {
        pr.url.clone()
    }
}

/// The pull request whose feedback a board's key sends: the first active one that needs work.
pub fn pr_in_need(session: &Session) -> Option<&Pr> {
    let active = session.prs.iter().filter(|pr| pr.status == PrStatus::Active);
    active.min_by_key(|pr| pr.standing.troubles().is_empty())
}

/// All that is known of a checkout.
pub fn checkout(git: &Git) -> String {
    let mut parts = vec![git.branch.clone().unwrap_or_else(|| "a detached HEAD".to_owned())];
    parts.extend(git.worktree.then(|| "worktree".to_owned()));
    if let Some(base) = &git.base {
        parts.push(format!("{} ahead of {base}, {} behind", git.ahead, git.behind));
    }
    parts.extend((git.state == GitState::Merged).then(|| "merged".to_owned()));
    parts.push(format!("{} changed", count(git.files as usize, "file")));
    parts.extend((git.insertions + git.deletions > 0).then(|| change(git)));
    parts.extend(git.pr.as_ref().map(|pr| {
        format!("{}#{} {:?} {}", pr.repo, pr.number, pr.title, standing(pr.standing))
            .trim_end()
            .to_owned()
    }));
    parts.extend(task::trouble(git));
    parts.join(" · ")
}

/// What `finish` has done, or with `is_plan` what it will do.
pub fn finishing(session: Option<&str>, finished: &Finished, is_plan: bool) -> String {
    let [this, ends, removes, keeps] = match is_plan {
        true => ["This ", "ends", "removes", "keeps"],
        false => ["", "ended", "removed", "kept"],
    };
    let ending = session.map(|name| format!("{ends} {name}"));
    let Some(worktree) = &finished.worktree else {
        return format!("{this}{}; Holdfast made no worktree for it", ending.unwrap_or_default());
    };
    let ending = ending.map(|ending| format!("{ending}, and ")).unwrap_or_default();
    let mut words = format!("{this}{ending}{removes} {worktree}");
    words.extend(finished.branch.iter().map(|branch| format!(" and the branch {branch}")));
    if !finished.branch_kept_for.is_empty() {
        words += &format!(
            "; {keeps} its branch, as the base of {}",
            finished.branch_kept_for.join(" and ")
        );
    }
    if !finished.stopped.is_empty() {
        words += &format!("; {ends} {}", finished.stopped.join(", "));
    }
    if let Some(kept) = &finished.kept {
        let names = match &finished.ignored[..] {
            [] => String::new(),
            names => format!(" ({})", names.join(", ")),
        };
        let days = holdfast_protocol::work::KEPT_DAYS;
        words += &format!("; {keeps} its ignored files{names} for {days} days in {kept}");
    }
    if !finished.saved_refs.is_empty() {
        let refs = finished.saved_refs.join(", ");
        words += &format!("; {keeps} the commits that a detached HEAD left behind as {refs}");
    }
    words.extend(finished.teardown_failure.iter().map(|why| format!("; {why}")));
    words
}

/// `1 job`, `2 jobs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A session's name, and the name of its tmux window if the user gave it one.
pub fn name(session: &Session) -> String {
    match session.label.as_ref().filter(|label| **label != session.name) {
        Some(label) => format!("{} ({label})", session.name),
        None => session.name.clone(),
    }
}

/// `2 queued`, or nothing.
pub fn queued(session: &Session) -> String {
    if session.queued == 0 { String::new() } else { format!("{} queued", session.queued) }
}

/// A project's name, or its folder where another project on the board has that name too.
pub fn project<'a>(session: &'a Session, board: &[Session]) -> &'a str {
    let is_twin = |other: &Session| {
        other.project == session.project && other.project_path != session.project_path
    };
    let has_twin = !session.project_path.is_empty() && board.iter().any(is_twin);
    if has_twin { &session.project_path } else { &session.project }
}

/// The one line that says what a session wants or is doing.
pub fn headline(session: &Session) -> String {
    let jobs = || {
        let labels: Vec<_> = session.jobs.iter().map(|job| job.label.as_str()).collect();
        (!labels.is_empty())
            .then(|| format!("{}: {}", count(labels.len(), "job"), labels.join(", ")))
    };
    let (summary, is_idle) = (session.summary.as_ref(), is_at_rest(session));
    let waits_on_you = summary
        .and_then(|summary| summary.pending.first())
        .filter(|item| item.waits_on_you && is_idle);
    let outcome = |summary: &Summary| {
        if is_idle { Some(summary.done.clone()) } else { summary.active.first().cloned() }
    };
    let line = ask_line(session)
        .or_else(|| session.progress.clone())
        .or_else(|| limit(session))
        .or_else(|| session.error.clone())
        .or_else(|| session.stalled_prompt.clone().filter(|_| is_idle))
        .or_else(|| is_cut_off(session).then(|| task::TURN_CUT_OFF.to_owned()))
        .or_else(|| task::git(session).filter(|_| is_idle).and_then(task::trouble))
        .or_else(|| session.pr_news.clone())
        .or_else(|| waits_on_you.map(|item| item.text.clone()))
        .or_else(|| session.step.clone())
        .or_else(|| jobs().filter(|_| session.status != Status::Working))
        .or_else(|| summary.and_then(outcome).filter(|text| !text.is_empty()))
        .or_else(|| session.reply.as_deref().filter(|_| is_idle).map(markdown::plain))
        .or_else(|| session.request.clone())
        .or_else(|| session.stopped.then(|| task::stopped(session).to_owned()));
    text::line(&line.unwrap_or_default(), MAX_HEADLINE_CHARS)
}

/// What every view says of an ask that is cut.
pub const CUT_ASK: &str = "This ask is cut: part of what it would approve is not shown.";

/// The text of a session's ask. The mark of a cut one leads, so that no shortening drops it.
pub fn ask_line(session: &Session) -> Option<String> {
    let ask = session.ask.as_ref()?;
    let text =
        if ask.kind == AskKind::Plan { markdown::plain(&ask.text) } else { ask.text.clone() };
    Some(format!("{}{text}", if ask.cut { "[cut] " } else { "" }))
}

/// A session's ask with its id, its detail and its numbered options.
pub fn ask(session: &Session) -> Option<String> {
    let ask = session.ask.as_ref()?;
    let mut lines = vec![format!("{} ({}, ask {})", ask.text, ask.kind, ask.id)];
    // The bar keeps a line of a file from passing for an option.
    lines.extend(
        ask.detail.iter().flat_map(|detail| detail.lines()).map(|line| format!("│ {line}")),
    );
    lines.extend(ask.cut.then(|| CUT_ASK.to_owned()));
    for (place, option) in ask.options.iter().enumerate() {
        lines.push(format!("{}. {}", place + 1, option.label));
        lines.extend(option.description.iter().map(|text| format!("   {text}")));
    }
    Some(lines.join("\n"))
}

/// Whether no agent runs in a session, so that it has no status to know.
pub fn is_shell(session: &Session) -> bool {
    session.agent.is_none() && session.status == Status::Unknown && !session.stopped
}

/// Whether a session is between turns, so that its last reply is its outcome.
pub fn is_at_rest(session: &Session) -> bool {
    session.status == Status::Idle || session.stopped
}

/// Whether a session rests because its last turn was cut off.
pub fn is_cut_off(session: &Session) -> bool {
    session.turn_cut_off && is_at_rest(session)
}

/// A session's status, or the word that says more than that.
pub fn status(session: &Session) -> &'static str {
    if is_shell(session) {
        "shell"
    } else if is_cut_off(session) {
        "cut off"
    } else if session.stopped {
        "stopped"
    } else if session.asleep {
        "asleep"
    } else {
        session.status.name()
    }
}

/// A summary's lines in the order shown, each with its label.
pub fn summary_lines(summary: &Summary) -> Vec<(&'static str, &str)> {
    let mut lines =
        vec![("done", &summary.done), ("side", &summary.side), ("paused", &summary.paused)];
    lines.extend(summary.active.iter().map(|item| ("under way", item)));
    for item in &summary.pending {
        lines.push((if item.waits_on_you { "waits on you" } else { "pending" }, &item.text));
    }
    lines
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(label, text)| (label, text.as_str()))
        .collect()
}

/// A record on one line: its name, status, GitHub's state and title, and its context.
pub fn link(pr: &Pr) -> String {
    let state = pr.state.as_ref().map(|state| format!(", {state}")).unwrap_or_default();
    let title = pr.title.as_ref().map(|title| format!(" \"{title}\"")).unwrap_or_default();
    format!("{} ({}{state}){title}: {}", pr.key(), pr.status, pr.context)
}

/// What to tell someone whose board is empty.
pub const EMPTY_BOARD: &str = "No agents are running. Start `claude` in tmux or any terminal, and it appears here.\n`holdfast start` puts an agent on a task, and `holdfast history` finds earlier work.\n`holdfast new` starts a shell that survives any crash.";

pub fn parse_status(word: &str) -> Result<Status, &'static str> {
    let all = [Status::Working, Status::Waiting, Status::Idle, Status::Unknown];
    let named = all.into_iter().find(|status| word.trim().eq_ignore_ascii_case(status.name()));
    named.ok_or("expected working, waiting, idle or unknown")
}

/// How a sentence about a correction ends.
pub fn durability(durable: bool) -> &'static str {
    if durable {
        " (durable)."
    } else {
        ", but not durable: the store is failing, and it is saved when that is back."
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_round_down_and_a_time_to_come_is_now() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let ages = [-5, 59, 60, 3599, 86_399, 200_000].map(|later| age(at(0), at(later)));
        assert_eq!(ages, ["0s", "59s", "1m", "59m", "23h", "2d"]);
    }
}
