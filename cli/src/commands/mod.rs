//! The command line. Each command is a module with its arguments and a `run`.

mod action;
mod approvals;
mod budget;
mod check;
mod connection;
mod dev;
mod doctor;
mod explain;
mod import;
mod init;
mod keys;
mod login;
mod mcp;
mod migrate;
mod pack;
mod receipts;
mod restore;
mod review;
mod reviews;
mod serve;
mod service_options;
mod stop;
mod task;
mod test;
mod token;
mod workload_api;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
pub(crate) use approvals::describe as describe_waiting;
use clap::{Args, CommandFactory, Parser, Subcommand};
use remit_evidence::Keyring;
use serde::Serialize;

use crate::keys::{keyring_path, read_keyring};
use crate::{demo, terminal};

/// Bounds what an AI agent can do, even when its model is fully compromised.
#[derive(Debug, Parser)]
#[command(name = "remit", version, after_help = "To see it work, run `remit demo`.")]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pub(crate) globals: Globals,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Globals {
    /// Print one JSON object, for programs
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The state folder of `remit dev`. The default is .remit
    #[arg(long, global = true, value_name = "DIR", env = "REMIT_STATE")]
    state: Option<PathBuf>,
    /// On one machine only: act as this workload or person
    #[arg(long = "as", global = true, value_name = "NAME")]
    acting_as: Option<String>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Watch a compromised agent run into its limits. Needs no files or network
    Demo {
        /// Then leave it running, with an action waiting in the console
        #[arg(long)]
        console: bool,
    },
    /// Write a starter bundle
    Init(init::Init),
    /// Draft tools from an MCP server or an OpenAPI description
    #[command(subcommand)]
    Import(import::Import),
    /// Report every fault in a bundle
    Check(check::Check),
    /// Play a bundle's scenarios, with no system running
    Test(test::Test),
    /// State the most that a fully compromised model can do under a profile
    BlastRadius(review::blast_radius::BlastRadius),
    /// Play that model against the real services, and hold what it achieves against the bound
    Drill(review::drill::Drill),
    /// Say what authority a change to a bundle adds or removes
    Diff(review::diff::Diff),
    /// Compare what is granted with what receipts show was used
    Unused(review::unused::Unused),
    /// List every tool, and what no grant uses
    Inventory(review::inventory::Inventory),
    /// See which recorded outcomes a candidate bundle would change
    Replay(review::trial::Replay),
    /// Judge mirrored calls under a candidate bundle, with no effect
    Shadow(review::trial::Shadow),
    /// Choose the least authority that will do a job, and draft its grant
    Advise(review::advise::Advise),
    /// Write JSON Schemas of a bundle's files, for editors
    Schema(init::Schema),
    /// Run every service in one process, on loopback
    Dev(dev::Dev),
    /// Serve a task's tools to an MCP client, over stdio
    Mcp(mcp::Mcp),
    /// Print a bearer token for calls over HTTP
    Token(token::Token),
    /// With `remit dev`: give another program a SPIFFE identity, over a Unix socket
    WorkloadApi(workload_api::WorkloadApi),
    /// With `remit dev`: print a link that opens the console once, as somebody under `people`
    Link,
    /// Log in through the console, so that --login acts as you
    Login(login::Login),
    /// Forget that login
    Logout,
    /// Open, list, show, release or end a task
    #[command(subcommand)]
    Task(task::Task),
    /// Propose one call of a tool, as an agent
    Propose(action::Propose),
    /// Follow an action as an agent, or list and resolve them as an operator
    #[command(subcommand)]
    Action(action::Action),
    /// See what waits for you, and vote
    #[command(subcommand)]
    Approvals(approvals::Approvals),
    /// Show the rule that decided an action, and the values compared
    Explain(explain::Explain),
    /// Stop a tool, profile, workload or tenant at once, with no deploy
    #[command(subcommand)]
    Stop(stop::Stop),
    /// Show or replenish a budget
    #[command(subcommand)]
    Budget(budget::Budget),
    /// See and close what needs a second person: redress, broken glass and late successes
    #[command(subcommand)]
    Reviews(reviews::Reviews),
    /// Deal with a ledger that was restored from a backup
    #[command(subcommand)]
    Restore(restore::Restore),
    /// Export, prove, verify, erase or archive the signed log's receipts
    #[command(subcommand)]
    Receipts(receipts::Receipts),
    /// Run one service, under its own identity and key
    Serve(serve::Serve),
    /// Examine all that one service depends on, with the options that it runs with
    Doctor(doctor::Doctor),
    /// Make one JSON file of a bundle, which running services can reload
    Pack(pack::Pack),
    /// Make, rotate or publish the services' keys
    #[command(subcommand)]
    Keys(keys::Keys),
    /// Create or update the ledger's tables
    Migrate(migrate::Migrate),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// A wrong call, which exits with 2.
#[derive(Debug)]
pub(crate) struct Usage(String);

impl Cli {
    pub(crate) async fn run(self) -> Result<ExitCode> {
        let globals = &self.globals;
        match self.command {
            Command::Check(command) => return command.run(globals),
            Command::Propose(command) => return command.run(globals).await,
            Command::Action(command) => return command.run(globals).await,
            Command::Test(command) => return command.run(globals).await,
            Command::Drill(command) => return command.run(globals).await,
            Command::Diff(command) => return command.run(globals),
            Command::Replay(command) => return command.run(globals).await,
            Command::Doctor(command) => return command.run(globals).await,
            Command::Pack(command) => command.run()?,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "remit", &mut script);
                terminal::print(String::from_utf8(script)?)?;
            }
            Command::BlastRadius(command) => command.run(globals).await?,
            Command::Unused(command) => command.run(globals)?,
            Command::Inventory(command) => command.run(globals)?,
            Command::Shadow(command) => command.run().await?,
            Command::Advise(command) => command.run(globals)?,
            Command::Init(command) => command.run(globals)?,
            Command::Schema(command) => command.run(globals)?,
            Command::Demo { console } => demo::run(console).await?,
            Command::Link => login::link(globals)?,
            Command::Login(command) => command.run(globals).await?,
            Command::Logout => login::logout(globals)?,
            Command::Dev(command) => command.run(globals).await?,
            Command::Mcp(command) => command.run(globals).await?,
            Command::Token(command) => command.run(globals).await?,
            Command::WorkloadApi(command) => command.run(globals).await?,
            Command::Import(command) => command.run(globals).await?,
            Command::Task(command) => command.run(globals).await?,
            Command::Approvals(command) => command.run(globals).await?,
            Command::Explain(command) => command.run(globals).await?,
            Command::Stop(command) => command.run(globals).await?,
            Command::Budget(command) => command.run(globals).await?,
            Command::Reviews(command) => command.run(globals).await?,
            Command::Restore(command) => command.run(globals).await?,
            Command::Receipts(command) => command.run(globals).await?,
            Command::Serve(command) => command.run().await?,
            Command::Keys(command) => command.run(globals)?,
            Command::Migrate(command) => command.run(globals).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Globals {
    fn state(&self) -> PathBuf {
        self.state.clone().unwrap_or(".remit".into())
    }

    /// Prints `value` for programs, or `text` for people.
    fn show(&self, value: &impl Serialize, text: impl fmt::Display) -> Result<()> {
        Ok(if self.json { terminal::print_json(value) } else { terminal::print(text) }?)
    }

    /// Prints `{name: items}` for programs. For people, each item has a paragraph.
    fn list<T: Serialize>(&self, name: &str, items: &[T], describe: fn(&T) -> String, if_none: &str) -> Result<()> {
        let text = if items.is_empty() {
            if_none.to_owned()
        } else {
            items.iter().map(describe).collect::<Vec<_>>().join("\n\n")
        };
        self.show(&BTreeMap::from([(name, items)]), text)
    }

    /// The one that is named, or else that of `remit dev`.
    fn keyring(&self, named: Option<&Path>) -> Result<Keyring> {
        read_keyring(named.unwrap_or(&keyring_path(&self.state())))
            .context("this needs the keyring. Pass --keyring FILE")
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_arguments_do_not_clash() {
        super::Cli::command().debug_assert();
    }

    #[test]
    fn the_manual_has_every_command() {
        fn require(command: &clap::Command, words: &str) {
            for own in command.get_subcommands() {
                let (words, about) =
                    (format!("{words}{}", own.get_name()), format!("| {} |", own.get_about().unwrap()));
                let is_row = |line: &str| line.starts_with(&format!("| `{words}")) && line.ends_with(&about);
                assert!(
                    own.has_subcommands() || include_str!("../../../docs/commands.md").lines().any(is_row),
                    "{words}"
                );
                require(own, &format!("{words} "));
            }
        }
        require(&super::Cli::command(), "");
    }
}
