//! The last hour's calls and tokens, and the file that carries them over a restart.

use std::path::PathBuf;

use holdfast_os::note_file::NoteFile;
use holdfast_protocol::board::ModelUsage;
use serde::{Deserialize, Serialize};

use crate::answer::Tokens;

const VERSION: u32 = 1;
const WINDOW_SECONDS: i64 = 3600;
/// Calls this close together are counted as one group, which bounds the file at any cap.
const GROUP_SECONDS: i64 = 60;

/// Times are seconds since 1970, since the hour goes on while the machine sleeps.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Budget(Vec<Group>);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Group {
    /// The time of the group's latest call. The whole group counts until an hour after that, so the
    /// cap is never passed.
    at: i64,
    calls: u32,
    input_tokens: u64,
    output_tokens: u64,
}

impl Budget {
    /// Forgets what is an hour old. If the clock was set back, the hour starts now.
    pub fn advance(&mut self, now: i64) {
        self.0.iter_mut().for_each(|group| group.at = group.at.min(now));
        self.0.retain(|group| group.at > now - WINDOW_SECONDS);
    }

    pub fn has_room(&self, calls_per_hour: u32) -> bool {
        self.usage().calls < calls_per_hour
    }

    /// Counts a call, if there is room for it.
    pub fn spend(&mut self, calls_per_hour: u32, now: i64) -> bool {
        self.advance(now);
        if !self.has_room(calls_per_hour) {
            return false;
        }
        match self.0.last_mut() {
            Some(last) if last.at / GROUP_SECONDS == now / GROUP_SECONDS => {
                (last.at, last.calls) = (now, last.calls + 1);
            }
            _ => self.0.push(Group { at: now, calls: 1, ..Group::default() }),
        }
        true
    }

    pub fn count(&mut self, tokens: Tokens) {
        if let Some(last) = self.0.last_mut() {
            last.input_tokens = last.input_tokens.saturating_add(tokens.input.unwrap_or(0));
            last.output_tokens = last.output_tokens.saturating_add(tokens.output.unwrap_or(0));
        }
    }

    /// When the usage next falls.
    pub fn next_release(&self) -> Option<i64> {
        self.0.iter().map(|group| group.at + WINDOW_SECONDS).min()
    }

    /// The number of calls and tokens in the last hour.
    pub fn usage(&self) -> ModelUsage {
        self.0.iter().fold(ModelUsage::default(), |sum, group| ModelUsage {
            calls: sum.calls.saturating_add(group.calls),
            input_tokens: sum.input_tokens.saturating_add(group.input_tokens),
            output_tokens: sum.output_tokens.saturating_add(group.output_tokens),
            ..sum
        })
    }
}

/// Where the budget is kept.
pub struct BudgetFile(NoteFile);

impl BudgetFile {
    pub fn open(path: PathBuf) -> (BudgetFile, Budget) {
        let (file, budget) = NoteFile::open(path, VERSION);
        (BudgetFile(file), budget.unwrap_or_default())
    }

    pub fn save(&self, budget: &Budget) {
        if let Err(error) = self.0.save(budget) {
            tracing::warn!("{error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sliding_hour_holds_more_than_the_cap_and_little_of_it_is_wasted() {
        for (cap, step) in [(1, 7), (240, 1), (240, 11), (2000, 1)] {
            let mut budget = Budget::default();
            let times = (0..6 * 3600).step_by(step);
            let made: Vec<i64> = times.filter(|&now| budget.spend(cap, now)).collect();
            assert!(made.windows(cap as usize + 1).all(|run| run[cap as usize] - run[0] >= 3600));
            assert!(made.len() as f64 >= 5.7 * f64::from(cap), "{} of {cap}", made.len());
            assert!(budget.0.len() <= 61);
        }
    }

    #[test]
    fn a_clock_set_back_blocks_calls_for_an_hour_at_most() {
        let mut budget = Budget::default();
        assert!(budget.spend(1, 1_000_000) && !budget.spend(1, 0));
        assert_eq!(budget.next_release(), Some(3600));
        assert!(budget.spend(1, 3600));
    }

    #[test]
    fn what_is_saved_is_opened_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("usage.json");
        let (file, mut budget) = BudgetFile::open(path.clone());
        assert!(budget.spend(1, 5));
        budget.count(Tokens { input: Some(9), output: None });
        file.save(&budget);
        assert!(BudgetFile::open(path).1 == budget);
    }

    #[test]
    fn the_first_format_opens_whole() {
        let (_folder, path) = holdfast_golden::stored("1/model-usage.json");
        holdfast_golden::assert_value_kept(&path, &BudgetFile::open(path.clone()).1);
    }
}
