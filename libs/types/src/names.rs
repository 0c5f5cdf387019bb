//! Names and ids. Each is checked once, where it enters.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::limits;
use crate::time::Timestamp;

/// Says what form a name must have. It never repeats the text, which may be anybody's.
#[derive(Debug, thiserror::Error)]
#[error("{kind} must be {form}")]
pub struct NameError {
    kind: &'static str,
    form: &'static str,
}

struct NameFormat {
    description: &'static str,
    accepts: fn(&str) -> bool,
}

const WORD: NameFormat = NameFormat {
    description: "1 to 128 letters, digits, `_` or `-`",
    accepts: |text| {
        (1..=limits::NAME_BYTES).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
    },
};

const LABEL: NameFormat = NameFormat {
    description: "1 to 512 bytes of text, with no control characters and no space at either end",
    accepts: |text| {
        (1..=limits::PRINCIPAL_BYTES).contains(&text.len()) && text.trim() == text && !text.contains(char::is_control)
    },
};

const SPIFFE_ID: NameFormat = NameFormat {
    description: "a SPIFFE ID such as `spiffe://example.org/agent/support`, or a path such as `agent/support`",
    accepts: |text| {
        let is_segment = |segment: &str| {
            !matches!(segment, "" | "." | "..")
                && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'))
        };
        text.len() <= limits::ID_BYTES && text.strip_prefix("spiffe://").unwrap_or(text).split('/').all(is_segment)
    },
};

const TASK_ID: NameFormat =
    NameFormat { description: "`tsk_` and 32 hex digits", accepts: |text| is_serial(text, "tsk_") };
const ACTION_ID: NameFormat =
    NameFormat { description: "`act_` and 32 hex digits", accepts: |text| is_serial(text, "act_") };

fn is_serial(text: &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).is_some_and(|digits| {
        digits.len() == 32 && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    })
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $form:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
        pub struct $name(String);

        impl $name {
            /// The name as it was written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                let error = NameError { kind: $kind, form: $form.description };
                ($form.accepts)(text).then(|| Self(text.to_owned())).ok_or(error)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }
    };
}

name!(
    /// A task's id: `tsk_` and 32 hex digits.
    TaskId, "a task id", TASK_ID
);
name!(
    /// An action's id: `act_` and 32 hex digits.
    ActionId, "an action id", ACTION_ID
);
name!(
    /// The name by which agents propose a tool.
    ToolName, "a tool's name", WORD
);
name!(
    /// The name by which a router asks for a profile.
    ProfileName, "a profile's name", WORD
);
name!(
    /// A key under `systems`.
    SystemName, "a system's name", WORD
);
name!(
    /// The name by which references call a lookup.
    LookupName, "a lookup's name", WORD
);
name!(
    /// The name of a shared budget.
    BudgetName, "a budget's name", WORD
);
name!(
    /// A role that people can be given, such as `approver`.
    Role, "a role", WORD
);
name!(
    /// A part of a deployment whose tasks, budgets and receipts are kept apart from all others.
    Tenant, "a tenant", LABEL
);
name!(
    /// A key under `people`, or the name that a login gives.
    PersonName, "a person's name", LABEL
);
name!(
    /// The person or service for whom an agent acts.
    Principal, "a principal", LABEL
);
name!(
    /// A whole SPIFFE ID, or a path in Remit's own trust domain.
    WorkloadId, "a workload", SPIFFE_ID
);

impl TaskId {
    /// The id whose hex digits are `serial`.
    pub fn from_serial(serial: u128) -> Self {
        Self(format!("tsk_{serial:032x}"))
    }
}

impl ActionId {
    /// The id whose hex digits are `serial`, which should be a UUID of version 7.
    pub fn from_serial(serial: u128) -> Self {
        Self(format!("act_{serial:032x}"))
    }

    /// When the id was made. Its serial is a UUID of version 7, which starts with the time.
    pub fn created_at(&self) -> Timestamp {
        Timestamp::from_millis(self.0.get(4..16).and_then(|hex| i64::from_str_radix(hex, 16).ok()).unwrap_or_default())
    }
}

impl Default for Tenant {
    fn default() -> Self {
        Self("default".to_owned())
    }
}

impl Role {
    /// The role that is asked to approve where nothing names another.
    pub fn approver() -> Self {
        Self("approver".to_owned())
    }

    /// The role that may stop, resolve and replenish.
    pub fn operator() -> Self {
        Self("operator".to_owned())
    }

    /// The role that may read receipts.
    pub fn auditor() -> Self {
        Self("auditor".to_owned())
    }
}

impl WorkloadId {
    /// The whole SPIFFE ID. Workloads are compared only in this form.
    pub fn in_trust_domain(&self, trust_domain: &str) -> Self {
        if self.0.starts_with("spiffe://") { self.clone() } else { Self(format!("spiffe://{trust_domain}/{}", self.0)) }
    }
}
