//! `remit doctor`: examines all that one service depends on, and changes nothing.

mod ledger;
mod reach;
mod replica;

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use remit_bundle::{Bundle, Checked, Severity};
use remit_evidence::{Keyring, Service};
use remit_identity::{Identity, service_id};
use serde::Serialize;
use serde_json::json;

use super::Globals;
use super::service_options::ServiceOptions;
use crate::reload::{checksum, keyring_checksum};
use crate::terminal::{self, count};
use crate::{keys, node};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Args)]
pub(super) struct Doctor {
    #[command(flatten)]
    options: ServiceOptions,
}

#[derive(Serialize)]
struct Finding {
    check: String,
    ok: bool,
    /// Something may be wrong, and it is no fault.
    warning: bool,
    detail: String,
}

/// Prints each finding as it is made, since some take seconds.
struct Checklist {
    findings: Vec<Finding>,
    is_quiet: bool,
}

impl Doctor {
    pub(super) async fn run(self, globals: &Globals) -> Result<ExitCode> {
        let (options, mut checklist) = (&self.options, Checklist { findings: Vec::new(), is_quiet: globals.json });
        let (files, stage) = (options.files()?, options.stage());
        let bundle = checklist.keep("bundle", self.bundle());
        let keyring = checklist.keep("keyring", self.keyring());
        if let (Some(service), Some(keyring), Some(path)) = (stage, &keyring, &files.key) {
            let is_listed = |key: remit_evidence::SigningKey| {
                ensure!(keyring.lists(service, &key.public()), remit_stage::StartError::WrongKey(service));
                Ok(key.public())
            };
            checklist.note("key", keys::read_key(path).and_then(is_listed));
        }
        let identity = checklist.keep("identity", self.identity().await);
        if let Some(identity) = &identity {
            reach::peers(&mut checklist, options, identity).await;
        }
        if let Some(service) = stage.filter(|it| node::needs_ledger(*it)) {
            ledger::examine(&mut checklist, options, service, keyring.as_ref()).await;
        }
        if let Some(bundle) = &bundle {
            reach::systems(&mut checklist, stage, bundle, identity.as_ref()).await;
        }
        // Port 0 names no replica.
        if let Some(address) = options.status_listen.filter(|address| address.port() != 0) {
            replica::examine(&mut checklist, address).await;
        }
        let faults = checklist.findings.iter().filter(|it| !it.ok).count();
        globals
            .show(&json!({"ok": faults == 0, "checks": checklist.findings}), format!("\n{}", count(faults, "fault")))?;
        Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn bundle(&self) -> Result<(Bundle, String)> {
        let Checked { bundle, report, .. } = Bundle::load(&self.options.bundle).and_then(remit_policy::check)?;
        let (profiles, warnings) =
            (count(bundle.profiles.len(), "profile"), count(report.count(Severity::Warning), "warning"));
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
        let identity = in_time(Identity::from_workload_api(socket)).await.with_context(advice)?;
        if let Some(expected) = self.options.stage().map(|service| service_id(identity.trust_domain(), service)) {
            let found = identity.id().to_string();
            ensure!(found == expected, remit_stage::StartError::WrongIdentity { found, expected });
        }
        let ends = identity.expires_at().filter(|_| identity.is_current());
        let detail =
            format!("{}, until {}", identity.id(), ends.context("it has expired. Check this machine's clock")?);
        Ok((identity, detail))
    }
}

impl Finding {
    fn of(check: impl Display, result: Result<impl Display>) -> Self {
        let ok = result.is_ok();
        let detail = result.map_or_else(|error| crate::describe(&error), |detail| detail.to_string());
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
    fn note(&mut self, check: impl Display, result: Result<impl Display>) {
        self.add(Finding::of(check, result));
    }

    /// As [`Self::note`], but an error does not change the exit code.
    fn note_or_warn(&mut self, check: impl Display, result: Result<impl Display>) {
        let finding = Finding::of(check, result);
        self.add(Finding { ok: true, warning: !finding.ok, ..finding });
    }

    fn add(&mut self, finding: Finding) {
        if !self.is_quiet {
            let lines = Vec::from_iter(finding.detail.lines().map(terminal::visible)).join("\n      ");
            drop(terminal::print(format!("{:<6}{}: {lines}", finding.label(), finding.check)));
        }
        self.findings.push(finding);
    }

    /// Notes the result, and hands on what was found for later checks.
    fn keep<T>(&mut self, check: &str, result: Result<(T, String)>) -> Option<T> {
        let (kept, detail) = match result {
            Ok((found, detail)) => (Some(found), Ok(detail)),
            Err(error) => (None, Err(error)),
        };
        self.note(check, detail);
        kept
    }
}

async fn in_time<T, E: Into<anyhow::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, work)
        .await
        .map_err(|_| anyhow!("no answer came in {PATIENCE:?}"))?
        .map_err(Into::into)
}
