//! The variables and files in which a deployment keeps the addresses and secrets that its bundle names.

use std::{fmt, io};

use remit_identity::svid::Identity;

/// Gives the value of a variable.
pub type Environment<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// What a service has to reach systems with.
#[derive(Clone, Copy)]
pub struct ConnectorContext<'a> {
    /// Holds the addresses and secrets that the bundle names.
    pub environment: Environment<'a>,
    /// This process's SVID. Without one, a system that has a guard, or that takes the SVID as a client certificate,
    /// cannot be set up.
    pub identity: Option<&'a Identity>,
}

/// A variable or a file that the bundle names cannot be used. Its text never holds a secret's value.
#[derive(Debug, thiserror::Error)]
pub enum EnvironmentError {
    /// A setting has `${` with no `}` after it.
    #[error("it has a `${{` that is never closed")]
    UnclosedVariable,
    /// The variable of this name is not set, or is blank.
    #[error("set the environment variable {0}")]
    MissingVariable(String),
    /// A file is missing, is not readable, or is not the text that it should be.
    #[error("cannot read {path}: {cause}")]
    UnreadableFile {
        /// The file, with its variables expanded.
        path: String,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The variable or file of this name is empty, or has a control character inside it.
    #[error("{0} must hold one secret, with no line break inside it")]
    NotOneSecret(String),
}

impl fmt::Debug for ConnectorContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectorContext").field("identity", &self.identity).finish_non_exhaustive()
    }
}

/// Replaces each `${NAME}` in `text`.
pub(crate) fn expand(text: &str, environment: Environment<'_>) -> Result<String, EnvironmentError> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after.split_once('}').ok_or(EnvironmentError::UnclosedVariable)?;
        expanded.push_str(before);
        expanded.push_str(&variable(name, environment)?);
        rest = after;
    }
    Ok(expanded + rest)
}

/// The value of each `${NAME}` in `text` that has one.
pub(crate) fn values_in<'a>(text: &'a str, environment: Environment<'a>) -> impl Iterator<Item = String> + 'a {
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.filter_map(move |name| variable(name, environment).ok())
}

/// The variable's value, trimmed, because one that was filled from a file often ends in a line break.
pub(crate) fn variable(name: &str, environment: Environment<'_>) -> Result<String, EnvironmentError> {
    let value = environment(name).unwrap_or_default();
    if value.trim().is_empty() {
        return Err(EnvironmentError::MissingVariable(name.to_owned()));
    }
    Ok(value.trim().to_owned())
}

pub(crate) fn read_file(path: &str) -> Result<String, EnvironmentError> {
    std::fs::read_to_string(path).map_err(|cause| EnvironmentError::UnreadableFile { path: path.to_owned(), cause })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_expanded_once_and_must_have_a_value() {
        let environment = |name: &str| match name {
            "HOST" => Some("bank.example\n".to_owned()),
            "NESTED" => Some("${HOST}".to_owned()),
            "BLANK" => Some(" ".to_owned()),
            _ => None,
        };
        for (text, expected) in [
            ("https://${HOST}/v1", Ok("https://bank.example/v1")),
            ("${HOST},${HOST}", Ok("bank.example,bank.example")),
            ("$HOST", Ok("$HOST")),
            ("${NESTED}", Ok("${HOST}")),
            ("${BLANK}", Err("set the environment variable BLANK")),
            ("${UNSET}", Err("set the environment variable UNSET")),
            ("${HOST", Err("it has a `${` that is never closed")),
        ] {
            let expanded = expand(text, &environment).map_err(|error| error.to_string());
            assert_eq!(expanded.as_deref().map_err(String::as_str), expected, "{text}");
        }
    }
}
