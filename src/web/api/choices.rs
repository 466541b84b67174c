//! The handlers for what the Start form offers.

use std::sync::Arc;

use axum::Router;

use super::calls::Api;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
}
