//! Follows links on this machine's file system.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Where an absolute path leads. Its end need not exist yet. `None` if that cannot be told.
pub(crate) async fn real_path(path: &str) -> Option<String> {
    let path = PathBuf::from(path);
    let resolved = tokio::task::spawn_blocking(move || resolve_links(&path)).await.ok()??;
    resolved.into_os_string().into_string().ok()
}

/// Resolves the longest start of `path` that exists, and appends the rest as it is.
fn resolve_links(path: &Path) -> Option<PathBuf> {
    let is_missing = |start: &Path| start.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let existing = path.ancestors().find(|start| !is_missing(start))?;
    // A link to nothing fails here: a write through it would create its target, wherever that is.
    let resolved = existing.canonicalize().ok()?;
    let rest = path.strip_prefix(existing).ok()?;
    Some(resolved.components().chain(rest.components()).collect())
}
