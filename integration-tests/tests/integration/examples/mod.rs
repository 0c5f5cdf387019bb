//! Each example through the real services, judged by what its system was made to do.

mod coding_agent;
mod databases;
mod duties;
mod kubernetes_agent;
mod messages;
mod stripe;
mod treasury;

use remit_client::{Client, OpenedTask};
use remit_types::outcome::Outcome;
use serde_json::Value;

use crate::support::TestEnv;

/// A task, and the workload that may use it.
struct TaskAgent {
    client: Client,
    task: OpenedTask,
}

impl TaskAgent {
    async fn open(env: &TestEnv, profile: &str, workload: &str, principal: &str, inputs: &[(&str, &str)]) -> Self {
        Self {
            task: env.try_open_task(profile, workload, principal, inputs).await.unwrap(),
            client: env.client(workload).await,
        }
    }

    async fn propose(&self, tool: &str, arguments: Value) -> Outcome {
        self.client.propose(&self.task.contract, tool, &arguments.to_string(), "").await.unwrap()
    }

    async fn final_outcome(&self, outcome: &Outcome) -> Outcome {
        crate::support::test_env::final_outcome(&self.client, &self.task, outcome).await
    }
}

/// Each effect as its target and body.
fn effects(env: &TestEnv) -> Vec<String> {
    env.system.effects().iter().map(|effect| format!("{} {}", effect.target, effect.body)).collect()
}
