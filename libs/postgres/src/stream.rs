//! A connection to a server, whatever carries it.

use tokio::io::{AsyncRead, AsyncWrite};

/// A Unix socket, a TCP socket, or TLS over one.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}
