//! The news that is kept from one browser while it has the board in view. No clock, file or socket.

use std::collections::BTreeMap;

use holdfast_config::Cause;
use holdfast_protocol::session::{Session, SessionId};

use super::decision::{Event, News};

#[derive(Default)]
pub struct Withheld(BTreeMap<SessionId, Event>);

impl Withheld {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The notices to send to the browser now. Once it has left the board, those that it was spared
    /// follow as one, less the sessions that have been read or have moved on.
    pub fn pass<'a>(
        &mut self,
        notices: &[News<'a>],
        is_in_view: bool,
        rows: impl Iterator<Item = &'a Session>,
        wanted: &[Cause],
    ) -> Vec<News<'a>> {
        let (earlier, mut late) = (std::mem::take(&mut self.0), News::new());
        for (row, event) in rows.filter_map(|row| Some((row, *earlier.get(&row.id)?))) {
            let stands = row.unread
                && wanted.contains(&event.cause)
                && Event::of(row).is_some_and(|now| now.is(event));
            if row.stale || stands && is_in_view {
                self.0.insert(row.id.clone(), event);
            } else if stands {
                late.push((event.cause, row));
            }
        }
        if is_in_view {
            let rows = notices.iter().flatten().map(|(_, row)| row);
            self.0.extend(rows.filter_map(|row| Some((row.id.clone(), Event::of(row)?))));
            return Vec::new();
        }
        late.sort_by_key(|&(cause, row)| (cause, row.since, &row.id));
        Some(late).filter(|late| !late.is_empty()).into_iter().chain(notices.to_vec()).collect()
    }
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::Status;

    use super::*;

    #[test]
    fn a_browser_that_leaves_is_told_once_of_what_still_stands() {
        let mut rows = ["kept", "also kept", "read", "answered", "stale"].map(|name| {
            Session::default().with(|row| {
                (row.id, row.name) = (SessionId::derive(name), name.into());
                (row.status, row.unread) = (Status::Waiting, true);
            })
        });
        let (mut withheld, wanted) = (Withheld::default(), [Cause::Waiting]);
        let notices: Vec<News> = rows.iter().map(|row| vec![(Cause::Waiting, row)]).collect();
        assert!(withheld.pass(&notices, true, rows.iter(), &wanted).is_empty());
        assert!(withheld.pass(&[], true, rows.iter(), &wanted).is_empty());

        (rows[2].unread, rows[3].status, rows[4].stale) = (false, Status::Working, true);
        let mut names_told = |rows: &[Session]| -> Vec<Vec<String>> {
            let names = |news: News| {
                let mut names: Vec<_> = news.iter().map(|(_, row)| row.name.clone()).collect();
                names.sort();
                names
            };
            withheld.pass(&[], false, rows.iter(), &wanted).into_iter().map(names).collect()
        };
        assert_eq!(names_told(&rows), [["also kept", "kept"]]);
        rows[4].stale = false;
        assert_eq!(names_told(&rows), [["stale"]]);
        assert!(withheld.is_empty());
    }
}
