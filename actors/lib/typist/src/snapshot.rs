//! A session at one moment, and whether it is safe to type there.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use holdfast_agents::native::{Interface, Outcome};
use holdfast_agents::prompt::{letters, may_be_command};
use holdfast_agents::rules::Rules;
use holdfast_agents::{Controls, Input, OpenRequest};
use holdfast_board::queue::Target;
use holdfast_os::ProcessId;
use holdfast_protocol::session::{Ask, Session, Status};
use holdfast_protocol::{Failure, Obstacle};
use holdfast_transcript::{Row, Timeline};
use holdfast_wire::key::Key;

#[derive(Clone, Default)]
pub struct Snapshot {
    pub session: Session,
    pub agent: Option<ProcessId>,
    /// Whether keys would reach the agent, and not a shell or an editor in front of it.
    pub has_keyboard: bool,
    pub input: Input,
    pub controls: Option<Arc<dyn Controls>>,
    pub bindings: KeyBindings,
    /// Its verified conversation, if that has a transcript which would record a prompt.
    pub transcript: Option<Timeline>,
    /// The part of a transcript that [`Action::ReadRows`](crate::Action::ReadRows) asked for.
    pub rows: Vec<Row>,
    pub ask_age: Duration,
    /// The screen, with its colours.
    pub styled: String,
    /// A state of the pane in which keys would go astray.
    pub obstacle: Option<&'static str>,
    /// Whether the agent runs in a terminal that has no screen to read and takes no keys.
    pub has_no_pane: bool,
    pub link: Option<LinkView>,
    /// What has become of the last [`Action::Order`](crate::Action::Order).
    pub outcome: Outcome,
}

/// An agent's link to its own interface.
#[derive(Clone)]
pub struct LinkView {
    pub interface: &'static Interface,
    pub instance: String,
    /// Why it takes no prompt now.
    pub refusal: Option<String>,
    /// The request behind the row's ask, if the link can answer that.
    pub request: Option<OpenRequest>,
}

/// What an agent's own settings make of the usual keys. An error says which file rebinds one.
#[derive(Clone)]
pub struct KeyBindings {
    pub submit: Result<Vec<Key>, String>,
    pub interrupt: Result<(), String>,
}

impl Default for KeyBindings {
    fn default() -> KeyBindings {
        KeyBindings { submit: Ok(vec![Key::Enter]), interrupt: Ok(()) }
    }
}

impl Snapshot {
    pub(crate) fn rules(&self) -> &Rules {
        static NONE: LazyLock<Rules> = LazyLock::new(Rules::default);
        self.controls.as_deref().map_or(&NONE, Controls::rules)
    }

    pub(crate) fn reaches_pane(&self) -> Result<(), &'static str> {
        match self.obstacle {
            Some(obstacle) => Err(obstacle),
            None if self.session.stale => Err(Obstacle::Stale.sentence()),
            None if self.agent.is_some() && !self.has_keyboard => {
                Err(Obstacle::NotInForeground.sentence())
            }
            None => Ok(()),
        }
    }

    pub(crate) fn has_pane(&self) -> Result<(), Failure> {
        match (self.has_no_pane, &self.link) {
            (false, _) => Ok(()),
            (true, None) => Err(Failure::refused(Obstacle::NoTerminal)),
            (true, Some(_)) => Err(Failure::not_typed("that can be done only in its own terminal")),
        }
    }

    /// Whether the screen shows a turn while the status is idle. An agent may draw the start of a turn
    /// before it records that, and record the end before it redraws, so this is waited out. If it
    /// lasts the status holds, since the text of a reply can look like a spinner.
    pub(crate) fn disagrees_about_turn(&self) -> bool {
        self.session.status == Status::Idle && self.rules().shows_turn(&self.styled)
    }

    pub(crate) fn allows_paste(&self, mid_turn: bool, raw: bool) -> Result<(), Failure> {
        self.is_unoccupied(mid_turn, raw)?;
        self.bindings.submit.as_ref().map(drop).map_err(Failure::not_typed)
    }

    /// Whether no turn, dialog or draft is in the way of a prompt or of ending the agent.
    pub(crate) fn is_unoccupied(&self, mid_turn: bool, raw: bool) -> Result<(), Failure> {
        if self.session.stale {
            return Err(Failure::refused(Obstacle::Stale));
        }
        self.reaches_pane().map_err(Failure::not_typed)?;
        if self.agent.is_none() {
            return if raw { Ok(()) } else { Err(Failure::refused(Obstacle::NoAgent)) };
        }
        let of_agent = Obstacle::of_agent(self.session.status, &self.session.jobs);
        // Before the input box, which an agent may hide or not yet have cleared while it works.
        let obstacle =
            of_agent.filter(|it| !(mid_turn && it.is_only_busy())).or(match self.input {
                Input::Absent => Some(Obstacle::NoInputBox),
                Input::Draft(_) => Some(Obstacle::Draft),
                Input::Empty | Input::Unknown => None,
            });
        obstacle.map_or(Ok(()), |obstacle| Err(Failure::refused(obstacle)))
    }

    /// Whether the conversation is still the `earlier` one. Becoming verified is no change.
    pub(crate) fn is_still_in(&self, earlier: &Option<String>) -> bool {
        earlier.is_none() || *earlier == self.session.identity.conversation
    }

    pub(crate) fn is_of(&self, target: &Option<Target>) -> bool {
        let is_it =
            |it: &Target| self.agent == Some(it.process) && self.is_still_in(&it.conversation);
        target.as_ref().is_none_or(is_it)
    }

    pub(crate) fn is_same_conversation(&self, before: &Snapshot) -> bool {
        self.agent == before.agent && self.is_still_in(&before.session.identity.conversation)
    }

    /// Whether the same agent has the same conversation, with no dialog in the way.
    pub(crate) fn is_same_place(&self, before: &Snapshot) -> bool {
        self.reaches_pane().is_ok()
            && self.is_same_conversation(before)
            && self.session.status != Status::Waiting
    }

    /// Whether the input box shows the whole of `text`, and nothing else.
    pub(crate) fn has_draft(&self, text: &str) -> bool {
        matches!(&self.input, Input::Draft(draft) if letters(draft) == letters(text))
    }

    /// Whether the input box shows only a placeholder for a paste, which gives the size of `text`.
    pub(crate) fn has_folded_draft(&self, text: &str) -> bool {
        let Input::Draft(draft) = &self.input else { return false };
        // Agents give the lines, the line breaks or the characters. Any paragraph has one line.
        let lines = text.lines().count();
        let sizes = match lines {
            0 | 1 => Vec::new(),
            _ => vec![
                format!("+{} line", lines - 1),
                format!("~{lines} line"),
                format!(" {lines} line"),
            ],
        };
        let mut sizes = sizes.into_iter().chain([format!(" {} chars", text.chars().count())]);
        self.rules().typing.is_placeholder(draft) && sizes.any(|size| draft.contains(&size))
    }

    /// Whether Enter would submit `text`, and nothing that the user has typed beside it.
    pub(crate) fn allows_enter(&self, before: &Snapshot, text: &str) -> bool {
        // A box that scrolls shows only the end of the text.
        let is_ours = |draft: &str| {
            let (whole, shown) = (letters(text), letters(draft));
            self.rules().typing.is_placeholder(draft)
                || shown.is_empty() == whole.is_empty() && whole.ends_with(&shown)
        };
        // An agent may list the commands that fit right under the one that was typed.
        // It may also name the command's argument after it, as in `/clear [prompt]` or `/title <title>`.
        let is_hint = |rest: &str| rest.starts_with(['[', '<']) && rest.ends_with([']', '>', '…']);
        let is_our_command = |draft: &str| {
            let rest = draft.lines().next().and_then(|line| line.trim().strip_prefix(text.trim()));
            may_be_command(text) && rest.is_some_and(|rest| rest.is_empty() || is_hint(rest.trim()))
        };
        self.is_same_place(before)
            && (self.agent.is_none()
                || self.input == Input::Unknown
                || matches!(&self.input, Input::Draft(draft) if is_ours(draft) || is_our_command(draft)))
    }

    /// The ask with this id, if it is still the one that a key would answer.
    pub(crate) fn asking(&self, id: &str) -> Result<&Ask, &'static str> {
        self.reaches_pane()?;
        match &self.session.ask {
            Some(ask) if ask.id == id => Ok(ask),
            Some(_) => Err("that ask has gone, and another has taken its place"),
            None => Err("that ask has gone"),
        }
    }

    pub(crate) fn has_ask(&self, id: &str) -> bool {
        self.session.ask.as_ref().is_some_and(|ask| ask.id == id)
    }
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::{Identity, Job, JobKind};

    use super::*;

    fn idle() -> Snapshot {
        let session = Session::default().with(|row| {
            row.status = Status::Idle;
            row.identity = Identity::verified("a");
        });
        Snapshot {
            session,
            agent: Some(ProcessId::default()),
            has_keyboard: true,
            input: Input::Empty,
            ..Snapshot::default()
        }
    }

    fn changed(change: impl FnOnce(&mut Snapshot)) -> Snapshot {
        let mut seen = idle();
        change(&mut seen);
        seen
    }

    #[test]
    fn now_overrides_only_being_busy_and_raw_only_the_lack_of_an_agent() {
        let agent_job = Job { kind: JobKind::Agent, ..Job::default() };
        for (seen, expected) in [
            (idle(), [true, true, true]),
            (changed(|seen| seen.session.jobs = vec![Job::default()]), [true, true, true]),
            (changed(|seen| seen.session.jobs = vec![agent_job]), [false, true, false]),
            (changed(|seen| seen.session.status = Status::Working), [false, true, false]),
            (changed(|seen| seen.agent = None), [false, false, true]),
            (changed(|seen| seen.session.status = Status::Waiting), [false; 3]),
            (changed(|seen| seen.input = Input::Draft("x".into())), [false; 3]),
            (changed(|seen| seen.input = Input::Absent), [false; 3]),
            (changed(|seen| seen.has_keyboard = false), [false; 3]),
            (changed(|seen| seen.obstacle = Some("copy mode")), [false; 3]),
        ] {
            let allowed = [(false, false), (true, false), (false, true)]
                .map(|(now, raw)| seen.allows_paste(now, raw).is_ok());
            assert_eq!(allowed, expected);
        }
    }

    #[test]
    fn a_folded_paste_is_known_only_by_its_size() {
        let holds = |draft: &str| {
            changed(|seen| seen.input = Input::Draft(draft.into())).has_folded_draft("a\nb\né")
        };
        let ours = ["[Pasted text #7 +2 lines]", "[Pasted ~3 lines]", "[Pasted Content 5 chars]"];
        assert!(ours.into_iter().all(holds));
        let others = ["[Pasted text #1]", "[Pasted text #1 +3 lines]", "[Pasted Text: 13 lines]"];
        assert!(!others.into_iter().any(holds) && !holds("[Pasted ~3 lines] and more"));
    }

    #[test]
    fn a_hint_of_its_argument_may_follow_a_command_and_the_users_words_may_not() {
        let allows = |draft: &str| {
            changed(|seen| seen.input = Input::Draft(draft.into())).allows_enter(&idle(), "/goal")
        };
        let hinted =
            ["/goal [prompt]", "/goal  <instruction>", "/goal [on|off] | <task>", "/goal [on|o…"];
        assert!(hinted.into_iter().all(allows));
        assert!(!["/goal now", "/goals", "/goal <a> and b"].into_iter().any(allows));
    }

    #[test]
    fn enter_needs_our_own_text_in_the_same_conversation() {
        let drafted = |draft: &str| changed(|seen| seen.input = Input::Draft(draft.into()));
        let allows = |seen: Snapshot| seen.allows_enter(&idle(), "fix the login");
        assert!(allows(drafted("fix the\nlogin")) && allows(drafted("[Pasted text #1 +9 lines]")));
        assert!(
            !allows(drafted("fix the login and"))
                && !allows(drafted("[Pasted text #1] and"))
                && !allows(idle())
        );
        let mut cleared = drafted("fix the login");
        cleared.session.identity = Identity::verified("b");
        assert!(!allows(cleared));
        let mut unverified = drafted("fix the login");
        unverified.session.identity = Identity::unverified("its title has changed");
        assert!(drafted("fix the login").allows_enter(&unverified, "fix the login"));
        assert!(!allows(unverified));
    }
}
