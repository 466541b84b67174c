//! Whether it is safe to type, decided from one look.

use std::time::Duration;

use holdfast_agents::prompt::{letters, may_be_command};
use holdfast_agents::rules::Rules;
use holdfast_agents::{Controls, Input};
use holdfast_os::ProcessId;
use holdfast_protocol::session::{Ask, Session, Status};
use holdfast_protocol::{Failure, Obstacle};
use holdfast_transcript::Timeline;
use holdfast_wire::key::Key;

/// A session and its screen at one moment.
#[derive(Clone, Default)]
pub struct Look {
    pub session: Session,
    pub agent: Option<ProcessId>,
    /// Whether keys would reach the agent, and not a shell or an editor in front of it.
    pub has_keyboard: bool,
    pub input: Input,
    pub controls: Option<std::sync::Arc<dyn Controls>>,
    /// Its verified conversation, if that has a transcript which would record a prompt.
    pub transcript: Option<Timeline>,
    pub ask_age: Duration,
    pub styled: String,
    /// A state of the pane in which keys would go astray.
    pub obstacle: Option<&'static str>,
}

/// A long paste is shown as a few words in square brackets.
pub fn is_placeholder(draft: &str) -> bool {
    draft.starts_with('[') && draft.find(']') == Some(draft.len() - 1)
}

impl Look {
    pub fn rules(&self) -> Option<&Rules> {
        self.controls.as_deref().map(Controls::rules)
    }

    /// The keys that submit a prompt. This reads the agent's key bindings.
    pub fn submit_keys(&self) -> Result<Vec<Key>, String> {
        let known = self.rules().zip(self.agent);
        known.map_or(Ok(vec![Key::Enter]), |(rules, agent)| rules.submit_keys(agent))
    }

    pub fn reaches_pane(&self) -> Result<(), &'static str> {
        match self.obstacle {
            Some(obstacle) => Err(obstacle),
            None if self.session.stale => Err("its state is stale"),
            None if self.agent.is_some() && !self.has_keyboard => {
                Err("its agent is not in the foreground")
            }
            None => Ok(()),
        }
    }

    pub fn allows_paste(&self, now: bool, raw: bool) -> Result<(), Failure> {
        self.is_unoccupied(now, raw)?;
        self.submit_keys().map(drop).map_err(Failure::not_typed)
    }

    /// Whether no turn, dialog or draft is in the way of a prompt or of ending the agent.
    pub fn is_unoccupied(&self, now: bool, raw: bool) -> Result<(), Failure> {
        if self.session.stale {
            return Err(Failure::refused(Obstacle::Stale));
        }
        self.reaches_pane().map_err(Failure::not_typed)?;
        if self.agent.is_none() {
            return if raw { Ok(()) } else { Err(Failure::refused(Obstacle::NoAgent)) };
        }
        let of_agent = Obstacle::of_agent(self.session.status, &self.session.jobs);
        // Before the input box, which an agent may hide or not yet have cleared while it works.
        let obstacle = of_agent.filter(|it| !(now && it.is_only_busy())).or(match self.input {
            Input::Absent => Some(Obstacle::NoInputBox),
            Input::Draft(_) => Some(Obstacle::Draft),
            Input::Empty | Input::Unknown => None,
        });
        obstacle.map_or(Ok(()), |obstacle| Err(Failure::refused(obstacle)))
    }

    /// Whether the conversation is still the `earlier` one. Becoming verified is no change.
    pub fn is_still_in(&self, earlier: &Option<String>) -> bool {
        earlier.is_none() || *earlier == self.session.identity.conversation
    }

    /// Whether the same agent has the same conversation, with no dialog in the way.
    pub fn is_same_place(&self, before: &Look) -> bool {
        self.reaches_pane().is_ok()
            && self.agent == before.agent
            && self.is_still_in(&before.session.identity.conversation)
            && self.session.status != Status::Waiting
    }

    /// Whether Enter would submit `text`, and nothing that the user has typed beside it.
    pub fn allows_enter(&self, before: &Look, text: &str) -> bool {
        // A box that scrolls shows only the end of the text.
        let is_ours = |draft: &str| {
            let whole = letters(text);
            is_placeholder(draft) || draft.is_empty() == whole.is_empty() && whole.ends_with(draft)
        };
        // An agent may list the commands that fit right under the one that was typed.
        // It may also name the command's argument after it, as in `/clear [prompt]`.
        let is_our_command = |draft: &str| {
            let rest = draft.lines().next().and_then(|line| line.trim().strip_prefix(text.trim()));
            may_be_command(text)
                && rest.is_some_and(|rest| rest.is_empty() || is_placeholder(rest.trim()))
        };
        self.is_same_place(before)
            && (self.agent.is_none()
                || self.input == Input::Unknown
                || matches!(&self.input, Input::Draft(draft) if is_ours(&letters(draft)) || is_our_command(draft)))
    }

    /// The ask with this id, if it is still the one that a key would answer.
    pub fn asking(&self, id: &str) -> Result<&Ask, &'static str> {
        self.reaches_pane()?;
        match &self.session.ask {
            Some(ask) if ask.id == id => Ok(ask),
            Some(_) => Err("that ask has gone, and another has taken its place"),
            None => Err("that ask has gone"),
        }
    }
}

/// Whether the lowest difference between two screens is one more empty line.
pub fn has_gained_a_line(before: &str, after: &str) -> bool {
    let upwards = |screen: &str| -> Vec<String> {
        let plain = holdfast_protocol::text::plain(screen);
        plain.trim_end().lines().rev().map(|line| line.trim_end().to_owned()).collect()
    };
    let (before, after) = (upwards(before), upwards(after));
    let lowest = before.iter().zip(&after).position(|(old, new)| old != new);
    lowest.is_some_and(|at| after[at].is_empty() && after.get(at + 1) == before.get(at))
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::{Identity, Job, JobKind};

    use super::*;

    fn idle() -> Look {
        let session = Session::default().with(|row| {
            row.status = Status::Idle;
            row.identity = Identity::verified("a");
        });
        Look {
            session,
            agent: Some(ProcessId::default()),
            has_keyboard: true,
            input: Input::Empty,
            ..Look::default()
        }
    }

    fn changed(change: impl FnOnce(&mut Look)) -> Look {
        let mut look = idle();
        change(&mut look);
        look
    }

    #[test]
    fn now_overrides_only_being_busy_and_raw_only_the_lack_of_an_agent() {
        let agent_job = Job { kind: JobKind::Agent, ..Job::default() };
        for (look, expected) in [
            (idle(), [true, true, true]),
            (changed(|look| look.session.jobs = vec![Job::default()]), [true, true, true]),
            (changed(|look| look.session.jobs = vec![agent_job]), [false, true, false]),
            (changed(|look| look.session.status = Status::Working), [false, true, false]),
            (changed(|look| look.agent = None), [false, false, true]),
            (changed(|look| look.session.status = Status::Waiting), [false; 3]),
            (changed(|look| look.input = Input::Draft("x".into())), [false; 3]),
            (changed(|look| look.input = Input::Absent), [false; 3]),
            (changed(|look| look.has_keyboard = false), [false; 3]),
            (changed(|look| look.obstacle = Some("copy mode")), [false; 3]),
        ] {
            let allowed = [(false, false), (true, false), (false, true)]
                .map(|(now, raw)| look.allows_paste(now, raw).is_ok());
            assert_eq!(allowed, expected);
        }
    }

    #[test]
    fn enter_needs_our_own_text_in_the_same_conversation() {
        let drafted = |draft: &str| changed(|look| look.input = Input::Draft(draft.into()));
        let allows = |look: Look| look.allows_enter(&idle(), "fix the login");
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
