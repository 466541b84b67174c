//! Reading `config.toml`, with errors that name the file, line and key.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use holdfast_protocol::{Home, text};

use crate::tables::{Config, KEYS};

/// Far more than any settings need; a larger file is the wrong file.
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// Settings that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// Usable settings, and what was wrong on the way to them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub config: Config,
    pub warnings: Vec<String>,
    unknown_keys: Vec<String>,
    source: String,
}

impl Settings {
    /// Reads the user's file. None at all means the defaults.
    pub fn load(path: &Path) -> Result<Settings, ConfigError> {
        match read_text(path) {
            Ok(source) => parse(path, source),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Settings::default()),
            Err(error) => Err(ConfigError(format!("{}: {error}", path.display()))),
        }
    }

    /// The same for a step that cannot be taken back: a misspelt key of its `table` is an error too.
    pub fn load_strictly(path: &Path, table: &str) -> Result<Settings, ConfigError> {
        let settings = Settings::load(path)?;
        let is_in_table = |key: &str| key.split('.').next() == Some(table);
        let may_be_meant_for_it = |key: &&String| {
            let (nearest, is_close) = nearest_key(key);
            is_in_table(key) || is_close && is_in_table(&nearest)
        };
        match settings.unknown_keys.iter().find(may_be_meant_for_it) {
            Some(key) => Err(ConfigError(unknown_key(path, key))),
            None => Ok(settings),
        }
    }

    /// The settings for a role, which must start whatever state the file is in: a bad file gives
    /// the last good settings, and a warning.
    pub fn for_role(home: &Home) -> Settings {
        Settings::load(home.config_file()).unwrap_or_else(|error| {
            let warnings = vec![format!("{error}; the earlier settings stay in force")];
            Settings { warnings, ..Settings::load(&last_good_file(home)).unwrap_or_default() }
        })
    }

    /// Adds a warning for each change since `at_start` that cannot take full effect at once.
    pub fn warn_of_pending_changes(&mut self, at_start: &Config) {
        if self.config.escrow.log_cap_bytes() != at_start.escrow.log_cap_bytes() {
            self.warnings.push(
                "`escrow.log_cap_mib` has changed: new sessions use it, and those that were \
                 running keep the earlier cap until `holdfast service restart`"
                    .to_owned(),
            );
        }
    }

    /// Keeps these as the last good settings.
    pub fn remember(&self, home: &Home) {
        let path = last_good_file(home);
        if let Err(error) = holdfast_os::file::replace(&path, &self.source) {
            tracing::warn!("cannot write {}: {error}", path.display());
        }
    }
}

fn last_good_file(home: &Home) -> PathBuf {
    home.state().join("last-good-config.toml")
}

/// The file's text, with a line feed at each line's end.
fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_CONFIG_BYTES {
        return Err(io::Error::other(format!("longer than {MAX_CONFIG_BYTES} bytes")));
    }
    Ok(text::decode_strictly(&bytes)?.replace("\r\n", "\n").replace('\r', "\n"))
}

fn parse(path: &Path, source: String) -> Result<Settings, ConfigError> {
    let located = |error: &toml::de::Error, key: Option<String>| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = 1 + source.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let key = key.unwrap_or_else(|| key_on_line(source.lines().nth(line - 1).unwrap_or("")));
        ConfigError(format!("{}:{line}: `{key}`: {}", path.display(), error.message()))
    };
    let document = toml::Deserializer::parse(&source).map_err(|error| located(&error, None))?;
    let mut unknown_keys = Vec::new();
    let mut note = |key: serde_ignored::Path<'_>| unknown_keys.push(key.to_string());
    let config =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(document, &mut note))
            .map_err(|error| located(error.inner(), Some(error.path().to_string())))?;
    let warnings = unknown_keys.iter().map(|key| unknown_key(path, key)).collect();
    Ok(Settings { config, warnings, unknown_keys, source })
}

/// A syntax error has no key yet. The rest of its line is left out: a webhook's address is a secret.
fn key_on_line(line: &str) -> String {
    let is_of_key = |character: char| character.is_alphanumeric() || "_-.[]\"'".contains(character);
    text::line(line.trim().split(|character| !is_of_key(character)).next().unwrap_or(""), 60)
}

/// The known key that is most like this one, and whether it is close enough to have been meant.
fn nearest_key(key: &str) -> (String, bool) {
    let last_part = |key: &str| key.rsplit('.').next().unwrap_or(key).to_lowercase();
    // A key under the wrong heading is as common as a misspelt one.
    let distance = |known: &String| {
        let whole = strsim::damerau_levenshtein(&key.to_lowercase(), known);
        (whole.min(strsim::damerau_levenshtein(&last_part(key), &last_part(known)) + 1), whole)
    };
    let known = KEYS.iter().flat_map(|&(table, keys)| {
        [table.to_owned()].into_iter().chain(keys.iter().map(move |key| format!("{table}.{key}")))
    });
    let nearest = known.min_by_key(distance).unwrap_or_default();
    let is_close = distance(&nearest).0 * 2 <= key.len();
    (nearest, is_close)
}

fn unknown_key(path: &Path, key: &str) -> String {
    let (nearest, is_close) = nearest_key(key);
    let hint = if is_close { "did you mean" } else { "the nearest is" };
    let key = text::line(key, 80);
    format!("{}: unknown key `{key}` is ignored; {hint} `{nearest}`", path.display())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::values::UserPath;

    fn load(bytes: impl AsRef<[u8]>) -> Result<Settings, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        fs::write(&path, bytes).unwrap();
        Settings::load(&path).map_err(|error| error.to_string())
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let text = "\u{feff}[ tmux ]\r\n\tsockets=[ '/a' , ]  \r\n";
        let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(load(bytes).unwrap().config.tmux.sockets, [UserPath("/a".into())]);
        }
    }

    #[test]
    fn a_bad_value_names_file_line_and_key() {
        let error = load("# mine\n[tmux]\nsockets = 3\n").unwrap_err();
        assert!(error.contains("config.toml:3: `tmux.sockets`: invalid type"), "{error}");
        let error = load("[tmux]\nsockets = [/a]\n").unwrap_err();
        assert!(error.contains("config.toml:2: `sockets`"), "{error}");
        assert!(load(b"\n# caf\xe9\n").unwrap_err().contains("line 2 is not UTF-8"));
    }

    #[test]
    fn a_syntax_error_does_not_repeat_the_value() {
        for line in
            ["webhook = http://host/s3cret", "webhook 'http://host/s3cret'", "http://s3cret"]
        {
            let error = load(format!("[notify]\n{line}\n")).unwrap_err();
            assert!(error.contains("config.toml:2") && !error.contains("s3cret"), "{error}");
        }
    }

    #[test]
    fn an_unknown_key_warns_with_the_nearest() {
        for text in ["[tmux]\nsokcets = []", "sockets = []"] {
            let warnings = load(text).unwrap().warnings;
            assert!(warnings[0].ends_with("did you mean `tmux.sockets`"), "{warnings:?}");
        }
    }

    #[test]
    fn a_role_that_meets_a_bad_file_keeps_the_last_good_settings() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::under(folder.path());
        home.create().unwrap();
        load("[tmux]\nsockets = ['/a']").unwrap().remember(&home);
        fs::write(home.config_file(), "[tmux").unwrap();
        let settings = Settings::for_role(&home);
        assert_eq!(settings.config.tmux.sockets, [UserPath("/a".into())]);
        assert!(settings.warnings[0].contains("config.toml:1"));
    }

    #[test]
    fn every_setting_of_the_first_release_is_still_known() {
        let settings = Settings::load(&holdfast_golden::path("stored/1/config.toml")).unwrap();
        assert!(settings.warnings.is_empty(), "{:?}", settings.warnings);
        assert_eq!(settings.config.escrow.log_cap_bytes(), 16 << 20);
    }
}
