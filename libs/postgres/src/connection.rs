//! One connection that has logged in, and the task that moves its bytes.

use std::ops::{Deref, DerefMut};

use tokio_postgres::{Client, Config, NoTls};
use tokio_util::task::AbortOnDropHandle;

use crate::error::ConnectError;
use crate::stream::Stream;

/// A client of one session. Dropping it closes the socket at once, without waiting for any answer.
#[derive(Debug)]
pub struct PostgresConnection {
    client: Client,
    /// Left to itself, the task would wait for the answers that are due, which a silent server never sends.
    _task: AbortOnDropHandle<()>,
}

impl PostgresConnection {
    /// `stream` is already encrypted, if it is to be.
    pub(crate) async fn log_in(stream: Box<dyn Stream>, login: &Config) -> Result<Self, ConnectError> {
        let (client, transport) = login.connect_raw(stream, NoTls).await?;
        let task = tokio::spawn(async move {
            if let Err(error) = transport.await {
                tracing::debug!(?error, "a connection to PostgreSQL has ended");
            }
        });
        Ok(Self { client, _task: AbortOnDropHandle::new(task) })
    }
}

impl Deref for PostgresConnection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for PostgresConnection {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
