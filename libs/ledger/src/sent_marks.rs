//! The last actions that an executor has sent, in a file beside its checkpoints.
//!
//! A checkpoint comes a second after an action at best. A mark is written before the action is sent. It is not
//! flushed, so it costs microseconds and outlives the process, though not always the machine.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use remit_types::names::ActionId;
use tokio::time::timeout;

const EXTENSION: &str = "sent";
/// A file that has not changed for so long is taken for that of an executor that is gone.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);
/// Far less, so that an idle executor whose file has been removed makes it again.
const REOPEN_AFTER: Duration = Duration::from_secs(60);
/// How long reading or writing the folder may take. It is short because an action waits for it, and must still be sent
/// in time.
const IO_TIMEOUT: Duration = Duration::from_millis(500);

/// Says that an action was reserved, and was about to be sent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SentMark {
    pub(crate) era: i64,
    /// Of the log before the action was reserved, so the receipt of its outcome comes after that many.
    pub(crate) size: i64,
    pub(crate) action: ActionId,
}

/// This process's own file. Each line is an era, a size and an action.
#[derive(Debug)]
pub(crate) struct SentMarksFile {
    folder: PathBuf,
    next_number: AtomicU64,
    writer: Arc<Mutex<Writer>>,
}

/// The text of a file, numbered so that an older one never replaces a newer.
pub(crate) struct NumberedText {
    number: u64,
    text: String,
}

#[derive(Debug)]
struct Writer {
    path: PathBuf,
    file: File,
    opened_at: Instant,
    number: u64,
    length: usize,
}

impl SentMarksFile {
    /// Also gives the marks of every executor that has used the folder, and takes over those of the ones that are gone.
    pub(crate) fn open(folder: &Path) -> io::Result<(Self, BTreeSet<SentMark>)> {
        let others = files_in(folder)?;
        let marks = Self::read_all(folder)?;
        let suffix = format!(".{EXTENSION}");
        let (file, path) = tempfile::Builder::new().prefix("executor-").suffix(&suffix).tempfile_in(folder)?.keep()?;
        let mut writer = Writer { path, file, opened_at: Instant::now(), number: 0, length: 0 };
        writer.write(NumberedText { number: 0, text: text_of(&marks) })?;
        for other in others {
            let age = other.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > ABANDONED_AFTER) {
                // Another replica may have removed it first.
                drop(fs::remove_file(other));
            }
        }
        let writer = Arc::new(Mutex::new(writer));
        Ok((Self { folder: folder.to_owned(), next_number: AtomicU64::new(1), writer }, marks))
    }

    /// It passes over a line that the loss of a machine has torn.
    pub(crate) fn read_all(folder: &Path) -> io::Result<BTreeSet<SentMark>> {
        let mut marks = BTreeSet::new();
        for path in files_in(folder)? {
            let bytes = match fs::read(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                bytes => bytes?,
            };
            marks.extend(String::from_utf8_lossy(&bytes).lines().filter_map(parse));
        }
        Ok(marks)
    }

    /// Gives the file's next text. Call it in the order in which the marks changed.
    pub(crate) fn render(&self, marks: &BTreeSet<SentMark>) -> NumberedText {
        NumberedText { number: self.next_number.fetch_add(1, Ordering::Relaxed), text: text_of(marks) }
    }

    pub(crate) async fn save(&self, contents: NumberedText) {
        let writer = self.writer.clone();
        run_with_timeout(move || writer.lock().unwrap_or_else(PoisonError::into_inner).write(contents)).await;
    }

    /// The marks of every executor that uses the folder.
    pub(crate) async fn read_folder(&self) -> Option<BTreeSet<SentMark>> {
        let folder = self.folder.clone();
        run_with_timeout(move || Self::read_all(&folder)).await
    }
}

/// A failure raises an alert and stops nothing, since the process still has its own marks in memory.
async fn run_with_timeout<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Option<T> {
    let done = async { timeout(IO_TIMEOUT, tokio::task::spawn_blocking(work)).await?? };
    let alert = |error: &io::Error| {
        tracing::error!(alert = "checkpoint_not_kept", %error, "cannot use the folder, so a lost action might go unnoticed");
    };
    done.await.inspect_err(alert).ok()
}

impl Writer {
    fn write(&mut self, NumberedText { number, text }: NumberedText) -> io::Result<()> {
        if number < self.number {
            return Ok(());
        }
        if self.opened_at.elapsed() > REOPEN_AFTER {
            self.file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
            self.opened_at = Instant::now();
        }
        // Padded over what was there, so that the file is whole after one write.
        self.length = self.length.max(text.len());
        self.number = number;
        let mut bytes = text.into_bytes();
        bytes.resize(self.length, b'\n');
        self.file.write_all_at(&bytes, 0)
    }
}

fn text_of(marks: &BTreeSet<SentMark>) -> String {
    marks.iter().map(|mark| format!("{} {} {}\n", mark.era, mark.size, mark.action)).collect()
}

fn parse(line: &str) -> Option<SentMark> {
    let (era, rest) = line.split_once(' ')?;
    let (size, action) = rest.split_once(' ')?;
    Some(SentMark { era: era.parse().ok()?, size: size.parse().ok()?, action: action.parse().ok()? })
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    Ok(paths)
}
