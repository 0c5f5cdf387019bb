//! Files as people really save them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use remit_bundle::CheckedBundle;
use remit_bundle::reader::sources::BundleSources;
use remit_bundle::report::CheckReport;
use remit_contract::language::value_type::Type;

use crate::support::refund::bundle;
use crate::support::{compile, examples};

/// The refund example as it is saved, with its comments, anchors and layout.
fn example_files() -> [(&'static str, String); 4] {
    ["remit.yaml", "tools/desk.yaml", "profiles/refund.yaml", "tests/refund.yaml"]
        .map(|path| (path, fs::read_to_string(examples().join("refund").join(path)).unwrap()))
}

/// A valid bundle, with one more file of tools that has exactly this text.
fn with_tools_file(text: &str) -> Result<CheckedBundle, CheckReport> {
    let parts = bundle();
    let mut files = parts.files();
    files.push(("tools/more.yaml", text.to_owned()));
    compile(&files)
}

fn saved(rename: fn(&str) -> String, encode: fn(&str) -> Vec<u8>) -> Result<CheckedBundle, CheckReport> {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in example_files() {
        let path = folder.path().join(rename(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, encode(&text)).unwrap();
        // What editors and operating systems leave beside a file.
        for sidecar in [".DS_Store", "._desk.yaml", "desk.yaml~", "notes.md"] {
            fs::write(path.with_file_name(sidecar), [0, 159]).unwrap();
        }
    }
    remit_bundle::load_with_tests(folder.path())
}

fn meaning(checked: Result<CheckedBundle, CheckReport>) -> String {
    let CheckedBundle { bundle, scenarios, .. } = checked.unwrap_or_else(|report| panic!("{report}"));
    let events: Vec<_> = scenarios.iter().flat_map(|scenario| &scenario.steps).map(|step| &step.event).collect();
    // The digest is of the files' very bytes.
    format!("{bundle:?} {events:?}").replace(&format!("{:?}", bundle.digest), "")
}

#[test]
fn the_way_that_a_file_is_saved_changes_nothing() {
    let clean = meaning(compile(&example_files()));
    let encodings: [fn(&str) -> Vec<u8>; 7] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "  # café: {ünïcode}\n").into(),
        |text| text.replace('\n', " \t\n\n").into(),
        |text| format!("%YAML 1.2\n---\n{text}...\n").into(),
    ];
    for encode in encodings {
        assert_eq!(meaning(saved(str::to_owned, encode)), clean);
    }
    assert_eq!(meaning(saved(|path| path.replace(".yaml", ".yml"), |text| text.into())), clean);
    assert_eq!(meaning(saved(|path| path.replace("desk.yaml", "Büro Tisch.YAML"), |text| text.into())), clean);
}

#[test]
fn anchors_mean_what_they_stand_for() {
    let common = "version: 1, owner: a, description: a, duty: commit, risk: low, effects: [], reversible: true,
                  args: {order_id: id}";
    let anchored = format!(
        "hold: &hold {{{common}, object: &order [order_id], once_per: *order, call: {{system: desk, post: /hold}}}}\n\
         free: {{<<: *hold, call: {{system: desk, post: /free}}}}"
    );
    let written_out = format!(
        "hold: {{{common}, object: [order_id], once_per: [order_id], call: {{system: desk, post: /hold}}}}\n\
         free: {{{common}, object: [order_id], once_per: [order_id], call: {{system: desk, post: /free}}}}"
    );
    assert_eq!(meaning(with_tools_file(&anchored)), meaning(with_tools_file(&written_out)));
}

#[test]
fn a_scalar_stays_as_it_was_written() {
    let text = "find: {version: 1.10, owner: trésorerie, description: a, duty: read, risk: low,
                       args: {code: {type: enum, values: [004417, NO, 19.90, 1e3, Zoë, ~]}},
                       call: {system: desk, get: /find}}";
    let tool = with_tools_file(text).unwrap().bundle.catalog.tools.remove("find").unwrap();
    assert_eq!(tool.version, "1.10");
    assert_eq!(tool.owner, "trésorerie");
    let values = ["004417", "NO", "19.90", "1e3", "Zoë", "~"].map(String::from);
    assert_eq!(tool.args.0["code"].kind, Type::Enum(values.into()));
}

#[test]
fn what_cannot_be_read_says_why() {
    type Encode = fn(&str) -> Vec<u8>;
    let cases: [(Encode, &str); 6] = [
        (|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(), "is not UTF-8"),
        (|text| [text.as_bytes(), b"# caf\xe9\n"].concat(), "is not UTF-8"),
        (|text| text.replace("\n  ", "\n\t").into(), "indent with spaces"),
        (|text| format!("{text}---\n{text}").into(), "a second YAML document"),
        (|text| format!("{text}{text}").into(), "is repeated"),
        (|text| format!("{text}#{}", " ".repeat(9 << 20)).into(), "is over"),
    ];
    for (encode, words) in cases {
        let report = saved(str::to_owned, encode).unwrap_err().to_string();
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn a_pack_that_is_too_large_is_refused_by_its_size() {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    file.as_file().set_len(1 << 30).unwrap();
    let report = remit_bundle::load_with_tests(file.path()).unwrap_err().to_string();
    assert!(report.contains("is over 67108864 bytes"), "{report}");
}

#[test]
fn aliases_that_multiply_are_refused() {
    let levels = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    let text = "a0: &a0 x\n".to_owned() + &levels.collect::<String>();
    assert!(compile(&[("remit.yaml", text)]).unwrap_err().to_string().contains("each use of an alias counts"));
}

/// The errors of the refund example, once `change` has had its folder.
fn errors_after(change: impl Fn(&Path)) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in example_files() {
        write(folder.path(), path, &text);
    }
    change(folder.path());
    remit_bundle::load_with_tests(folder.path()).err().map(|report| report.to_string()).unwrap_or_default()
}

fn write(folder: &Path, path: &str, text: &str) {
    fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
    fs::write(folder.join(path), text).unwrap();
}

#[test]
fn a_file_that_would_be_passed_over_is_refused() {
    for (path, text, words) in [
        ("profile/more.yaml", "", "the YAML in profile/ is not read"),
        ("scenarios/refunds/large.yml", "", "the YAML in scenarios/ is not read"),
        ("prod/remit.yaml", "format: 1", "the YAML in prod/ is not read"),
        ("rules/prod/eu/own.cedar", "", "move it into policies/"),
        ("policies", "", "`policies` is not a folder"),
        ("policies/.own.cedar", "", "a hidden policy is not run"),
        ("tests/more.yaml.txt", "", "only `.yaml` and `.yml` files are read"),
        ("profiles/more.yalm", "", "only `.yaml` and `.yml` files are read"),
        ("more.yaml", "{profile: more, tools: {}}", "move it into profiles/"),
        ("tools.yaml", "pay: {duty: commit}", "move it into tools/"),
        ("tests.yaml", "scenarios: {}", "move it into tests/"),
        ("remit.prod.yaml", "{format: 1, people: {}}", "settings come from remit.yaml alone"),
    ] {
        let errors = errors_after(|folder| write(folder, path, text));
        assert!(errors.contains(words), "{path} gave `{errors}`");
    }
}

#[test]
fn what_other_programs_keep_beside_a_bundle_is_left_alone() {
    let errors = errors_after(|folder| {
        for path in [
            ".github/workflows/check.yml",
            ".schemas/remit.json",
            ".remit/keyring.json",
            "..2027_01_02/policies/own.cedar",
            "node_modules/a/.travis.yml",
            "node_modules/a/api.yaml",
            "target/CACHEDIR.TAG",
            "target/debug/build.yaml",
            "src/main.rs",
            "tests/client.py",
            "policies/._own.cedar",
            "policies/README.md",
        ] {
            write(folder, path, "");
        }
        write(folder, "compose.yaml", "services: {db: {image: postgres}}");
        write(folder, "values.yaml", "{image: {repository: remit}, systems: {env: {}}}");
        write(folder, "shop.yaml", "{openapi: 3.1.0, webhooks: {}}");
        symlink("src", folder.join("source")).unwrap();
        symlink(".", folder.join("src/circle")).unwrap();
        symlink("somebody@host.1", folder.join("policies/.#own.cedar")).unwrap();
    });
    assert_eq!(errors, "");
}

#[test]
fn a_link_that_leads_nowhere_is_not_taken_for_no_policy() {
    for (link, target, words) in [
        ("policies", "releases/next", "`policies` is not a folder"),
        ("policies", "policies", "`policies` is not a folder"),
        ("policies/own.cedar", "gone.cedar", "this link leads nowhere"),
        ("policies/own.cedar", "/dev/null", "not a plain file"),
        ("tools/shared", "gone", "this link leads nowhere"),
    ] {
        let errors = errors_after(|folder| {
            fs::create_dir_all(folder.join(link).parent().unwrap()).unwrap();
            symlink(target, folder.join(link)).unwrap();
        });
        assert!(errors.contains(words), "{link} gave `{errors}`");
    }
}

#[test]
fn no_part_of_a_pack_passes_for_a_bundle() {
    let pack_with = |policy: &str| {
        let files = [("remit.yaml", "format: 1"), ("policies/a.cedar", policy), ("policies/b.cedar", policy)];
        BundleSources::from_texts(files).pack(Path::new("")).unwrap().into_bytes()
    };
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let loads = |bytes: &[u8]| {
        fs::write(file.path(), bytes).unwrap();
        remit_bundle::load(file.path()).is_ok()
    };
    let old = pack_with("// old");
    let new = pack_with("// new");
    assert!(loads(&old) && loads(&new));
    for written in 0..new.len() {
        assert!(!loads(&new[..written]), "cut at {written}");
        let overwritten = [&new[..written], &old[written..]].concat();
        assert_eq!(loads(&overwritten), overwritten == old || overwritten == new, "written up to {written}");
    }
    assert!(loads(br#"{"format":1,"files":[["remit.yaml","format: 1"]]}"#), "a pack without a digest");
}
