//! The plan of a dialog whose call is not in the transcript yet.
//!
//! The screen has only as much of it as fits, and no Markdown. Claude Code shows it from a file.

use std::path::Path;

use holdfast_os::small_file;
use holdfast_protocol::session::{Ask, short_hash};

use super::screen::letters;

/// `ask` with the plan in `file`, if `screen` names that file or shows the plan's first line.
pub fn from_file(ask: &Ask, file: &Path, screen: &str) -> Option<Ask> {
    let (plan, screen) = (small_file::read(file).ok()?, letters(screen));
    let first_line = plan.lines().map(letters).find(|line| !line.is_empty())?;
    let name = letters(file.file_name()?.to_str()?);
    let id = format!("{}/{}", ask.id, short_hash(&plan));
    (screen.contains(&name) || screen.contains(&first_line)).then(|| Ask {
        id,
        text: plan,
        cut: false,
        ..ask.clone()
    })
}
