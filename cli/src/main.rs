//! The `remit` binary.

/// An action makes thousands of small allocations, and often frees them on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    remit::main()
}
