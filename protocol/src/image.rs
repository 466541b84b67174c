//! A picture that goes with a prompt.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::failure::{Failure, FailureKind};

/// How many pictures one prompt may have.
pub const MAX_IMAGES: usize = 10;
/// How large they may be together.
pub const MAX_IMAGE_BYTES: usize = 12 << 20;
/// The text of a prompt that has pictures and no words.
pub const WORDLESS: &str = "[Image]";
/// How the line starts that names a picture's file, after a prompt's own text.
pub const PICTURE_LINE: &str = "\n[Image: ";
/// The folder, within the state folder, that has the service's copies.
pub const FOLDER: &str = "images";
/// An id is this many hexadecimal digits.
pub const ID_CHARS: usize = 16;

/// A picture's file, with its contents, since it may be on another machine or be deleted soon.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The absolute path that the caller read. It is empty for a picture that was uploaded.
    pub path: PathBuf,
    /// What the file held.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl std::fmt::Debug for Image {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} ({} bytes)", self.path, self.bytes.len())
    }
}

impl Image {
    /// A picture that has no file of the user's.
    pub fn uploaded(bytes: Vec<u8>) -> Image {
        Image { path: PathBuf::new(), bytes }
    }

    /// Whether it has no file of the user's.
    pub fn is_uploaded(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// `png`, `jpeg`, `gif` or `webp`, by its first bytes. Models take no other format.
    pub fn format(&self) -> Result<&'static str, Failure> {
        match &self.bytes[..] {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Ok("png"),
            [0xff, 0xd8, 0xff, ..] => Ok("jpeg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Ok("gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Ok("webp"),
            _ if self.is_uploaded() => {
                Err(usage("that is not a PNG, JPEG, GIF or WebP picture".to_owned()))
            }
            _ => Err(usage(format!("{:?} is not a PNG, JPEG, GIF or WebP picture", self.path))),
        }
    }

    /// Refuses pictures that are too many, too large or in another format.
    pub fn check_all(images: &[Image]) -> Result<(), Failure> {
        let size: usize = images.iter().map(|image| image.bytes.len()).sum();
        if images.len() > MAX_IMAGES || size > MAX_IMAGE_BYTES {
            let mib = MAX_IMAGE_BYTES >> 20;
            return Err(usage(format!(
                "a prompt has at most {MAX_IMAGES} pictures, of {mib} MiB together"
            )));
        }
        images.iter().try_for_each(|image| image.format().map(drop))
    }
}

/// The id of the picture at this path, if that is one of the service's copies: `OWNER-ID.FORMAT`.
pub fn id_of_copy(path: &Path) -> Option<&str> {
    let (_, id) = path.file_stem()?.to_str()?.rsplit_once('-')?;
    let is_id = id.len() == ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && path.parent()?.ends_with(FOLDER)).then_some(id)
}

/// A recorded prompt without the lines that name the service's copies, and the ids of those.
pub fn split(text: &str) -> (String, Vec<String>) {
    let mut parts = text.split(PICTURE_LINE);
    let (mut words, mut ids) = (parts.next().unwrap_or_default().to_owned(), Vec::new());
    for part in parts {
        let (line, rest) = part.split_at(part.find('\n').unwrap_or(part.len()));
        // An agent may add marks of its own for the pictures, such as `[Image 1]`.
        let path = line.split(" [Image").next().and_then(|it| it.trim_end().strip_suffix(']'));
        match path.and_then(|path| id_of_copy(path.trim_matches(['@', '"']).as_ref())) {
            Some(id) => {
                ids.push(id.to_owned());
                words += rest;
            }
            None => words.extend([PICTURE_LINE, part]),
        }
    }
    let own = (1..=ids.len())
        .fold(&*words, |rest, number| rest.strip_prefix(&pasted_mark(number)).unwrap_or(rest));
    (own.to_owned(), ids)
}

/// What an input box shows for the picture with this number, from 1, once its path has been pasted.
pub fn pasted_mark(number: usize) -> String {
    format!("[Image #{number}] ")
}

fn usage(message: String) -> Failure {
    Failure::new(FailureKind::Usage, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lines_that_name_the_services_copies_are_taken_out_of_a_prompt() {
        let (id, other) = ("00112233aabbccdd", "ffeeddcc00112233");
        let path = |id| format!("/home/a b/state/images/4gb54d89-{id}.png");
        for recorded in [
            format!("Look\n[Image: @\"{}\"]\n[Image: @\"{}\"]", path(id), path(other)),
            format!("[Image #1] [Image #2] Look\n[Image: {}]\n[Image: {}]", path(id), path(other)),
            format!("Look\n[Image: {}]\n[Image: {}] [Image 1] [Image 2]", path(id), path(other)),
        ] {
            assert_eq!(split(&recorded), ("Look".to_owned(), vec![id.into(), other.into()]));
        }
        for own in ["[Image #1] Look", "Look\n[Image: /home/images/a-1.png]\nmore", "\n[Image: "] {
            assert_eq!(split(own), (own.to_owned(), Vec::new()));
        }
    }
}
