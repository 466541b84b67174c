//! One server's panes, and which of them the user is looking at.

use std::collections::HashSet;
use std::path::Path;

use holdfast_os::ProcessId;
use holdfast_protocol::session::PaneKind;
use holdfast_protocol::text;
use jiff::Timestamp;

use super::command::{self, TmuxError};
use crate::pane::Pane;

/// The names come last. They may hold any sign but a line break, so the first is quoted with
/// backslashes. tmux stops renaming a window once the user has named it.
const PANE_FORMAT: &str = "pane #{pid} #{pane_id} #{pane_pid} #{session_windows} #{window_panes} \
                           #{window_index} #{pane_index} #{window_activity} #{q:session_name} \
                           #{?automatic-rename,,#{window_name}}";
const CLIENT_FORMAT: &str = "client #{pane_id} #{client_created} #{client_activity} \
                             #{focus-events} #{client_flags} #{client_termfeatures}";
/// For how long after a key the user counts as looking, where the terminal reports no focus.
const LOOKING_AFTER_KEY_SECONDS: u64 = 60;
const MAX_NAME_CHARS: usize = 100;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub server_pid: u32,
    pub panes: Vec<Listed>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Listed {
    pub id: String,
    pub pid: u32,
    pub name: String,
    pub label: String,
    /// Whether it is the active pane of a client that the user is looking at.
    pub viewed: bool,
    /// The second in which a pane of its window last printed.
    pub printed: Option<Timestamp>,
}

impl Listing {
    pub async fn of(socket: &Path) -> Result<Listing, TmuxError> {
        let arguments =
            ["list-panes", "-a", "-F", PANE_FORMAT, ";", "list-clients", "-F", CLIENT_FORMAT];
        let output = command::run(socket, &arguments).await?;
        parse(&output, Timestamp::now())
            .ok_or_else(|| TmuxError::Failed("its list of panes is malformed".into()))
    }

    /// What tells this server from any other, before or since, on the same socket.
    pub fn generation(&self, boot_id: &str) -> Option<String> {
        let ProcessId { pid, start } = ProcessId::of(self.server_pid)?;
        Some(format!("{boot_id}/{pid}/{start}"))
    }
}

impl Listed {
    pub fn into_pane(self, socket: &Path, generation: &str, process: ProcessId) -> Pane {
        Pane {
            kind: PaneKind::Tmux,
            id: self.id,
            process,
            generation: generation.to_owned(),
            socket: Some(socket.to_owned()),
            name: self.name,
            label: self.label,
        }
    }
}

/// The pane that a client shows, if there is evidence that the user is looking at it.
///
/// tmux marks every client `focused` as it attaches, and takes that back only when the terminal
/// reports a loss of focus. It asks for such reports only with `focus-events` on, and only from a
/// terminal that has the `focus` feature. A key and a report both count as a client's activity,
/// so a client with no activity since it attached has never reported anything.
fn viewed_pane(line: &str, now: Timestamp) -> Option<&str> {
    let fields: Vec<_> = line.strip_prefix("client ")?.split(' ').collect();
    let [pane, created, activity, focus_events, flags, features] = fields.try_into().ok()?;
    let has = |list: &str, word| list.split(',').any(|one| one == word);
    let reports_focus = focus_events == "1" && has(features, "focus") && activity != created;
    let has_typed = now.as_second().abs_diff(activity.parse().ok()?) <= LOOKING_AFTER_KEY_SECONDS;
    let is_shown = has(flags, "focused") && !has(flags, "control-mode") && !has(flags, "suspended");
    (is_shown && (reports_focus || has_typed)).then_some(pane)
}

/// The first word with its backslashes undone, and what follows its space.
fn split_quoted_word(text: &str) -> (String, &str) {
    let (mut word, mut rest) = (String::new(), text.chars());
    while let Some(letter) = rest.next().filter(|letter| *letter != ' ') {
        word.extend(if letter == '\\' { rest.next() } else { Some(letter) });
    }
    (word, rest.as_str())
}

fn parse(output: &str, now: Timestamp) -> Option<Listing> {
    let viewed: HashSet<_> = output.lines().filter_map(|line| viewed_pane(line, now)).collect();
    let (mut listing, mut seen) = (Listing::default(), HashSet::new());
    for line in output.lines().filter_map(|line| line.strip_prefix("pane ")) {
        let fields: [&str; 9] = line.splitn(9, ' ').collect::<Vec<_>>().try_into().ok()?;
        let [server, id, pid, windows, panes, window, pane, printed, session] = fields;
        listing.server_pid = server.parse().ok()?;
        let (session, label) = split_quoted_word(session);
        let [session, label] = [&session, label].map(|name| text::line(name, MAX_NAME_CHARS));
        let name = match (windows, panes) {
            ("1", "1") => session,
            (_, "1") => format!("{session}:{window}"),
            _ => format!("{session}:{window}.{pane}"),
        };
        // A window that is linked into several sessions is listed once for each.
        if seen.insert(id) {
            let (pid, viewed) = (pid.parse().unwrap_or(0), viewed.contains(id));
            let printed = printed.parse().ok().and_then(|at| Timestamp::from_second(at).ok());
            listing.panes.push(Listed { id: id.to_owned(), pid, name, label, viewed, printed });
        }
    }
    (!listing.panes.is_empty()).then_some(listing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panes_get_the_shortest_name_that_tells_them_apart_and_are_listed_once() {
        let listing = parse(
            "pane 9 %0 10 1 1 0 0 7 my\\ api:v2 a: b\npane 9 %1 11 2 1 3 0 7 web\npane 9 %2 12 2 2 4 1 7 web\n\
             pane 9 %2 12 2 2 4 1 7 web-linked\nclient %1 0 0 0 attached,focused,UTF-8 \n\
             client %0 0 0 1 attached,UTF-8 focus\nclient %2 0 0 0 attached,focused,control-mode \n",
            Timestamp::UNIX_EPOCH,
        );
        let panes = listing.unwrap().panes;
        let seen: Vec<_> = panes.iter().map(|pane| (pane.name.as_str(), pane.viewed)).collect();
        assert_eq!(seen, [("my api:v2", false), ("web:3", true), ("web:4.1", false)]);
        assert_eq!(panes[0].label, "a: b");
        assert_eq!(panes[0].printed.map(Timestamp::as_second), Some(7));
    }

    #[test]
    fn looking_needs_a_focus_report_or_a_key_in_the_last_minute() {
        for (activity, focus_events, features, is_looking) in [
            (100, 0, "focus", false),
            (950, 0, "focus", true),
            (200, 1, "focus", true),
            (200, 1, "title", false),
            (100, 1, "focus", false),
        ] {
            let line =
                format!("client %1 100 {activity} {focus_events} attached,focused {features}");
            let viewed = viewed_pane(&line, Timestamp::from_second(1000).unwrap());
            assert_eq!(viewed.is_some(), is_looking, "{line}");
        }
    }

    #[test]
    fn an_empty_or_torn_list_is_a_failure_and_not_an_empty_server() {
        assert_eq!(parse("", Timestamp::UNIX_EPOCH), None);
        assert_eq!(parse("pane 9 %0 10 1 1 0 0 7 api\npane 9 %1", Timestamp::UNIX_EPOCH), None);
    }
}
