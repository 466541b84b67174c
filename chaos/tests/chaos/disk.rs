//! A state folder that is full, read-only, damaged or tidied while the service runs.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use holdfast_chaos::faults::kill_together;
use holdfast_chaos::invariants::{assert_numbered, assert_same_session, print_numbered};
use holdfast_chaos::{App, Load, new_id};
use holdfast_testkit::{Holdfast, Sandbox, Signal, await_cue, holdfast_binary, run, wait_until};

/// A small file system in place of the state folder.
struct SmallDisk<'a>(&'a Sandbox);

impl<'a> SmallDisk<'a> {
    fn mount(sandbox: &'a Sandbox) -> Self {
        fs::create_dir_all(sandbox.state()).unwrap();
        let options = ["-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs"];
        let mounted = run(sandbox.command("mount").args(options).arg(sandbox.state()));
        assert!(mounted.status.success(), "this needs a mount namespace: {}", mounted.stderr);
        SmallDisk(sandbox)
    }

    fn fill(&self) -> PathBuf {
        let path = self.0.state().join("ballast");
        let copied = std::io::copy(&mut std::io::repeat(1), &mut File::create(&path).unwrap());
        assert_eq!(copied.unwrap_err().kind(), std::io::ErrorKind::StorageFull);
        path
    }
}

impl Drop for SmallDisk<'_> {
    fn drop(&mut self) {
        let _ = self.0.command("umount").arg("--lazy").arg(self.0.state()).status();
    }
}

fn wait_no_warning(holdfast: Holdfast<'_>) {
    holdfast.wait_board("every warning to go", |board| {
        board.0["health"]["persistence"] == "ok" && board.warning("snapshot_unsaved").is_none()
    });
}

#[test]
fn on_a_full_disk_shells_and_the_board_go_on_and_everything_is_saved_afterwards() {
    let sandbox = Sandbox::new();
    let disk = SmallDisk::mount(&sandbox);
    let (holdfast, mut load) = (sandbox.holdfast(), Load::start(&sandbox));
    // More than two segments of the log, and less than it keeps in memory.
    let script = format!("{}; {}; echo >done", await_cue("go"), print_numbered("1", "50000"));
    let flood = holdfast.hold_script("flood", &script);
    let roles = holdfast.roles();
    let ballast = disk.fill();

    sandbox.cue("go");
    sandbox.wait_file("done");
    flood.wait_output("line 50000.");
    load.assert_board_is_live();
    let refused = holdfast.run(&["new", "-d", "more", "--", "sleep", "infinity"]).exits(1);
    assert!(refused.stderr.contains("No space left"), "{}", refused.stderr);
    load.link(2);
    load.assert_linked(&[1, 2]);
    assert_eq!(holdfast.roles(), roles);

    fs::remove_file(ballast).unwrap();
    wait_no_warning(holdfast);
    let logged = || holdfast_chaos::invariants::logged_output(&sandbox, &flood.escrow_id);
    wait_until("the log to reach the disk", || logged().contains("line 50000."));
    kill_together(holdfast, &["terminal", "store", "watcher", "publisher"]);
    assert_numbered("the log", &logged(), 1..=50000);
    load.assert_shells_are_whole();
    load.assert_linked(&[1, 2]);
}

#[test]
fn every_role_can_be_killed_on_a_full_disk_and_no_shell_is_lost() {
    let sandbox = Sandbox::new();
    let disk = SmallDisk::mount(&sandbox);
    let (holdfast, mut load) = (sandbox.holdfast(), Load::start(&sandbox));
    let ballast = disk.fill();
    for role in holdfast.roles() {
        holdfast.kill_and_recover(&role.name);
        load.assert_shells_are_whole();
    }
    load.assert_board_is_live();
    fs::remove_file(ballast).unwrap();
    wait_no_warning(holdfast);
    load.assert_linked(&[1]);
}

fn set_folder_modes(folder: &Path, mode: u32) {
    fs::set_permissions(folder, fs::Permissions::from_mode(mode)).unwrap();
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_dir()).for_each(|path| set_folder_modes(&path, mode));
}

/// Runs `service start` without root's right to write everywhere.
fn start_as_a_user(sandbox: &Sandbox) -> holdfast_testkit::Finished {
    let mut setpriv = sandbox.command("setpriv");
    if rustix::process::geteuid().is_root() {
        setpriv.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"]);
    }
    run(setpriv.arg(holdfast_binary()).args(["service", "start"]))
}

#[test]
fn a_state_folder_that_turns_read_only_refuses_new_sessions_and_keeps_the_old() {
    let sandbox = Sandbox::new();
    start_as_a_user(&sandbox).exits(0);
    let (holdfast, mut load) = (sandbox.holdfast(), Load::start(&sandbox));
    set_folder_modes(&sandbox.state(), 0o500);

    let refused = holdfast.run(&["new", "-d", "more", "--", "sleep", "infinity"]).exits(1);
    assert!(refused.stderr.contains("Permission denied"), "{}", refused.stderr);
    load.assert_board_is_live();
    load.assert_shells_are_whole();
    // Its successor cannot bind a socket, and the holder has the shells meanwhile.
    holdfast.role("terminal").process.kill();
    wait_until("the cause in the status", || {
        holdfast.status().to_string().contains("Permission denied")
    });

    set_folder_modes(&sandbox.state(), 0o700);
    load.assert_shells_are_whole();
    holdfast.hold_script("more", "");
    wait_no_warning(holdfast);
}

#[test]
fn a_start_in_a_read_only_folder_fails_at_once_and_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.holdfast().start();
    sandbox.holdfast().run(&["service", "stop"]).exits(0);
    set_folder_modes(&sandbox.state(), 0o500);
    let refused = start_as_a_user(&sandbox).exits(1).stderr;
    set_folder_modes(&sandbox.state(), 0o700);
    let names_the_folder = refused.contains(sandbox.state().to_str().unwrap());
    assert!(names_the_folder && refused.contains("Permission denied"), "{refused}");
}

#[test]
fn each_corrupt_database_is_set_aside_untouched_and_reported() {
    let sandbox = Sandbox::new();
    let (holdfast, mut load) = (sandbox.holdfast(), Load::start(&sandbox));
    let database = sandbox.state().join("store.redb");
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.fill(b'x'), |bytes| bytes.truncate(5000), |bytes| bytes[4096..].fill(0xff)];
    let (mut damaged, mut report) = (Vec::new(), None);
    for (damage, number) in damages.iter().zip(2..) {
        let store = holdfast.role("store").process;
        store.signal(Signal::STOP);
        let mut bytes = fs::read(&database).unwrap();
        damage(&mut bytes);
        fs::write(&database, &bytes).unwrap();
        damaged.push(bytes);
        holdfast.kill_and_recover("store");
        // The last round's report stands until the watcher has reached the new store.
        let board = holdfast.wait_board("a new report", |board| {
            board.warning("store_corrupt").is_some_and(|new| Some(new.to_string()) != report)
        });
        report = board.warning("store_corrupt").map(|new| new.to_string());
        assert_eq!(load.link(number)["durable"], true);
    }
    let files = fs::read_dir(sandbox.state()).unwrap().map(|entry| entry.unwrap().path());
    let is_aside = |path: &PathBuf| path.to_string_lossy().contains("store.redb.corrupt-");
    let aside: Vec<_> = files.filter(is_aside).map(|path| fs::read(path).unwrap()).collect();
    assert_eq!(aside.len(), damaged.len());
    assert!(damaged.iter().all(|bytes| aside.contains(bytes)), "a damaged file was written to");

    // The watcher had the records in memory, and has written them to the new database.
    kill_together(holdfast, &["store", "watcher", "publisher"]);
    load.assert_linked(&[1, 2, 3, 4]);
    load.assert_shells_are_whole();
}

#[test]
fn deleted_sockets_come_back_and_no_second_service_starts() {
    let sandbox = Sandbox::new();
    let (holdfast, mut load) = (sandbox.holdfast(), Load::start(&sandbox));
    let roles = holdfast.roles();
    fs::remove_dir_all(sandbox.state().join("run")).unwrap();

    holdfast.run(&["ls"]).exits(0);
    let sockets = roles.iter().map(|role| role.name.as_str()).chain(["escrow"]);
    sockets.for_each(|name| wait_until(name, || holdfast.socket(name).exists()));
    assert_eq!(holdfast.roles(), roles);
    assert_eq!(holdfast.processes().len(), roles.len());
    App::hello(&sandbox, &new_id()).leave_orphan(&sandbox, "").process.kill();
    let later = holdfast.hold_script("later", "");
    holdfast.kill_and_recover("terminal");
    assert_same_session(holdfast, &later);
    load.assert_shells_are_whole();
}
