//! Reviewing a session's diff: its keys, and keeping it up to date.

use holdfast_protocol::operations::{DeleteComment, MarkReviewed, SendReview};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::DiffScope;
use holdfast_protocol::{review, text};
use jiff::SignedDuration;
use ratatui::crossterm::event::KeyCode::{self, Char};

use super::{Effect, Mode, Model, Reviewing};
use crate::tui::editor::Editor;
use crate::tui::keys::Key::{self, Control, Plain};
use crate::tui::review::{Review, Shown};
use crate::tui::sheet::{Form, Intent};

/// How often an open diff asks whether files or comments have changed.
const REFRESH_PERIOD: SignedDuration = SignedDuration::from_secs(2);
const MAX_QUERY_CHARS: usize = 100;

/// Carries the user's edit of an earlier prompt over to this one. If that cannot be done in place, it
/// also gives what to tell them.
fn carry_over(prompt: &str, [unedited, edited]: [&str; 2]) -> (String, Option<String>) {
    let further = prompt.strip_prefix(unedited);
    if let Some(further) = further.filter(|rest| rest.is_empty() || rest.starts_with("\n\n")) {
        return (format!("{edited}{further}"), None);
    }
    let own: Vec<_> =
        edited.lines().filter(|line| unedited.lines().all(|it| it != *line)).collect();
    let caution =
        "the drafts have changed, so this prompt is new, with your earlier edits at its end";
    let text = format!("{prompt}\n\n{}", own.join("\n")).trim_end().to_owned();
    (text, (edited != unedited).then(|| caution.to_owned()))
}

impl Model {
    pub(super) fn open_diff(&mut self, scope: DiffScope) -> Option<Effect> {
        let session = self.selected()?.id.clone();
        (self.review, self.mode) = (Review { session, ..Review::default() }, Mode::Diff);
        self.ask_for_diff(scope)
    }

    /// Goes back to the diff from the help. An answer that came meanwhile was dropped.
    pub(super) fn return_to_diff(&mut self) {
        self.mode = Mode::Diff;
        self.review.is_due |=
            std::mem::take(&mut self.review.is_asking) && self.review.entries.is_empty();
    }

    fn ask_for_diff(&mut self, scope: DiffScope) -> Option<Effect> {
        self.review.since = self.session(&self.review.session)?.since;
        (self.review.scope, self.review.is_asking, self.review.is_due) = (scope, true, false);
        Some(Effect::Diff(self.review.session.clone(), scope))
    }

    pub(super) fn show_diff(
        &mut self,
        id: &SessionId,
        scope: DiffScope,
        shown: Result<Box<Shown>, String>,
    ) {
        let review = &mut self.review;
        if self.mode != Mode::Diff || (&review.session, review.scope) != (id, scope) {
            return;
        }
        (review.is_asking, review.answered_at) = (false, Some(self.now));
        match shown {
            Ok(shown) => review.load(*shown),
            Err(cause) => {
                match review.shown.diff.scope {
                    // With no turn to show, the key that cycles must still lead on.
                    Some(_) if scope == DiffScope::LastTurn => {
                        (review.scope, review.is_due) = (DiffScope::All, true)
                    }
                    Some(earlier) => review.scope = earlier,
                    None => self.mode = Mode::List,
                }
                self.complain(cause);
            }
        }
    }

    pub(super) fn show_comments(
        &mut self,
        id: &SessionId,
        checkpoint: Option<u64>,
        comments: Option<review::Review>,
    ) {
        let since = self.session(id).map(|row| row.since);
        let review = &mut self.review;
        if (&review.session, review.shown.diff.checkpoint) != (id, checkpoint) {
            return;
        }
        (review.is_asking, review.answered_at) = (false, Some(self.now));
        let Some(mut comments) = comments else { return };
        // With checkpoints off, a turn's start or end is all that shows a change.
        comments.outdated |= checkpoint.is_none() && since != Some(review.since);
        comments.outdated &= review.shown.diff.turn.as_ref().is_none_or(|turn| turn.running);
        // Nothing moves under a reader who has begun to go through the lines.
        review.is_due |= comments.outdated && review.at == 0 && self.acting.sheet.is_none();
        review.take_comments(comments);
    }

    pub(super) fn refresh_diff(&mut self) -> Option<Effect> {
        let review = &mut self.review;
        if review.is_asking || !self.connected {
            return None;
        }
        if review.is_due {
            return self.ask_for_diff(self.review.scope);
        }
        let is_recent = |at| self.now.duration_since(at).abs() < REFRESH_PERIOD;
        review.is_asking = !review.answered_at.is_some_and(is_recent);
        let checkpoint = review.shown.diff.checkpoint;
        review.is_asking.then(|| Effect::Comments(review.session.clone(), checkpoint))
    }

    /// The comments come with the outcome, so that the next key finds them as they are.
    pub(super) fn reviewed(
        &mut self,
        id: SessionId,
        outcome: Result<Reviewing, String>,
    ) -> Option<Effect> {
        let told = outcome.map(|Reviewing { message, comments }| {
            match comments {
                _ if self.review.session != id => {}
                Some(comments) => {
                    self.show_comments(&id, self.review.shown.diff.checkpoint, Some(comments))
                }
                None => {
                    (self.review.scope, self.review.at) = (DiffScope::Unreviewed, 0);
                    (self.review.is_due, self.review.is_asking) = (true, false);
                }
            }
            message
        });
        self.told(id, told)
    }

    /// Gives `None` for a key that means the same here as on the board.
    pub(super) fn diff_key(&mut self, key: Key) -> Option<Option<Effect>> {
        if self.review.is_typing {
            return self.edit_diff_query(key).then_some(None);
        }
        let (id, review) = (self.review.session.clone(), &mut self.review);
        let (diff, checkpoint) = (&review.shown.diff, review.shown.diff.checkpoint);
        let turn = diff.turn.as_ref().map(|turn| turn.number);
        match key {
            Plain(KeyCode::Tab) => review.step_file(true),
            Plain(KeyCode::BackTab) => review.step_file(false),
            Plain(Char('/')) => (review.query, review.is_typing) = (String::new(), true),
            Plain(Char(letter @ ('n' | 'N'))) => self.find_in_diff(letter == 'n', 1),
            Plain(KeyCode::Esc) if !review.query.is_empty() => review.query.clear(),
            Plain(Char('.')) => review.is_due = true,
            Plain(Char('w')) => {
                let next = match review.scope {
                    DiffScope::Unreviewed => DiffScope::LastTurn,
                    DiffScope::LastTurn | DiffScope::Turn(_) => DiffScope::All,
                    DiffScope::All => DiffScope::Unreviewed,
                };
                return Some(self.ask_for_diff(next));
            }
            Plain(Char(sign @ ('<' | '>'))) => {
                let next =
                    turn.map(|it| it.saturating_add_signed(if sign == '<' { -1 } else { 1 }));
                return Some(self.ask_for_diff(next.map_or(DiffScope::LastTurn, DiffScope::Turn)));
            }
            Plain(Char('U')) => return Some(self.open_undo(turn)),
            Plain(KeyCode::Enter) if review.is_in_list() => review.step_file(true),
            // A box must open, or the comment that is typed next would run as commands.
            Plain(KeyCode::Enter | Char('c')) => match review.nearest_draft() {
                Some(comment) => {
                    let name = text::line(&format!("{}:{}", comment.path, comment.line), 200);
                    let left = self.acting.comments.remove(&(
                        id.clone(),
                        comment.path.clone(),
                        comment.line,
                    ));
                    let editor = left.unwrap_or_else(|| Editor::of(comment.text.clone()));
                    self.show_sheet(id, name, Form::Comment(editor, comment));
                }
                None => self.tell("This diff has no line to comment on.".to_owned()),
            },
            Plain(Char('x')) => match review.comment().map(|comment| comment.id.clone()) {
                Some(id) => {
                    return Some(self.act_on_selected(|_| {
                        Intent::DeleteComment(DeleteComment { id }, checkpoint)
                    }));
                }
                None => self.tell("There is no comment here to delete.".to_owned()),
            },
            Plain(Char('V' | 'S')) if review.entries.is_empty() => {}
            Plain(Char('V')) => {
                return Some(
                    self.act_on_selected(|_| Intent::MarkReviewed(MarkReviewed { checkpoint })),
                );
            }
            Plain(Char('S')) => self.open_review_prompt(),
            _ => return None,
        }
        Some(None)
    }

    /// The user can read the prompt, and add to it, before it goes.
    fn open_review_prompt(&mut self) {
        let Shown { diff, review, .. } = &self.review.shown;
        let Some((prompt, row)) = review.prompt.clone().zip(self.session(&self.review.session))
        else {
            let hint =
                "There is no draft. Enter comments on a line, and V marks the changes as reviewed.";
            return self.tell(hint.to_owned());
        };
        let drafts = review.comments.iter().filter(|it| !it.sent).map(|it| it.id.clone());
        let (only, text) = (Some(drafts.collect()), Some(prompt.clone()));
        let send = SendReview { checkpoint: diff.checkpoint, only, text };
        let (id, name) = (row.id.clone(), row.name.clone());
        let (edited, moved) = match self.acting.review_prompts.remove(&id) {
            Some((unedited, editor)) => carry_over(&prompt, [&unedited, editor.text()]),
            None => (prompt, None),
        };
        let is_left = |((session, ..), editor): &(&(SessionId, _, _), &Editor)| {
            *session == id && !editor.text().is_empty()
        };
        let left = self.acting.comments.iter().filter(is_left).map(|(place, _)| place).min();
        let caution = left.map(|(_, path, line)| {
            format!(
                "the half-written comment on {}:{line} is not in this prompt",
                text::line(path, 200)
            )
        });
        let caution = moved.into_iter().chain(caution).reduce(|one, other| one + "; " + &other);
        self.show_sheet(id, name, Form::Review(Editor::of(edited), send));
        self.acting.sheet.iter_mut().for_each(|sheet| sheet.refusal.clone_from(&caution));
    }

    fn find_in_diff(&mut self, is_forward: bool, skip: usize) {
        if self.review.query.is_empty() {
            self.tell("/ searches this diff.".to_owned());
        } else if !self.review.find(is_forward, skip) {
            self.tell(format!("This diff has no {:?}.", self.review.query));
        }
    }

    pub(super) fn extend_diff_query(&mut self, typed: &str) {
        let query = text::plain(&(self.review.query.clone() + typed));
        self.review.query = query.chars().filter(|it| *it != '\n').take(MAX_QUERY_CHARS).collect();
        self.review.find(true, 0);
    }

    /// Whether `key` belongs to the search line.
    fn edit_diff_query(&mut self, key: Key) -> bool {
        match key {
            Plain(Char(typed)) => self.extend_diff_query(&typed.to_string()),
            Plain(KeyCode::Backspace) | Control('h') => drop(self.review.query.pop()),
            Control('u') => self.review.query.clear(),
            Plain(KeyCode::Esc) => {
                (self.review.query, self.review.is_typing) = (String::new(), false)
            }
            Plain(KeyCode::Enter) => {
                self.review.is_typing = false;
                self.find_in_diff(true, 0);
            }
            _ => return key != Control('c'),
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::carry_over;

    #[test]
    fn an_edit_stays_with_its_comment_when_a_draft_is_added_and_is_pointed_out_otherwise() {
        let edit = ["a:1\nDelete\n\na:2\nKeep", "a:1\nDelete if unused\n\na:2\nKeep"];
        let further = "\n\na:3\nRename";
        let added = carry_over(&[edit[0], further].concat(), edit);
        assert_eq!(added, ([edit[1], further].concat(), None));
        let (text, caution) = carry_over("a:1\nDelete", edit);
        assert_eq!((&*text, caution.is_some()), ("a:1\nDelete\n\nDelete if unused", true));
        assert_eq!(carry_over("a:1\nDelete", [edit[0]; 2]), ("a:1\nDelete".to_owned(), None));
    }
}
