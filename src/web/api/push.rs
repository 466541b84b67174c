//! The handlers for Web Push.

use std::sync::Arc;

use axum::Router;

use super::calls::Api;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
}
