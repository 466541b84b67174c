//! Whether a prompt has arrived, decided from the looks before and after it was typed.

use holdfast_agents::Input;
use holdfast_agents::prompt::{is_frame, is_recorded_as, letters, may_be_command};
use holdfast_protocol::session::{AskKind, Status};
use holdfast_protocol::text;

use super::guards::Look;

/// How much of a prompt is looked for on the screen. It fits on one line of a narrow pane.
const ECHOED_CHARS: usize = 20;

/// How many lines of a screen start with the prompt, frames and marks aside.
fn echoes(styled: &str, prompt: &str) -> usize {
    let start = |line: &str| -> String {
        line.chars().filter(|character| character.is_alphanumeric()).take(ECHOED_CHARS).collect()
    };
    let Some(wanted) = prompt.lines().map(start).find(|line| !line.is_empty()) else { return 0 };
    text::plain(styled).lines().filter(|line| start(line) == wanted).count()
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

impl Look {
    /// Whether `text` has appeared in an input box that was empty `before`, and that the rules no
    /// longer find whole. A text can push the box's frame off the screen, or resemble that frame.
    pub fn shows_in_misread_box(&self, before: &Look, text: &str) -> bool {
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
    pub fn shows_pasted(&self, before: &Look, pasted: &str) -> bool {
        let squeezed = |text: &str| -> String {
            text::plain(text).chars().filter(|c| !c.is_whitespace() && !"│┃".contains(*c)).collect()
        };
        let whole = squeezed(pasted);
        let start = whole.char_indices().rev().take(ECHOED_CHARS).last().map_or(0, |(at, _)| at);
        let (now, before) = (squeezed(&self.styled), squeezed(&before.styled));
        // Short words may also be in the hint that they replace.
        let is_new = |sign: &str| now.contains(sign) && now != before;
        is_new(&whole[start..]) || is_new("[Pasted")
    }

    pub fn has_recorded(&self, before: &Look, text: &str) -> bool {
        let requests = |look: &Look| look.transcript.as_ref().map_or(0, |all| all.last_request);
        let request = &self.session.request;
        (requests(self) > requests(before) || *request != before.session.request)
            && request.as_ref().is_some_and(|request| is_recorded_as(text, request))
    }

    /// Whether the screen shows that the same agent took the text out of its input box: the text
    /// has appeared in its conversation, or a turn has begun.
    pub fn shows_taken(&self, before: &Look, text: &str) -> bool {
        let was_idle = before.session.status == Status::Idle;
        let is_working = was_idle && self.session.status == Status::Working;
        let is_echoed = echoes(&self.styled, text) > echoes(&before.styled, text);
        // A quick turn reaches its first ask between two looks. A menu or a notice needs no turn.
        let is_asking = was_idle
            && !may_be_command(text)
            && self.session.ask.as_ref().is_some_and(|ask| ask.kind != AskKind::Dialog);
        self.agent == before.agent
            && (is_asking || self.input == Input::Empty && (is_working || is_echoed))
    }
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::Ask;

    use super::*;

    #[test]
    fn a_text_that_hides_its_box_is_known_by_its_end() {
        let text = "Rename the module, and then run every test again.";
        let look = |input, status, styled: &str| {
            let mut look = Look { input, styled: styled.into(), ..Look::default() };
            look.session.status = status;
            look
        };
        let before = look(Input::Empty, Status::Idle, "> ");
        let shows =
            |input, status, styled| look(input, status, styled).shows_in_misread_box(&before, text);
        let end = "│ and then run ev ↑\n│ ery test again.\nfooter";
        assert!(shows(Input::Absent, Status::Unknown, end));
        assert!(!shows(Input::Absent, Status::Waiting, end));
        assert!(!shows(Input::Draft("my own words".into()), Status::Idle, end));
        assert!(!shows(Input::Absent, Status::Unknown, "and then run every test again. Not yet"));
    }

    #[test]
    fn an_idle_agent_that_asks_leave_has_taken_the_prompt_and_one_that_shows_a_menu_may_not_have() {
        let look = |status, kind: Option<AskKind>| {
            let mut look = Look { input: Input::Absent, ..Look::default() };
            look.session.status = status;
            look.session.ask = kind.map(|kind| Ask { kind, ..Ask::default() });
            look
        };
        let (idle, working) = (look(Status::Idle, None), look(Status::Working, None));
        let permission = look(Status::Waiting, Some(AskKind::Permission));
        assert!(permission.shows_taken(&idle, "Clean up"));
        assert!(!permission.shows_taken(&working, "Clean up"));
        assert!(!permission.shows_taken(&idle, "/model"));
        assert!(!look(Status::Waiting, Some(AskKind::Dialog)).shows_taken(&idle, "Clean up"));
    }
}
