//! A bundle in one file, which can be replaced atomically.

use std::path::Path;

use remit_types::digest::Digest;
use remit_types::limits;
use serde::{Deserialize, Serialize};

use super::files::{FileKind, has_extension, read_text};
use super::sources::BundleSources;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PackFile {
    format: u32,
    /// Of `files`. A pack that is half written over another can still be JSON. The earliest packs have none.
    #[serde(default)]
    digest: Option<Digest>,
    /// Each path and its text, in the order in which a folder is read.
    files: Vec<(String, String)>,
}

impl BundleSources {
    /// Whether `path` is taken for a packed bundle, and not for a folder.
    pub fn is_pack(path: &Path) -> bool {
        has_extension(path, "json") && !path.is_dir()
    }

    /// The text of a pack that holds these files. `folder` is the one that they were read from.
    pub fn pack(&self, folder: &Path) -> serde_json::Result<String> {
        let relative = |path: &Path| path.strip_prefix(folder).unwrap_or(path).display().to_string();
        let files = Vec::from_iter(self.files.iter().map(|file| (relative(&file.path), file.text.clone())));
        serde_json::to_string(&PackFile { format: FORMAT, digest: Some(digest_of(&files)), files })
    }

    /// Reads a packed bundle. If anything is wrong with it, the result has an error and none of its files.
    pub fn read_pack(path: &Path) -> Self {
        Self::unpack(path).unwrap_or_else(|problem| {
            let mut sources = Self::default();
            sources.report_unreadable(path, &problem, "make it with `remit pack BUNDLE --output FILE.json`");
            sources
        })
    }

    fn unpack(path: &Path) -> Result<Self, String> {
        let text = read_text(path, limits::PACKED_BUNDLE_BYTES).map_err(|(problem, _)| problem)?;
        let PackFile { format, digest, files } = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("this is not a packed bundle: {error}"))?;
        if format != FORMAT {
            return Err(format!("this version of Remit reads packs of format {FORMAT}, not {format}"));
        }
        if digest.is_some_and(|digest| digest != digest_of(&files)) {
            return Err("this pack is half written, or was changed after it was made".to_owned());
        }
        let sources = Self::from_texts(files.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        if sources.files.iter().filter(|file| file.kind == Some(FileKind::Settings)).count() != 1 {
            return Err("a packed bundle has one remit.yaml, and nothing else outside its folders".to_owned());
        }
        Ok(sources)
    }
}

fn digest_of(files: &[(String, String)]) -> Digest {
    Digest::of("pack", files.iter().flat_map(|(path, text)| [path, text]))
}
