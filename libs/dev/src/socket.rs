//! Connections to a Workload API's Unix socket.
//!
//! gRPC's C core, and so its Python client, gives the socket's percent-encoded path as `:authority`, and the `h2` crate
//! refuses a `%` there. So each is swapped for another byte on the way in, which leaves HPACK's table as it was.

use std::io;

use futures_util::{Stream, TryStreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::{UnixListener, UnixStream};
use tokio_util::codec::LengthDelimitedCodec;

const PREFACE_BYTES: usize = 24;
const FRAME_HEAD_BYTES: usize = 9;
const HEADERS: u8 = 1;

/// The listener's connections, for `WorkloadApi::serve`.
pub fn connections(listener: UnixListener) -> impl Stream<Item = io::Result<DuplexStream>> {
    stream::poll_fn(move |cx| listener.poll_accept(cx).map(Some)).map_ok(|(socket, _)| {
        let (near, far) = tokio::io::duplex(64 * 1024);
        tokio::spawn(relay(socket, near));
        far
    })
}

async fn relay(mut socket: UnixStream, server: DuplexStream) -> io::Result<()> {
    let (mut from_client, mut to_client) = socket.split();
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let inward = async {
        let mut preface = [0; PREFACE_BYTES];
        from_client.read_exact(&mut preface).await?;
        to_server.write_all(&preface).await?;
        let mut framing = LengthDelimitedCodec::builder();
        let mut frames = framing.length_field_length(3).length_adjustment(9).num_skip(0).new_read(from_client);
        while let Some(mut frame) = frames.try_next().await? {
            if let Some(([_, _, _, HEADERS, ..], block)) = frame.split_at_mut_checked(FRAME_HEAD_BYTES) {
                drop_escapes(block);
            }
            to_server.write_all(&frame).await?;
        }
        Ok(())
    };
    tokio::select! { ended = inward => ended, ended = tokio::io::copy(&mut from_server, &mut to_client) => ended.map(drop) }
}

/// Other clients' blocks are Huffman-coded, and have no escaped slash.
fn drop_escapes(block: &mut [u8]) {
    if block.windows(3).any(|bytes| bytes == b"%2F") {
        for start in 0..block.len() {
            if let Some([percent @ b'%', b'0'..=b'9' | b'A'..=b'F', b'0'..=b'9' | b'A'..=b'F', ..]) =
                block.get_mut(start..)
            {
                *percent = b'_';
            }
        }
    }
}
