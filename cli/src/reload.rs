//! The files that a service runs on, and taking up changes to them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use metrics::gauge;
use remit_bundle::{Bundle, Checked, Report, Severity, Sources};
use remit_contract::Digest;
use remit_evidence::{Keyring, SigningKey};

use crate::keys;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A bundle may have failed for want of a file that it names.
const POLLS_BETWEEN_RETRIES: u32 = 30;

#[derive(Debug)]
pub(crate) struct Watched {
    pub(crate) bundle: PathBuf,
    pub(crate) keyring: PathBuf,
    pub(crate) key: Option<PathBuf>,
    pub(crate) reload: Reload,
}

/// When the bundle is read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reload {
    /// Whenever its pack changes. A pack is whole, or it is refused.
    Pack,
    /// Nothing tells a folder that is half deployed from one that is meant to be so.
    Never,
    /// Whenever its folder changes, unless a policy has gone. For `remit dev`, where its author is at hand.
    Folder,
}

#[derive(Clone)]
pub(crate) struct Loaded {
    pub(crate) bundle: Arc<Bundle>,
    pub(crate) keys: Keys,
}

#[derive(Clone)]
pub(crate) struct Keys {
    pub(crate) ring: Arc<Keyring>,
    pub(crate) own: Option<SigningKey>,
}

/// How one part has looked lately.
#[derive(Default)]
struct Settling {
    last: Option<Digest>,
    polls_unchanged: u32,
}

impl Watched {
    pub(crate) fn load(&self) -> Result<Loaded> {
        let loaded = Loaded { bundle: compile(Sources::read(&self.bundle, false))?, keys: self.read_keys()? };
        loaded.publish(false);
        Ok(loaded)
    }

    /// Never returns. The keys and the bundle are taken up apart, so that a fault in one never holds the other back.
    pub(crate) async fn follow(&self, mut in_use: Loaded, take_up: impl Fn(&Loaded) -> Result<()>) {
        let (mut of_keys, mut of_bundle) = (Settling::default(), Settling::default());
        let attempt = |in_use: &mut Loaded, part: &str, next: Result<Loaded>| match next
            .and_then(|it| take_up(&it).map(|()| it))
        {
            Ok(next) => {
                tracing::info!("reloaded the {part}");
                *in_use = next;
            }
            Err(error) => tracing::error!(alert = "reload_failed", "keeping the last good {part}: {error:#}"),
        };
        if self.reload == Reload::Never {
            tracing::warn!(
                "the bundle is a folder, so it was read once and a change needs a restart. \
                 To change it while this runs, serve a file from `remit pack`"
            );
        }
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let keys = self.read_keys();
            if of_keys.is_due(keys.as_ref().ok().map(Keys::digest), Some(in_use.keys.digest())) {
                let next = keys.map(|keys| Loaded { keys, ..in_use.clone() });
                attempt(&mut in_use, "keys", next);
            }
            if let Some(sources) = self.read_bundle_again()
                && of_bundle.is_due(Some(sources.digest()), in_use.bundle.digest)
            {
                let next = self.successor(&in_use.bundle, sources).map(|bundle| Loaded { bundle, ..in_use.clone() });
                attempt(&mut in_use, "bundle", next);
            }
            let is_failing =
                of_keys.is_refused(Some(in_use.keys.digest())) || of_bundle.is_refused(in_use.bundle.digest);
            in_use.publish(is_failing);
        }
    }

    fn read_bundle_again(&self) -> Option<Sources> {
        match self.reload {
            Reload::Pack => Some(Sources::read_pack(&self.bundle)),
            Reload::Never => None,
            Reload::Folder => Some(Sources::read(&self.bundle, false)),
        }
    }

    fn successor(&self, in_use: &Bundle, sources: Sources) -> Result<Arc<Bundle>> {
        let next = compile(sources)?;
        // A checkout or an editor can leave a policy's file missing or cut for a while, and what is left is valid.
        if self.reload == Reload::Folder {
            let kept = remit_policy::by_name(&next);
            let gone =
                Vec::from_iter(remit_policy::by_name(in_use).into_keys().filter(|name| !kept.contains_key(name)));
            ensure!(gone.is_empty(), "it lacks the policy `{}`. To do without it, restart", gone.join("`, `"));
        }
        Ok(next)
    }

    fn read_keys(&self) -> Result<Keys> {
        Ok(Keys {
            ring: Arc::new(keys::read_keyring(&self.keyring)?),
            own: self.key.as_deref().map(keys::read_key).transpose()?,
        })
    }
}

impl Settling {
    /// A change is taken up once it has been the same at two readings, so that half of one is not.
    fn is_due(&mut self, now: Option<Digest>, in_use: Option<Digest>) -> bool {
        (self.polls_unchanged, self.last) = (if now == self.last { self.polls_unchanged + 1 } else { 0 }, now);
        now != in_use && self.polls_unchanged % POLLS_BETWEEN_RETRIES == 1
    }

    fn is_refused(&self, in_use: Option<Digest>) -> bool {
        self.last != in_use && self.polls_unchanged > 0
    }
}

impl Loaded {
    /// The files go as numbers, by which Prometheus can tell whether replicas agree.
    fn publish(&self, is_reload_failing: bool) {
        gauge!("remit_reload_failing").set(u8::from(is_reload_failing));
        let [keyring, key] = self.keys.digests().map(checksum);
        for (file, checksum) in [("bundle", self.bundle.digest.map_or(0, checksum)), ("keyring", keyring), ("key", key)]
        {
            gauge!("remit_file_checksum", "file" => file).set(checksum);
        }
    }
}

impl Keys {
    pub(crate) fn own(&self) -> Result<SigningKey> {
        self.own.clone().context("this service needs its key. Pass --key FILE")
    }

    fn digests(&self) -> [Digest; 2] {
        [digest_of(&self.ring), Digest::of("key", self.own.iter().map(|it| it.public().to_string()))]
    }

    fn digest(&self) -> Digest {
        Digest::of("keys", self.digests().map(|it| it.0))
    }
}

pub(crate) fn checksum(Digest([a, b, c, d, ..]): Digest) -> u32 {
    u32::from_be_bytes([a, b, c, d])
}

pub(crate) fn keyring_checksum(keyring: &Keyring) -> u32 {
    checksum(digest_of(keyring))
}

fn digest_of(keyring: &Keyring) -> Digest {
    Digest::of("keyring", serde_json::to_string(keyring))
}

fn compile(sources: Sources) -> Result<Arc<Bundle>> {
    let checked = Bundle::compile(sources).and_then(remit_policy::check);
    let Checked { bundle, report, .. } =
        checked.map_err(|report| anyhow!("the bundle has faults{}", places(&report, Severity::Error)))?;
    if report.count(Severity::Warning) > 0 {
        tracing::warn!("the bundle has warnings{}", places(&report, Severity::Warning));
    }
    Ok(Arc::new(bundle))
}

/// A faulty line, or a message that quotes it, may hold a secret that was written there by mistake.
fn places(report: &Report, severity: Severity) -> String {
    let places = report.findings().filter(|it| it.severity == severity).map(|it| format!("{}:{}", it.file, it.line));
    format!(" at {}. `remit check` says what they are", Vec::from_iter(places.take(10)).join(", "))
}
