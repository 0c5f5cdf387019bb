//! Files that seem to be meant for a bundle, and lie where Remit does not read them.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use remit_types::limits;

use super::files::{FOLDERS, has_extension, is_hidden, is_settings, is_yaml, read_text};
use super::yaml::{self, YamlEntry, YamlKind};
use crate::diagnostics::Diagnostics;

/// The most folders searched below each one that lies beside a bundle. This also ends a cycle of symbolic links.
const MAX_FOLDERS_SEARCHED: usize = 256;
/// What a build or a package manager leaves in a folder of its own: Cargo's `target`, and a virtual environment.
const BUILD_FOLDER_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The keys at the top of `remit.yaml`. A test beside that file's schema requires that the two agree.
pub(crate) const SETTINGS_KEYS: [&str; 12] = [
    "budgets",
    "console",
    "decision_point",
    "format",
    "limits",
    "login",
    "lookups",
    "oauth",
    "people",
    "routes",
    "systems",
    "webhooks",
];

pub(crate) struct StrayFile {
    pub(crate) path: PathBuf,
    pub(crate) problem: String,
    pub(crate) hint: &'static str,
}

/// The stray files among or below `top_level`, which is everything in the bundle's folder that is not hidden.
pub(crate) fn find(top_level: &[PathBuf]) -> Vec<StrayFile> {
    let mut strays = Vec::new();
    for path in top_level {
        if path.ends_with("policies") || is_settings(path) {
            continue;
        }
        if !path.is_dir() {
            strays.extend(stray_policy(path).or_else(|| loose_file(path)));
            continue;
        }
        let files = files_below(path);
        strays.extend(files.iter().filter_map(|file| stray_policy(file)));
        if !FOLDERS.iter().any(|(name, _)| path.ends_with(name)) {
            strays.extend(files.iter().find(|file| is_yaml(file)).map(|file| in_unknown_folder(file, path)));
        }
    }
    strays
}

/// Such as `refund.yaml.txt` or `refund.yalm`.
pub(crate) fn is_misnamed_yaml(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_saved_as_text = extension == "txt" && is_yaml(&path.with_extension(""));
    let is_backup = extension.ends_with('~');
    is_saved_as_text || !is_backup && strsim::osa_distance(&extension, "yaml") == 1
}

fn stray_policy(path: &Path) -> Option<StrayFile> {
    has_extension(path, "cedar").then(|| StrayFile {
        path: path.to_owned(),
        problem: "a policy here is not run".to_owned(),
        hint: "move it into policies/",
    })
}

fn in_unknown_folder(file: &Path, folder: &Path) -> StrayFile {
    let name = folder.file_name().unwrap_or_default().display();
    StrayFile {
        path: file.to_owned(),
        problem: format!("the YAML in {name}/ is not read"),
        hint: "move it into tools/, profiles/ or tests/. If it is not for Remit, give the bundle a folder of its own, \
               or start this folder's name with a dot",
    }
}

/// Other programs keep YAML beside a bundle, such as `compose.yaml`, so this goes by what the file holds.
fn loose_file(path: &Path) -> Option<StrayFile> {
    if !is_yaml(path) {
        return None;
    }
    let text = read_text(path, limits::BUNDLE_FILE_BYTES).ok()?;
    let document = yaml::parse(0, text.trim_start_matches('\u{feff}'), &mut Diagnostics::default())?;
    let YamlKind::Map(entries) = &*document.kind else { return None };
    let is_tool = |entry: &YamlEntry| matches!(&*entry.value.kind, YamlKind::Map(keys) if has_key(keys, "duty"));
    let hint = if has_key(entries, "profile") && has_key(entries, "tools") {
        "move it into profiles/"
    } else if has_key(entries, "scenarios") {
        "move it into tests/"
    } else if entries.iter().any(is_tool) {
        "move it into tools/"
    } else if has_only_settings(entries) {
        "settings come from remit.yaml alone. Move them there, or move this file out of the bundle"
    } else {
        return None;
    };
    Some(StrayFile { path: path.to_owned(), problem: "this file is not read here".to_owned(), hint })
}

fn has_key(entries: &[YamlEntry], key: &str) -> bool {
    entries.iter().any(|entry| entry.key == key)
}

fn has_only_settings(entries: &[YamlEntry]) -> bool {
    !entries.is_empty() && entries.iter().all(|entry| SETTINGS_KEYS.contains(&entry.key.as_str()))
}

/// The shallowest first. A folder that cannot be listed, such as `lost+found`, is somebody else's.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = VecDeque::from([folder.to_owned()]);
    for _ in 0..MAX_FOLDERS_SEARCHED {
        let Some(folder) = folders.pop_front() else { break };
        if is_build_folder(&folder) {
            continue;
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.path()).filter(|path| !is_hidden(path)));
        paths.sort();
        for path in paths {
            if path.is_dir() {
                folders.push_back(path);
            } else {
                files.push(path);
            }
        }
    }
    files
}

fn is_build_folder(folder: &Path) -> bool {
    folder.ends_with("node_modules") || BUILD_FOLDER_MARKERS.iter().any(|mark| folder.join(mark).exists())
}
