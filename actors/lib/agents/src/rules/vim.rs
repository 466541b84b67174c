//! Which of vim's modes an agent's input box is in.

use holdfast_protocol::text;

use super::file::Rules;
use super::live::ScreenBottom;
use super::pattern::Pattern;

impl Rules {
    pub fn has_vim_modes(&self) -> bool {
        self.vim.is_some()
    }

    /// Whether Escape would only leave vim's insert mode.
    pub fn shows_insert_mode(&self, styled: &str) -> bool {
        self.vim.as_ref().is_some_and(|vim| self.shows(&vim.insert, styled))
    }

    /// Whether a draft can only be deleted after changing to insert mode.
    pub fn needs_insert_mode(&self, styled: &str) -> bool {
        let normal = self.vim.as_ref().and_then(|vim| vim.normal.as_ref());
        normal.is_some_and(|normal| self.shows(normal, styled))
    }

    pub(super) fn shows(&self, pattern: &Pattern, styled: &str) -> bool {
        pattern.0.is_match(&ScreenBottom::of(&text::plain(styled), self).text)
    }
}
