//! What every page is served with.

use std::fmt;
use std::sync::Arc;

use remit_client::Client;
use remit_config::bundle::Bundle;
use url::Url;

use crate::login_links::LoginLinks;

/// Reads a secret each time that it is needed, so that it can be rotated.
pub type SecretReader = Box<dyn Fn() -> Result<String, String> + Send + Sync>;

/// The extractor by which a handler gets the console.
pub(crate) type ConsoleState = axum::extract::State<Arc<Console>>;

/// What the console's pages are served with.
pub struct Console {
    /// Its address, as browsers know it.
    pub url: Url,
    /// The deployment's name, which every person's signature covers.
    pub deployment: String,
    /// The bundle that is in force, for its people, profiles and login provider.
    pub bundle: Arc<Bundle>,
    /// With the console's own SPIFFE ID, and no person.
    pub client: Client,
    /// The secret for the login provider. `None` makes the console a public client.
    pub client_secret: Option<SecretReader>,
    /// One-time login links. Only a Remit on one machine has them.
    pub links: Option<Arc<LoginLinks>>,
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Console").field("url", &self.url.as_str()).finish_non_exhaustive()
    }
}
