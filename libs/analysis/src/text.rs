//! Lists, as the reports write them.

/// With commas between the items.
pub(crate) fn join(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// As [`join`], but an empty list is `none`.
pub(crate) fn or_none(items: impl IntoIterator<Item: ToString>) -> String {
    let text = join(items);
    if text.is_empty() { "none".to_owned() } else { text }
}
