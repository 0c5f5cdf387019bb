//! Limits under load: what is cut, what waits, what is refused, and who still gets in.

mod admission;
mod idle_connections;
mod memory;
mod mock_shop;
mod records;
mod replies;
mod workloads;

use remit_client::{Client, ClientError, OpenedTask};
use remit_types::digest::Digest;
use remit_types::outcome::Outcome;
use serde_json::Value;
use tonic::Code;

use self::mock_shop::MockShop;
use crate::support::test_env::{TestEnvBuilder, new_task};
use crate::support::{BundleFiles, Database, TestEnv};

const SETTINGS: &str = "format: 1
systems:
  shop: {http: '${SHOP_URL}', timeout: 2m}
  bank: {http: '${SHOP_URL}', timeout: 2m}
  tools: {mcp: '${SHOP_URL}/mcp', timeout: 2m}
  rpc: {http: '${RPC_URL}', protobuf: '${DESCRIPTORS}', timeout: 2m}
  books: {sql: '${BOOKS}', lookup_sql: '${BOOKS}', timeout: 2m}
lookups:
  order: {params: [id], system: shop, get: '/{id}'}
  filler: {params: [bytes], system: books, sql: \"SELECT hex(zeroblob($bytes / 2)) AS owner\"}
routes: [{router: helpdesk, profiles: [work, bound], workloads: [agent/support], tenants: [north, south]}]
people:
  compliance: {roles: [operator, auditor]}

";

const TOOLS: &str = "
list: &read
  {version: 1, owner: tests, description: Do, duty: read, risk: low, args: {name: id},
   call: {system: shop, get: '/{name}'}, returns: {rows: tools, fields: [name], max_rows: 3, trusted: true}}
list_all: {<<: *read, returns: {rows: tools, fields: [name], max_rows: 1000000, max_bytes: 4194304, trusted: true}}
list_by_mcp: {<<: *read, call: {system: tools, tool: do, arguments: {name: $name}}}
list_by_grpc: {<<: *read, call: {system: rpc, post: /remit.v1.ProposerIntakeService/ListTools, json: {contract: $name}}}
list_by_sql:
  <<: *read
  args: {count: integer}
  call: {system: books, sql: \"WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $count) SELECT 'n' AS name FROM n\"}
  returns: {rows: ., fields: [name], max_rows: 1000000, max_bytes: 4194304, trusted: true}
look: {<<: *read, call: {system: bank, get: /ok}, returns: {fields: [id], trusted: true}}
look_by_sql: {<<: *read, args: {bytes: integer}, call: {system: bank, get: /ok}, returns: {fields: [id], trusted: true}}
pay: &write
  {version: 1, owner: tests, description: Do, duty: commit, risk: low, effects: [pays], reversible: false, object: [],
   once_per: [serial], sends_to: [], args: {name: id, serial: integer, note: {type: text, optional: true}},
   call: {system: bank, post: '/{name}', json: {serial: $serial, note: $note}}, outcome: {field: state.word, committed: done, accepted: queued},
   reconcile: {system: bank, get: '/{result.state.ticket}'}, returns: {rows: tools, fields: [name], max_rows: 3, trusted: true}}
archive:
  {<<: *write, args: {serial: integer, notes: {type: list, of: id}, files: {type: list, of: id}},
   object: [{note: notes}, {file: files}], call: {system: bank, post: /ok, json: {serial: $serial, notes: $notes, files: $files}}}";

const WORK: &str = "
profile: work
lifetime_s: 3600
tools:
  list: &any {args: {name: &free {any: true}}, budget: &many {calls: 5000}}
  list_all: *any
  list_by_mcp: *any
  list_by_grpc: *any
  list_by_sql: {args: {count: *free}, budget: *many}
  look: {args: {name: {where: 'order(name).owner == principal'}}, budget: *many}
  look_by_sql: {args: {bytes: {where: 'filler(bytes).owner != principal'}}, budget: *many}
  pay: {args: {name: *free, serial: *free, note: *free}, budget: *many}
  archive: {args: {serial: *free, notes: *free, files: *free}, budget: *many}";

const BOUND: &str = "
profile: bound
lifetime_s: 3600
bindings: {owner: order(id).owner}
inputs: {id: id}
tools: {list: {args: {name: {equals: owner}}, budget: {calls: 1}}}";

fn files() -> BundleFiles {
    let schema = format!("'{}'", Digest::of("mcp-schema", ["{}"]));
    BundleFiles::new([
        ("remit.yaml", SETTINGS),
        ("tools/all.yaml", TOOLS),
        ("profiles/work.yaml", WORK),
        ("profiles/bound.yaml", BOUND),
    ])
    .add("tools.list_by_mcp.call.schema", &schema)
}

async fn start(files: &BundleFiles) -> (TestEnv, MockShop) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let shop = MockShop::start().await;
    builder.variables = shop.variables(builder.folder.path()).await;
    (builder.start(files).await, shop)
}

async fn open(router: &Client, tenant: &str) -> OpenedTask {
    let wanted = new_task("work", "agent/support", &[]);
    router.open_task(wanted, &"queue".parse().unwrap(), &tenant.parse().unwrap()).await.unwrap()
}

/// `None` if the call was shed.
async fn try_propose(agent: &Client, task: &OpenedTask, tool: &str, arguments: Value) -> Option<Outcome> {
    match agent.propose(&task.contract, tool, &arguments.to_string(), "").await {
        Err(ClientError::Refused { code: Code::ResourceExhausted, .. }) => None,
        answer => Some(answer.unwrap()),
    }
}
