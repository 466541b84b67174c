//! A failure as the API reports it: the command line's kinds, as HTTP statuses.

use axum::Json;
use axum::extract::rejection::{BytesRejection, JsonRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use holdfast_protocol::{Failure, FailureKind, Obstacle};
use serde_json::json;

use crate::client::service::kind_of;
use crate::present::complaint::{self, Client};
use crate::present::notice;

#[derive(Clone)]
pub struct ApiError {
    status: StatusCode,
    kind: &'static str,
    message: String,
    notice: String,
    obstacle: Option<Obstacle>,
}

impl ApiError {
    pub fn new(status: StatusCode, kind: &'static str, message: impl Into<String>) -> ApiError {
        let message = complaint::short(&message.into());
        ApiError { status, kind, notice: notice::of(&message), message, obstacle: None }
    }

    pub fn unavailable(message: impl Into<String>) -> ApiError {
        Failure::new(FailureKind::Unavailable, message).into()
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> ApiError {
        let (status, kind) = match kind_of(&error) {
            FailureKind::Usage => (StatusCode::BAD_REQUEST, "usage"),
            FailureKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            FailureKind::Ambiguous => (StatusCode::CONFLICT, "ambiguous"),
            FailureKind::Refused => (StatusCode::CONFLICT, "refused"),
            FailureKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            FailureKind::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "timed_out"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "failed"),
        };
        let message = complaint::for_client(Client::Web, &error);
        let (notice, obstacle) = (complaint::as_notice(&error), complaint::obstacle(&error));
        ApiError { status, kind, message, notice, obstacle }
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> ApiError {
        anyhow::Error::from(failure).into()
    }
}

impl From<JsonRejection> for ApiError {
    fn from(rejection: JsonRejection) -> ApiError {
        let status = match rejection.status() {
            StatusCode::UNPROCESSABLE_ENTITY => StatusCode::BAD_REQUEST,
            status => status,
        };
        let message = match &rejection {
            JsonRejection::JsonDataError(_) => about_field(&rejection.body_text()),
            JsonRejection::JsonSyntaxError(_) => "the body is not valid JSON".to_owned(),
            JsonRejection::MissingJsonContentType(_) => {
                "the body must be sent as application/json".to_owned()
            }
            _ => return unread_body(status),
        };
        ApiError::new(status, "usage", message)
    }
}

impl From<BytesRejection> for ApiError {
    fn from(rejection: BytesRejection) -> ApiError {
        unread_body(rejection.status())
    }
}

fn unread_body(status: StatusCode) -> ApiError {
    let message = match status {
        StatusCode::PAYLOAD_TOO_LARGE => "the body is too large",
        _ => "the body could not be read",
    };
    ApiError::new(status, "usage", message)
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> ApiError {
        ApiError::new(rejection.status(), "usage", about_field(&rejection.body_text()))
    }
}

/// Says which field is wrong. serde gives that only as text: `PREAMBLE: [FIELD: ]CAUSE`.
fn about_field(rejection: &str) -> String {
    let detail = rejection.split_once(": ").map_or(rejection, |(_, detail)| detail);
    let (field, cause) = match detail.split_once(": ") {
        Some((field, cause)) if !field.contains(' ') => (Some(field), cause),
        _ => (None, detail),
    };
    let named = |words: &str| cause.strip_prefix(words)?.split('`').nth(1);
    match field {
        _ if let Some(name) = named("missing field") => format!("`{name}` is missing"),
        _ if let Some(name) = named("unknown field") => format!("this request takes no `{name}`"),
        _ if let Some(name) = named("duplicate field") => format!("`{name}` is given twice"),
        Some(field) => format!("`{field}` has the wrong kind of value"),
        None => "the request must be an object with named fields".to_owned(),
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut body =
            json!({"error": {"kind": self.kind, "message": self.message, "notice": self.notice}});
        if let Some(obstacle) = self.obstacle {
            body["error"]["obstacle"] = json!(obstacle);
        }
        (self.status, Json(body)).into_response()
    }
}
