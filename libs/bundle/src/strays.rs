//! Files that seem to be meant for a bundle, and lie where Remit does not read them.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use remit_contract::limits;

use crate::fault::Faults;
use crate::form::{Definitions, Form};
use crate::forms::SettingsFile;
use crate::source::{FOLDERS, has_extension, is_hidden, is_settings, is_yaml, read_text};
use crate::yaml::{self, Entry, Shape};

/// Below each folder that lies beside a bundle. It also ends a circle of links.
const FOLDERS_SEARCHED: usize = 256;
/// What a build or a package manager leaves in a folder of its own: Cargo's `target`, and a virtual environment.
const MARKS_OF_A_BUILD: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub(crate) struct Stray {
    pub(crate) path: PathBuf,
    pub(crate) problem: String,
    pub(crate) hint: &'static str,
}

/// `beside` is everything in the bundle's folder that is not hidden.
pub(crate) fn find(beside: &[PathBuf]) -> Vec<Stray> {
    let mut strays = Vec::new();
    for path in beside {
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

fn stray_policy(path: &Path) -> Option<Stray> {
    has_extension(path, "cedar").then(|| Stray {
        path: path.to_owned(),
        problem: "a policy here is not run".to_owned(),
        hint: "move it into policies/",
    })
}

fn in_unknown_folder(file: &Path, folder: &Path) -> Stray {
    let name = folder.file_name().unwrap_or_default().display();
    Stray {
        path: file.to_owned(),
        problem: format!("the YAML in {name}/ is not read"),
        hint: "move it into tools/, profiles/ or tests/. If it is not for Remit, give the bundle a folder of its own, \
               or start this folder's name with a dot",
    }
}

/// Other programs keep YAML beside a bundle, such as `compose.yaml`, so this goes by what the file holds.
fn loose_file(path: &Path) -> Option<Stray> {
    if !is_yaml(path) {
        return None;
    }
    let text = read_text(path, limits::BUNDLE_FILE_BYTES).ok()?;
    let document = yaml::parse(0, text.trim_start_matches('\u{feff}'), &mut Faults::default())?;
    let Shape::Map(entries) = &*document.shape else { return None };
    let is_tool = |entry: &Entry| matches!(&*entry.value.shape, Shape::Map(keys) if has_key(keys, "duty"));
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
    Some(Stray { path: path.to_owned(), problem: "this file is not read here".to_owned(), hint })
}

fn has_key(entries: &[Entry], key: &str) -> bool {
    entries.iter().any(|entry| entry.key == key)
}

fn has_only_settings(entries: &[Entry]) -> bool {
    let mut definitions = Definitions::new();
    SettingsFile::schema(&mut definitions);
    let keys = definitions.get("SettingsFile").and_then(|schema| schema.get("properties"));
    let is_setting = |entry: &Entry| keys.is_some_and(|keys| keys.get(&entry.key).is_some());
    !entries.is_empty() && entries.iter().all(is_setting)
}

/// The shallowest first. A folder that cannot be listed, such as `lost+found`, is somebody else's.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = VecDeque::from([folder.to_owned()]);
    for _ in 0..FOLDERS_SEARCHED {
        let Some(folder) = folders.pop_front() else { break };
        if is_made_by_a_build(&folder) {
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

fn is_made_by_a_build(folder: &Path) -> bool {
    folder.ends_with("node_modules") || MARKS_OF_A_BUILD.iter().any(|mark| folder.join(mark).exists())
}
