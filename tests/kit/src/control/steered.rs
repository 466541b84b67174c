//! One real agent, alone in its sandbox, in any kind of terminal.

use std::fmt;

use serde_json::Value;

use crate::command::Finished;
use crate::holdfast::Holdfast;
use crate::matrix::Player;
use crate::model::{Gate, Request, Turn};
use crate::pty::Pty;
use crate::sandbox::Sandbox;
use crate::terminal::{Key, Terminal};
use crate::tmux::Tmux;
use crate::wait::eventually;

/// An eight-by-eight red square.
pub const PICTURE: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x08\0\0\0\x08\x08\x02\0\0\0Km)\xdc\0\0\0\x12IDAT\
    x\x9cc\xf8\xcf\xc0\x80\x15a\x17\x1d\xb4\x12\0(\xff?\xc1n\xec\xdfa\0\0\0\0IEND\xaeB`\x82";
/// The start of its base64.
const ENCODED_PICTURE: &str = "iVBORw0KGgo";

/// Where an agent runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A tmux pane.
    Tmux,
    /// A held session.
    Held,
    /// A terminal that Holdfast cannot see.
    Pty,
}

impl Place {
    /// Every one.
    pub const ALL: [Place; 3] = [Place::Tmux, Place::Held, Place::Pty];

    /// A terminal of this kind, at a shell's prompt.
    pub fn open(self, sandbox: &Sandbox) -> Box<dyn Terminal + '_> {
        match self {
            Place::Tmux => Box::new(Tmux::new(sandbox).session("api")),
            Place::Pty => Box::new(Pty::open(sandbox)),
            Place::Held => {
                let window = Pty::open(sandbox);
                sandbox.holdfast().hold_shell("api").attach(&window, "api>");
                Box::new(window)
            }
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["tmux", "held", "pty"][*self as usize])
    }
}

/// The agent, and the terminal in which its user sits.
pub struct Steered<'a> {
    /// Which agent.
    pub player: Player,
    /// Its terminal.
    pub terminal: Box<dyn Terminal + 'a>,
    /// The service that steers it.
    pub holdfast: Holdfast<'a>,
    /// Its sandbox.
    pub sandbox: &'a Sandbox,
}

impl<'a> Steered<'a> {
    /// Starts it with the set-up that it needs, and waits until its control is native.
    #[track_caller]
    pub fn native(sandbox: &'a Sandbox, player: Player, place: Place) -> Self {
        if player.name() != "codex" {
            sandbox.holdfast().run(&["integrate", player.name()]).exits(0);
        }
        let steered = Self::launch(sandbox, player, place, &player.command(sandbox));
        steered.wait_row("native control", |row| {
            row["control"] == "native" && row["status"] == "idle"
        });
        steered
    }

    /// Runs `command`, and waits for the agent's input box.
    #[track_caller]
    pub fn launch(sandbox: &'a Sandbox, player: Player, place: Place, command: &str) -> Self {
        let terminal = place.open(sandbox);
        terminal.enter(command);
        player.wait_ready(&*terminal);
        Steered { player, terminal, holdfast: sandbox.holdfast(), sandbox }
    }

    /// Its row, or `Null`.
    pub fn row(&self) -> Value {
        let board = self.holdfast.board();
        board.sessions().iter().find(|row| !row["agent"].is_null()).cloned().unwrap_or_default()
    }

    /// Waits for its row to be so.
    #[track_caller]
    pub fn wait_row(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || match self.row() {
            row if row["stale"] == false && holds(&row) => Ok(row),
            row => Err(format!("{row:#}\n{}", self.terminal.screen())),
        })
    }

    /// Waits until it is idle, with no prompt on its way.
    #[track_caller]
    pub fn wait_idle(&self) -> Value {
        self.wait_row("the turn's end", |row| {
            row["status"] == "idle" && row["prompt_pending"] != true
        })
    }

    /// Waits for an ask that has its options and mentions `part`.
    #[track_caller]
    pub fn wait_ask(&self, part: &str) -> Value {
        let is_it = |ask: &Value| ask["options"][1].is_object() && ask.to_string().contains(part);
        self.wait_row(&format!("the ask about {part:?}"), |row| is_it(&row["ask"]))["ask"].take()
    }

    /// Runs a command on its session.
    #[track_caller]
    pub fn try_run(&self, command: &str, arguments: &[&str]) -> Finished {
        let id = self.wait_row("its row", |_| true)["id"].take();
        self.holdfast.run(&[&[command, id.as_str().unwrap_or_default()], arguments].concat())
    }

    /// The same for a command that must succeed.
    #[track_caller]
    pub fn run(&self, command: &str, arguments: &[&str]) -> Finished {
        let done = self.try_run(command, arguments);
        assert!(done.status.success(), "{done}\n{}", self.terminal.screen());
        done
    }

    /// Answers this ask.
    #[track_caller]
    pub fn answer(&self, ask: &Value, words: &[&str]) -> Finished {
        self.run("answer", &[words, &["--ask", ask["id"].as_str().unwrap_or_default()]].concat())
    }

    /// Sends a prompt with these options, and gives the model's request for it.
    #[track_caller]
    pub fn send(
        &self,
        prompt: &str,
        options: &[&str],
        turns: impl IntoIterator<Item = Turn>,
    ) -> Request {
        self.sandbox.model().on(prompt, turns);
        self.run("send", &[&[prompt, "--wait"], options].concat());
        self.wait_request(prompt)
    }

    /// Waits until the model has had a scripted prompt.
    #[track_caller]
    pub fn wait_request(&self, prompt: &str) -> Request {
        eventually(&format!("{prompt:?} to reach the model"), || {
            let seen = || format!("{}\n{}", self.row()["stalled_prompt"], self.terminal.screen());
            self.sandbox.model().request_for(prompt).ok_or_else(seen)
        })
    }

    /// Waits until the model has been told these words.
    #[track_caller]
    pub fn wait_model_hears(&self, words: &str) {
        eventually(&format!("the model to hear {words:?}"), || {
            let requests = self.sandbox.model().requests();
            let has_heard = requests.iter().rev().any(|one| one.body.to_string().contains(words));
            has_heard.then_some(()).ok_or_else(|| self.terminal.screen())
        });
    }

    /// Sends a prompt with a picture, and says whether the model got the picture, and not only its name.
    #[track_caller]
    pub fn send_picture(&self) -> bool {
        let path = self.sandbox.project().join("red square.png");
        std::fs::write(&path, PICTURE).expect("writing the picture");
        let options = ["--image", path.to_str().expect("a plain path"), "--reply"];
        // Without a transcript, no reply can be told from the rest of the screen.
        let options = &options[..if self.row()["identity"]["verified"] == true { 3 } else { 2 }];
        let body = self.send("What colour is this", options, [Turn::say("Red.")]).body.to_string();
        assert!(body.contains(ENCODED_PICTURE) || body.contains("red square.png"), "no sign of it");
        self.wait_idle();
        body.contains(ENCODED_PICTURE)
    }

    /// Begins a turn that never ends by itself, and interrupts it.
    #[track_caller]
    pub fn interrupt_a_turn(&self) {
        self.send("Think for ever", &[], [Turn::say("Never.").held_by(&Gate::default())]);
        self.wait_row("a turn", |row| row["status"] == "working");
        self.run("interrupt", &[]);
        self.wait_idle();
    }

    /// Types a draft in its terminal.
    #[track_caller]
    pub fn type_draft(&self, draft: &str) {
        self.terminal.paste(draft);
        self.terminal.wait_text(draft);
    }

    /// Deletes that draft.
    #[track_caller]
    pub fn clear_draft(&self, draft: &str) {
        self.terminal.press(Key::Ctrl('u'));
        eventually("the draft to go", || match self.terminal.screen() {
            screen if screen.contains(draft) => Err(screen),
            _ => Ok(()),
        });
    }
}
