//! One server's panes, and which of them the user is looking at.

use std::collections::HashSet;
use std::path::Path;

use holdfast_protocol::session::PaneKind;
use holdfast_protocol::text;
use holdfast_runtime::os::ProcessId;

use super::TmuxError;

/// The name comes last, since it may hold spaces. tmux keeps line breaks out of it.
const PANE_FORMAT: &str = "pane #{pid} #{pane_id} #{pane_pid} #{session_windows} #{window_panes} \
                           #{window_index} #{pane_index} #{session_name}";
const CLIENT_FORMAT: &str = "client #{client_flags} #{pane_id}";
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
    /// Whether it is the active pane of a client that has the focus.
    pub viewed: bool,
}

impl Listing {
    pub async fn of(socket: &Path) -> Result<Listing, TmuxError> {
        let arguments =
            ["list-panes", "-a", "-F", PANE_FORMAT, ";", "list-clients", "-F", CLIENT_FORMAT];
        let output = super::run(socket, &arguments).await?;
        parse(&output).ok_or_else(|| TmuxError::Failed("its list of panes is malformed".into()))
    }

    /// What tells this server from any other, before or since, on the same socket.
    pub fn generation(&self, boot_id: &str) -> Option<String> {
        let ProcessId { pid, start } = ProcessId::of(self.server_pid)?;
        Some(format!("{boot_id}/{pid}/{start}"))
    }
}

impl Listed {
    pub fn into_pane(
        self,
        socket: &Path,
        generation: &str,
        process: ProcessId,
    ) -> crate::pane::Pane {
        crate::pane::Pane {
            kind: PaneKind::Tmux,
            id: self.id,
            process,
            generation: generation.to_owned(),
            socket: Some(socket.to_owned()),
            name: self.name,
        }
    }
}

fn parse(output: &str) -> Option<Listing> {
    let viewing = |line: &'_ str| {
        let (flags, pane) = line.strip_prefix("client ")?.split_once(' ')?;
        let has = |flag| flags.split(',').any(|one| one == flag);
        (has("focused") && !has("control-mode")).then(|| pane.to_owned())
    };
    let viewed: HashSet<_> = output.lines().filter_map(viewing).collect();
    let (mut listing, mut seen) = (Listing::default(), HashSet::new());
    for line in output.lines().filter_map(|line| line.strip_prefix("pane ")) {
        let fields: [&str; 8] = line.splitn(8, ' ').collect::<Vec<_>>().try_into().ok()?;
        let [server, id, pid, windows, panes, window, pane, session] = fields;
        listing.server_pid = server.parse().ok()?;
        let session = text::line(session, MAX_NAME_CHARS);
        let name = match (windows, panes) {
            ("1", "1") => session,
            (_, "1") => format!("{session}:{window}"),
            _ => format!("{session}:{window}.{pane}"),
        };
        // A window that is linked into several sessions is listed once for each.
        if seen.insert(id) {
            let (pid, viewed) = (pid.parse().unwrap_or(0), viewed.contains(id));
            listing.panes.push(Listed { id: id.to_owned(), pid, name, viewed });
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
            "pane 9 %0 10 1 1 0 0 my api\npane 9 %1 11 2 1 3 0 web\npane 9 %2 12 2 2 4 1 web\n\
             pane 9 %2 12 2 2 4 1 web-linked\nclient attached,focused,UTF-8 %1\n\
             client attached,UTF-8 %0\nclient attached,focused,control-mode %2\n",
        );
        let panes = listing.unwrap().panes;
        let seen: Vec<_> = panes.iter().map(|pane| (pane.name.as_str(), pane.viewed)).collect();
        assert_eq!(seen, [("my api", false), ("web:3", true), ("web:4.1", false)]);
    }

    #[test]
    fn an_empty_or_torn_list_is_a_failure_and_not_an_empty_server() {
        assert_eq!(parse(""), None);
        assert_eq!(parse("pane 9 %0 10 1 1 0 0 api\npane 9 %1"), None);
    }
}
