//! `holdfast --help`, with the commands grouped by job. clap lists them under one heading only.

use clap::Command;

/// The daily jobs come first.
pub const GROUPS: [(&str, &str); 8] = [
    ("See what needs you", "ls show transcript web"),
    ("Start, review and finish work", "start diff review turns undo update land handoff pr finish"),
    ("Steer an agent", "send answer interrupt queue keys attach"),
    ("Come back to work", "history resume sleep usage forget"),
    ("Keep the board tidy", "rename pin mark-read dismiss"),
    ("Shells that do not die", "new kill capture snapshot escrow"),
    ("For scripts and assistants", "wait events count digest mcp report replay"),
    ("Set up and repair", "doctor agents integrate service completions manual"),
];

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
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}
