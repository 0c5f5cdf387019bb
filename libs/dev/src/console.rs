//! The console on loopback, with one-time links in place of a provider.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use remit_client::Client;
use remit_config::bundle::Bundle;
use remit_connectors::environment::Environment;
use remit_console::Console;
use remit_console::login_links::LoginLinks;
use remit_edge::listener::HttpListener;
use remit_evidence::person::PersonKey;
use remit_server::files::{make_private_folder, read, write_private};
use remit_server::wiring;
use remit_service::random::random_bytes;
use remit_types::digest::Digest;
use tokio::sync::watch;
use url::Url;

use crate::cluster::LocalCluster;
use crate::state_folder::StateFolder;

const LINK_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// A console that has its port. The services must know its address before they start, since passkeys sign it.
#[derive(Debug)]
pub struct LocalConsole {
    /// Its address, on `localhost`.
    pub url: Url,
    listener: HttpListener,
}

/// A console that is running. It goes on serving when this is dropped.
#[derive(Debug)]
pub struct ServedConsole {
    client: Client,
    links: Arc<LoginLinks>,
    deployment: String,
    routes: watch::Sender<Router>,
}

impl LocalConsole {
    /// Binds a port on loopback, and writes the console's address into `bundle`. Port 0 is any free one.
    pub async fn bind(port: u16, bundle: &mut Bundle) -> Result<Self> {
        let (listener, port) =
            HttpListener::on_loopback(port).await.with_context(|| format!("cannot listen on port {port}"))?;
        // A passkey needs a host with a name.
        let url: Url = format!("http://localhost:{port}").parse()?;
        bundle.console = Some(url.clone());
        Ok(Self { url, listener })
    }

    /// Starts serving, until `cluster` stops.
    pub async fn serve(
        self,
        state: &StateFolder,
        cluster: &LocalCluster,
        environment: Environment<'_>,
    ) -> Result<ServedConsole> {
        let client = state.client_with("remit/console".parse()?, None).await?;
        let own = StateFolder::open(state.path())?;
        let context = cluster.any_context()?;
        let links = Arc::new(LoginLinks::new(Box::new(move |code| own.redeem_link(code))));
        let deployment = state.keyring.deployment().to_owned();
        let served = ServedConsole { client, links, deployment, routes: watch::Sender::default() };
        served.commit_reload(served.prepare_reload(context.bundle.clone(), environment)?);

        make_private_folder(&state.path().join("links"))?;
        write_private(&state.path().join("console"), self.url.as_str())?;
        context.spawn(self.listener.serve(served.routes.subscribe(), context.shutdown.clone()));
        Ok(served)
    }
}

impl ServedConsole {
    /// The console's routes under `bundle`. Links that were given out earlier still work.
    pub(crate) fn prepare_reload(&self, bundle: Arc<Bundle>, environment: Environment<'_>) -> Result<Router> {
        let console = wiring::console(bundle, &self.deployment, self.client.without_signer(), environment)?;
        Ok(Console { links: Some(self.links.clone()), ..console }.routes())
    }

    pub(crate) fn commit_reload(&self, routes: Router) {
        drop(self.routes.send_replace(routes));
    }
}

impl StateFolder {
    /// A URL that logs a browser in to the console as `person`, once.
    pub fn login_link(&self, person: &str) -> Result<String> {
        self.person_key(person)?.with_context(|| format!("`{person}` is not under `people`"))?;
        let url = read(&self.path().join("console")).context("no console is running")?;
        let code = Digest(random_bytes());
        write_private(&self.path().join("links").join(code.to_string()), person)?;
        Ok(format!("{url}login/link?code={code}"))
    }

    fn redeem_link(&self, code: &Digest) -> Option<PersonKey> {
        let path = self.path().join("links").join(code.to_string());
        let person = read(&path).ok()?;
        let age = fs::metadata(&path).ok()?.modified().ok()?.elapsed().ok()?;
        // Of two requests with the same code, only one can remove the file, so a link works once.
        fs::remove_file(path).ok()?;
        if age >= LINK_LIFETIME {
            return None;
        }
        self.person_key(&person).ok()?
    }
}
