//! Load shedding: what one replica has in flight, whose it is, and what is refused.

pub mod share;
pub mod shedder;

pub(crate) mod current_call;

mod pool;
