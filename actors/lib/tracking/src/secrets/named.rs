//! Secrets that are known by their name: a variable, a field, a header or an option.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

pub const MASK: &str = "[secret]";

/// Endings that make a name a secret's, also when nothing divides its words, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "credentials",
    "sshpass",
    "dbpass",
];
/// Words that often name a secret, and as often something else: `STRIPE_KEY`, but `sort_key`.
const AMBIGUOUS_WORDS: &[&str] = &[
    "key",
    "pass",
    "pwd",
    "pw",
    "auth",
    "authorization",
    "pat",
    "dsn",
    "salt",
    "sig",
    "signature",
    "creds",
    "credential",
    "webhook",
];
/// Words after which `key` is certainly a secret.
const KINDS_OF_KEY: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "account",
    "auth",
    "license",
    "master",
    "signing",
    "encryption",
    "subscription",
];
/// Words after which it is certainly none.
const HARMLESS_KINDS_OF_KEY: &[&str] =
    &["primary", "foreign", "sort", "partition", "cache", "public"];
/// Last words of a variable that says where a secret is, or how it is used.
const ABOUT_A_SECRET: &[&str] =
    &["file", "path", "dir", "sock", "name", "type", "mode", "length", "limit", "count", "ttl"];
const MIN_RANDOM_CHARS: usize = 8;
/// A shorter word at the end of a line, after `password:`, is more likely prose.
const MIN_PLAIN_CHARS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Secret,
    /// Its value is a secret only if it looks random.
    Ambiguous,
}

/// The lower-case words of `DB_PASS`, `x-api-key` or `clientSecret`, less any digits.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn classify(name: &str) -> Option<Name> {
    let words = words(name);
    let (last, before) = words.split_last()?;
    let is_secret = |word: &String| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    let is_ambiguous = |word: &String| AMBIGUOUS_WORDS.contains(&word.as_str());
    let is_variable = !name.contains(char::is_lowercase);
    let is_key_of = |kinds: &[&str]| {
        last == "key" && before.last().is_some_and(|kind| kinds.contains(&kind.as_str()))
    };
    if name == "PWD" || is_key_of(HARMLESS_KINDS_OF_KEY) || ABOUT_A_SECRET.contains(&last.as_str())
    {
        return None;
    }
    let may_be = words.iter().any(|word| is_secret(word) || is_ambiguous(word));
    let is_certain = match last.as_str() {
        _ if is_secret(last) => true,
        "pass" | "pwd" | "pw" if !before.is_empty() => true,
        _ if is_key_of(KINDS_OF_KEY) => true,
        _ => is_variable && may_be,
    };
    if is_certain { Some(Name::Secret) } else { may_be.then_some(Name::Ambiguous) }
}

/// Whether any value of this name is a secret, however it looks.
pub fn is_name_of_secret(name: &str) -> bool {
    classify(name) == Some(Name::Secret)
}

/// Where the value at the start of `rest` is, without its quotes, and whether it has any.
fn value_in(rest: &str) -> (Range<usize>, bool) {
    let escapes = rest.len() - rest.trim_start_matches('\\').len();
    let line = rest.split('\n').next().unwrap_or_default();
    if line[escapes..].starts_with(['"', '\'', '`']) {
        let (quote, inside) = line.split_at(escapes + 1);
        let is_escaped = |at: usize| inside[..at].ends_with('\\');
        let end = inside.match_indices(quote).map(|(at, _)| at).find(|&at| !is_escaped(at));
        return (quote.len()..quote.len() + end.unwrap_or(inside.len()), true);
    }
    let word = line.split([' ', '\t', '"', '\'', '`']).next().unwrap_or_default();
    (0..word.split("\\n").next().unwrap_or_default().trim_end_matches('\\').len(), false)
}

fn looks_random(value: &str) -> bool {
    let has = |test: fn(&char) -> bool| value.chars().any(|letter| test(&letter));
    let is_mixed = has(char::is_ascii_digit) && has(char::is_ascii_alphabetic);
    is_mixed && value.len() >= MIN_RANDOM_CHARS && !value.contains(' ')
}

/// Whether a value only points elsewhere, or says nothing.
fn is_harmless(value: &str) -> bool {
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?:|\[secret\].*|\$\{?[A-Z_]+\}?;?|\$\(.*|[\[{(]|(?i:true|false|null|none)[,;]?|(?:[\w.-]+/[\w.-]+)?#\d+\W*|https?://\S+/(?:pull|merge_requests|issues)/\d+\W*)$";
        Regex::new(pattern).expect("a tested pattern")
    });
    HARMLESS.is_match(value)
}

pub fn mask(text: &str) -> String {
    static NAME_AND_SIGN: LazyLock<Regex> = LazyLock::new(|| {
        // Between the two may stand Markdown, a type, or the key `value` beside a key `name`.
        let pattern = r#"(?x)(-*[A-Za-z_][\w.-]*)(?:\*\*|`)*
            (?::\ (?:string|str|String|&str)\ | \\*"\s*,\s*\\*"[Vv]alue | \n[\ \t]+value)?
            (\\*["']?\]?[\ \t]*(?::=|=>|=+|:+)|[\ \t])(?:\*\*)?[\ \t]*"#;
        Regex::new(pattern).expect("a tested pattern")
    });
    let (mut masked, mut copied) = (String::new(), 0);
    for found in NAME_AND_SIGN.captures_iter(text) {
        let (whole, name, sign) = (found.get(0).expect("the match"), &found[1], found[2].trim());
        let Some(kind) = classify(name).filter(|_| whole.start() >= copied && sign != "::") else {
            continue;
        };
        let rest = &text[whole.end()..];
        let (range, is_quoted) = value_in(rest);
        let value = &rest[range.clone()];
        let ends_field = rest[range.end..].trim_start_matches([' ', '\t']).chars().next();
        let ends_field = ends_field.is_none_or(|next| "\n\"'\\".contains(next));
        let is_secret = match (kind, sign) {
            (Name::Secret, "") if name.starts_with('-') => !value.starts_with('-'),
            // In a sentence, or a command such as `aws configure set`.
            (Name::Secret, "") => looks_random(value),
            (Name::Secret, ":") if !is_quoted => {
                let is_field = name.contains(['_', '-']) || value.len() >= MIN_PLAIN_CHARS;
                looks_random(value) || (ends_field && is_field)
            }
            (Name::Secret, _) => true,
            (Name::Ambiguous, "") => name.starts_with('-') && looks_random(value),
            (Name::Ambiguous, _) => looks_random(value),
        };
        if is_secret && !is_harmless(value) {
            masked += &text[copied..whole.end() + range.start];
            masked += MASK;
            copied = whole.end() + range.end;
        }
    }
    masked + &text[copied..]
}
