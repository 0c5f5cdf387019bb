//! A service that is running, and whose bundle and keys can be changed under it.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use axum::Router;
use remit_edge::listener::HttpListener;
use remit_service::context::{ServiceContext, StartError};
use remit_service::server::Generation;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::DropGuard;
use tonic::service::Routes;
use url::Url;

use crate::systems::Systems;
use crate::wiring::{Storage, grpc_routes, http_routes};

/// One service, with the generation of its bundle, keys and routes that new requests get.
#[derive(Debug)]
pub struct RunningService {
    latest: watch::Sender<Generation>,
    http: OnceLock<HttpEndpoint>,
}

#[derive(Debug)]
struct HttpEndpoint {
    /// The address by which callers know it, which is their tokens' audience.
    url: Url,
    routes: watch::Sender<Router>,
}

/// A generation that is ready to take over. Dropping it leaves the service as it was.
#[derive(Debug)]
pub struct PreparedReload {
    generation: Generation,
    http_routes: Option<Router>,
    /// Stops the new generation's background jobs if it is never committed.
    retirement: DropGuard,
}

impl RunningService {
    /// Serves nothing until [`Self::serve`] is polled.
    pub fn new(context: Arc<ServiceContext>, routes: Routes) -> Self {
        Self { latest: watch::Sender::new(Generation { context, routes: routes.prepare() }), http: OnceLock::new() }
    }

    /// The context of the latest generation.
    pub fn context(&self) -> Arc<ServiceContext> {
        self.latest.borrow().context.clone()
    }

    /// Serves gRPC until the service is shut down.
    pub fn serve(&self, listener: TcpListener) -> impl Future<Output = Result<(), StartError>> + use<> {
        remit_service::server::serve(self.latest.subscribe(), listener)
    }

    /// Serves HTTP too, until the service stops.
    pub fn serve_http(&self, url: Url, listener: HttpListener, storage: &Storage, systems: &Systems<'_>) -> Result<()> {
        let context = self.context();
        let (sender, latest) = watch::channel(http_routes(context.clone(), storage, systems, &url)?);
        self.http.get_or_init(|| HttpEndpoint { url, routes: sender });
        context.spawn(listener.serve(latest, context.shutdown.clone()));
        Ok(())
    }

    /// Does all of a reload that can fail, and changes nothing that is served. `context` comes from
    /// [`ServiceContext::successor`].
    pub fn prepare_reload(
        &self,
        context: Arc<ServiceContext>,
        storage: &Storage,
        systems: &Systems<'_>,
    ) -> Result<PreparedReload> {
        let retirement = context.retired.clone().drop_guard();
        let http_routes = match self.http.get() {
            Some(endpoint) => Some(http_routes(context.clone(), storage, systems, &endpoint.url)?),
            None => None,
        };
        let routes = grpc_routes(context.clone(), storage.clone(), systems)?.prepare();
        Ok(PreparedReload { generation: Generation { context, routes }, http_routes, retirement })
    }

    /// Gives new requests to the prepared generation, and retires the one before.
    pub fn commit_reload(&self, prepared: PreparedReload) {
        prepared.retirement.disarm();
        if let Some(endpoint) = self.http.get()
            && let Some(routes) = prepared.http_routes
        {
            drop(endpoint.routes.send_replace(routes));
        }
        let previous = self.latest.send_replace(prepared.generation);
        previous.context.retired.cancel();
    }
}
