//! Why no drafts could be written.

use remit_types::limits;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ImportError {
    #[error("it is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it is not valid YAML: {0}")]
    Yaml(Box<serde_saphyr::Error>),
    #[error("it is Swagger 2, not OpenAPI 3. Convert it first, with a tool such as `swagger2openapi`")]
    Swagger,
    #[error("it is not OpenAPI 3, which has a key such as `openapi: 3.1.0`")]
    NotOpenApi,
    #[error("it has no operations under `paths`. If they are in other files, bundle the description into one first")]
    NoOperations,
    #[error("`--only {0}` matches nothing. Give a tool's name, a tag or a path, with `*` for any text")]
    NoMatch(String),
    #[error(
        "the drafts would not fit a bundle's file, which has at most {} bytes and {} values. Choose fewer with `--only`",
        limits::BUNDLE_FILE_BYTES,
        limits::YAML_NODES
    )]
    TooLarge,
}
