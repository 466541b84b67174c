//! Operations on pictures that have no file of the user's.

use serde::{Deserialize, Serialize};

use crate::image::Image;

/// Keeps a picture for a prompt that is yet to be sent, and gives its id. The same bytes get the same id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StorePicture {
    pub image: Image,
}

/// Gives the picture with this id, in base64.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadPicture {
    pub id: String,
}
