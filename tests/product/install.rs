//! The service under a service manager, its logs, and what a package installs beside it.

use std::fs;
use std::os::unix::net::UnixDatagram;

use holdfast_testkit::{
    Running, Sandbox, Signal, patience, run, system_program, wait_until, write_script,
};

#[test]
fn the_installed_unit_passes_systemds_own_check_and_uninstall_removes_it() {
    let sandbox = Sandbox::builder().holdfast_home("odd \"home\" 100%").build();
    let holdfast = sandbox.holdfast();
    let installed = holdfast.run(&["service", "install", "--json"]).exits(0);
    let report = installed.complains("systemctl --user").complains("the system empties").json();
    let file = sandbox.home().join(".config/systemd/user/holdfast.service");
    assert_eq!(
        (report["file"].as_str(), report["enabled"].as_bool()),
        (file.to_str(), Some(false))
    );

    let unit = fs::read_to_string(&file).unwrap();
    for line in ["Type=notify", "WatchdogSec=30s", "KillMode=process"] {
        assert!(unit.lines().any(|has| has == line), "{unit}");
    }
    assert!(
        unit.contains(r#"odd \"home\" 100%%"#)
            && !unit.contains("KEY=")
            && !unit.contains("sk-ant"),
        "{unit}"
    );
    let verified = run(sandbox.command("systemd-analyze").args(["--user", "verify"]).arg(&file));
    assert_eq!(verified.exits(0).stderr, "");

    // With no manager to ask, commands start the service themselves.
    holdfast.start();
    let mut other = holdfast.command(&["service", "install"]);
    run(other.env("HOLDFAST_HOME", sandbox.root().join("other")))
        .exits(1)
        .complains("remove it first");
    holdfast.run(&["service", "uninstall"]).exits(0);
    assert!(!file.exists());
    assert!(holdfast.run(&["service", "uninstall"]).exits(0).stdout.contains("not installed"));
}

#[test]
fn the_launchd_agent_leaves_its_children_alive_and_quotes_paths() {
    let sandbox = Sandbox::builder().holdfast_home("a<b>&c--d").build();
    let agent =
        sandbox.holdfast().run(&["service", "install", "--print", "launchd"]).exits(0).stdout;
    assert!(agent.contains("<key>AbandonProcessGroup</key><true/>"), "{agent}");
    assert!(agent.contains("a&lt;b&gt;&amp;c--d</string>"), "{agent}");
    assert!(agent.contains("c- -d"), "a comment cannot hold two hyphens: {agent}");
}

#[test]
fn the_supervisor_alone_reports_ready_and_feeds_the_watchdog() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let path = sandbox.root().join("notify");
    let socket = UnixDatagram::bind(&path).unwrap();
    socket.set_read_timeout(Some(patience())).unwrap();
    let mut command = sandbox.command("sh");
    command.args(["-c", "WATCHDOG_PID=$$ exec \"$0\" service run"]);
    command.arg(holdfast_testkit::holdfast_binary());
    let _running =
        Running::start(command.env("NOTIFY_SOCKET", &path).env("WATCHDOG_USEC", "300000"));
    let next = || {
        let mut message = [0; 64];
        let length = socket.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length]).trim().to_owned()
    };
    assert_eq!(next(), "READY=1");
    assert_eq!(holdfast.status()["running"], true);
    assert_eq!([next(), next(), next()], ["WATCHDOG=1"; 3]);
    for role in holdfast.start().iter().filter(|role| role.name != "supervisor") {
        let variables = fs::read(format!("/proc/{}/environ", role.process.pid)).unwrap();
        assert!(!String::from_utf8_lossy(&variables).contains("NOTIFY_SOCKET"), "{role:?}");
    }
}

#[test]
fn logs_are_merged_in_order_and_followed_across_a_rotation() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    assert_eq!(holdfast.run(&["service", "logs"]).exits(0).stdout, "");
    holdfast.run(&["service", "logs", "nobody"]).exits(2).complains("watcher");
    holdfast.start();
    let all = holdfast.run(&["service", "logs"]).exits(0).stdout;
    assert!(all.lines().map(|line| &line[..24]).is_sorted(), "{all}");
    assert!(all.contains("supervisor 0.") && all.contains("watcher 0."), "{all}");
    assert_eq!(holdfast.run(&["service", "logs", "-n", "2"]).stdout.lines().count(), 2);

    let following = holdfast.spawn(&["service", "logs", "store", "--follow"]);
    wait_until("the first line", || following.stdout().contains("starts as pid"));
    let log = sandbox.state().join("logs/store.log");
    fs::rename(&log, log.with_extension("log.1")).unwrap();
    holdfast.role("store").process.signal(Signal::KILL);
    wait_until("the next", || following.stdout().matches("starts as pid").count() == 2);
    assert!(!following.stdout().contains("watcher 0."));
}

#[test]
fn there_is_a_man_page_for_each_command_and_bash_completes_them() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    holdfast.run(&["manual", "man"]).exits(0);
    let page =
        fs::read_to_string(sandbox.project().join("man/holdfast-service-restart.1")).unwrap();
    assert!(page.contains("holdfast service restart"), "{page}");

    let script = holdfast.run(&["completions", "bash"]).exits(0).stdout;
    fs::write(sandbox.project().join("complete"), script).unwrap();
    let ask = ". ./complete; COMP_WORDS=(holdfast service unin); COMP_CWORD=2; \
               _holdfast holdfast unin service; echo $COMPREPLY";
    assert_eq!(run(sandbox.command("bash").args(["-c", ask])).stdout, "uninstall\n");
}

#[test]
fn a_unit_has_the_variables_that_route_calls_and_only_the_names_of_secrets() {
    let routes = [
        ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9/anthropic"),
        ("CLAUDE_CODE_USE_BEDROCK", "1"),
        ("AWS_PROFILE", "work"),
        ("VERTEX_REGION_CLAUDE_3_5_HAIKU", "us-east5"),
        ("http_proxy", "http://127.0.0.1:9"),
    ];
    let secrets = [
        ("ALL_PROXY", "me:s3cret@127.0.0.1:9"),
        ("ANTHROPIC_API_KEY", "s3cret"),
        ("ANTHROPIC_AUTH_TOKEN", "s3cret"),
        ("ANTHROPIC_BEDROCK_BASE_URL", "http://127.0.0.1:9/?key=s3cret"),
        ("ANTHROPIC_VERTEX_BASE_URL", "http://127.0.0.1:9/s3cret0123456789abcdef/v1"),
        ("AWS_SECRET_ACCESS_KEY", "s3cret"),
        ("HTTPS_PROXY", "http://me:s3cret@127.0.0.1:9"),
    ];
    let sandbox = Sandbox::new();
    for (manager, joint) in [("systemd", "="), ("launchd", "</key><string>")] {
        let mut print = sandbox.holdfast().command(&["service", "install", "--print", manager]);
        let unit = run(print.envs(routes).envs(secrets).env("GH_TOKEN", "s3cret")).exits(0).stdout;
        let withheld = secrets.map(|(name, _)| name).join(" ");
        for (name, value) in routes.into_iter().chain([("HOLDFAST_WITHHELD", withheld.as_str())]) {
            assert!(unit.contains(&format!("{name}{joint}{value}")), "{name} in {unit}");
        }
        assert!(!unit.contains("s3cret"), "{unit}");
    }
    sandbox.holdfast().run(&["service", "install"]).exits(0).complains("lacks ANTHROPIC_API_KEY");
}

#[test]
fn after_uninstall_systemd_still_finds_a_unit_that_spares_the_shells() {
    let sandbox = Sandbox::new();
    // What systemd makes of the unit by its name, as it would in a reload.
    let loaded = || {
        let mut verify = sandbox.command("systemd-analyze");
        verify.args(["--user", "verify", "holdfast.service"]).env("SYSTEMD_LOG_LEVEL", "debug");
        run(&mut verify).exits(0).stdout
    };
    for command in ["install", "uninstall", "install"] {
        sandbox.holdfast().run(&["service", command]).exits(0);
        let unit = loaded();
        assert!(unit.contains("KillMode: process"), "after {command}: {unit}");
        assert_eq!(
            unit.contains("holdfast service run"),
            command == "install",
            "after {command}: {unit}"
        );
    }
}

/// As launchd does, it stays loaded for a while after `bootout`, and refuses a second `bootstrap`.
const LAUNCHCTL: &str = r#"#!/bin/sh
cd ~/project
[ "$1" = print ] || echo "$1" >>calls
case $1 in
print) [ -e leaving ] && rm leaving loaded && exit 0; [ -e loaded ] ;;
bootout) touch leaving ;;
bootstrap) [ ! -e loaded ] && cp "$3" loaded && { setsid "$PROGRAM" service run >/dev/null 2>&1 & } ;;
esac
"#;

#[test]
fn launchd_forgets_the_agent_on_a_second_install_and_on_uninstall_and_shells_live_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = std::env::join_paths([folder.path(), &system_program("sh").with_file_name("")]);
    let sandbox = Sandbox::builder()
        .env("PATH", path.unwrap())
        .env("PROGRAM", holdfast_testkit::holdfast_binary())
        .env("HOLDFAST_SERVICE_MANAGER", "launchd")
        .build();
    let (holdfast, launchctl) = (sandbox.holdfast(), folder.path().join("launchctl"));
    write_script(&launchctl, LAUNCHCTL);
    holdfast.run(&["service", "install"]).exits(0);
    let shell = holdfast.hold_script("shell", "echo pid $$.; exec sleep 600");
    let before = shell.wait_output("pid");

    run(holdfast.command(&["service", "install"]).env("AWS_PROFILE", "work")).exits(0);
    assert!(sandbox.wait_file("loaded").contains("AWS_PROFILE"));
    holdfast.run(&["service", "uninstall"]).exits(0);
    assert_eq!(
        sandbox.wait_file("calls"),
        "enable\nbootstrap\nenable\nbootout\nbootstrap\nbootout"
    );
    assert!(!sandbox.project().join("loaded").exists());
    assert_eq!(holdfast.status()["running"], true);
    assert_eq!(shell.wait_output("pid"), before);
    assert!(
        sandbox.processes().iter().any(|process| process.command_line().starts_with("sleep 600"))
    );
}

#[test]
fn launchd_gets_the_agent_in_its_background_domain_where_there_is_no_desktop_login() {
    let sandbox = Sandbox::builder()
        .env("PROGRAM", holdfast_testkit::holdfast_binary())
        .env("HOLDFAST_SERVICE_MANAGER", "launchd")
        .build();
    let without_desktop =
        "case $2 in gui/*) exit 125 ;; user/*/*) ;; *) [ $1 = print ] && exit ;; esac";
    let script = LAUNCHCTL.replace("cd ~/project", &format!("cd ~/project; {without_desktop}"));
    write_script(&sandbox.root().join("bin/launchctl"), &script);
    sandbox.holdfast().run(&["service", "install"]).exits(0);
    assert!(sandbox.wait_file("loaded").contains("<string>Background</string>"));
    sandbox.holdfast().run(&["service", "uninstall"]).exits(0);
    assert_eq!(sandbox.wait_file("calls"), "enable\nbootstrap\nbootout");
}
