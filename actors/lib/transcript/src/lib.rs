//! An agent's transcript, as entries that mean the same for every agent.

mod digest;
mod entry;
mod file;
mod line;
mod page;
mod repeats;
mod screen_lines;
mod tail;
mod timeline;

pub use self::digest::{Digest, Launch};
pub use self::entry::{Call, Entry, Parser, Question, Row};
pub use self::file::{Place, Transcript, read_back};
pub use self::line::{is_shortened, parse_line};
pub use self::page::read_page;
pub use self::screen_lines::ScreenLines;
pub use self::tail::Tail;
pub use self::timeline::{Item, Source, Speaker, Timeline};
