//! What passes between the sessions and their agents' links.

use holdfast_agents::Announced;
use holdfast_agents::native::Followed;

use super::Sessions;
use crate::observer::session::Session;

impl Sessions {
    pub fn take_link_changes(&mut self) {
        let changed = self.links.take_changed();
        if !changed.is_empty() {
            self.is_placing_due |= changed.iter().any(|it| !self.candidates.contains_key(it));
            self.touch_where(|one| one.agent().is_some_and(|it| changed.contains(&it.process)));
        }
    }

    /// The agents that a link has made known, each with its adapter's place. Any other program that
    /// opens a link gets no row by that.
    pub(super) fn announced_by_links(&self) -> Vec<(usize, Announced)> {
        let announced = |process| {
            let known = self.candidates.get(&process).map(|known| known.found.adapter);
            let adapter = known.or_else(|| {
                let inspected = holdfast_os::ProcessId::inspect(process).ok()??;
                self.adapters.iter().position(|adapter| adapter.recognises(&inspected))
            })?;
            Some((adapter, Announced { process, detached: false, is_weak: false }))
        };
        self.links.announced().into_iter().filter_map(announced).collect()
    }

    /// Tells the connectors which agents there are, at each tick and whenever that changes.
    pub fn tell_links(&self, is_tick: bool) {
        let followed = |session: &Session| {
            let (process, state) = (session.agent()?.process, session.state()?);
            let linked = session.link().and_then(|link| link.state.conversation.as_ref());
            let shown = state.identity.conversation.clone().filter(|it| Some(it) != linked);
            Some(Followed { process, kind: state.kind.clone(), shown })
        };
        let followed: Vec<_> = self.iter().filter_map(followed).collect();
        if is_tick || *self.links.followed().borrow() != followed {
            self.links.set_followed(followed);
        }
    }
}
