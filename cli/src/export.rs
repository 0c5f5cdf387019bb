//! Reads what `remit receipts export` printed, a line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use remit_contract::limits;
use remit_evidence::{Archived, Payload, Receipt};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
struct Line {
    receipt: Option<Receipt>,
    payload: Option<Payload>,
    #[serde(default)]
    continued: bool,
    inclusion: Option<IgnoredAny>,
    #[expect(dead_code, reason = "it tells an export from any other JSON")]
    signature: IgnoredAny,
}

pub(crate) struct Entry {
    pub(crate) receipt: Receipt,
    pub(crate) payload: Option<Payload>,
    /// It is known that no later receipt is of the same task tree.
    pub(crate) is_last: bool,
}

/// `-` is standard input.
pub(crate) fn open(path: &Path) -> Result<Box<dyn BufRead>> {
    if path == "-" {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?)))
}

/// Those that are not blank, each with its number.
pub(crate) fn lines(path: &Path) -> Result<impl Iterator<Item = Result<(u64, String)>>> {
    let (mut file, most) = (open(path)?, limits::INTERNAL_MESSAGE_BYTES);
    let mut read = move |number: u64| {
        let (mut line, unreadable) =
            (String::new(), || format!("cannot read {}, which must be UTF-8 text", path.display()));
        let length = file.by_ref().take(most as u64).read_line(&mut line).with_context(unreadable)?;
        ensure!(length < most, "{}:{number} is longer than any receipt", path.display());
        Ok((length > 0).then(|| (number, line.trim_start_matches('\u{feff}').trim().to_owned())))
    };
    Ok((1..)
        .map_while(move |number| read(number).transpose())
        .filter(|line| !line.as_ref().is_ok_and(|it| it.1.is_empty())))
}

/// Checks no signature.
pub(crate) fn entries(path: &Path) -> Result<impl Iterator<Item = Result<Entry>>> {
    let (mut lines, mut is_whole) = (lines(path)?.fuse(), false);
    let mut next = move || {
        for line in lines.by_ref() {
            let (number, text) = line?;
            if let Some(Archived { until, .. }) = Archived::from_line(&text) {
                if !std::mem::take(&mut is_whole) {
                    eprintln!("warning: this leaves out the receipts up to {until}, which have been archived");
                }
                continue;
            }
            let place = || format!("{}:{number} is not from `remit receipts export`", path.display());
            let Line { receipt, payload, continued, inclusion, .. } =
                serde_json::from_str(&text).with_context(place)?;
            is_whole = receipt.is_none();
            if let Some(receipt) = receipt {
                return Ok(Some(Entry { receipt, payload, is_last: !continued && inclusion.is_none() }));
            }
        }
        ensure!(is_whole, "the export is empty or was cut short: it has no checkpoint at its end. Export it again");
        Ok(None)
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}
