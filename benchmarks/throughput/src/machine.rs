//! What every target runs on: one backend, one PostgreSQL and one certificate authority.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use remit_dev::authority::LocalAuthority;
use remit_dev::workload_api::WorkloadApi;
use remit_service::random::new_serial;
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio::process::Command;
use tokio_stream::wrappers::UnixListenerStream;

use crate::backend::{self, FakeBackend};
use crate::postgres::BenchPostgres;

pub(crate) struct Machine {
    pub(crate) backend: FakeBackend,
    pub(crate) postgres: BenchPostgres,
    authority: Arc<LocalAuthority>,
    folder: TempDir,
}

/// A file of this crate.
pub(crate) fn crate_file(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), name].iter().collect()
}

impl Machine {
    pub(crate) async fn new(postgres_url: &str) -> Result<Self> {
        Ok(Self {
            backend: backend::start().await?,
            postgres: BenchPostgres::connect(postgres_url).await?,
            authority: Arc::new(LocalAuthority::from_key(&LocalAuthority::new_key()?)?),
            folder: tempfile::tempdir()?,
        })
    }

    /// An unused path. Whatever is put there goes when the benchmark ends.
    pub(crate) fn new_path(&self) -> PathBuf {
        self.folder.path().join(format!("{:x}", new_serial()))
    }

    pub(crate) fn workload_api(&self, identity: &str) -> Result<WorkloadApi> {
        Ok(WorkloadApi::new(self.authority.clone(), identity.parse()?))
    }

    /// A command that has the backend's address, and a Workload API of its own.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>, identity: &str) -> Result<Command> {
        let socket = self.new_path();
        let connections = UnixListenerStream::new(UnixListener::bind(&socket)?);
        tokio::spawn(self.workload_api(identity)?.serve(connections));
        let mut command = Command::new(program);
        command.env("SPIFFE_ENDPOINT_SOCKET", format!("unix://{}", socket.display()));
        command.env("BACKEND_URL", &self.backend.url);
        Ok(command)
    }
}
