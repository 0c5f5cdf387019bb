//! The entry for `systems`, from `servers` and the security schemes.

use indexmap::IndexMap;
use remit_types::endpoint_url::is_loopback;
use remit_types::names::SystemName;
use serde_json::Value;
use url::Url;

use super::operation::{Operation, Place};
use crate::import::draft::ToolDraft;
use crate::import::schema::{entries, items, resolve, text};
use crate::import::yaml::{Entry, Node};

/// The kinds of security scheme, from the most preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scheme<'a> {
    Bearer,
    KeyInHeader(&'a str),
    Aws,
    /// With the address of its token endpoint.
    ClientCredentials(&'a str),
    Basic,
    Certificate,
    /// A token that a person's login gives.
    UserToken,
    Unsupported,
}

#[derive(Debug)]
pub(super) struct SystemDraft<'a> {
    document: &'a Value,
    /// The server that most of the drafted operations use.
    server: Option<&'a Value>,
    /// The names of the schemes that most of them take, which are needed together.
    schemes: Vec<&'a str>,
}

impl<'a> SystemDraft<'a> {
    pub(super) fn new(document: &'a Value, operations: &[&Operation<'a>]) -> Self {
        let mut servers = IndexMap::new();
        let mut requirements = IndexMap::new();
        for operation in operations {
            let server = servers_of(operation).first().copied();
            servers.entry(server.map(address)).or_insert((0, server)).0 += 1;
            for names in operation.security().iter().map(scheme_names).filter(|names| !names.is_empty()) {
                *requirements.entry(names).or_insert(0) += 1;
            }
        }
        if requirements.is_empty() {
            requirements.extend(definitions(document).map(|(name, _)| (vec![name], 0)));
        }

        let rank = |(names, uses): &(Vec<&'a str>, usize)| {
            let worst = names.iter().map(|name| scheme(document, name)).max();
            (worst == Some(Scheme::Unsupported), std::cmp::Reverse(*uses), worst)
        };
        let schemes = requirements.into_iter().min_by_key(rank).map(|(names, _)| names).unwrap_or_default();
        let server =
            servers.into_values().min_by_key(|(uses, _)| std::cmp::Reverse(*uses)).and_then(|(_, server)| server);
        Self { document, server, schemes }
    }

    /// Whether a parameter carries the key of any scheme.
    pub(super) fn is_credential(&self, name: &str, place: Place) -> bool {
        definitions(self.document).any(|(_, definition)| {
            text(definition, "in").and_then(|own| own.parse().ok()) == Some(place)
                && text(definition, "name").is_some_and(|own| own.eq_ignore_ascii_case(name))
        })
    }

    /// Marks where an operation needs something other than this system has.
    pub(super) fn note_differences(&self, operation: &Operation<'a>, draft: &mut ToolDraft) {
        let servers = Vec::from_iter(servers_of(operation).into_iter().map(address));
        if !self.server.map_or(servers.is_empty(), |own| servers.contains(&address(own))) {
            let server = servers.first().map_or("another address", String::as_str);
            draft.block(format!("It goes to {server}. Give it a system of its own"));
        }

        let security = operation.security();
        let is_met = |requirement: &&Value| scheme_names(requirement).iter().all(|name| self.schemes.contains(name));
        let met = Vec::from_iter(security.iter().filter(is_met));
        if let Some(first) = security.first().filter(|_| met.is_empty()) {
            let names = scheme_names(first).join("` and `");
            draft.notes.push(format!("TODO: it is authenticated by `{names}`, so it may need a system of its own"));
        }
        let lists = met.iter().filter_map(|requirement| requirement.as_object()).take(1).flatten();
        let scopes =
            Vec::from_iter(lists.filter_map(|(_, scopes)| scopes.as_array()).flatten().filter_map(Value::as_str));
        if !scopes.is_empty() {
            draft.notes.push(format!("It needs the scopes {}", scopes.join(", ")));
        }
    }

    pub(super) fn settings(&self, system: &SystemName) -> Node {
        let secret = |word: &str| {
            Node::map([("env", Node::text(&format!("{}_{word}", system.as_str().to_uppercase().replace('-', "_"))))])
        };
        let mut keys = vec![self.address_entry()];
        if self.schemes.is_empty() {
            keys.push(
                Entry::new("bearer", secret("TOKEN")).with_remark("A guess, since no security scheme is described"),
            );
        }
        let mut has_token = false;
        for name in &self.schemes {
            let scheme = scheme(self.document, name);
            let is_token = matches!(scheme, Scheme::Bearer | Scheme::KeyInHeader(_) | Scheme::UserToken);
            let is_second_token = is_token && has_token;
            has_token |= is_token;
            keys.extend(scheme_entries(name, if is_second_token { Scheme::Unsupported } else { scheme }, &secret));
        }
        let others = Vec::from_iter(
            definitions(self.document).map(|(name, _)| name).filter(|name| !self.schemes.contains(name)),
        );
        if !others.is_empty()
            && let Some(last) = keys.pop()
        {
            keys.push(last.with_notes([format!("Other schemes are described too: {}", others.join(", "))]));
        }
        Node::Block(keys)
    }

    fn address_entry(&self) -> Entry {
        let Some(server) = self.server else {
            return Entry::new("http", Node::todo()).with_remark("No server is described");
        };
        let written = address(server);
        // `${NAME}` would send a variable of the executor's to an address that the description chose.
        let Some(url) = Url::parse(&written).ok().filter(|url| url.has_host() && !written.contains(['$', '{'])) else {
            return Entry::new("http", Node::todo()).with_remark(format!("The whole address of {written}"));
        };
        let mut notes = Vec::new();
        let others =
            Vec::from_iter(items(self.document, "servers").iter().map(address).filter(|other| *other != written));
        if !others.is_empty() {
            notes.push(format!("TODO: choose between this and {}", others.join(", ")));
        }
        if entries(server, "variables").next().is_some() {
            notes.push(format!("TODO: this has the defaults for {}", text(server, "url").unwrap_or_default()));
        }
        if url.scheme() != "https" && !url.host_str().is_some_and(is_loopback) {
            notes.push(
                "TODO: this has no TLS. Write https://, or inside a service mesh add `plain_http: true`".to_owned(),
            );
        }
        Entry::new("http", Node::text(&written)).with_notes(notes)
    }
}

fn scheme_entries(name: &str, scheme: Scheme<'_>, secret: &dyn Fn(&str) -> Node) -> Vec<Entry> {
    let bearer = Entry::new("bearer", secret("TOKEN"));
    vec![match scheme {
        Scheme::Bearer => bearer,
        Scheme::KeyInHeader(header) if header.eq_ignore_ascii_case("authorization") => {
            bearer.with_remark("A guess. If `Bearer` must not go before it, add `auth_header: Authorization`")
        }
        Scheme::KeyInHeader(header) => return vec![bearer, Entry::new("auth_header", Node::text(header))],
        Scheme::UserToken => bearer.with_remark("A token from a person's login, which Remit does not renew"),
        Scheme::Basic => Entry::new("basic", Node::map([("user", secret("USER")), ("password", secret("PASSWORD"))])),
        Scheme::Certificate => Entry::new("tls", Node::map([("identity", Node::todo())])).with_remark("A PEM file"),
        Scheme::ClientCredentials(token_url) => {
            let is_whole = !token_url.contains(['$', '{']) && Url::parse(token_url).is_ok();
            let keys = [
                ("token_url", if is_whole { Node::text(token_url) } else { Node::todo() }),
                ("grant", Node::plain("client_credentials")),
                ("client_id", Node::todo()),
                ("client_secret", secret("CLIENT_SECRET")),
            ];
            Entry::new("oauth", Node::map(keys)).with_remark("Each grant must list its `scopes`")
        }
        Scheme::Aws => {
            let keys = [
                ("region", Node::todo()),
                ("service", Node::todo()),
                ("access_key_id", secret("ACCESS_KEY_ID")),
                ("secret_access_key", secret("SECRET_ACCESS_KEY")),
            ];
            Entry::new("sign", Node::map([("aws", Node::map(keys))]))
        }
        Scheme::Unsupported => {
            Entry::new("TODO", Node::text(&format!("Remit cannot send `{name}`. Have a gateway add it")))
        }
    }]
}

fn definitions(document: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = entries(document.get("components").unwrap_or(&Value::Null), "securitySchemes");
    all.map(|(name, written)| (name.as_str(), resolve(document, written).unwrap_or(&Value::Null)))
}

fn scheme<'a>(document: &'a Value, name: &str) -> Scheme<'a> {
    let Some((_, definition)) = definitions(document).find(|(own, _)| *own == name) else { return Scheme::Unsupported };
    let word = |key| text(definition, key).unwrap_or_default().to_lowercase();
    let token_url = definition.pointer("/flows/clientCredentials/tokenUrl").and_then(Value::as_str);
    match word("type").as_str() {
        _ if word("x-amazon-apigateway-authtype") == "awssigv4" => Scheme::Aws,
        "http" if word("scheme") == "bearer" => Scheme::Bearer,
        "http" if word("scheme") == "basic" => Scheme::Basic,
        "apikey" if word("in") == "header" => text(definition, "name").map_or(Scheme::Unsupported, Scheme::KeyInHeader),
        "oauth2" | "openidconnect" => token_url.map_or(Scheme::UserToken, Scheme::ClientCredentials),
        "mutualtls" => Scheme::Certificate,
        _ => Scheme::Unsupported,
    }
}

fn scheme_names(requirement: &Value) -> Vec<&str> {
    requirement.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect()
}

/// Its own, or else its path's, or else the document's.
fn servers_of<'a>(operation: &Operation<'a>) -> Vec<&'a Value> {
    let [written, referred] = operation.items;
    let lists = [operation.own, written, referred, operation.document].map(|holder| items(holder, "servers"));
    lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default().iter().collect()
}

/// With the default of each variable.
fn address(server: &Value) -> String {
    let mut address = text(server, "url").unwrap_or_default().to_owned();
    for (name, variable) in entries(server, "variables") {
        if let Some(default) = variable.get("default") {
            let default = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
            address = address.replacen(&format!("{{{name}}}"), &default, 1);
        }
    }
    address.trim_end_matches('/').to_owned()
}
