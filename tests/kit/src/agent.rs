//! Starts any real agent but Claude Code in a terminal, offline.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::model::Turn;
use crate::sandbox::{Sandbox, write_file};
use crate::terminal::{Terminal, quoted};
use crate::tools::agent_package_file;
use crate::wait::eventually;

const DUMMY_KEY: &str = "dummy-key-for-the-local-mock";
/// npm's word for this machine's processor.
const CPU: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

/// One of the agents that `tests/agents/package.json` pins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    /// Codex CLI. All of a sandbox's share one daemon.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// opencode.
    Opencode,
    /// Copilot CLI.
    Copilot,
    /// Qwen Code.
    Qwen,
    /// Kimi Code.
    Kimi,
    /// Cline.
    Cline,
    /// pi.
    Pi,
    /// Kilo.
    Kilo,
    /// Aider.
    Aider,
}

impl Agent {
    /// Every one.
    pub const ALL: [Agent; 10] = [
        Self::Codex,
        Self::Gemini,
        Self::Opencode,
        Self::Copilot,
        Self::Qwen,
        Self::Kimi,
        Self::Cline,
        Self::Pi,
        Self::Kilo,
        Self::Aider,
    ];

    /// Its command, and Holdfast's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Copilot => "copilot",
            Self::Qwen => "qwen",
            Self::Kimi => "kimi",
            Self::Cline => "cline",
            Self::Pi => "pi",
            Self::Kilo => "kilo",
            Self::Aider => "aider",
        }
    }

    /// A sandbox in which it has no first-run questions, and talks to the scripted model.
    pub fn sandbox(self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.install("node", crate::tools::fetched("node/bin/node"));
        let (url, project) = (sandbox.model().url(), sandbox.project().display().to_string());
        let write = |file: &str, text: String| write_file(&sandbox.home().join(file), text);
        match self {
            Self::Codex => {
                // An agent that the service starts gets its key from the login shell.
                write(".bash_profile", format!("export {}\n", self.variables(&sandbox)));
                write(".codex/config.toml", codex_config(&url, &project));
                let daemon = json!({ "updater": { "autoUpdateEnabled": false } });
                write(".codex/app-server-daemon/settings.json", daemon.to_string());
            }
            Self::Gemini => {
                let trusted = json!({ project: "TRUST_FOLDER" });
                write(".gemini/trustedFolders.json", trusted.to_string());
                write(".gemini/settings.json", gemini_settings().to_string());
            }
            Self::Opencode => {
                write(".config/opencode/opencode.json", opencode_config(&url).to_string());
            }
            Self::Kilo => write(".config/kilo/kilo.json", opencode_config(&url).to_string()),
            Self::Copilot => {
                write(".copilot/config.json", json!({ "trustedFolders": [project] }).to_string())
            }
            Self::Qwen => {
                let mut settings = gemini_settings();
                (settings["security"]["auth"]["selectedType"], settings["model"]) =
                    (json!("openai"), json!({}));
                settings["tools"] = json!({ "approvalMode": "default" });
                write(".qwen/settings.json", settings.to_string());
            }
            Self::Pi => {
                let provider = json!({ "baseUrl": url, "api": "anthropic-messages", "apiKey": DUMMY_KEY, "models": [{ "id": "mock-model", "input": ["text", "image"] }] });
                write(
                    ".pi/agent/models.json",
                    json!({ "providers": { "mock": provider } }).to_string(),
                );
            }
            Self::Cline => {
                let arguments = [
                    "auth",
                    "-p",
                    "openai-compatible",
                    "-k",
                    DUMMY_KEY,
                    "-m",
                    "mock-model",
                    "-b",
                    &format!("{url}/v1"),
                ];
                crate::run(sandbox.command(self.program()).args(arguments)).exits(0);
            }
            Self::Kimi | Self::Aider => {}
        }
        sandbox
    }

    /// Starts it from the terminal's shell, and waits until its input box shows.
    #[track_caller]
    pub fn start(self, terminal: &dyn Terminal) {
        let variables = self.variables(terminal.sandbox());
        terminal.launch(&format!("env {variables} {}", quoted(self.program())));
        self.wait_ready(terminal);
    }

    /// Waits until its input box shows.
    #[track_caller]
    pub fn wait_ready(self, terminal: &dyn Terminal) {
        if self == Self::Kimi {
            terminal.wait_text("Don't trust");
            terminal.press(crate::Key::Enter);
        }
        terminal.wait_text(match self {
            Self::Copilot => "Interactive",
            Self::Kimi => "context:",
            Self::Cline => "Auto-approve",
            Self::Pi => "%/128k",
            Self::Aider => "diff>",
            Self::Codex => "~/project\n  ←",
            Self::Gemini | Self::Qwen => "Type your message",
            Self::Opencode | Self::Kilo => "Ask any",
        });
    }

    /// The file that starts it.
    pub fn program(self) -> PathBuf {
        agent_package_file(&match self {
            Self::Aider => return crate::tools::fetched("aider/bin/aider"),
            Self::Kilo => format!("@kilocode/cli-linux-{CPU}/bin/kilo"),
            Self::Opencode => format!("opencode-linux-{CPU}/bin/opencode"),
            _ => format!(".bin/{}", self.name()),
        })
    }

    /// The arguments that it needs to ask for permission, and to stay offline.
    pub fn arguments(self) -> &'static str {
        match self {
            Self::Cline => "--auto-approve false",
            Self::Pi => "--provider mock --model mock-model",
            Self::Aider => {
                "--model openai/mock-model --edit-format diff --no-check-update --no-analytics --no-show-model-warnings --no-show-release-notes --no-git --map-tokens 0"
            }
            _ => "",
        }
    }

    /// Codex's own binary, which its npm script starts.
    pub fn codex_binary() -> PathBuf {
        let arch = std::env::consts::ARCH;
        agent_package_file(&format!(
            "@openai/codex-linux-{CPU}/vendor/{arch}-unknown-linux-musl/bin/codex"
        ))
    }

    /// The arguments for `env` that keep it offline.
    pub fn variables(self, sandbox: &Sandbox) -> String {
        let url = sandbox.model().url();
        match self {
            Self::Codex => format!("MOCK_API_KEY={DUMMY_KEY}"),
            Self::Gemini => format!("GEMINI_API_KEY={DUMMY_KEY} GOOGLE_GEMINI_BASE_URL={url}"),
            Self::Copilot => format!(
                "COPILOT_PROVIDER_BASE_URL={url} COPILOT_PROVIDER_TYPE=anthropic COPILOT_PROVIDER_API_KEY={DUMMY_KEY} COPILOT_MODEL=mock-model COPILOT_OFFLINE=true"
            ),
            Self::Qwen => format!(
                "OPENAI_BASE_URL={url}/v1 OPENAI_API_KEY={DUMMY_KEY} OPENAI_MODEL=mock-model"
            ),
            Self::Kimi => format!(
                "KIMI_MODEL_NAME=mock-model KIMI_MODEL_API_KEY={DUMMY_KEY} KIMI_MODEL_BASE_URL={url} KIMI_MODEL_PROVIDER_TYPE=anthropic KIMI_DISABLE_TELEMETRY=1 KIMI_CODE_NO_AUTO_UPDATE=1"
            ),
            Self::Cline => format!(
                "CLINE_NO_AUTO_UPDATE=1 CLINE_DISABLE_CLINE_PASS_NOTICE=1 CLINE_HUB_PORT={}",
                std::net::TcpListener::bind("127.0.0.1:0")
                    .and_then(|it| it.local_addr())
                    .expect("a free port")
                    .port()
            ),
            Self::Pi => "PI_OFFLINE=1".to_owned(),
            // It fetches a price list as it starts, and the proxy refuses that.
            Self::Aider => format!(
                "OPENAI_API_BASE={url}/v1 OPENAI_API_KEY={DUMMY_KEY} LITELLM_LOCAL_MODEL_COST_MAP=True HTTPS_PROXY={url}"
            ),
            Self::Opencode | Self::Kilo => {
                let off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
                let off = off
                    .map(|what| format!("{}_DISABLE_{what}=1", self.name().to_uppercase()))
                    .join(" ");
                // It fetches a package for plugins as it starts, and a refusal ends that at once.
                format!("{off} KILO_TELEMETRY_LEVEL=off npm_config_registry={url}")
            }
        }
    }

    /// A call of its shell tool that needs the user's permission.
    pub fn guarded_command(self, command: &str) -> Turn {
        let described = json!({ "command": command, "description": "Run it" });
        match self {
            Self::Codex => {
                let input = json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?" });
                Turn::call("exec", format!("text(await tools.exec_command({input}))").into())
            }
            Self::Gemini | Self::Qwen => Turn::call("run_shell_command", described),
            Self::Opencode | Self::Kilo | Self::Copilot | Self::Pi => Turn::call("bash", described),
            Self::Kimi => Turn::call("Bash", json!({ "command": command })),
            Self::Cline => Turn::call("run_commands", json!({ "commands": [command] })),
            Self::Aider => {
                Turn::say(&format!("Run this.\n\n```bash\n{command}\n```\n\nIt is made."))
            }
        }
    }

    /// Waits until a scripted prompt has reached the model, and returns the id of the conversation that it is in.
    /// Of Gemini's, that is the first 8 characters.
    #[track_caller]
    pub fn conversation_of(self, sandbox: &Sandbox, prompt: &str) -> String {
        eventually(&format!("the conversation of {prompt:?}"), || {
            let request = sandbox.model().request_for(prompt).ok_or("no request")?;
            match self {
                // Its requests name no conversation.
                Self::Gemini => gemini_chat_with(sandbox, prompt).ok_or("no chat that holds it"),
                _ => request.conversation.ok_or("no id in its headers"),
            }
        })
    }
}

fn gemini_chat_with(sandbox: &Sandbox, prompt: &str) -> Option<String> {
    let files = fs::read_dir(sandbox.home().join(".gemini/tmp/project/chats")).ok()?.flatten();
    let has_prompt =
        |path: &std::path::Path| fs::read_to_string(path).is_ok_and(|chat| chat.contains(prompt));
    let chat = files.map(|file| file.path()).find(|path| has_prompt(path))?;
    // Not from its first line, which is lost when another Gemini starts and tidies an empty chat away.
    Some(chat.file_stem()?.to_str()?.rsplit('-').next()?.to_owned())
}

fn codex_config(url: &str, project: &str) -> String {
    format!(
        r#"model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
features.daemon_updates = false
analytics.enabled = false
feedback.enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"#
    )
}

fn gemini_settings() -> Value {
    json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "model": { "name": "gemini-2.5-pro" },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false },
    })
}

fn opencode_config(url: &str) -> Value {
    let provider = json!({
        "npm": "@ai-sdk/anthropic",
        "models": { "mock-model": {
            "name": "Mock", "attachment": true, "modalities": { "input": ["text", "image"], "output": ["text"] },
        } },
        "options": { "baseURL": format!("{url}/v1"), "apiKey": DUMMY_KEY },
    });
    json!({
        "autoupdate": false, "share": "disabled", "model": "mock/mock-model",
        "permission": { "bash": "ask" }, "provider": { "mock": provider },
    })
}
