//! `remit doctor`: examines all that one service depends on, and changes nothing.

mod connectivity;
mod ledger;
mod replica;

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use remit_bundle::CheckedBundle;
use remit_config::bundle::Bundle;
use remit_config::policy_file::Severity;
use remit_evidence::keyring::Keyring;
use remit_evidence::service::Service;
use remit_identity::svid::{Identity, service_id};
use remit_server::reload::{checksum, keyring_checksum};
use remit_server::{keys, wiring};
use serde::Serialize;
use serde_json::json;

use super::GlobalArgs;
use super::service_args::ServiceArgs;
use crate::terminal::{self, count};

const CHECK_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Args)]
pub(super) struct DoctorArgs {
    #[command(flatten)]
    options: ServiceArgs,
}

#[derive(Serialize)]
struct CheckResult {
    check: String,
    ok: bool,
    /// Something may be wrong, and it is no fault.
    warning: bool,
    detail: String,
}

/// Prints each finding as it is made, since some take seconds.
struct Checklist {
    findings: Vec<CheckResult>,
    is_quiet: bool,
}

impl DoctorArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let options = &self.options;
        let mut checklist = Checklist { findings: Vec::new(), is_quiet: globals.json };
        let files = options.files()?;
        let stage = options.stage();
        let bundle = checklist.record_and_keep("bundle", self.bundle());
        let keyring = checklist.record_and_keep("keyring", self.keyring());
        if let (Some(service), Some(keyring), Some(path)) = (stage, &keyring, &files.key) {
            let is_listed = |key: remit_evidence::keys::SigningKey| {
                ensure!(keyring.lists(service, &key.public()), remit_service::context::StartError::WrongKey(service));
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
        let faults = checklist.findings.iter().filter(|finding| !finding.ok).count();
        globals
            .show(&json!({"ok": faults == 0, "checks": checklist.findings}), format!("\n{}", count(faults, "fault")))?;
        Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn bundle(&self) -> Result<(Bundle, String)> {
        let CheckedBundle { bundle, report, .. } =
            remit_bundle::load(&self.options.bundle).and_then(remit_server::policies::check_policies)?;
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
        let socket = &self.options.workload_api;
        let advice = || {
            format!(
                "{socket} gave none. Check that the SPIRE agent runs, and that this workload is registered: on Kubernetes, under the right `className`"
            )
        };
        let identity = with_timeout(Identity::from_workload_api(socket)).await.with_context(advice)?;
        if let Some(expected) = self.options.stage().map(|service| service_id(identity.trust_domain(), service)) {
            let found = identity.id().to_string();
            ensure!(found == expected, remit_service::context::StartError::WrongIdentity { found, expected });
        }
        let ends = identity.expires_at().filter(|_| identity.is_current());
        let detail =
            format!("{}, until {}", identity.id(), ends.context("it has expired. Check this machine's clock")?);
        Ok((identity, detail))
    }
}

impl CheckResult {
    fn of(check: impl Display, result: Result<impl Display>) -> Self {
        let ok = result.is_ok();
        let detail = result.map_or_else(|error| crate::describe_error(&error), |detail| detail.to_string());
        Self { check: check.to_string(), ok, warning: false, detail }
    }

    fn label(&self) -> &'static str {
        match (self.ok, self.warning) {
            (false, _) => "FAULT",
            (true, true) => "warn",
            (true, false) => "ok",
        }
    }
}

impl Checklist {
    fn record(&mut self, check: impl Display, result: Result<impl Display>) {
        self.add(CheckResult::of(check, result));
    }

    /// As [`Self::record`], but an error does not change the exit code.
    fn record_as_warning(&mut self, check: impl Display, result: Result<impl Display>) {
        let finding = CheckResult::of(check, result);
        self.add(CheckResult { ok: true, warning: !finding.ok, ..finding });
    }

    fn add(&mut self, finding: CheckResult) {
        if !self.is_quiet {
            let lines = Vec::from_iter(finding.detail.lines().map(terminal::visible)).join("\n      ");
            drop(terminal::print(format!("{:<6}{}: {lines}", finding.label(), finding.check)));
        }
        self.findings.push(finding);
    }

    /// Notes the result, and hands on what was found for later checks.
    fn record_and_keep<T>(&mut self, check: &str, result: Result<(T, String)>) -> Option<T> {
        let (kept, detail) = match result {
            Ok((found, detail)) => (Some(found), Ok(detail)),
            Err(error) => (None, Err(error)),
        };
        self.record(check, detail);
        kept
    }
}

async fn with_timeout<T, E: Into<anyhow::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T> {
    tokio::time::timeout(CHECK_TIMEOUT, work)
        .await
        .map_err(|_| anyhow!("no answer came in {CHECK_TIMEOUT:?}"))?
        .map_err(Into::into)
}
