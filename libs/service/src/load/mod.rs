pub mod share;
pub mod shedder;

mod pool;
