//! Starting, reading and ending held sessions.

use std::fs;

use holdfast_testkit::{
    Attached, Claude, Pty, Sandbox, Signal, Terminal, Turn, await_cue, claude_binary,
    holdfast_binary, json, quoted, run, wait_for,
};

use crate::support::mentions;

#[test]
fn a_new_session_is_on_the_board_and_in_escrow_when_new_returns_and_in_neither_after_kill() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold("api", &["sleep", "infinity"]);
    let board = holdfast.board();
    let row = board.named("api").unwrap();
    assert_eq!(row["id"], session.id);
    assert_eq!(
        row["pane"],
        json!({ "kind": "held", "id": session.escrow_id, "pid": session.process.pid })
    );
    assert_eq!((&row["agent"], &row["cwd"]), (&json!(null), &json!(sandbox.project())));
    assert_eq!(holdfast.escrowed()[0]["id"], session.escrow_id);

    holdfast.run(&["kill", &session.id]).exits(0);
    assert!(!session.process.is_alive());
    assert_eq!(holdfast.board().named("api"), None);
    wait_for("an empty escrow", || holdfast.escrowed().len(), |count| *count == 0);
    holdfast.hold("api", &["sleep", "infinity"]);
}

#[test]
fn with_no_name_or_command_new_picks_a_free_name_and_runs_the_callers_shell() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let rows = [(); 2].map(|()| holdfast.json(&["new", "-d"]));
    assert_ne!(rows[0]["name"], rows[1]["name"]);
    let shell = holdfast.held(rows[1]["name"].as_str().unwrap()).process;
    wait_for("bash", || shell.command_line(), |line| line.contains("bash"));
}

#[test]
fn bad_input_is_refused_with_its_cause_and_starts_nothing() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold("api", &["sleep", "infinity"]);
    fs::write(sandbox.project().join("notes"), "no program").unwrap();

    holdfast.run(&["new", "-d", "api"]).exits(1).complains("api");
    holdfast
        .run(&["new", "-d", "x", "--", "no-such-program"])
        .exits(1)
        .complains("no-such-program");
    holdfast.run(&["new", "-d", "x", "--", "./notes"]).exits(1).complains("notes");
    for name in ["", "two\nlines", "\x1b[31mred"] {
        holdfast.run(&["new", "-d", name]).exits(2).complains("name");
    }
    let in_a_deleted_folder = "mkdir gone; cd gone; rmdir ../gone; exec \"$0\" new -d x";
    run(sandbox.command("bash").args(["-c", in_a_deleted_folder]).arg(holdfast_binary()))
        .exits(1)
        .complains("folder");
    for command in ["kill", "capture"] {
        holdfast.run(&[command, "nobody"]).exits(4).complains("nobody");
    }

    assert_eq!((holdfast.board().sessions().len(), holdfast.escrowed().len()), (1, 1));
    assert!(session.process.is_alive());
    holdfast.kill_and_recover("terminal");
    assert_eq!(holdfast.snapshots()[0]["sessions"], json!([session.named()]));
}

#[test]
fn of_racing_commands_one_gets_a_name() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let racers = [(); 5].map(|()| holdfast.spawn(&["new", "-d", "api", "--", "sleep", "infinity"]));
    let mut codes = racers.map(|racer| racer.finish().status.code());
    codes.sort();
    assert_eq!(codes, [0, 1, 1, 1, 1].map(Some));
    assert_eq!(holdfast.escrowed().len(), 1);
}

#[test]
fn a_session_has_the_callers_folder_environment_and_limits_and_nothing_of_the_services() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let from_bash = |script: &str| {
        run(sandbox.command("bash").args(["-c", script]).arg(holdfast_binary())).exits(0)
    };
    from_bash(
        "trap '' INT; ulimit -Sn 100; exec 7</dev/null; \
         STARTER=service env --block-signal=WINCH,USR1 \"$0\" new -d first -- sleep infinity",
    );
    from_bash(
        "mkdir 'é d'; cd 'é d'; ulimit -Sn 77; umask 027; CALLER=$'a b\\xff' \"$0\" new -d second -- bash -c \
         'echo \"${CALLER@Q} ${STARTER-unset} $(umask) $(ulimit -Sn)\" >../seen; exec sleep infinity'",
    );
    assert_eq!(sandbox.wait_file("seen"), r"$'a b\377' unset 0027 77");

    let process = holdfast.held("second").process;
    assert_eq!(process.folder(), Some(sandbox.project().join("é d")));
    let open = || json!(process.descriptors().keys().collect::<Vec<_>>());
    wait_for("only the terminal to be open", open, |open| *open == json!([0, 1, 2]));
    let status = fs::read_to_string(format!("/proc/{}/status", process.pid)).unwrap();
    for field in ["SigBlk:\t", "SigIgn:\t"] {
        let mask = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        // Signals from 32 up belong to the C library.
        assert_eq!(u64::from_str_radix(mask, 16).unwrap() & 0x7fff_ffff, 0, "{field}{mask}");
    }
    for role in ["holder", "terminal", "supervisor"] {
        assert!(holdfast.role(role).process.open_files_limits()[0] > 100, "the {role}'s limit");
    }
}

#[test]
fn capture_gives_the_rendered_text_with_its_scrollback() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let script = r"seq 100; printf 'wrong\r\e[1;31mright\e[m 日本\n'";
    let text = holdfast.hold_script("api", script).wait_output("right");
    let numbers: String = (1..=100).map(|number| format!("{number}\n")).collect();
    assert_eq!(text, format!("{numbers}right 日本\n"));
    assert_eq!(holdfast.run(&["capture", "api", "--lines", "2"]).stdout, "100\nright 日本\n");
    assert!(mentions(&holdfast.json(&["capture", "api"])["text"], "right 日本"));
}

#[test]
fn kill_hangs_up_first_and_ends_what_outstays_that() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let never = await_cue("never");
    let polite = format!("trap 'sleep 0.1; echo saved >farewell; exit' HUP; echo ready; {never}");
    let stubborn = format!("trap '' HUP TERM; echo ready; {never}");
    for (name, script) in [("polite", polite), ("stubborn", stubborn)] {
        let session = holdfast.hold_script(name, &script);
        session.wait_output("ready");
        holdfast.run(&["kill", name]).exits(0);
        assert!(!session.process.is_alive(), "{name}");
    }
    assert_eq!(sandbox.wait_file("farewell"), "saved");
}

#[test]
fn sessions_outlive_stop_restart_and_sigterm_but_not_stop_all() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let session =
        holdfast.hold_script("api", &format!("{}; seq 50000; echo >done", await_cue("go")));
    let holder = holdfast.role("holder").process;

    holdfast.run(&["service", "stop"]).exits(0);
    assert_eq!(holdfast.processes(), [holder]);
    sandbox.cue("go");
    sandbox.wait_file("done");
    holdfast.start();
    session.wait_output("50000");
    assert_eq!(holdfast.snapshots()[0]["clean"], true);

    let supervisor = holdfast.role("supervisor").process;
    supervisor.signal(Signal::TERM);
    supervisor.wait_ended();
    assert_eq!(holdfast.processes(), [holder]);
    holdfast.start();
    holdfast.run(&["service", "restart"]).exits(0);
    holdfast.wait_escrowed(&session.escrow_id, "attached");
    assert_eq!(holdfast.held("api").process, session.process);

    holdfast.run(&["service", "stop", "--all"]).exits(0);
    assert_eq!(holdfast.processes(), []);
    session.process.wait_ended();
}

#[test]
fn stop_all_ends_a_holder_that_an_earlier_stop_left() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold_script("api", "");
    let stop = |args: &[&str]| holdfast.run(&[&["service", "stop"], args].concat()).exits(0).stdout;
    assert!(stop(&[]).starts_with("Stopped the service.\n"));
    assert!(!stop(&[]).contains("Stopped the service"));
    assert!(stop(&["--all"]).starts_with("Stopped the service, and ended any held sessions.\n"));
    assert_eq!(holdfast.processes(), []);
    session.process.wait_ended();
}

#[test]
fn held_sessions_work_in_a_home_too_long_for_a_socket_address() {
    let sandbox = Sandbox::builder().holdfast_home(["a long folder name, é"; 20].join("/")).build();
    let shell = sandbox.holdfast().hold_shell("api");
    let terminal = Pty::open(&sandbox);
    shell.attach(&terminal, "api>");
    sandbox.holdfast().kill_and_recover("terminal");
    assert_eq!(terminal.output_of("echo $$"), shell.process.pid.to_string());
}

#[test]
fn claude_code_in_a_held_session_is_watched_as_in_tmux() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let terminal = Pty::open(&sandbox);
    let new = format!("new api -- {}", quoted(claude_binary()));
    let client = Attached::start(&terminal, &new, "? for shortcuts");
    let session = holdfast.held("api");
    let claude = Claude::shown_in(&terminal, session.process);
    let turns = [Turn::bash("touch marker.txt", "Make the marker"), Turn::say("Done.")];
    let conversation = claude.prompt("Create the marker file", turns);
    client.detach();

    let row = holdfast.wait_row(claude.process, "the ask with its options", |row| {
        mentions(&row["ask"]["text"], "touch marker.txt")
            && row["ask"]["options"][0]["label"] == "Yes"
    });
    assert_eq!((&row["id"], &row["status"]), (&json!(session.id), &json!("waiting")));
    assert_eq!(row["identity"]["conversation"], conversation);
    assert_eq!(holdfast.board().sessions().len(), 1, "the agent and its session are one row");

    holdfast.kill_and_recover("terminal");
    session.attach(&terminal, "1. Yes");
    claude.choose("1. Yes");
    assert_eq!(holdfast.wait_status(claude.process, "idle")["id"], session.id);
    assert!(sandbox.project().join("marker.txt").exists());
}
