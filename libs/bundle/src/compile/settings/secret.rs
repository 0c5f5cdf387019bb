//! Where a secret is kept.

use remit_config::secret::{Basic, Secret, TextOrSecret};

use super::text;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Property, ShortOrLong, Spanned};
use crate::schema::SecretForm;
use crate::schema::settings::system::BasicForm;

pub(crate) fn secret(form: &Spanned<SecretForm>, diagnostics: &mut Diagnostics) -> Option<Secret> {
    borrowed_secret(&form.with(&form.value), diagnostics)
}

/// The secret under `key`, if that is written.
pub(crate) fn secret_under(key: &Property<SecretForm>, diagnostics: &mut Diagnostics) -> Option<Secret> {
    secret(key.spanned()?, diagnostics)
}

pub(crate) fn borrowed_secret(form: &Spanned<&SecretForm>, diagnostics: &mut Diagnostics) -> Option<Secret> {
    match (form.env.spanned(), form.file.spanned()) {
        (Some(name), None) => {
            check_variable(name, diagnostics);
            Some(Secret::Env(name.value.clone()))
        }
        (None, Some(path)) => {
            text::check_path(path, diagnostics);
            Some(Secret::File(path.value.clone()))
        }
        _ if form.env.is_invalid() || form.file.is_invalid() => None,
        _ => diagnostics.error(form.span, "a secret is kept in one place").hint("give `env` or `file`").none(),
    }
}

pub(crate) fn check_variable(name: &Spanned<String>, diagnostics: &mut Diagnostics) {
    if !text::is_variable(name) {
        diagnostics
            .error(name.span, "this is not the name of a variable")
            .hint("write the name alone, such as `DESK_TOKEN`");
    }
}

pub(crate) fn text_or_secret(
    key: &Property<ShortOrLong<String, SecretForm>>,
    diagnostics: &mut Diagnostics,
) -> Option<TextOrSecret> {
    let form = key.spanned()?;
    match &form.value {
        ShortOrLong::Long(place) => borrowed_secret(&form.with(place), diagnostics).map(TextOrSecret::Secret),
        ShortOrLong::Short(written) => {
            text::check_expanded(&form.with(written.clone()), diagnostics);
            Some(TextOrSecret::Text(written.clone()))
        }
    }
}

pub(crate) fn basic(key: &Property<BasicForm>, diagnostics: &mut Diagnostics) -> Option<Basic> {
    let form = key.spanned()?;
    let password = secret_under(&form.password, diagnostics);
    let user = form.user.spanned()?;
    if let ShortOrLong::Short(name) = &user.value {
        if !form.password.is_written() {
            let hint = "add `password`. If the user is the key, write `user: {env: NAME}`, so that it is kept secret";
            diagnostics.error(user.span, "this login has no secret").hint(hint);
        }
        if name.contains(':') || name.contains(char::is_control) {
            diagnostics.error(user.span, "a user cannot have a colon or a line break").hint("write the name alone");
        }
        // Some systems take a token as the password, and no user.
        if name.is_empty() {
            return Some(Basic { user: TextOrSecret::Text(String::new()), password });
        }
    }
    Some(Basic { user: text_or_secret(&form.user, diagnostics)?, password })
}
