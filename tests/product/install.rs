//! The service under a service manager, its logs, and what a package installs beside it.

use std::fs;
use std::os::unix::net::UnixDatagram;

use holdfast_testkit::{Running, Sandbox, Signal, patience, run, wait_until};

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
    assert!(unit.contains(r#"odd \"home\" 100%%"#) && !unit.contains("KEY"), "{unit}");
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
