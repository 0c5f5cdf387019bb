//! Whether a request looks up, reads or writes, and what shape of reply it expects.

use remit_types::limits;

/// What a request is sent for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemAccess<'a> {
    /// One record, for a rule or to reconcile.
    Lookup,
    /// A call of a tool that changes nothing.
    Read(ExpectedShape),
    /// A call of a tool that has an effect.
    Write {
        /// The same for every attempt at one action, so that the system can recognise a repeat.
        idempotency_key: &'a str,
        /// The shape of reply that the tool declares.
        expected: ExpectedShape,
    },
}

/// The shape of reply that a tool declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpectedShape {
    /// One JSON object.
    Record,
    /// A list of records.
    Rows {
        /// How many rows the tool can return. Any more are not kept.
        max_rows: i64,
    },
    /// Plain text, which is not parsed.
    Text,
}

impl SystemAccess<'_> {
    pub(crate) fn expected(self) -> ExpectedShape {
        match self {
            Self::Lookup => ExpectedShape::Record,
            Self::Read(expected) | Self::Write { expected, .. } => expected,
        }
    }

    pub(crate) fn max_reply_bytes(self) -> usize {
        if self == Self::Lookup { limits::RECORD_BYTES } else { limits::REPLY_BYTES }
    }

    pub(crate) fn is_write(self) -> bool {
        matches!(self, Self::Write { .. })
    }
}
