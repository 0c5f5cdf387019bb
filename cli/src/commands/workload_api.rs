//! `remit workload-api`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use remit_dev::socket;
use remit_dev::state_folder::StateFolder;
use remit_dev::workload_api::WorkloadApi;
use remit_server::shutdown::stop_signal;
use remit_types::names::WorkloadId;
use tokio::net::UnixSocket;

use super::global_args::GlobalArgs;
use crate::terminal;

const BACKLOG: u32 = 128;

#[derive(Debug, Args)]
pub(super) struct WorkloadApiArgs {
    /// Whose identity to give, such as system/payments
    workload: WorkloadId,
    /// The Unix socket to create
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
}

impl WorkloadApiArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let state = StateFolder::open(&globals.state_folder())?;
        let stop = stop_signal()?;
        let problem = || format!("cannot create {}. If it is left from before, delete it", self.socket.display());
        let socket = UnixSocket::new_stream()?;
        socket.bind(&self.socket).with_context(problem)?;
        // Before it listens, so that no other user can connect in between, whatever the umask.
        fs::set_permissions(&self.socket, Permissions::from_mode(0o600))?;
        let listener = socket.listen(BACKLOG)?;
        terminal::print(format!("ready unix://{}", std::path::absolute(&self.socket)?.display()))?;
        let connections = socket::connections(listener);
        let served = tokio::select! {
            served = WorkloadApi::new(state.authority.clone(), self.workload).serve(connections) => served,
            () = stop => Ok(()),
        };
        served.and(Ok(fs::remove_file(&self.socket)?))
    }
}
