//! What the web board says in place of the phrases that are written for a terminal.

/// Each pattern, in which `ID` is any id, with what replaces it. None may match an empty text.
/// Of two that start at the same place, the earlier in this list counts.
pub const PHRASES: &[(&str, &str)] = &[
    (r#"^"[^"]*" is already the id of another prompt"#, "that prompt was queued already"),
    // The user's own words.
    (r#""(?:[^"\\]|\\.)*""#, "$0"),
    (r"^(?:answered|renamed) .*", "$0"),
    // A check's command, which is the user's too.
    (r"(has not landed: on top of \S+), `(.*)` failed", "$1, the check “$2” failed"),
    (r"; (asked .* to make) `(.*)` pass(?: \(prompt ID\))?", "; $1 the check “$2” pass"),
    (r" after `(.*)` passed(?:(: \d+ commits?), up to ID)?", " after the check “$1” passed$2"),
    // Ids.
    (r"^(queued (?:\d+ comments? )?for .*?) as ID($|, and marked|, but not)", "$1$2"),
    (r"^ID for (.* is (?:delivered|unconfirmed|cancelled|held|uncertain))", "the prompt for $1"),
    (r" \(prompt ID\)", ""),
    (r"it is behind ID", "it is behind an earlier prompt"),
    (r#"no prompt has the id "[^"]*"[^\n]*"#, "that prompt is no longer in the queue"),
    (r#"it has no comment with the id "[^"]*""#, "that comment has gone"),
    (r"too late to cancel ID,", "too late to cancel that prompt,"),
    (r"^ID (is \w+, so it cannot be retried)", "that prompt $1"),
    (r"^(kept|deleted) comment ID on", "$1 the comment on"),
    (r"(: \d+ commits?), up to ID", "$1"),
    (r"^(pushed .*) at ID to ", "$1 to "),
    (r"the session ID is already called", "another session is already called"),
    (r"the (folder|transcript) of ID has gone", "its $1 has gone"),
    (r"^not resumed: ID: ", "not resumed: "),
    (r"tmux cannot capture \S+:", "tmux cannot read its screen:"),
    (r", as pid ID", ""),
    (r" \(pid ID\)", ""),
    (r"\(pid ID, ", "("),
    (r" \(ID\)( has its branch checked out)", "$1"),
    (r"; use one of these ids:", ":"),
    (r"^  ID  ", "  "),
    (r#"^no session is called "[^"]*"; `.*"#, "that session is no longer on the board"),
    (r#"no conversation matches "[^"]*"; `.*"#, "no such conversation was found"),
    // Remedies that say more than which command to run. A commit is named where only it has the work.
    (r"; `git (?:branch \S+|stash apply) (ID)` [^;]*", "; the commit $1 still has its changes"),
    (r"(^|; )(it is not finished), which `.*?` can do:", "$1$2:"),
    (r"(^|; )(its work stays in .*?), until `.*?`:", "$1$2:"),
    (r"(^|; )(another agent worked there too), so `undo` [^;]*", "$1$2, so it cannot be undone"),
    (r"; (it is half done), and `[^`]*` takes that back", "; $1, and can be taken back"),
    (r"; `holdfast undo [^`]*` (gives it back)", "; Undo $1"),
    (r"; `--turn (\d+)` (undoes it with)", "; undoing turn $1 $2"),
    (r"\. `holdfast finish .*?` can be run again", "; it can be finished again"),
    (
        r#"^`holdfast (update|land)[^"`]* (".*?")` (was cut off), and can be run"#,
        "the $1 of $2 $3, and can be tried",
    ),
    (r"; (wait for it, or) `holdfast interrupt` it", "; $1 interrupt it"),
    (r"; (let them go, or cancel) those that `[^`]*` lists", "; $1 them"),
    (r"(These ended conversations had it); `[^`]*` reopens one", "$1"),
    (r"(this pairing code is wrong, used or expired); .*", "$1; make a new one on the computer"),
    // Any other remedy that is a command or a flag.
    (r"\. To steer it, .*", "."),
    (r"; [^;`]*`(?:holdfast|git|gh|undo|resume) [^`]*`(?:[^;`]|`[^`]*`)*", ""),
    (
        r"; (?:give --branch|--allow-torn|give a path, or use --to|start the agent without --worktree)[^;]*",
        "",
    ),
    (
        r", or (?:start it again with --trust|the one from `gh auth login`|clear it away with `[^`]*`)",
        "",
    ),
    (r" \(once those are pushed, use `[^`]*`\)", ""),
    (r"a lock from `git worktree lock`", "a lock"),
    (r"`git version` printed", "git gave its version as"),
    (r"a worktree that `start` made", "a task's worktree"),
    (r"that `integrate` would help", "that needs setting up"),
    (r"another `holdfast report` is stuck", "another report is stuck"),
    (r"--bare chooses", "its bare mode chooses"),
    (r"^(this Host is not allowed|only the user who runs Holdfast may connect); .*", "$1"),
    (r"(this browser is not paired); with a `name`.*", "$1"),
    (r"^send the token that `.*", "this device is not paired"),
    // Settings, which are changed on the computer.
    (
        r"^(.*?\.toml):(\d+): `(.*?)`: .*?(; the earlier settings .*)?$",
        "the setting “$3” is wrong, in line $2 of $1$4",
    ),
    (r": unknown key `(.*?)` is ignored; .*", ": the unknown setting “$1” is ignored"),
    (
        r"`escrow.log_cap_mib`( has changed.*) until `[^`]*`",
        "the cap on logs$1 until the service restarts",
    ),
    (r",? by `enabled = false` under \[\w+\]", " in the settings"),
    (r"; `\w+` under \[\w+\] sets that", ""),
    (r"; for summaries and pull requests, set `provider`.*", ""),
    (r"^`?(model\.\w+)`", "the setting “$1”"),
    (r"`(model\.\w+|tui(?:\.\w+)?)`", "“$1”"),
    (r"`([\w.]+)`( is not an object| is there twice| is not a list)", "“$1”$2"),
    (r"(its layout is unusual); (?:add|take) .* yourself", "$1, so it must be changed by hand"),
    (r"`(\w+)`( is not on the service's PATH|, since the installed service)", "“$1”$2"),
    (r"through your own `(\w+)`", "through your own “$1”"),
    // Characters that a rule names.
    (r"starts with `!`", "starts with “!”"),
    (r"no `:`, and no `-` or `%` first", "no “:”, and no “-” or “%” first"),
    (
        r"is `owner/name`, of letters, digits and `_\.-`",
        "is owner/name, of letters, digits and “_.-”",
    ),
    // Requests that only a page of another version would send.
    (
        r"^(?:`\w+` (?:is missing|is given twice|is at most|has at most|must be|needs `)|`\S+` has the wrong kind|this request takes no `|give either `|an id is 1 to|a turn is a number or `).*",
        "the service did not understand the request; reload the page",
    ),
];

/// How the messages start whose every line is Holdfast's own.
pub const REPORTS: &str = "^(?:(?:not )?(?:resumed|reopened)|took back|brought back|This (?:takes|brings) back\
    |no (?:single )?session |a session on )|; use one of these ids:$";

/// The words that get a capital letter at the start of a notice.
pub const OPENING_WORDS: &str = "a an another answered asked brought cannot checkpoints cleared deleted \
    delivered dismissed ended give interrupted it its kept landed left marked merged no not nothing only \
    pinned pressed pushed queued rebased removed renamed reopened resumed something stopped that the \
    there they this those timed too took turn unconfirmed unpinned your";
