//! Which sessions the list shows, in what order, and under which headings.

use std::collections::BTreeMap;

use holdfast_protocol::session::Session;

use crate::present::bands::Group;
use crate::present::search::Search;
use crate::present::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Urgency,
    Project,
}

/// Bands go by urgency. Projects go by name, so that they hold still as their sessions change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    Pinned,
    Group(Group),
    Project { sort_key: String, name: String },
}

/// Places in the board's sessions, which keep their published order within a group.
#[derive(Default)]
pub struct Rows {
    pub groups: BTreeMap<Heading, Vec<usize>>,
    /// The first of the best matches of a search.
    pub best_match: Option<usize>,
}

impl Rows {
    pub fn arrange(sessions: &[Session], grouping: Grouping, query: &str, history: bool) -> Rows {
        let (mut rows, mut best_score) = (Rows::default(), None);
        let mut search = Search::new(query, history);
        for (place, session) in sessions.iter().enumerate() {
            if let Some(search) = &mut search {
                let score @ Some(_) = search.score(session) else { continue };
                if score > best_score {
                    (best_score, rows.best_match) = (score, Some(place));
                }
            }
            let heading = match grouping {
                _ if session.pinned => Heading::Pinned,
                Grouping::Urgency => Heading::Group(Group::of(session)),
                Grouping::Project => {
                    let name = words::project(session, sessions).to_owned();
                    Heading::Project { sort_key: session.project.to_lowercase(), name }
                }
            };
            rows.groups.entry(heading).or_default().push(place);
        }
        rows
    }
}
