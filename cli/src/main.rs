//! The `remit` binary.

/// An action makes thousands of small allocations, and often frees them on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed memory goes back to the system at once from this size up. By default mimalloc keeps it for 4 s, and large replies
/// then take a service well past what it has admitted.
const PURGE_AT_ONCE_KIB: std::ffi::c_long = 1024;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, PURGE_AT_ONCE_KIB);
    remit::main()
}
