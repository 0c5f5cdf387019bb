//! As much of the SPIFFE Workload API as Remit uses, for one identity. Whoever can reach it is that workload.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use futures_util::stream::{self, Stream};
use hyper_util::rt::TokioIo;
use remit_identity::svid::Identity;
use remit_types::names::WorkloadId;
use spiffe::{WorkloadApiClient, X509Source};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::transport::server::Connected;
use tonic::transport::{Endpoint, Server};
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::authority::{JwtSvidClaims, LocalAuthority, TRUST_DOMAIN};

/// A Workload API that issues SVIDs for one workload.
#[derive(Clone, Debug)]
pub struct WorkloadApi {
    /// When they change, a new certificate is sent at once.
    pub authorities: watch::Receiver<AuthoritySet>,
    /// The SPIFFE ID of whoever connects.
    pub id: WorkloadId,
    /// Of each certificate. A new one is sent when half of it has passed.
    pub lifetime: Duration,
}

/// The authorities that make up the trust bundle.
#[derive(Clone, Debug)]
pub struct AuthoritySet {
    /// The one that signs new SVIDs.
    pub signer: Arc<LocalAuthority>,
    /// Another that is trusted, while one takes over from the other.
    pub also_trusted: Option<Arc<LocalAuthority>>,
}

type IssuedSvid = Result<X509SvidResponse, Status>;

#[derive(Clone, prost::Message)]
struct X509SvidResponse {
    #[prost(message, repeated, tag = "1")]
    svids: Vec<X509Svid>,
}

#[derive(Clone, prost::Message)]
struct X509Svid {
    #[prost(string, tag = "1")]
    spiffe_id: String,
    #[prost(bytes, tag = "2")]
    certificate: Vec<u8>,
    #[prost(bytes, tag = "3")]
    key: Vec<u8>,
    #[prost(bytes, tag = "4")]
    bundle: Vec<u8>,
}

#[derive(prost::Message)]
struct JwtSvidRequest {
    #[prost(string, repeated, tag = "1")]
    audience: Vec<String>,
}

#[derive(prost::Message)]
struct JwtSvidResponse {
    #[prost(message, repeated, tag = "1")]
    svids: Vec<JwtSvid>,
}

#[derive(prost::Message)]
struct JwtSvid {
    #[prost(string, tag = "1")]
    spiffe_id: String,
    #[prost(string, tag = "2")]
    svid: String,
}

#[derive(prost::Message)]
struct ValidateRequest {
    #[prost(string, tag = "1")]
    audience: String,
    #[prost(string, tag = "2")]
    svid: String,
}

#[derive(prost::Message)]
struct ValidateResponse {
    #[prost(string, tag = "1")]
    spiffe_id: String,
    #[prost(message, optional, tag = "2")]
    claims: Option<prost_types::Struct>,
}

impl From<JwtSvidClaims> for ValidateResponse {
    fn from(JwtSvidClaims { sub, aud, exp }: JwtSvidClaims) -> Self {
        let audiences = Vec::from_iter(aud.into_iter().map(prost_types::Value::from));
        let fields = [("sub", sub.to_string().into()), ("aud", audiences.into()), ("exp", (exp as f64).into())];
        let fields = fields.map(|(name, value)| (name.to_owned(), value)).into();
        Self { spiffe_id: sub.to_string(), claims: Some(prost_types::Struct { fields }) }
    }
}

impl WorkloadApi {
    /// One with a single authority, whose SVIDs last an hour.
    pub fn new(signer: Arc<LocalAuthority>, id: WorkloadId) -> Self {
        let authorities = watch::channel(AuthoritySet { signer, also_trusted: None }).1;
        Self { authorities, id: id.in_trust_domain(TRUST_DOMAIN), lifetime: Duration::from_secs(3_600) }
    }

    /// Connects to it inside this process, so there is no socket for anybody else to find.
    pub async fn identity(self) -> Result<Identity> {
        let connect = service_fn(move |_| {
            let (client, server) = tokio::io::duplex(64 * 1024);
            tokio::spawn(self.clone().serve(stream::iter([Ok(server)])));
            async { Ok::<_, Infallible>(TokioIo::new(client)) }
        });
        let channel = Endpoint::from_static("http://in-process").connect_with_connector_lazy(connect);
        let label = spiffe::transport::Endpoint::parse("unix:///in-process")?;
        let client = move || WorkloadApiClient::new_with_channel(label.clone(), channel.clone());
        let api = client();
        let factory = Arc::new(move || Box::pin(ready(Ok(client()))) as _);
        Ok(Identity::from_source(X509Source::builder().client_factory(factory), api).await?)
    }

    /// Every caller gets the same certificate. A client fetches twice as it starts, and a second certificate would
    /// fail any handshake that is under way just then.
    pub async fn serve<C>(mut self, connections: impl Stream<Item = std::io::Result<C>>) -> Result<()>
    where
        C: AsyncRead + AsyncWrite + Connected + Unpin + Send + 'static,
    {
        let (renewed, svid) = watch::channel(self.issue());
        tokio::spawn(self.clone().keep_renewing(renewed));
        let service = service_fn(move |request| {
            let api = self.clone();
            let svid = svid.clone();
            async move { Ok::<_, Infallible>(api.answer(request, svid).await) }
        });
        Ok(Server::builder().serve_with_incoming(service, connections).await?)
    }

    async fn answer(self, request: http::Request<Body>, svid: watch::Receiver<IssuedSvid>) -> http::Response<Body> {
        let failed = |error: anyhow::Error| Status::invalid_argument(error.to_string());
        match request.uri().path() {
            "/SpiffeWorkloadAPI/FetchX509SVID" => {
                let fetch = service_fn(move |_: Request<()>| ready(Ok(Response::new(WatchStream::new(svid.clone())))));
                Grpc::new(ProstCodec::default()).server_streaming(fetch, request).await
            }
            "/SpiffeWorkloadAPI/FetchJWTSVID" => {
                let fetch = service_fn(move |request: Request<JwtSvidRequest>| {
                    let svid = self.authorities.borrow().signer.issue_token(
                        &self.id,
                        request.into_inner().audience,
                        self.lifetime,
                    );
                    let svids = svid.map(|svid| vec![JwtSvid { spiffe_id: self.id.to_string(), svid }]);
                    ready(svids.map(|svids| Response::new(JwtSvidResponse { svids })).map_err(failed))
                });
                Grpc::new(ProstCodec::default()).unary(fetch, request).await
            }
            "/SpiffeWorkloadAPI/ValidateJWTSVID" => {
                let validate = service_fn(move |request: Request<ValidateRequest>| {
                    let claims = self
                        .authorities
                        .borrow()
                        .signer
                        .verify_token(&request.get_ref().svid, &request.get_ref().audience);
                    ready(claims.map(|claims| Response::new(ValidateResponse::from(claims))).map_err(failed))
                });
                Grpc::new(ProstCodec::default()).unary(validate, request).await
            }
            _ => Status::unimplemented("this is not served here").into_http(),
        }
    }

    /// Until nobody is left to fetch.
    async fn keep_renewing(mut self, renewed: watch::Sender<IssuedSvid>) {
        loop {
            // By the wall clock, which a laptop's sleep does not stop.
            let due = SystemTime::now() + self.lifetime / 2;
            while let Ok(wait) = due.duration_since(SystemTime::now()) {
                tokio::select! {
                    () = tokio::time::sleep(wait.min(Duration::from_secs(5))) => {}
                    Ok(()) = self.authorities.changed() => break,
                    () = renewed.closed() => return,
                }
            }
            drop(renewed.send_replace(self.issue()));
        }
    }

    fn issue(&mut self) -> IssuedSvid {
        let AuthoritySet { signer, also_trusted } = self.authorities.borrow_and_update().clone();
        let svid = signer.issue(&self.id, self.lifetime).map_err(|error| Status::internal(error.to_string()))?;
        let trusted = also_trusted.iter().chain([&signer]);
        let certificate = svid.certificate.der().to_vec();
        let bundle = trusted.flat_map(|authority| authority.certificate().der().to_vec()).collect();
        Ok(X509SvidResponse {
            svids: vec![X509Svid {
                spiffe_id: self.id.to_string(),
                certificate,
                key: svid.key.serialize_der(),
                bundle,
            }],
        })
    }
}
