//! Notifying over HTTP. The address is a secret: a failure names its server and no more.

use holdfast_config::{Cause, SecretUrl, WebhookFormat};
use holdfast_http::Server;
use serde_json::{Value, json};

use super::notice::{Notice, TIMEOUT};

/// The flag that keeps Discord from fetching whatever address an agent wrote.
const DISCORD_SUPPRESS_EMBEDS: u32 = 1 << 2;
const DISCORD: [&str; 4] =
    ["discord.com", "ptb.discord.com", "canary.discord.com", "discordapp.com"];

pub struct Webhook {
    server: Server,
    path: String,
    format: WebhookFormat,
    /// Empty unless the format is ntfy's.
    topic: String,
}

impl Webhook {
    pub fn new(url: &SecretUrl, format: Option<WebhookFormat>) -> Result<Webhook, String> {
        let open = |url: &str| Server::new(url, TIMEOUT).map_err(|error| error.to_string());
        let mut server = open(url.reveal())?;
        let format = format.unwrap_or(match server.host() {
            "ntfy.sh" => WebhookFormat::Ntfy,
            "hooks.slack.com" => WebhookFormat::Slack,
            // Under this path, Discord takes Slack's format.
            host if DISCORD.contains(&host) && server.path().ends_with("/slack") => {
                WebhookFormat::Slack
            }
            host if DISCORD.contains(&host) => WebhookFormat::Discord,
            _ => WebhookFormat::Json,
        });
        // Unless it is told to wait, Discord reports success for a message that it did not save.
        if format == WebhookFormat::Discord && !url.reveal().contains("wait=") {
            let joint = if url.reveal().contains('?') { '&' } else { '?' };
            server = open(&format!("{}{joint}wait=true", url.reveal()))?;
        }
        // Some servers redirect a path that has lost its final slash.
        let has_slash = url.reveal().split(['?', '#']).next().is_some_and(|it| it.ends_with('/'));
        let mut path = format!("{}{}", server.path(), if has_slash { "/" } else { "" });
        let mut topic = String::new();
        // ntfy takes JSON only at its root. As JSON, no text has to fit in a header.
        if format == WebhookFormat::Ntfy {
            let parts = server.path().rsplit_once('/');
            let (root, last) = parts.ok_or("an ntfy address ends with its topic")?;
            (path, topic) = (format!("{root}/"), last.into());
        }
        Ok(Webhook { server, path, format, topic })
    }

    pub async fn post(&self, notice: &Notice) -> Result<(), String> {
        let request = self.server.request(&self.path, &[], Some(self.body(notice).to_string()));
        match request.await.map_err(|error| error.to_string())?.status {
            200..300 => Ok(()),
            status => Err(format!("{} answered HTTP {status}", self.server.origin())),
        }
    }

    fn body(&self, notice: &Notice) -> Value {
        let Notice { title, body, cause, url, .. } = notice;
        // Slack and Discord take an address in angle brackets for a link.
        let link = url.as_ref().map(|url| format!("\n<{url}>")).unwrap_or_default();
        match self.format {
            WebhookFormat::Json => json!(notice),
            WebhookFormat::Ntfy => {
                let topic = &self.topic;
                let priority = if *cause == Cause::Finished { 3 } else { 4 };
                let mut message =
                    json!({"topic": topic, "title": title, "message": body, "priority": priority});
                if let Some(url) = url {
                    message["click"] = json!(url);
                }
                message
            }
            // Unfurling would have Slack fetch whatever address an agent wrote.
            WebhookFormat::Slack => json!({
                "text": escape_markup(&format!("{title}\n{body}")) + &link,
                "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
            }),
            WebhookFormat::Discord => json!({
                "content": escape_markdown(&format!("{title}\n{body}")) + &link,
                "allowed_mentions": {"parse": []}, "flags": DISCORD_SUPPRESS_EMBEDS,
            }),
        }
    }
}

/// Markdown could hide part of a command that waits for approval, or disguise a link.
fn escape_markdown(text: &str) -> String {
    let escape = |character: char| r"\*_~`|[]<>#-".contains(character).then_some('\\');
    text.chars().flat_map(|character| escape(character).into_iter().chain([character])).collect()
}

/// Slack and desktops both give meaning to just these three, as in `<!channel>` or `<img>`.
pub fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::{Session, SessionId};

    use super::*;

    /// The path and body that would be posted. Nothing is sent.
    fn request(url: &str) -> Result<(String, Value), String> {
        let row = Session::default().with(|row| row.error = Some("<!channel> & é".into()));
        let webhook = Webhook::new(&url.to_owned().try_into().unwrap(), None)?;
        let body = webhook.body(&Notice::of(&[(Cause::Failed, &row)], true));
        Ok((webhook.path, body))
    }

    #[test]
    fn slack_is_known_by_its_host_and_gets_no_mention() {
        let (path, body) = request("https://hooks.slack.com/services/T/B/x").unwrap();
        assert_eq!(path, "/services/T/B/x");
        assert_eq!(body["text"], "failed\n&lt;!channel&gt; &amp; é");
    }

    #[test]
    fn discord_is_known_by_its_host() {
        let body = |url| request(url).unwrap().1;
        assert_eq!(
            body("https://discord.com/api/webhooks/1/x")["content"],
            "failed\n\\<!channel\\> & é"
        );
        assert!(body("https://discord.com/api/webhooks/1/x/slack")["text"].is_string());
    }

    #[test]
    fn ntfy_gets_its_topic_in_the_body_and_needs_one() {
        let (path, body) = request("https://ntfy.sh/mine/").unwrap();
        assert_eq!((&*path, &body["topic"]), ("/", &json!("mine")));
        assert_eq!(body["message"], "<!channel> & é");
        assert!(request("https://ntfy.sh/").unwrap_err().contains("topic"));
    }

    #[test]
    fn every_format_links_to_the_session() {
        let row = Session::default().with(|row| row.id = SessionId::derive("api"));
        let board = "https://box.example".to_owned().try_into().unwrap();
        let notice = Notice::of(&[(Cause::Waiting, &row)], true).linked(Some(&board));
        let link = format!("https://box.example/#session={}", row.id);
        for (url, field) in [
            ("https://ntfy.sh/mine", "click"),
            ("https://hooks.slack.com/x", "text"),
            ("https://discord.com/x", "content"),
            ("https://example.com", "url"),
        ] {
            let body =
                Webhook::new(&url.to_owned().try_into().unwrap(), None).unwrap().body(&notice);
            assert!(body[field].as_str().unwrap().trim_end_matches('>').ends_with(&link), "{body}");
        }
    }

    #[test]
    fn any_other_address_keeps_its_final_slash() {
        assert_eq!(request("https://example.com/hook/?key=1").unwrap().0, "/hook/");
    }
}
