//! Whatever another link finder would make clickable, read as a browser reads it, is a link to Remit too.
#![no_main]

use linkify::{LinkFinder, LinkKind};
use remit_contract::language::links::linked_hosts;
use url::Url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(ours) = linked_hosts(text).into_iter().collect::<Option<Vec<_>>>() else { return };
    for link in LinkFinder::new().kinds(&[LinkKind::Url]).links(text) {
        let url = Url::parse(link.as_str()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        // A name with any other character, or under no public suffix, leads nowhere on the internet.
        let can_resolve = |host: &&str| {
            let is_label =
                |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            host.contains('.')
                && host.split('.').all(is_label)
                && psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known())
        };
        if let Some(host) =
            url.as_ref().and_then(Url::host_str).map(|host| host.trim_end_matches('.')).filter(can_resolve)
        {
            assert!(ours.iter().any(|found| found.as_str() == host), "{host} is not among {ours:?}");
        }
    }
});
