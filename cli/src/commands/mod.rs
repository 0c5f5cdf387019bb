//! The command line. Each command is a module with its arguments and a `run`.

mod action;
mod analysis;
mod approvals;
mod budget;
mod check;
mod connection;
mod dev;
mod doctor;
mod explain;
mod global_args;
mod import;
mod init;
mod input_args;
mod keys;
mod login;
mod mcp;
mod migrate;
mod pack;
mod receipts;
mod restore;
mod reviews;
mod serve;
mod service_args;
mod stop;
mod task;
mod test;
mod token;
mod workload_api;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::global_args::GlobalArgs;
use crate::{demo, terminal};

/// Bounds what an AI agent can do, even when its model is fully compromised.
#[derive(Debug, Parser)]
#[command(name = "remit", version, after_help = "To see it work, run `remit demo`.")]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    #[command(flatten)]
    pub(crate) globals: GlobalArgs,
}

#[derive(Debug, Subcommand)]
enum CliCommand {
    /// Watch a compromised agent run into its limits. Needs no files or network
    Demo {
        /// Then leave it running, with an action waiting in the console
        #[arg(long)]
        console: bool,
    },
    /// Write a starter bundle
    Init(init::InitArgs),
    /// Draft tools from an MCP server or an OpenAPI description
    #[command(subcommand)]
    Import(import::ImportCommand),
    /// Report every error in a bundle
    Check(check::CheckArgs),
    /// Play a bundle's scenarios, with no system running
    Test(test::TestArgs),
    /// State the most that a fully compromised model can do under a profile
    BlastRadius(analysis::blast_radius::BlastRadiusArgs),
    /// Play that model against the real services, and hold what it achieves against the bound
    Drill(analysis::drill::DrillArgs),
    /// Say what authority a change to a bundle adds or removes
    Diff(analysis::diff::DiffArgs),
    /// Compare what is granted with what receipts show was used
    Unused(analysis::unused::UnusedArgs),
    /// List every tool, and what no grant uses
    Inventory(analysis::inventory::InventoryArgs),
    /// See which recorded outcomes a candidate bundle would change
    Replay(analysis::replay::ReplayArgs),
    /// Judge mirrored calls under a candidate bundle, with no effect
    Shadow(analysis::shadow::ShadowArgs),
    /// Choose the least authority that will do a job, and draft its grant
    Advise(analysis::advise::AdviseArgs),
    /// Write JSON Schemas of a bundle's files, for editors
    Schema(init::SchemaArgs),
    /// Run every service in one process, on loopback
    Dev(dev::DevArgs),
    /// Serve a task's tools to an MCP client, over stdio
    Mcp(mcp::McpArgs),
    /// Print a bearer token for calls over HTTP
    Token(token::TokenArgs),
    /// With `remit dev`: give another program a SPIFFE identity, over a Unix socket
    WorkloadApi(workload_api::WorkloadApiArgs),
    /// With `remit dev`: print a link that opens the console once, as somebody under `people`
    Link,
    /// Log in through the console, so that --login acts as you
    Login(login::LoginArgs),
    /// Forget that login
    Logout,
    /// Open, list, show, release or end a task
    #[command(subcommand)]
    Task(task::TaskCommand),
    /// Propose one call of a tool, as an agent
    Propose(action::ProposeArgs),
    /// Follow an action as an agent, or list and resolve them as an operator
    #[command(subcommand)]
    Action(action::ActionCommand),
    /// See what waits for you, and vote
    #[command(subcommand)]
    Approvals(approvals::ApprovalsCommand),
    /// Show the rule that decided an action, and the values compared
    Explain(explain::ExplainArgs),
    /// Stop a tool, profile, workload or tenant at once, with no deploy
    #[command(subcommand)]
    Stop(stop::StopCommand),
    /// Show or replenish a budget
    #[command(subcommand)]
    Budget(budget::BudgetCommand),
    /// See and close what needs a second person: redress, broken glass and late successes
    #[command(subcommand)]
    Reviews(reviews::ReviewsCommand),
    /// Deal with a ledger that was restored from a backup
    #[command(subcommand)]
    Restore(restore::RestoreCommand),
    /// Export, prove, verify, erase or archive the signed log's receipts
    #[command(subcommand)]
    Receipts(receipts::ReceiptsCommand),
    /// Run one service, under its own identity and key
    Serve(serve::ServeArgs),
    /// Examine all that one service depends on, with the options that it runs with
    Doctor(doctor::DoctorArgs),
    /// Make one JSON file of a bundle, which running services can reload
    Pack(pack::PackArgs),
    /// Make, rotate or publish the services' keys
    #[command(subcommand)]
    Keys(keys::KeysCommand),
    /// Create or update the ledger's tables
    Migrate(migrate::MigrateArgs),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub(crate) async fn run(self) -> Result<ExitCode> {
        let globals = &self.globals;
        match self.command {
            // These choose their own exit codes.
            CliCommand::Check(command) => return command.run(globals),
            CliCommand::Propose(command) => return command.run(globals).await,
            CliCommand::Action(command) => return command.run(globals).await,
            CliCommand::Test(command) => return command.run(globals).await,
            CliCommand::Drill(command) => return command.run(globals).await,
            CliCommand::Diff(command) => return command.run(globals),
            CliCommand::Replay(command) => return command.run(globals).await,
            CliCommand::Doctor(command) => return command.run(globals).await,

            CliCommand::Pack(command) => command.run()?,
            CliCommand::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "remit", &mut script);
                terminal::print(String::from_utf8(script)?)?;
            }
            CliCommand::BlastRadius(command) => command.run(globals).await?,
            CliCommand::Unused(command) => command.run(globals)?,
            CliCommand::Inventory(command) => command.run(globals)?,
            CliCommand::Shadow(command) => command.run().await?,
            CliCommand::Advise(command) => command.run(globals)?,
            CliCommand::Init(command) => command.run(globals)?,
            CliCommand::Schema(command) => command.run(globals)?,
            CliCommand::Demo { console } => demo::run(console).await?,
            CliCommand::Link => login::link(globals)?,
            CliCommand::Login(command) => command.run(globals).await?,
            CliCommand::Logout => login::logout(globals)?,
            CliCommand::Dev(command) => command.run(globals).await?,
            CliCommand::Mcp(command) => command.run(globals).await?,
            CliCommand::Token(command) => command.run(globals).await?,
            CliCommand::WorkloadApi(command) => command.run(globals).await?,
            CliCommand::Import(command) => command.run(globals).await?,
            CliCommand::Task(command) => command.run(globals).await?,
            CliCommand::Approvals(command) => command.run(globals).await?,
            CliCommand::Explain(command) => command.run(globals).await?,
            CliCommand::Stop(command) => command.run(globals).await?,
            CliCommand::Budget(command) => command.run(globals).await?,
            CliCommand::Reviews(command) => command.run(globals).await?,
            CliCommand::Restore(command) => command.run(globals).await?,
            CliCommand::Receipts(command) => command.run(globals).await?,
            CliCommand::Serve(command) => command.run().await?,
            CliCommand::Keys(command) => command.run(globals)?,
            CliCommand::Migrate(command) => command.run(globals).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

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
                let words = format!("{words}{}", own.get_name());
                let about = format!("| {} |", own.get_about().unwrap());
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
