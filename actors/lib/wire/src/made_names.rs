//! The names that `start` has made from the first words of a prompt, and finding them in other text.

use std::collections::BTreeSet;
use std::ops::Range;

use holdfast_protocol::session::short_hash;
use serde::{Deserialize, Serialize};

/// It holds only hashes, so that a note of what is to be deleted is not one more copy of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MadeNames(BTreeSet<String>);

impl MadeNames {
    pub fn of(name: &str) -> MadeNames {
        MadeNames([short_hash(name)].into())
    }

    pub fn add(&mut self, other: &MadeNames) {
        self.0.extend(other.0.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them is a whole word of `text`, such as a part of a path.
    pub fn are_in(&self, text: impl AsRef<[u8]>) -> bool {
        !self.places_in(text.as_ref()).is_empty()
    }

    /// Where they are in `bytes`, each with the numbers that were added to make it unique.
    pub fn places_in(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        if self.is_empty() {
            return Vec::new();
        }
        let words = bytes
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().split(|c: char| !c.is_alphanumeric() && c != '-'));
        let place = |word: &str| {
            let start = word.as_ptr().addr() - bytes.as_ptr().addr();
            start..start + word.len()
        };
        words.filter(|word| self.has(word)).map(place).collect()
    }

    fn has(&self, word: &str) -> bool {
        let mut stems = std::iter::successors(Some(word), |word| {
            word.rsplit_once('-')
                .filter(|(_, end)| end.parse::<u32>().is_ok())
                .map(|(stem, _)| stem)
        });
        stems.any(|stem| !stem.is_empty() && self.0.contains(&short_hash(stem)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_whole_with_its_numbers_and_not_inside_another() {
        let names = MadeNames::of("fix-café-2");
        let text =
            [&b"\xff/w/"[..], "fix-café-2-3/src fix-café-2:0.1 fix-café fix-café-2-b".as_bytes()];
        assert_eq!(names.places_in(&text.concat()), [4..17, 22..33]);
    }
}
