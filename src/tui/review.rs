//! A diff that is open for review: its lines and comments, the cursor, and the search.

use holdfast_protocol::operations::AddComment;
use holdfast_protocol::review::{self, Comment};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::text;
use holdfast_protocol::work::{Diff, DiffScope};
use jiff::Timestamp;

use crate::present::diff::{self, DiffLine, Kind, ShownFile};

/// A diff as it has been read, with the comments at its lines.
#[derive(Default)]
pub struct Shown {
    /// Without its files.
    pub diff: Diff,
    pub files: Vec<ShownFile>,
    pub review: review::Review,
}

impl Shown {
    /// Marking the lines takes a while, so this is not for the thread that draws.
    pub fn new(diff: Diff, review: review::Review) -> Shown {
        Shown { files: diff::shown(&diff), diff: Diff { files: Vec::new(), ..diff }, review }
    }
}

/// What the cursor can be on. The numbers are places among the files, their lines and the comments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Summary,
    Cut,
    Gap,
    /// A file in the list at the top, and above its lines.
    Listed(usize),
    Heading(usize),
    Line(usize, usize),
    Comment(usize),
    /// A heading of comments whose lines this diff does not show, and one of those.
    Elsewhere(&'static str),
    Stray(usize),
}

#[derive(Default)]
pub struct Review {
    pub session: SessionId,
    /// What has been asked for, which `shown` may not be yet.
    pub scope: DiffScope,
    pub shown: Shown,
    /// Empty until the diff has come.
    pub entries: Vec<Entry>,
    pub at: usize,
    pub query: String,
    pub is_typing: bool,
    /// Whether the service is yet to answer, and when it last did.
    pub is_asking: bool,
    pub answered_at: Option<Timestamp>,
    /// Whether the diff is to be read again.
    pub is_due: bool,
    /// When its session's status began, as of the last reading.
    pub since: Timestamp,
}

impl Review {
    pub fn load(&mut self, shown: Shown) {
        let is_same_scope = self.shown.diff.scope == shown.diff.scope;
        let place = self
            .line()
            .filter(|_| is_same_scope)
            .map(|(path, line)| (path.to_owned(), line.number));
        self.shown = shown;
        self.arrange();
        let is_near = |entry: &Entry| {
            let here = self.line_of(*entry).zip(place.as_ref());
            here.is_some_and(|((path, line), place)| path == place.0 && line.number >= place.1)
        };
        self.at = self.entries.iter().position(is_near).unwrap_or(0);
    }

    pub fn take_comments(&mut self, review: review::Review) {
        let is_same = self.shown.review.comments == review.comments;
        self.shown.review = review;
        if !is_same {
            // A comment's place may have changed, so the cursor goes by the line above it.
            let is_fixed = |entry: &&Entry| {
                matches!(entry, Entry::Line(..) | Entry::Heading(_) | Entry::Listed(_))
            };
            let anchor = self.entries.iter().take(self.at + 1).rfind(is_fixed).copied();
            self.arrange();
            self.at = self.entries.iter().position(|entry| Some(*entry) == anchor).unwrap_or(0);
        }
    }

    fn arrange(&mut self) {
        let Shown { diff, files, review } = &self.shown;
        let places: Vec<_> = review.comments.iter().map(|comment| place(files, comment)).collect();
        let at = |wanted| (0..places.len()).filter(|it| places[*it] == wanted).collect::<Vec<_>>();
        let mut entries = vec![Entry::Summary];
        entries.extend(diff.cut.then_some(Entry::Cut));
        entries.extend((0..files.len()).map(Entry::Listed));
        // Those that the agent has dealt with come last, so that they do not hide what is new.
        let is_dealt_with = |at: &usize| {
            let comment = &review.comments[*at];
            comment.sent && comment.state == review::CommentState::Changed
        };
        let (dealt_with, open): (Vec<_>, Vec<_>) = at(None).into_iter().partition(is_dealt_with);
        let section = |title, strays: Vec<usize>| {
            let heading = (!strays.is_empty()).then_some([Entry::Gap, Entry::Elsewhere(title)]);
            heading.into_iter().flatten().chain(strays.into_iter().map(Entry::Stray))
        };
        entries.extend(section("Comments on other lines", open));
        for (file, ShownFile { lines, .. }) in files.iter().enumerate() {
            entries.extend([Entry::Gap, Entry::Heading(file)]);
            let has_comments = places.iter().flatten().any(|(own, _)| *own == file);
            for line in 0..lines.len() {
                entries.push(Entry::Line(file, line));
                if has_comments {
                    entries.extend(at(Some((file, line))).into_iter().map(Entry::Comment));
                }
            }
        }
        entries.extend(section("Comments whose lines have changed", dealt_with));
        self.entries = entries;
    }

    fn line_of(&self, entry: Entry) -> Option<(&str, &DiffLine)> {
        let Entry::Line(file, line) = entry else { return None };
        let file = &self.shown.files[file];
        Some((&file.path, &file.lines[line]))
    }

    fn line(&self) -> Option<(&str, &DiffLine)> {
        self.line_of(*self.entries.get(self.at)?)
    }

    /// The file that the cursor is in.
    pub fn file(&self) -> Option<usize> {
        self.entries.iter().take(self.at + 1).rev().find_map(|entry| match entry {
            Entry::Heading(file) | Entry::Line(file, _) => Some(*file),
            _ => None,
        })
    }

    pub fn step(&mut self, by: isize) {
        self.at = self.at.saturating_add_signed(by).min(self.entries.len().saturating_sub(1));
    }

    /// Goes to the next file or the one before. From the list at the top, it goes to that file.
    pub fn step_file(&mut self, is_forward: bool) {
        let is_it = |at: &usize| match (self.entries[*at], self.entries[self.at]) {
            (Entry::Heading(file), Entry::Listed(wanted)) => file == wanted,
            (entry, _) => matches!(entry, Entry::Heading(_)),
        };
        let found = if is_forward {
            (self.at + 1..self.entries.len()).find(is_it)
        } else {
            (0..self.at).rfind(is_it).or(Some(0))
        };
        self.at = found.unwrap_or(self.at);
    }

    /// Goes to the next entry that has the query, counting from `skip` entries away, and on from the
    /// other end. Says whether there is one.
    pub fn find(&mut self, is_forward: bool, skip: usize) -> bool {
        let (query, count) = (text::folded(&self.query), self.entries.len());
        let has_it = |at: &usize| {
            let text = match self.entries[*at] {
                Entry::Heading(file) => &self.shown.files[file].title,
                Entry::Line(file, line) => &self.shown.files[file].lines[line].text,
                Entry::Comment(at) | Entry::Stray(at) => &self.shown.review.comments[at].text,
                _ => return false,
            };
            text::folded(text).contains(&query)
        };
        let away = |by: usize| (self.at + if is_forward { by } else { count - by }) % count;
        let found = (skip..count + skip).map(away).find(has_it).filter(|_| !query.is_empty());
        self.at = found.unwrap_or(self.at);
        found.is_some()
    }

    /// The comment under the cursor, or the last on the cursor's line.
    pub fn comment(&self) -> Option<&Comment> {
        let below =
            self.entries.iter().skip(self.at + 1).take_while(|it| matches!(it, Entry::Comment(_)));
        let entry = self.line().and(below.last()).or(self.entries.get(self.at))?;
        let (Entry::Comment(at) | Entry::Stray(at)) = entry else { return None };
        self.shown.review.comments.get(*at)
    }

    /// The comment to write at the nearest line that takes one, to which the cursor goes.
    pub fn nearest_draft(&mut self) -> Option<AddComment> {
        let from = self.at;
        if matches!(self.entries.get(from), Some(Entry::Listed(_))) {
            self.step_file(true);
        }
        let found = (self.at..self.entries.len()).chain((0..self.at).rev()).find_map(|at| {
            self.at = at;
            self.draft()
        });
        if found.is_none() {
            self.at = from;
        }
        found
    }

    /// Whether the cursor is above the first file, in the list of them.
    pub fn is_in_list(&self) -> bool {
        matches!(self.entries.get(self.at), Some(Entry::Summary | Entry::Cut | Entry::Listed(_)))
    }

    /// The comment to write at the cursor. It has the text of the draft that it replaces, if any.
    fn draft(&self) -> Option<AddComment> {
        let (checkpoint, old) = (self.shown.diff.checkpoint, self.comment());
        let (path, line, quote) = match (self.line(), old) {
            (Some((path, line)), _) if line.kind != Kind::Hunk => {
                (path, line.number, line.text.clone())
            }
            (_, Some(old)) => (
                &*old.path,
                old.line,
                format!("{}{}", if old.removed { '-' } else { ' ' }, old.quote),
            ),
            _ => return None,
        };
        let old = old.filter(|old| !old.sent);
        let (text, replaces) = old.map(|old| (old.text.clone(), old.id.clone())).unzip();
        let (path, quote, text) = (path.to_owned(), Some(quote), text.unwrap_or_default());
        Some(AddComment { path, line, text, quote, checkpoint, replaces })
    }
}

/// The file and the line that a comment is shown under.
fn place(files: &[ShownFile], comment: &Comment) -> Option<(usize, usize)> {
    let file = files.iter().position(|file| file.path == comment.path)?;
    let fits = |line: &DiffLine| match line.kind {
        Kind::Removed => comment.removed && text::line(line.code(), 200) == comment.quote,
        Kind::Same | Kind::Added => !comment.removed && line.number == comment.line,
        Kind::Hunk => false,
    };
    let lines = files[file].lines.iter().enumerate().filter(|(_, line)| fits(line));
    Some((file, lines.min_by_key(|(_, line)| line.number.abs_diff(comment.line))?.0))
}
