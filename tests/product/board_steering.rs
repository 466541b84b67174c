//! A day's steering from the terminal board alone.

use std::time::{Duration, Instant};

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Key, Pane, Terminal, Tmux, Turn, holdfast_binary, quoted, wait_for};

use crate::chat::{Chat, long_answer};

/// The board takes no answer to an ask that has only just appeared.
const READING_TIME: Duration = Duration::from_secs(1);

/// Presses a key, shows that it opened a sheet, and submits text there.
fn write(board: &Pane, key: char, heading: &str, words: &str) {
    board.press(Key::Char(key));
    board.wait_text(heading);
    board.paste(words);
    board.wait_text(&format!("> {words}"));
    board.press(Key::Enter);
    wait_for("the sheet to close", || board.screen(), |screen| !screen.contains(heading));
}

fn is_steered_from_the_board(player: Player) {
    let sandbox = player.sandbox();
    let chat = Chat::start(&sandbox, player);
    let board = Tmux::new(&sandbox).session("board");
    board.launch(&quoted(holdfast_binary()));
    board.wait_text("○ 1 idle");

    sandbox.model().on("Explain it", [Turn::say(&long_answer())]);
    write(&board, 'r', "Reply to api", "Explain it");
    board.wait_text("◆ 1 to review");
    // The conversation opens at the start of a reply that the agent has recorded by then.
    chat.wait_reply("Line 1 of the answer");
    board.press(Key::Char('t'));
    let numbers = |screen: &str| -> Vec<usize> {
        let number = |line: &str| line.strip_prefix(" Line ")?.split(' ').next()?.parse().ok();
        screen.lines().filter_map(number).collect()
    };
    let mut next = 1;
    while next <= 400 {
        // A screen that is half drawn has lines of two pages, or stops short of the footer.
        let is_next_page = |screen: &String| {
            let lines = numbers(screen);
            let above_footer = screen.lines().take_while(|line| !line.contains("Esc back")).last();
            screen.contains("Esc back")
                && (lines.contains(&400) || !numbers(above_footer.unwrap_or_default()).is_empty())
                && lines.contains(&next)
                && lines.windows(2).all(|pair| pair[0] + 1 == pair[1])
        };
        let page = wait_for(&format!("the page with line {next}"), || board.screen(), is_next_page);
        next = numbers(&page).last().unwrap() + 1;
        board.press(Key::Char(' '));
    }

    let gate = chat.begin_turn("Take a while");
    board.wait_text("● 1 working");
    for word in ["alpha", "bravo"] {
        sandbox.model().on(word, [Turn::say(&format!("Heard {word}."))]);
        write(&board, 'r', "Reply to api", word);
    }
    board.wait_text("2 queued");
    gate.open();
    board.press(Key::Char('G'));
    board.wait_text("Heard bravo.");
    assert_eq!(chat.requests()[2..], ["alpha", "bravo"]);

    let _never_opened = chat.begin_turn("Take for ever");
    chat.queue("charlie");
    board.press(Key::Char('i'));
    board.wait_text("interrupted api");
    board.press(Key::Char('u'));
    board.wait_text("held  api  charlie");
    board.press(Key::Char('r'));
    chat.wait_reply("Heard charlie.");
    board.wait_text("No prompts are queued");
    board.press(Key::Ctrl('c'));

    chat.prompt("Clean up", [player.guarded_command("touch marker.txt")]);
    chat.wait_ask("permission");
    board.wait_text("a answer");
    board.press(Key::Char('a'));
    board.wait_text("refuse and say why");
    write(&board, 'r', "Refuse, and instruct api", "Leave it alone");
    chat.wait_model_hears("Leave it alone");
    assert!(!sandbox.project().join("marker.txt").exists());

    chat.open_menu();
    board.wait_text("▲ 1 waiting");
    board.press(Key::Char('a'));
    board.wait_text("x cancel it");
    let mut pressed = Instant::now();
    let press_in_time = || {
        if pressed.elapsed() > READING_TIME {
            board.press(Key::Char('x'));
            pressed = Instant::now();
        }
        board.screen()
    };
    wait_for("the menu to close", press_in_time, |screen| !screen.contains("▲ 1 waiting"));
    wait_for("the sheet to close", || board.screen(), |screen| !screen.contains("Answer api"));

    write(&board, 'R', "Rename api", "login");
    board.press(Key::Char('X'));
    board.wait_text("End login");
    board.press(Key::Char('y'));
    board.wait_text("No agents are running");
}

#[test]
fn claude_code_is_steered_from_the_terminal_board() {
    is_steered_from_the_board(Player::Claude);
}

#[test]
fn codex_is_steered_from_the_terminal_board() {
    is_steered_from_the_board(Player::Other(Agent::Codex));
}
