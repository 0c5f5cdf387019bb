//! `remit login`, `remit logout` and `remit link`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::Query;
use axum::routing::get;
use clap::Args;
use remit_client::Signer;
use remit_dev::desktop::state_home;
use remit_dev::state_folder::StateFolder;
use remit_edge::listener::HttpListener;
use remit_evidence::person::PersonKey;
use remit_server::files::{make_private_folder, read, write_private};
use remit_service::random::random_bytes;
use remit_types::digest::Digest;
use remit_types::endpoint_url::parse_base_url;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::global_args::GlobalArgs;
use crate::error::UsageError;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, Args)]
pub(super) struct LoginArgs {
    /// The console's address
    #[arg(env = "REMIT_CONSOLE", value_parser = parse_base_url)]
    console: url::Url,
}

/// What the console sends the browser back with. It is of no use without the key.
#[derive(Serialize, Deserialize)]
struct LoginCallback {
    nonce: String,
    token: String,
    deployment: String,
}

/// The contents of login.json.
#[derive(Serialize, Deserialize)]
struct SavedLogin {
    seed: Digest,
    vouched: LoginCallback,
}

impl LoginArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let seed = Digest(random_bytes());
        let (listener, port) = HttpListener::on_loopback(0).await?;
        let nonce = remit_types::people::Login::nonce_for(&PersonKey::from_seed(&seed.0).public()?);
        let address = self.console.join(&format!("/login/command?nonce={nonce}&port={port}"))?;
        eprintln!("Open this on this machine, and check that the page shows {nonce:.8}:\n{address}");

        let saved = SavedLogin { seed, vouched: wait_for_callback(listener, nonce).await? };
        make_private_folder(&state_home()?)?;
        write_private(&path()?, &serde_json::to_string(&saved)?)?;
        let deployment = saved.vouched.deployment;
        globals.show(
            &json!({"deployment": deployment}),
            format!("kept the provider's token. Pass --login to act as yourself, and {deployment} will check it"),
        )
    }
}

/// Serves until the browser comes back with `nonce`, or the time is up.
async fn wait_for_callback(listener: HttpListener, nonce: String) -> Result<LoginCallback> {
    let (sender, mut receiver) = mpsc::channel(1);
    let receive = async move |Query(callback): Query<LoginCallback>| {
        // Any page can send the browser to this port, so only the login that this command began is taken.
        if callback.nonce == nonce && sender.try_send(callback).is_ok() {
            "The remit command has your login. You can close this page."
        } else {
            "This is not the login that the command is waiting for."
        }
    };
    let (_, routes) = watch::channel(axum::Router::new().route("/", get(receive)));
    let done = CancellationToken::new();
    let server = tokio::spawn(listener.serve(routes, done.clone()));

    let callback = tokio::time::timeout(LOGIN_TIMEOUT, receiver.recv()).await.ok().flatten();
    done.cancel();
    server.await?;
    callback.context("no login came in ten minutes. Run this again")
}

pub(super) fn logout(globals: &GlobalArgs) -> Result<()> {
    if path()?.exists() {
        std::fs::remove_file(path()?)?;
    }
    globals.show(&json!({"ok": true}), "logged out")
}

pub(super) fn link(globals: &GlobalArgs) -> Result<()> {
    let name =
        globals.acting_as.as_ref().ok_or(UsageError("say for whom: --as NAME, with a name from `people`".into()))?;
    let link = StateFolder::open(&globals.state_folder())?.login_link(name)?;
    globals.show(&json!({"link": link}), &link)
}

pub(super) fn signer() -> Result<Signer> {
    let text = read(&path()?).context("you are not logged in. Run `remit login CONSOLE_URL`")?;
    let SavedLogin { seed, vouched } =
        serde_json::from_str(&text).context("the login cannot be read. Run `remit login` again")?;
    Ok(Signer {
        key: PersonKey::from_seed(&seed.0),
        deployment: vouched.deployment,
        is_person: true,
        login: Some(vouched.token),
    })
}

fn path() -> Result<PathBuf> {
    Ok(state_home()?.join("login.json"))
}
