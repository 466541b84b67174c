//! A picture that goes with a prompt.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::failure::{Failure, FailureKind};

/// How many pictures one prompt may have.
pub const MAX_IMAGES: usize = 10;
/// How large they may be together.
pub const MAX_IMAGE_BYTES: usize = 12 << 20;

/// A picture's file, with its contents, since it may be on another machine or be deleted soon.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The absolute path that the caller read.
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
    /// `png`, `jpeg`, `gif` or `webp`, by its first bytes. Models take no other format.
    pub fn format(&self) -> Result<&'static str, Failure> {
        match &self.bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => Ok("png"),
            [0xff, 0xd8, 0xff, ..] => Ok("jpeg"),
            [b'G', b'I', b'F', b'8', ..] => Ok("gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Ok("webp"),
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

fn usage(message: String) -> Failure {
    Failure::new(FailureKind::Usage, message)
}
