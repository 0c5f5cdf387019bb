//! How a command's failure is classed and put into words.

use std::fmt;

/// An error in how the command was called. It exits with 2.
#[derive(Debug)]
pub(crate) struct UsageError(pub(crate) String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// The error and its causes, less those that it has already quoted.
pub(crate) fn describe_error(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1) {
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn each_cause_is_given_once() {
        let cases = [
            (anyhow!("no such file"), "no such file"),
            (anyhow!("no such file").context("cannot read a"), "cannot read a: no such file"),
            (anyhow!("no such file").context("cannot read a (no such file)"), "cannot read a (no such file)"),
        ];
        for (error, expected) in cases {
            assert_eq!(describe_error(&error), expected);
        }
    }
}
