//! Following a line from one version of a file to another.

use std::time::{Duration, Instant};

use similar::DiffOp;
use similar::algorithms::{Capture, Replace, myers};

/// After this long, the comparison of two versions of a file settles for a rougher result.
const COMPARING_TIME: Duration = Duration::from_millis(500);

/// Where a line of `old` is in `new`, and whether it has changed or gone. Lines count from 1.
pub fn follow(old: &str, new: &str, line: u32) -> (u32, bool) {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let at = (line as usize).saturating_sub(1);
    let deadline = Some(Instant::now() + COMPARING_TIME);
    let mut steps = Replace::new(Capture::new());
    let Ok(()) = myers::diff_deadline(&mut steps, &old, 0..old.len(), &new, 0..new.len(), deadline);
    let steps = steps.into_inner().into_ops();
    let Some(step) = steps.iter().find(|step| step.old_range().contains(&at)) else {
        return (line, true);
    };
    let (offset, now) = (at - step.old_range().start, step.new_range());
    if matches!(step, DiffOp::Equal { .. }) {
        return ((now.start + offset + 1) as u32, false);
    }
    // A line that stands once in each version has only moved.
    let only_place = |lines: &[&str]| {
        let mut places = (0..lines.len()).filter(|place| lines[*place] == old[at]);
        places.next().filter(|_| places.next().is_none())
    };
    if let Some((_, moved)) = only_place(&old).zip(only_place(&new)) {
        return (moved as u32 + 1, false);
    }
    let nearest = now.start + offset.min(now.len().saturating_sub(1));
    ((nearest + 1).min(new.len()).max(1) as u32, true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_comment_follows_its_line_and_stays_near_one_that_has_gone() {
        let follow = |old: &str, new: &str, line| {
            super::follow(&old.replace(' ', "\n"), &new.replace(' ', "\n"), line)
        };
        assert_eq!(follow("a b c", "x y a b c", 2), (4, false), "lines were added above");
        assert_eq!(follow("a b c d", "b c d a", 1), (4, false), "it was moved");
        assert_eq!(follow("a b c", "a\r b\r c\r ", 2), (2, false), "line endings were converted");
        assert_eq!(follow("a b c", "x a B c", 2), (3, true), "it was edited");
        assert_eq!(follow("a } b } c", "a } b c", 4), (4, true), "another line has its text");
        assert_eq!(follow("a b c", "a", 3), (1, true));
        assert_eq!(follow("a b c", "", 3), (1, true));
    }
}
