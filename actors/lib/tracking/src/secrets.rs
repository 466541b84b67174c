//! Masking obvious secrets before text goes to a model or into a notification.
//!
//! A secret is known by its shape, by its place in a command, or by the name that it is assigned to.
//! One that looks like prose is not found.

mod named;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use self::named::MASK;
pub(crate) use self::named::is_name_of_secret;

/// One argument of a command, which may be quoted, also inside a JSON string.
const ARGUMENT: &str = r#"(?:\\*"[^"\n]*"?|'[^'\n]*'?|[^\s"';]+)"#;
/// What stands between a program and one of its options, over continued lines too.
const UP_TO_OPTION: &str = r"\b(?:[^\n|;]|\\\n)*?\s";
/// A word's start, which in a JSON string may follow an escaped line break.
const WORD_START: &str = r"(?:\b|\\[nrt])";

/// Each pattern's first group, if it has one, is kept.
fn patterns() -> Vec<String> {
    let option_of = |programs: &str, option: &str| {
        format!(r"({WORD_START}(?:{programs}){UP_TO_OPTION}{option}){ARGUMENT}")
    };
    vec![
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|$)".into(),
        format!(
            r"({WORD_START})(?:(?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|xox[a-z]-|xapp-|xai-|gsk_|hf_|npm_|pypi-Ag|dckr_pat_|do[opr]_v1_|shp(?:at|ss)_|lin_api_|ntn_|sbp_|tskey-|GOCSPX-|AIza|AGE-SECRET-KEY-)[\w-]{{16,}}|(?:SG|ya29|hvs)\.[\w.-]{{20,}}|(?:AKIA|ASIA)[0-9A-Z]{{16}}\b|eyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]*)"
        ),
        r"(?m)^[A-Za-z0-9+/]{60,}={0,2}$".into(),
        // A password in an address, or a token in place of its user.
        r#"(:\\*/\\*/[^\s/:@"']*:)[^\s/"]+(@)"#.into(),
        r#"(://[^\s/:@"']+:)[^\s/@"\d][^\s@"]*(@)"#.into(),
        r"(:\\*/\\*/)[\w-]{20,}(@)".into(),
        // Whoever knows a webhook's address can post to it.
        r"((?:hooks\.slack(?:-gov)?\.com|discord(?:app)?\.com\\*/api(?:\\*/v\d+)?\\*/webhooks|webhook\.office\.com|hooks\.zapier\.com|ntfy\.sh)\\*/|api\.telegram\.org\\*/bot)(?:[\w@:.%-]|\\*/)+".into(),
        r#"(?i)(\bbearer +|authorization[\\"']*[:=][ \\"']*[a-z][\w-]{2,15} +)[\w.~+/=-]{8,}"#.into(),
        r#"(?i)(\bcookie[\\"']*: *[\\"']*)[\w.-]+=[^\n"'\\]+"#.into(),
        r#"(\s(?:-[a-zA-Z]{0,3}u|-U|--(?:proxy-)?user)[ =]*)(?:\\*"[^"\s:]*:[^"\n]*"?|'[^'\s:]*:[^'\n]*'?|[\w.@+\\-]*:[^\s"']*)"#.into(),
        option_of("mysql[a-z]*|mariadb[a-z-]*|7z[az]?", "-p"),
        option_of(r"sshpass|mongo[a-z]*|(?:docker|podman|az|oc|registry) +login", "-p *"),
        option_of("redis-cli|valkey-cli|xh", "-a +"),
        format!(r"(\bhttps? +(?:\S+ +)*?-a +){ARGUMENT}"),
        option_of("zip|unzip|sqlcmd|mosquitto_[ps]ub", "-P +"),
        option_of("secret +set", "(?:-b +|--body[ =]+)"),
        format!(r"(\b(?:echo|printf) +(?:-n +|'%s' +|%s +)?){ARGUMENT}( *\|[^\n|;]*--(?:password-stdin|with-token))"),
        r#"(\s(?:-b|--cookie)[ =]+[\\"']*[\w.-]+=)[^\s"'\\]+"#.into(),
        r#"(\b(?:auth *= *|BasicAuth)\([^,()\n]+, *\\*["'])[^"'\\\n]+"#.into(),
        option_of("ldap[a-z]+", "-w +"),
        option_of("openssl", "(?:-k +|pass:)"),
        format!(r"(?i)(\bidentified (?:with \w+ )?by +|\blogin +\S+\s+password +){ARGUMENT}"),
        r"(?i)(\bpassword +)'[^'\n]+'".into(),
        r"(?i)(<[\w:]*(?:password|passphrase|secret|token|apikey)>)[^<\n]+".into(),
    ]
}

/// Whether what stands in a secret's place is a word about one, or the ids of a user and a group.
fn is_ordinary(value: &str) -> bool {
    const WORDS: [&str; 5] =
        ["authentication", "authorization", "credentials", "middleware", "tokens"];
    let is_number = |part: &str| part.parse::<u16>().is_ok();
    WORDS.contains(&value.trim_end_matches('.'))
        || value.split_once(':').is_some_and(|(user, group)| is_number(user) && is_number(group))
}

/// `text` with `[secret]` in place of each secret that is found. Masking it again changes nothing.
pub fn mask(text: &str) -> String {
    static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        patterns().iter().map(|pattern| Regex::new(pattern).expect("a tested pattern")).collect()
    });
    let replacement = |found: &Captures| {
        let [before, after] = [1, 2].map(|group| found.get(group).map_or("", |it| it.as_str()));
        let value = &found[0][before.len()..found[0].len() - after.len()];
        [before, if is_ordinary(value) { value } else { MASK }, after].concat()
    };
    let text = COMPILED.iter().fold(text.to_owned(), |text, pattern| {
        pattern.replace_all(&text, replacement).into_owned()
    });
    named::mask(&text)
}
