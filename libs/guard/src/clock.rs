//! This machine's time.

use std::time::SystemTime;

use remit_types::time::Timestamp;

pub(crate) fn now() -> Timestamp {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().ok().and_then(|elapsed| elapsed.as_millis().try_into().ok());
    elapsed.map_or(Timestamp::never(), Timestamp::from_millis)
}
