//! The messages of commits and pull requests, and the prompts that ask an agent for help.

use holdfast_git::landing::{Conflicts, Standing};
use holdfast_os::shell::quoted;
use holdfast_protocol::text;
use holdfast_protocol::work::Land;
use holdfast_tracking::secrets::mask;

use super::job::Job;
use crate::messages::TurnRequest;

const MAX_SUBJECT_CHARS: usize = 72;
/// How many files or commits are listed.
const MAX_LISTED: usize = 100;
const MAX_NAME_CHARS: usize = 300;

/// The first line of a text, with no secret, as the subject of a commit.
fn subject(words: &str) -> Option<String> {
    let masked = mask(words);
    let first = masked.lines().map(str::trim).find(|line| !line.is_empty())?;
    Some(text::line(first, MAX_SUBJECT_CHARS)).filter(|it| !it.is_empty() && !it.starts_with('/'))
}

/// What the task is about: its title, or else its first request, or else its name.
pub async fn topic(job: &Job<'_>) -> String {
    let (actors, name) = (&job.shared.actors, job.found.name());
    let Some(id) = job.found.row.as_ref().map(|row| &row.id) else { return name.to_owned() };
    let row = actors.row(id).await.unwrap_or_default();
    if let Some(title) = row.title.filter(|title| title != name).as_deref().and_then(subject) {
        return title;
    }
    let turns = job.ask_turns(TurnRequest::List).await;
    let requests = turns.into_iter().flat_map(|it| it.turns).filter_map(|turn| turn.request);
    requests.chain(row.request).find_map(|request| subject(&request)).unwrap_or(name.to_owned())
}

pub async fn commit_message(job: &Job<'_>, asked: &Land) -> String {
    match &asked.message {
        Some(message) => message.clone(),
        None => topic(job).await,
    }
}

/// The message for several commits together, which lists them unless the user has given one.
pub async fn squash_message(job: &Job<'_>, asked: &Land, subjects: &[String]) -> String {
    let message = commit_message(job, asked).await;
    let others: Vec<_> = subjects.iter().filter(|it| **it != message).cloned().collect();
    match asked.message {
        Some(_) => message,
        None => format!("{message}\n\n{}", list(&others)),
    }
}

fn list(names: &[String]) -> String {
    let line = |name: &String| format!("- {}\n", text::line(name, MAX_NAME_CHARS));
    let more =
        (names.len() > MAX_LISTED).then(|| format!("- and {} more\n", names.len() - MAX_LISTED));
    names.iter().take(MAX_LISTED).map(line).chain(more).collect()
}

pub fn file_names(conflicts: &Conflicts) -> Vec<String> {
    conflicts.0.iter().take(MAX_LISTED).map(|name| text::line(name, MAX_NAME_CHARS)).collect()
}

pub fn conflict_prompt(
    Standing { base, fork, is_rewritten, .. }: &Standing,
    conflicts: &Conflicts,
    is_merged: bool,
    is_clean: bool,
) -> String {
    let word = quoted(base);
    let (begin, go_on) = match (is_merged, is_rewritten) {
        (true, _) => (format!("git merge --no-edit {word}"), "git commit --no-edit"),
        (false, false) => (format!("git rebase {word}"), "GIT_EDITOR=true git rebase --continue"),
        (false, true) => {
            (format!("git rebase --onto {word} {fork}"), "GIT_EDITOR=true git rebase --continue")
        }
    };
    let commit =
        if is_clean { "" } else { "Commit all your uncommitted work first, and do not stash it. " };
    format!(
        "Your branch conflicts with its base, {base}, in:\n{}\n{commit}Run `{begin}`. Resolve each \
         conflict so that both sides keep what they meant, `git add` the files, and run `{go_on}`, \
         until git has finished. Check that the result works. Stay on this branch, leave {base} as \
         it is, and do not push.",
        list(&conflicts.0)
    )
}

pub fn check_prompt(command: &str, base: &str, outcome: &str, output: &str) -> String {
    let quoted: String = output.lines().map(|line| format!("> {line}\n")).collect();
    format!(
        "Your branch is on top of {base} now, with all of your work. It cannot land, \
         because the check `{command}` fails there ({outcome}). Its output ends:\n\n{quoted}\n\
         Find the cause, which may be in how your change and {base} fit together. Fix it without \
         weakening the check, and run the check again. Leave {base} as it is, and do not push."
    )
}

#[cfg(test)]
mod tests {
    use super::subject;

    #[test]
    fn a_subject_is_one_short_line_with_no_secret() {
        assert_eq!(subject("\n Fix the login \nand more").unwrap(), "Fix the login");
        assert_eq!(subject(&"word ".repeat(40)).unwrap().chars().count(), 72);
        let key = format!("{} use ghp_{}", "x".repeat(55), "a1B2".repeat(9));
        assert!(!subject(&key).unwrap().contains("a1B2"));
        assert_eq!((subject("/clear"), subject(" \n")), (None, None));
    }
}
