//! What the issuer works with. Each thing that it does is in a file of its own.

use std::sync::Arc;

use remit_connectors::lookups::LookupClient;
use remit_ledger::Ledger;
use remit_service::context::ServiceContext;

/// The state that the issuer's endpoints share.
pub(crate) struct Issuer {
    pub(crate) context: Arc<ServiceContext>,
    pub(crate) ledger: Ledger,
    pub(crate) lookups: LookupClient,
}
