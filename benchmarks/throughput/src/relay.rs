//! Puts a server at a distance, and counts the round trips to it.
//!
//! Requests pass at once, and each chunk of a reply is held for the whole delay. Neither side can tell that from half
//! the delay each way, and it takes half as many timers. The work is done by threads, because a thread sleeps to within
//! about 0.1 ms, where tokio's timer rounds up to the next millisecond.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

const BUFFER_BYTES: usize = 64 * 1024;

/// Listens on loopback until it is dropped. It starts with no delay.
pub(crate) struct DelayRelay {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<DelayState>>,
    _accepting: AbortOnDropHandle<io::Result<()>>,
}

/// What has passed, on all connections.
#[derive(Default)]
pub(crate) struct Traffic {
    /// A flight is all that a client sends before it next hears from the server, however many statements that is.
    pub(crate) flights: u32,
    chunks: u32,
    total_delay: Duration,
}

#[derive(Default)]
struct DelayState {
    delay: Duration,
    traffic: Traffic,
}

struct RelayedConnection {
    client: TcpStream,
    server: TcpStream,
    /// Whether the client has been sent anything since it last wrote.
    is_answered: AtomicBool,
    state: Arc<Mutex<DelayState>>,
}

/// What one read from the server gave.
struct ReplyChunk {
    read_at: Instant,
    bytes: Vec<u8>,
}

impl DelayRelay {
    pub(crate) async fn start(server: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        let state = Arc::<Mutex<DelayState>>::default();
        let accepting = tokio::spawn(accept(listener, server, state.clone()));
        Ok(Self { address, state, _accepting: AbortOnDropHandle::new(accepting) })
    }

    /// Sets what is added to a round trip, on open connections too.
    pub(crate) fn set_delay(&self, delay: Duration) {
        lock(&self.state).delay = delay;
    }

    /// What has passed since this was last called.
    pub(crate) fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut lock(&self.state).traffic)
    }
}

impl Traffic {
    /// How long replies were really held. On a busy machine, a thread wakes late.
    pub(crate) fn mean_delay(&self) -> Duration {
        self.total_delay.checked_div(self.chunks).unwrap_or_default()
    }
}

async fn accept(listener: TcpListener, server: SocketAddr, state: Arc<Mutex<DelayState>>) -> io::Result<()> {
    loop {
        let client = listener.accept().await?.0.into_std()?;
        client.set_nonblocking(false)?;
        client.set_nodelay(true)?;
        let server = TcpStream::connect(server)?;
        server.set_nodelay(true)?;
        let connection = RelayedConnection { client, server, is_answered: AtomicBool::new(true), state: state.clone() };
        thread::spawn(move || connection.serve());
    }
}

impl RelayedConnection {
    /// Replies are read by one thread and delivered by another, so that one that waits holds up none behind it.
    fn serve(&self) {
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| self.read_replies(sender));
            scope.spawn(|| {
                drop(self.deliver_replies(receiver));
                drop(self.client.shutdown(Shutdown::Both));
            });
            drop(self.forward_requests());
            drop(self.server.shutdown(Shutdown::Both));
        });
    }

    fn forward_requests(&self) -> io::Result<()> {
        for_each_read(&self.client, |bytes| {
            if self.is_answered.swap(false, Ordering::SeqCst) {
                lock(&self.state).traffic.flights += 1;
            }
            (&self.server).write_all(bytes)
        })
    }

    fn read_replies(&self, chunks: Sender<ReplyChunk>) -> io::Result<()> {
        for_each_read(&self.server, |bytes| {
            chunks.send(ReplyChunk { read_at: Instant::now(), bytes: bytes.to_vec() }).map_err(io::Error::other)
        })
    }

    fn deliver_replies(&self, chunks: Receiver<ReplyChunk>) -> io::Result<()> {
        for ReplyChunk { read_at, bytes } in chunks {
            let delay = lock(&self.state).delay;
            thread::sleep(delay.saturating_sub(read_at.elapsed()));
            self.count_chunk(read_at.elapsed());
            self.is_answered.store(true, Ordering::SeqCst);
            (&self.client).write_all(&bytes)?;
        }
        Ok(())
    }

    fn count_chunk(&self, held_for: Duration) {
        let traffic = &mut lock(&self.state).traffic;
        traffic.chunks += 1;
        traffic.total_delay += held_for;
    }
}

fn for_each_read(mut stream: &TcpStream, mut handle: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(()),
            length => handle(buffer.split_at(length).0)?,
        }
    }
}

fn lock(state: &Mutex<DelayState>) -> MutexGuard<'_, DelayState> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    const DELAY: Duration = Duration::from_millis(500);

    async fn relay_to_an_echo() -> (DelayRelay, tokio::net::TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = DelayRelay::start(listener.local_addr().unwrap()).await.unwrap();
        tokio::spawn(async move {
            let (mut reader, mut writer) = listener.accept().await.unwrap().0.into_split();
            tokio::io::copy(&mut reader, &mut writer).await
        });
        relay.set_delay(DELAY);
        let client = tokio::net::TcpStream::connect(relay.address).await.unwrap();
        client.set_nodelay(true).unwrap();
        (relay, client)
    }

    #[tokio::test]
    async fn each_request_that_waits_for_its_reply_is_a_flight() {
        let (relay, mut client) = relay_to_an_echo().await;
        for request in 0..3 {
            let sent_at = Instant::now();
            client.write_u8(request).await.unwrap();
            assert_eq!(client.read_u8().await.unwrap(), request);
            assert!(sent_at.elapsed() >= DELAY);
        }
        let traffic = relay.take_traffic();
        assert_eq!(traffic.flights, 3);
        assert!(traffic.mean_delay() >= DELAY);
    }

    #[tokio::test]
    async fn pipelined_requests_share_one_flight_and_one_delay() {
        let (relay, mut client) = relay_to_an_echo().await;
        let began_at = Instant::now();
        for request in 0..8 {
            client.write_u8(request).await.unwrap();
            // So that each has a packet of its own.
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        for request in 0..8 {
            assert_eq!(client.read_u8().await.unwrap(), request);
        }
        assert!(began_at.elapsed() < 3 * DELAY);
        assert_eq!(relay.take_traffic().flights, 1);
    }
}
