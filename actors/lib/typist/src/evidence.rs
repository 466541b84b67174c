//! Whether a text has arrived, decided from the snapshots before and after it was typed.

use holdfast_agents::Input;
use holdfast_agents::prompt::{is_frame, is_recorded_as, letters, may_be_command};
use holdfast_protocol::session::{AskKind, Status};
use holdfast_protocol::text;
use holdfast_transcript::Entry;

use crate::snapshot::Snapshot;

/// How much of a prompt is looked for on the screen. It fits on one line of a narrow pane.
const ECHOED_CHARS: usize = 20;

/// How many lines of a screen start with the prompt, frames and marks such as `diff> ` aside.
fn echoes(styled: &str, prompt: &str) -> usize {
    let start = |line: &str| -> String {
        line.chars().filter(|character| character.is_alphanumeric()).take(ECHOED_CHARS).collect()
    };
    let Some(wanted) = prompt.lines().map(start).find(|line| !line.is_empty()) else { return 0 };
    let is_echo = |line: &&str| {
        start(line) == wanted
            || line.split_once("> ").is_some_and(|(_, rest)| start(rest) == wanted)
    };
    text::plain(styled).lines().filter(is_echo).count()
}

/// How many lines of a screen end where the prompt ends, frames and marks aside. A prompt that is
/// too short to be told from other text has none, unless a line in it could be taken for a frame.
fn endings(styled: &str, prompt: &str) -> usize {
    let wanted: Vec<_> = letters(prompt)
        .chars()
        .rev()
        .filter(|one| one.is_alphanumeric())
        .take(ECHOED_CHARS)
        .collect();
    let fewest_chars = if prompt.contains(is_frame) { 1 } else { ECHOED_CHARS };
    if wanted.len() < fewest_chars {
        return 0;
    }
    let mut shown = Vec::new();
    let ends_prompt = |line: &&str| {
        let length = shown.len();
        shown.extend(letters(line).chars().filter(|one| one.is_alphanumeric()));
        shown.len() > length && shown.iter().rev().take(wanted.len()).eq(&wanted)
    };
    text::plain(styled).lines().filter(ends_prompt).count()
}

/// Whether the lowest difference between two screens is one more empty line.
pub fn has_gained_a_line(before: &str, after: &str) -> bool {
    let upwards = |screen: &str| -> Vec<String> {
        let plain = text::plain(screen);
        plain.trim_end().lines().rev().map(|line| line.trim_end().to_owned()).collect()
    };
    let (before, after) = (upwards(before), upwards(after));
    let lowest = before.iter().zip(&after).position(|(old, new)| old != new);
    lowest.is_some_and(|at| after[at].is_empty() && after.get(at + 1) == before.get(at))
}

impl Snapshot {
    /// Whether `text` has appeared in an input box that was empty `before`, and that the rules no
    /// longer find whole. A text can push the box's frame off the screen, or resemble that frame.
    pub(crate) fn shows_in_misread_box(&self, before: &Snapshot, text: &str) -> bool {
        let has_no_other_text = match &self.input {
            Input::Absent => true,
            Input::Draft(draft) => letters(text).contains(&letters(draft)),
            Input::Empty | Input::Unknown => false,
        };
        // Only an agent that works opens a dialog by itself, and the rules may not know that dialog.
        let is_free_of_dialogs =
            before.session.status == Status::Idle || self.session.status == Status::Working;
        before.input == Input::Empty
            && self.is_same_place(before)
            && has_no_other_text
            && is_free_of_dialogs
            && endings(&self.styled, text) > endings(&before.styled, text)
    }

    /// Whether the end of `pasted`, or a placeholder for it, has appeared since `before`.
    pub(crate) fn shows_pasted(&self, before: &Snapshot, pasted: &str) -> bool {
        let squeezed = |text: &str| -> String {
            text::plain(text).chars().filter(|c| !c.is_whitespace() && !"│┃".contains(*c)).collect()
        };
        let whole = squeezed(pasted);
        let start = whole.char_indices().rev().take(ECHOED_CHARS).last().map_or(0, |(at, _)| at);
        let (now, before) = (squeezed(&self.styled), squeezed(&before.styled));
        // Short words may also be in the hint that they replace.
        let is_new = |sign: &str| now.contains(sign) && now != before;
        is_new(&whole[start..]) || is_new(&squeezed(&self.rules().typing.paste_label))
    }

    /// Whether the rows that were read from the transcript have `text` as the user's words.
    pub(crate) fn has_receipt(&self, text: &str) -> bool {
        self.rows.iter().flat_map(|row| &row.entries).any(|entry| match entry {
            Entry::Request(said) | Entry::Interjection(said) => is_recorded_as(text, said),
            _ => false,
        })
    }

    pub(crate) fn has_recorded(&self, before: &Snapshot, text: &str) -> bool {
        let requests = |seen: &Snapshot| seen.transcript.as_ref().map_or(0, |all| all.last_request);
        let request = &self.session.request;
        (requests(self) > requests(before) || *request != before.session.request)
            && request.as_ref().is_some_and(|request| is_recorded_as(text, request))
    }

    /// Whether the screen shows that the same agent took the text out of its input box: the text
    /// has appeared in its conversation, or its turn has reached an ask.
    pub(crate) fn shows_taken(&self, before: &Snapshot, text: &str) -> bool {
        let was_idle = before.session.status == Status::Idle;
        // A text that was found in the box moves out of it, and so shows no more often than before.
        let moved = usize::from(before.has_draft(text));
        let is_echoed = echoes(&self.styled, text) + moved > echoes(&before.styled, text);
        // A quick turn reaches its first ask between two snapshots. A menu or a notice needs no turn.
        let is_asking = was_idle
            && !may_be_command(text)
            && self.session.ask.as_ref().is_some_and(|ask| ask.kind != AskKind::Dialog);
        self.agent == before.agent && (is_asking || self.input == Input::Empty && is_echoed)
    }

    /// Whether a command has changed the conversation, or has left the box and `has_rested`.
    pub(crate) fn shows_command_ran(&self, before: &Self, text: &str, has_rested: bool) -> bool {
        // A menu that the rules do not know hides the box, and the command with it.
        let shown = |seen: &Snapshot| text::plain(&seen.styled).matches(text.trim()).count();
        let is_hidden = || self.is_same_place(before) && shown(self) <= shown(before);
        let has_left = self.input == Input::Empty || self.input == Input::Absent && is_hidden();
        self.agent == before.agent && (has_rested && has_left || !self.is_same_conversation(before))
    }

    /// Whether a command that goes on behind an empty input box has ended. `None` for any other
    /// text. A change of conversation does not prove that end.
    pub(crate) fn shows_command_ended(&self, before: &Snapshot, text: &str) -> Option<bool> {
        if before.rules().is_exit_command(text) {
            return Some(self.agent.is_none());
        }
        let is_over = before.rules().shows_slow_command_ended(text, &before.styled, &self.styled);
        Some(is_over? && self.agent == before.agent)
    }

    /// Whether `text` is a command that has opened its menu. That menu may be read as a draft.
    pub(crate) fn shows_menu_of(&self, before: &Snapshot, text: &str) -> bool {
        let has_menu = self.session.ask.as_ref().is_some_and(|ask| ask.kind == AskKind::Dialog);
        let is_in_box = matches!(&self.input, Input::Draft(draft) if draft.contains(text.trim()));
        may_be_command(text) && self.agent == before.agent && has_menu && !is_in_box
    }
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::Ask;

    use super::*;

    #[test]
    fn a_text_that_hides_its_box_is_known_by_its_end() {
        let text = "Rename the module, and then run every test again.";
        let shown = |input, status, styled: &str| {
            let mut seen = Snapshot { input, styled: styled.into(), ..Snapshot::default() };
            seen.session.status = status;
            seen
        };
        let before = shown(Input::Empty, Status::Idle, "> ");
        let shows = |input, status, styled| {
            shown(input, status, styled).shows_in_misread_box(&before, text)
        };
        let end = "│ and then run ev ↑\n│ ery test again.\nfooter";
        assert!(shows(Input::Absent, Status::Unknown, end));
        assert!(!shows(Input::Absent, Status::Waiting, end));
        assert!(!shows(Input::Draft("my own words".into()), Status::Idle, end));
        assert!(!shows(Input::Absent, Status::Unknown, "and then run every test again. Not yet"));
    }

    #[test]
    fn an_idle_agent_that_asks_permission_has_taken_the_prompt_and_one_that_shows_a_menu_may_not_have()
     {
        let shown = |status, kind: Option<AskKind>| {
            let mut seen = Snapshot { input: Input::Absent, ..Snapshot::default() };
            seen.session.status = status;
            seen.session.ask = kind.map(|kind| Ask { kind, ..Ask::default() });
            seen
        };
        let (idle, working) = (shown(Status::Idle, None), shown(Status::Working, None));
        let permission = shown(Status::Waiting, Some(AskKind::Permission));
        assert!(permission.shows_taken(&idle, "Clean up"));
        assert!(!permission.shows_taken(&working, "Clean up"));
        assert!(!permission.shows_taken(&idle, "/model"));
        assert!(!shown(Status::Waiting, Some(AskKind::Dialog)).shows_taken(&idle, "Clean up"));
    }

    #[test]
    fn an_echo_is_found_behind_a_mark_with_letters() {
        assert_eq!(echoes("diff> Quote it\n❯ Quote it\nI will Quote it", "Quote it"), 2);
    }

    #[test]
    fn a_line_break_in_the_draft_is_told_from_other_redraws() {
        let before = "tips\n > Make it\n\n workspace\n\n";
        assert!(has_gained_a_line(before, " > Make it\n  \n\n \x1b[2mworkspace\n"));
        for after in
            [before, "more tips\n > Make it\n\n workspace", " > Make it\nhint\n\n workspace"]
        {
            assert!(!has_gained_a_line(before, after), "{after}");
        }
    }
}
