//! `remit receipts prove`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use remit_evidence::audit::Audit;
use remit_evidence::audit::prover::SeriesFinder;
use remit_evidence::export::ArchiveHeader;
use remit_types::names::ActionId;
use serde::Deserialize;

use super::log_args::LogArgs;
use super::verify::{last_path, read_lines};
use crate::commands::global_args::GlobalArgs;
use crate::error::UsageError;
use crate::terminal;

#[derive(Debug, Args)]
pub(in crate::commands) struct ProveArgs {
    /// The action's id
    action: ActionId,
    /// Prove it offline, from this archive or export. Repeat it for the later ones that --checkpoint covers
    #[arg(long = "archive", value_name = "FILE")]
    archives: Vec<PathBuf>,
    #[command(flatten)]
    log: LogArgs,
}

#[derive(Deserialize)]
struct SignedLine {
    signature: String,
}

impl ProveArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let proof =
            if self.archives.is_empty() { self.ask_executor(globals).await? } else { self.read_archives(globals)? };
        Ok(terminal::print(proof.join("\n"))?)
    }

    async fn ask_executor(&self, globals: &GlobalArgs) -> Result<Vec<String>> {
        let action = &self.action;
        let (size, kept) = self.log.chosen_checkpoint(globals)?.unzip();
        let client = self.log.connection.client(globals).await?;
        let latest = client.receipts_of(action).await?.pop().unwrap_or_default();
        let proof = client.prove_at(action, size, kept).await?;
        if let Some(ArchiveHeader { until, .. }) = proof.first().and_then(|line| ArchiveHeader::from_line(line)) {
            eprintln!("warning: the receipts up to {until} have been archived, and earlier steps may be among them");
        }
        let SignedLine { signature } = serde_json::from_str(&latest)?;
        if !proof.iter().any(|line| line.contains(&signature)) {
            eprintln!(
                "warning: {action} has later receipts than that checkpoint covers. Use a later one to prove them"
            );
        }
        Ok(proof)
    }

    fn read_archives(&self, globals: &GlobalArgs) -> Result<Vec<String>> {
        let Self { action, archives, log } = self;
        let twice = "an archive is read twice, so it cannot come from standard input. Name its file";
        ensure!(archives.iter().all(|path| path != "-"), UsageError(twice.to_owned()));
        let keyring = log.connection.keyring(globals)?;

        let mut finder = SeriesFinder::of(action.clone());
        read_lines(archives, "receipts searched", |text| finder.read_line(text))?;
        let (size, checkpoint) = match log.chosen_checkpoint(globals)? {
            Some(kept) => kept,
            None => {
                let cut_short = || format!("{} does not end with a checkpoint of this deployment", last_path(archives));
                let last = keyring.read_checkpoints(finder.last_line()).with_context(cut_short)?.pop();
                (last.with_context(cut_short)?.size, finder.last_line().to_owned())
            }
        };
        let not_here = || format!("no receipt of {action} is there. Find its archive with `grep -l {action} FILE...`");
        let mut prover = finder.prover(size).with_context(not_here)?;
        read_lines(archives, "receipts hashed", |text| prover.read_line(text))?;

        let unproved = || format!("cannot prove {action} from those files");
        let mut proof = prover.finish().with_context(unproved)?;
        ensure!(!proof.is_empty(), "that checkpoint is older than {action}. Use a later one");
        proof.push(checkpoint);
        let mut audit = Audit::of_excerpt(&keyring);
        proof.iter().try_for_each(|line| audit.check_line(line)).with_context(unproved)?;
        audit.finish().with_context(unproved)?;
        eprintln!("note: this has only the receipts in those files. An earlier or later step may be in another");
        Ok(proof)
    }
}
