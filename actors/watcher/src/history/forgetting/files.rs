//! The file of unfinished plans, and the logs and copies that no other role rewrites.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use holdfast_board::forgetting::Forgetting;
use holdfast_protocol::{Home, Role};
use serde_json::{Value, json};

const FORMAT_VERSION: u64 = 1;

/// It is not in the database, which may have to be restored from a backup that is older.
fn plans_file(home: &Home) -> PathBuf {
    home.state().join("forgetting.json")
}

pub fn read_plans(home: &Home) -> anyhow::Result<Vec<Forgetting>> {
    let path = plans_file(home);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let mut saved: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let is_newer = saved["version"].as_u64().is_some_and(|version| version > FORMAT_VERSION);
    anyhow::ensure!(!is_newer, "{} was written by a newer Holdfast", path.display());
    let plans = saved.get_mut("plans").and_then(|plans| serde_json::from_value(plans.take()).ok());
    Ok(plans.unwrap_or_else(|| {
        tracing::error!("{} is damaged; run the last `forget` again", path.display());
        // Even a plan with nothing in it has the database rewritten.
        vec![Forgetting::default()]
    }))
}

/// Returns once the plans would outlast a power cut.
pub fn save_plans(home: &Home, plans: Vec<Forgetting>) -> anyhow::Result<()> {
    let path = plans_file(home);
    let contents = json!({ "version": FORMAT_VERSION, "plans": plans }).to_string();
    holdfast_os::file::replace_durably(&path, contents)
        .and_then(|()| if plans.is_empty() { fs::remove_file(&path) } else { Ok(()) })
        .with_context(|| format!("cannot save {}", path.display()))
}

/// Deletes the transcripts that a plugin has copied into the state folder, and blanks the logs.
pub fn erase_copies(home: &Home, plan: &Forgetting) -> anyhow::Result<()> {
    for conversation in &plan.conversations {
        holdfast_agents::reports::delete_transcript_copies(home, conversation)
            .context("cannot delete the copy of its transcript")?;
    }
    let model_log = home.log_file(Role::Classifier);
    let logs = model_log.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    for path in logs.map(|file| file.path()).filter(|path| path.is_file()) {
        let is_model_log = path == model_log || path == model_log.with_extension("log.1");
        match blank_log(&path, plan, is_model_log) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            blanked => blanked.with_context(|| format!("cannot rewrite {}", path.display()))?,
        }
    }
    Ok(())
}

/// Writes over the words in place, so that the role which appends to the log loses no line.
fn blank_log(path: &Path, plan: &Forgetting, is_model_log: bool) -> std::io::Result<()> {
    /// Earlier releases logged a provider's errors, which can quote any conversation.
    const WARNING: &[u8] = b" WARN ";
    let (mut file, mut bytes) = (File::options().read(true).write(true).open(path)?, Vec::new());
    file.read_to_end(&mut bytes)?;
    let (mut places, mut start) = (plan.names.places_in(&bytes), 0);
    for line in bytes.split(|&byte| byte == b'\n').filter(|_| is_model_log) {
        let warning = line.windows(WARNING.len()).position(|part| part == WARNING);
        places.extend(warning.map(|at| start + at + WARNING.len()..start + line.len()));
        start += line.len() + 1;
    }
    places
        .iter()
        .try_for_each(|place| file.write_all_at(&vec![b'*'; place.len()], place.start as u64))
}
