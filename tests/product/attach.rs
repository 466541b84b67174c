//! Attaching to a held session, and leaving it.

use holdfast_testkit::{
    Attached, Key, Pty, Sandbox, Signal, Terminal, Tmux, holdfast_binary, quoted, wait_for,
};

/// Turns on what a full-screen program would, and shows `ready`.
const SET_MODES: &str =
    r"printf '\e[?1049h\e[?1h\e=\e[?1002h\e[?1006h\e[?25l\e[?7l\e[3;20r\e[5;9H\e[1;35mready'";

#[test]
fn new_attaches_at_the_terminals_size_and_exits_as_the_program_does() {
    let sandbox = Sandbox::new();
    let terminal = Pty::open(&sandbox);
    let new = "new api -- bash -c 'stty size; read -r code; echo last words; exit $code'";
    let client = Attached::start(&terminal, new, "40 120");
    terminal.enter("7");
    client.exits(7, "[api exited with status 7]");
    terminal.wait_text("last words");
    sandbox.holdfast().wait_board("the row to leave", |board| board.sessions().is_empty());
}

#[test]
fn a_program_that_ends_at_once_still_shows_its_output_and_status() {
    let sandbox = Sandbox::new();
    let terminal = Pty::open(&sandbox);
    let holdfast = quoted(holdfast_binary());
    terminal.enter(&format!(
        "{holdfast} new api -- bash -c 'echo $((6 * 7)) done; exit 3'; echo exit=$?"
    ));
    let screen = terminal.wait_text("exit=3");
    assert!(
        screen.contains("42 done") && screen.contains("[api exited with status 3]"),
        "{screen}"
    );
}

#[test]
fn attach_is_refused_without_a_terminal_for_nobody_and_inside_the_same_session() {
    let sandbox = Sandbox::new();
    let shell = sandbox.holdfast().hold_shell("api");
    let piped = sandbox.holdfast().run(&["attach", "api"]).complains("terminal");
    assert!(!piped.status.success());

    let terminal = Pty::open(&sandbox);
    let status_of = |name: &str| {
        terminal.output_of(&format!("{} attach {name}; echo $?", quoted(holdfast_binary())))
    };
    assert_eq!(status_of("nobody"), "4");
    shell.attach(&terminal, "api>");
    assert_eq!(status_of("api"), "5");
    assert_eq!(status_of(&shell.id), "5");
}

#[test]
fn the_detach_key_works_in_every_encoding_and_never_reaches_the_program() {
    let sandbox = Sandbox::new();
    let session = sandbox.holdfast().hold_script("api", "stty raw -echo; echo ready; cat -v");
    let terminal = Pty::open(&sandbox);
    let encodings = ["\x1c", "\x1b[92;5u", "\x1b[92;5:1u", "\x1b[92;133u", "\x1b[27;5;92~"];
    for (number, key) in encodings.into_iter().enumerate() {
        let client = session.attach(&terminal, "ready");
        terminal.write(&format!("<{number}>{key}"));
        client.exits(0, "[detached from api]");
    }

    // Alt-\, Ctrl-], Ctrl-C and a lone Escape are the program's.
    session.attach(&terminal, "ready");
    terminal.write("\x1b[92;3u\x1b[27;5;93~\x03\x1b");
    terminal.wait_text("<0><1><2><3><4>^[[92;3u^[[27;5;93~^C^[");
}

#[test]
fn another_detach_key_can_be_set() {
    let sandbox = Sandbox::new();
    sandbox.configure("[terminal]\ndetach_key = \"ctrl-q\"");
    let session = sandbox.holdfast().hold_script("api", "stty raw -echo; echo ready; cat -v");
    let terminal = Pty::open(&sandbox);
    for key in ["\x11", "\x1b[113;5u"] {
        let client = session.attach(&terminal, "ready");
        terminal.write(&format!("\x1c{key}"));
        client.exits(0, "[detached from api]");
    }
    session.wait_output(r"^\^\");
}

#[test]
fn a_large_paste_arrives_whole() {
    let sandbox = Sandbox::new();
    let text: String = (0..50_000).map(|number| format!("{number}é ")).collect();
    let script =
        format!("stty raw -echo; echo ready; head -c {} >pasted; echo >>pasted", text.len());
    let terminal = Pty::open(&sandbox);
    sandbox.holdfast().hold_script("api", &script).attach(&terminal, "ready");
    terminal.write(&text);
    assert!(sandbox.wait_file("pasted") == text);
}

#[test]
fn clients_share_a_session_and_the_last_to_type_sets_its_size() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::new(&sandbox);
    let (large, small) = (tmux.session("large"), tmux.session("small"));
    small.resize(70, 20);
    let shell = sandbox.holdfast().hold_shell("api");
    let first = shell.attach(&large, "api>");
    shell.attach(&small, "api>");

    for (pane, size) in [(&large, "40 120"), (&small, "20 70"), (&large, "40 120")] {
        assert_eq!(pane.output_of("stty size"), size);
    }
    large.resize(100, 30);
    wait_for("the new size", || large.output_of("stty size"), |size| size == "30 100");
    small.enter("echo both see $((6 * 7))");
    large.wait_text("both see 42");
    first.detach();
    assert_eq!(small.output_of("echo $$"), shell.process.pid.to_string());
}

#[test]
fn attaching_restores_history_title_and_modes_and_every_way_out_resets_them() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let tmux = Tmux::new(&sandbox);
    let script = format!(r"seq 1001 1200; printf '\e]2;My title\a'; {SET_MODES}");
    let (direct, pane) = (tmux.session("direct"), tmux.session("held"));
    direct.enter(&format!("clear; {script}; sleep infinity"));
    let plain = pane.modes();

    let client = Attached::start(
        &pane,
        &format!("new api -- bash -c {}", quoted(script + "; sleep infinity")),
        "ready",
    );
    client.detach();
    assert_eq!(pane.modes(), plain);
    let session = holdfast.held("api");

    let pane = tmux.session("fresh");
    let client = session.attach(&pane, "ready");
    wait_for(
        "the same look as without Holdfast",
        || pane.appearance(),
        |look| *look == direct.appearance(),
    );
    assert_eq!(pane.format("#{pane_title}"), "My title");
    client.process.signal(Signal::TERM);
    client.process.wait_ended();
    wait_for("plain modes after SIGTERM", || pane.modes(), |modes| *modes == plain);
    let numbers: Vec<_> = (1001..=1200).map(|number| number.to_string()).collect();
    assert!(pane.history().contains(&numbers.join("\n")), "{}", pane.history());

    let client = session.attach(&pane, "ready");
    holdfast.run(&["kill", "api"]).exits(0);
    client.process.wait_ended();
    wait_for("plain modes after the end", || pane.modes(), |modes| *modes == plain);
    assert_eq!(pane.output_of("stty -a | grep -c -e -opost -e -isig"), "0");
}

#[test]
fn paste_focus_and_keyboard_modes_reach_each_new_terminal() {
    let sandbox = Sandbox::new();
    let script = r"printf '\e[?2004h\e[?1004h\e[>5u'; stty raw -echo; echo ready; cat -v";
    let session = sandbox.holdfast().hold_script("api", script);
    session.wait_output("ready");
    let terminal = Pty::open(&sandbox);
    let client = session.attach(&terminal, "ready");
    let received = || terminal.received();
    wait_for("focus and keyboard modes", received, |bytes| {
        bytes.contains("\x1b[?1004h")
            && ["\x1b[>5u", "\x1b[=5;1u", "\x1b[=5u"].iter().any(|set| bytes.contains(set))
    });
    terminal.paste("text");
    terminal.wait_text("^[[200~text^[[201~");

    let before = received().len();
    client.detach();
    let leaving = &received()[before..];
    assert!(leaving.contains("\x1b[?1004l") && leaving.contains("\x1b[<"), "{leaving:?}");
}

#[test]
fn the_board_attaches_to_a_held_session_and_comes_back_on_detach() {
    let sandbox = Sandbox::new();
    let shell = sandbox.holdfast().hold_shell("api");
    let terminal = Pty::open(&sandbox);
    let board = Attached::start(&terminal, "", "api").process;
    let help = terminal.wait_text("help");
    terminal.press(Key::Enter);
    wait_for("the board to give way", || terminal.screen(), |screen| screen.trim_end() == "api>");
    assert_eq!(terminal.output_of("echo $$"), shell.process.pid.to_string());

    terminal.press(Key::Ctrl('\\'));
    terminal.wait_text(help.trim_end().lines().last().unwrap().trim());
    terminal.press(Key::Char('q'));
    board.wait_ended();
    assert!(shell.process.is_alive());
}

#[test]
fn the_board_starts_a_held_session() {
    let sandbox = Sandbox::new();
    let terminal = Pty::open(&sandbox);
    Attached::start(&terminal, "", "help");
    terminal.press(Key::Char('n'));
    let session = sandbox.holdfast().held("project");
    wait_for("the board to give way", || terminal.screen(), |screen| !screen.contains("help"));
    assert_eq!(terminal.output_of("echo $$"), session.process.pid.to_string());
}
