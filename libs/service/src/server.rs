//! Runs one service until it is told to stop.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use metrics::{counter, histogram};
use remit_identity::access::CALLER_TABLE;
use remit_types::limits;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tonic::body::Body;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::{Code, Status};
use tonic_health::ServingStatus;
use tower::ServiceExt;

use crate::context::{ServiceContext, StartError};
use crate::jobs::JobReport;
use crate::message_size::SizedBody;
use crate::result_memory::{GuardedBody, ResultPermit};
use crate::trace::Trace;

const HEALTH_INTERVAL: Duration = Duration::from_secs(1);

/// A service, as one bundle and one keyring make it. A call stays with the generation in which it began.
#[derive(Clone, Debug)]
pub struct Generation {
    /// The settings that its calls are admitted and decided with.
    pub context: Arc<ServiceContext>,
    /// Its gRPC handlers.
    pub routes: Routes,
}

/// Returns once the calls in flight, and the work that they detached, have finished.
pub async fn serve(latest: watch::Receiver<Generation>, listener: TcpListener) -> Result<(), StartError> {
    let first = latest.borrow().context.clone();
    let identity = first.identity.clone();
    let shutdown = first.shutdown.clone();
    let work = first.replica.work.clone();
    let common = common_routes(&first)?;
    drop(first);

    let service = tower::service_fn(move |request: http::Request<Body>| {
        let Generation { context, routes } = latest.borrow().clone();
        let routes = if request.uri().path().starts_with("/grpc.") { common.clone() } else { routes };
        context.replica.work.clone().track_future(handle_request(context, routes, request))
    });

    let server = Server::builder()
        .timeout(limits::CALL_DEADLINE.duration())
        // Makes clients come back with a fresh certificate, and find new replicas.
        .max_connection_age(limits::CONNECTION_AGE.duration())
        .serve_with_incoming_shutdown(
            service,
            remit_identity::listener::accept(&identity, listener, "h2")?,
            shutdown.cancelled(),
        );

    let finished = async || {
        work.close();
        work.wait().await;
    };
    // A caller that keeps a stream open must not keep the service from stopping.
    let grace_elapsed = async {
        shutdown.cancelled().await;
        finished().await;
        tokio::time::sleep(limits::SHUTDOWN_GRACE.duration()).await;
    };
    let served = tokio::select! { served = server => served, () = grace_elapsed => Ok(()) };
    shutdown.cancel();
    finished().await;
    Ok(served?)
}

async fn handle_request(
    context: Arc<ServiceContext>,
    routes: Routes,
    request: http::Request<Body>,
) -> Result<http::Response<Body>, Infallible> {
    let (mut head, body) = request.into_parts();
    // A caller's own words never become a label.
    let method =
        CALLER_TABLE.iter().map(|(method, _)| *method).find(|method| *method == head.uri.path()).unwrap_or("other");
    let began_at = Instant::now();
    let trace = Trace::from_headers(&head.headers);
    let work = async move {
        let mut response = match context.admit(&head).await {
            Ok(admitted) => {
                head.extensions.insert(admitted.clone());
                let body = SizedBody::wrap(body, admitted.clone());
                admitted.scope(routes.oneshot(http::Request::from_parts(head, body))).await?
            }
            Err(status) => refuse(status),
        };
        let code =
            response.headers().get(Status::GRPC_STATUS).map_or(Code::Ok, |header| Code::from_bytes(header.as_bytes()));
        if code != Code::Ok {
            Trace::set_error(code);
        }
        record_call_metrics(method, code, began_at);
        Ok(match response.extensions_mut().remove::<ResultPermit>() {
            Some(memory) => response.map(|body| Body::new(GuardedBody::new(body, memory))),
            None => response,
        })
    };
    trace.server_span(method, work).await
}

/// Counts a finished call and its duration. `method` must come from a fixed list, since it becomes a label.
pub fn record_call_metrics(method: &'static str, code: Code, began_at: Instant) {
    counter!("remit_calls_total", "method" => method, "code" => format!("{code:?}")).increment(1);
    histogram!("remit_call_seconds", "method" => method).record(began_at.elapsed());
}

fn refuse(status: Status) -> http::Response<Body> {
    // A line for each call that is shed would add to the load, and an unfit replica has said why already.
    if !matches!(status.code(), Code::ResourceExhausted | Code::Unavailable) {
        tracing::info!(reason = status.message(), "refused a caller");
    }
    status.into_http()
}

/// Health and reflection.
fn common_routes(context: &ServiceContext) -> Result<Routes, StartError> {
    let reflection = || {
        let builder = tonic_reflection::server::Builder::configure();
        builder
            .register_encoded_file_descriptor_set(remit_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let (reporter, health) = tonic_health::server::health_reporter();
    let identity = context.identity.clone();
    let jobs = context.jobs().clone();
    tokio::spawn(context.shutdown.clone().run_until_cancelled_owned(async move {
        loop {
            let is_ready = identity.is_current() && !jobs.reports().iter().any(JobReport::makes_unready);
            let status = if is_ready { ServingStatus::Serving } else { ServingStatus::NotServing };
            reporter.set_service_status("", status).await;
            tokio::time::sleep(HEALTH_INTERVAL).await;
        }
    }));
    Ok(Routes::new(health).add_service(reflection().build_v1()?).add_service(reflection().build_v1alpha()?))
}
