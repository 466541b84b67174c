//! Bringing back all that a reboot or the like has cut off: held shells, and conversations.

use holdfast_protocol::history::{Conversation, Placement};
use holdfast_protocol::operations::Resume;
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::{Failure, Role, text};
use holdfast_wire::terminal::{Named, Reply, Request};

use super::service::Service;
use super::{held, history};

/// What became of each.
pub struct Resumed {
    pub shells: Vec<Named>,
    pub conversations: Vec<(Conversation, anyhow::Result<Session>)>,
}

impl Resumed {
    pub fn count(&self) -> usize {
        self.shells.len() + self.conversations.len()
    }

    pub fn failures(&self) -> usize {
        self.shells.iter().filter(|shell| shell.error.is_some()).count()
            + self.conversations.iter().filter(|(_, result)| result.is_err()).count()
    }

    /// A line for each.
    pub fn sentences(&self) -> String {
        if self.count() == 0 {
            return "No conversation or held shell was cut off.".to_owned();
        }
        let shells = self.shells.iter().map(|Named { name, error, .. }| match error {
            None => format!("reopened the shell {name}"),
            Some(error) => format!("not reopened: {name}: {}", text::plain(error)),
        });
        let conversations = self.conversations.iter().map(|(one, result)| match result {
            Ok(row) => format!("resumed {}", row.name),
            Err(error) => format!("not resumed: {}: {error:#}", one.conversation),
        });
        shells.chain(conversations).collect::<Vec<_>>().join("\n")
    }

    /// The same lines, which are an error if anything has failed.
    pub fn outcome(&self) -> anyhow::Result<String> {
        anyhow::ensure!(self.failures() == 0, "{}", self.sentences());
        Ok(self.sentences())
    }
}

pub fn resume_all(service: &Service, placement: &Placement) -> anyhow::Result<Resumed> {
    // The shells go first, so that no new session takes the name of one.
    let shells = reopen_shells(service)?;
    let open = |one: Conversation| {
        let plain = history::plain_resume(&one.conversation, placement.clone());
        // A power cut may have torn a transcript's last line.
        (service.run_on(None, Resume { allow_torn: true, ..plain }), one)
    };
    let cut_off = history::stored(service, false)?.into_iter().filter(|one| one.cut_off);
    // A stopped task's agent starts only once it is waited for, so all are waited for together.
    let conversations = std::thread::scope(|scope| {
        let wait = |(id, one): (anyhow::Result<SessionId>, _)| {
            (one, scope.spawn(move || history::wait_for_agent(service, &id?)))
        };
        let waits: Vec<_> = cut_off.rev().map(open).map(wait).collect();
        let ended = waits.into_iter().map(|(one, wait)| {
            (one, wait.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        ended.collect()
    });
    Ok(Resumed { shells, conversations })
}

fn reopen_shells(service: &Service) -> anyhow::Result<Vec<Named>> {
    let request = Request::RestoreCutOff { caller: held::caller() };
    let Reply::Restored(restored) = service.ask_once(Role::Terminal, &request)? else {
        return Err(Failure::unexpected_reply().into());
    };
    held::await_restored(service, &restored);
    Ok([restored.reattached, restored.respawned, restored.failed].concat())
}

/// Stops saying that any were cut off. They stay in history and in the snapshots.
pub fn dismiss(service: &Service) -> anyhow::Result<()> {
    service.ask(Role::Terminal, &Request::DismissCutOff)?;
    history::dismiss_cut_off(service, None)
}
