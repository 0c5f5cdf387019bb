//! Bundles for tests, built from parts.
//!
//! A test starts from an example or from files of its own, and then sets, adds or removes values by their path:
//!
//! ```text
//! BundleFiles::refunds()
//!     .set("systems.desk.timeout", "2s")
//!     .add("profiles.refund.budget", "{denials: 2}")
//!     .remove("tools.refund_payment.reconcile")
//! ```
//!
//! A path is keys and list indexes with dots between them, and a value is YAML. The path's start picks the file:
//!
//! | Path | File |
//! |---|---|
//! | `tools.NAME` | The one in `tools/` that defines that tool |
//! | `profiles.NAME`, `tests.NAME` | `NAME.yaml` in that folder |
//! | Any other | `remit.yaml` |
//!
//! Each edit panics if its path is not as it expects, so a test cannot silently run on an unchanged bundle once an
//! example has been rearranged.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use remit_bundle::reader::sources::BundleSources;
use remit_config::bundle::Bundle;

use super::paths::examples_folder;
use super::yaml::Yaml;

/// The text of each file of a bundle, by its path in the bundle.
#[derive(Clone, Debug)]
pub(crate) struct BundleFiles(BTreeMap<String, String>);

impl BundleFiles {
    /// A bundle of these `(path, text)` files.
    pub(crate) fn new<const N: usize>(files: [(&str, &str); N]) -> Self {
        Self(files.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect())
    }

    /// The bundle in `folder`, without its scenarios.
    pub(crate) fn read(folder: &Path) -> Self {
        let mut paths = vec!["remit.yaml".to_owned()];
        for subfolder in ["tools", "profiles", "policies"] {
            let Ok(entries) = fs::read_dir(folder.join(subfolder)) else { continue };
            paths.extend(entries.map(|entry| format!("{subfolder}/{}", entry.unwrap().file_name().display())));
        }
        Self(paths.into_iter().map(|path| (path.clone(), fs::read_to_string(folder.join(path)).unwrap())).collect())
    }

    /// The bundle in `examples/NAME`, without its scenarios.
    pub(crate) fn example(name: &str) -> Self {
        Self::read(&examples_folder().join(name))
    }

    /// The refund example, with more people and a second workload.
    pub(crate) fn refunds() -> Self {
        Self::example("refund")
            .add("people.deputy", "{roles: [refund_approver], emails: [Deputy@shop.example]}")
            .add("people.intern", "{}")
            .add("people.auditor", "{roles: [auditor]}")
            .add("people.operator", "{roles: [operator]}")
            .append("routes.0.workloads", "agent/other")
    }

    /// Adds a file, or replaces it.
    pub(crate) fn with_file(mut self, path: &str, text: &str) -> Self {
        self.0.insert(path.to_owned(), text.to_owned());
        self
    }

    /// Replaces the value at `path`, which must exist.
    #[track_caller]
    pub(crate) fn set(self, path: &str, value: &str) -> Self {
        let value = Yaml::parse(value);
        self.edit_parent(path, |parent, step| {
            *parent.at(step).ok_or("does not exist")? = value;
            Ok(())
        })
    }

    /// Adds the last key of `path` to a map, which must exist and must not have that key.
    #[track_caller]
    pub(crate) fn add(self, path: &str, value: &str) -> Self {
        let value = Yaml::parse(value);
        self.edit_parent(path, |parent, key| parent.insert(key, value))
    }

    /// Adds a copy of the value at `path` to the same map, under `new_key`.
    #[track_caller]
    pub(crate) fn copy(self, path: &str, new_key: &str) -> Self {
        self.edit_parent(path, |parent, key| {
            let value = parent.at(key).ok_or("does not exist")?.clone();
            parent.insert(new_key, value)
        })
    }

    /// Adds an item to the end of the list at `path`.
    #[track_caller]
    pub(crate) fn append(self, path: &str, value: &str) -> Self {
        let value = Yaml::parse(value);
        self.edit_parent(path, |parent, step| {
            let Some(Yaml::List(items)) = parent.at(step) else { return Err("is not a list") };
            items.push(value);
            Ok(())
        })
    }

    /// Removes the key or the list item at `path`, which must exist.
    #[track_caller]
    pub(crate) fn remove(self, path: &str) -> Self {
        self.edit_parent(path, Yaml::remove)
    }

    /// Compiles the bundle and checks its policies. Panics with the report if it has errors.
    pub(crate) fn compile(&self) -> Bundle {
        let sources = BundleSources::from_texts(self.0.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        remit_bundle::compile(sources)
            .and_then(remit_server::policies::check_policies)
            .unwrap_or_else(|report| panic!("{report}"))
            .bundle
    }

    /// Writes the files into `folder`, and returns that folder's path.
    pub(crate) fn write(&self, folder: &Path) -> String {
        for (path, text) in &self.0 {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), text).unwrap();
        }
        folder.display().to_string()
    }

    /// Calls `change` with the parent of `path` and its last step. Its error completes a sentence about the path.
    #[track_caller]
    fn edit_parent(mut self, path: &str, change: impl FnOnce(&mut Yaml, &str) -> Result<(), &'static str>) -> Self {
        let Some((file, path_in_file)) = self.locate(path) else { panic!("`{path}` is in no file of the bundle") };
        let (parent_path, step) = path_in_file.rsplit_once('.').unwrap_or(("", path_in_file));
        let mut document = Yaml::parse(&self.0[&file]);
        let Some(parent) = document.at(parent_path) else { panic!("`{path}` has no parent") };
        if let Err(problem) = change(parent, step) {
            panic!("`{path}` {problem}");
        }
        self.0.insert(file, document.render());
        self
    }

    /// The file that `path` is in, and the rest of the path.
    fn locate<'a>(&self, path: &'a str) -> Option<(String, &'a str)> {
        let (file, rest) = match path.split_once('.') {
            Some(("tools", rest)) => {
                let tool = rest.split('.').next()?;
                let mut tool_files = self.0.iter().filter(|(file, _)| file.starts_with("tools/"));
                let (file, _) = tool_files.find(|(_, text)| Yaml::parse(text).at(tool).is_some())?;
                (file.clone(), rest)
            }
            Some((folder @ ("profiles" | "tests"), rest)) => {
                let (name, rest) = rest.split_once('.')?;
                (format!("{folder}/{name}.yaml"), rest)
            }
            _ => ("remit.yaml".to_owned(), path),
        };
        self.0.contains_key(&file).then_some((file, rest))
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::BundleFiles;

    fn files() -> BundleFiles {
        let tools = "a: &a {price: 0.10, name: '7', tags: [x, y]}\nb: {<<: *a, name: z}";
        BundleFiles::new([("remit.yaml", "format: 1"), ("tools/all.yaml", tools), ("profiles/p.yaml", "tools: {}")])
    }

    #[test]
    fn an_edit_changes_only_the_place_that_it_names() {
        let BundleFiles(edited) = files()
            .remove("tools.a.tags.0")
            .append("tools.a.tags", "{}")
            .remove("tools.b.tags")
            .set("tools.b.name", r#"'"8"'"#)
            .add("profiles.p.tools.a", "[]")
            .copy("format", "other");
        let tools = r#"a:
  price: 0.10
  name: "7"
  tags:
    - y
    - {}
b:
  name: "\"8\""
  price: 0.10
"#;
        assert_eq!(edited["tools/all.yaml"], tools);
        assert_eq!(edited["profiles/p.yaml"], "tools:\n  a: []\n");
        assert_eq!(edited["remit.yaml"], "format: 1\nother: 1\n");
    }

    #[test]
    fn an_edit_at_a_wrong_path_fails() {
        type Edit = fn() -> BundleFiles;
        let cases: [(Edit, &str); 8] = [
            (|| files().set("profiles.q.tools", "1"), "`profiles.q.tools` is in no file of the bundle"),
            (|| files().set("tools.c.price", "1"), "`tools.c.price` is in no file of the bundle"),
            (|| files().set("tools.a.cost", "1"), "`tools.a.cost` does not exist"),
            (|| files().add("people.ana", "{}"), "`people.ana` has no parent"),
            (|| files().add("tools.b.price", "1"), "`tools.b.price` exists already"),
            (|| files().add("tools.a.tags.z", "1"), "`tools.a.tags.z` is not in a map"),
            (|| files().append("tools.a.name", "1"), "`tools.a.name` is not a list"),
            (|| files().remove("tools.a.tags.2"), "`tools.a.tags.2` does not exist"),
        ];
        for (edit, expected) in cases {
            assert_eq!(catch_unwind(edit).unwrap_err().downcast_ref::<String>().unwrap(), expected);
        }
    }
}
