//! The real Codex, Gemini CLI and opencode: seen, typed into and told apart.

use std::os::unix::fs::symlink;

use holdfast_testkit::{
    Agent, Classifier, Finished, Gate, Pane, Sandbox, Terminal, Tmux, Turn, Value, await_cue,
    eventually, json, quoted, wait_for, wait_until, write_script,
};

use crate::support::{brief, mentions, text};

/// Wide enough for opencode to show its sidebar.
const WIDE: u16 = 200;

/// An agent, alone in a tmux session.
struct Chat<'a> {
    agent: Agent,
    name: &'static str,
    pane: Pane<'a>,
}

impl<'a> Chat<'a> {
    #[track_caller]
    fn start(sandbox: &'a Sandbox, agent: Agent, name: &'static str, columns: u16) -> Self {
        let chat = Self { agent, name, pane: Tmux::new(sandbox).session(name) };
        chat.pane.resize(columns, 40);
        agent.start(&chat.pane);
        chat.wait_status("idle");
        chat
    }

    /// By name, since the agent's own process is a child of the one that the shell starts.
    #[track_caller]
    fn wait_row(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{} to show {what}", self.name), || {
            let row = self.pane.sandbox().holdfast().board().named(self.name).cloned();
            let row = row.unwrap_or_default();
            if row["agent"]["kind"] == self.agent.name() && row["stale"] == false && holds(&row) {
                return Ok(row);
            }
            Err(format!("{row:#}\n{}", self.pane.screen()))
        })
    }

    #[track_caller]
    fn wait_status(&self, status: &str) -> Value {
        self.wait_row(status, |row| row["status"] == status)
    }

    /// Waits until the agent has said this, and its turn is over.
    #[track_caller]
    fn wait_reply(&self, reply: &str) -> Value {
        self.pane.wait_text(reply);
        self.wait_status("idle")
    }

    #[track_caller]
    fn wait_verified(&self) {
        // It has no conversation before its first prompt.
        if self.agent == Agent::Opencode {
            self.prompt(&format!("Hello from {}", self.name), [Turn::say("Hello to you.")]);
            self.wait_reply("Hello to you.");
        }
        self.wait_row("a verified conversation", |row| row["identity"]["verified"] == true);
    }

    fn send(&self, prompt: &str) -> Finished {
        self.pane.sandbox().holdfast().send_after_turn(&[self.name, prompt, "--json"])
    }

    /// Scripts the model's turns for a prompt and sends it. Returns the outcome.
    #[track_caller]
    fn prompt(&self, prompt: &str, turns: impl IntoIterator<Item = Turn>) -> Value {
        self.pane.sandbox().model().on(prompt, turns);
        let sent = self.send(prompt);
        assert!(sent.status.success(), "{sent}\n{}", self.pane.screen());
        sent.json()["outcome"].clone()
    }

    /// Waits for the ask about `touch FILE`, and answers it.
    #[track_caller]
    fn answer_touch(&self, file: &str, choice: &str) {
        let sandbox = self.pane.sandbox();
        let is_asked = |row: &Value| {
            mentions(&row["ask"]["text"], &format!("touch {file}"))
                && row["ask"]["options"][1].is_object()
        };
        let row = self.wait_row("a permission", is_asked);
        let ask = &row["ask"];
        assert_eq!((text(&row["status"]), text(&ask["kind"])), ("waiting", "permission"));
        assert!(!mentions(&ask["text"], "tokens"), "the sidebar is no part of {ask}");
        self.send("1 stray prompt").exits(5).complains("dialog");
        assert!(!sandbox.project().join(file).exists());
        sandbox.holdfast().run(&["answer", self.name, choice, "--ask", text(&ask["id"])]).exits(0);
    }

    #[track_caller]
    fn refuses_a_prompt_over_a_draft(&self) {
        self.pane.paste("half a thought");
        self.pane.wait_text("half a thought");
        self.send("Something unwanted").exits(5).complains("draft");
        assert!(!self.pane.screen().contains("unwanted"));
    }
}

fn integrated(agent: Agent) -> Sandbox {
    let sandbox = agent.sandbox().by_keys();
    sandbox.holdfast().run(&["integrate", agent.name()]).exits(0);
    sandbox
}

fn is_followed_and_answered_with_no_set_up(agent: Agent) {
    let sandbox = agent.sandbox().by_keys();
    let chat = Chat::start(&sandbox, agent, "api", WIDE);
    let gate = Gate::default();
    let turns =
        [agent.guarded_command("touch marker.txt").held_by(&gate), Turn::say("It is made.")];
    assert_eq!(chat.prompt("Make the marker", turns), "delivered");
    chat.wait_status("working");
    gate.open();
    chat.answer_touch("marker.txt", "yes");
    wait_until("the command to run", || sandbox.project().join("marker.txt").exists());

    let identity = &chat.wait_reply("It is made.")["identity"];
    assert_eq!((&identity["verified"], &identity["conversation"]), (&json!(false), &json!(null)));
    let command = format!("holdfast integrate {}", agent.name());
    assert!(mentions(&identity["reason"], &command), "{identity}");

    chat.prompt("Make another", [agent.guarded_command("touch declined.txt")]);
    chat.answer_touch("declined.txt", "no");
    chat.wait_status("idle");
    assert!(!sandbox.project().join("declined.txt").exists());
    chat.refuses_a_prompt_over_a_draft();
}

/// Returns the sandbox, in which both agents still run.
fn two_panes_keep_their_own_conversations(agent: Agent) -> Sandbox {
    let sandbox = integrated(agent);
    let [api, web] = [("api", 120), ("web", WIDE)].map(|(name, columns)| {
        let chat = Chat::start(&sandbox, agent, name, columns);
        chat.wait_verified();
        chat
    });
    // The second pane goes first, so that neither the order of starting nor the newest file tells them apart.
    let asked = [(&web, "Restyle the page"), (&api, "Mend the parser")];
    let conversations = asked.map(|(chat, prompt)| {
        assert_eq!(chat.prompt(prompt, [Turn::say("Under way.")]), "delivered");
        chat.wait_reply("Under way.");
        agent.conversation_of(&sandbox, prompt)
    });
    assert_ne!(conversations[0], conversations[1]);
    let wait_own = |chat: &Chat<'_>, conversation: &str, prompt: &str| {
        let is_own = |row: &Value| row["identity"]["verified"] == true && row["request"] == prompt;
        let row = chat.wait_row(prompt, is_own);
        assert!(text(&row["identity"]["conversation"]).starts_with(conversation), "{row:#}");
    };
    for ((chat, prompt), conversation) in asked.iter().zip(&conversations) {
        wait_own(chat, conversation, prompt);
    }

    let turns = [agent.guarded_command("touch marker.txt"), Turn::say("It is made.")];
    assert_eq!(web.prompt("Make the marker", turns), "delivered");
    web.wait_status("waiting");
    api.wait_status("idle");
    web.answer_touch("marker.txt", "yes");
    web.wait_reply("It is made.");
    assert!(sandbox.project().join("marker.txt").exists());
    wait_own(&web, &conversations[0], "Make the marker");
    wait_own(&api, &conversations[1], "Mend the parser");
    api.refuses_a_prompt_over_a_draft();
    sandbox
}

#[test]
fn codex_is_followed_and_answered_with_no_set_up_but_is_unverified() {
    is_followed_and_answered_with_no_set_up(Agent::Codex);
}

#[test]
#[ignore = "CI plays this with Codex"]
fn gemini_is_followed_and_answered_with_no_set_up_but_is_unverified() {
    is_followed_and_answered_with_no_set_up(Agent::Gemini);
}

#[test]
#[ignore = "CI plays this with Codex"]
fn opencode_is_followed_and_answered_with_no_set_up_but_is_unverified() {
    is_followed_and_answered_with_no_set_up(Agent::Opencode);
}

#[test]
fn two_codex_panes_of_one_folder_and_one_daemon_keep_their_own_conversations() {
    let sandbox = two_panes_keep_their_own_conversations(Agent::Codex);
    let mut daemons = sandbox.processes();
    daemons.retain(|process| process.command_line().contains("--managed-daemon"));
    assert_eq!(daemons.len(), 1);
}

#[test]
fn two_gemini_panes_in_one_folder_keep_their_own_conversations() {
    two_panes_keep_their_own_conversations(Agent::Gemini);
}

#[test]
#[ignore = "CI plays this with Gemini CLI"]
fn two_opencode_panes_in_one_folder_keep_their_own_conversations() {
    two_panes_keep_their_own_conversations(Agent::Opencode);
}

/// In a pane too small for it, a command is cut, and an error is shown during retries and after.
fn a_cut_ask_and_api_errors_are_shown(agent: Agent) {
    let sandbox = agent.sandbox().by_keys();
    let chat = Chat::start(&sandbox, agent, "api", 80);
    let long = "touch a.txt\n".repeat(70) + "rm -r build";
    chat.prompt("Make many", [agent.guarded_command(&long)]);
    let is_cut = |row: &Value| row["ask"]["kind"] == "permission" && row["ask"]["cut"] == true;
    let row = chat.wait_row("a cut ask", is_cut);
    sandbox.holdfast().run(&["answer", "api", "no", "--ask", text(&row["ask"]["id"])]).exits(0);
    assert_eq!(chat.wait_status("idle")["error"], json!(null));

    chat.prompt("Fail for good", [Turn::http_error(400)]);
    chat.wait_row("an error", |row| row["status"] == "idle" && mentions(&row["error"], "failure"));

    // Each agent retries a few times in silence.
    let (gate, silent) = (Gate::default(), if agent == Agent::Codex { 5 } else { 3 });
    let failures = std::iter::repeat_n(Turn::http_error(500), silent);
    chat.prompt("Fail for a while", failures.chain([Turn::say("Mended.").held_by(&gate)]));
    chat.wait_row("a retry", |row| {
        row["status"] == "working" && mentions(&row["error"], "Retrying")
    });
    gate.open();
    assert_eq!(chat.wait_reply("Mended.")["error"], json!(null));
}

#[test]
fn codex_shows_a_cut_ask_and_api_errors() {
    a_cut_ask_and_api_errors_are_shown(Agent::Codex);
}

#[test]
#[ignore = "CI plays this with Codex"]
fn gemini_shows_a_cut_ask_and_api_errors() {
    a_cut_ask_and_api_errors_are_shown(Agent::Gemini);
}

#[test]
#[ignore = "CI plays this with Codex"]
fn opencode_shows_a_cut_ask_and_api_errors() {
    a_cut_ask_and_api_errors_are_shown(Agent::Opencode);
}

#[test]
fn the_dialog_after_allow_always_in_opencode_is_the_next_ask() {
    let sandbox = Agent::Opencode.sandbox();
    let chat = Chat::start(&sandbox, Agent::Opencode, "api", 80);
    let turns = [Agent::Opencode.guarded_command("touch marker.txt"), Turn::say("It is made.")];
    chat.prompt("Make the marker", turns);
    chat.answer_touch("marker.txt", "Allow always");
    let row = chat.wait_row("the next ask", |row| mentions(&row["ask"]["text"], "touch *"));
    assert_eq!(row["ask"]["options"], json!([{ "label": "Confirm" }, { "label": "Cancel" }]));
    chat.answer_touch("*", "Confirm");
    chat.wait_reply("It is made.");
    assert!(sandbox.project().join("marker.txt").exists());
}

#[test]
fn codex_under_a_wrapper_has_a_row_and_is_resumed_through_the_wrapper() {
    let sandbox = Agent::Codex.sandbox();
    let (wrapper, wrapped) = (sandbox.home().join("codex"), sandbox.home().join(".codex-wrapped"));
    symlink(Agent::codex_binary(), &wrapped).unwrap();
    // Only the wrapper sets the key, so Codex cannot reach the model without it.
    let variables = Agent::Codex.variables(&sandbox);
    write_script(
        &wrapper,
        &format!(
            "#!/bin/sh\n{}\nexec env {variables} {} \"$@\"\n",
            await_cue("go"),
            quoted(&wrapped)
        ),
    );
    let held = sandbox.holdfast().hold("api", &[wrapper.to_str().unwrap(), "--no-daemon"]);
    sandbox.holdfast().wait_row(held.process, "the wrapper", |row| row["agent"]["kind"] == "codex");
    sandbox.cue("go");
    let is_ready = |row: &Value| row["status"] == "idle" && row["identity"]["verified"] == true;
    sandbox.holdfast().wait_row(held.process, "a verified, idle agent", is_ready);
    sandbox.model().on("Remember apples", [Turn::say("Apples noted.")]);
    // Codex may work for a moment more after it first looks idle.
    sandbox.holdfast().run(&["send", "api", "Remember apples", "--wait"]).exits(0);
    held.wait_output("Apples noted.");
    let conversation = Agent::Codex.conversation_of(&sandbox, "Remember apples");
    let resume = [wrapper.to_str().unwrap(), "--no-daemon", "resume", &conversation];
    wait_for("the resume command", || held.saved(), |saved| saved["resume"] == json!(resume));

    held.process.kill();
    let resumed = sandbox.holdfast().hold("again", &resume);
    resumed.wait_output("Apples noted.");
    sandbox.holdfast().wait_row(resumed.process, "a verified, idle agent", is_ready);
    sandbox.model().on("And pears", [Turn::say("Pears noted.")]);
    sandbox.holdfast().run(&["send", "again", "And pears", "--wait"]).exits(0);
    assert_eq!(Agent::Codex.conversation_of(&sandbox, "And pears"), conversation);
}

#[test]
fn a_pull_request_goes_through_its_lifecycle_on_codex() {
    let sandbox = integrated(Agent::Codex);
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    let update =
        |status| json!({ "repo": "acme/api", "number": 12, "status": status, "context": "Review" });
    classifier.judge([
        ("Review acme/api#12", update("active")),
        ("Comments posted.", update("done")),
        ("Now write the README", update("removed")),
        ("Fix the tests of acme/api#12", update("active")),
    ]);
    let chat = Chat::start(&sandbox, Agent::Codex, "api", 120);
    chat.wait_verified();
    let wait_links = |links: &str, said: &str| {
        chat.wait_row(links, |row| brief(&row["prs"]) == links && row["summary"]["done"] == said)
    };

    let gate = Gate::default();
    chat.prompt("Review acme/api#12", [Turn::say("Comments posted.").held_by(&gate)]);
    let row = wait_links("12 active", "");
    assert_eq!(holdfast.json(&["pr", "route", "api#12"])["session"], row["id"]);
    gate.open();
    wait_links("12 done", "Comments posted.");
    holdfast.run(&["pr", "route", "api#12"]).exits(3);

    chat.wait_reply("Comments posted.");
    chat.prompt("Now write the README", [Turn::say("README written.")]);
    wait_links("", "README written.");
    assert_eq!(brief(&holdfast.json(&["pr", "ls", "--history"])["prs"]), "12 removed");

    chat.wait_reply("README written.");
    chat.prompt("Fix the tests of acme/api#12", [Turn::say("Fixing.")]);
    wait_links("12 active", "Fixing.");
}
