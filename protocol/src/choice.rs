//! Which of an ask's options a user's words mean.

use std::collections::BTreeSet;

use crate::failure::{Failure, FailureKind};
use crate::obstacle::Obstacle;
use crate::session::{Ask, AskKind};

/// How a label starts when it agrees or declines.
const AGREEING: &[&str] = &["yes", "allow", "approve", "submit"];
const DECLINING: &[&str] = &["no", "reject", "deny", "cancel", "tell"];

impl Ask {
    /// The places, from 0, of the options that `choice` names: a label or its unique start, a
    /// number, `yes` or `no`, or several of those with commas between where that is allowed.
    /// A number that is one option's position and starts another's label is ambiguous.
    ///
    /// ```
    /// use holdfast_protocol::session::{Ask, AskOption};
    ///
    /// let options = ["Yes, and use auto mode", "Yes, manually approve edits", "No"];
    /// let options = options.map(AskOption::from).into();
    /// let ask = Ask { options, ..Ask::default() };
    /// assert_eq!(ask.choose("yes")?, [1]);
    /// assert_eq!(ask.choose("3")?, ask.choose("NO")?);
    /// assert!(ask.choose("yes,").is_err() && ask.choose("4").is_err());
    /// # Ok::<(), holdfast_protocol::Failure>(())
    /// ```
    pub fn choose(&self, choice: &str) -> Result<Vec<usize>, Failure> {
        let whole = self.choose_one(choice);
        if !self.multiple || !choice.contains(',') {
            return Ok(vec![whole?]);
        }
        let parts: Result<BTreeSet<_>, _> =
            choice.split(',').map(|one| self.choose_one(one)).collect();
        match (whole, parts) {
            (Ok(whole), Ok(parts)) if parts != BTreeSet::from([whole]) => {
                Err(self.ambiguous(choice, parts.into_iter().chain([whole])))
            }
            (Ok(whole), _) => Ok(vec![whole]),
            (Err(_), parts) => Ok(parts?.into_iter().collect()),
        }
    }

    /// The places, from 0, of the options at these positions, which count from 1.
    pub fn choose_positions(&self, positions: &[usize]) -> Result<Vec<usize>, Failure> {
        let count = self.options.len();
        if let Some(position) = positions.iter().find(|position| !(1..=count).contains(position)) {
            let message = format!("no option has position {position}:{}", self.list(0..count));
            return Err(Failure::new(FailureKind::NotFound, message));
        }
        let places: BTreeSet<_> = positions.iter().map(|position| position - 1).collect();
        match places.len() {
            0 => Err(Failure::new(FailureKind::Usage, "give at least one position")),
            2.. if !self.multiple => {
                Err(Failure::new(FailureKind::Usage, "this ask takes only one option"))
            }
            _ => Ok(places.into_iter().collect()),
        }
    }

    /// Whether the option at this place, from 0, turns down what is asked.
    pub fn declines(&self, place: usize) -> bool {
        self.options.get(place).is_some_and(|one| starts(&one.label.to_lowercase(), DECLINING))
    }

    /// Whether the option at this place, from 0, may allow more than this one request. Of a
    /// permission or a plan, that is any option but a plain yes and those that decline.
    pub fn may_grant_more(&self, place: usize) -> bool {
        matches!(self.kind, AskKind::Permission | AskKind::Plan)
            && !self.declines(place)
            && self.choose_one("yes").ok() != Some(place)
    }

    fn list(&self, places: impl IntoIterator<Item = usize>) -> String {
        let line = |at: usize| format!("\n  {}. {}", at + 1, self.options[at].label);
        places.into_iter().map(line).collect()
    }

    fn ambiguous(&self, choice: &str, places: impl IntoIterator<Item = usize>) -> Failure {
        let places: BTreeSet<_> = places.into_iter().collect();
        let message = format!("{choice:?} is ambiguous\nIt could be:{}", self.list(places));
        let obstacle = Some(Obstacle::AmbiguousChoice);
        Failure { obstacle, ..Failure::new(FailureKind::Ambiguous, message) }
    }

    fn choose_one(&self, choice: &str) -> Result<usize, Failure> {
        let wanted = crate::text::folded(choice.trim());
        let labels: Vec<_> =
            self.options.iter().map(|option| crate::text::folded(&option.label)).collect();
        let places = |fits: &dyn Fn(&str) -> bool| {
            (0..labels.len()).filter(|&at| fits(&labels[at])).collect::<Vec<_>>()
        };
        // A plain yes must never be taken as permission to stop asking.
        let widens = |label: &str| {
            ["auto", "always", "don't ask", "session", "bypass", "clear context"]
                .iter()
                .any(|word| label.contains(word))
        };
        let found = match (wanted.parse::<usize>(), places(&|label| label == wanted), &*wanted) {
            (Ok(number), ..) if (1..=labels.len()).contains(&number) => {
                let mut found = places(&|label| leading_number(label) == Some(number));
                found.retain(|&at| at != number - 1);
                found.push(number - 1);
                found
            }
            (_, exact, _) if !exact.is_empty() => exact,
            (Ok(_), ..) | (.., "") => Vec::new(),
            (.., "yes" | "y") => places(&|label| starts(label, AGREEING) && !widens(label)),
            (.., "no" | "n") => {
                places(&|label| starts(label, DECLINING)).into_iter().take(1).collect()
            }
            _ => places(&|label| label.starts_with(&wanted)),
        };
        match found[..] {
            [only] => Ok(only),
            [] => Err(Failure::new(
                FailureKind::NotFound,
                format!("{choice:?} is none of the options:{}", self.list(0..labels.len())),
            )),
            _ => Err(self.ambiguous(choice, found)),
        }
    }
}

fn starts(label: &str, words: &[&str]) -> bool {
    label.split(|c: char| !c.is_alphabetic()).next().is_some_and(|word| words.contains(&word))
}

/// The number that a label such as `4` or `4 workers` starts with.
fn leading_number(label: &str) -> Option<usize> {
    label.split_whitespace().next()?.parse().ok()
}
