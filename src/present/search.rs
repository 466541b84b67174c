//! How well a session matches what the user typed.

use holdfast_protocol::prs::{PrStatus, Reference};
use holdfast_protocol::session::{PaneKind, Session};
use holdfast_protocol::{prs, text};
use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Matcher, Utf32Str};

use super::words;

/// Above any score that words can reach, so that naming a pull request selects its session.
const NAMED_PR_SCORE: u32 = 1 << 24;

pub struct Search {
    query: String,
    history: bool,
    /// Each word, to be matched loosely and to be matched whole.
    words: Vec<(Atom, Atom)>,
    matcher: Matcher,
}

impl Search {
    /// `None` if there is nothing to search for.
    pub fn new(query: &str, history: bool) -> Option<Search> {
        let composed = text::composed(query);
        let atom =
            |word, kind| Atom::new(word, CaseMatching::Ignore, Normalization::Smart, kind, false);
        let atoms = |word| (atom(word, AtomKind::Fuzzy), atom(word, AtomKind::Substring));
        let words: Vec<_> = composed.split_whitespace().map(atoms).collect();
        (!words.is_empty()).then(|| Search {
            query: query.to_owned(),
            history,
            words,
            matcher: Matcher::default(),
        })
    }

    /// `None` unless the query finds the session or one of its pull requests.
    pub fn score(&mut self, session: &Session) -> Option<u32> {
        let found = prs::search([session], &self.query, self.history);
        let reference = self.query.parse::<Reference>().ok();
        let base = if reference.is_some() { NAMED_PR_SCORE } else { 0 };
        let by_pr = found.first().map(|best| match best.pr.status {
            PrStatus::Active => base + 2,
            PrStatus::Done => base + 1,
            PrStatus::Removed => base,
        });
        let key = session.branch_pr().and_then(prs::BranchPr::key);
        let is_on_branch = key.zip(reference).is_some_and(|(key, named)| named.matches(&key));
        by_pr.max(is_on_branch.then_some(base)).max(self.score_words(session))
    }

    /// `None` unless every word is found. Long text holds almost any few letters in order, so
    /// only the short fields match loosely.
    fn score_words(&mut self, session: &Session) -> Option<u32> {
        let Session { name, project, title, request, cwd, pane, status, .. } = session;
        let headline = words::headline(session);
        let request = request.as_deref().unwrap_or_default();
        // With their weights: a name is what people most often type.
        let label = session.label.as_deref().unwrap_or_default();
        let short = [
            (name.as_str(), 4),
            (label, 4),
            (session.git.as_ref().and_then(|git| git.branch.as_deref()).unwrap_or_default(), 3),
            (project, 3),
            (title.as_deref().unwrap_or_default(), 2),
        ];
        let summary = session.summary.iter().flat_map(words::summary_lines);
        let summary = summary.map(|(_, text)| text).collect::<Vec<_>>().join(" ");
        let long = [
            headline.as_str(),
            session.branch_pr().map_or("", |pr| &pr.title),
            &summary,
            request,
            cwd,
            // No board shows the id of any other pane.
            if pane.kind == PaneKind::Tmux { &pane.id } else { "" },
            status.name(),
        ];
        let mut scratch = Vec::new();
        let mut score = |atom: &Atom, field: &str, weight: u32| {
            // The matcher misses a whole word at the very end of a text that is not all ASCII.
            let field = text::composed(field) + " ";
            let score = atom.score(Utf32Str::new(&field, &mut scratch), &mut self.matcher)?;
            Some(u32::from(score) * weight)
        };
        let best = |(loose, whole): &(Atom, Atom)| {
            let short = short.map(|(text, weight)| score(loose, text, weight));
            short.into_iter().chain(long.map(|text| score(whole, text, 1))).max().flatten()
        };
        self.words.iter().map(best).sum()
    }
}
