//! Collects the files of a bundle's folder.

use std::fs;
use std::io::{self};
use std::path::{Path, PathBuf};

use remit_types::digest::Digest;
use remit_types::limits;

use super::files::{FOLDERS, FileKind, has_extension, is_editor_sidecar, is_hidden, is_settings, is_yaml, read_text};
use super::stray_files::{self, StrayFile};
use crate::diagnostics::{Diagnostics, SourceSpan};

/// The text of each file of a bundle, before any of it is parsed.
#[derive(Debug, Default)]
pub struct BundleSources {
    pub(crate) files: Vec<SourceFile>,
    /// Errors about files that could not be read at all.
    pub(crate) diagnostics: Diagnostics,
}

#[derive(Debug)]
pub(crate) struct SourceFile {
    pub(crate) path: PathBuf,
    /// `None` if it could not be read.
    pub(crate) kind: Option<FileKind>,
    pub(crate) text: String,
}

impl BundleSources {
    /// Reads a folder, or a `.json` file that has been packed. What cannot be read is reported when these are compiled.
    pub fn read(folder: &Path, with_tests: bool) -> Self {
        if Self::is_pack(folder) {
            return Self::read_pack(folder);
        }
        let mut sources = Self::default();
        let mut top_level = sources.list(folder);
        top_level.retain(|path| !is_hidden(path));
        match top_level.iter().filter(|path| is_settings(path)).collect::<Vec<_>>().as_slice() {
            [path] => sources.read_file(path, FileKind::Settings),
            [] => {
                sources.report_unreadable(
                    &if folder.is_file() { folder.to_owned() } else { folder.join("remit.yaml") },
                    if folder.is_file() { "a bundle is a folder" } else { "there is no such file" },
                    if folder.starts_with("~") {
                        "no shell has expanded `~`. Write the whole path"
                    } else {
                        "name the folder that holds remit.yaml"
                    },
                );
                return sources;
            }
            [_, second, ..] => {
                sources.report_unreadable(second, "this bundle has two settings files", "keep only remit.yaml")
            }
        }
        for (name, kind) in FOLDERS.into_iter().filter(|(_, kind)| with_tests || *kind != FileKind::Tests) {
            sources.read_folder(&folder.join(name), name, kind);
        }
        for StrayFile { path, problem, hint } in stray_files::find(&top_level) {
            sources.report_unreadable(&path, &problem, hint);
        }
        sources
    }

    /// A bundle that is not on disk. Paths are relative to its folder.
    pub fn from_texts<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut sources = Self::default();
        for (path, text) in files {
            let folder = FOLDERS.iter().find(|(name, _)| Path::new(path).starts_with(name));
            sources.add(Path::new(path), Some(folder.map_or(FileKind::Settings, |(_, kind)| *kind)), text);
        }
        sources
    }

    /// The digest of every file's text apart from scenarios, which change nothing that a service does.
    pub fn digest(&self) -> Digest {
        Digest::of(
            "sources",
            self.files.iter().filter(|file| file.kind != Some(FileKind::Tests)).map(|file| &file.text),
        )
    }

    fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = paths.unwrap_or_else(|error| {
            if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
                self.report_unreadable(folder, &format!("cannot list this folder: {error}"), "check its permissions");
            }
            Vec::new()
        });
        paths.sort();
        paths
    }

    fn read_folder(&mut self, folder: &Path, name: &str, kind: FileKind) {
        // A broken link must not pass for a bundle that has no such folder: that would drop every policy.
        if fs::symlink_metadata(folder).is_ok() && !folder.is_dir() {
            let hint = "make it a folder, or mend the link. If the bundle has none, remove it";
            return self.report_unreadable(folder, &format!("`{name}` is not a folder that can be read"), hint);
        }
        for path in self.list(folder) {
            if is_hidden(&path) {
                if has_extension(&path, "cedar") && !is_editor_sidecar(&path) {
                    self.report_unreadable(
                        &path,
                        "a hidden policy is not run",
                        "take the dot off its name, or remove it",
                    );
                }
            } else if path.is_dir() {
                let hint = format!("move them up into {name}/");
                self.report_unreadable(&path, "files in a folder at this depth are not read", &hint);
            } else if path.is_symlink() && !path.exists() {
                self.report_unreadable(&path, "this link leads nowhere", "mend it, or remove it");
            } else if kind == FileKind::Policies {
                self.read_policy(&path);
            } else if is_yaml(&path) {
                self.read_file(&path, kind);
            } else if stray_files::is_misnamed_yaml(&path) {
                self.report_unreadable(
                    &path,
                    "only `.yaml` and `.yml` files are read",
                    "rename it, or move it out of this folder",
                );
            }
        }
    }

    /// A file with another extension is an error, because skipping a misnamed policy would allow what it forbids.
    fn read_policy(&mut self, path: &Path) {
        if has_extension(path, "cedar") {
            self.read_file(path, FileKind::Policies);
        } else if !["md", "cedarschema"].iter().any(|extension| has_extension(path, extension))
            && !path.to_string_lossy().ends_with('~')
        {
            self.report_unreadable(
                path,
                "only `.cedar` files are run as policies",
                "rename it, or move it out of this folder",
            );
        }
    }

    fn read_file(&mut self, path: &Path, kind: FileKind) {
        match read_text(path, limits::BUNDLE_FILE_BYTES) {
            Ok(text) => self.add(path, Some(kind), &text),
            Err((problem, hint)) => self.report_unreadable(path, &problem, hint),
        }
    }

    fn add(&mut self, path: &Path, kind: Option<FileKind>, text: &str) {
        self.files.push(SourceFile {
            path: path.to_owned(),
            kind,
            text: text.trim_start_matches('\u{feff}').to_owned(),
        });
    }

    /// Records an error about a whole file. The file is kept without its text, so that the error can name it.
    pub(crate) fn report_unreadable(&mut self, path: &Path, message: &str, hint: &str) {
        self.diagnostics.error(SourceSpan::start_of(self.files.len()), message).hint(hint);
        self.add(path, None, "");
    }
}
