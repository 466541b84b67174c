//! What each key does. The help page is drawn from the same table.

use ratatui::crossterm::event::KeyCode::Char;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use self::Key::{Control, Plain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Jump,
    Answer,
    Reply,
    Read,
    Interrupt,
    Queue,
    Keys,
    Mark,
    Rename,
    Pin,
    MarkAllRead,
    End,
    Start,
    Diff,
    Turns,
    Undo,
    Update,
    Land,
    HandOff,
    Fork,
    Stack,
    Finish,
    Feedback,
    Integrate,
    Sleep,
    Past,
    ResumeAll,
    Dismiss,
    ClearError,
    Correct,
    New,
    Detail,
    NextInNeed,
    PreviousInNeed,
    Down,
    Up,
    PageDown,
    PageUp,
    First,
    Last,
    Search,
    History,
    Group,
    Panel,
    Back,
    Help,
    Repaint,
    Quit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Plain(KeyCode),
    Control(char),
}

impl Key {
    /// `None` for a chord that the board has no use for.
    pub fn of(event: KeyEvent) -> Option<Key> {
        match (event.modifiers - KeyModifiers::SHIFT, event.code) {
            (KeyModifiers::NONE, code) => Some(Plain(code)),
            (KeyModifiers::CONTROL, Char(letter)) => Some(Control(letter)),
            _ => None,
        }
    }

    /// The place, from 0, that a digit stands for in a numbered list.
    pub fn place(self) -> Option<usize> {
        let Plain(Char(digit)) = self else { return None };
        (digit.to_digit(10)? as usize).checked_sub(1)
    }

    /// Its name as `holdfast keys` takes it.
    pub fn name(self) -> Option<String> {
        let name = match self {
            Plain(Char(' ')) => "Space".to_owned(),
            Plain(Char(character)) => character.to_string(),
            Plain(KeyCode::BackTab) => "S-Tab".to_owned(),
            Plain(code) => format!("{code:?}"),
            Control(letter) => format!("C-{letter}"),
        };
        holdfast_wire::key::Key::try_from(name.clone()).ok().map(|_| name)
    }

    pub fn command(self) -> Option<Command> {
        BINDINGS.iter().find(|binding| binding.keys.contains(&self)).map(|binding| binding.command)
    }
}

pub struct Binding {
    command: Command,
    keys: &'static [Key],
    pub label: &'static str,
    pub meaning: &'static str,
}

const fn bind(
    command: Command,
    keys: &'static [Key],
    label: &'static str,
    meaning: &'static str,
) -> Binding {
    Binding { command, keys, label, meaning }
}

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    bind(Command::Jump, &[Plain(KeyCode::Enter)], "Enter", "go to the session's pane"),
    bind(Command::Answer, &[Plain(Char('a'))], "a 1-9", "answer its dialog"),
    bind(Command::Reply, &[Plain(Char('r'))], "r", "reply; queues if it is busy"),
    bind(Command::Read, &[Plain(Char('t'))], "t", "read its conversation"),
    bind(Command::Start, &[Plain(Char('s'))], "s", "start an agent on a task"),
    bind(Command::Diff, &[Plain(Char('D'))], "D", "review what is new in its diff"),
    bind(Command::Turns, &[Plain(Char('T'))], "T", "its turns, and what each changed"),
    bind(Command::Undo, &[Plain(Char('U'))], "U", "undo its last turn, or redo"),
    bind(Command::Update, &[Plain(Char('B'))], "B", "update it from its base"),
    bind(Command::Land, &[Plain(Char('L'))], "L", "land it, or open a pull request"),
    bind(Command::HandOff, &[Plain(Char('A'))], "A", "hand it over to another agent"),
    bind(Command::Fork, &[Plain(Char('Y'))], "Y", "fork its conversation and files"),
    bind(Command::Stack, &[Plain(Char('S'))], "S", "start a task that builds on it"),
    bind(Command::Finish, &[Plain(Char('F'))], "F", "finish it, and remove its worktree"),
    bind(Command::Feedback, &[Plain(Char('f'))], "f", "send it its PR's failures and comments"),
    bind(Command::Interrupt, &[Plain(Char('i'))], "i", "interrupt its turn"),
    bind(Command::Queue, &[Plain(Char('u'))], "u", "queued prompts"),
    bind(Command::Keys, &[Plain(Char('K'))], "K", "press keys in it"),
    bind(Command::Mark, &[Plain(Char('m'))], "m", "tick it, to reply to several"),
    bind(Command::Rename, &[Plain(Char('R'))], "R", "rename it"),
    bind(Command::Pin, &[Plain(Char('P'))], "P", "pin or unpin it"),
    bind(Command::MarkAllRead, &[Plain(Char('M'))], "M", "mark all read"),
    bind(Command::End, &[Plain(Char('X'))], "X", "end it, after a confirmation"),
    bind(Command::Sleep, &[Plain(Char('z'))], "z", "put it to sleep"),
    bind(Command::Past, &[Plain(Char('o'))], "o", "old conversations: search, resume"),
    bind(Command::ResumeAll, &[Plain(Char('O'))], "O", "resume all that were cut off"),
    bind(Command::Integrate, &[Plain(Char('I'))], "I", "set its agent up, by integrate"),
    bind(Command::Dismiss, &[Plain(Char('d'))], "d", "dismiss an item of its summary"),
    bind(Command::ClearError, &[Plain(Char('e'))], "e", "clear its error"),
    bind(Command::Correct, &[Plain(Char('c'))], "c", "correct or add a pull request"),
    bind(Command::New, &[Plain(Char('n'))], "n", "new held session, in the selected one's folder"),
    bind(Command::Detail, &[Plain(Char(' ')), Plain(KeyCode::Right), Plain(Char('l'))], "Space → l", "full detail; marks it read"),
    bind(Command::NextInNeed, &[Plain(KeyCode::Tab), Plain(Char(']'))], "Tab ]", "next session that needs you"),
    bind(Command::PreviousInNeed, &[Plain(KeyCode::BackTab), Plain(Char('['))], "Shift-Tab [", "the one before"),
    bind(Command::Down, &[Plain(KeyCode::Down), Plain(Char('j')), Control('n')], "↓ j Ctrl-N", "down"),
    bind(Command::Up, &[Plain(KeyCode::Up), Plain(Char('k')), Control('p')], "↑ k Ctrl-P", "up"),
    bind(Command::PageDown, &[Plain(KeyCode::PageDown), Control('d')], "PgDn Ctrl-D", "a page down"),
    bind(Command::PageUp, &[Plain(KeyCode::PageUp), Control('u')], "PgUp Ctrl-U", "a page up"),
    bind(Command::First, &[Plain(KeyCode::Home), Plain(Char('g'))], "Home g", "to the top"),
    bind(Command::Last, &[Plain(KeyCode::End), Plain(Char('G'))], "End G", "to the bottom"),
    bind(Command::Search, &[Plain(Char('/'))], "/", "search"),
    bind(Command::History, &[Plain(Char('H')), Control('r')], "H Ctrl-R", "show or hide removed PRs"),
    bind(Command::Group, &[Plain(Char('p'))], "p", "group by project or by urgency"),
    bind(Command::Panel, &[Plain(Char('v'))], "v", "hide or show the detail panel"),
    bind(Command::Back, &[Plain(KeyCode::Esc), Plain(KeyCode::Left), Plain(Char('h'))], "Esc ← h", "back; clears a search"),
    bind(Command::Help, &[Plain(Char('?'))], "?", "help"),
    bind(Command::Repaint, &[Control('l')], "Ctrl-L", "redraw"),
    bind(Command::Quit, &[Plain(Char('q')), Control('c')], "q Ctrl-C", "quit; the service runs on"),
];

/// The keys that an open diff has besides those, or in their place.
pub const DIFF_KEYS: &[(&str, &str)] = &[
    ("Enter c", "comment on the line"),
    ("x", "delete the comment"),
    ("S", "send the drafts; marks it reviewed"),
    ("V", "only mark it reviewed"),
    ("L", "land it, or open a pull request"),
    ("w", "show what is new, one turn, or all"),
    ("< >", "the turn before, or after"),
    ("Tab Shift-Tab", "the next file, or the one before"),
    ("/ n N", "search; next match, or the one before"),
    (".", "read the diff again"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_is_shadowed_by_an_earlier_binding() {
        for binding in BINDINGS {
            let reaches = |key: &Key| key.command() == Some(binding.command);
            assert!(binding.keys.iter().all(reaches), "{}", binding.label);
        }
    }

    #[test]
    fn the_manual_lists_every_binding() {
        let manual = include_str!("../../docs/board.md").replace('`', "");
        let labels = BINDINGS.iter().map(|it| it.label).chain(DIFF_KEYS.iter().map(|it| it.0));
        for label in labels {
            assert!(manual.contains(&format!("| {label} |")), "docs/board.md lacks {label}");
        }
    }
}
