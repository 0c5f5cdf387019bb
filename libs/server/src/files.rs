//! Reading files, and writing them whole.

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};

/// Reads a text file. The error names the path.
pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Makes the folder and its parents if need be, and leaves it readable by its owner alone.
pub fn make_private_folder(folder: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o700)))
        .with_context(|| format!("cannot make {} a folder that only you can read", folder.display()))
}

/// Replaces the file atomically with one that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, text, 0o600)
}

/// Replaces the file atomically with one that whoever the umask allows can read.
pub fn write_public(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, text, 0o666)
}

fn write_atomically(path: &Path, text: &str, mode: u32) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
