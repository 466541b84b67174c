//! The handlers for a session's live screen: a stream of its rows, and keys that answer that stream.

mod frames;
mod line;
mod streams;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures_util::{StreamExt, stream};
use holdfast_protocol::operations::{LiveScreen, Stroke, TypeStrokes, Typed, WatchScreen};
use holdfast_protocol::{Failure, Progress};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use self::line::Line;
use self::streams::{Open, Streams};
use super::calls::{Api, Body, Reply, Shared};
use crate::present::notice;
use crate::web::error::ApiError;
use crate::web::guard;

/// A stream has about 30 frames a second at most.
const FRAME_PERIOD: Duration = Duration::from_millis(33);
/// A key that has not been typed this long after it was pressed never is. See `LATE_MS` in `page/terminal/keys.js`.
const MAX_KEY_DELAY: Duration = Duration::from_secs(3);

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/sessions/{session}/terminal", get(watch))
        .route("/terminals/{stream}/keys", post(type_keys))
        .layer(Extension(Arc::new(Streams::default())))
}

/// One reader of a screen. The next frame is not asked for until it has taken the last one.
struct Reader {
    api: Arc<Api>,
    open: Open,
    line: Line,
    shown: LiveScreen,
    asked_at: Instant,
}

impl Reader {
    /// The next event, and the reader unless that is the last.
    async fn next(mut self) -> Option<(Value, Option<Reader>)> {
        sleep_until(self.asked_at + FRAME_PERIOD).await;
        self.asked_at = Instant::now();
        let watch = WatchScreen { after: Some(self.shown.view.digest) };
        let seen = self.line.run(self.open.session.as_str(), watch, None).await;
        self.api.access.admits(&self.open.token).then_some(())?;
        Some(match seen {
            Ok((_, screen)) => {
                let event = frames::change(Some(&self.shown), &screen, self.open.age());
                (event, Some(Reader { shown: screen, ..self }))
            }
            Err(failure) => {
                (json!({"type": "ended", "message": notice::of(&failure.message)}), None)
            }
        })
    }
}

async fn watch(
    State(api): Shared,
    Extension(streams): Extension<Arc<Streams>>,
    Path(session): Path<String>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let mut line = Line::open(&api.service.home).await?;
    let seen = line.run(&session, WatchScreen { after: None }, None).await;
    let (id, shown) = seen.map_err(|failure| Failure { progress: None, ..failure })?;
    let open = streams.open(guard::bearer(&headers), id)?;
    let mut first = frames::change(None, &shown, open.age());
    first["stream"] = json!(open.id);
    let reader = Reader { api, open, line, shown, asked_at: Instant::now() };
    let rest = stream::unfold(Some(reader), |reader| async { reader?.next().await });
    // Compact JSON has no line break, so no text can end its event early.
    let frame = |event| Ok::<_, Infallible>(format!("data: {event}\n\n"));
    let body = axum::body::Body::from_stream(stream::iter([first]).chain(rest).map(frame));
    Ok(([(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")], body))
}

/// With no strokes, it only asks what became of the request with that number.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    number: u64,
    #[serde(default)]
    program: String,
    /// When the first stroke was made, on the stream's clock.
    #[serde(default)]
    at: u64,
    #[serde(default)]
    strokes: Vec<Stroke>,
}

async fn type_keys(
    State(api): Shared,
    Extension(streams): Extension<Arc<Streams>>,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body<Keys>,
) -> Reply {
    let Keys { number, program, at, strokes } = body?.0;
    let stream = streams.find(guard::bearer(&headers), &id)?;
    let by = stream.time_of(at) + MAX_KEY_DELAY;
    let typing = async {
        if strokes.is_empty() {
            return Err(Failure::not_typed("the keys never arrived"));
        }
        let typing = TypeStrokes { program, strokes };
        line::type_by(&api.service.home, &stream.session, typing, by).await
    };
    let Typed { count, failure } = stream.once(number, typing).await;
    let is_unsure = failure.as_ref().is_some_and(|it| it.progress != Some(Progress::NotTyped));
    let reason = failure.map(|failure| notice::of(&failure.message));
    Ok(Json(json!({"typed": count, "reason": reason, "unsure": is_unsure})))
}
