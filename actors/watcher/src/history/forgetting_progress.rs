//! What the history actor remembers between its passes over the plans to forget.

use holdfast_board::forgetting::Forgetting;
use holdfast_runtime::actor::Task;

/// How far the watcher has come with the saved plans.
#[derive(Default)]
pub struct Progress {
    /// `None` until their file has been read.
    pub plans: Option<Vec<Forgetting>>,
    /// Whether every plan has had a pass since a conversation was last deleted.
    pub is_up_to_date: bool,
    pub failures: u32,
    pub next_try: Option<Task>,
}
