//! Calls Remit, as an agent host, a router or a person. A client has no authority of its own.

mod actions;
mod approvals;
mod client;
mod error;
mod operations;
mod receipts;
mod tasks;

pub use remit_proto::v1::{GivenApproval, Hold, ListedAction, ListedStop, ListedTask, OpenReview};

pub use self::approvals::{Caller, WaitingAction};
pub use self::client::{Client, Signer};
pub use self::error::{ClientError, Result};
pub use self::operations::{ActionQuery, BudgetHolder, Replenished};
pub use self::receipts::{Erased, Found, Search, Story, Trees};
pub use self::tasks::{NewTask, OpenedTask, TaskReport};
