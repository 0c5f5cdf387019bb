//! A build of Remit that is measured.

use std::path::PathBuf;

/// A build of `remit`, and its name in reports.
pub(crate) struct Binary {
    pub(crate) name: &'static str,
    pub(crate) path: PathBuf,
}
