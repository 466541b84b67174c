//! What kind of word each part of a line of code is. Each board picks its own colours for the kinds.

use std::path::Path;
use std::sync::LazyLock;

use serde::Serialize;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// A longer line is mostly generated, and slow to parse.
const MAX_LINE_BYTES: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Token {
    #[default]
    Plain,
    Comment,
    String,
    Constant,
    Keyword,
    /// The name of a function, a type, a tag or a heading.
    Name,
}

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
/// The first that fits a scope counts.
static TOKENS: LazyLock<Vec<(Scope, Token)>> = LazyLock::new(|| {
    let names = [
        ("comment", Token::Comment),
        ("string", Token::String),
        ("markup.raw", Token::String),
        ("constant", Token::Constant),
        ("keyword.operator", Token::Plain),
        ("keyword", Token::Keyword),
        ("storage", Token::Keyword),
        ("entity.name", Token::Name),
        ("support", Token::Name),
        ("markup.heading", Token::Name),
    ];
    names.into_iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, token))).collect()
});

#[derive(Clone, Copy)]
pub struct Language(&'static SyntaxReference);

impl Language {
    /// The language of a file, by its name or its extension.
    pub fn of(path: &str) -> Option<Language> {
        let path = Path::new(path);
        let names = [path.file_name(), path.extension()].into_iter().flatten();
        let mut found = names.filter_map(|name| SYNTAXES.find_syntax_by_extension(name.to_str()?));
        found.next().map(Language)
    }

    /// The language that a block of Markdown names, such as `rust` or `py`.
    pub fn named(name: &str) -> Option<Language> {
        SYNTAXES.find_syntax_by_token(name).map(Language)
    }

    pub fn parser(self) -> Parser {
        Parser { state: ParseState::new(self.0), scopes: ScopeStack::new() }
    }
}

/// Reads consecutive lines of one file.
pub struct Parser {
    state: ParseState,
    scopes: ScopeStack,
}

impl Parser {
    /// The offset at which each token of the next line starts.
    pub fn line(&mut self, line: &str) -> Vec<(usize, Token)> {
        if line.len() > MAX_LINE_BYTES {
            return Vec::new();
        }
        let mut starts = vec![(0, self.token())];
        for (offset, change) in self.state.parse_line(line, &SYNTAXES).unwrap_or_default() {
            // A hunk may start inside a construct, and then close more than it has opened.
            let _ = self.scopes.apply(&change);
            starts.push((offset, self.token()));
        }
        starts
    }

    fn token(&self) -> Token {
        let token = |scope: &Scope| TOKENS.iter().find(|(kind, _)| kind.is_prefix_of(*scope));
        self.scopes
            .as_slice()
            .iter()
            .rev()
            .find_map(token)
            .map_or(Token::Plain, |(_, token)| *token)
    }
}
