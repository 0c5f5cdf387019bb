//! `remit doctor`: examines all that one service depends on, and changes nothing.

mod checklist;
mod connectivity;
mod ledger;
mod replica;

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use remit_bundle::CheckedBundle;
use remit_config::bundle::Bundle;
use remit_config::policy_file::Severity;
use remit_evidence::keyring::Keyring;
use remit_evidence::keys::SigningKey;
use remit_evidence::service::Service;
use remit_identity::svid::{Identity, service_id};
use remit_server::policies::check_policies;
use remit_server::reload::{checksum, keyring_checksum};
use remit_server::{keys, wiring};
use remit_service::context::StartError;
use serde_json::json;

use self::checklist::{Checklist, with_timeout};
use super::global_args::GlobalArgs;
use super::service_args::ServiceArgs;
use crate::terminal::count;

#[derive(Debug, Args)]
pub(super) struct DoctorArgs {
    #[command(flatten)]
    options: ServiceArgs,
}

impl DoctorArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let options = &self.options;
        let mut checklist = Checklist::new(globals.json);
        let files = options.files()?;
        let stage = options.stage();

        let bundle = checklist.record_and_keep("bundle", self.bundle());
        let keyring = checklist.record_and_keep("keyring", self.keyring());
        if let (Some(service), Some(keyring), Some(path)) = (stage, &keyring, &files.key) {
            let is_listed = |key: SigningKey| {
                ensure!(keyring.lists(service, &key.public()), StartError::WrongKey(service));
                Ok(key.public())
            };
            checklist.record("key", keys::read_key(path).and_then(is_listed));
        }

        let identity = checklist.record_and_keep("identity", self.identity().await);
        if let Some(identity) = &identity {
            connectivity::peers(&mut checklist, options, identity).await;
        }
        if let Some(service) = stage.filter(|service| wiring::needs_ledger(*service)) {
            ledger::examine(&mut checklist, options, service, keyring.as_ref()).await;
        }
        if let Some(bundle) = &bundle {
            connectivity::systems(&mut checklist, stage, bundle, identity.as_ref()).await;
        }
        // Port 0 names no replica.
        if let Some(address) = options.status_listen.filter(|address| address.port() != 0) {
            replica::examine(&mut checklist, address).await;
        }

        let faults = checklist.faults();
        let summary = format!("\n{}", count(faults, "fault"));
        globals.show(&json!({"ok": faults == 0, "checks": checklist.results}), summary)?;
        Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn bundle(&self) -> Result<(Bundle, String)> {
        let CheckedBundle { bundle, report, .. } = remit_bundle::load(&self.options.bundle).and_then(check_policies)?;
        let profiles = count(bundle.profiles.len(), "profile");
        let warnings = count(report.count(Severity::Warning), "warning");
        let detail = format!("{profiles}, {warnings}, checksum {}", bundle.digest.map_or(0, checksum));
        Ok((bundle, detail))
    }

    fn keyring(&self) -> Result<(Keyring, String)> {
        let keyring = keys::read_keyring(&self.options.keyring)?;
        for service in Service::ALL {
            ensure!(keyring.keys_of(service).next().is_some(), "it has no key of {service}. Run `remit keys add`");
        }
        let detail = format!(
            "the deployment `{}`, checksum {}, which every service must share",
            keyring.deployment(),
            keyring_checksum(&keyring)
        );
        Ok((keyring, detail))
    }

    async fn identity(&self) -> Result<(Identity, String)> {
        const EXPIRED: &str = "it has expired. Check this machine's clock";
        let socket = &self.options.workload_api;
        let advice = || {
            format!(
                "{socket} gave none. Check that the SPIRE agent runs, and that this workload is registered: on Kubernetes, under the right `className`"
            )
        };
        let identity = with_timeout(Identity::from_workload_api(socket)).await.with_context(advice)?;
        if let Some(expected) = self.options.stage().map(|service| service_id(identity.trust_domain(), service)) {
            let found = identity.id().to_string();
            ensure!(found == expected, StartError::WrongIdentity { found, expected });
        }
        let Some(ends) = identity.expires_at() else { bail!(EXPIRED) };
        ensure!(identity.is_current(), EXPIRED);
        let detail = format!("{}, until {ends}", identity.id());
        Ok((identity, detail))
    }
}
