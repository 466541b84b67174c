//! The command that reopens a conversation with the flags that it was started with.

use super::argument::{Argument, is_flag, name_of};
use super::file::Rules;
use super::permission::SeenModes;

fn has(flags: &[String], flag: &str) -> bool {
    flags.iter().any(|one| one == flag)
}

impl Rules {
    pub(super) fn takes_value(&self, argument: &str) -> bool {
        argument.starts_with('-')
            && !argument.contains('=')
            && !self.resume.iter().any(|resume| has(&resume.switches, argument))
    }

    /// `-sy` as `-s` and `-y`, and `-mbig` as `-m` and `big`, if the rules know the first letter.
    fn unbundled(&self, word: &str) -> Vec<String> {
        let lists = || self.resume.iter().flat_map(|it| [&it.switches, &it.without, &it.values]);
        let is_known = |flag: &str| lists().any(|list| has(list, flag));
        match word.split_at_checked(2) {
            Some((flag, rest)) if is_known(flag) && !is_known(word) && !rest.is_empty() => {
                if rest.starts_with('=') {
                    vec![word.to_owned()]
                } else if self.takes_value(flag) {
                    vec![flag.to_owned(), rest.to_owned()]
                } else {
                    [vec![flag.to_owned()], self.unbundled(&format!("-{rest}"))].concat()
                }
            }
            _ => vec![word.to_owned()],
        }
    }

    /// What stands before any `--`, with each flag's values attached to it.
    pub(super) fn grouped(&self, words: &[String]) -> Vec<Argument> {
        let words = words.iter().take_while(|word| *word != "--");
        let mut words = words
            .flat_map(|word| if is_flag(word) { self.unbundled(word) } else { vec![word.clone()] })
            .peekable();
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            let count = match is_flag(&word) && self.takes_value(&word) {
                true if self.resume.iter().any(|resume| has(&resume.lists, &word)) => usize::MAX,
                takes_value => usize::from(takes_value),
            };
            let values = std::iter::from_fn(|| words.next_if(|next| !is_flag(next))).take(count);
            arguments.push(Argument([word].into_iter().chain(values).collect()));
        }
        arguments
    }

    /// Whether a flag has the agent work in a folder that only its transcript names.
    pub(crate) fn works_elsewhere(&self, arguments: &[String]) -> bool {
        let mut flags = self.resume.iter().flat_map(|resume| &resume.elsewhere);
        flags.any(|flag| arguments.iter().any(|word| name_of(word) == flag))
    }

    /// `arguments` without their prompt, which would be sent again, and resuming `conversation`.
    /// With no conversation, the command starts the agent afresh. Its present modes are not known.
    pub fn resume(&self, arguments: &[String], conversation: Option<&str>) -> Option<Vec<String>> {
        self.resume_in(&[], arguments, conversation)
    }

    /// The same, for an agent whose screen has shown these modes.
    pub(crate) fn resume_in(
        &self,
        modes: &[SeenModes],
        arguments: &[String],
        conversation: Option<&str>,
    ) -> Option<Vec<String>> {
        let resume = self.resume.as_ref().filter(|_| !arguments.is_empty())?;
        let (program, rest) = Self::split_program(arguments);
        let replacement = resume.program.clone().or_else(|| self.wrapper_of(program));
        let mut command = replacement.map_or_else(|| program.to_vec(), |one| vec![one]);
        let mut flags = self.grouped(rest);
        flags.retain(|flag| flag.name().is_some_and(|name| !has(&resume.without, name)));
        let for_modes = self.take_permissions(&mut flags, modes, conversation.is_none());
        command.extend(flags.into_iter().flat_map(|flag| flag.0));
        if let Some(id) = conversation {
            command.extend(resume.with.iter().map(|word| word.replace("{conversation}", id)));
        }
        command.extend(for_modes);
        Some(command)
    }
}
