//! Which variables decide where Claude Code sends text, and on whose account.
//!
//! They are known by families and words, since each version of Claude Code adds some.

/// The families of Anthropic's and the clouds' client libraries.
const FAMILIES: [&str; 10] = [
    "ANTHROPIC_",
    "AWS_",
    "AZURE_",
    "CLOUD_ML_",
    "CLOUDSDK_",
    "GCE_",
    "GCLOUD_",
    "GOOGLE_",
    "VERTEX_",
    "SSL_CERT_",
];
const SINGLES: [&str; 8] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "CLAUDE_CODE_SIMPLE",
];
/// One of these words makes a variable of Claude Code's own one about its account.
const ACCOUNT_WORDS: [&str; 15] = [
    "AUTH",
    "CERT",
    "CONFIG",
    "CREDENTIAL",
    "CREDS",
    "GATEWAY",
    "KEY",
    "OAUTH",
    "ORGANIZATION",
    "PROVIDER",
    "PROXY",
    "SETTINGS",
    "TOKEN",
    "URL",
    "USE",
];
/// A variable with one of these words is not about the account, whatever other words it has.
const OTHER_WORDS: [&str; 5] = ["MCP", "MESSAGING", "SHELL", "TOOL", "PLUGINS"];
/// A shorter value is a switch, and masking it would spoil a message.
const MIN_SECRET_BYTES: usize = 6;

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split('_').any(|word| words.contains(&word))
}

pub fn chooses_account(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_own = name.starts_with("CLAUDE_") || name.starts_with("CCR_");
    SINGLES.contains(&&*name)
        || FAMILIES.iter().any(|family| name.starts_with(family)) && !has_word(&name, &["MODEL"])
        || is_own && has_word(&name, &ACCOUNT_WORDS) && !has_word(&name, &OTHER_WORDS)
}

/// Whether a call for a session gets the session's value, or lacks it as the session does. Besides
/// the account, that goes for its names of models, and for telemetry, which can carry prompts.
pub fn is_taken_from_session(name: &str) -> bool {
    chooses_account(name)
        || ["ANTHROPIC_", "OTEL_"].iter().any(|family| name.starts_with(family))
        || name == "CLAUDE_CODE_ENABLE_TELEMETRY"
}

/// Whether the value would mean something else, or nothing, to another process in another folder.
pub fn is_process_specific(name: &str, value: &str) -> bool {
    let is_path = ["HOME", "_DIR", "_FILE", "_PATH", "_CREDENTIALS", "CLOUDSDK_CONFIG"]
        .iter()
        .any(|ending| name.ends_with(ending));
    let is_from_its_parent = name.starts_with("CLAUDE_") && has_word(name, &["DESCRIPTOR", "HOST"]);
    !value.is_empty()
        && (is_from_its_parent
            || name == "CLAUDE_CODE_SIMPLE"
            || is_path && !value.starts_with(['/', '~']))
}

/// The parts of a variable's value that are secret.
pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let parts = if has_word(name, &["HEADERS"]) {
        value.split(['\n', ',', ':', '=', ' ']).collect()
    } else if has_word(name, &["KEY", "TOKEN", "SECRET", "PASSPHRASE", "PASSWORD"]) {
        vec![value.trim()]
    } else {
        // The user and the password of an address.
        let address = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        address.map(|(login, _)| login.split(':').collect()).unwrap_or_default()
    };
    parts.into_iter().filter(|part| part.len() >= MIN_SECRET_BYTES).map(str::to_owned).collect()
}
