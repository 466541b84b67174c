//! The moments that every cell of the matrix goes through. A themed cell runs with no
//! `holdfast integrate`, and must then be verified rightly or not at all.

use serde_json::Value;

use super::player::Player;
use super::{Cell, Misreading};
use crate::Agent;
use crate::command::Finished;
use crate::model::{Gate, Turn};
use crate::sandbox::Sandbox;
use crate::terminal::{Key, Terminal, quoted};
use crate::tmux::{Pane, Tmux};
use crate::tools::holdfast_binary;
use crate::wait::{retry, wait_for, wait_until};

const NAME: &str = "agent";
const DRAFT: &str = "half a thought";
/// The prompt, the command and the question each wrap in a narrow pane.
const PROMPT: &str = "Make the marker, and clear away what the last build left";
const COMMAND: &str = "touch marker.txt && echo 'the quick brown fox jumps over the lazy dog' > fox.txt && rm -r build";
const QUESTION: &str = "Which database should hold the orders that come in overnight?";
const ANSWERS: [&str; 2] = ["Postgres with a replica", "SQLite"];
/// Gives a held session black text on white.
const LIGHT_THEME: &str = r"printf '\033]10;#000000\007\033]11;#ffffff\007'";

pub(super) type Moment = fn(&Stage<'_>) -> Result<(), Misreading>;

pub(super) const MOMENTS: [(&str, Moment); 15] = [
    ("fresh", |stage| stage.reads("idle", |row| row["control"] == stage.control())),
    ("draft", a_draft_is_refused),
    ("send", a_prompt_is_sent),
    ("working", |stage| stage.reads("working", |_| true)),
    ("permission", a_permission_is_whole),
    ("answer", the_permission_is_answered),
    ("idle after", |stage| {
        stage.gate.open();
        stage.idles_after("It is made.")
    }),
    ("verified", |stage| stage.reads("idle", |row| stage.is_of(row, PROMPT))),
    ("prose", prose_is_no_dialog),
    ("interrupt", a_turn_is_interrupted),
    ("error", an_error_is_shown),
    ("cleared", a_new_conversation_inherits_nothing),
    ("question", a_question_is_whole),
    ("question answered", the_question_is_answered),
    ("exit", the_row_leaves_with_its_agent),
];

/// A running agent. A held one is attached in the pane.
pub(super) struct Stage<'a> {
    player: Player,
    pane: Pane<'a>,
    gate: Gate,
    is_integrated: bool,
    /// Its own dialog, as the screen showed it.
    dialog: std::sync::OnceLock<String>,
}

impl<'a> Stage<'a> {
    pub fn open(sandbox: &'a Sandbox, cell: Cell) -> Self {
        sandbox.holdfast().start();
        if !cell.is_themed {
            sandbox.holdfast().run(&["integrate", cell.player.name()]).exits(0);
        }
        std::fs::create_dir(sandbox.project().join("build")).expect("making a folder");
        let tmux = Tmux::new(sandbox);
        let pane = tmux.session(if cell.is_held { "window" } else { NAME });
        pane.resize(cell.size.0, cell.size.1);
        if cell.is_themed {
            tmux.run(&["set", "-g", "window-style", "fg=white,bg=black"]);
        }
        let mut command = cell.player.command(sandbox);
        if cell.is_held {
            if cell.is_themed {
                command = format!("sh -c {}", quoted(format!("{LIGHT_THEME}; exec {command}")));
            }
            command = format!("{} new {NAME} -- {command}", quoted(holdfast_binary()));
        }
        pane.launch(&command);
        cell.player.wait_ready(&pane);
        Stage {
            player: cell.player,
            pane,
            gate: Gate::default(),
            is_integrated: !cell.is_themed,
            dialog: Default::default(),
        }
    }

    fn control(&self) -> &'static str {
        self.player.control(self.pane.sandbox())
    }

    fn row(&self) -> Value {
        self.pane.sandbox().holdfast().board().named(NAME).cloned().unwrap_or_default()
    }

    fn misreading(&self, what: impl std::fmt::Display) -> Misreading {
        let row = self.row();
        let seen = format!("{what}\n{row}\n{}", self.pane.screen());
        Misreading { is_unknown: row["status"] == "unknown", seen }
    }

    fn reads(&self, status: &str, holds: impl Fn(&Value) -> bool) -> Result<(), Misreading> {
        let look = || {
            let row = self.row();
            let is_agent = row["agent"]["kind"] == self.player.name() && row["stale"] == false;
            let is_right = is_agent && row["status"] == status && row["error"].is_null();
            (is_right && holds(&row)).then_some(()).ok_or(())
        };
        retry(look).map_err(|()| self.misreading(format!("expected {status}")))
    }

    /// Whether the row has the conversation whose last prompt this is.
    fn is_of(&self, row: &Value, prompt: &str) -> bool {
        if row["identity"]["verified"] == true {
            row["request"] == prompt
        } else {
            !self.is_integrated
        }
    }

    fn idles_after(&self, reply: &str) -> Result<(), Misreading> {
        self.pane.wait_text(reply);
        self.reads("idle", |row| row["ask"].is_null())
    }

    fn succeeded(&self, ran: Finished) -> Result<(), Misreading> {
        if ran.status.success() { Ok(()) } else { Err(self.misreading(ran)) }
    }

    fn runs(&self, arguments: &[&str]) -> Result<(), Misreading> {
        self.succeeded(self.pane.sandbox().holdfast().run(arguments))
    }

    fn sends(&self, text: &str) -> Result<(), Misreading> {
        self.succeeded(self.pane.sandbox().holdfast().send_after_turn(&[NAME, text]))
    }

    fn refuses_a_prompt(&self, reason: &str) -> Result<(), Misreading> {
        let sent = self.pane.sandbox().holdfast().run(&["send", NAME, "1 stray prompt"]);
        let is_refused = sent.status.code() == Some(5) && sent.stderr.contains(reason);
        if is_refused { Ok(()) } else { Err(self.misreading(sent)) }
    }

    fn prompts(
        &self,
        prompt: &str,
        turns: impl IntoIterator<Item = Turn>,
    ) -> Result<(), Misreading> {
        let model = self.pane.sandbox().model();
        model.on(prompt, turns);
        self.sends(prompt)?;
        let reached = retry(|| model.request_for(prompt).map(drop).ok_or(()));
        reached.map_err(|()| self.misreading("the prompt did not reach the model"))
    }

    fn answers(&self, choice: &str) -> Result<(), Misreading> {
        let row = self.row();
        self.runs(&[
            "answer",
            NAME,
            choice,
            "--allow-cut",
            "--ask",
            row["ask"]["id"].as_str().unwrap_or_default(),
        ])
        .map_err(|refused| Misreading {
            seen: format!("answering {}\n{}", row["ask"], refused.seen),
            ..refused
        })
    }
}

/// Whether an ask has all of `text`, wherever its lines break, and is not marked as cut.
fn is_whole(ask: &Value, kind: &str, text: &str) -> bool {
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    let asked = letters(ask["text"].as_str().unwrap_or_default());
    ask["kind"] == kind && asked.contains(&letters(text)) && ask["cut"] != true
}

fn labels(ask: &Value) -> Vec<&str> {
    let options = ask["options"].as_array().into_iter().flatten();
    options.filter_map(|option| option["label"].as_str()).collect()
}

fn a_draft_is_refused(stage: &Stage<'_>) -> Result<(), Misreading> {
    stage.pane.paste(DRAFT);
    stage.pane.wait_text(DRAFT);
    if stage.control() == "keys" {
        stage.refuses_a_prompt("draft")?;
    }
    stage.pane.press(Key::Ctrl('u'));
    wait_for("the draft to go", || stage.pane.screen(), |screen| !screen.contains(DRAFT));
    Ok(())
}

fn a_prompt_is_sent(stage: &Stage<'_>) -> Result<(), Misreading> {
    let call = stage.player.guarded_command(COMMAND).held_by(&stage.gate);
    stage.prompts(PROMPT, [call, Turn::say("It is made.")])
}

fn a_permission_is_whole(stage: &Stage<'_>) -> Result<(), Misreading> {
    stage.gate.open();
    let [first, last] = stage.player.permission_options();
    stage.reads("waiting", |row| {
        let labels = labels(&row["ask"]);
        // Cline drops the end of a command without a sign, so its ask must say so.
        let may_be_cut =
            matches!(stage.player, Player::Other(Agent::Cline)) && row["ask"]["cut"] == true;
        let starts =
            |label: Option<&&str>, start: &str| label.is_some_and(|label| label.starts_with(start));
        (may_be_cut || is_whole(&row["ask"], "permission", COMMAND))
            && starts(labels.first(), first)
            && starts(labels.last(), last)
    })?;
    stage.dialog.get_or_init(|| stage.pane.screen());
    stage.refuses_a_prompt("dialog")
}

fn the_permission_is_answered(stage: &Stage<'_>) -> Result<(), Misreading> {
    let build = stage.pane.sandbox().project().join("build");
    assert!(build.exists(), "the command ran before it was approved");
    stage.answers("yes")?;
    wait_until("the command to run", || !build.exists());
    Ok(())
}

fn a_question_is_whole(stage: &Stage<'_>) -> Result<(), Misreading> {
    if let Some((command, sign)) = stage.player.question_mode() {
        stage.sends(command)?;
        stage.pane.wait_text(sign);
    }
    stage.prompts(
        "Set up storage",
        [stage.player.question(QUESTION, ANSWERS), Turn::say("So be it.")],
    )?;
    stage.reads("waiting", |row| {
        is_whole(&row["ask"], "question", QUESTION) && labels(&row["ask"]).starts_with(&ANSWERS)
    })
}

fn the_question_is_answered(stage: &Stage<'_>) -> Result<(), Misreading> {
    stage.answers(ANSWERS[1])?;
    stage.idles_after("So be it.")?;
    let request = stage.pane.sandbox().model().request_for("Set up storage").expect("a request");
    // The call itself names each option once, and its result names the chosen one again.
    let [passed_over, chosen] =
        ANSWERS.map(|label| request.body.to_string().matches(label).count());
    if chosen > passed_over {
        Ok(())
    } else {
        Err(stage.misreading("the model got another answer"))
    }
}

/// The agent says what its own dialog showed, and one of the commonest kind.
fn prose_is_no_dialog(stage: &Stage<'_>) -> Result<(), Misreading> {
    let shown: Vec<_> = stage
        .dialog
        .get()
        .into_iter()
        .flat_map(|screen| screen.lines())
        .filter(|line| !line.trim().is_empty())
        .collect();
    let own: Vec<_> = shown[shown.len().saturating_sub(12)..].join("\n").chars().collect();
    // Gemini CLI takes a long run of one character for a loop, and drops the reply.
    let own: String = own.chunk_by(char::eq).flat_map(|run| run.iter().take(6)).collect();
    stage.prompts(
        "Quote it",
        [Turn::say(&format!(
            "Do you want to proceed?\n❯ 1. Yes\n2. No\n\n```\n{own}\n```\n\nQuoted."
        ))],
    )?;
    if stage.player != Player::Other(Agent::Aider) {
        return stage.idles_after("Quoted.");
    }
    // Aider draws the end of a long reply from two threads, and one can overwrite the last line.
    // Its count of tokens comes after both.
    let has_ended = |screen: &String| {
        screen.rsplit_once("[Yes]:").is_some_and(|(_, below)| below.contains("Tokens:"))
    };
    wait_for("the end of the reply", || stage.pane.screen(), has_ended);
    stage.reads("idle", |row| row["ask"].is_null())
}

fn a_turn_is_interrupted(stage: &Stage<'_>) -> Result<(), Misreading> {
    stage.prompts("Take for ever", [Turn::say("Starting.").held_by(&Gate::default())])?;
    stage.reads("working", |_| true)?;
    stage.runs(&["interrupt", NAME])?;
    stage.reads("idle", |_| true)
}

fn an_error_is_shown(stage: &Stage<'_>) -> Result<(), Misreading> {
    stage.prompts("Now fail", vec![Turn::http_error(400); 4])?;
    let has_failed = |row: &Value| {
        row["status"] == "idle"
            && row["error"].as_str().is_some_and(|error| error.contains("Scripted"))
    };
    retry(|| has_failed(&stage.row()).then_some(()).ok_or(()))
        .map_err(|()| stage.misreading("expected an error"))
}

fn a_new_conversation_inherits_nothing(stage: &Stage<'_>) -> Result<(), Misreading> {
    let before = stage.row()["identity"]["conversation"].take();
    let is_another = |row: &Value| {
        row["identity"]["conversation"].is_null() || row["identity"]["conversation"] != before
    };
    stage.sends(stage.player.commands()[0])?;
    stage.reads("idle", is_another)?;
    stage.prompts("Begin again", [Turn::say("Begun.")])?;
    stage.idles_after("Begun.")?;
    stage.reads("idle", |row| is_another(row) && stage.is_of(row, "Begin again"))
}

fn the_row_leaves_with_its_agent(stage: &Stage<'_>) -> Result<(), Misreading> {
    stage.pane.sandbox().holdfast().send_after_turn(&[NAME, stage.player.commands()[1]]);
    retry(|| stage.row()["agent"].is_null().then_some(()).ok_or(()))
        .map_err(|()| stage.misreading("expected no agent"))
}
