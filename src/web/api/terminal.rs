//! The handlers for a session's live screen.

use std::sync::Arc;

use axum::Router;

use super::calls::Api;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
}
