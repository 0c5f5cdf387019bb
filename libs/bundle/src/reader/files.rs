//! Which file is which by its path, and reading one within a limit.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Settings,
    Tools,
    Profile,
    Tests,
    Policies,
}

pub(crate) const FOLDERS: [(&str, FileKind); 4] = [
    ("tools", FileKind::Tools),
    ("profiles", FileKind::Profile),
    ("policies", FileKind::Policies),
    ("tests", FileKind::Tests),
];

/// The error is the problem, and what to do about it.
pub(crate) fn read_text(path: &Path, max_bytes: usize) -> Result<String, (String, &'static str)> {
    // To open a pipe would wait for ever.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(("this is not a plain file".to_owned(), "put the file itself here"));
    }
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes)) {
        Err(error) => Err((format!("cannot read this file: {error}"), "check its permissions")),
        Ok(length) if length > max_bytes => Err((format!("this file is over {max_bytes} bytes"), "split it")),
        Ok(_) => match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Ok(text),
            Ok(_) => Err((
                "this file is not UTF-8 text: it holds a NUL byte".to_owned(),
                "remove it, or save it with the encoding UTF-8",
            )),
            Err(_) => Err(("this file is not UTF-8 text".to_owned(), "save it with the encoding UTF-8")),
        },
    }
}

/// Names that start with a dot belong to editors, to other programs, and to the volumes that Kubernetes mounts.
pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// What macOS and Emacs leave beside a file, under its own extension.
pub(crate) fn is_editor_sidecar(path: &Path) -> bool {
    path.file_name().is_some_and(|name| [b"._", b".#"].iter().any(|start| name.as_encoded_bytes().starts_with(*start)))
}

pub(crate) fn is_settings(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "remit") && is_yaml(path)
}

pub(crate) fn is_yaml(path: &Path) -> bool {
    has_extension(path, "yaml") || has_extension(path, "yml")
}

pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
