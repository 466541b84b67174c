//! The secret that lets a browser in, kept in a file so that a bookmark outlives the server.

use std::fs::{File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::Context;
use holdfast_protocol::Home;
use subtle::ConstantTimeEq;
use tempfile::NamedTempFile;

/// 128 random bits, in hexadecimal.
const TOKEN_CHARS: usize = 32;
const OWNER_ONLY: u32 = 0o600;

/// Where the token is. Every check reads it, so a renewal reaches servers that are running.
#[derive(Clone)]
pub struct TokenFile(PathBuf);

impl TokenFile {
    pub fn of(home: &Home) -> TokenFile {
        TokenFile(home.state().join("web-token"))
    }

    pub fn read_or_create(&self) -> anyhow::Result<String> {
        let attempt = || {
            if !self.0.exists() {
                // Of servers that start together, the first one's token stands.
                match self.draft()?.persist_noclobber(&self.0) {
                    Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
                        return Err(failure.error);
                    }
                    _ => {}
                }
            }
            fs::set_permissions(&self.0, Permissions::from_mode(OWNER_ONLY))?;
            self.read()
        };
        let path = self.0.display();
        attempt()
            .with_context(|| format!("cannot use {path}; `holdfast web --renew-token` replaces it"))
    }

    pub fn renew(&self) -> anyhow::Result<String> {
        let renewed = self.draft().and_then(|draft| Ok(draft.persist(&self.0)?));
        renewed
            .and_then(|_| self.read())
            .with_context(|| format!("cannot replace {}", self.0.display()))
    }

    /// Compares in constant time. While the file is missing or damaged, nobody is let in.
    pub fn admits(&self, offered: &str) -> bool {
        self.read().is_ok_and(|token| token.as_bytes().ct_eq(offered.as_bytes()).into())
    }

    fn read(&self) -> io::Result<String> {
        let mut text = String::new();
        File::open(&self.0)?.take(2 * TOKEN_CHARS as u64).read_to_string(&mut text)?;
        let token = text.trim();
        if token.len() != TOKEN_CHARS || !token.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(io::Error::new(ErrorKind::InvalidData, "it holds no token"));
        }
        Ok(token.to_owned())
    }

    /// Writes a new token whole, in a private file beside this one.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let mut random = [0; TOKEN_CHARS / 2];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let mut draft = NamedTempFile::new_in(self.0.with_file_name(""))?;
        writeln!(draft, "{:032x}", u128::from_be_bytes(random))?;
        draft.as_file().sync_all()?;
        Ok(draft)
    }
}
