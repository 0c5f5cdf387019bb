//! Reads what `remit receipts export` printed, a line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use remit_evidence::export::ArchiveHeader;
use remit_evidence::receipt::{Payload, Receipt};
use remit_simulate::replay::ExportedReceipt;
use remit_types::limits;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// One line of an export. A checkpoint's line has no `receipt`.
#[derive(Deserialize)]
struct RawExportLine {
    receipt: Option<Receipt>,
    payload: Option<Payload>,
    #[serde(default)]
    continued: bool,
    inclusion: Option<IgnoredAny>,
    #[expect(dead_code, reason = "it tells an export from any other JSON")]
    signature: IgnoredAny,
}

/// Opens a file for reading. `-` is standard input.
pub(crate) fn open(path: &Path) -> Result<Box<dyn BufRead>> {
    if path == "-" {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?)))
}

/// The file's lines that are not blank, each with its line number.
pub(crate) fn lines(path: &Path) -> Result<impl Iterator<Item = Result<(u64, String)>>> {
    let mut file = open(path)?;
    let most = limits::INTERNAL_MESSAGE_BYTES;
    let mut read = move |number: u64| {
        let mut line = String::new();
        let unreadable = || format!("cannot read {}, which must be UTF-8 text", path.display());
        let length = file.by_ref().take(most as u64).read_line(&mut line).with_context(unreadable)?;
        ensure!(length < most, "{}:{number} is longer than any receipt", path.display());
        Ok((length > 0).then(|| (number, line.trim_start_matches('\u{feff}').trim().to_owned())))
    };
    Ok((1..)
        .map_while(move |number| read(number).transpose())
        .filter(|line| !line.as_ref().is_ok_and(|(_, text)| text.is_empty())))
}

/// The receipts of an export, in order. It checks no signature, but ends with an error if the export was cut short.
pub(crate) fn receipts(path: &Path) -> Result<impl Iterator<Item = Result<ExportedReceipt>>> {
    let mut lines = lines(path)?.fuse();
    let mut ends_with_checkpoint = false;
    let mut next = move || {
        for line in lines.by_ref() {
            let (number, text) = line?;
            if let Some(ArchiveHeader { until, .. }) = ArchiveHeader::from_line(&text) {
                // After a checkpoint, the archived receipts are the ones that have just been read.
                if !ends_with_checkpoint {
                    eprintln!("warning: this leaves out the receipts up to {until}, which have been archived");
                }
                ends_with_checkpoint = false;
                continue;
            }
            let place = || format!("{}:{number} is not from `remit receipts export`", path.display());
            let RawExportLine { receipt, payload, continued, inclusion, .. } =
                serde_json::from_str(&text).with_context(place)?;
            ends_with_checkpoint = receipt.is_none();
            if let Some(receipt) = receipt {
                return Ok(Some(ExportedReceipt { receipt, payload, is_last: !continued && inclusion.is_none() }));
            }
        }
        ensure!(
            ends_with_checkpoint,
            "the export is empty or was cut short: it has no checkpoint at its end. Export it again"
        );
        Ok(None)
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}
