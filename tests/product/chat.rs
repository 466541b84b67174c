//! Any real agent, alone in a tmux session called `api`, as the steering tests drive it.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Finished, Gate, Holdfast, Pane, Sandbox, Terminal, Tmux, Turn, Value, eventually, wait_for,
};

use crate::support::{has_replied, text};

pub struct Chat<'a> {
    pub player: Player,
    pub pane: Pane<'a>,
    pub sandbox: &'a Sandbox,
    pub holdfast: Holdfast<'a>,
}

/// 400 numbered lines, and more bytes than the watcher keeps of a text for itself.
pub fn long_answer() -> String {
    // Gemini CLI takes repeated words for a loop.
    let words = |line: u32| (1..=9).map(|at| format!(" w{}", line * 7919 * at)).collect::<String>();
    let line = |number| format!("Line {number} of the answer{}", words(number));
    (1..=400).map(line).collect::<Vec<_>>().join("\n")
}

impl<'a> Chat<'a> {
    /// Starts it after `holdfast integrate`.
    #[track_caller]
    pub fn start(sandbox: &'a Sandbox, player: Player) -> Self {
        Self::start_with(sandbox, player, "")
    }

    /// The same, with `prefix` before its command.
    #[track_caller]
    pub fn start_with(sandbox: &'a Sandbox, player: Player, prefix: &str) -> Self {
        sandbox.holdfast().run(&["integrate", player.name()]).exits(0);
        let pane = Tmux::new(sandbox).session("api");
        pane.launch(&format!("{prefix}{}", player.command(sandbox)));
        player.wait_ready(&pane);
        let chat = Chat { player, pane, sandbox, holdfast: sandbox.holdfast() };
        // opencode and Kimi Code have no conversation before their first prompt.
        let is_named = |row: &Value| {
            row["identity"]["verified"] == true || ["opencode", "kimi"].contains(&player.name())
        };
        chat.wait_row("an idle agent", |row| {
            row["status"] == "idle" && is_named(row) && row["control"] == player.control(sandbox)
        });
        chat
    }

    #[track_caller]
    pub fn wait_row(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || {
            let board = self.holdfast.board();
            let row = board.named("api").cloned().unwrap_or_default();
            if row["stale"] == false && holds(&row) {
                Ok(row)
            } else {
                Err(format!("{board}\n{}", self.screen()))
            }
        })
    }

    #[track_caller]
    pub fn wait_reply(&self, reply: &str) -> Value {
        self.wait_row(reply, |row| has_replied(row, reply))
    }

    /// The id of an ask of this kind.
    #[track_caller]
    pub fn wait_ask(&self, kind: &str) -> String {
        let is_read = |ask: &Value| kind == "dialog" || ask["options"][1].is_object();
        let row = self.wait_row(kind, |row| row["ask"]["kind"] == kind && is_read(&row["ask"]));
        text(&row["ask"]["id"]).to_owned()
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        let done = self.holdfast.run(args);
        assert!(done.status.success(), "{done}\n{}", self.screen());
        done
    }

    #[track_caller]
    pub fn prompt(&self, prompt: &str, turns: impl IntoIterator<Item = Turn>) {
        self.sandbox.model().on(prompt, turns);
        self.run(&["send", "api", prompt, "--wait"]);
    }

    /// Starts a turn that lasts until the gate opens.
    #[track_caller]
    pub fn begin_turn(&self, prompt: &str) -> Gate {
        let gate = Gate::default();
        self.prompt(prompt, [Turn::say("That is done.").held_by(&gate)]);
        eventually("the prompt to reach the model", || {
            self.sandbox.model().request_for(prompt).ok_or("")
        });
        self.wait_row("a turn", |row| row["status"] == "working");
        gate
    }

    /// Queues a prompt under its own text as the id.
    #[track_caller]
    pub fn queue(&self, word: &str) {
        self.sandbox.model().on(word, [Turn::say(&format!("Heard {word}."))]);
        let queued = self.run(&["send", "api", word, "--queue", "--id", word, "--json"]).json();
        assert_eq!((text(&queued["outcome"]), &queued["durable"]), ("queued", &true.into()));
    }

    /// Waits until the queue reads like `first delivered, second held`.
    #[track_caller]
    pub fn wait_queue(&self, wanted: &str) -> Value {
        let brief = |all: &Value| {
            let one =
                |prompt: &Value| format!("{} {}", text(&prompt["text"]), text(&prompt["state"]));
            all.as_array().unwrap().iter().map(one).collect::<Vec<_>>().join(", ")
        };
        wait_for(
            wanted,
            || self.holdfast.json(&["queue", "ls"])["queue"].take(),
            |all| brief(all) == wanted,
        )
    }

    /// The screen of whichever pane has the session now.
    fn screen(&self) -> String {
        self.holdfast.run(&["capture", "api", "--lines", "50"]).stdout
    }

    /// What the user has said, by the transcript.
    pub fn requests(&self) -> Vec<String> {
        let page = self.holdfast.json(&["transcript", "api", "--turns", "100"]);
        let said = page["messages"].as_array().unwrap().iter().filter(|one| one["role"] == "user");
        said.map(|one| text(&one["text"]).to_owned()).collect()
    }

    #[track_caller]
    pub fn wait_model_hears(&self, words: &str) {
        let has_heard = || {
            self.sandbox.model().requests().iter().any(|one| one.body.to_string().contains(words))
        };
        eventually(words, || has_heard().then_some(()).ok_or_else(|| self.pane.screen()));
    }

    /// Opens one of its menus, and gives the ask's id.
    #[track_caller]
    pub fn open_menu(&self) -> String {
        let command = match self.player.name() {
            "claude" => "/usage",
            "opencode" => "/models",
            _ => "/model",
        };
        self.run(&["send", "api", command, "--wait"]);
        self.wait_ask("dialog")
    }
}
