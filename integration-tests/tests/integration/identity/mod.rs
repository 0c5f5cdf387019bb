//! Who a caller is, who may call what, and certificates that rotate.

mod callers;

mod rotation;
