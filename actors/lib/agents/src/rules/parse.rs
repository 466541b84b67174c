//! Reading a rule file, and laying a user's file over a built-in one.

use toml::Table;

use super::file::{Rule, Rules};

const FORMAT_VERSION: u32 = 1;

impl Rules {
    pub(crate) fn parse(kind: &str, source: &str) -> Result<Rules, String> {
        let located = |error: toml::de::Error| {
            let before = source.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|&byte| byte == b'\n').count();
            format!("line {}: {}", line + 1, error.message())
        };
        let (kind, sources) = (kind.to_owned(), vec![source.to_owned()]);
        let rules = Rules { kind, sources, ..toml::from_str(source).map_err(located)? };
        match rules.version {
            Some(newer) if newer > FORMAT_VERSION => {
                Err(format!("version {newer} is newer than this build reads"))
            }
            _ => Ok(rules),
        }
    }

    /// The user's keys replace ours. Their rule replaces ours of that name, and else goes first.
    pub(crate) fn overridden_by(&self, mut user: Rules) -> Result<Rules, String> {
        let mut replaced = |rule: Rule| {
            user.rule.extract_if(.., |theirs| theirs.name == rule.name).last().unwrap_or(rule)
        };
        let rest: Vec<_> = self.rule.iter().cloned().map(&mut replaced).collect();
        let sources = [self.sources.clone(), user.sources].concat();
        let mut keys: Table = sources.iter().flat_map(|it| it.parse::<Table>()).flatten().collect();
        keys.remove("rule");
        let merged = keys.try_into().map_err(|error| error.message().to_owned())?;
        Ok(Rules { kind: user.kind, sources, rule: [user.rule, rest].concat(), ..merged })
    }
}
