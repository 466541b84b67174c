//! Clearing a draft, which only the web board offers, for tests of other things.

use holdfast_testkit::Sandbox;

use super::Server;

#[track_caller]
pub fn clear_draft(sandbox: &Sandbox, session: &str) {
    let request = format!("POST /api/sessions/{session}/clear-draft");
    let response = Server::start(sandbox).request(&request, &[], "{}");
    assert_eq!(response.status, 200, "{}", response.body);
}
