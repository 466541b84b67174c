//! A failure's message as each client shows it: short, and with a remedy that the client has.

use holdfast_protocol::{Failure, Obstacle, text};

use super::notice;

/// Room for a sentence with two long paths in it. More is an echo of oversized input.
const MAX_LINE_CHARS: usize = 500;
/// Room for a list of some dozens of candidates.
const MAX_MESSAGE_CHARS: usize = 4000;

/// Where a failure is shown.
#[derive(Clone, Copy)]
pub enum Client {
    CommandLine,
    Board,
    Web,
    Mcp,
}

/// `message` as plain text, without the middle of whatever is too long.
pub fn short(message: &str) -> String {
    let plain = text::plain(message);
    let lines: Vec<_> = plain.lines().map(|line| without_middle(line, MAX_LINE_CHARS)).collect();
    without_middle(&lines.join("\n"), MAX_MESSAGE_CHARS)
}

/// The end is kept, since that is where a message says what to do.
pub fn without_middle(text: &str, max_chars: usize) -> String {
    let count = text.chars().count();
    if count <= max_chars {
        return text.to_owned();
    }
    let half = max_chars / 2;
    text.chars().take(half).chain(['…']).chain(text.chars().skip(count - half)).collect()
}

/// An error and its causes, [`short`], with the client's own remedy for an obstacle.
pub fn for_client(client: Client, error: &anyhow::Error) -> String {
    short(&with_remedies(error, |obstacle| remedy(client, obstacle)))
}

/// The same for the web board's page, which has a button for each remedy.
pub fn as_notice(error: &anyhow::Error) -> String {
    short(&notice::of(&with_remedies(error, |_| None)))
}

fn with_remedies(
    error: &anyhow::Error,
    remedy: impl Fn(Obstacle) -> Option<&'static str>,
) -> String {
    let worded = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<Failure>() {
        Some(failure) => failure.with_remedy(failure.obstacle.and_then(&remedy)),
        None => cause.to_string(),
    };
    error.chain().map(worded).collect::<Vec<_>>().join(": ")
}

/// What was in the way, if a failure names it.
pub fn obstacle(error: &anyhow::Error) -> Option<Obstacle> {
    error.downcast_ref::<Failure>()?.obstacle
}

fn remedy(client: Client, obstacle: Obstacle) -> Option<&'static str> {
    use Client::{Board, CommandLine, Mcp, Web};
    use Obstacle::{
        AmbiguousChoice, BackgroundAgents, CheckFailed, Conflict, CutAsk, Dialog, NoAgent,
        NoTerminal, Processes, ShellCommand, Working,
    };
    Some(match (obstacle, client) {
        (Working, CommandLine) => "--wait waits, and --now types mid-turn",
        (BackgroundAgents, CommandLine) => "--wait waits, and --now types anyway",
        (Working | BackgroundAgents, Board) => "Ctrl-S sends it anyway",
        (Working | BackgroundAgents, Web) => "wait, or tick “Send now” (in the API, `now`)",
        (Working | BackgroundAgents, Mcp) => "call `wait` first, or set `now`",
        (NoAgent, CommandLine) => "--raw allows that",
        (ShellCommand, CommandLine) => "use `holdfast send --raw` for that",
        (NoAgent, Web) => "tick “Type it with no agent” to allow that (in the API, `raw`)",
        (NoAgent | ShellCommand, Board | Web) => "go to the session and type it there",
        (NoAgent | ShellCommand, Mcp) => "only the user can type that",
        (NoTerminal, CommandLine) => "`holdfast show` says how it can be steered",
        (Dialog, CommandLine) => "`holdfast answer` answers it",
        (Dialog, _) => "answer that first",
        (AmbiguousChoice, CommandLine) => "choose with --position",
        (AmbiguousChoice, _) => "choose with `positions`",
        (CutAsk, CommandLine) => "read its screen with `holdfast capture`, then add --allow-cut",
        (CutAsk, Board) => "open it again, read its screen and confirm",
        (CutAsk, Web) => "read its screen and confirm (in the API, `allow_cut`)",
        (CutAsk, Mcp) => "decline it, or leave it to the user, who can read its screen",
        (Conflict | CheckFailed, CommandLine) => "--ask-agent passes that to its agent",
        (Conflict | CheckFailed, Web | Mcp) => "`ask_agent` passes that to its agent",
        (Processes, CommandLine) => "--stop ends them",
        (Processes, Web | Mcp) => "`stop` ends them",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_client_is_told_of_a_flag_or_a_command() {
        use Obstacle::*;
        for client in [Client::Board, Client::Web, Client::Mcp] {
            for obstacle in
                [Working, BackgroundAgents, NoAgent, ShellCommand, Dialog, AmbiguousChoice, CutAsk]
            {
                let told = for_client(client, &Failure::refused(obstacle).into());
                assert!(!told.contains("--") && !told.contains("holdfast"), "{told}");
                assert_eq!(told.matches("; ").count(), 2, "{told}");
            }
        }
    }
}
