//! The live board, in a real terminal.

use holdfast_testkit::{
    Key, Pty, Sandbox, StandIn, Terminal, Tmux, holdfast_binary, quoted, wait_for,
};

use crate::support::agent_in;

#[test]
fn a_waiting_row_appears_and_enter_jumps_to_its_pane() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::new(&sandbox);
    let (board, pane) = (tmux.session("board"), tmux.session("api"));
    tmux.attach(&board);
    board.launch(&quoted(holdfast_binary()));

    let agent = StandIn::start(&pane);
    agent.prompt("Create the marker file");
    agent.ask_permission("touch marker.txt");
    board.wait_text("touch marker.txt");
    board.press(Key::Enter);
    tmux.wait_viewed(&pane);
}

#[test]
fn the_board_says_how_to_begin_outlives_the_publisher_and_gives_the_terminal_back() {
    let sandbox = Sandbox::new();
    let terminal = Pty::open(&sandbox);
    let board = terminal.launch(&quoted(holdfast_binary()));
    wait_for(
        "a hint to start an agent",
        || terminal.screen(),
        |screen| screen.to_lowercase().contains("claude"),
    );

    sandbox.holdfast().kill_and_recover("publisher");
    agent_in(&sandbox, "after-the-crash");
    terminal.wait_text("after-the-crash");

    terminal.press(Key::Char('q'));
    board.wait_ended();
    terminal.enter("echo exit=$? raw=$(stty -a | grep -c -- -opost)");
    assert!(!terminal.wait_text("exit=0 raw=0").contains("after-the-crash"));
}
