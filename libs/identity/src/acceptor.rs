//! Takes every new connection at once, so that none waits behind those that are idle.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::unconstrained;
use tokio::time::{sleep, timeout};

use crate::slots::{ConnectionSlot, ConnectionSlots, SlotSignals};

/// After an error that nothing here can mend, and at most for an evicted connection to close.
const PAUSE: Duration = Duration::from_millis(100);
/// The usual limit, for a system that does not tell.
const USUAL_OPEN_FILES: u64 = 1_024;

/// Accepts TCP connections, and closes the one that has been idle longest when there are too many.
#[derive(Debug)]
pub struct TcpAcceptor {
    listener: TcpListener,
    slots: ConnectionSlots,
    /// Given up when the process has no other file left, since even refusing a caller takes one.
    spare_file: Option<OwnedFd>,
}

impl TcpAcceptor {
    /// Sizes its limits on connections by how many files this process may open.
    pub fn new(listener: TcpListener) -> Self {
        let open_files = rlimit::Resource::NOFILE.get().map_or(USUAL_OPEN_FILES, |(soft, _)| soft);
        Self {
            listener,
            slots: ConnectionSlots::for_open_files(open_files.try_into().unwrap_or(usize::MAX)),
            spare_file: None,
        }
    }

    /// The next connection, and its slot. The caller must close the socket as soon as the slot is evicted.
    pub async fn next(&mut self) -> (TcpStream, ConnectionSlot) {
        loop {
            if self.spare_file.is_none() {
                self.spare_file = self.listener.as_fd().try_clone_to_owned().ok();
            }
            let socket = match self.listener.accept().await {
                Ok((socket, _)) => socket,
                Err(_) => match self.accept_with_the_spare_file().await {
                    Some(socket) => socket,
                    None => continue,
                },
            };
            let (slot, evicted) = self.slots.admit();
            if let Some(evicted) = evicted {
                until_closed(evicted).await;
            }
            return (socket, slot);
        }
    }

    /// For a process that has no file left. The new connection takes the place of an idle one, or is closed at once if
    /// none is idle.
    async fn accept_with_the_spare_file(&mut self) -> Option<TcpStream> {
        self.spare_file = None;
        // With no file left, accepting fails even when nobody is calling.
        match unconstrained(self.listener.accept()).now_or_never()? {
            Ok((socket, _)) => {
                until_closed(self.slots.evict_longest_idle()?).await;
                Some(socket)
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                match self.slots.evict_longest_idle() {
                    Some(evicted) => until_closed(evicted).await,
                    None => sleep(PAUSE).await,
                }
                None
            }
        }
    }
}

/// Waits briefly for an evicted connection to close. Otherwise a flood would be accepted faster than its files come
/// free.
async fn until_closed(evicted: SlotSignals) {
    drop(timeout(PAUSE, evicted.closed.cancelled()).await);
}
