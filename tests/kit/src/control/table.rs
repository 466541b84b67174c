//! Which route an agent has in each kind of terminal, and what works by it.

use serde_json::Value;

use super::{Place, Steered};
use crate::agent::Agent;
use crate::matrix::Player;
use crate::model::Turn;
use crate::sandbox::Sandbox;
use crate::terminal::quoted;
use crate::tools::{claude_binary, fetched};

const DRAFT: &str = "half a thought";

/// The control that it must come to have. An agent that Holdfast cannot find has none.
fn expected(player: Player, place: Place, is_old: bool) -> &'static str {
    match player.name() {
        // This cell turns the route off, since some of the old versions have it.
        _ if is_old && place == Place::Held => "keys",
        name if player.has_link() && !(is_old && name == "claude") => "native",
        _ if place == Place::Pty => "none",
        "qwen" => "native",
        _ => "keys",
    }
}

fn old_command(sandbox: &Sandbox, player: Player) -> String {
    let (new, old) = match player {
        Player::Claude => (claude_binary(), "@anthropic-ai/claude-code-linux-x64/claude"),
        Player::Other(Agent::Codex) => (Agent::Codex.program(), ".bin/codex"),
        Player::Other(agent) => (agent.program(), "opencode-linux-x64/bin/opencode"),
    };
    let old = fetched(&format!("old-agents/node_modules/{old}"));
    player.command(sandbox).replace(&quoted(new), &quoted(old))
}

/// Qwen Code has a link only if Holdfast has started it.
fn start_qwen(sandbox: &Sandbox, place: Place) -> Steered<'_> {
    let (player, terminal) = (Player::Other(Agent::Qwen), Place::Pty.open(sandbox));
    sandbox.install("holdfast", crate::holdfast_binary());
    sandbox.install("qwen", Agent::Qwen.program());
    let variables = Agent::Qwen.variables(sandbox);
    std::fs::write(sandbox.home().join(".bash_profile"), format!("export {variables}\n")).unwrap();
    let attach = if place == Place::Tmux { "tmux attach" } else { "holdfast attach api" };
    terminal.enter(&format!(
        "env {variables} holdfast start --agent qwen --name api --in {place} && {attach}"
    ));
    player.wait_ready(&*terminal);
    Steered { player, terminal, holdfast: sandbox.holdfast(), sandbox }
}

/// One row of the table. It panics if anything that the agent's control promises does not work.
pub fn row(player: Player, place: Place, is_old: bool) -> String {
    let (sandbox, control) = (player.sandbox(), expected(player, place, is_old));
    let sandbox = if is_old && place == Place::Held { sandbox.by_keys() } else { sandbox };
    if player.name() != "codex" || control == "keys" {
        sandbox.holdfast().run(&["integrate", player.name()]).exits(0);
    }
    let agent = match player.name() {
        "qwen" if place != Place::Pty => start_qwen(&sandbox, place),
        _ if is_old => Steered::launch(&sandbox, player, place, &old_command(&sandbox, player)),
        _ => Steered::launch(&sandbox, player, place, &player.command(&sandbox)),
    };
    if control == "none" {
        if player != Player::Claude {
            assert_eq!(agent.row(), Value::Null);
            return "not on the board".to_owned();
        }
        agent.wait_row("no control", |row| row["control"] == "none" && row["status"] == "idle");
        agent.try_run("send", &["Hello"]).exits(5);
        return "none    watched only".to_owned();
    }
    agent.wait_row(control, |row| row["control"] == control && row["status"] == "idle");
    format!("{control:<8}{}", what_works(&agent, control == "native").join(", "))
}

fn what_works(agent: &Steered, is_native: bool) -> Vec<&'static str> {
    let mut works = vec!["send", "queue"];
    agent.send("Say hello", &[], [Turn::say("Hello.")]);
    agent.sandbox.model().on("Say more", [Turn::say("More.")]);
    agent.run("send", &["Say more", "--queue"]);
    agent.wait_request("Say more");
    agent.wait_idle();

    agent.type_draft(DRAFT);
    if is_native {
        std::fs::write(agent.sandbox.project().join("notes.txt"), "Medlar").expect("a file");
        let heard = agent.send("Go past it, to @notes.txt.", &[], [Turn::say("Past.")]).body;
        // The others leave it to the model to read a file that is named.
        let attaches = ["claude", "opencode", "kilo", "qwen"].contains(&agent.player.name());
        assert_eq!(heard.to_string().contains("Medlar"), attaches);
        agent.wait_idle();
        agent.terminal.wait_text(DRAFT);
        works.push("past a draft");
    } else {
        agent.try_run("send", &["Go past it"]).exits(5);
    }
    agent.clear_draft(DRAFT);
    works.push(if agent.send_picture() { "picture" } else { "picture by name" });

    if agent.player.has("answer") {
        agent.send("Make a file", &[], [agent.player.guarded_command("touch made")]);
        let ask = agent.wait_ask("touch made");
        assert!(!is_native || ask["cut"] == false);
        agent.answer(&ask, &["yes", "--allow-cut"]);
        crate::wait::wait_until("the command", || agent.sandbox.project().join("made").exists());
        agent.wait_idle();
        works.push(if is_native { "whole ask" } else { "answer" });
    }
    agent.interrupt_a_turn();
    works.push("interrupt");
    works
}
