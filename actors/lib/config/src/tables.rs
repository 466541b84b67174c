//! The tables of `config.toml`, and their defaults.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::github::GitHub;
use crate::machine::Machines;
use crate::values::{DetachKey, HttpUrl, Span, UserPath};
use crate::work::{Checkpoints, History, Land, Sleep, Start};

/// Every table with its keys, for suggesting the nearest to one that is misspelt.
pub(crate) const KEYS: &[(&str, &[&str])] = &[
    ("tmux", &["sockets"]),
    ("claude", &["folders"]),
    ("steering", &["native"]),
    ("terminal", &["restore", "detach_key"]),
    ("escrow", &["legacy_ttl", "log_cap_mib"]),
    (
        "model",
        &["provider", "name", "base_url", "api_key_env", "calls_per_hour", "summaries", "command"],
    ),
    ("github", &["enabled", "api_url", "forward", "bots"]),
    ("mcp", &["allow", "approve", "slash_commands"]),
    ("notify", &["on", "details", "replies", "desktop", "command", "webhook", "format"]),
    ("history", &["keep"]),
    ("checkpoints", &["enabled", "cap_mib"]),
    ("sleep", &["after"]),
    ("start", &["in", "agent", "worktrees", "setup", "teardown"]),
    ("land", &["check", "checks", "timeout"]),
    ("limits", &["continue"]),
    ("web", &["enabled", "port", "url"]),
    ("machine", &["ssh", "name", "command"]),
];

/// The contents of `config.toml`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Config {
    pub tmux: Tmux,
    pub claude: Claude,
    pub steering: Steering,
    pub terminal: Terminal,
    pub escrow: Escrow,
    pub model: Model,
    pub github: GitHub,
    pub mcp: Mcp,
    pub notify: Notify,
    pub history: History,
    pub checkpoints: Checkpoints,
    pub sleep: Sleep,
    pub limits: crate::work::Limits,
    pub start: Start,
    pub land: Land,
    pub web: crate::web::Web,
    pub machine: Machines,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Tmux {
    /// Servers to watch besides those under `TMUX_TMPDIR`.
    pub sockets: Vec<UserPath>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Claude {
    /// Other values of `CLAUDE_CONFIG_DIR` that the user runs Claude Code with.
    pub folders: Vec<UserPath>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Steering {
    /// Whether agents are steered through their own interfaces, and not only by keys.
    pub native: bool,
}

impl Default for Steering {
    fn default() -> Steering {
        Steering { native: true }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Terminal {
    pub restore: Restore,
    pub detach_key: DetachKey,
}

/// What a relaunch of the terminal role does with sessions that are draining.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Restore {
    #[default]
    Auto,
    Manual,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Escrow {
    /// How long an orphan of an app that never said hello is kept.
    pub legacy_ttl: Span,
    log_cap_mib: std::num::NonZeroU16,
}

impl Default for Escrow {
    fn default() -> Escrow {
        let log_cap_mib = const { std::num::NonZeroU16::new(8).unwrap() };
        Escrow { legacy_ttl: Span(Duration::from_secs(3600)), log_cap_mib }
    }
}

impl Escrow {
    /// How much of each session's output is kept.
    pub fn log_cap_bytes(&self) -> u64 {
        u64::from(self.log_cap_mib.get()) << 20
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Model {
    pub provider: Provider,
    pub name: Option<String>,
    pub base_url: Option<HttpUrl>,
    /// The variable that holds the key. No key is picked up unless this names it.
    pub api_key_env: Option<String>,
    pub calls_per_hour: u32,
    pub summaries: bool,
    pub command: Vec<String>,
}

impl Default for Model {
    fn default() -> Model {
        Model {
            provider: Provider::Auto,
            name: None,
            base_url: None,
            api_key_env: None,
            calls_per_hour: 240,
            summaries: true,
            command: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    /// Claude Code sessions go through the user's own `claude`; others get no model.
    Auto,
    Off,
    ClaudeCli,
    Anthropic,
    Openai,
    Command,
}

/// What an assistant may do beyond prompts and questions.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Mcp {
    pub allow: Vec<McpTool>,
    pub approve: Vec<Approval>,
    pub slash_commands: bool,
}

/// A tool that is off until the user names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpTool {
    Interrupt,
    Rename,
    Pin,
    #[serde(alias = "mark-read")]
    MarkRead,
    Resume,
    Sleep,
    Forget,
    Start,
    Finish,
    Undo,
    Review,
    Update,
    Land,
    /// `land` with a pull request, which pushes.
    LandPr,
    Handoff,
}

/// Not the protocol's `AskKind`, which would read a misspelt word as `dialog`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    Permission,
    Plan,
    Dialog,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Notify {
    pub on: Vec<Cause>,
    /// Whether a notification quotes the ask, error or request.
    pub details: bool,
    /// Whether a command and a webhook get the agent's reply, as the desktop does.
    pub replies: bool,
    /// Unset: where there is a desktop.
    pub desktop: Option<bool>,
    pub command: Vec<String>,
    pub webhook: Option<SecretUrl>,
    /// Unset: by the webhook's host.
    pub format: Option<WebhookFormat>,
}

impl Default for Notify {
    fn default() -> Notify {
        Notify {
            on: vec![Cause::Waiting, Cause::Failed, Cause::Pr, Cause::Finished],
            details: true,
            replies: false,
            desktop: None,
            command: Vec::new(),
            webhook: None,
            format: None,
        }
    }
}

/// Why the user is notified, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Waiting,
    Failed,
    Pr,
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WebhookFormat {
    Json,
    Ntfy,
    Slack,
    Discord,
}

/// An address that is itself a password, and so never prints.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct SecretUrl(String);

impl SecretUrl {
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SecretUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<SecretUrl, &'static str> {
        HttpUrl::try_from(text.clone()).map(|_| SecretUrl(text.trim().into()))
    }
}

impl std::fmt::Debug for SecretUrl {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("SecretUrl")
    }
}
