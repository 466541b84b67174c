//! Taking in the pictures that go with prompts, and handing them to the typist.

mod folder;

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdfast_agents::builtin;
use holdfast_agents::native::{Picture, Pictures};
use holdfast_agents::prompt::is_command;
use holdfast_board::queue::{Attempt, StoredImage};
use holdfast_protocol::image::{self, Image};
use holdfast_protocol::session::{Control, SessionId};
use holdfast_protocol::{Failure, FailureKind, Home};
use holdfast_runtime::task;

pub use self::folder::{expire, forget, sweep};
use crate::messages::{Actors, ToBoard, ask, session_ended};

pub fn folder(home: &Home) -> PathBuf {
    home.state().join(image::FOLDER)
}

/// Keeps a picture for a prompt that is yet to be sent, and gives its id.
pub async fn upload(actors: &Actors, image: Image) -> Result<String, Failure> {
    let stored = store(actors, None, vec![image]).await?;
    let id = stored.first().and_then(|stored| image::id_of_copy(&stored.copy));
    id.map(str::to_owned).ok_or_else(|| Failure::failed("the picture was not stored"))
}

/// The stored pictures with these ids, if they fit one prompt.
pub async fn read(actors: &Actors, ids: &[String]) -> Result<Vec<Image>, Failure> {
    let mut images = Vec::new();
    for id in ids {
        let (folder, id) = (actors.images.clone(), id.clone());
        let bytes = task::blocking(move || folder::read(&folder, &id)).await;
        let bytes =
            bytes.map_err(|error| Failure::failed(format!("cannot read a picture: {error}")))?;
        let gone =
            || Failure::new(FailureKind::NotFound, "that picture is not stored, or no longer");
        images.push(Image::uploaded(bytes.ok_or_else(gone)?));
        Image::check_all(&images)?;
    }
    Ok(images)
}

pub async fn read_encoded(actors: &Actors, id: String) -> Result<String, Failure> {
    let images = read(actors, &[id]).await?;
    let encode = move || images.iter().map(|image| BASE64_STANDARD.encode(&image.bytes)).collect();
    Ok(task::blocking(encode).await)
}

/// How this kind of agent is given pictures. One that takes none is only told their paths.
pub fn way_of(kind: &str) -> Pictures {
    builtin::interface(kind).map_or(Pictures::Named, |interface| interface.pictures)
}

/// Refuses a prompt whose uploaded pictures the agent would not get to see. The path of an upload
/// is of no use to it, since that is outside its project.
pub fn check_prompt(text: &str, kind: &str, is_linked: bool) -> Result<(), Failure> {
    Err(Failure::not_typed(match way_of(kind) {
        Pictures::Named => format!("{kind} cannot be sent pictures"),
        Pictures::Attached if !is_linked => {
            format!("{kind} takes pictures only under native control")
        }
        _ if is_command(text) => "a command takes no picture".to_owned(),
        _ => return Ok(()),
    }))
}

/// Copies the pictures of a prompt for this session. A prompt with no words is given a text.
pub async fn take_in(
    actors: &Actors,
    session: &SessionId,
    text: &mut String,
    images: Vec<Image>,
) -> Result<Vec<StoredImage>, Failure> {
    if images.iter().any(Image::is_uploaded) {
        let row = actors.row(session).await.ok_or_else(session_ended)?;
        let no_agent = || Failure::not_typed("only an agent can be sent pictures");
        let kind = &row.agent.as_ref().ok_or_else(no_agent)?.kind;
        // An agent that is woken is started with its link.
        check_prompt(text, kind, row.control == Control::Native || row.is_dormant())?;
    }
    if !images.is_empty() && text.trim().is_empty() {
        image::WORDLESS.clone_into(text);
    }
    store(actors, Some(session), images).await
}

/// With no session, the copies are uploads.
pub async fn store(
    actors: &Actors,
    session: Option<&SessionId>,
    images: Vec<Image>,
) -> Result<Vec<StoredImage>, Failure> {
    Image::check_all(&images)?;
    if images.is_empty() {
        return Ok(Vec::new());
    }
    let in_use = ask(&actors.board, ToBoard::ImageCopies).await?;
    let (folder, session) = (actors.images.clone(), session.cloned());
    let store_one = move |image: Image| {
        let format = image.format()?;
        let copy =
            folder::write(&folder, session.as_ref(), &image.bytes, format, in_use.as_deref())
                .map_err(|error| Failure::not_typed(format!("cannot keep the picture: {error}")))?;
        let original = Picture { path: image.path, media_type: format!("image/{format}") };
        Ok(StoredImage { original, copy })
    };
    task::blocking(|| images.into_iter().map(store_one).collect()).await
}

/// The user's own files, which the agent may read unasked, unless they differ from the copies.
pub async fn to_send(images: Vec<StoredImage>) -> Vec<Picture> {
    let choose = |StoredImage { original, copy }| {
        let length = |path: &Path| path.metadata().ok().map(|file| (file.is_file(), file.len()));
        // Agents go by a file's ending, and a name must not break the line that it is named in.
        let is_plain = |name: &str| !name.contains(|c: char| c.is_control() || "\"#".contains(c));
        let ending = original.path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_usable = original.path.to_str().is_some_and(is_plain)
            && (copy.extension() == Some(&ending) || ending == "jpg")
            && length(&original.path) == length(&copy)
            && fs::read(&original.path).ok() == fs::read(&copy).ok();
        if is_usable { original } else { Picture { path: copy, ..original } }
    };
    match images.is_empty() {
        true => Vec::new(),
        false => task::blocking(move || images.into_iter().map(choose).collect()).await,
    }
}

/// Has the copies that an agent was given last as long as its conversation, which names them.
pub async fn keep_with_conversation(attempt: &Attempt, given: Vec<Picture>) {
    let conversation = attempt.target.as_ref().and_then(|target| target.conversation.clone());
    let is_given = |copy: &PathBuf| given.iter().any(|picture| picture.path == *copy);
    for copy in attempt.images.iter().map(|image| image.copy.clone()).filter(is_given) {
        let conversation = conversation.clone().unwrap_or_default();
        if let Err(error) = task::blocking(move || folder::mark_sent(&copy, &conversation)).await {
            tracing::warn!("cannot note that a picture was sent: {error}");
        }
    }
}
