//! A TCP relay on loopback that can cut its connections, silence them, delay or lose a reply, and be pointed elsewhere.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until};

/// A handle to a TCP relay that injects network faults.
#[derive(Clone)]
pub(crate) struct FaultRelay {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<FaultSettings>>,
    cut: Arc<Notify>,
    /// Each change silences the connections that are open, for that long.
    silence: watch::Sender<Duration>,
}

/// Where the relay leads, and what it does to the traffic.
#[derive(Default)]
struct FaultSettings {
    target: Option<SocketAddr>,
    loses_reply_to: Option<&'static str>,
    delay: Duration,
    round_trips: usize,
}

impl FaultRelay {
    pub(crate) async fn to(target: SocketAddr) -> Self {
        let relay = Self::to_nowhere().await;
        relay.point_at(target);
        relay
    }

    /// A relay that closes each connection until it is pointed at a target.
    pub(crate) async fn to_nowhere() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let relay = Self { address, state: Arc::default(), cut: Arc::default(), silence: watch::Sender::default() };
        let serving = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let relay = serving.clone();
                tokio::spawn(async move {
                    tokio::select! {
                        () = relay.cut.notified() => {}
                        _ = relay.serve(client) => {}
                    }
                });
            }
        });
        relay
    }

    /// Sends new connections to `target`. Those that are open stay with their server.
    pub(crate) fn point_at(&self, target: SocketAddr) {
        self.state().target = Some(target);
    }

    /// Closes each new connection, so that nothing is sent to a port that another process may have taken.
    pub(crate) fn point_nowhere(&self) {
        self.state().target = None;
    }

    /// Breaks every open connection.
    pub(crate) fn cut(&self) {
        self.cut.notify_waiters();
    }

    /// The connections that are open carry nothing more, not even a close, and are cut after `period`. New ones work.
    pub(crate) fn silence_for(&self, period: Duration) {
        self.silence.send_replace(period);
    }

    /// Adds this to every round trip. Requests arrive at once, and replies late.
    pub(crate) fn set_delay(&self, delay: Duration) {
        self.state().delay = delay;
    }

    /// How often a server has begun to answer its client.
    pub(crate) fn round_trips(&self) -> usize {
        self.state().round_trips
    }

    /// The next request that holds `text` arrives, and its connection breaks as the reply begins.
    pub(crate) fn lose_reply_to(&self, text: &'static str) {
        self.state().loses_reply_to = Some(text);
    }

    /// Cancels `lose_reply_to`, and returns whether its request had not yet come.
    pub(crate) fn cancel_lost_reply(&self) -> bool {
        self.state().loses_reply_to.take().is_some()
    }

    /// Whether the request that `lose_reply_to` waits for has come.
    pub(crate) fn has_lost_reply(&self) -> bool {
        self.state().loses_reply_to.is_none()
    }

    async fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let mut silence = self.silence.subscribe();
        let Some(target) = self.state().target else { return Ok(()) };
        let mut server = TcpStream::connect(target).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        tokio::select! {
            ended = self.carry(&mut client, &mut server) => return ended,
            _ = silence.changed() => {}
        }
        let period = *silence.borrow();
        sleep(period).await;
        Ok(())
    }

    async fn carry(&self, client: &mut TcpStream, server: &mut TcpStream) -> io::Result<()> {
        let mut request = vec![0; 16_384];
        let mut reply = vec![0; 16_384];
        let mut delayed = VecDeque::<(Instant, Vec<u8>)>::new();
        let mut is_doomed = false;
        let mut awaits_reply = false;
        let mut server_has_closed = false;
        while !server_has_closed || !delayed.is_empty() {
            let next_due = delayed.front().map(|(due, _)| *due);
            tokio::select! {
                length = client.read(&mut request), if !server_has_closed => {
                    let bytes = &request[..length?];
                    if bytes.is_empty() {
                        break;
                    }
                    let is_in = |text: &mut &str| String::from_utf8_lossy(bytes).contains(*text);
                    is_doomed |= self.state().loses_reply_to.take_if(is_in).is_some();
                    awaits_reply = true;
                    server.write_all(bytes).await?;
                }
                length = server.read(&mut reply), if !server_has_closed => {
                    let bytes = &reply[..length?];
                    if is_doomed {
                        break;
                    }
                    server_has_closed = bytes.is_empty();
                    self.state().round_trips += usize::from(std::mem::take(&mut awaits_reply));
                    let delay = self.state().delay;
                    if delay.is_zero() && delayed.is_empty() {
                        client.write_all(bytes).await?;
                    } else {
                        delayed.push_back((Instant::now() + delay, bytes.to_vec()));
                    }
                }
                () = async { sleep_until(next_due.unwrap()).await }, if next_due.is_some() => {
                    let (_, bytes) = delayed.pop_front().unwrap();
                    client.write_all(&bytes).await?;
                }
            }
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, FaultSettings> {
        self.state.lock().unwrap()
    }
}
