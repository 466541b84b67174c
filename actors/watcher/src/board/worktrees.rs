//! The records of worktrees, from which the board is told its tasks.

use std::collections::BTreeMap;

use holdfast_board::{Input, Task};
use holdfast_git::Checkout;
use holdfast_git::made::{Made, Operation};

#[derive(Default)]
pub struct Worktrees {
    /// `None` stands for one that was finished or deleted, which an earlier reading must not bring back.
    by_id: BTreeMap<u64, Option<Made>>,
    pub are_read: bool,
}

impl Worktrees {
    pub fn read(&mut self, stored: Vec<Made>) {
        for made in stored.into_iter().filter(Made::is_open) {
            self.by_id.entry(made.id).or_insert(Some(made));
        }
        self.are_read = true;
    }

    pub fn written(&mut self, id: u64, made: Option<Made>) {
        self.by_id.insert(id, made.filter(Made::is_open));
    }

    /// A worktree is no task until its start has succeeded, nor once the user has removed it.
    pub fn tasks(&self) -> Option<Input> {
        let is_task = |made: &&Made| made.under_way != Some(Operation::Start) && made.path.is_dir();
        let task = |made: &Made| {
            let Checkout { project, project_path, layout, .. } = Checkout::of(&made.path);
            let is_own = layout
                .is_some_and(|it| Made::marked_in(&it).is_some_and(|mark| mark.id == made.id));
            let (name, path) = (made.name.clone(), made.path.clone());
            let began = made.made_at.last().copied().unwrap_or_default();
            let is_ending = made.under_way == Some(Operation::Finish);
            is_own
                .then_some((made.id, Task { name, path, project, project_path, began, is_ending }))
        };
        let tasks = self.by_id.values().flatten().filter(is_task).filter_map(task);
        self.are_read.then(|| Input::Tasks(tasks.collect()))
    }
}
