//! How each role is doing.

use holdfast_protocol::Role;
use holdfast_runtime::lock;
use holdfast_wire::supervisor::{RoleState, RoleStatus};
use serde::Serialize;

use crate::client::service::Service;
use crate::output;
use crate::output::PLAIN;

#[derive(Serialize)]
pub struct Status {
    running: bool,
    escrow_socket: String,
    pub roles: Vec<RoleStatus>,
}

impl Status {
    /// Asks the supervisor or, if it does not answer, reads the roles' locks.
    pub fn of(service: &Service) -> Status {
        let by_lock = |&role: &Role| {
            let pid = lock::holder(&service.home, role).map(|process| process.pid);
            let state = match pid {
                None => RoleState::Down,
                Some(_) if role == Role::Supervisor => RoleState::Starting,
                Some(_) => RoleState::Up,
            };
            RoleStatus { name: role.to_string(), pid, state, ..RoleStatus::default() }
        };
        let optional =
            Role::OPTIONAL.iter().filter(|&&role| lock::holder(&service.home, role).is_some());
        let all = [Role::Supervisor].iter().chain(Role::SUPERVISED).chain(optional);
        let roles = service.roles().unwrap_or_else(|_| all.map(by_lock).collect());
        Status {
            running: service.is_running(),
            escrow_socket: service.home.escrow_socket().to_string_lossy().into_owned(),
            roles,
        }
    }

    pub fn text(&self) -> String {
        if self.roles.iter().all(|role| role.pid.is_none()) {
            return "The service is not running. Any command that needs it starts it.".to_owned();
        }
        if self.roles.iter().all(|role| role.pid.is_none() || role.name == Role::Holder.name()) {
            return "The service is not running. The holder keeps the held sessions alive; `service stop --all` ends them.".to_owned();
        }
        let row = |role: &RoleStatus| {
            let pid = role.pid.map(|pid| pid.to_string()).unwrap_or_default();
            let error =
                holdfast_protocol::text::line(role.last_error.as_deref().unwrap_or(""), 500);
            [role.name.clone(), role.state.to_string(), pid, role.restarts.to_string(), error]
                .map(|cell| (PLAIN, cell))
        };
        let headings = ["ROLE", "STATE", "PID", "RESTARTS", "LAST ERROR"];
        output::table(headings, self.roles.iter().map(row).collect())
    }
}
