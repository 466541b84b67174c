//! Showing a prompt once that the transcript has twice.
//!
//! A prompt that is typed in mid-turn is recorded at once. If the turn ends before the prompt has
//! joined it, it is recorded again as the request of the next turn. The two may be in different pages.

use crate::entry::{Entry, Row};

/// How many rows apart the two may be. Only one reply and its tool calls come between them.
pub const MAX_ROWS_APART: usize = 100;

/// A row, and an entry of it.
type Place = (usize, usize);

/// The places of each interjection that was recorded again, and of its request; and the places of
/// those that still wait.
fn pairs<'a>(rows: impl Iterator<Item = &'a Row>) -> (Vec<(Place, Place)>, Vec<Place>) {
    let (mut waiting, mut pairs) = (Vec::<(Place, &str)>::new(), Vec::new());
    for (number, row) in rows.enumerate() {
        waiting.retain(|((earlier, _), _)| number - earlier <= MAX_ROWS_APART);
        for (at, entry) in row.entries.iter().enumerate() {
            let mut take = |text: &str| {
                let found = waiting.iter().position(|(_, waits)| *waits == text)?;
                Some(waiting.remove(found).0)
            };
            match entry {
                Entry::Request(text) => pairs.extend(take(text).map(|first| (first, (number, at)))),
                Entry::Joined(text) => drop(take(text)),
                Entry::Interjection(text) => waiting.push(((number, at), text)),
                _ => {}
            }
        }
    }
    (pairs, waiting.into_iter().map(|(place, _)| place).collect())
}

/// Leaves one of each pair in `page`. That is the request, which stands where the agent read it,
/// unless the reader has had the interjection already, in the rows `shown` before the page.
/// The reader gets the `later` rows in another page.
pub fn keep_one(shown: &[Row], page: &mut [Row], later: &[Row]) {
    let (pairs, waiting) = pairs(shown.iter().chain(&*page).chain(later));
    for (interjection, request) in pairs {
        // A prompt must not move past one that was typed after it.
        let would_pass = request.0 < shown.len() + page.len()
            && waiting.iter().any(|other| (interjection..request).contains(other));
        let ((row, at), in_its_place) = match interjection.0 < shown.len() || would_pass {
            // The replies before and after it are still those of two turns.
            true => (request, Entry::Woken),
            false => (interjection, Entry::Joined(String::new())),
        };
        if let Some(row) = row.checked_sub(shown.len()).and_then(|row| page.get_mut(row)) {
            row.entries[at] = in_its_place;
        }
    }
}
