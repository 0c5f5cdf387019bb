//! `remit token`.

use anyhow::Result;
use clap::Args;
use serde_json::json;
use url::Url;

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;

#[derive(Debug, Args)]
pub(super) struct TokenArgs {
    /// The URL of the intake or the issuer. The token works there alone
    url: Url,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl TokenArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let token = self.connection.client(globals).await?.token(&self.url.origin().ascii_serialization()).await?;
        globals.show(&json!({"token": token}), &token)
    }
}
