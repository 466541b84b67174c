//! The command that reopens a conversation with the flags that it was started with.

/// Flags that take no value. Any other takes one, so a flag of a newer release keeps its own.
const SWITCHES: &[&str] = &[
    "--allow-account-switch",
    "--allow-dangerously-skip-permissions",
    "--ax-screen-reader",
    "--bare",
    "--brief",
    "--chrome",
    "--continue",
    "-c",
    "--dangerously-skip-permissions",
    "--disable-slash-commands",
    "--exclude-dynamic-system-prompt-sections",
    "--fork-session",
    "--ide",
    "--no-chrome",
    "--restricted",
    "--safe-mode",
    "--strict-mcp-config",
    "--tmux",
    "--verbose",
];
const LISTS: &[&str] = &[
    "--add-dir",
    "--allowedTools",
    "--allowed-tools",
    "--betas",
    "--disallowedTools",
    "--disallowed-tools",
    "--file",
    "--mcp-config",
    "--tools",
];
/// Flags that choose or create a conversation, or its folder.
const DROPPED: &[&str] = &[
    "--continue",
    "-c",
    "--resume",
    "-r",
    "--session-id",
    "--fork-session",
    "--from-pr",
    "--teleport",
    "--worktree",
    "-w",
    "--tmux",
    "--file",
    "--name",
    "-n",
];

/// `arguments` without their prompt, which would be sent again, and resuming `conversation`.
pub fn command(arguments: &[String], conversation: &str) -> Vec<String> {
    // Under npm it runs as a script of node's.
    let is_script = arguments.get(1).is_some_and(|second| second.ends_with(".js"));
    let (program, rest) = arguments.split_at(arguments.len().min(1 + usize::from(is_script)));
    let mut command = if program.is_empty() { vec!["claude".to_owned()] } else { program.to_vec() };
    let mut rest = rest.iter().take_while(|argument| *argument != "--").peekable();
    while let Some(argument) = rest.next() {
        let (flag, has_value) =
            argument.split_once('=').map_or((&argument[..], false), |(flag, _)| (flag, true));
        let count = match flag {
            _ if !flag.starts_with('-') => continue,
            _ if has_value || SWITCHES.contains(&flag) => 0,
            _ if LISTS.contains(&flag) => usize::MAX,
            _ => 1,
        };
        let values = std::iter::from_fn(|| rest.next_if(|next| !next.starts_with('-'))).take(count);
        let whole: Vec<_> = [argument].into_iter().chain(values).cloned().collect();
        command.extend(whole.into_iter().filter(|_| !DROPPED.contains(&flag)));
    }
    command.extend(["--resume".to_owned(), conversation.to_owned()]);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_kept_and_the_prompt_and_the_old_conversation_are_not() {
        let resumed = |line: &str| {
            command(&line.split(' ').map(String::from).collect::<Vec<_>>(), "ID").join(" ")
        };
        assert_eq!(
            resumed("claude --verbose fix --model opus"),
            "claude --verbose --model opus --resume ID"
        );
        assert_eq!(
            resumed("claude -r old --fork-session --add-dir a b"),
            "claude --add-dir a b --resume ID"
        );
        assert_eq!(
            resumed("claude --session-id=old --effort=low go -- -x"),
            "claude --effort=low --resume ID"
        );
    }
}
