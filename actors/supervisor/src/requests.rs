//! The actor that answers the supervisor's callers.

use std::sync::Arc;

use holdfast_config::Settings;
use holdfast_protocol::{Failure, FailureKind, Role};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::Incoming;
use holdfast_wire::supervisor::{Reply, Request, RoleState, RoleStatus};
use tokio::sync::watch;

use crate::keeper::is_wanted;
use crate::spares::Spares;

/// One role, and the actor that keeps it running.
#[derive(Clone)]
pub struct SupervisedRole {
    pub role: Role,
    pub keeper: Address<crate::watch::Message>,
    pub status: watch::Receiver<RoleStatus>,
}

pub struct Requests {
    pub settings: watch::Receiver<Arc<Settings>>,
    pub kept: Vec<SupervisedRole>,
    pub spares: Spares,
    pub _remembering: Task,
}

impl Requests {
    fn status(&self) -> Reply {
        let own = RoleStatus {
            name: Role::Supervisor.to_string(),
            pid: Some(std::process::id()),
            state: RoleState::Up,
            ..RoleStatus::default()
        };
        let settings = self.settings.borrow();
        let is_listed = |kept: &&SupervisedRole| {
            is_wanted(kept.role, &settings.config) || kept.status.borrow().pid.is_some()
        };
        let roles = self.kept.iter().filter(is_listed).map(|kept| kept.status.borrow().clone());
        let roles = [own].into_iter().chain(roles).collect();
        Reply::Status { roles, sole_copies: self.spares.sole_copies() }
    }

    async fn renew(&self, name: &str) -> Result<Reply, Failure> {
        let kept = self.kept.iter().find(|kept| kept.role.name() == name);
        let kept = kept.ok_or_else(|| Failure::failed(format!("there is no role {name:?}")))?;
        if kept.role == Role::Holder && !self.spares.are_in_sync() {
            let why = "the holder has not given the supervisor its spares";
            return Err(Failure::new(FailureKind::Unavailable, why));
        }
        kept.keeper.send(crate::watch::Message::Renew).await;
        Ok(Reply::Renewing)
    }
}

impl Worker for Requests {
    type Message = Incoming<Request>;

    async fn handle(
        &mut self,
        Incoming { request, responder }: Self::Message,
    ) -> anyhow::Result<()> {
        responder.reply(match request {
            Request::Status => Ok(self.status()),
            Request::Renew { role } => self.renew(&role).await,
            Request::Unknown => Err(Failure::unknown_request()),
        });
        Ok(())
    }
}
