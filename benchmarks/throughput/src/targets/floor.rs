//! Remit's bare shape: six hops over mutual TLS, five blocks appended, one verification of them all,
//! two one-row commits, the call and a signature. Nothing is looked up, parsed or decided.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context, Error, Result};
use biscuit_auth::macros::{biscuit, block};
use biscuit_auth::{Algorithm, Biscuit, KeyPair, PrivateKey, UnverifiedBiscuit};
use clap::Args;
use futures_util::future::LocalBoxFuture;
use remit_dev::authority::TRUST_DOMAIN;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_identity::channel::Channel;
use remit_identity::svid::Identity;
use serde_json::json;
use sqlx::{Connection, PgConnection};
use tokio::sync::Mutex;
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;

use super::{CallResult, Target};
use crate::backend::FakeBackend;
use crate::machine::Machine;
use crate::process::ChildProcess;

const CHARGE_BYTES: usize = 35;

/// One of the floor's six processes.
#[derive(Args)]
pub(crate) struct FloorStageArgs {
    service: Service,
    database: String,
    next: Option<ServiceAddress>,
    #[arg(long, env = "SPIFFE_ENDPOINT_SOCKET")]
    workload_api: String,
    #[arg(long, env = "BACKEND_URL")]
    backend: String,
}

struct FloorStage {
    key: KeyPair,
    next: Option<Channel>,
    database: String,
    /// Not sqlx's pool, which spends a round trip on each that comes back.
    idle: Mutex<Vec<PgConnection>>,
    client: reqwest::Client,
    backend: String,
}

pub(crate) struct Floor {
    backend: FakeBackend,
    first: Channel,
    contract: Vec<u8>,
    processes: Vec<ChildProcess>,
}

fn key() -> Result<KeyPair> {
    Ok(KeyPair::from(&PrivateKey::from_bytes(&[1; 32], Algorithm::Ed25519)?))
}

fn channel(address: ServiceAddress, identity: &Identity) -> Result<Channel> {
    Channel::to(address.service, &[address], identity, TRUST_DOMAIN)?.context("no address")
}

/// A message is the charge's id, and then the token.
async fn send(channel: &Channel, charge: &[u8], token: &[u8]) -> Result<()> {
    let request = Request::new([charge, token].concat());
    let path = http::uri::PathAndQuery::from_static("/floor/Pass");
    tonic::client::Grpc::new(channel.clone()).unary::<_, (), _>(request, path, ProstCodec::default()).await?;
    Ok(())
}

impl FloorStageArgs {
    pub(crate) async fn serve(self) -> Result<()> {
        let identity = Identity::from_workload_api(&self.workload_api).await?;
        let running = Arc::new(FloorStage {
            key: key()?,
            next: self.next.map(|address| channel(address, &identity)).transpose()?,
            database: self.database,
            idle: Mutex::default(),
            client: remit_identity::openid::http::provider_client(&self.backend).map_err(Error::msg)?,
            backend: self.backend,
        });
        let pass = tower::service_fn(move |request: Request<Vec<u8>>| {
            let running = running.clone();
            async move {
                running
                    .pass(request.get_ref())
                    .await
                    .map(Response::new)
                    .map_err(|error| Status::internal(error.to_string()))
            }
        });
        let answer = tower::service_fn(move |request: http::Request<tonic::body::Body>| {
            let pass = pass.clone();
            async move { Ok::<_, Infallible>(tonic::server::Grpc::new(ProstCodec::default()).unary(pass, request).await) }
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("ready {}", ServiceAddress::new(self.service, listener.local_addr()?));
        let connections = remit_identity::listener::accept(&identity, listener, "h2")?;
        Ok(tonic::transport::Server::builder().serve_with_incoming(answer, connections).await?)
    }
}

impl FloorStage {
    async fn pass(&self, message: &[u8]) -> Result<()> {
        let (charge, token) = message.split_at_checked(CHARGE_BYTES).context("too short")?;
        let id = str::from_utf8(charge)?;
        if let Some(next) = &self.next {
            let token = UnverifiedBiscuit::from(token)?;
            let block =
                token.third_party_request()?.create_block(&self.key.private(), block!("check if action({id});"))?;
            return send(next, charge, &token.append_third_party(&block.serialize()?)?.to_vec()?).await;
        }
        Biscuit::from(token, self.key.public())?;
        let idle = self.idle.lock().await.pop();
        let mut ledger = if let Some(idle) = idle { idle } else { PgConnection::connect(&self.database).await? };
        sqlx::query("INSERT INTO action VALUES ($1, NULL)").bind(id).execute(&mut ledger).await?;
        let call = self.client.post(format!("{}/refund", self.backend)).header("content-type", "application/json");
        let result = call.body(json!({"charge_id": id}).to_string()).send().await?.error_for_status()?.bytes().await?;
        let signature = self.key.sign(&result)?.to_bytes().to_vec();
        sqlx::query("UPDATE action SET receipt = $2 WHERE id = $1")
            .bind(id)
            .bind(signature)
            .execute(&mut ledger)
            .await?;
        self.idle.lock().await.push(ledger);
        Ok(())
    }
}

impl Floor {
    pub(crate) async fn start(machine: &Machine) -> Result<Self> {
        let database = machine.postgres.new_database().await?;
        database.execute("CREATE TABLE action (id text PRIMARY KEY, receipt bytea)").await?;
        let mut processes = Vec::new();
        let mut next = None;
        for service in Service::ALL.into_iter().skip(1).rev() {
            let mut command = machine.command(std::env::current_exe()?, &format!("remit/{service}"))?;
            command
                .args(["floor-stage", service.into(), &database.url])
                .args(next.as_ref().map(ServiceAddress::to_string));
            let mut process = ChildProcess::start(service, &mut command)?;
            next = Some(process.address().await?);
            processes.push(process);
        }
        let identity = machine.workload_api("agent/support")?.identity().await?;
        let first = channel(next.context("no stage")?, &identity)?;
        let contract = biscuit!("contract(1);").build(&key()?)?.to_vec()?;
        Ok(Self { backend: machine.backend.clone(), first, contract, processes })
    }
}

impl Target for Floor {
    fn call<'a>(&'a self, _: usize, charge: &'a str) -> LocalBoxFuture<'a, Result<CallResult>> {
        Box::pin(async move {
            let charge = format!("{charge:_<CHARGE_BYTES$.CHARGE_BYTES$}");
            send(&self.first, charge.as_bytes(), &self.contract).await?;
            self.backend.confirm(&charge)?;
            Ok(CallResult::Served)
        })
    }

    fn processes(&self) -> &[ChildProcess] {
        &self.processes
    }
}
