//! Choosing among the media types of a body or a reply.

use serde_json::Value;

use crate::import::schema::entries;

/// The kinds of media type, from the most preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    Json,
    /// Of all the kinds of patch, this is the standard one that is shaped like its resource.
    MergePatch,
    OtherJson,
    Form,
    /// Such as `*/*`.
    Any,
    Xml,
    Text,
    Other,
}

#[derive(Debug)]
pub(super) struct Media<'a> {
    pub(super) name: &'a str,
    pub(super) format: Format,
    /// What is written under its name.
    pub(super) definition: &'a Value,
}

/// Those under the `content` of `holder`, from the most preferred.
pub(super) fn offered(holder: &Value) -> Vec<Media<'_>> {
    let mut offered = Vec::from_iter(entries(holder, "content").map(|(name, definition)| Media {
        name,
        format: format(name),
        definition,
    }));
    offered.sort_by_key(|media| media.format);
    offered
}

fn format(name: &str) -> Format {
    match name.split(';').next().unwrap_or_default().trim().to_lowercase().as_str() {
        "application/json" => Format::Json,
        "application/merge-patch+json" => Format::MergePatch,
        "application/x-www-form-urlencoded" => Format::Form,
        other if other.contains('*') && (other.ends_with("json") || other == "*/*" || other == "application/*") => {
            Format::Any
        }
        other if other.ends_with("+json") || other.ends_with("/json") || other.contains("x-amz-json") => {
            Format::OtherJson
        }
        other if other.ends_with("+xml") || other.ends_with("/xml") => Format::Xml,
        other if other.starts_with("text/") || other.contains("json") || other.contains("yaml") => Format::Text,
        _ => Format::Other,
    }
}
