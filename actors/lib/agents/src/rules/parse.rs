//! Reading a rule file, and laying a user's file over a built-in one.

use super::file::{Rule, Rules};

const FORMAT_VERSION: u32 = 1;

impl Rules {
    pub(crate) fn parse(kind: &str, source: &str) -> Result<Rules, String> {
        let located = |error: toml::de::Error| {
            let before = source.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|&byte| byte == b'\n').count();
            format!("line {}: {}", line + 1, error.message())
        };
        let rules = Rules { kind: kind.to_owned(), ..toml::from_str(source).map_err(located)? };
        match rules.version {
            Some(newer) if newer > FORMAT_VERSION => {
                Err(format!("version {newer} is newer than this build reads"))
            }
            _ => Ok(rules),
        }
    }

    /// The user's keys replace ours. Their rule replaces ours of that name, and else goes first.
    pub(crate) fn overridden_by(&self, mut user: Rules) -> Rules {
        let ours = self.clone();
        let mut replaced = |rule: Rule| {
            user.rule.extract_if(.., |theirs| theirs.name == rule.name).last().unwrap_or(rule)
        };
        let rest: Vec<_> = ours.rule.into_iter().map(&mut replaced).collect();
        Rules {
            programs: user.programs.or(ours.programs),
            headless: user.headless.or(ours.headless),
            input: user.input.or(ours.input),
            input_prefix: user.input_prefix.or(ours.input_prefix),
            placeholder: user.placeholder.or(ours.placeholder),
            shaded_input: user.shaded_input.or(ours.shaded_input),
            sidebar: user.sidebar.or(ours.sidebar),
            error: user.error.or(ours.error),
            retrying: user.retrying.or(ours.retrying),
            interrupted: user.interrupted.or(ours.interrupted),
            keys: user.keys.or(ours.keys),
            vim: user.vim.or(ours.vim),
            refusal: user.refusal.or(ours.refusal),
            submit_setting: user.submit_setting.or(ours.submit_setting),
            jobs: user.jobs.or(ours.jobs),
            conversation_title: user.conversation_title.or(ours.conversation_title),
            variables: user.variables.or(ours.variables),
            account: user.account.or(ours.account),
            resume: user.resume.or(ours.resume),
            permission: user.permission.or(ours.permission),
            history: user.history.or(ours.history),
            start: user.start.or(ours.start),
            startup: user.startup.or(ours.startup),
            identity: user.identity.or(ours.identity),
            usage: user.usage.or(ours.usage),
            tested: user.tested.or(ours.tested),
            limit: user.limit.or(ours.limit),
            whole_calls: user.whole_calls.or(ours.whole_calls),
            errors_on_screen: user.errors_on_screen.or(ours.errors_on_screen),
            starts_quietly: user.starts_quietly.or(ours.starts_quietly),
            rule: user.rule.into_iter().chain(rest).collect(),
            ..user
        }
    }
}
