//! The command line, and which front end carries out each command.

mod help;
#[cfg(test)]
mod reference_tests;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use holdfast_protocol::Role;
use holdfast_protocol::operations::{Interrupt, Pin, PressKeys, Rename, Sleep};

use crate::admin::{completions, doctor, integrate, relay, role, service};
use crate::attach::{existing, handoff, new, resume, start};
use crate::cli::*;
use crate::client::ending;
use crate::client::service::Service;
use crate::output::Output;
use crate::present::complaint;
use crate::{mcp, tui, web};

const AFTER_HELP: &str = "\
With no command, shows the live board. SESSION is an id, a name, or a tmux pane id such as %3.

Exit codes: 0 done, 1 failed, 2 usage, 3 ambiguous, 4 nothing matched, 5 refused as unsafe, \
124 timed out.

Example:
  holdfast wait api --status idle,waiting && holdfast show api";

/// An always-on supervisor for coding agents in terminals
#[derive(Parser)]
#[command(name = "holdfast", version, after_help = AFTER_HELP)]
pub struct Cli {
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

// Defining every command's arguments takes a millisecond, so only those of the one that runs are.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Ls(ls::Args),
    Show(show::Args),
    Transcript(transcript::Args),
    Count(count::Args),
    Events(events::Args),
    Wait(wait::Args),
    Capture(capture::Args),
    New(new::Args),
    Attach(existing::Args),
    /// End a held session and its jobs, or close a tmux pane
    #[command(after_help = "Example:\n  holdfast kill api")]
    Kill {
        /// An id, a name, or a tmux pane id
        session: String,
    },
    Start(start::Args),
    Diff(diff::Args),
    Turns(turns::Args),
    Undo(turns::UndoArgs),
    Review(review::Args),
    Update(update::Args),
    Land(land::Args),
    Handoff(handoff::Args),
    Finish(finish::Args),
    Send(send::Args),
    Queue(queue::Args),
    Answer(answer::Args),
    /// End an agent's running turn; the agent stays
    #[command(
        after_help = "Exits 5 if it is idle. Its queued prompts are held.\n\nExample:\n  holdfast interrupt api"
    )]
    Interrupt {
        /// An id, a name, or a tmux pane id
        session: String,
    },
    /// Press named keys in a session, for what no other command covers
    #[command(
        after_help = "A key is a letter, a digit, C- and a letter, or Enter, Escape, Up, Down, Left, Right, Tab, S-Tab, Space, Backspace, Delete, Home, End, PageUp or PageDown. Enter approves a dialog.\n\nExample:\n  holdfast keys api Down Down Enter"
    )]
    Keys {
        /// An id, a name, or a tmux pane id
        session: String,
        /// At most 32 keys
        #[arg(required = true, value_name = "KEY")]
        keys: Vec<String>,
    },
    Pr(pr::Args),
    Dismiss(dismiss::Args),
    /// Give a session a name, which follows its pane
    #[command(after_help = "Example:\n  holdfast rename main:1.0 login")]
    Rename {
        /// An id, a name, or a tmux pane id
        session: String,
        /// 1 to 64 characters, with no `:`
        name: String,
    },
    /// Keep a session at the top of the boards
    #[command(after_help = "Example:\n  holdfast pin api")]
    Pin {
        /// An id, a name, or a tmux pane id
        session: String,
        /// Unpin it
        #[arg(long)]
        off: bool,
    },
    /// Mark a session as read, or all of them
    #[command(after_help = "Example:\n  holdfast mark-read --all")]
    MarkRead {
        /// An id, a name, or a tmux pane id
        #[arg(required_unless_present = "all")]
        session: Option<String>,
        /// Every session
        #[arg(long, conflicts_with = "session")]
        all: bool,
    },
    History(history::Args),
    Resume(resume::Args),
    /// End an idle agent to free its memory, and keep its row; a prompt wakes it
    #[command(after_help = "Example:\n  holdfast sleep api")]
    Sleep {
        /// An id, a name, or a tmux pane id
        session: String,
    },
    Forget(forget::Args),
    Usage(usage::Args),
    Agents(agents::Args),
    /// Print the board as short text for an assistant
    #[command(
        after_help = "Example:\n  holdfast digest | claude -p 'Who should fix the login test?'"
    )]
    Digest,
    Web(web::Args),
    /// Serve the board to an assistant, as an MCP server on standard input and output
    #[command(after_help = "Example:\n  claude mcp add --scope user holdfast -- holdfast mcp")]
    Mcp,
    Integrate(integrate::Args),
    Replay(replay::Args),
    Report(report::Args),
    Snapshot(snapshot::Args),
    Escrow(escrow::Args),
    Service(service::Args),
    /// Check tmux, agents, the model, GitHub, storage and limits, and say how to mend what is wrong
    #[command(after_help = "Example:\n  holdfast doctor")]
    Doctor,
    /// Print the completion script for a shell
    #[command(
        after_help = "Example:\n  holdfast completions fish > ~/.config/fish/completions/holdfast.fish"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command into a folder
    #[command(after_help = "Example:\n  holdfast manual ~/.local/share/man/man1")]
    Manual {
        folder: PathBuf,
    },
}

/// The commands that only Holdfast itself runs. They are parsed apart, so that no help, completion
/// or suggestion names them.
#[derive(Parser)]
#[command(name = "holdfast", about = None, long_about = None)]
enum Internal {
    /// Run one role of the service
    Role { name: String },
    /// Serve the board to another machine
    Relay,
}

/// The most of one argument that a usage error repeats.
const MAX_ECHOED_CHARS: usize = 80;

/// Carries out this process's command line.
pub fn run() -> anyhow::Result<()> {
    if !std::env::args_os()
        .nth(1)
        .is_some_and(|word| word.to_str().is_some_and(Internal::has_subcommand))
    {
        if help::is_asked_for() {
            return Ok(help::grouped(whole::<Cli>()).print_help()?);
        }
        return parse::<Cli>().run();
    }
    let service = &Service::from_env()?;
    match parse() {
        Internal::Role { name } if name == Role::Web.name() => web::run_role(service),
        Internal::Role { name } => role::run(&service.home, &name),
        Internal::Relay => relay::run(service),
    }
}

/// The definition with every command in it whole. Parsing builds only the command that was named.
fn whole<T: Parser>() -> clap::Command {
    let mut command = T::command();
    command.build();
    command
}

/// Exits on a usage error, as clap does, but never echoes a long argument whole.
fn parse<T: Parser>() -> T {
    T::try_parse().unwrap_or_else(|error| {
        // The program's help lists what each command is for, which only the whole definition says.
        let is_help = error.kind() == ErrorKind::DisplayHelp;
        let error =
            is_help.then(|| whole::<T>().try_get_matches().err()).flatten().unwrap_or(error);
        let whole = error.to_string();
        let shorten = |message: String, word: std::ffi::OsString| {
            let word = word.to_string_lossy();
            let value = word
                .split_once('=')
                .filter(|_| word.starts_with("--"))
                .map_or(&*word, |(_, value)| value);
            message.replace(value, &complaint::without_middle(value, MAX_ECHOED_CHARS))
        };
        let short = complaint::short(&std::env::args_os().skip(1).fold(whole.clone(), shorten));
        if !error.use_stderr() || short == whole.trim_end() {
            error.exit()
        }
        let _ = writeln!(std::io::stderr(), "{short}");
        std::process::exit(error.exit_code())
    })
}

impl Cli {
    fn run(self) -> anyhow::Result<()> {
        let (service, output) = (&Service::from_env()?, Output { json: self.json });
        let command = match self.command {
            Some(command) => command,
            None if !self.json && std::io::stdout().is_terminal() => return tui::run(service),
            None => Command::Ls(ls::Args::default()),
        };
        match command {
            Command::Ls(args) => args.run(service, output),
            Command::Show(args) => args.run(service, output),
            Command::Count(args) => args.run(service, output),
            Command::Events(args) => args.run(service),
            Command::Wait(args) => args.run(service, output),
            Command::Capture(args) => args.run(service, output),
            Command::Attach(args) => args.run(service),
            Command::New(args) => args.run(service, output),
            Command::Kill { session } => {
                let ended = ending::kill(service, &session)?;
                if ended.left_running || ended.stopped {
                    crate::output::note(&ended.message);
                }
                output.report(&ended, String::new)
            }
            Command::Snapshot(args) => args.run(service, output),
            Command::Escrow(args) => args.run(service, output),
            Command::Pr(args) => args.run(service, output),
            Command::Dismiss(args) => args.run(service, output),
            Command::Digest => digest(service, output),
            Command::Web(args) => args.run(service, output),
            Command::Mcp => mcp::run(service),
            Command::Integrate(args) => args.run(&service.home, output),
            Command::Replay(args) => args.run(service, output),
            Command::Send(args) => args.run(service, output),
            Command::Answer(args) => args.run(service, output),
            Command::Report(args) => args.run(service, output),
            Command::Service(args) => args.run(service, output),
            Command::Transcript(args) => args.run(service, output),
            Command::Queue(args) => args.run(service, output),
            Command::Interrupt { session } => steer(service, output, &session, Interrupt),
            Command::Keys { session, keys } => steer(service, output, &session, PressKeys { keys }),
            Command::Rename { session, name } => steer(service, output, &session, Rename { name }),
            Command::Pin { session, off } => steer(service, output, &session, Pin { pinned: !off }),
            Command::MarkRead { session, .. } => mark_read(service, output, session.as_deref()),
            Command::History(args) => args.run(service, output),
            Command::Sleep { session } => steer(service, output, &session, Sleep),
            Command::Forget(args) => args.run(service, output),
            Command::Resume(args) => args.run(service, output),
            Command::Diff(args) => args.run(service, output),
            Command::Turns(args) => args.run(service, output),
            Command::Undo(args) => args.run(service, output),
            Command::Review(args) => args.run(service, output),
            Command::Update(args) => args.run(service, output),
            Command::Land(args) => args.run(service, output),
            Command::Handoff(args) => args.run(service, output),
            Command::Finish(args) => args.run(service, output),
            Command::Start(args) => args.run(service, output),
            Command::Usage(args) => args.run(service, output),
            Command::Agents(args) => args.run(service, output),
            Command::Doctor => doctor::run(service, output),
            Command::Completions { shell } => completions::print(shell, Cli::command()),
            Command::Manual { folder } => completions::write_manual(&folder, Cli::command()),
        }
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    fn assert_has_example(command: &clap::Command) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.contains("Example") && help.contains("holdfast "), "{}", command.get_name());
        let is_ours = |sub: &&clap::Command| !sub.is_hide_set() && sub.get_name() != "help";
        command.get_subcommands().filter(is_ours).for_each(assert_has_example);
    }

    #[test]
    fn every_command_is_in_one_group_of_the_help() {
        let command = whole::<Cli>();
        let mut names: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
        let mut grouped: Vec<_> =
            help::GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        grouped.extend(help::PLUMBING.split(' ').chain(["help"]));
        names.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, names);
    }

    #[test]
    fn every_help_has_an_example() {
        assert_has_example(&whole::<Cli>());
    }
}
