//! Whether a browser has the board in view. Each of its visible pages holds a lease, which lapses
//! by itself if the device sleeps or loses its network.

use std::collections::BTreeMap;

use holdfast_protocol::{Failure, FailureKind};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::folder::Devices;
use crate::paired::leases_file;

/// A page renews its lease every 10 s, so one renewal may be lost.
const LEASE: SignedDuration = SignedDuration::from_secs(25);
/// What is left of a lease once its page is hidden: enough for a reload.
const LEAVING_TIME: SignedDuration = SignedDuration::from_secs(5);
const MAX_PAGE_ID_BYTES: usize = 64;
/// Further pages add nothing: the board is in view already.
const MAX_PAGES: usize = 16;

#[derive(Default, Serialize, Deserialize)]
struct Leases {
    /// When each page's lease ends.
    pages: BTreeMap<String, Timestamp>,
}

impl Devices {
    fn leases(&self, browser: &str, now: Timestamp) -> Leases {
        let mut leases: Leases = self.read(&leases_file(browser)).unwrap_or_default();
        // A clock that was set back must not lengthen one.
        leases.pages.retain(|_, end| now < *end && *end <= now + LEASE * 2);
        leases
    }

    pub fn is_in_view(&self, browser: &str, now: Timestamp) -> bool {
        !self.leases(browser, now).pages.is_empty()
    }

    /// Renews or gives up the lease of one page, by an id of the page's own choice.
    pub fn set_in_view(
        &self,
        browser: &str,
        page: String,
        is_visible: bool,
        now: Timestamp,
    ) -> Result<(), Failure> {
        if page.len() > MAX_PAGE_ID_BYTES {
            let message = format!("`page` has at most {MAX_PAGE_ID_BYTES} bytes");
            return Err(Failure::new(FailureKind::Usage, message));
        }
        let writer = self.writer()?;
        let mut leases = self.leases(browser, now);
        let has_room = leases.pages.len() < MAX_PAGES;
        match leases.pages.get_mut(&page) {
            Some(end) if is_visible => *end = now + LEASE,
            Some(end) => *end = (now + LEAVING_TIME).min(*end),
            None if is_visible && has_room => leases.pages.extend([(page, now + LEASE)]),
            None => return Ok(()),
        }
        writer.write_unsynced(&leases_file(browser), &leases)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_lapses_and_one_page_does_not_end_the_lease_of_another() {
        let folder = tempfile::tempdir().unwrap();
        let devices = Devices(folder.path().into());
        let at = |second: i64| Timestamp::from_second(1000 + second).unwrap();
        let set = |page: &str, is_visible, second| {
            devices.set_in_view("a", page.into(), is_visible, at(second)).unwrap()
        };
        let in_view = |second| devices.is_in_view("a", at(second));
        set("first", true, 0);
        assert_eq!([-60, 24, 25].map(in_view), [false, true, false]);
        set("second", true, 1);
        set("first", false, 2);
        assert!(in_view(10));
        set("second", false, 10);
        assert_eq!([14, 15].map(in_view), [true, false]);
        assert!(!devices.is_in_view("b", at(1)));
    }
}
