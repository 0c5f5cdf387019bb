//! Every size, count and time that Remit bounds. `docs/limits.md` lists them for users.

use crate::time::Period;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

// Proposals.
/// The JSON text of one proposal's arguments.
pub const ARGUMENTS_BYTES: usize = 256 * KIB;
/// What those arguments may take once parsed. See [`Json::parsed_bytes`](crate::json::Json::parsed_bytes).
pub const PARSED_ARGUMENTS_BYTES: usize = 8 * MIB;
/// The explanation that an agent gives with a proposal.
pub const WHY_BYTES: usize = 4 * KIB;
/// The name of a tool, profile, system, lookup, budget or role.
pub const NAME_BYTES: usize = 128;
/// The longest name of a tool or an argument that OpenAI's and Anthropic's APIs take.
pub const MODEL_NAME_CHARS: usize = 64;
/// An id, a host name or a SPIFFE ID. A path may be twice as long.
pub const ID_BYTES: usize = 2 * KIB;
/// A principal, a tenant or a person's name.
pub const PRINCIPAL_BYTES: usize = 512;
/// The items in one list argument.
pub const LIST_ITEMS: usize = 1_000;
/// The objects that one action changes. It has room for a whole list, and for half as many again.
pub const OBJECTS_PER_ACTION: usize = 1_500;
/// How deeply JSON from outside may nest.
pub const JSON_DEPTH: usize = 64;
/// The largest amount, and the largest limit in a budget. Thousands of them still add up inside an `i64`.
pub const QUANTITY: i64 = 1_000_000_000_000_000;

// Messages.
/// A contract's token, with the blocks that stages add.
pub const TOKEN_BYTES: usize = 64 * KIB;
/// One request to the intake or the contract issuer.
pub const PUBLIC_MESSAGE_BYTES: usize = MIB;
/// One message between Remit's own services.
pub const INTERNAL_MESSAGE_BYTES: usize = 32 * MIB;
/// A denial's rule or message, or a vote's comment.
pub const REASON_BYTES: usize = 2 * KIB;
/// A policy decision or a set of obligations, as one stage sends it to another.
pub const POLICY_DECISION_BYTES: usize = 64 * KIB;
/// How much of a system's own error text an agent may be given.
pub const ERROR_TEXT_BYTES: usize = KIB;
/// One value in a denial's explanation. The rest is cut.
pub const EXPLAINED_VALUE_BYTES: usize = KIB;
/// The values in a denial's explanation.
pub const EXPLAINED_VALUES: usize = 64;
/// A whole explanation. It is more than its values take, however they are escaped.
pub const EXPLANATION_BYTES: usize = MIB;

// Setbacks.
/// How many setbacks a full allowance pays for.
pub const SETBACKS_AT_ONCE: i64 = 20;
/// How long an allowance at first takes to get one setback back.
pub const SETBACK_REFILL: Period = Period::seconds(10);
/// Each time that so many have been spent, refilling takes twice as long.
pub const SETBACKS_TO_DOUBLE: i64 = 100;
/// So much of a call's arguments costs one more.
pub const SETBACK_BYTES: usize = 16 * KIB;

// Systems.
/// One looked-up record, or a task's inputs and bindings together.
pub const RECORD_BYTES: usize = MIB;
/// All the records that one action needs.
pub const FACTS_BYTES: usize = 4 * MIB;
/// Of the fields that a decision read, to be kept beside its receipt.
pub const RECORDED_BYTES: usize = 64 * KIB;
/// The records that one action may need.
pub const RECORDS_PER_ACTION: usize = 64;
/// The most that `max_pages` may be, for a list that a lookup or a reconcile query follows.
pub const PAGES: u32 = 100;
/// How long after its first page a further page of such a list may still be asked for.
pub const PAGING_TIME: Period = Period::seconds(15);
/// One reply of a system, once it has been decompressed.
pub const REPLY_BYTES: usize = 16 * MIB;
/// The most that a tool may declare that it returns.
pub const RESULT_BYTES: i64 = 4 * 1024 * 1024;
/// What one result, one request's body, or the records of one action may take once parsed.
pub const PARSED_BYTES: usize = 24 * MIB;
/// The same for a message of an MCP server that is no tool's result, such as its list of tools.
pub const MCP_MESSAGE_PARSED_BYTES: usize = 64 * MIB;
/// For the replies that one replica holds at once, and as much again for its records.
pub const REPLY_POOL_BYTES: usize = 24 * MIB;
/// How many replies may wait for that pool before they have been read to their end. Each holds about 256 KiB beside it.
pub const WAITING_REPLIES: usize = 288;
/// A reply's status line and headers, over HTTP/1. It also bounds the connection's buffer.
pub const REPLY_HEAD_BYTES: usize = 64 * 1024;
/// The fewest characters that an idempotency key may be cut to. They hold 80 bits.
pub const SHORTEST_KEY_CHARS: u32 = 20;
/// The longest `timeout` that a system may have.
pub const SYSTEM_TIMEOUT: Period = Period::minutes(2);
/// The longest wait that a system can ask for with a 429.
pub const RETRY_AFTER: Period = Period::days(1);
/// How long an MCP server that the executor runs may take to start.
pub const CHILD_START: Period = Period::minutes(1);
/// How long such a server is given to exit once its input is closed.
pub const CHILD_STOP: Period = Period::seconds(2);
/// One request to an OAuth token endpoint.
pub const OAUTH_TIMEOUT: Period = Period::seconds(5);
/// The longest that a client's own OAuth token is reused. An exchanged token never is.
pub const OAUTH_TOKEN_REUSE: Period = Period::minutes(1);
/// More than the largest arguments and records take, however they are escaped.
pub const GUARDED_BODY_BYTES: usize = 32 * MIB;

// An external decision point.
/// The longest `timeout` that the decision point may have.
pub const DECISION_TIMEOUT: Period = Period::seconds(10);
/// The longest that a cached decision may stand in for the decision point.
pub const CACHED_DECISION_AGE: Period = Period::minutes(5);
/// The decisions that one replica caches.
pub const CACHED_DECISIONS: usize = 10_000;

// People.
/// What a vote signs beside the arguments: the other values that are sent, and the facts that are shown.
pub const SIGNED_FACTS_BYTES: usize = MIB;
/// One signed vote.
pub const VOTE_BYTES: usize = 32 * KIB;
/// The votes on one action.
pub const VOTES_PER_ACTION: usize = 256;
/// Those votes together, as one stage sends them to another.
pub const VOTES_BYTES: usize = 4 * MIB;
/// The earlier refusals that an approver is shown. Any more are only counted.
pub const REFUSALS_SHOWN: usize = 5;
/// It must fit in three cookies.
pub const ID_TOKEN_BYTES: usize = 7_000;
/// The longest that a login may last.
pub const LOGIN_LIFETIME: Period = Period::days(1);
/// The receipts that one search reads.
pub const RECEIPTS_SEARCHED: i64 = 20_000;
/// The receipts that one search returns.
pub const RECEIPTS_FOUND: usize = 2_000;
/// The words in one search of receipts.
pub const SEARCH_WORDS: usize = 8;
/// One attempt to deliver an event to a webhook.
pub const WEBHOOK_TIMEOUT: Period = Period::seconds(10);
/// How long the delivery of an event is retried.
pub const WEBHOOK_EVENT_AGE: Period = Period::days(3);

// Bundles.
/// One file of a bundle.
pub const BUNDLE_FILE_BYTES: usize = 8 * MIB;
/// A packed bundle, as a whole.
pub const PACKED_BUNDLE_BYTES: usize = 64 * MIB;
/// An OpenAPI description to import.
pub const OPENAPI_BYTES: usize = 64 * MIB;
/// The values in one bundle file, with its aliases expanded.
pub const YAML_NODES: usize = 1_000_000;
/// How deeply a bundle file may nest.
pub const YAML_DEPTH: usize = 32;
/// The text of one reference or condition.
pub const EXPRESSION_BYTES: usize = 2 * KIB;
/// What one `pattern` may take once compiled.
pub const PATTERN_BYTES: usize = MIB;
/// How deeply lookups may nest in one reference.
pub const LOOKUP_DEPTH: usize = 4;
/// The tools that one profile grants.
pub const TOOLS_PER_PROFILE: usize = 256;
/// The longest that a task may last.
pub const LIFETIME: Period = Period::days(90);
/// The longest that a task may last if it was opened by breaking glass.
pub const EMERGENCY_LIFETIME: Period = Period::minutes(60);
/// The longest window of a shared budget.
pub const WINDOW: Period = Period::days(3_660);
/// The ancestors that a task may have.
pub const DELEGATION_DEPTH: usize = 4;
/// The most votes that an approval may need.
pub const QUORUM: u32 = 16;
/// The most decimal places that a system may count a currency in.
pub const CURRENCY_DIGITS: u32 = 6;

/// If a tool may return more, and its result finds no room at the intake, its agent hears `executing` and waits.
pub const RESULT_ALWAYS_GIVEN_BYTES: i64 = 256 * 1024;

// Time.
/// How long the credential for one action is valid.
pub const CREDENTIAL_LIFETIME: Period = Period::seconds(30);
/// How long a person's signed proof for one call is valid.
pub const PERSON_PROOF_LIFETIME: Period = Period::seconds(60);
/// How long after reserving an action may still be sent.
pub const SEND_WITHIN: Period = Period::seconds(2);
/// How long after its credential a permit may last: for an OAuth token, for sending, and for clocks that differ.
pub const PERMIT_GRACE: Period = Period::seconds(12);
/// How far apart the clocks of two machines may be.
pub const CLOCK_SKEW: Period = Period::seconds(5);
/// How long an overdue action is left to the executor that sent it, which may be waiting to record its answer.
/// It outlasts that executor's silent connections.
pub const KEPT_ANSWER_GRACE: Period = Period::seconds(20);
/// How long after its system's timeout a write's reply may still be read, if it has waited for memory. It must be
/// recorded well within [`KEPT_ANSWER_GRACE`], or recovery could free a write that its system has acknowledged.
pub const LATE_REPLY: Period = Period::seconds(10);
/// The longest pause between two queries about an unsettled write.
pub const RECONCILE_INTERVAL: Period = Period::minutes(10);
/// How many buckets a shared budget's window is kept in.
pub const WINDOW_BUCKETS: i64 = 60;

// The ledger.
/// For one statement, with its wait for locks. A connection that is silent for a second longer is closed.
pub const LEDGER_STATEMENT: Period = Period::seconds(5);
/// The same, for lists, searches, exports and erasure.
pub const LEDGER_REPORT: Period = Period::minutes(1);
/// For one statement of a migration, which may rewrite a whole table.
pub const LEDGER_MIGRATION: Period = Period::days(1);
/// Less than a statement may wait, so that the locks of a replica that has gone silent are free in time.
pub const LEDGER_IDLE_TRANSACTION: Period = Period::seconds(4);
/// How long to wait for a free connection.
pub const LEDGER_CONNECTION_WAIT: Period = Period::seconds(10);
/// How long a transaction may wait for its turn.
pub const LEDGER_QUEUE_WAIT: Period = Period::seconds(30);
/// A page of an export or a list ends with the row that takes it past this.
pub const PAGE_BYTES: usize = 2 * MIB;

// Load.
/// The calls that one replica serves at once.
pub const CALLS_IN_FLIGHT: usize = 1_024;
/// What the calls in flight at one replica may take, beyond a little each.
pub const BYTES_IN_FLIGHT: usize = 64 * MIB;
/// Further calls that only people may make, so that an operator can reach a replica that agents have filled.
pub const CALLS_RESERVED_FOR_PEOPLE: usize = 64;
/// On one listener: those with an HTTP request in flight, or those that have shown a certificate for mutual TLS.
pub const CONNECTIONS_IN_USE: usize = 4_096;
/// On one listener: those in a handshake, or with no whole request.
pub const IDLE_CONNECTIONS: usize = 1_024;
/// It has room for a contract and a bearer token.
pub const HTTP_HEAD_BYTES: usize = 128 * KIB;
/// For a request's head, for its body, and between requests.
pub const HTTP_READ: Period = Period::seconds(75);
/// Many clients give up after a minute.
pub const LONGEST_WAIT: Period = Period::seconds(45);
/// One TLS handshake.
pub const HANDSHAKE_TIMEOUT: Period = Period::seconds(5);
/// After this a connection is closed, so that its client comes back with a fresh certificate and finds new replicas.
pub const CONNECTION_AGE: Period = Period::minutes(5);
/// Covers the slowest action: lookups at two stages, a wait for its object, and the call.
pub const CALL_DEADLINE: Period = Period::minutes(10);
/// How long work in flight is given to finish when a service is told to stop.
pub const SHUTDOWN_GRACE: Period = Period::seconds(20);
/// From being told to stop until the process ends, whatever is stuck. It is longer than any system's timeout.
pub const SHUTDOWN_DEADLINE: Period = Period::seconds(170);
/// How long past its interval and deadline a job may go without a success. It covers a failover of the ledger.
pub const JOB_FAILING_AFTER: Period = Period::seconds(15);
/// How long past its interval and deadline a job may go without any run ending.
pub const JOB_STUCK_AFTER: Period = Period::minutes(1);
/// The count of one task's denials at which an alert is raised.
pub const DENIALS_TO_ALERT: i64 = 5;
/// Of the text that one cache's entries were parsed from.
pub const CACHE_BYTES: usize = 4 * MIB;
/// How long a replica may still use a task that has been erased.
pub const CACHE_AGE: Period = Period::minutes(1);
/// An MCP server's list of tools up to this size is fetched for each call.
pub const SHORT_TOOL_LIST_BYTES: usize = 16 * KIB;
/// A longer list also serves the calls that come this soon after it was asked for.
pub const LONG_TOOL_LIST_AGE: Period = Period::seconds(1);
/// The actions that one executor works on in the background at once.
pub const BACKGROUND_JOBS: usize = 256;
/// Of those, for one tenant at one system.
pub const BACKGROUND_JOBS_IN_A_GROUP: usize = 16;
/// The rows in one page of a list.
pub const PAGE_ROWS: usize = 500;
/// The stop switches that may be on for one tenant, and as many again that name none.
pub const STOP_SWITCHES: usize = 256;
/// Chains that verifying follows one by one. Any more are checked in sum.
pub const OPEN_CHAINS: usize = 50_000;

/// What applies where a bundle sets nothing.
pub mod defaults {
    use crate::time::Period;

    /// A task's `denials` budget.
    pub const DENIALS: i64 = 20;
    /// A task's `failures` budget.
    pub const FAILURES: i64 = 20;
    /// A task's `pending` budget.
    pub const PENDING: i64 = 3;
    /// How often an action that failed may be tried again, where no budget sets `retries`.
    pub const RETRIES_PER_ACTION: i64 = 1;
    /// The rows that a tool returns.
    pub const MAX_ROWS: i64 = 100;
    /// The pages of a list that a lookup or a reconcile query follows.
    pub const MAX_PAGES: u32 = 10;
    /// The bytes that a tool returns.
    pub const RESULT_BYTES: i64 = 256 * 1024;
    /// A system's `timeout`.
    pub const SYSTEM_TIMEOUT: Period = Period::seconds(10);
    /// The wait after a 429 that does not say how long.
    pub const RETRY_AFTER: Period = Period::seconds(5);
    /// The decision point's `timeout`.
    pub const DECISION_TIMEOUT: Period = Period::seconds(2);
    /// An approval's `valid_for`.
    pub const VOTE_VALID_FOR: Period = Period::minutes(10);
    /// A delegation's `max_children`.
    pub const MAX_CHILDREN: i64 = 1;
    /// How long a login lasts.
    pub const LOGIN_LIFETIME: Period = Period::minutes(60);
    /// A webhook's `unknown_after`.
    pub const UNKNOWN_AFTER: Period = Period::minutes(10);
}
