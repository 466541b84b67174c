//! `holdfast integrate`: what it writes in an agent's files, and what it leaves alone.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use holdfast_testkit::{Sandbox, Value, holdfast_binary, json, run, system_program};

const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";
const OPENCODE: &str = ".config/opencode/tui.jsonc";
const PLUGIN: &str = ".config/opencode/holdfast.js";

/// Each agent, its file, and settings of the user's own.
const AGENTS: [(&str, &str, &str); 3] = [
    ("codex", CODEX, "# mine\nmodel = 'o'\n\n[tui]\ntheme = 'dark' # easy\n"),
    (
        "gemini",
        GEMINI,
        "// mine\n{\n\t\"hooks\": {\n\t\t\"SessionStart\": [\n\
         \t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"date\"}]} // first\n\t\t]\n\t}\n}\n",
    ),
    ("opencode", OPENCODE, "{\n  // mine\n  \"plugin\": [\"other\"],\n}\n"),
];

fn write(sandbox: &Sandbox, file: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let path = sandbox.home().join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn settings(sandbox: &Sandbox, file: &str) -> Value {
    read(&sandbox.home().join(file)).parse().unwrap()
}

#[test]
fn a_change_is_shown_made_once_and_undone_byte_for_byte() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    for (agent, file, own) in AGENTS {
        let path = write(&sandbox, file, own);
        let shown = holdfast.run(&["integrate", agent, "--dry-run"]).exits(0).stdout;
        assert!(shown.contains(&format!("+++ {}\n@@", path.display())), "{shown}");
        assert_eq!(read(&path), own);

        assert_eq!(holdfast.json(&["integrate", agent])["written"], true);
        let added = read(&path);
        for line in added.lines().filter(|line| !own.lines().any(|old| old == *line)) {
            assert!(shown.contains(&format!("\n+{line}\n")), "{line} is not in {shown}");
        }
        assert!(added.contains("holdfast") && added.contains(" mine\n"), "{added}");
        assert_eq!(holdfast.json(&["integrate", agent])["changes"], json!([]));
        assert_eq!(read(&path), added);

        for written in [true, false] {
            assert_eq!(holdfast.json(&["integrate", agent, "--remove"])["written"], written);
            assert_eq!(read(&path), own);
        }
    }
    assert!(!sandbox.state().exists(), "the service was started");
}

#[test]
fn a_symlink_permissions_a_byte_order_mark_and_crlf_are_kept() {
    let sandbox = Sandbox::new();
    for (agent, file, own) in AGENTS {
        let own = format!("\u{feff}{}", own.replace('\n', "\r\n"));
        let real = write(&sandbox, &format!("dotfiles/{agent}"), &own);
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        let link = sandbox.home().join(file);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        let up = "../".repeat(file.matches('/').count());
        symlink(format!("{up}dotfiles/{agent}"), &link).unwrap();

        sandbox.holdfast().run(&["integrate", agent]).exits(0);
        let added = read(&real);
        assert!(added.starts_with('\u{feff}') && added.contains("holdfast"), "{added:?}");
        assert!(!added.replace("\r\n", "").contains('\n'), "{added:?}");
        sandbox.holdfast().run(&["integrate", agent, "--remove"]).exits(0);
        assert_eq!(read(&real), own);
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn files_are_made_where_the_agents_variable_says_and_removed_whole() {
    let sandbox = Sandbox::new();
    for (agent, variable, files) in [
        ("codex", "CODEX_HOME", &["config.toml"][..]),
        ("gemini", "GEMINI_CLI_HOME", &[GEMINI]),
        ("opencode", "XDG_CONFIG_HOME", &["opencode/tui.jsonc", "opencode/holdfast.js"]),
        ("opencode", "OPENCODE_CONFIG_DIR", &["tui.jsonc", "holdfast.js"]),
    ] {
        let folder = sandbox.root().join(variable);
        for (args, exist) in
            [(&["integrate", agent][..], true), (&["integrate", agent, "--remove"], false)]
        {
            run(sandbox.holdfast().command(args).env(variable, &folder)).exits(0);
            for file in files {
                assert_eq!(folder.join(file).exists(), exist, "{file} after {args:?}");
            }
        }
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_refused_untouched() {
    let sandbox = Sandbox::new();
    for (agent, file, text, cause) in [
        ("codex", CODEX, &b"a = 1\n[tui\n"[..], "on line 2"),
        ("codex", CODEX, b"[tui]\nterminal_title = 'x'\n", "is not a list"),
        ("codex", CODEX, b"# \xff\n", "not UTF-8"),
        ("gemini", GEMINI, b"{\"a\": 1 \"b\": 2}", "not valid JSON"),
        ("gemini", GEMINI, b"[]", "not a JSON object"),
        ("gemini", GEMINI, b"{\"hooks\": {\"BeforeAgent\": 1}}", "`hooks.BeforeAgent` is not"),
        ("gemini", GEMINI, b"{\"hooks\": {}, \"hooks\": {}}", "`hooks` is there twice"),
        ("opencode", OPENCODE, b"{", "not valid JSON"),
    ] {
        let path = write(&sandbox, file, text);
        for args in [&["integrate", agent][..], &["integrate", agent, "--remove"]] {
            sandbox.holdfast().run(args).exits(1).complains(file).complains(cause);
            assert_eq!(fs::read(&path).unwrap(), text);
        }
    }
    assert!(!sandbox.home().join(PLUGIN).exists());
}

#[test]
fn a_read_only_file_and_a_plugin_of_the_users_own_are_left_alone() {
    let sandbox = Sandbox::new();
    let config = write(&sandbox, CODEX, "a = 1\n");
    fs::set_permissions(&config, Permissions::from_mode(0o444)).unwrap();
    sandbox.holdfast().run(&["integrate", "codex"]).exits(1).complains("read-only");
    assert_eq!(read(&config), "a = 1\n");

    let plugin = write(&sandbox, PLUGIN, "// mine\n");
    sandbox.holdfast().run(&["integrate", "opencode"]).exits(1).complains("did not write it");
    sandbox.holdfast().run(&["integrate", "opencode", "--remove"]).exits(0);
    assert_eq!(read(&plugin), "// mine\n");
}

#[test]
fn the_hook_survives_awkward_paths_and_a_deleted_program() {
    let awkward = "it's $HOME `x` \"y\"";
    let sandbox = Sandbox::builder().holdfast_home(awkward).build();
    let program = sandbox.home().join(awkward).join("holdfast");
    fs::create_dir(program.parent().unwrap()).unwrap();
    symlink(holdfast_binary(), &program).unwrap();
    let mut integrate = sandbox.holdfast().command(&["integrate", "gemini"]);
    run(integrate.env("PATH", program.parent().unwrap())).exits(0);

    let settings = settings(&sandbox, GEMINI);
    let hook = settings["hooks"]["BeforeAgent"][0]["hooks"][0]["command"].as_str().unwrap();
    assert!(!hook.contains("$HOME"), "Gemini would expand it: {hook}");
    let run_hook = || {
        let mut shell = sandbox.command(system_program("bash"));
        let done = run(shell.args(["-c", hook]).env_remove("HOLDFAST_HOME")).exits(0);
        assert_eq!(done.stdout + &done.stderr, "");
    };
    fs::remove_file(&program).unwrap();
    run_hook();

    let script = write(&sandbox, "echo.sh", "#!/bin/sh\necho \"$HOLDFAST_HOME $*\" > called\n");
    run(sandbox.command(system_program("install")).args([&script, &program])).exits(0);
    run_hook();
    let home = sandbox.root().join(awkward);
    let expected = format!("{} report --agent gemini --hook\n", home.display());
    assert_eq!(read(&sandbox.project().join("called")), expected);
}

#[test]
fn a_second_run_from_elsewhere_replaces_the_first() {
    let sandbox = Sandbox::new();
    for (agent, file) in [("gemini", GEMINI), ("opencode", OPENCODE)] {
        sandbox.holdfast().run(&["integrate", agent]).exits(0);
        let first = read(&sandbox.home().join(file));
        let other = sandbox.root().join("other");
        run(sandbox.holdfast().command(&["integrate", agent]).env("HOLDFAST_HOME", &other))
            .exits(0);
        let old = sandbox.root().join("holdfast");
        let expected = first.replace(old.to_str().unwrap(), other.to_str().unwrap());
        assert_ne!(expected, first);
        assert_eq!(read(&sandbox.home().join(file)), expected);
    }
}

#[test]
fn a_hook_that_the_user_put_beside_ours_survives_removal() {
    let sandbox = Sandbox::new();
    sandbox.holdfast().run(&["integrate", "gemini"]).exits(0);
    let (mut edited, own) = (settings(&sandbox, GEMINI), json!({"command": "date"}));
    edited["hooks"]["SessionStart"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    write(&sandbox, GEMINI, edited.to_string());
    sandbox.holdfast().run(&["integrate", "gemini", "--remove"]).exits(0);
    assert_eq!(settings(&sandbox, GEMINI), json!({"hooks": {"SessionStart": [{"hooks": [own]}]}}));
}

#[test]
fn claude_code_s_folder_comes_back_as_it_was() {
    let sandbox = Sandbox::new();
    let listing =
        || sandbox.shell(sandbox.home().join(".claude"), "find . -type f | sort | xargs cksum; ls");
    std::fs::create_dir(sandbox.home().join(".claude/plugins")).unwrap();
    let before = listing();
    let integrate = |more: &[&str]| {
        sandbox.holdfast().run(&[&["integrate", "claude"], more].concat()).exits(0).stdout
    };
    let said = integrate(&[]);
    assert!(
        said.contains("files of Holdfast's own") && said.contains("holdfast@holdfast"),
        "{said}"
    );
    assert_eq!(integrate(&[]), "Claude Code is already set up.\n");
    integrate(&["--remove"]);
    assert_eq!(listing(), before);
}

#[test]
fn copilot_needs_nothing_and_an_unknown_agent_lists_the_known() {
    let sandbox = Sandbox::new();
    let said = sandbox.holdfast().run(&["integrate", "copilot"]).exits(0).stdout;
    assert!(said.starts_with("Nothing is needed"), "{said}");
    sandbox.holdfast().run(&["integrate", "vim"]).exits(2).complains("codex, gemini, opencode");
}

#[test]
fn a_linked_file_stays_linked_and_comes_back_as_it_was() {
    for (agent, file, own) in AGENTS {
        let blank = if agent == "codex" { "\n" } else { "{}\n" };
        let texts = [Some(own), Some(blank), Some("")];
        let symlinked = texts.into_iter().chain([None]).map(|text| (false, text));
        for (is_hard, text) in symlinked.chain(texts.map(|text| (true, text))) {
            let sandbox = Sandbox::new();
            let real = write(&sandbox, "dotfiles/settings", text.unwrap_or_default());
            let link = write(&sandbox, file, "");
            fs::remove_file(&link).unwrap();
            if is_hard { fs::hard_link(&real, &link) } else { symlink(&real, &link) }.unwrap();
            if text.is_none() {
                fs::remove_file(&real).unwrap();
            }
            let case = format!("{agent}, hard link: {is_hard}, {text:?}");

            sandbox.holdfast().run(&["integrate", agent]).exits(0);
            assert!(read(&real).contains("holdfast"), "{case}");
            sandbox.holdfast().run(&["integrate", agent, "--remove"]).exits(0);
            for name in [&real, &link] {
                assert_eq!(fs::read_to_string(name).ok().as_deref(), text, "{case}");
            }
            assert_eq!(link.is_symlink(), !is_hard, "{case}");
        }
    }
}
