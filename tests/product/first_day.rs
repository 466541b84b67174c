//! Runs the commands of `docs/first-day.md` with real Claude Code, and compares what they print.

use holdfast_testkit::{
    GitHub, Sandbox, Turn, claude_binary, eventually, holdfast_binary, json, run,
};

use crate::support::{has_replied, text};
use crate::toy::wait_row;

/// The guide's one ask, whose id is another in each run.
const ASK: &str = "7dq0m1ce";
/// The commands that change nothing, and so are run again until the agents have caught up.
const LOOKING: [&str; 6] = ["ls", "show", "diff", "transcript", "pr", "history"];

/// Each command of a section, with the output under it.
fn commands(section: &str) -> impl Iterator<Item = (&str, &str)> {
    let blocks = section.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .map(|one| one.split_once('\n').unwrap_or((one, "")))
}

/// The lines, in order of their text, without what differs between runs: ids, commits, ages, ports and padding.
fn steady(output: &str) -> Vec<String> {
    let is_age = |word: &str| {
        word.strip_suffix(['s', 'm']).is_some_and(|number| number.parse::<u8>().is_ok())
    };
    let is_id =
        |word: &str| word.starts_with("pr-") || word.len() == 36 && word.matches('-').count() == 4;
    let is_commit = |word: &str| {
        let word = word.trim_end_matches(';');
        word.len() == 10 && word.chars().all(|it| it.is_ascii_hexdigit())
    };
    let is_table = output.lines().any(|line| line.starts_with("ID "));
    // Just after a reboot only a row's name and status are certain.
    let most = if is_table && output.contains("cut off") { 2 } else { usize::MAX };
    let line = |line: &str| {
        let most = if line.starts_with("holdfast: ") { usize::MAX } else { most };
        let words = line.split_whitespace().skip(usize::from(is_table)).take(most);
        words
            .filter(|word| !is_age(word) && !is_id(word) && !is_commit(word))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut lines: Vec<_> = output.trim().lines().map(line).collect();
    lines.sort();
    lines
}

fn script_the_model(sandbox: &Sandbox) {
    let read = |file: &str| Turn::bash(&format!("cat {file}"), "Read it");
    let model = sandbox.model();
    model.on(
        "Fix the login",
        [
            Turn::bash("sed -i s/5/30/ login.py", "Raise the timeout"),
            Turn::say("The timeout was 5 s. It is now 30 s."),
        ],
    );
    model.on("Explain the tests", [read("login.py"), Turn::say("There are no tests yet.")]);
    model.on("Plan the release", [Turn::say("Tag 1.0 once the login is fixed.")]);
    model.on("Feedback from GitHub", [Turn::say("I will mend the tests.")]);
}

#[test]
fn the_first_day_guide_is_true() {
    let sandbox = GitHub::sandbox();
    let holdfast = sandbox.holdfast();
    let pr = json!([{"number": 12, "branch": "fix-the-login", "checks": {"tests": "FAILURE"}}]);
    let github = GitHub::start(&sandbox, "", pr);
    let setting_up = "git init -q; echo 'TIMEOUT = 5' >login.py; git add .; git commit -qm First";
    sandbox.shell(
        sandbox.project(),
        &format!("{setting_up}; git remote add origin http://{}/acme/api.git", github.host),
    );
    sandbox.install("claude", claude_binary());
    sandbox.install("holdfast", holdfast_binary());
    script_the_model(&sandbox);

    let (mut ask, mut count) = (ASK.to_owned(), 0);
    let guide = std::fs::read_to_string("docs/first-day.md").unwrap();
    for section in guide.split("\n## ") {
        if section.starts_with("After a reboot") {
            // A prompt that is not yet stored as delivered would rightly come back as uncertain.
            // `pin` answers once all that came before it is on the disk.
            wait_row(&sandbox, "fix-the-login", "its reply", |row| has_replied(row, "I will mend"));
            holdfast.run(&["pin", "fix-the-login"]).exits(0);
            holdfast.run(&["pin", "fix-the-login", "--off"]).exits(0);
            sandbox.cut_the_power();
            assert!(holdfast.board().warning("cut_off").is_some(), "the first board says so");
        }
        if section.starts_with("Land") {
            for name in ["fix-the-login", "explain-the-tests"] {
                wait_row(&sandbox, name, "its rest", |row| has_replied(row, ""));
            }
        }
        for (command, wanted) in commands(section) {
            // Which steps of its progress these two report depends on their speed.
            let has_progress = command.contains(" land ") || command.contains(" update ");
            let errors = if has_progress { "" } else { "2>&1" };
            let attempt = || {
                let ran = run(sandbox
                    .command("sh")
                    .args(["-c", &format!("{} {errors}", command.replace(ASK, &ask))]));
                let board = holdfast.board();
                let asked = board
                    .sessions()
                    .iter()
                    .find_map(|row| row["ask"]["id"].as_str().map(str::to_owned));
                let mut printed = ran.stdout.replace(text(&json!(sandbox.home())), "/home/you");
                printed = printed.replace(&format!("http://{}", github.host), "https://github.com");
                if let Some(asked) = &asked {
                    printed = printed.replace(asked, ASK);
                }
                let report = format!("$ {command}\n{printed}\nand the guide has:\n{wanted}");
                if steady(&printed) == steady(wanted) { Ok(asked) } else { Err(report) }
            };
            let looks = LOOKING.iter().any(|word| command.split(' ').nth(1) == Some(word))
                && !command.contains("--send");
            if command.contains(" undo ") {
                wait_row(&sandbox, "fix-the-login", "its rest", |row| {
                    has_replied(row, "The timeout")
                });
            }
            let asked = if looks {
                eventually("the guide's output", attempt)
            } else {
                attempt().unwrap_or_else(|report| panic!("{report}"))
            };
            ask = asked.unwrap_or(ask);
            count += 1;
        }
    }
    assert!(count > 10, "only {count} commands were found");
}
