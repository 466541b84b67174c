//! Which of an ask's options a user's words mean.

use crate::session::Ask;
use crate::{Failure, FailureKind};

/// How a label starts when it agrees or declines.
const AGREEING: &[&str] = &["yes", "allow", "approve", "submit"];
const DECLINING: &[&str] = &["no", "reject", "deny", "cancel", "tell"];

impl Ask {
    /// The places, from 0, of the options that `choice` names: a label or its unique start, a
    /// number, `yes` or `no`, or several of those with commas between where that is allowed.
    ///
    /// ```
    /// use holdfast_protocol::session::{Ask, AskOption};
    ///
    /// let options = ["Yes, and use auto mode", "Yes, manually approve edits", "No"];
    /// let options = options.map(|label| AskOption { label: label.into() }).into();
    /// let ask = Ask { options, ..Ask::default() };
    /// assert_eq!(ask.choose("yes")?, [1]);
    /// assert_eq!(ask.choose("3")?, ask.choose("NO")?);
    /// assert!(ask.choose("yes,").is_err() && ask.choose("4").is_err());
    /// # Ok::<(), holdfast_protocol::Failure>(())
    /// ```
    pub fn choose(&self, choice: &str) -> Result<Vec<usize>, Failure> {
        match self.choose_one(choice) {
            Err(_) if self.multiple && choice.contains(',') => {
                let places: Result<std::collections::BTreeSet<_>, _> =
                    choice.split(',').map(|one| self.choose_one(one)).collect();
                Ok(places?.into_iter().collect())
            }
            one => Ok(vec![one?]),
        }
    }

    fn choose_one(&self, choice: &str) -> Result<usize, Failure> {
        let wanted = choice.trim().to_lowercase();
        let labels: Vec<_> =
            self.options.iter().map(|option| option.label.to_lowercase()).collect();
        let places = |fits: &dyn Fn(&str) -> bool| {
            (0..labels.len()).filter(|&at| fits(&labels[at])).collect::<Vec<_>>()
        };
        let starts = |label: &str, words: &[&str]| {
            label
                .split(|c: char| !c.is_alphabetic())
                .next()
                .is_some_and(|word| words.contains(&word))
        };
        // A plain yes must never be taken as leave to stop asking.
        let widens = |label: &str| {
            ["auto", "always", "don't ask", "session", "bypass", "clear context"]
                .iter()
                .any(|word| label.contains(word))
        };
        let found = match (wanted.parse::<usize>(), places(&|label| label == wanted), &*wanted) {
            (Ok(number), ..) if (1..=labels.len()).contains(&number) => vec![number - 1],
            (_, exact, _) if !exact.is_empty() => exact,
            (Ok(_), ..) | (.., "") => Vec::new(),
            (.., "yes" | "y") => places(&|label| starts(label, AGREEING) && !widens(label)),
            (.., "no" | "n") => {
                places(&|label| starts(label, DECLINING)).into_iter().take(1).collect()
            }
            _ => places(&|label| label.starts_with(&wanted)),
        };
        let list = |places: &mut dyn Iterator<Item = usize>| -> String {
            places.map(|at| format!("\n  {}. {}", at + 1, self.options[at].label)).collect()
        };
        match found[..] {
            [only] => Ok(only),
            [] => Err(Failure::new(
                FailureKind::NotFound,
                format!("{choice:?} is none of the options:{}", list(&mut (0..labels.len()))),
            )),
            _ => Err(Failure::new(
                FailureKind::Ambiguous,
                format!("{choice:?} could be:{}", list(&mut found.into_iter())),
            )),
        }
    }
}
