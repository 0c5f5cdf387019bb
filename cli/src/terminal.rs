//! Printing for people. What a model or a system wrote must not be able to redraw the screen or hide in it.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use remit_server::telemetry::logs::{self, LogFormat};
use remit_types::invisible::{TextRun, text_runs};
use serde::Serialize;

/// Spells out control, invisible and direction-changing characters.
pub(crate) fn visible(text: impl Display) -> String {
    let spell = |run| match run {
        TextRun::Plain(run) | TextRun::RightToLeft(run) => run,
        TextRun::Invisible(control) if control.is_control() => control.escape_debug().to_string(),
        TextRun::Invisible(other) => other.escape_unicode().to_string(),
    };
    text_runs(&text.to_string()).into_iter().map(spell).collect()
}

/// `println!` would panic once the reader has gone.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(serde_json::to_string(value)?)
}

/// Asks on standard error, and returns whether the answer was yes.
pub(crate) fn confirm(question: &str) -> io::Result<bool> {
    eprint!("{question}: ");
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "yes" | "y"))
}

pub(crate) fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Starts the log on standard error, in colour if that is wanted there.
pub(crate) fn start_logging(format: LogFormat) {
    logs::start_logging(format, wants_colour(&io::stderr()));
}

/// "1 tool", "2 tools".
pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Labelled lines, aligned. Every label and line is made [`visible`].
#[derive(Default)]
pub(crate) struct FieldTable(Vec<(String, String)>);

impl FieldTable {
    pub(crate) fn row(&mut self, label: impl Display, line: impl Display) -> &mut Self {
        self.0.push((visible(label), visible(line)));
        self
    }

    /// Only the first line has the label. With no lines, there is no row.
    pub(crate) fn rows(&mut self, label: impl Display, lines: impl IntoIterator<Item: Display>) -> &mut Self {
        let mut label = Some(label.to_string());
        for line in lines {
            self.row(label.take().unwrap_or_default(), line);
        }
        self
    }
}

impl Display for FieldTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let width = self.0.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        let lines: Vec<_> = self.0.iter().map(|(label, line)| format!("  {label:width$}  {line}")).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// A running count on standard error, for work that takes more than a moment.
pub(crate) struct ProgressCounter {
    what: &'static str,
    done: i64,
    shown_at: Instant,
}

impl ProgressCounter {
    pub(crate) fn new(what: &'static str) -> Self {
        Self { what, done: 0, shown_at: Instant::now() }
    }

    pub(crate) fn add(&mut self, more: i64) {
        self.done += more;
        if self.shown_at.elapsed() > Duration::from_secs(2) {
            self.shown_at = Instant::now();
            eprintln!("{} {} so far", self.done, self.what);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_hide_or_redraw_is_spelled_out() {
        assert_eq!(visible("a\u{1b}[2J\r\n\u{202e}b\u{200b}\u{3164}"), r"a\u{1b}[2J\r\n\u{202e}b\u{200b}\u{3164}");
        assert_eq!(visible(r#"Zoë "£40" 返金"#), r#"Zoë "£40" 返金"#);
    }
}
