//! `holdfast doctor` finds what is wrong, and says how to mend it.

use std::fs;

use holdfast_testkit::{Sandbox, holdfast_binary, run};
use serde_json::Value;

fn assert_found(report: &Value, area: &str, level: &str, words: &str) {
    let findings = report["findings"].as_array().unwrap();
    let is_it = |one: &&Value| {
        one["area"] == area && one["level"] == level && one.to_string().contains(words)
    };
    let found = findings.iter().find(is_it).unwrap_or_else(|| panic!("no {words:?} in {report:#}"));
    assert_eq!(found["remedy"].is_null(), level == "ok", "{found}");
}

#[test]
fn a_sound_machine_has_no_problems() {
    let sandbox = Sandbox::new();
    let report = sandbox.holdfast().json(&["doctor"]);
    for area in ["settings", "service", "tmux", "agents", "github", "storage", "claims"] {
        assert_found(&report, area, "ok", "");
    }
    assert_found(&report, "model", "warning", "provider");
}

#[test]
fn each_fault_is_named_with_its_remedy() {
    let sandbox = Sandbox::new();
    sandbox.configure("[github]\napi_url = \"http://127.0.0.1:9\"\nenabeld = true");
    fs::create_dir_all(sandbox.state().join("session-history")).unwrap();
    fs::write(sandbox.state().join("session-history/torn.json"), "{\"panels\": [").unwrap();
    let mut doctor = sandbox.command("prlimit");
    doctor.args(["--nofile=256", "env", "PATH=/nowhere"]).arg(holdfast_binary());
    let report = run(doctor.args(["doctor", "--json"])).exits(1).json();
    assert_found(&report, "settings", "warning", "github.enabled");
    assert_found(&report, "tmux", "warning", "install tmux");
    assert_found(&report, "github", "warning", "gh auth login");
    assert_found(&report, "limits", "warning", "256 open files");
    assert_found(&report, "claims", "problem", "torn.json");
}

#[test]
fn settings_that_stop_the_service_do_not_stop_the_other_checks() {
    let sandbox = Sandbox::new();
    sandbox.configure("[terminal]\nrestore = 3");
    let report = sandbox.holdfast().run(&["doctor", "--json"]).exits(1).json();
    assert_found(&report, "settings", "problem", "restore");
    assert_found(&report, "tmux", "ok", "tmux");
}
