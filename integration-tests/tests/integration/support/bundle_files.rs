//! Bundles for tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use remit_bundle::reader::sources::BundleSources;
use remit_config::bundle::Bundle;

/// A bundle's files, to be changed for one test.
#[derive(Clone, Debug)]
pub(crate) struct BundleFiles(BTreeMap<String, String>);

pub(crate) fn examples_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples")
}

impl BundleFiles {
    /// A bundle of these `(path, text)` files.
    pub(crate) fn new<const N: usize>(files: [(&str, &str); N]) -> Self {
        Self(files.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect())
    }

    /// The bundle in `examples/NAME`, without its scenarios.
    pub(crate) fn example(name: &str) -> Self {
        let folder = examples_folder().join(name);
        let inside =
            ["tools", "profiles", "policies"].into_iter().flat_map(|name| fs::read_dir(folder.join(name))).flatten();
        let paths = inside.map(|entry| entry.unwrap().path()).chain([folder.join("remit.yaml")]);
        Self(
            paths
                .map(|path| {
                    (path.strip_prefix(&folder).unwrap().display().to_string(), fs::read_to_string(&path).unwrap())
                })
                .collect(),
        )
    }

    /// The refund example, with more people and workloads.
    pub(crate) fn refunds() -> Self {
        let people = "people:\n  deputy: {roles: [refund_approver], emails: [Deputy@shop.example]}\n  intern: {}\n  \
                      auditor: {roles: [auditor]}\n  operator: {roles: [operator]}\n";
        Self::example("refund").replace("people:\n", people).replace("[agent/support]", "[agent/support, agent/other]")
    }

    /// Adds a file, or replaces it.
    pub(crate) fn with_file(mut self, path: &str, text: &str) -> Self {
        self.0.insert(path.to_owned(), text.to_owned());
        self
    }

    /// Replaces text that stands exactly once in the whole bundle.
    #[track_caller]
    pub(crate) fn replace(mut self, from: &str, to: &str) -> Self {
        assert_eq!(self.0.values().map(|text| text.matches(from).count()).sum::<usize>(), 1, "{from}");
        self.0.values_mut().for_each(|text| *text = text.replace(from, to));
        self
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
}
