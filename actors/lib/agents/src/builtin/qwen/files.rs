//! The link of a Qwen Code that Holdfast started: it writes its events to one file, and reads commands
//! from another.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use holdfast_os::ProcessId;
use holdfast_protocol::Home;
use holdfast_runtime::actor::Task;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::integration::start_folder;
use crate::json::{string, text_of};
use crate::native::{Command, Connection, Links, Outcome, Request, State};
use crate::prompt::{is_command, is_recorded_as};

const POLL_PERIOD: Duration = Duration::from_millis(200);
/// How long Qwen Code has to show that it has read a command. It is less than the typist waits.
const PATIENCE: Duration = Duration::from_secs(15);
/// The files of an agent that ended while the service was stopped are deleted at this age.
const ORPHANS_KEPT_FOR: Duration = Duration::from_secs(60 * 60);

pub async fn connect(links: Links, home: Home) {
    let (folder, mut followed) = (start_folder(&home, "qwen"), links.followed());
    let mut known: HashMap<ProcessId, Option<(PathBuf, Task)>> = HashMap::new();
    links.end_search();
    while followed.changed().await.is_ok() {
        let agents: Vec<_> = (followed.borrow_and_update().iter())
            .filter_map(|one| (one.kind == "qwen").then_some(one.process))
            .collect();
        let count = known.len();
        known.retain(|process, _| agents.contains(process));
        let has_lost_one = known.len() < count;
        for process in agents {
            known.entry(process).or_insert_with(|| {
                let stem = stem_of(process).filter(|stem| stem.parent() == Some(&folder))?;
                Some((stem.clone(), Task::spawn(follow(links.clone(), process, stem))))
            });
        }
        if has_lost_one {
            delete_orphans(
                &folder,
                &known.values().flatten().map(|(stem, _)| &**stem).collect::<Vec<_>>(),
            );
        }
    }
}

/// The path of both files, without their endings.
fn stem_of(process: ProcessId) -> Option<PathBuf> {
    let arguments = holdfast_os::arguments(process.pid);
    let events = arguments.iter().skip_while(|word| *word != "--json-file").nth(1)?;
    Some(events.strip_suffix(".out")?.into())
}

fn delete_orphans(folder: &Path, in_use: &[&Path]) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()) {
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        if !in_use.contains(&&*file.with_extension("")) && age() > Some(ORPHANS_KEPT_FOR) {
            let _ = fs::remove_file(file);
        }
    }
}

async fn follow(links: Links, process: ProcessId, stem: PathBuf) {
    let (events, commands) = (stem.with_extension("out"), stem.with_extension("in"));
    // It opens its files once its start-up dialogs are over.
    while events.metadata().map_or(true, |file| file.len() == 0) {
        sleep(POLL_PERIOD).await;
    }
    let instance = format!("{:x}", holdfast_wire::new_ticket());
    let connection = links.open(process, instance, State::default());
    let mut files = Files { process, connection, events, commands, read: 0, requests: Vec::new() };
    loop {
        files.read_events();
        let order = tokio::select! {
            order = files.connection.next_order() => order,
            () = sleep(POLL_PERIOD) => continue,
        };
        if order.command != Command::Withdraw || !files.connection.has_outcome(&order.id) {
            files.connection.set_outcome(order.id.clone(), Outcome::Pending);
            let outcome = files.obey(&order.id, order.command).await;
            // What has been read needs no keeping, and what has not must not be read later.
            let _ = fs::write(&files.commands, "");
            files.connection.set_outcome(order.id, outcome);
        }
    }
}

struct Files {
    process: ProcessId,
    connection: Connection,
    events: PathBuf,
    commands: PathBuf,
    /// How much of the events has been read.
    read: u64,
    requests: Vec<Request>,
}

impl Drop for Files {
    fn drop(&mut self) {
        if self.process.is_gone() {
            let _ = [&self.events, &self.commands].map(fs::remove_file);
        }
    }
}

impl Files {
    /// Takes in the new events, and gives them.
    fn read_events(&mut self) -> Vec<Value> {
        let (mut events, mut line, start) = (Vec::new(), Vec::new(), self.read);
        let Ok(file) = File::options().read(true).write(true).open(&self.events) else {
            return events;
        };
        self.read = holdfast_os::file::seek_data(&file, self.read);
        let mut reader = BufReader::new(&file);
        while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.read += line.len() as u64;
            let discarded = line.iter().take_while(|byte| **byte == 0).count();
            let event = serde_json::from_slice::<Value>(&line[discarded..]).ok();
            events.extend(event.filter(|event| event["type"] != "stream_event"));
            line.clear();
        }
        for event in &events {
            match event["type"].as_str() {
                Some("control_request") => self.requests.push(Request {
                    id: string(&event["request_id"]),
                    body: event["request"].clone().into(),
                }),
                Some("control_response") => {
                    self.requests.retain(|request| event["response"]["request_id"] != request.id)
                }
                Some("user" | "result") => self.requests.clear(),
                _ => {}
            }
        }
        // The events repeat the whole conversation. Only an open request is needed after a restart.
        if self.read > start && self.requests.is_empty() {
            holdfast_os::file::discard_start(&file, self.read);
        }
        self.connection.set_state(State { requests: self.requests.clone(), ..State::default() });
        events
    }

    /// Writes a command, and waits for the event that `judge` takes for its outcome.
    async fn command(
        &mut self,
        command: Value,
        judge: impl Fn(&Value) -> Option<Outcome>,
    ) -> Outcome {
        let file = OpenOptions::new().create(true).append(true).open(&self.commands);
        if let Err(error) =
            file.and_then(|mut file| file.write_all(format!("{command}\n").as_bytes()))
        {
            return Outcome::refused(format!("cannot write {}: {error}", self.commands.display()));
        }
        let until = Instant::now() + PATIENCE;
        while Instant::now() < until {
            sleep(POLL_PERIOD / 4).await;
            if let Some(outcome) = self.read_events().iter().find_map(&judge) {
                return outcome;
            }
        }
        Outcome::unknown("Qwen Code has not shown that it has read it")
    }

    /// The order's id makes the line differ from the last, so that Qwen Code takes it for new.
    async fn submit(&mut self, order: &str, text: &str) -> Outcome {
        let is_ours = |event: &Value| {
            event["type"] == "user" && is_recorded_as(text, &text_of(&event["message"]["content"]))
        };
        let command = json!({"type": "submit", "id": order, "text": text});
        self.command(command, |event| is_ours(event).then_some(Outcome::DONE)).await
    }

    async fn obey(&mut self, order: &str, command: Command) -> Outcome {
        self.read_events();
        match command {
            Command::Prompt { text, mid_turn: false, .. } if !is_command(&text) => {
                self.submit(order, &text).await
            }
            Command::Answer { request, .. } if self.requests.iter().all(|it| it.id != request) => {
                Outcome::refused("that ask has gone")
            }
            Command::Answer { request, reply } => {
                let judge = |event: &Value| {
                    let response =
                        Some(&event["response"]).filter(|it| it["request_id"] == request)?;
                    Some(match &response["response"]["allowed"] {
                        allowed if *allowed == reply => Outcome::DONE,
                        allowed => Outcome::Lost { was_approved: allowed.as_bool() },
                    })
                };
                let answer = json!({"type": "confirmation_response", "request_id": request, "allowed": reply});
                self.command(answer, judge).await
            }
            _ => Outcome::refused("Qwen Code takes that only in its own terminal"),
        }
    }
}
