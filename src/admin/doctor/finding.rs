//! The result of one check.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// Something works less well than it could.
    Warning,
    /// Something does not work, or could be lost.
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub area: &'static str,
    pub level: Level,
    pub message: String,
    /// Every warning and problem has a remedy.
    pub remedy: Option<String>,
}

pub fn ok(area: &'static str, message: impl ToString) -> Finding {
    Finding { area, level: Level::Ok, message: message.to_string(), remedy: None }
}

pub fn warning(area: &'static str, message: impl ToString, remedy: impl ToString) -> Finding {
    Finding { level: Level::Warning, remedy: Some(remedy.to_string()), ..ok(area, message) }
}

pub fn problem(area: &'static str, message: impl ToString, remedy: impl ToString) -> Finding {
    Finding { level: Level::Problem, ..warning(area, message, remedy) }
}
