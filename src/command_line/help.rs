//! `holdfast --help`, with the commands grouped by job. clap lists them under one heading only.

use clap::Command;

/// The daily commands come first, in the order of a day's work.
pub const GROUPS: [(&str, &str); 7] = [
    ("Every day", "ls show start attach send answer diff undo update land finish resume"),
    ("More on a task", "transcript turns review pr handoff interrupt queue keys"),
    ("Come back to work", "history web sleep usage forget"),
    ("Keep the board tidy", "rename pin mark-read dismiss"),
    ("Shells that do not die", "new kill capture snapshot"),
    ("For scripts and assistants", "wait events count mcp"),
    ("Set up and repair", "doctor agents integrate service completions"),
];
/// The commands that are only named, last.
pub const PLUMBING: &str = "escrow replay report manual digest";

/// Whether this process's command line asks for the help of the whole program.
pub fn is_asked_for() -> bool {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    matches!(&words[..], [word] if ["-h", "--help", "help"].iter().any(|help| word == help))
}

pub fn grouped(command: Command) -> Command {
    let (heading, literal) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let width = command.get_subcommands().map(|one| one.get_name().len()).max().unwrap_or(0);
    let mut list = String::new();
    for (job, names) in GROUPS {
        list += &format!("{heading}{job}:{heading:#}\n");
        for one in names.split(' ').filter_map(|name| command.find_subcommand(name)) {
            let about = one.get_about().map(ToString::to_string).unwrap_or_default();
            list += &format!("  {literal}{:width$}{literal:#}  {about}\n", one.get_name());
        }
        list.push('\n');
    }
    list += &format!("{heading}Plumbing:{heading:#} {}\n\n", PLUMBING.replace(' ', ", "));
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}
