//! What one transcript file says was spent. A file that has grown is read on from where it ended.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use holdfast_agents::rules::{Rules, UsageFormat};
use holdfast_agents::{glob, json};
use holdfast_os::small_file;
use holdfast_protocol::usage::{Spent, Usage};
use jiff::Timestamp;
use memchr::memmem::Finder;
use serde_json::Value;

use crate::picking::Picker;
use crate::unreadable::{self, FailedPaths};

/// A longer line is an image or a tool's output, and is passed over.
const MAX_LINE_BYTES: u64 = 8 << 20;

/// One request to a model, or one rise in the cost.
#[derive(Clone, Copy)]
pub struct Charge {
    /// Charges with the same key are one.
    pub key: u64,
    pub at: Timestamp,
    pub spent: Spent,
}

#[derive(Default)]
pub struct Meter {
    /// The file's inode, and how far it has been read.
    place: (u64, u64),
    pub charges: Vec<Charge>,
    total_cost: u64,
    /// What its first line says.
    pub id: Option<String>,
    pub parent: Option<String>,
    pub owner: Option<String>,
    pub began: Option<Timestamp>,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// The id in a transcript's first line.
fn conversation_in(path: &Path, rules: &Rules) -> Option<String> {
    let (file, mut line) = (small_file::open(path).ok()?, Vec::new());
    BufReader::new(file.take(MAX_LINE_BYTES)).read_until(b'\n', &mut line).ok()?;
    let [id] = Picker::new([&rules.history.as_ref()?.id]).pick(&line)?;
    id.as_str().filter(|id| !id.contains(['/', '*', '.'])).map(str::to_owned)
}

/// The transcripts of a conversation's subagents. The folders that cannot be listed are added to `failed`.
pub(crate) fn subagents(rules: &Rules, path: &Path, failed: &mut FailedPaths) -> Vec<PathBuf> {
    let find = || {
        let (pattern, folder) = (rules.usage.as_ref()?.subagents.as_ref()?, path.parent()?);
        let (folder, pattern) =
            folder.parent().zip(pattern.strip_prefix("../")).unwrap_or((folder, pattern));
        let mut pattern = pattern.replace("{stem}", &path.file_stem()?.to_string_lossy());
        if pattern.contains("{conversation}") {
            pattern = pattern.replace("{conversation}", &conversation_in(path, rules)?);
        }
        Some(glob::search(folder, &pattern))
    };
    let found = find().unwrap_or_default();
    failed.folders.extend(found.unreadable);
    found.files.into_iter().filter(|other| other != path).collect()
}

impl Meter {
    /// After a failure it keeps what it had counted, and the next call goes on from there.
    pub fn read_new(&mut self, path: &Path, rules: &Rules) -> io::Result<()> {
        let Some(format) = &rules.usage else { return Ok(()) };
        let metadata = path.metadata()?;
        if metadata.ino() != self.place.0 || metadata.len() < self.place.1 {
            *self = Meter { place: (metadata.ino(), 0), ..Meter::default() };
        }
        // A damaged file is not passed over, so that it is read from its start once it is mended.
        if self.place.1 == 0 {
            unreadable::check_file(path)?;
        }
        if metadata.len() == self.place.1 {
            return Ok(());
        }
        let mut file = BufReader::with_capacity(128 << 10, small_file::open(path)?);
        file.seek(SeekFrom::Start(self.place.1))?;
        let picker = Picker::new([
            &format.time,
            &format.key,
            &format.totals,
            &format.input,
            &format.output,
            &format.reasoning,
            &format.cache_read,
            &format.cache_write,
            &format.cost,
            &format.total_cost,
        ]);
        let signs: Vec<_> = format.signs.iter().map(Finder::new).collect();
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            if !line.ends_with(b"\n") && length < MAX_LINE_BYTES {
                return Ok(());
            }
            if self.place.1 == 0 {
                let id = rules.history.as_ref().and_then(|history| history.id.clone());
                let header = Picker::new([&id, &format.parent, &format.owner, &format.time]);
                let [id, parent, owner, began] = header.pick(&line).unwrap_or_default();
                [self.id, self.parent, self.owner] =
                    [id, parent, owner].map(|value| value.as_str().map(str::to_owned));
                self.began = json::time(&began);
            }
            self.place.1 += length;
            if signs.iter().any(|sign| sign.find(&line).is_some())
                && let Some(values) = picker.pick(&line)
            {
                self.take(values, format, path);
            }
        }
    }

    fn take(&mut self, values: [Value; 10], format: &UsageFormat, path: &Path) {
        let [
            time,
            key,
            totals,
            input,
            output,
            reasoning,
            cache_read,
            cache_write,
            cost,
            total_cost,
        ] = values;
        let billionths =
            |dollars: &Value| dollars.as_f64().map(|dollars| (dollars * 1e9).round() as u64);
        let mut spent = Spent::default();
        (spent.cache_read, spent.cache_write, spent.nanodollars) =
            (cache_read.as_u64(), cache_write.as_u64(), billionths(&cost));
        let cached = if format.input_has_cache { spent.tokens() } else { 0 };
        spent.input = input.as_u64().map(|input| input.saturating_sub(cached));
        spent.output =
            output.as_u64().map(|output| output.saturating_add(reasoning.as_u64().unwrap_or(0)));
        if let Some(total) = billionths(&total_cost).filter(|total| *total != self.total_cost) {
            spent.nanodollars = Some(total.checked_sub(self.total_cost).unwrap_or(total));
            self.total_cost = total;
        }
        if spent.tokens() == 0 && spent.nanodollars.unwrap_or(0) == 0 {
            return;
        }
        let at = json::time(&time).or(self.charges.last().map(|last| last.at)).unwrap_or_default();
        let key = [key, totals].into_iter().find(|value| !value.is_null());
        let key = key.map_or_else(|| hash((path, self.place.1)), hash);
        let earlier = self.charges.pop_if(|last| last.key == key);
        self.charges.push(Charge { key, at: earlier.map_or(at, |earlier| earlier.at), spent });
    }
}

/// The meters of one live conversation: its transcript's, and its subagents'.
#[derive(Default)]
pub struct Meters(HashMap<PathBuf, Meter>);

impl Meters {
    pub fn usage(&mut self, path: &Path, rules: &Rules) -> Option<Usage> {
        let (format, mut usage) = (rules.usage.as_ref()?, Usage::default());
        let mut charges = HashMap::new();
        let subagents = subagents(rules, path, &mut FailedPaths::default());
        for file in subagents.into_iter().chain([path.to_owned()]) {
            let meter = self.0.entry(file.clone()).or_default();
            // The next count tries an unreadable file again, and `holdfast usage` reports it.
            let _ = meter.read_new(&file, rules);
            // A running total may recur later, so only consecutive lines with the same total are duplicates.
            let place = |at| format.totals.as_ref().map(|_| at);
            for (at, charge) in meter.charges.iter().enumerate() {
                charges.insert((charge.key, place(at)), charge.spent);
            }
        }
        charges.values().for_each(|spent| usage.spent.add(*spent));
        let last =
            self.0.get(path)?.charges.iter().rfind(|charge| charge.spent.input.is_some())?.spent;
        usage.context = Some(last.tokens().saturating_sub(last.output.unwrap_or(0)));
        Some(usage)
    }
}
