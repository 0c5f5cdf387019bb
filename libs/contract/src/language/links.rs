//! Finds the links in prose: whatever a mail or chat client might make clickable.

use std::net::Ipv4Addr;

use super::address::Host;

const FULL_STOPS: [char; 4] = ['.', '\u{3002}', '\u{ff0e}', '\u{ff61}'];

/// Far above any DNS name. It keeps a long word with many colons from being read again for each.
const LONGEST_AUTHORITY: usize = 512;

/// The host of each link. `None` stands for a link with no plain host: a user part, a port or an address literal.
///
/// A link has `://`, starts with `www.`, or is a dotted name under a public suffix.
pub fn linked_hosts(text: &str) -> Vec<Option<Host>> {
    let mut hosts = hosts_in(text);
    // Markdown and HTML are rendered before anything is clicked.
    let rendered = html_escape::decode_html_entities(text).replace("\\.", ".");
    if rendered != text {
        hosts.extend(hosts_in(&rendered));
    }
    // Inside an HTML attribute, a browser drops tabs and line breaks.
    for value in rendered.split('<').skip(1).flat_map(|tag| tag.split(['"', '\'']).skip(1)) {
        hosts.extend(authorities(&format!("={}", value.replace(['\t', '\r', '\n'], "").trim())).map(plain_host));
    }
    hosts
}

fn hosts_in(text: &str) -> Vec<Option<Host>> {
    let mut hosts = Vec::new();
    for word in text.split(char::is_whitespace) {
        // A target in Markdown may be a word of its own.
        let opening = if word.contains(['.', '%']) || word.contains(|c: char| c.is_ascii_digit()) { "(" } else { "" };
        hosts.extend(authorities(&[opening, word].concat()).map(plain_host));
        for phrase in word.split(ends_a_link) {
            // Names in a link's own path, such as `/guide.md`, are not links.
            let mut rest = phrase;
            let mut found = Vec::new();
            while found.is_empty() && !rest.is_empty() {
                let (part, after) = rest.split_once('/').unwrap_or((rest, ""));
                found = bare_names(part);
                let leads_to_path = found.last().is_some_and(|(name, _)| part.ends_with(name));
                if !leads_to_path {
                    hosts.extend(found.drain(..).map(|(_, host)| host));
                }
                rest = after;
            }
            hosts.extend(found.into_iter().map(|(_, host)| host));
        }
    }
    hosts
}

fn ends_a_link(c: char) -> bool {
    "<>\"'`()[]{}|,;".contains(c) || !(c.is_ascii() || is_in_name(c))
}

/// What follows `://`. A browser also takes `https:` with any slashes or none, and `//` where a target starts.
fn authorities(word: &str) -> impl Iterator<Item = &str> {
    word.match_indices([':', '(', '<', '"', '\'', '=']).filter_map(|(at, mark)| {
        let before = word.get(..at)?;
        let after = word.get(at + 1..)?;
        let ends_with = |scheme: &str| {
            before.get(before.len().saturating_sub(scheme.len())..).is_some_and(|end| end.eq_ignore_ascii_case(scheme))
        };
        let rest = after.trim_start_matches(['/', '\\']);
        let is_web = mark == ":" && (ends_with("http") || ends_with("https")) && !rest.is_empty();
        let bounded = rest.get(..rest.floor_char_boundary(LONGEST_AUTHORITY))?;
        (is_web || after.len() - rest.len() >= 2).then_some(bounded.split(['/', '?', '#']).next()?)
    })
}

fn plain_host(authority: &str) -> Option<Host> {
    if authority.contains(['@', '\\', '%']) || authority.len() + char::MAX_LEN_UTF8 > LONGEST_AUTHORITY {
        return None;
    }
    let (name, rest) = authority.split_at(authority.find(ends_a_link).unwrap_or(authority.len()));
    // A browser reads past a bracket or comma, so nothing that could be more of the name may follow one.
    let continues = rest.split_once(FULL_STOPS).is_some_and(|(_, more)| !trim_punctuation(more).is_empty());
    if continues {
        return None;
    }

    // Punctuation after a link belongs to the sentence. Before the name, it would be part of the host.
    let trimmed = trim_punctuation(name);
    if !name.starts_with(trimmed) {
        return None;
    }
    trimmed.parse().ok()
}

fn bare_names(part: &str) -> Vec<(&str, Option<Host>)> {
    let mut names = Vec::new();
    for run in part.split(|c| !is_in_name(c)).flat_map(|run| run.split("..")) {
        match as_link(run) {
            Some(link) => names.push(link),
            // Some scripts put no space between a link and the next word.
            None if !run.is_ascii() => names.extend(run.split(|c: char| !c.is_ascii()).filter_map(as_link)),
            None => {}
        }
    }
    names
}

fn as_link(run: &str) -> Option<(&str, Option<Host>)> {
    let name = trim_punctuation(run);
    let is_www = |name: &str| name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www."));
    let is_under_suffix = |name: &str| {
        name.rsplit_once('.').is_some_and(|(_, last)| {
            last == "example" || psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known())
        })
    };
    let host = name.parse::<Host>().ok();
    let is_link = match &host {
        Some(host) => is_www(host.as_str()) || is_under_suffix(host.as_str()),
        None => is_www(name) || is_under_suffix(&name.to_lowercase()) || name.parse::<Ipv4Addr>().is_ok(),
    };
    is_link.then_some((name, host))
}

/// Name resolution maps symbols to letters and drops invisible characters, so only punctuation ends a name.
fn is_in_name(c: char) -> bool {
    let is_punctuation =
        "«»、！（），：；？".contains(c) || matches!(c, '\u{2012}'..='\u{201f}' | '\u{3008}'..='\u{3011}');
    c.is_ascii_alphanumeric() || matches!(c, '-' | '.') || !(c.is_ascii() || is_punctuation)
}

fn trim_punctuation(name: &str) -> &str {
    name.trim_matches(|c: char| c.is_ascii_punctuation() || c == '…' || FULL_STOPS.contains(&c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves(text: &str) -> bool {
        linked_hosts(text).iter().any(|host| host.as_ref().is_none_or(|host| host.as_str() != "help.shop.com"))
    }

    #[test]
    fn prose_and_links_to_the_allowed_host_pass() {
        for text in [
            "Refunded 40.00, e.g. by card. Version 1.2.3... thanks",
            "See https://help.shop.com/refunds.",
            r#"<a href="https://help.shop.com">help</a> // a //comment"#,
            "“https://help.shop.com”，or https://help.shop.com…",
            "(see HTTPS://Help.Shop.com), or <https://help.shop.com>!",
            "[the guide](https://help.shop.com/guide.md?x=a.io)",
            "help.shop.com/a.zip and **help.shop.com**",
        ] {
            assert!(!leaves(text), "{text}: {:?}", linked_hosts(text));
        }
    }

    #[test]
    fn every_other_link_is_found() {
        for text in [
            "evil.com",
            "go to www.other.invalid/x",
            "ftp://files.invalid",
            "https://help.shop.com.evil.net",
            "https://help.shop.com@evil.net",
            "https://help.shop.com,.evil.invalid",
            "https://help.shop.com:8443/",
            "https://help.shop.com/?next=https://evil.net",
            "[help.shop.com/a](evil.com/b)",
            "and/or evil.com/x",
            "either/evil.com",
            "![x](//evil.com/pixel)",
            "_evil.com_",
            "wait...evil.com",
            "mail me@evil.com",
            "evil\u{3002}com",
            "evil.c\u{200b}om",
            "请访问evil.com获取",
            "10.1.2.3/x",
            "http://[::1]/",
            "пример.рф",
            "evil.co.za/x?d=1",
            "https://help.shop.com,%2Eevil%2Enet/x",
            "![x](//evil%2Ecom/p?d=1)",
            "[x](https:evil%2Ecom)",
            "<img src=//3232235777/p>",
            "evil&#46;com",
            "![x][1]\n\n[1]: //evil%2Ecom/p",
            r#"<img src="https://help.shop.com&#10;@evil%2Ecom/p">"#,
            "evil\u{301}.com",
            "https://help.shop.com\u{180b}pany",
            r"[x](//evil\.com)",
        ] {
            assert!(leaves(text), "{text}");
        }
    }
}
