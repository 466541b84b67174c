//! The command that opens a copy of a conversation in another folder.

use super::file::Rules;

impl Rules {
    /// Turns the command that resumes `conversation` into one that forks it, if the agent can.
    /// [`in_folder`](crate::forking::in_folder) completes it.
    pub fn fork(&self, resume: &[String], conversation: &str) -> Option<Vec<String>> {
        let fill = |words: &[String]| -> Vec<_> {
            words.iter().map(|word| word.replace("{conversation}", conversation)).collect()
        };
        let (fork, resuming) = (self.fork.as_ref()?, fill(&self.resume.as_ref()?.with));
        let at = resume.windows(resuming.len().max(1)).rposition(|words| words == resuming)?;
        // The program may follow a runner, which has flags of its own.
        let program = crate::direnv::runner_length(resume) + 1;
        let mut flags = self.grouped(resume.get(program..at)?);
        flags.retain(|flag| !fork.without.iter().any(|name| flag.name() == Some(name)));
        let flags: Vec<_> = flags.into_iter().flat_map(|flag| flag.0).collect();
        Some(
            [&resume[..program], &flags, &fill(&fork.with), &resume[at + resuming.len()..]]
                .concat(),
        )
    }

    pub fn can_fork(&self) -> bool {
        self.fork.is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::Rulebook;

    #[test]
    fn a_fork_keeps_the_flags_and_the_mode_and_drops_what_names_the_old_folder_or_its_files() {
        let book = Rulebook::load(Path::new("/nonexistent"));
        let runner = "direnv exec /a env -uX HOLDFAST_DIRENV=/a";
        for (kind, resume, fork) in [
            (
                "claude",
                "claude --model x --resume ID --permission-mode plan",
                Some("claude --model x --resume ID --fork-session --permission-mode plan"),
            ),
            (
                "codex",
                &format!("{runner} codex -C /old -m big resume ID"),
                Some(&*format!("{runner} codex -m big fork ID -C {{folder}}")),
            ),
            ("pi", "node /bin/pi --session ID", Some("node /bin/pi --fork ID")),
            ("gemini", "gemini --resume ID", None),
        ] {
            let rules = book.agents.iter().find(|rules| rules.kind == kind).unwrap();
            let words: Vec<_> = resume.split(' ').map(str::to_owned).collect();
            assert_eq!(rules.fork(&words, "ID").map(|it| it.join(" ")).as_deref(), fork);
        }
    }
}
