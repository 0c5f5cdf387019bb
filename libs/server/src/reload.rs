//! The files that a service runs on, and reloading them when they change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use metrics::gauge;
use remit_bundle::CheckedBundle;
use remit_bundle::reader::sources::BundleSources;
use remit_bundle::report::CheckReport;
use remit_config::bundle::Bundle;
use remit_config::policy_file::Severity;
use remit_evidence::keyring::Keyring;
use remit_evidence::keys::SigningKey;
use remit_policy::cedar::policies_by_name;
use remit_types::digest::Digest;

use crate::keys;
use crate::policies::check_policies;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A bundle may have failed for want of a file that it names.
const POLLS_BETWEEN_RETRIES: u32 = 30;

/// The paths of the files that one service runs on.
#[derive(Debug)]
pub struct ServiceFiles {
    /// A pack, or the folder that holds remit.yaml.
    pub bundle: PathBuf,
    /// The public keys of every service.
    pub keyring: PathBuf,
    /// The service's own private key. `None` for the console, and for `remit dev`.
    pub key: Option<PathBuf>,
    /// When the bundle is read again. The keys are always watched.
    pub reload: ReloadMode,
}

/// When the bundle is read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReloadMode {
    /// Whenever its pack changes. That is safe because a partly written pack does not parse.
    Pack,
    /// Never. This is for a folder in production, where one that is half deployed cannot be told from one that is meant
    /// to be so.
    Never,
    /// Whenever its folder changes, unless a policy has gone. For `remit dev`, where its author is at hand.
    Folder,
}

/// The contents of the [`ServiceFiles`] at one moment.
#[derive(Clone, Debug)]
pub struct LoadedFiles {
    /// Compiled, with its policies checked.
    pub bundle: Arc<Bundle>,
    /// They are reloaded separately from the bundle.
    pub keys: LoadedKeys,
}

/// The keyring, and the service's private key.
#[derive(Clone, Debug)]
pub struct LoadedKeys {
    /// The public keys of every service.
    pub keyring: Arc<Keyring>,
    /// `None` if [`ServiceFiles::key`] is.
    pub signing_key: Option<SigningKey>,
}

/// Tracks how long the bundle or the keys have looked the same on disk.
#[derive(Default)]
struct Debouncer {
    last: Option<Digest>,
    polls_unchanged: u32,
}

impl ServiceFiles {
    /// Reads the files for the first time, and publishes their checksums as metrics.
    pub fn load(&self) -> Result<LoadedFiles> {
        let loaded =
            LoadedFiles { bundle: compile(BundleSources::read(&self.bundle, false))?, keys: self.read_keys()? };
        loaded.publish_metrics(false);
        Ok(loaded)
    }

    /// Polls the files for ever, and calls `apply` with each change. If the change cannot be read or `apply` fails, the
    /// last good files stay in use.
    ///
    /// The keys and the bundle are applied separately, so that an error in one never holds the other back.
    pub async fn watch(&self, mut in_use: LoadedFiles, apply: impl Fn(&LoadedFiles) -> Result<()>) {
        let mut keys_on_disk = Debouncer::default();
        let mut bundle_on_disk = Debouncer::default();
        let attempt = |in_use: &mut LoadedFiles, part: &str, next: Result<LoadedFiles>| {
            let applied = next.and_then(|files| apply(&files).map(|()| files));
            match applied {
                Ok(next) => {
                    tracing::info!("reloaded the {part}");
                    *in_use = next;
                }
                Err(error) => tracing::error!(alert = "reload_failed", "keeping the last good {part}: {error:#}"),
            }
        };
        if self.reload == ReloadMode::Never {
            tracing::warn!(
                "the bundle is a folder, so it was read once and a change needs a restart. \
                 To change it while this runs, serve a file from `remit pack`"
            );
        }

        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let keys = self.read_keys();
            if keys_on_disk.is_due(keys.as_ref().ok().map(LoadedKeys::digest), Some(in_use.keys.digest())) {
                let next = keys.map(|keys| LoadedFiles { keys, ..in_use.clone() });
                attempt(&mut in_use, "keys", next);
            }

            if let Some(sources) = self.read_bundle_again()
                && bundle_on_disk.is_due(Some(sources.digest()), in_use.bundle.digest)
            {
                let next =
                    self.compile_next(&in_use.bundle, sources).map(|bundle| LoadedFiles { bundle, ..in_use.clone() });
                attempt(&mut in_use, "bundle", next);
            }

            let is_failing =
                keys_on_disk.is_refused(Some(in_use.keys.digest())) || bundle_on_disk.is_refused(in_use.bundle.digest);
            in_use.publish_metrics(is_failing);
        }
    }

    fn read_bundle_again(&self) -> Option<BundleSources> {
        match self.reload {
            ReloadMode::Pack => Some(BundleSources::read_pack(&self.bundle)),
            ReloadMode::Never => None,
            ReloadMode::Folder => Some(BundleSources::read(&self.bundle, false)),
        }
    }

    fn compile_next(&self, in_use: &Bundle, sources: BundleSources) -> Result<Arc<Bundle>> {
        let next = compile(sources)?;
        // A checkout or an editor can leave a policy's file missing or cut for a while, and what is left is valid.
        if self.reload == ReloadMode::Folder {
            let kept = policies_by_name(&next);
            let gone = Vec::from_iter(policies_by_name(in_use).into_keys().filter(|name| !kept.contains_key(name)));
            ensure!(gone.is_empty(), "it lacks the policy `{}`. To do without it, restart", gone.join("`, `"));
        }
        Ok(next)
    }

    fn read_keys(&self) -> Result<LoadedKeys> {
        Ok(LoadedKeys {
            keyring: Arc::new(keys::read_keyring(&self.keyring)?),
            signing_key: self.key.as_deref().map(keys::read_key).transpose()?,
        })
    }
}

impl Debouncer {
    /// A change is applied once it has been the same at two readings, so that a half-written one is not.
    fn is_due(&mut self, now: Option<Digest>, in_use: Option<Digest>) -> bool {
        self.polls_unchanged = if now == self.last { self.polls_unchanged + 1 } else { 0 };
        self.last = now;
        now != in_use && self.polls_unchanged % POLLS_BETWEEN_RETRIES == 1
    }

    /// Whether what is on disk has been tried, and is not what is in use.
    fn is_refused(&self, in_use: Option<Digest>) -> bool {
        self.last != in_use && self.polls_unchanged > 0
    }
}

impl LoadedFiles {
    /// Publishes each file's checksum as a gauge, by which Prometheus can tell whether replicas agree.
    fn publish_metrics(&self, is_reload_failing: bool) {
        gauge!("remit_reload_failing").set(u8::from(is_reload_failing));
        gauge!("remit_file_checksum", "file" => "bundle").set(self.bundle.digest.map_or(0, checksum));
        gauge!("remit_file_checksum", "file" => "keyring").set(keyring_checksum(&self.keys.keyring));
        gauge!("remit_file_checksum", "file" => "key").set(checksum(self.keys.signing_key_digest()));
    }
}

impl LoadedKeys {
    /// The service's private key, or an error that says how to pass one.
    pub fn require_signing_key(&self) -> Result<SigningKey> {
        self.signing_key.clone().context("this service needs its key. Pass --key FILE")
    }

    /// Only its public half is hashed.
    fn signing_key_digest(&self) -> Digest {
        Digest::of("key", self.signing_key.iter().map(|key| key.public().to_string()))
    }

    fn digest(&self) -> Digest {
        Digest::of("keys", [keyring_digest(&self.keyring).0, self.signing_key_digest().0])
    }
}

/// The first four bytes of a digest, which fit in a gauge exactly.
pub fn checksum(Digest([a, b, c, d, ..]): Digest) -> u32 {
    u32::from_be_bytes([a, b, c, d])
}

/// The checksum that a service with this keyring shows in `remit_file_checksum`.
pub fn keyring_checksum(keyring: &Keyring) -> u32 {
    checksum(keyring_digest(keyring))
}

fn keyring_digest(keyring: &Keyring) -> Digest {
    Digest::of("keyring", serde_json::to_string(keyring))
}

fn compile(sources: BundleSources) -> Result<Arc<Bundle>> {
    let checked = remit_bundle::compile(sources).and_then(check_policies);
    let CheckedBundle { bundle, report, .. } =
        checked.map_err(|report| anyhow!("the bundle has faults{}", error_locations(&report, Severity::Error)))?;
    if report.count(Severity::Warning) > 0 {
        tracing::warn!("the bundle has warnings{}", error_locations(&report, Severity::Warning));
    }
    Ok(Arc::new(bundle))
}

/// Gives only files and line numbers. A faulty line, or a message that quotes it, may hold a secret that was written
/// there by mistake.
fn error_locations(report: &CheckReport, severity: Severity) -> String {
    let places = report
        .entries()
        .filter(|finding| finding.severity == severity)
        .map(|finding| format!("{}:{}", finding.file, finding.line));
    format!(" at {}. `remit check` says what they are", Vec::from_iter(places.take(10)).join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The polls, counted from 0, at which a change is tried while the file with digest 0 stays in use.
    fn polls_that_try(on_disk: &[u8]) -> Vec<usize> {
        let digest = |byte| Some(Digest([byte; 32]));
        let mut debouncer = Debouncer::default();
        (0..on_disk.len()).filter(|poll| debouncer.is_due(digest(on_disk[*poll]), digest(0))).collect()
    }

    #[test]
    fn a_change_is_tried_once_it_is_steady_and_then_only_now_and_then() {
        let cases: [(&str, &[u8], &[usize]); 5] = [
            ("no change", &[0, 0, 0], &[]),
            ("a change that stays", &[0, 1, 1, 1], &[2]),
            ("a file that is still being written", &[1, 2, 3, 4], &[]),
            ("a change that is undone at once", &[0, 1, 0, 0], &[]),
            ("a change that keeps failing", &[1; 40], &[1, 31]),
        ];
        for (name, on_disk, expected) in cases {
            assert_eq!(polls_that_try(on_disk), expected, "{name}");
        }
    }
}
