//! Real tmux servers and their panes.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use crate::command::run;
use crate::process::Process;
use crate::pty::Pty;
use crate::sandbox::Sandbox;
use crate::terminal::{COLUMNS, Key, ROWS, SHELL, Terminal, quoted};
use crate::wait::wait_for;

/// One tmux server. It starts with its first session.
#[derive(Clone)]
pub struct Tmux<'a> {
    sandbox: &'a Sandbox,
    socket: [OsString; 2],
}

impl<'a> Tmux<'a> {
    /// The server that a bare `tmux` reaches.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self::named(sandbox, "default")
    }

    /// The server of `tmux -L NAME`, with its socket under `TMUX_TMPDIR`.
    pub fn named(sandbox: &'a Sandbox, name: &str) -> Self {
        Self { sandbox, socket: ["-L".into(), name.into()] }
    }

    /// The server of `tmux -S SOCKET`.
    pub fn at(sandbox: &'a Sandbox, socket: &Path) -> Self {
        Self { sandbox, socket: ["-S".into(), socket.into()] }
    }

    /// Runs a tmux command, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        run(&mut self.command(args)).exits(0).stdout.trim_end().to_owned()
    }

    /// Opens a detached session with a shell.
    #[track_caller]
    pub fn session(&self, name: &str) -> Pane<'a> {
        self.open(&[
            "new-session",
            "-d",
            "-s",
            name,
            "-x",
            &COLUMNS.to_string(),
            "-y",
            &ROWS.to_string(),
        ])
    }

    /// The server's process.
    #[track_caller]
    pub fn process(&self) -> Process {
        live_process(&self.run(&["display-message", "-p", "#{pid}"]))
    }

    /// The id of the pane that each attached client shows, one a line.
    #[track_caller]
    pub fn viewed_panes(&self) -> String {
        self.run(&["list-clients", "-F", "#{pane_id}"])
    }

    /// Waits until an attached client shows this pane.
    #[track_caller]
    pub fn wait_viewed(&self, pane: &Pane<'_>) {
        let what = format!("a client to show pane {}", pane.id);
        wait_for(&what, || self.viewed_panes(), |panes| panes.lines().any(|id| id == pane.id));
    }

    /// Attaches a client to the pane, in a terminal of its own.
    #[track_caller]
    pub fn attach(&self, pane: &Pane<'_>) -> Pty<'a> {
        let terminal = Pty::open(self.sandbox);
        let [option, socket] = self.socket.each_ref().map(quoted);
        terminal.enter(&format!("tmux {option} {socket} attach-session -t {}", pane.id));
        self.wait_viewed(pane);
        terminal
    }

    fn command(&self, args: &[&str]) -> Command {
        // With a whole path, the standard library starts it without a `fork`.
        let mut command = self.sandbox.command(crate::system_program("tmux"));
        command.args(["-u", "-f", "/dev/null"]).args(&self.socket).args(args);
        command
    }

    #[track_caller]
    fn open(&self, how: &[&str]) -> Pane<'a> {
        let id = self.run(&[how, &["-P", "-F", "#{pane_id}"], &SHELL].concat());
        let pane = Pane { server: self.clone(), id };
        pane.wait_text("$");
        pane
    }
}

/// One pane, which began with a shell.
#[derive(Clone)]
pub struct Pane<'a> {
    server: Tmux<'a>,
    id: String,
}

impl Pane<'_> {
    /// Such as `%3`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The pane's first process.
    #[track_caller]
    pub fn shell(&self) -> Process {
        live_process(&self.format("#{pane_pid}"))
    }

    /// Expands a tmux format for this pane.
    #[track_caller]
    pub fn format(&self, format: &str) -> String {
        self.server.run(&["display-message", "-p", "-t", &self.id, format])
    }

    /// Resizes its window, and waits until its terminal has the new size.
    #[track_caller]
    pub fn resize(&self, columns: u16, rows: u16) {
        let (x, y) = (columns.to_string(), rows.to_string());
        self.server.run(&["resize-window", "-t", &self.id, "-x", &x, "-y", &y]);
        let mut stty = self.sandbox().command("stty");
        stty.args(["-F", &self.format("#{pane_tty}"), "size"]);
        wait_for("the new size", || run(&mut stty).stdout, |size| *size == format!("{y} {x}\n"));
    }

    /// The modes that a program can set, by tmux's names for them.
    #[track_caller]
    pub fn modes(&self) -> String {
        let modes = [
            "alternate_on",
            "cursor_flag",
            "insert_flag",
            "keypad_cursor_flag",
            "keypad_flag",
            "mouse_any_flag",
            "mouse_sgr_flag",
            "origin_flag",
            "wrap_flag",
            "scroll_region_upper",
            "scroll_region_lower",
        ];
        self.format(&modes.map(|mode| format!("{mode}=#{{{mode}}}")).join(" "))
    }

    /// All that a person could tell two panes apart by: text, colours, cursor and modes.
    #[track_caller]
    pub fn appearance(&self) -> String {
        let styled = self.server.run(&["capture-pane", "-p", "-e", "-N", "-t", &self.id]);
        let cursor = self.format("#{cursor_x},#{cursor_y}");
        format!("{}\ncursor={cursor} {}", cells(&styled), self.modes())
    }

    /// Its scrollback and screen.
    #[track_caller]
    pub fn history(&self) -> String {
        self.server.run(&["capture-pane", "-p", "-S", "-", "-t", &self.id])
    }

    /// Opens another window in this pane's session, without going to it.
    #[track_caller]
    pub fn new_window(&self) -> Self {
        self.server.open(&["new-window", "-d", "-t", &self.format("#{session_id}:")])
    }

    /// Opens another pane in this one's window, without going to it.
    #[track_caller]
    pub fn split(&self) -> Self {
        self.server.open(&["split-window", "-d", "-t", &self.id])
    }

    /// Closes it. If it is the server's last, this waits until the server has ended too.
    #[track_caller]
    pub fn close(self) {
        let server = self.server.process();
        let is_last = self.server.run(&["list-panes", "-a"]).lines().count() == 1;
        self.server.run(&["kill-pane", "-t", &self.id]);
        if is_last {
            server.wait_ended();
        }
    }
}

impl Terminal for Pane<'_> {
    fn sandbox(&self) -> &Sandbox {
        self.server.sandbox
    }

    fn press(&self, key: Key) {
        let name = match key {
            Key::Enter => "Enter".to_owned(),
            Key::Escape => "Escape".to_owned(),
            Key::BackTab => "BTab".to_owned(),
            Key::Ctrl(letter) => format!("C-{letter}"),
            // By number, since tmux takes a bare `;` for the end of the command.
            Key::Char(character) => format!("{:#x}", u32::from(character)),
        };
        self.server.run(&["send-keys", "-t", &self.id, &name]);
    }

    fn paste(&self, text: &str) {
        let mut input =
            tempfile::tempfile_in(self.sandbox().root()).expect("making a scratch file");
        input
            .write_all(text.as_bytes())
            .and_then(|()| input.rewind())
            .expect("writing a scratch file");
        let buffer = format!("paste{}", self.id);
        run(self.server.command(&["load-buffer", "-b", &buffer, "-"]).stdin(input)).exits(0);
        self.server.run(&["paste-buffer", "-p", "-d", "-b", &buffer, "-t", &self.id]);
    }

    fn screen(&self) -> String {
        self.server.run(&["capture-pane", "-p", "-t", &self.id])
    }

    fn tmux_address(&self) -> Option<String> {
        Some(self.format("#{session_name}:#{window_id}.#{pane_id}"))
    }
}

/// Styled text in one spelling: the same cells can be reached by different escape sequences.
fn cells(styled: &str) -> String {
    let [rows, columns] = [ROWS, COLUMNS].map(|count| count.try_into().expect("it is not zero"));
    let mut emulator = vt100::Parser::new(rows, columns, 0);
    emulator.process(styled.replace('\n', "\r\n").as_bytes());
    let (mut text, mut last_style) = (String::new(), String::new());
    for row in 0..ROWS {
        for cell in (0..COLUMNS).filter_map(|column| emulator.screen().cell(row, column)) {
            let glyph = if cell.has_contents() { cell.contents() } else { " " };
            let ink = (glyph != " " || cell.inverse() || cell.underline())
                .then(|| (cell.fgcolor(), cell.bold(), cell.dim(), cell.italic()));
            let style = format!("{:?}", (cell.bgcolor(), cell.inverse(), cell.underline(), ink));
            if !cell.is_wide_continuation() {
                if style != last_style {
                    text += &style;
                }
                text += glyph;
                last_style = style;
            }
        }
        text.push('\n');
    }
    text
}

#[track_caller]
fn live_process(pid: &str) -> Process {
    Process::find(pid.parse().expect("tmux prints a pid"))
        .expect("the process that tmux names is alive")
}
