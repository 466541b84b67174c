//! `anthropic` and `openai`.

use Provider::{Anthropic, Openai};
use holdfast_testkit::{Page, Web};
use tokio::time::Instant;

use super::*;
use crate::retry;

fn backend(model: &Model) -> Backend {
    Backend::new(model, &environment(Path::new("/"))).unwrap()
}

fn message(stop_reason: &str, text: &str) -> Page {
    let content = json!([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": text}]);
    let usage = json!({"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 2});
    Page::new(200, json!({"content": content, "stop_reason": stop_reason, "usage": usage}))
}

fn completion(finish_reason: &str, message: Value) -> Page {
    let choice = json!({"message": message, "finish_reason": finish_reason});
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 2});
    Page::new(200, json!({"choices": [choice], "usage": usage}))
}

fn stop() -> Page {
    completion("stop", json!({"content": "```json\n{}\n```", "refusal": null}))
}

fn error(status: u16, code: &str, message: &str) -> Page {
    Page::new(status, json!({"error": {"code": code, "message": message}}))
}

#[tokio::test]
async fn anthropic_is_sent_the_schema_and_the_key() {
    let web = Web::start(|_| message("end_turn", "{}"));
    for suffix in ["", "/v1", "/v1/messages"] {
        let attempt = backend(&api(Anthropic, &(web.url() + suffix))).attempt(&prompt()).await;
        assert_eq!(attempt.json.unwrap(), "{}");
        assert_eq!(attempt.tokens, Tokens { input: Some(10), output: Some(2) });
        let visit = web.visits().pop().unwrap();
        assert_eq!(visit.target, "POST /v1/messages");
        assert_eq!(visit.headers["x-api-key"], KEY);
        assert!(visit.headers.contains_key("anthropic-version") && visit.body.contains(SCHEMA));
        let body = visit.json();
        assert_eq!(body["output_config"]["format"]["schema"]["type"], "object");
        assert_eq!(body["system"], prompt().system);
        assert_eq!(body["messages"], json!([{"role": "user", "content": prompt().prompt}]));
    }
}

#[tokio::test]
async fn openai_takes_a_base_url_with_or_without_v1_and_no_key_unless_named() {
    let web = Web::start(|_| stop());
    for (suffix, root) in [("", "/v1"), ("/v1", "/v1"), ("/v1beta/openai", "/v1beta/openai")] {
        let model = Model { api_key_env: None, ..api(Openai, &(web.url() + suffix)) };
        let attempt = backend(&model).attempt(&prompt()).await;
        assert_eq!(attempt.json.unwrap(), "{}");
        assert_eq!(attempt.tokens, Tokens { input: Some(10), output: Some(2) });
        let visit = web.visits().pop().unwrap();
        assert_eq!(visit.target, format!("POST {root}/chat/completions"));
        assert!(!format!("{visit:?}").contains(KEY) && visit.body.contains(SCHEMA));
        assert_eq!(visit.json()["response_format"]["json_schema"]["strict"], true);
        assert_eq!(visit.json()["messages"][0]["content"], prompt().system);
    }
}

#[tokio::test]
async fn a_server_that_asks_for_max_completion_tokens_gets_it_from_then_on() {
    let web = Web::start(|visit| match visit.json()["max_tokens"] {
        Value::Null => stop(),
        _ => error(400, "unsupported_parameter", "Use 'max_completion_tokens' instead."),
    });
    let (backend, prompt) = (backend(&api(Openai, &web.url())), prompt());
    for _ in 0..2 {
        retry::with_retries(|| backend.attempt(&prompt)).await.unwrap();
    }
    let visits = web.visits();
    let limits: Vec<_> =
        visits.iter().map(|v| v.json()["max_completion_tokens"].is_u64()).collect();
    assert_eq!(limits, [false, true, true]);
    assert_eq!(visits[0].headers["authorization"], format!("Bearer {KEY}"));
}

#[tokio::test]
async fn refusals_cut_off_answers_long_prompts_and_errors_are_told_apart() {
    use Retry::{Never, Soon};
    let whole = || json!({"content": "{}"});
    let llama = "request (9000 tokens) exceeds the available context size (4096 tokens)";
    for (provider, page, cause, retry, words) in [
        (Anthropic, message("refusal", "{}"), Refused, Never, "declined"),
        (
            Anthropic,
            Page::new(200, json!({"stop_reason": "max_tokens"})),
            Oversized,
            Never,
            "cut off",
        ),
        (Anthropic, message("model_context_window_exceeded", "{}"), Oversized, Never, "cut off"),
        (Anthropic, message("schema_enforcement_failed", "{}"), Failed, Soon, "schema"),
        (Anthropic, error(400, "", "prompt is too long: 9 > 8"), Oversized, Never, "too long"),
        (Anthropic, Page::new(413, "<html>"), Oversized, Never, "too long"),
        (Anthropic, error(529, "", "Overloaded"), Failed, Soon, "529: Overloaded"),
        (Anthropic, error(500, "", "No").header("x-should-retry", false), Failed, Never, "500"),
        (Anthropic, error(404, "", "model: small"), Failed, Never, "model: small"),
        (Openai, completion("stop", json!({"refusal": "No."})), Refused, Never, "declined"),
        (Openai, completion("content_filter", whole()), Refused, Never, "declined"),
        (Openai, error(400, "content_filter", "Filtered"), Refused, Never, "declined"),
        (Openai, completion("length", whole()), Oversized, Never, "cut off"),
        (Openai, completion("stop", json!({"content": "Sure!"})), Failed, Never, "not a JSON"),
        (Openai, error(400, "context_length_exceeded", ""), Oversized, Never, "too long"),
        (Openai, error(400, "", llama), Oversized, Never, "too long"),
        (Openai, error(429, "rate_limit_exceeded", "Slow"), Failed, Soon, "429: Slow"),
        (Openai, error(429, "insufficient_quota", "Pay"), Failed, Never, "429: Pay"),
        (Openai, error(401, "", "Wrong key: sk-ve***et"), Failed, Never, "not accepted"),
        (Openai, error(403, "", &format!("\x1b[2J{KEY}")), Failed, Never, "403: [key]"),
        (Openai, error(200, "", "Upstream broke"), Failed, Never, "Upstream broke"),
        (Openai, Page::new(200, "<html>"), Failed, Never, "check `model.base_url`"),
        (Openai, Page::new(200, " ".repeat(3 << 20)), Failed, Never, "sent more than"),
    ] {
        let web = Web::start(move |_| page.clone());
        let error = backend(&api(provider, &web.url())).attempt(&prompt()).await.json.unwrap_err();
        assert_eq!((error.cause, error.retry), (cause, retry), "{error:?}");
        assert!(error.message.contains(words) && !error.message.contains("sk-"), "{error:?}");
    }
}

#[tokio::test]
async fn a_redirect_takes_the_key_nowhere() {
    let elsewhere = Web::start(|_| message("end_turn", "{}"));
    let url = elsewhere.url();
    let web = Web::start(move |_| Page::new(307, "").header("location", &url));
    let error = backend(&api(Anthropic, &web.url())).attempt(&prompt()).await.json.unwrap_err();
    assert!(error.message.contains("redirect") && elsewhere.visits().is_empty(), "{error:?}");
}

#[tokio::test]
async fn retry_after_spaces_the_two_retries() {
    let web = Web::start(|_| error(429, "", "Slow").header("retry-after", 0.2));
    let (backend, prompt, start) = (backend(&api(Openai, &web.url())), prompt(), Instant::now());
    let unanswered = retry::with_retries(|| backend.attempt(&prompt)).await.unwrap_err();
    assert_eq!((unanswered.cause, web.visits().len()), (Failed, 3));
    assert!(start.elapsed() >= Duration::from_millis(400));
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let model = api(Openai, &format!("http://{}", silent.local_addr().unwrap()));
    let timeout = Duration::from_millis(200);
    let backend = Backend::with_timeout(&model, &environment(Path::new("/")), timeout).unwrap();
    let error = backend.attempt(&prompt()).await.json.unwrap_err();
    assert!(
        error.retry == Retry::Soon
            && error.message.contains(&silent.local_addr().unwrap().to_string()),
        "{error:?}"
    );
}
