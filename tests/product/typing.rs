//! `send` and `answer`, against the real Claude Code.

use holdfast_testkit::{
    Claude, Gate, Pty, Sandbox, Terminal, Tmux, Turn, Value, eventually, json, wait_until,
};

use crate::support::{answer, mentions, question, wait_ask};

fn send(sandbox: &Sandbox, prompt: &str, flags: &[&str]) -> holdfast_testkit::Finished {
    sandbox.holdfast().run(&[&["send", "api", prompt, "--json"], flags].concat())
}

/// The prompts in its transcript that hold `marker`.
fn recorded(sandbox: &Sandbox, marker: &str) -> Vec<String> {
    let projects = std::fs::read_dir(sandbox.home().join(".claude/projects")).unwrap().flatten();
    let files = projects.flat_map(|project| std::fs::read_dir(project.path()).unwrap().flatten());
    let lines: String =
        files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    let rows = lines
        .lines()
        .filter_map(|line| line.parse::<Value>().ok())
        .filter(|row| row["type"] == "user");
    rows.filter_map(|row| row["message"]["content"].as_str().map(str::to_owned))
        .filter(|said| said.contains(marker))
        .collect()
}

fn sends_a_long_prompt_and_answers_a_permission(sandbox: &Sandbox, claude: &Claude<'_>) {
    sandbox.holdfast().wait_status(claude.process, "idle");
    let lines = (0..200)
        .map(|n| format!("line {n}: it's \"quoted\" é $(touch pwned) #{{pane_id}} `x` \\n;"));
    let prompt = lines.collect::<Vec<_>>().join("\n");
    sandbox.model().on("line 199", [Turn::bash("touch marker.txt", "Make it"), Turn::say("Made.")]);
    assert_eq!(send(sandbox, &prompt, &[]).exits(0).json()["outcome"], "delivered");

    let ask = wait_ask(sandbox, claude.process, "touch marker.txt");
    send(sandbox, "1 stray prompt", &["--now"]).exits(5).complains("dialog");
    answer(sandbox, &json!({"id": "gone"}), &["yes"]).exits(5).complains("nothing was typed");
    answer(sandbox, &ask, &["9"]).exits(4);
    assert!(!sandbox.project().join("marker.txt").exists());
    assert_eq!(answer(sandbox, &ask, &["yes"]).exits(0).json()["label"], "Yes");
    wait_until("the command to run", || sandbox.project().join("marker.txt").exists());
    answer(sandbox, &ask, &["yes"]).exits(5);

    // A stray key would be a draft, and this would be refused.
    assert_eq!(
        send(sandbox, "ends with a backslash \\", &["--wait"]).exits(0).json()["outcome"],
        "delivered"
    );
    let arrived = recorded(sandbox, "line 0:");
    assert!(arrived.len() == 1 && arrived[0].contains(&prompt), "{arrived:?}");
    assert!(recorded(sandbox, "stray").is_empty() && !sandbox.project().join("pwned").exists());
}

#[test]
fn in_tmux_a_long_prompt_arrives_whole_and_once_and_a_permission_is_answered() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    sends_a_long_prompt_and_answers_a_permission(&sandbox, &Claude::start(&pane));
}

#[test]
fn in_a_held_session_a_long_prompt_arrives_whole_and_once_and_a_permission_is_answered() {
    let sandbox = Sandbox::new();
    let binary = holdfast_testkit::claude_binary();
    let row = sandbox
        .holdfast()
        .run(&["new", "--json", "-d", "api", "--", binary.to_str().unwrap()])
        .json();
    let outer = Pty::open(&sandbox);
    outer.launch(&format!(
        "{} attach api",
        holdfast_testkit::quoted(holdfast_testkit::holdfast_binary())
    ));
    let process =
        holdfast_testkit::Process::find(row["pane"]["pid"].as_u64().unwrap() as _).unwrap();
    sends_a_long_prompt_and_answers_a_permission(&sandbox, &Claude::shown_in(&outer, process));
}

#[test]
fn a_draft_a_busy_agent_a_tmux_mode_and_a_dead_agent_are_refused_with_nothing_typed() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::new(&sandbox);
    let pane = tmux.session("api");
    let claude = Claude::start(&pane);
    sandbox.holdfast().wait_status(claude.process, "idle");
    let refuses = |flags: &[&str], cause| {
        drop(send(&sandbox, "touch unwanted", flags).exits(5).complains(cause))
    };

    tmux.run(&["copy-mode", "-t", pane.id()]);
    refuses(&[], "copy mode");
    tmux.run(&[
        "send-keys",
        "-t",
        pane.id(),
        "-X",
        "cancel",
        ";",
        "set",
        "-w",
        "-t",
        pane.id(),
        "synchronize-panes",
        "on",
    ]);
    refuses(&[], "synchronize-panes");
    tmux.run(&["set", "-w", "-t", pane.id(), "synchronize-panes", "off"]);

    let gate = Gate::default();
    claude.prompt("Think", [Turn::say("Thought.").held_by(&gate)]);
    pane.wait_text("esc to interrupt");
    refuses(&[], "working");
    sandbox.model().on("Also the docs", [Turn::say("The docs too.")]);
    assert_eq!(send(&sandbox, "Also the docs", &["--now"]).exits(0).json()["outcome"], "delivered");
    gate.open();
    eventually("the queued prompt to be taken", || {
        sandbox.model().request_for("Also the docs").ok_or("not yet")
    });

    pane.paste("half a thought");
    pane.wait_text("half a thought");
    refuses(&["--now"], "draft");

    claude.process.kill();
    refuses(&["--now"], "no agent");
    assert!(!pane.screen().contains("unwanted") && recorded(&sandbox, "unwanted").is_empty());
}

#[test]
fn raw_types_into_a_shell() {
    let sandbox = Sandbox::new();
    sandbox.holdfast().start();
    // Newer than the watcher's last look, so it must look again before it says that there is none.
    let _pane = Tmux::new(&sandbox).session("api");
    assert_eq!(
        send(&sandbox, "echo typed > ~/raw.txt", &["--raw"]).exits(0).json()["outcome"],
        "unconfirmed"
    );
    assert_eq!(sandbox.wait_file(sandbox.home().join("raw.txt")).trim(), "typed");
}

#[test]
fn questions_are_answered_one_after_another_and_a_permission_is_declined() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let questions = [
        question("Which platforms?", ["Linux", "BSD", "macOS"], true),
        question("Which channel?", ["Stable", "Beta", "Edge"], false),
    ];
    claude.prompt(
        "Plan it",
        [
            Turn::call("AskUserQuestion", json!({"questions": questions})),
            Turn::bash("touch no.txt", "Make it"),
        ],
    );
    for (part, choice) in
        [("platforms", "1,macos"), ("channel", "Beta"), ("Submit", "yes"), ("touch no.txt", "no")]
    {
        answer(&sandbox, &wait_ask(&sandbox, claude.process, part), &[choice]).exits(0);
    }
    sandbox.holdfast().wait_status(claude.process, "idle");
    let screen = pane.screen();
    assert!(screen.contains("Linux, macOS") && screen.contains("→ Beta"), "{screen}");
    assert!(!sandbox.project().join("no.txt").exists());
}

#[test]
fn a_lone_question_that_takes_several_answers_is_submitted() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let options =
        ["Linux", "BSD", "macOS"].map(|label| json!({"label": label, "description": "It"}));
    let question = json!({"question": "Which platforms?", "header": "OS", "multiSelect": true, "options": options});
    claude.prompt("Plan it", [Turn::call("AskUserQuestion", json!({"questions": [question]}))]);
    answer(&sandbox, &wait_ask(&sandbox, claude.process, "platforms"), &["1,3"]).exits(0);
    pane.wait_text("Linux, macOS");
}

#[test]
fn a_plan_is_declined_and_then_approved_without_widening_permissions() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let command = format!(
        "{} --permission-mode plan",
        holdfast_testkit::quoted(holdfast_testkit::claude_binary())
    );
    let process = pane.launch(&command);
    sandbox.holdfast().wait_status(process, "idle");
    let exit = Turn::call("ExitPlanMode", json!({}));
    // A plan whose call is not yet in the transcript is read from its file.
    for (prompt, steps, exit, choice, label) in [
        ("Plan a cache", 200, exit.clone(), "no", "Tell Claude"),
        ("Plan at length", 200, exit.clone().ending_late(), "no", "Tell Claude"),
        ("Plan it again", 2, exit.ending_late(), "yes", "manually"),
    ] {
        let gate = Gate::default();
        sandbox.model().on(
            prompt,
            [Turn::call("ToolSearch", json!({"query": "select:ExitPlanMode"})).held_by(&gate)],
        );
        send(&sandbox, prompt, &["--wait"]).exits(0);
        let request =
            eventually("the prompt", || sandbox.model().request_for(prompt).ok_or("not yet"))
                .body
                .to_string();
        let folder = sandbox.home().join(".claude/plans/").display().to_string();
        let name = request.split_once(&folder).unwrap().1.split_once(".md").unwrap().0;
        let content = format!("# {prompt}\n{}", "- Step\n".repeat(steps));
        let write = Turn::call(
            "Write",
            json!({"file_path": format!("{folder}{name}.md"), "content": content}),
        );
        sandbox.model().on(prompt, [write, exit, Turn::say("Building.")]);
        gate.open();
        let is_plan = |row: &Value| {
            row["ask"]["text"] == content.trim_end() && row["ask"]["options"][2].is_object()
        };
        let ask = &sandbox.holdfast().wait_row(process, "the plan", is_plan)["ask"];
        assert!(ask["kind"] == "plan" && ask["cut"] == false, "{ask}");
        assert!(mentions(&answer(&sandbox, ask, &[choice]).exits(0).json()["label"], label));
    }
    pane.wait_text("Building.");
}

#[test]
fn a_pull_request_is_sent_to_its_one_active_session_only() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    holdfast.wait_row(claude.process, "verified", |row| row["identity"]["verified"] == true);
    let send_to_pr = || holdfast.run(&["send", "--pr", "api#12", "Rebase it", "--json"]);
    send_to_pr().exits(4);
    for (status, code) in [("done", 3), ("removed", 4), ("active", 0)] {
        holdfast.json(&[
            "pr",
            "set",
            "api",
            "acme/api#12",
            "--status",
            status,
            "--context",
            "Mine",
        ]);
        send_to_pr().exits(code);
    }
    assert_eq!(recorded(&sandbox, "Rebase it").len(), 1);
}
