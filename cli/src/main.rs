//! The `remit` binary.

use std::ffi::c_long;

use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_purge_delay};

/// An action makes thousands of small allocations, and often frees them on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_AT_ONCE_KIB: c_long = 1_024;
/// mimalloc waits four times this long.
const PURGE_DELAY_MILLISECONDS: c_long = 25;

fn main() -> std::process::ExitCode {
    // By default freed memory stays resident for 4 s, and large replies take a service well past what it has admitted.
    mimalloc::option_set(mi_option_arena_purge_immediate_size, PURGE_AT_ONCE_KIB);
    mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    remit::main()
}
