//! The page's files. A release build holds them, and a debug build reads them from the source tree.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

#[derive(rust_embed::Embed)]
#[folder = "src/web/page"]
struct Page;

pub fn routes() -> Router {
    let named = async |uri: Uri| file(uri.path().trim_start_matches('/'));
    Router::new().route("/", get(async || file("index.html"))).fallback(get(named))
}

fn file(path: &str) -> Response {
    let Some(file) = Page::get(path) else { return StatusCode::NOT_FOUND.into_response() };
    ([(CONTENT_TYPE, file.metadata.mimetype().to_owned())], file.data).into_response()
}
