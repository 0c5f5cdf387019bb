//! The services, with one tool in front of a system that answers with whatever bytes a test has set.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::response::IntoResponse;
use remit_client::OpenedTask;
use remit_types::outcome::{self, Outcome};
use serde_json::Value;

use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, TestEnv, assert_state, serve_http};

pub(super) const READ: &str = "duty: read, sends_to: []";
pub(super) const WRITE: &str = "duty: commit, sends_to: [], effects: [], reversible: false, object: [], once_per: task";

pub(super) struct OneTool {
    pub(super) env: TestEnv,
    pub(super) task: OpenedTask,
    system: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    /// By target, or else by path alone.
    replies: HashMap<String, (StatusCode, HeaderMap, Vec<u8>)>,
    requests: Vec<SeenRequest>,
}

#[derive(Clone)]
pub(super) struct SeenRequest {
    pub(super) target: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl OneTool {
    /// Each part is the inside of a YAML map. The tool is called `it`, and its system `api`.
    pub(super) async fn start(tool: &str, grant: &str, lookups: &str) -> Self {
        let system = Arc::<Mutex<Script>>::default();
        let address = serve_http(axum::Router::new().fallback(answer).with_state(system.clone())).await;
        let settings = format!(
            "{{format: 1, systems: {{api: {{http: 'http://{address}'}}}}, lookups: {{{lookups}}},
              people: {{compliance: {{roles: [operator, auditor]}}}},
              routes: [{{router: router, profiles: [job], workloads: [agent]}}]}}"
        );
        let files = BundleFiles::new([
            ("remit.yaml", &settings),
            ("tools/it.yaml", &format!("{{it: {{version: 1, owner: a, description: a, risk: low, {tool}}}}}")),
            ("profiles/job.yaml", &format!("{{profile: job, lifetime_s: 3600, tools: {{it: {{{grant}}}}}}}")),
        ]);
        let env = TestEnvBuilder::new(Database::Sqlite).await.start(&files).await;
        let task = env.try_open_task("job", "agent", "somebody", &[]).await.unwrap();
        Self { env, task, system }
    }

    pub(super) fn reply(&self, target: &str, status: u16, headers: &[(&'static str, &str)], body: impl AsRef<[u8]>) {
        let headers =
            headers.iter().map(|(name, value)| (HeaderName::from_static(name), value.as_bytes().try_into().unwrap()));
        let reply = (StatusCode::from_u16(status).unwrap(), headers.collect(), body.as_ref().to_vec());
        self.system.lock().unwrap().replies.insert(target.to_owned(), reply);
    }

    pub(super) fn requests(&self) -> Vec<SeenRequest> {
        self.system.lock().unwrap().requests.clone()
    }

    pub(super) async fn call(&self, arguments: Value) -> Outcome {
        self.env.propose(&self.task, "it", arguments).await
    }

    /// Of a call that must commit.
    pub(super) async fn result(&self, arguments: Value) -> Value {
        let outcome = self.call(arguments).await;
        assert_state(&outcome, outcome::State::Committed);
        serde_json::to_value(outcome.result).unwrap()
    }
}

async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let mut script = script.lock().unwrap();
    script.requests.push(SeenRequest { target: uri.to_string(), headers, body });
    let reply = script.replies.get(&uri.to_string()).or(script.replies.get(uri.path()));
    reply.cloned().unwrap_or((StatusCode::NOT_FOUND, HeaderMap::new(), Vec::new()))
}
