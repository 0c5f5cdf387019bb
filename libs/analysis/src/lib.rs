//! Analysis of a bundle: the worst case, what a change does, what is unused, and advice on a tool. It has no I/O and no
//! clock.

pub mod advice;
pub mod diff;
pub mod inventory;
pub mod unused;
pub mod worst_case;

fn join(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}
