//! Ends a child's whole process group, since a launcher such as `npx` leaves the server itself behind.
//!
//! A small shell in the group waits on a pipe that only Remit holds. The kernel closes that pipe however Remit ends, so
//! this also works after a crash or `SIGKILL`. Being a member, the shell can never signal a group whose id was reused.

use std::io;
use std::process::Stdio;

use tokio::process::{Child, Command};

/// `kill` with the id 0 signals the shell's own group.
const SCRIPT: &str = "trap '' HUP INT TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// When this is dropped, every process in the group gets `SIGTERM`, and a second later `SIGKILL`.
#[derive(Debug)]
pub(super) struct GroupWatcher(Child);

impl GroupWatcher {
    /// `leader` was started in a group of its own, and has not been waited for, so that the group is still there.
    pub(super) fn of(leader: &Child) -> io::Result<Self> {
        let group = leader.id().and_then(|id| i32::try_from(id).ok()).ok_or(io::ErrorKind::NotFound)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().env("PATH", "/usr/bin:/bin").process_group(group);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Ends the group, and returns once it has been killed.
    pub(super) async fn end_group(mut self) {
        drop(self.0.stdin.take());
        drop(self.0.wait().await);
    }
}
