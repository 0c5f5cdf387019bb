//! What a request is for, which decides the methods and credentials that it may use.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RequestPurpose {
    Lookup,
    Read,
    Write,
}
