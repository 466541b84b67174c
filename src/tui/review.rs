//! A diff that is open for review: its lines, the cursor, and the comments so far.

use std::collections::BTreeMap;

use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::Diff;

use crate::present::diff::{self, Comment, DiffLine, Kind};
use crate::present::words;

pub enum Entry {
    Note(String),
    /// A file's title and size, in the list at the top or above its lines.
    Listed(String, String),
    Heading(String, String),
    Line(String, DiffLine),
}

#[derive(Default)]
pub struct Review {
    pub session: SessionId,
    /// Empty until the diff has come.
    pub entries: Vec<Entry>,
    pub at: usize,
    /// Each session's unsent comments. They outlast the view.
    comments: BTreeMap<SessionId, Vec<Comment>>,
}

impl Review {
    pub fn open(&mut self, session: SessionId) {
        (self.session, self.entries, self.at) = (session, Vec::new(), 0);
    }

    pub fn load(&mut self, changes: &Diff) {
        self.entries = vec![Entry::Note(words::checkout(&changes.git))];
        self.entries.extend(changes.cut.then(|| Entry::Note(diff::CUT.to_owned())));
        for file in &changes.files {
            self.entries.push(Entry::Listed(diff::title(file), diff::size(file)));
        }
        for file in &changes.files {
            self.entries.push(Entry::Note(String::new()));
            self.entries.push(Entry::Heading(diff::title(file), diff::size(file)));
            let lines = diff::lines(file).into_iter();
            self.entries.extend(lines.map(|line| Entry::Line(file.path.clone(), line)));
        }
    }

    pub fn step(&mut self, by: isize) {
        self.at = self.at.saturating_add_signed(by).min(self.entries.len().saturating_sub(1));
    }

    /// Goes to the next file or the one before. From the list at the top, it goes to that file.
    pub fn step_file(&mut self, is_forward: bool) {
        let wanted = match self.entries.get(self.at) {
            Some(Entry::Listed(title, _)) => Some(title),
            _ => None,
        };
        let is_it = |at: &usize| matches!(&self.entries[*at], Entry::Heading(title, _) if wanted.is_none_or(|wanted| wanted == title));
        let found = if is_forward {
            (self.at + 1..self.entries.len()).find(is_it)
        } else {
            (0..self.at).rfind(is_it).or(Some(0))
        };
        self.at = found.unwrap_or(self.at);
    }

    pub fn comments(&self) -> &[Comment] {
        self.comments.get(&self.session).map_or(&[], Vec::as_slice)
    }

    /// The comment on an entry, which may have no text yet. `None` if it is not a line of a file.
    pub fn comment_at(&self, at: usize) -> Option<Comment> {
        let Entry::Line(path, line) = self.entries.get(at)? else { return None };
        if line.kind == Kind::Hunk {
            return None;
        }
        let blank = Comment {
            path: path.clone(),
            line: line.number,
            quote: line.text.clone(),
            text: String::new(),
        };
        Some(
            self.comments().iter().find(|one| is_same_place(one, &blank)).cloned().unwrap_or(blank),
        )
    }

    /// A comment with no text is deleted.
    pub fn keep(&mut self, comment: Comment) {
        let own = self.comments.entry(self.session.clone()).or_default();
        own.retain(|one| !is_same_place(one, &comment));
        own.extend(Some(comment).filter(|one| !one.text.trim().is_empty()));
    }

    pub fn forget_comments(&mut self, session: &SessionId) {
        self.comments.remove(session);
    }
}

fn is_same_place(a: &Comment, b: &Comment) -> bool {
    (&a.path, a.line, &a.quote) == (&b.path, b.line, &b.quote)
}
