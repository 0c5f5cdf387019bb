//! Changes to how a system is reached, and to its credentials.

use remit_config::credentials::SystemCredentials;
use remit_config::network::Authorities;
use remit_config::system::{Backend, HttpSystem};

use super::change::{ChangeEffect, ChangeList};

const OTHER: &str = "has another address or credential";

pub(super) fn compare(place: &str, old: &Backend, new: &Backend, changes: &mut ChangeList) {
    match (old, new) {
        (Backend::Http(old), Backend::Http(new)) | (Backend::Mcp(old), Backend::Mcp(new)) => {
            compare_http(place, old, new.clone(), changes);
        }
        _ => changes.flag_if_different(place, old, new, OTHER),
    }
}

/// Each setting that gets a line of its own is then put back in `new`, so that whatever else differs is still found.
fn compare_http(place: &str, old: &HttpSystem, mut new: HttpSystem, changes: &mut ChangeList) {
    let at = |key: &str| format!("{place}.{key}");
    if new.allows_plain_http && !old.allows_plain_http {
        changes.add(ChangeEffect::Widens, at("plain_http"), "lets its credentials leave the machine without TLS");
    } else if old.allows_plain_http && !new.allows_plain_http {
        changes.add(ChangeEffect::Narrows, at("plain_http"), "is no longer allowed");
    }
    new.allows_plain_http = old.allows_plain_http;

    changes.flag_if_different(at("proxy"), &old.proxy, &new.proxy, "sends its requests by another way");
    new.proxy.clone_from(&old.proxy);
    compare_authorities(&at("tls"), &old.authorities, &mut new.authorities, changes);
    compare_credentials(&at(""), "list_scopes", &old.for_calls, &mut new.for_calls, changes);
    compare_credentials(&at("lookup_"), "scopes", &old.for_lookups, &mut new.for_lookups, changes);
    changes.flag_if_different(place, old, &new, OTHER);
}

/// `prefix` is the place of these credentials' keys, up to their names.
fn compare_credentials(
    prefix: &str,
    scopes_key: &str,
    old: &SystemCredentials,
    new: &mut SystemCredentials,
    changes: &mut ChangeList,
) {
    changes.flag_if_different(
        format!("{prefix}sign"),
        &old.signing,
        &new.signing,
        "signs with another key, or in another way",
    );
    new.signing.clone_from(&old.signing);

    let (Some(old), Some(new)) = (&old.oauth, &mut new.oauth) else { return };
    let place = format!("{prefix}oauth");
    let show = |scope: &&String| format!("the scope {scope}");
    changes.compare_sets(format!("{place}.{scopes_key}"), &old.own_scopes, &new.own_scopes, ChangeEffect::Widens, show);
    new.own_scopes.clone_from(&old.own_scopes);
    compare_authorities(&place, &old.authorities, &mut new.authorities, changes);
}

fn compare_authorities(place: &str, old: &Authorities, new: &mut Authorities, changes: &mut ChangeList) {
    let is_within = |inner: &Authorities, outer: &Authorities| match (inner, outer) {
        (Authorities::Machine, Authorities::Extra(_)) => true,
        (Authorities::Only(only), Authorities::Extra(extra)) => only == extra,
        _ => inner == outer,
    };
    let show = |authorities: &Authorities| match authorities {
        Authorities::Machine => "trusted by the machine's authorities".to_owned(),
        Authorities::Extra(path) => format!("trusted by the machine's authorities and {path}"),
        Authorities::Only(path) => format!("trusted by {path} alone"),
    };
    changes.compare_values(place, old, new, is_within, show);
    new.clone_from(old);
}

#[cfg(test)]
mod tests {
    use remit_config::credentials::{OauthClient, OauthResource};
    use remit_config::network::Proxy;
    use remit_config::secret::{Basic, Secret, TextOrSecret};
    use remit_config::signing::{AwsSigning, Signing};

    use super::*;
    use crate::diff::ChangeEffect::{CannotTell, Narrows, Widens};

    fn found(old: &HttpSystem, new: &HttpSystem) -> Vec<(ChangeEffect, String)> {
        let mut changes = ChangeList::default();
        compare("desk", &Backend::Http(old.clone()), &Backend::Http(new.clone()), &mut changes);
        changes.into_sorted().into_iter().map(|change| (change.effect, change.place)).collect()
    }

    fn client(system: &mut HttpSystem) -> &mut OauthClient {
        system.for_lookups.oauth.get_or_insert_default()
    }

    fn user() -> TextOrSecret {
        TextOrSecret::Secret(Secret::Env("USER".to_owned()))
    }

    fn proxy() -> Proxy {
        Proxy { url: "http://proxy".to_owned(), basic: None, authorities: Authorities::Machine }
    }

    fn aws() -> Box<Signing> {
        Box::new(Signing::Aws(AwsSigning {
            region: "eu-west-2".to_owned(),
            service: "s3".to_owned(),
            access_key_id: user(),
            secret_access_key: Secret::Env("KEY".to_owned()),
            session_token: None,
        }))
    }

    #[test]
    fn each_change_to_a_system_is_found_and_undoing_it_has_the_opposite_effect() {
        let cases: [(fn(&mut HttpSystem), _, _); 9] = [
            (|system| system.allows_plain_http = true, "desk.plain_http", Widens),
            (|system| system.authorities = Authorities::Extra("a".into()), "desk.tls", Widens),
            (|system| system.authorities = Authorities::Only("a".into()), "desk.tls", CannotTell),
            (|system| system.proxy = Some(proxy()), "desk.proxy", CannotTell),
            (|system| system.for_lookups.signing = Some(aws()), "desk.lookup_sign", CannotTell),
            (|system| system.for_calls.basic = Some(Basic { user: user(), password: None }), "desk", CannotTell),
            (|system| client(system).own_scopes = ["write".into()].into(), "desk.lookup_oauth.scopes", Widens),
            (|system| client(system).authorities = Authorities::Extra("a".into()), "desk.lookup_oauth", Widens),
            (|system| client(system).resource = OauthResource::Omitted, "desk", CannotTell),
        ];
        let mut old = HttpSystem::default();
        client(&mut old);
        assert_eq!(found(&old, &old), []);
        for (change, place, effect) in cases {
            let mut new = old.clone();
            change(&mut new);
            assert_eq!(found(&old, &new), [(effect, place.to_owned())]);
            let opposite = if effect == Widens { Narrows } else { effect };
            assert_eq!(found(&new, &old), [(opposite, place.to_owned())]);
        }
    }
}
