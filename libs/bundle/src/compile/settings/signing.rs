//! `sign` and `lookup_sign`.

use remit_config::signing::{
    AddedValue, AwsSigning, HmacSigning, JwsKey, JwsSigning, RequestPart, Signing, SigningTemplate,
};

use super::secret::{borrowed_secret, secret_under, text_or_secret};
use super::{signing_template, text};
use crate::compile::request::header_name;
use crate::compile::values::collect_all;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Property, ShortOrLong, Spanned};
use crate::schema::settings::signing::{AwsForm, HmacForm, JwsForm, SignForm};
use crate::schema::{SecretForm, SystemForm};

/// The parameters of a JWS header that other keys decide, and those keys.
const OWN_JWS_PARAMETERS: [(&str, &str); 4] =
    [("alg", "algorithm"), ("b64", "unencoded"), ("crit", "critical"), ("kid", "key_id")];

pub(crate) fn compile(key: &Property<SignForm>, system: &SystemForm, diagnostics: &mut Diagnostics) -> Option<Signing> {
    let form = key.spanned()?;
    if system.guard.is_written() {
        diagnostics.error(form.span, "a guard takes a permit, which signs the request").hint("remove this");
    }
    if system.protobuf.is_written() {
        diagnostics.error(form.span, "a gRPC call cannot be signed").hint("use a token or a client certificate");
    }
    match [form.hmac.is_written(), form.jws.is_written(), form.aws.is_written()] {
        [true, false, false] => hmac(form.hmac.spanned()?, diagnostics).map(Signing::Hmac),
        [false, true, false] => jws(form.jws.get()?, diagnostics).map(Signing::Jws),
        [false, false, true] => aws(form.aws.get()?, diagnostics).map(Signing::Aws),
        _ => diagnostics.error(form.span, "a request is signed in one way").hint("give `hmac`, `jws` or `aws`").none(),
    }
}

/// The name of a header that carries a credential, in lower case.
pub(crate) fn credential_header(name: &Spanned<String>, diagnostics: &mut Diagnostics) -> String {
    // `Authorization` is reserved everywhere else, because this is where a credential goes.
    if name.eq_ignore_ascii_case("authorization") {
        return name.to_ascii_lowercase();
    }
    header_name(name, None, diagnostics)
}

fn hmac(form: &Spanned<HmacForm>, diagnostics: &mut Diagnostics) -> Option<HmacSigning> {
    let key = secret_under(&form.key, diagnostics);
    let message = form.message.spanned().and_then(|text| signing_template::parse(text, diagnostics));
    let mut names = Vec::new();
    let headers: Option<Vec<_>> = collect_all(form.headers.all().map(|(name, value)| {
        let lower = credential_header(name, diagnostics);
        if names.contains(&lower) {
            let hint = "letter case makes no difference to a header's name. Write it once";
            diagnostics.error(name.span, format!("the header `{}` is repeated", name.value)).hint(hint);
        }
        names.push(lower.clone());
        Some((lower, added_value(value?, diagnostics)?))
    }));
    let query: Option<Vec<_>> = collect_all(form.query.all().map(|(name, value)| {
        text::check_literal(name, diagnostics);
        Some((name.value.clone(), added_value(value?, diagnostics)?))
    }));

    let signing = HmacSigning {
        key: key?,
        key_encoding: form.key_encoding.cloned().unwrap_or_default(),
        hash: form.hash.cloned()?,
        message: message?,
        headers: headers?,
        query: query?,
    };
    check_hmac(&signing, form, diagnostics);
    Some(signing)
}

fn added_value(form: &Spanned<ShortOrLong<String, SecretForm>>, diagnostics: &mut Diagnostics) -> Option<AddedValue> {
    match &form.value {
        ShortOrLong::Short(text) => {
            signing_template::parse_sent(&form.with(text.clone()), diagnostics).map(AddedValue::Template)
        }
        ShortOrLong::Long(place) => borrowed_secret(&form.with(place), diagnostics).map(AddedValue::Secret),
    }
}

/// Requires that the system is sent what it needs to check the signature, and that nothing signs itself.
fn check_hmac(signing: &HmacSigning, form: &Spanned<HmacForm>, diagnostics: &mut Diagnostics) {
    let message_span = form.message.spanned().map_or(form.span, |message| message.span);
    let added = signing.headers.iter().chain(&signing.query).map(|(_, value)| value);
    let sent = Vec::from_iter(added.filter_map(template_of).flat_map(SigningTemplate::parts));
    if !sent.contains(&&RequestPart::Signature) {
        let hint = "add it under `headers` or `query`, as in `X-Signature: \"{signature|hex}\"`";
        diagnostics.error(form.span, "the signature is never sent").hint(hint);
    }
    if signing.secrets_sent().contains(&signing.key) {
        diagnostics.error(form.span, "this would send the key that signs").hint("send only the key's id");
    }

    let carries_signature = |header: &String| {
        let value = signing.headers.iter().find(|(name, _)| name == header).and_then(|(_, value)| template_of(value));
        value.is_some_and(SigningTemplate::holds_signature)
    };
    for part in signing.message.parts() {
        if *part == RequestPart::Signature || matches!(part, RequestPart::Header(name) if carries_signature(name)) {
            diagnostics.error(message_span, "a signature cannot cover itself").hint("remove that hole");
        }
        let is_unsent_time = part.is_time() && !sent.iter().any(|part| part.is_time());
        if is_unsent_time || *part == RequestPart::Nonce && !sent.contains(&part) {
            let hint = "add it under `headers` or `query`, or the system cannot check the signature";
            diagnostics.warning(message_span, "a time or a nonce is signed, and never sent").hint(hint);
        }
    }
    if signing.message.parts().next().is_none() {
        let hint = "name parts of the request in braces, as in `\"{timestamp}{method}{target}{body}\"`";
        diagnostics.error(message_span, "every request would have the same signature").hint(hint);
    }
}

fn template_of(value: &AddedValue) -> Option<&SigningTemplate> {
    if let AddedValue::Template(template) = value { Some(template) } else { None }
}

fn jws(form: &JwsForm, diagnostics: &mut Diagnostics) -> Option<JwsSigning> {
    let secret = secret_under(&form.key, diagnostics);
    let id = text_or_secret(&form.key_id, diagnostics);
    let header = form.header.spanned().map(|name| credential_header(name, diagnostics));
    let protected: Option<Vec<_>> = collect_all(form.protected.all().map(|(name, value)| {
        if let Some((_, key)) = OWN_JWS_PARAMETERS.iter().find(|(own, _)| *own == name.value) {
            diagnostics.error(name.span, format!("Remit sets `{}`", name.value)).hint(format!("use `{key}`"));
        }
        let template = signing_template::parse_sent(value?, diagnostics)?;
        if template.holds_signature() {
            diagnostics.error(value?.span, "a signature cannot cover itself").hint("remove that hole");
        }
        Some((name.value.clone(), template))
    }));
    let mut critical = Vec::new();
    for name in form.critical.items() {
        if !form.protected.all().any(|(protected, _)| protected.value == name.value) || critical.contains(&name.value) {
            let hint = "list names from `protected`, each once. `unencoded: true` adds `b64` by itself";
            diagnostics.error(name.span, format!("`{}` cannot be listed here", name.value)).hint(hint);
        }
        critical.push(name.value.clone());
    }
    Some(JwsSigning {
        key: JwsKey { secret: secret?, algorithm: form.algorithm.cloned()?, id },
        header: header?,
        is_unencoded: form.unencoded.cloned().unwrap_or_default(),
        skips_empty_body: form.skip_empty_body.cloned().unwrap_or_default(),
        protected: protected?,
        critical,
    })
}

fn aws(form: &AwsForm, diagnostics: &mut Diagnostics) -> Option<AwsSigning> {
    let is_name = |text: &str| {
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
    };
    if let Some(region) = form.region.spanned() {
        text::check_expanded(region, diagnostics);
        if !region.contains("${") && !is_name(region) {
            diagnostics.error(region.span, "this is not a region").hint("write one such as `eu-west-2`");
        }
    }
    if let Some(service) = form.service.spanned().filter(|service| !is_name(service)) {
        let hint = "write its signing name in lower case, such as `s3` or `execute-api`";
        diagnostics.error(service.span, "this is not a service").hint(hint);
    }
    let access_key_id = text_or_secret(&form.access_key_id, diagnostics);
    let session_token = secret_under(&form.session_token, diagnostics);
    Some(AwsSigning {
        secret_access_key: secret_under(&form.secret_access_key, diagnostics)?,
        access_key_id: access_key_id?,
        region: form.region.cloned()?,
        service: form.service.cloned()?,
        session_token,
    })
}
