//! `remit workload-api`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use remit_contract::WorkloadId;
use tokio::net::UnixSocket;

use super::Globals;
use crate::local::{self, State};
use crate::shutdown::stop_signal;
use crate::terminal;

const BACKLOG: u32 = 128;

#[derive(Debug, Args)]
pub(super) struct WorkloadApi {
    /// Whose identity to give, such as system/payments
    workload: WorkloadId,
    /// The Unix socket to create
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
}

impl WorkloadApi {
    pub(super) async fn run(self, globals: &Globals) -> Result<()> {
        let (state, stop) = (State::open(&globals.state())?, stop_signal()?);
        let problem = || format!("cannot create {}. If it is left from before, delete it", self.socket.display());
        let socket = UnixSocket::new_stream()?;
        socket.bind(&self.socket).with_context(problem)?;
        // Before it listens, so that no other user can connect in between, whatever the umask.
        fs::set_permissions(&self.socket, Permissions::from_mode(0o600))?;
        let listener = socket.listen(BACKLOG)?;
        terminal::print(format!("ready unix://{}", std::path::absolute(&self.socket)?.display()))?;
        let connections = local::connections(listener);
        let served = tokio::select! {
            served = local::WorkloadApi::new(state.authority.clone(), self.workload).serve(connections) => served,
            () = stop => Ok(()),
        };
        served.and(Ok(fs::remove_file(&self.socket)?))
    }
}
