//! Why nothing can be typed into a session.

use crate::word_enums::words;

words! {
    /// What keeps something from being typed or done. Each client words its own remedy for it.
    Obstacle {
        /// The latest look at the session failed.
        Stale = "stale",
        /// Its agent has been ended to free memory.
        Asleep = "asleep",
        /// It is a task whose agent has exited.
        Stopped = "stopped",
        /// It runs outside tmux and held sessions, and its agent's own interface cannot do this.
        NoTerminal = "no_terminal",
        /// A shell would get the text.
        NoAgent = "no_agent",
        /// A dialog is open.
        Dialog = "dialog",
        /// No signal says what its agent is doing.
        UnknownStatus = "unknown_status",
        /// Its agent is in the middle of a turn.
        Working = "working",
        /// Its agent's background agents are running.
        BackgroundAgents = "background_agents",
        /// Its agent's usage limit has yet to reset.
        UsageLimit = "usage_limit",
        /// The input box has text.
        Draft = "draft",
        /// The input box is not on the screen.
        NoInputBox = "no_input_box",
        /// Another program is in front of its agent.
        NotInForeground = "not_in_foreground",
        /// Something else is being typed.
        Busy = "busy",
        /// The agent would run the text as a shell command.
        ShellCommand = "shell_command",
        /// The words fit several of an ask's options.
        AmbiguousChoice = "ambiguous_choice",
        /// The ask is cut, and the answer would approve it.
        CutAsk = "cut_ask",
        /// The conversation's worktree was finished, and a resume would have to make it again.
        FinishedWorktree = "finished_worktree",
        /// The task does not merge with its base. Its agent could resolve that.
        Conflict = "conflict",
        /// The check failed on the merged result. Its agent could mend that.
        CheckFailed = "check_failed",
        /// Processes would be left running in the worktree.
        Processes = "processes",
        /// Anything else, such as tmux's copy mode.
        #[default]
        #[serde(other)]
        Other = "other",
    }
}

impl Obstacle {
    /// Whether a prompt that may be typed in the middle of a turn goes past it.
    pub fn is_only_busy(self) -> bool {
        matches!(self, Obstacle::Working | Obstacle::BackgroundAgents)
    }

    /// Whether a caller who waits for the agent to be ready waits it out.
    pub fn is_worth_waiting_out(self) -> bool {
        use Obstacle::{Asleep, Busy, Dialog, Stale, Stopped, UnknownStatus};
        self.is_only_busy()
            || matches!(self, Stale | Asleep | Stopped | Dialog | UnknownStatus | Busy)
    }

    /// The obstacle in words, about the session.
    pub fn sentence(self) -> &'static str {
        match self {
            Obstacle::Stale => "its state is stale",
            Obstacle::Asleep => "it is asleep",
            Obstacle::Stopped => "its agent has exited",
            Obstacle::NoTerminal => "it runs in a terminal that Holdfast cannot type into",
            Obstacle::NoAgent => "no agent runs there, so a shell would run the text",
            Obstacle::Dialog => "a dialog is open",
            Obstacle::UnknownStatus => "its agent's status is unknown",
            Obstacle::Working => "it is working",
            Obstacle::BackgroundAgents => "its background agents are running",
            Obstacle::UsageLimit => "it waits for its usage limit to reset",
            Obstacle::Draft => "a draft is in its input box",
            Obstacle::NoInputBox => "its input box is not on the screen",
            Obstacle::NotInForeground => "its agent is not in the foreground",
            Obstacle::Busy => "something else is being typed into it",
            Obstacle::ShellCommand => {
                "an agent runs text that starts with `!` as a command, unasked"
            }
            Obstacle::AmbiguousChoice => "the choice is ambiguous",
            Obstacle::CutAsk => "the ask is cut, so it cannot be approved in one step",
            Obstacle::FinishedWorktree => "its worktree was finished",
            Obstacle::Conflict => "it conflicts with its base",
            Obstacle::CheckFailed => "its check has failed",
            Obstacle::Processes => "processes are running in its worktree",
            Obstacle::Other => "it cannot be typed into",
        }
    }
}
