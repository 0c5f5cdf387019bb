//! Metrics, logs and traces, and what they must not hold.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use remit_evidence::service::Service;
use serde_json::{Value, json};
use tokio_stream::wrappers::TcpListenerStream;
use tonic::{Request, Response, Status};

use super::run_in_repository;
use crate::support::command::{ServerProcess, run};
use crate::support::deployment::Deployment;
use crate::support::paths::repository_root;
use crate::support::{BundleFiles, Database, wait_until};

/// An OpenTelemetry collector that keeps every span.
#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<ResourceSpans>>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.0.lock().unwrap().extend(request.into_inner().resource_spans);
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

/// One of each outcome, with words in it that nothing may repeat. Gives the committed action's id.
async fn make_traffic(deployment: &Deployment) -> String {
    let contract = deployment.open_task("queue").await;
    let action = deployment.refund(&contract, "pay_hushhush", "31.37").await.exits(0).field("action");
    deployment.refund(&contract, "pay_hushhush", "31.37").await.exits(0);
    deployment.refund(&contract, "pay_hushhush2", "231.37").await.exits(4);
    let propose = async |tool: &str, arguments: &str| {
        let words = ["propose", tool, "--contract", &contract, "--args", arguments, "--why", "hushhush"];
        run(deployment.command("agent/support", &words)).await
    };
    propose("read_ticket", r#"{"ticket_id": "T-1"}"#).await.exits(0);
    for tool in ["hushhush", "read_ticket", "read_ticket", "refund_payment", "refund_payment"] {
        propose(tool, r#"{"ticket_id": "hushhush"}"#).await.exits(3);
    }
    action
}

#[tokio::test(flavor = "multi_thread")]
async fn one_trace_spans_the_stages_and_nothing_tells_an_argument_or_a_secret() {
    let collector = Collector::default();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await;
    let address = format!("http://{}", listener.local_addr().unwrap());
    deployment.variables = vec![
        ("OTEL_EXPORTER_OTLP_ENDPOINT", address),
        ("REMIT_LOG_FORMAT", "json".into()),
        ("REMIT_LOG", "trace".into()),
    ];
    let server = tonic::transport::Server::builder();
    tokio::spawn(
        server.serve_with_incoming(TraceServiceServer::new(collector.clone()), TcpListenerStream::new(listener)),
    );
    let mut deployment = deployment.start().await;
    let action = make_traffic(&deployment).await;
    let mut told = String::new();

    let total = async |words: &[&str]| {
        deployment.servers[0].metric_sum(words).await + deployment.servers[1].metric_sum(words).await
    };
    assert_eq!(total(&["remit_actions_total", r#"tool="refund_payment""#, "committed"]).await, 1.0);
    assert_eq!(total(&["remit_actions_total", "denied"]).await, 5.0);
    assert_eq!(
        [total(&["remit_repeats_total"]).await, total(&["remit_alerts_total", "repeated_denials"]).await],
        [1.0; 2]
    );
    for server in deployment.servers.iter_mut().rev() {
        told += &server.metrics().await;
        server.terminate().await;
        server.wait_for_exit().await;
        for line in server.log().lines().filter(|line| !line.starts_with("ready ")) {
            assert!(serde_json::from_str::<Value>(line).unwrap()["level"].is_string());
            // The digits of a time or an id could be those of an amount.
            told += line.split_once(r#""level""#).unwrap().1;
        }
    }
    let batches = collector.0.lock().unwrap().clone();
    told += &format!("{batches:?}");
    let tokens = ["DESK_TOKEN", "DESK_READ_TOKEN"].map(|name| deployment.system.variable(name).unwrap());
    for secret in ["hushhush", "31.37", "c-1\\", "charged_twice", &tokens[0], &tokens[1]] {
        assert!(!told.contains(secret), "{secret} is in {told}");
    }

    let spans: Vec<&Span> =
        batches.iter().flat_map(|batch| &batch.scope_spans).flat_map(|batch| &batch.spans).collect();
    let trace = &spans.iter().find(|span| format!("{:?}", span.attributes).contains(&action)).unwrap().trace_id;
    let mut way = Vec::new();
    let mut parent = &Vec::new();
    // A policy stage that lacks the terms is called twice, and goes on from the second call.
    let next = |parent: &Vec<u8>| {
        let children = spans.iter().filter(|span| span.trace_id == *trace && span.parent_span_id == *parent);
        children.max_by_key(|span| span.start_time_unix_nano)
    };
    while let Some(span) = next(parent) {
        way.push(span.name.rsplit('/').next().unwrap());
        parent = &span.span_id;
    }
    assert_eq!(way, ["Propose", "Resolve", "Evaluate", "Review", "IssueCredential", "Execute", "desk"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_reports_on_its_files_as_soon_as_it_is_ready() {
    let deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await;
    deployment.migrate().await;
    let metrics = ServerProcess::start(deployment.serve(Service::Executor, Service::Executor)).await.metrics().await;
    assert!(metrics.contains("\nremit_reload_failing 0\n"), "{metrics}");
    assert!(metrics.contains("\nremit_file_checksum{"), "{metrics}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs promtool"]
async fn promtool_accepts_the_metrics_the_alerts_and_the_dashboard() {
    let files = BundleFiles::example("refund").add("limits", "{workloads: {helpdesk: {tasks_per_minute: 1}}}");
    let deployment = Deployment::prepare(Database::Sqlite, files).await.start().await;
    make_traffic(&deployment).await;
    let open =
        ["task", "open", "refund", "--workload", "agent/support", "--principal", "p", "--input", "ticket_id=T-1"];
    wait_until("a call is shed", async || run(deployment.command("helpdesk", &open)).await.code == 1).await;
    let mut scraped = String::new();
    let file = deployment.path().join("scraped").display().to_string();
    for server in &deployment.servers {
        fs::write(&file, server.metrics().await).unwrap();
        run_in_repository("sh", &["-c", r#"promtool check metrics <"$0""#, &file]).await.exits(0);
        scraped += &fs::read_to_string(&file).unwrap();
    }
    assert_eq!(deployment.server(Service::Approval).get_status("/ready").await.status(), 200);

    let [alerts, dashboard] = ["alerts.yaml", "dashboard.json"]
        .map(|name| fs::read_to_string(repository_root().join("deploy").join(name)).unwrap());
    let words =
        [&alerts, &dashboard].into_iter().flat_map(|text| text.split(|c: char| c != '_' && !c.is_alphanumeric()));
    for name in BTreeSet::from_iter(words.filter(|word| word.starts_with("remit_"))) {
        assert!(scraped.contains(&format!("\n{name}")), "nothing gives {name}");
    }
    let dashboard: Value =
        serde_json::from_str(&dashboard.replace("$__rate_interval", "5m").replace("$__range", "6h")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter().enumerate();
    let rules = Vec::from_iter(
        panels.map(|(index, panel)| json!({"record": format!("panel{index}"), "expr": panel["targets"][0]["expr"]})),
    );
    fs::write(&file, json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string()).unwrap();
    run_in_repository("promtool", &["check", "rules", "deploy/alerts.yaml", &file]).await.exits(0);
    run_in_repository("promtool", &["test", "rules", "integration-tests/fixtures/alerts/alerts_test.yaml"])
        .await
        .exits(0);
}
