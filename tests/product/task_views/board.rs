//! Three tasks from start to end, from the terminal board alone, with real Claude Code and Codex.

use holdfast_testkit::{
    Agent, GitHub, Key, Pane, Sandbox, Terminal, Tmux, Turn, claude_binary, holdfast_binary, json,
    quoted,
};

use crate::support::{brief, has_replied};
use crate::toy::{self, wait_row};

/// Tasks are held, so that their agents get the board's whole environment.
const SETTINGS: &str = "[start]\nin = 'held'\n[land]\ncheck = '! grep \"<<<\" app.txt'\n";
const RESOLVE: &str = "git commit -qam 'Say two'; git rebase main; git checkout main app.txt; \
    sed -i '2s/.*/one and two/' app.txt; git add app.txt; GIT_EDITOR=true git rebase --continue";

/// Types these keys, and waits for the screen to show `text`.
#[track_caller]
fn type_in(board: &Pane, keys: &str, text: &str) {
    Tmux::new(board.sandbox()).run(&["send-keys", "-t", board.id(), "-l", keys]);
    board.wait_text(text);
}

/// Leaves only this task in the list.
#[track_caller]
fn select(board: &Pane, name: &str) {
    type_in(board, &format!("/\x15{name}\t"), &format!("/{name}   Esc clear"));
}

fn script_the_model(sandbox: &Sandbox) {
    let edit = |edit: &str| Turn::bash(&format!("sed -i '{edit}' app.txt"), "Edit it");
    let (model, reset) = (sandbox.model(), jiff::Timestamp::now().as_second() + 3600);
    model.on("Fix alpha", [edit("2s/.*/one/"), Turn::say("Edited.")]);
    model.on("Fix bravo", [edit("2s/.*/two/"), Turn::say("Edited.")]);
    model.on("Fix quick", [edit("19s/.*/three/"), Turn::usage_limit(reset.cast_unsigned())]);
    model
        .on("conflicts with its base", [Turn::bash(RESOLVE, "Resolve it"), Turn::say("Resolved.")]);
    model.on("Wrap it up", [Turn::say("Codex has wrapped it up.")]);
}

fn open_board(sandbox: &Sandbox) -> Pane<'_> {
    sandbox.install("claude", claude_binary());
    sandbox.install("codex", Agent::Codex.program());
    let allowing = json!({"permissions": {"defaultMode": "default", "allow": ["Bash"]}});
    sandbox.shell(sandbox.home(), &format!("echo '{allowing}' >.claude/settings.json"));
    let board = Tmux::new(sandbox).session("board");
    board.resize(80, 24);
    // Claude Code knows usage limits only with a subscription.
    board.launch(&format!(
        "env -u ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN=dummy GH_ENTERPRISE_TOKEN=dummy-token {} {}",
        Agent::Codex.variables(sandbox),
        quoted(holdfast_binary())
    ));
    board.wait_text("s start an agent");
    board
}

#[test]
fn one_task_lands_one_is_resolved_and_lands_and_one_is_handed_over_and_becomes_a_pull_request() {
    let sandbox = Agent::Codex.sandbox();
    toy::commit_first(&sandbox);
    let github = GitHub::start(&sandbox, SETTINGS, json!([]));
    let url = format!("http://{}/acme/api", github.host);
    let remote = format!(
        "git clone -q --bare . ~/api.git; git remote add origin {url}; git config url.$HOME/api.git.insteadOf {url}"
    );
    sandbox.shell(sandbox.project(), &remote);
    script_the_model(&sandbox);
    let board = open_board(&sandbox);

    type_in(&board, "s\x14Fix alpha\t\tclaude\r", "started fix-alpha");
    board.wait_text("+1 −1");
    type_in(&board, "sFix bravo\t\tclaude\r", "started fix-bravo");
    type_in(&board, "sFix quick\t\tclaude\r", "started fix-quick");
    for name in ["fix-alpha", "fix-bravo"] {
        wait_row(&sandbox, name, "its edit", |row| has_replied(row, "Edited."));
    }

    select(&board, "fix-alpha");
    type_in(&board, "D", "+one");
    board.wait_text("L land");
    type_in(&board, "LSay one\r", "y land it");
    type_in(&board, "y", "landed fix-alpha on main");

    select(&board, "fix-bravo");
    board.wait_text("Conflicts with main in app.txt");
    board.wait_text("B update");
    type_in(&board, "By", "y ask the agent");
    type_in(&board, "y", "asked fix-bravo to resolve");
    wait_row(&sandbox, "fix-bravo", "no conflict", |row| {
        has_replied(row, "Resolved.") && row["git"]["state"] == "clean"
    });
    type_in(&board, "L\ry", "landed fix-bravo on main");

    select(&board, "fix-quick");
    board.wait_text("Usage limit, until");
    wait_row(&sandbox, "fix-quick", "its rest", |row| row["status"] == "idle");
    board.wait_text("A hand over");
    type_in(&board, "AWrap it up", "This ends claude, and starts codex");
    board.press(Key::Enter);
    board.wait_text("codex has taken over fix-quick");
    wait_row(&sandbox, "fix-quick", "Codex", |row| has_replied(row, "Codex has wrapped it up."));
    type_in(&board, "L\t\tSay three\r", "y push it");
    type_in(&board, "y", "pushed fix-quick");

    let row =
        wait_row(&sandbox, "fix-quick", "its record", |row| brief(&row["prs"]) == "101 active");
    assert_eq!(row["agent"]["kind"], "codex");
    assert_eq!(github.proposals()[0]["title"], "Say three");
    let facts = "git log --format=%s; sed -n 2p app.txt; git -C ~/api.git show fix-quick:app.txt | sed -n 19p";
    assert_eq!(
        sandbox.shell(sandbox.project(), facts),
        "Say two\nSay one\nFirst\none and two\nthree"
    );
    type_in(&board, "ofix-alpha", "landed · project");
}
