//! Keeping the service out of a logout's reach, against stand-ins for systemd's commands.
//! `tests/systemd` plays the same with the real ones.

use std::fs;
use std::path::PathBuf;

use holdfast_testkit::{Sandbox, holdfast_binary, run, write_script};

const LOGINCTL: &str = r#"
case $* in
show-user*) [ -e lingers ] && echo Linger=yes || echo Linger=no ;;
*enable-linger*) [ ! -e refuses ] || { echo 'Access denied' >&2; exit 1; }; touch lingers ;;
esac"#;
/// Its unit has been started too often, until that is reset.
const SYSTEMCTL: &str = r#"
case $2 in
reset-failed) touch may-start ;;
start) rm may-start && { STARTED_BY=unit setsid "$PROGRAM" service run >/dev/null 2>&1 & } ;;
esac"#;
/// As before systemd 253, it knows no such policy for a scope.
const SYSTEMD_RUN: &str = r#"
case $* in *OOMPolicy*) exit 1 ;; esac
[ ! -e refuses ] || exit 1
while [ "${1#--}" != "$1" ]; do shift; done
STARTED_BY=scope exec "$@""#;

/// A sandbox with a user manager, in which each of `cues` is so.
fn with_systemd(cues: &[&str]) -> Sandbox {
    let sandbox = Sandbox::builder().env("PROGRAM", holdfast_binary()).build();
    for (name, script) in [
        ("loginctl", LOGINCTL),
        ("systemctl", SYSTEMCTL),
        ("systemd-run", SYSTEMD_RUN),
        ("busctl", "exit 1"),
    ] {
        let script = format!("#!/bin/sh\ncd ~/project\n{script}\n");
        write_script(&sandbox.root().join("bin").join(name), &script);
    }
    fs::create_dir_all(sandbox.root().join("run/systemd/private")).unwrap();
    cues.iter().for_each(|cue| sandbox.cue(cue));
    sandbox
}

fn started_by(sandbox: &Sandbox) -> Option<String> {
    let holder = sandbox.holdfast().role("holder").process.pid;
    let variables = fs::read_to_string(format!("/proc/{holder}/environ")).unwrap();
    variables.split('\0').find_map(|it| Some(it.strip_prefix("STARTED_BY=")?.to_owned()))
}

fn unit_file(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join(".config/systemd/user/holdfast.service")
}

#[test]
fn install_turns_lingering_on_once_and_hands_the_service_to_a_unit_that_was_started_too_often() {
    let sandbox = with_systemd(&[]);
    let holdfast = sandbox.holdfast();
    holdfast.start();
    assert_eq!(started_by(&sandbox), None);
    holdfast.run(&["service", "install"]).exits(0).complains("turned lingering on");
    assert!(sandbox.project().join("lingers").exists());
    assert_eq!(started_by(&sandbox).as_deref(), Some("unit"));
    assert!(!holdfast.run(&["service", "install"]).exits(0).stderr.contains("turned lingering"));
}

#[test]
fn nothing_is_installed_for_a_user_who_cannot_linger() {
    let sandbox = with_systemd(&["refuses"]);
    let holdfast = sandbox.holdfast();
    holdfast.start();
    let holder = holdfast.role("holder").process.pid;
    let refused = holdfast.run(&["service", "install"]).exits(1);
    refused.complains("sudo loginctl enable-linger dev").complains("Access denied");
    assert!(!unit_file(&sandbox).exists());
    assert_eq!(holdfast.role("holder").process.pid, holder);
}

#[test]
fn with_no_unit_the_service_of_a_user_who_lingers_leaves_the_login_if_the_manager_takes_it() {
    for (cues, starter) in [(&["lingers"][..], Some("scope")), (&["lingers", "refuses"], None)] {
        let sandbox = with_systemd(cues);
        sandbox.holdfast().start();
        assert_eq!(started_by(&sandbox).as_deref(), starter);
    }
}

#[test]
fn restart_and_doctor_say_when_the_unit_starts_another_program() {
    for manager in ["systemd", "launchd"] {
        let sandbox = Sandbox::builder().env("HOLDFAST_SERVICE_MANAGER", manager).build();
        let (holdfast, other) = (sandbox.holdfast(), sandbox.root().join("100% <&>"));
        run(sandbox.command("cp").arg(holdfast_binary()).arg(&other)).exits(0);
        run(sandbox.command(&other).args(["service", "install"])).exits(0);
        run(sandbox.command(&other).args(["service", "restart"])).exits(0);

        let complaint = format!("starts {}, and not this program", other.display());
        holdfast.run(&["service", "restart"]).exits(1).complains(&complaint);
        assert!(holdfast.run(&["doctor"]).stdout.contains(&complaint));
        holdfast.run(&["service", "install"]).exits(0);
        holdfast.run(&["service", "restart"]).exits(0);
    }
}
