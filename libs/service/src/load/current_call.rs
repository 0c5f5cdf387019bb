//! The permit of the call that is being answered, so that what it asks of other services counts toward the same share.

use std::sync::{Arc, Mutex};

use super::share::LoadShare;
use super::shedder::{CallPermit, lock};

tokio::task_local! {
    static PERMIT: Arc<Mutex<CallPermit>>;
}

/// Runs `work` as a part of the call that holds `permit`.
pub(crate) fn scope<F: Future>(permit: Arc<Mutex<CallPermit>>, work: F) -> impl Future<Output = F::Output> {
    PERMIT.scope(permit, work)
}

/// `None` outside a call, and in one that counts toward nobody's share, such as a person's.
pub(crate) fn share() -> Option<LoadShare> {
    PERMIT.try_with(|permit| lock(permit).share()).ok().filter(|share| share.tenant.is_some())
}

/// Does nothing outside a call.
pub(crate) fn add_downstream_bytes(bytes: usize) {
    PERMIT.try_with(|permit| lock(permit).add_downstream_bytes(bytes)).unwrap_or_default();
}
