//! `remit import`.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{ArgGroup, Args, Subcommand};
use remit_config::credentials::SystemCredentials;
use remit_config::secret::Secret;
use remit_config::system::{Backend, ChildSystem, HttpSystem, System};
use remit_connectors::calls::ToolClient;
use remit_connectors::environment::ConnectorContext;
use remit_connectors::mcp::ListedTool;
use remit_server::wiring::from_environment;
use remit_types::limits::{self, OPENAPI_BYTES, defaults};
use remit_types::money::CurrencyScales;
use remit_types::names::SystemName;
use serde_json::json;

use super::global_args::GlobalArgs;
use crate::import::drafts_file::DraftsFile;
use crate::import::selection::{Prefix, Selection};
use crate::import::{mcp, openapi};
use crate::terminal::count;

#[derive(Debug, Subcommand)]
pub(super) enum ImportCommand {
    /// Draft a tool for each that an MCP server lists, pinned to its schema
    #[command(group = ArgGroup::new("server").required(true))]
    #[command(override_usage = "remit import mcp [OPTIONS] <SYSTEM> (--url <URL> | -- <COMMAND>...)")]
    Mcp {
        /// The server's name under `systems`
        system: SystemName,
        /// Where it listens
        #[arg(long, group = "server")]
        url: Option<String>,
        /// The environment variable that holds its token
        #[arg(long, value_name = "NAME", conflicts_with = "command")]
        bearer: Option<String>,
        /// A variable to pass on to the program, beside PATH and HOME
        #[arg(long, value_name = "NAME", conflicts_with = "url")]
        env: Vec<String>,
        #[command(flatten)]
        selection: SelectionArgs,
        /// The program to run, and its arguments
        #[arg(last = true, group = "server")]
        command: Vec<String>,
    },
    /// Draft a tool for each operation of an OpenAPI 3 description
    Openapi {
        /// The API's name under `systems`
        system: SystemName,
        /// The description, in JSON or YAML
        file: PathBuf,
        #[command(flatten)]
        selection: SelectionArgs,
    },
}

#[derive(Debug, Args)]
pub(super) struct SelectionArgs {
    /// Draft only those with this name, tag, path or "METHOD /path". `*` stands for any text
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    only: Vec<String>,
    /// Put this before each tool's name, such as `shop_`
    #[arg(long, value_name = "TEXT")]
    prefix: Option<Prefix>,
}

impl From<SelectionArgs> for Selection {
    fn from(args: SelectionArgs) -> Self {
        Self::new(args.only, args.prefix.unwrap_or_default())
    }
}

impl ImportCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let drafts = match self {
            Self::Mcp { system, url, bearer, env, selection, command } => {
                let (backend, settings) = match url {
                    Some(url) => remote_server(url, bearer),
                    None => child_server(command, env),
                };
                let listed = list_tools(&system, backend).await?;
                mcp::from_mcp(system, &settings, &listed, selection.into())?
            }
            Self::Openapi { system, file, selection } => {
                let read = std::fs::File::open(&file)
                    .and_then(|file| std::io::read_to_string(file.take(OPENAPI_BYTES as u64 + 1)));
                let text = read.with_context(|| format!("cannot read {}, which must be UTF-8 text", file.display()))?;
                ensure!(text.len() <= OPENAPI_BYTES, "a description takes at most {OPENAPI_BYTES} bytes");
                openapi::from_openapi(system, &text, selection.into())
                    .with_context(|| format!("cannot use {}", file.display()))?
            }
        };
        print(&drafts, globals)
    }
}

fn print(drafts: &DraftsFile, globals: &GlobalArgs) -> Result<()> {
    let yaml = drafts.to_yaml()?;
    let tools = drafts.tools.len();
    eprintln!("drafted {}. Save this under tools/, and settle each TODO in those that you grant", count(tools, "tool"));
    if !drafts.left_out.is_empty() {
        eprintln!("{} could not be drafted. The file's first comment says why", count(drafts.left_out.len(), "part"));
    }
    globals.show(&json!({"tools": tools, "left_out": drafts.left_out, "yaml": yaml}), &yaml)
}

/// A server that is run as a program, and its entry for `systems`.
fn child_server(command: Vec<String>, variables: Vec<String>) -> (Backend, serde_json::Value) {
    let usual = ["PATH", "HOME"].into_iter().filter(|name| from_environment(name).is_some()).map(str::to_owned);
    let env: Vec<_> = usual.chain(variables).map(|name| (name.clone(), format!("${{{name}}}"))).collect();
    let settings = json!({"command": command, "env": serde_json::Value::from_iter(env.clone())});
    (Backend::Child(ChildSystem { command, env }), settings)
}

/// A server at an address, and its entry for `systems`.
fn remote_server(address: String, bearer: Option<String>) -> (Backend, serde_json::Value) {
    let settings =
        bearer.as_ref().map_or(json!({"mcp": address}), |name| json!({"mcp": address, "bearer": {"env": name}}));
    let for_calls = SystemCredentials { token: bearer.map(Secret::Env), ..SystemCredentials::default() };
    (Backend::Mcp(HttpSystem { address, for_calls, ..HttpSystem::default() }), settings)
}

async fn list_tools(name: &SystemName, backend: Backend) -> Result<Vec<ListedTool>> {
    let timeout = defaults::SYSTEM_TIMEOUT.max(limits::CHILD_START);
    let calls = ToolClient::connect(
        &[(name.clone(), System { backend, timeout, scales: CurrencyScales::default() })].into(),
        ConnectorContext { environment: &from_environment, identity: None },
    )?;
    calls.list_tools(name).await.map_err(|problem| anyhow!("cannot list the tools of `{name}`: {problem}"))
}
