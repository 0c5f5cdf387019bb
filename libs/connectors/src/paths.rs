//! Follows links on this machine's file system.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Where an absolute path leads. Its end need not exist yet. `None` if that cannot be told.
pub(crate) async fn real_path(path: &str) -> Option<String> {
    let path = PathBuf::from(path);
    tokio::task::spawn_blocking(move || resolve_links(&path)).await.ok()??.into_os_string().into_string().ok()
}

fn resolve_links(path: &Path) -> Option<PathBuf> {
    for start in path.ancestors() {
        match start.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            // A link to nothing fails here: a write through it would create its target, wherever that is.
            _ => {
                return Some(
                    start
                        .canonicalize()
                        .ok()?
                        .components()
                        .chain(path.strip_prefix(start).ok()?.components())
                        .collect(),
                );
            }
        }
    }
    None
}
