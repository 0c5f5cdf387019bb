//! What a measure found, as a table or as JSON.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::figures::Figures;
use crate::statistics::median;

#[derive(Default, Serialize)]
pub(crate) struct BenchReport {
    pub(crate) rows: Vec<ReportRow>,
    pub(crate) ratios: Vec<Ratio>,
}

/// Every row of a report has the same headings.
#[derive(Serialize)]
pub(crate) struct ReportRow {
    name: String,
    #[serde(serialize_with = "as_object")]
    figures: Vec<(&'static str, f64)>,
    note: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rounds: Vec<Figures>,
}

#[derive(Serialize)]
pub(crate) struct Ratio {
    name: String,
    median: f64,
    rounds: Vec<f64>,
}

impl ReportRow {
    pub(crate) fn new(name: impl ToString, figures: impl IntoIterator<Item = (&'static str, f64)>) -> Self {
        Self { name: name.to_string(), figures: figures.into_iter().collect(), note: String::new(), rounds: Vec::new() }
    }

    /// Adds a line under the table.
    pub(crate) fn with_note(self, note: String) -> Self {
        Self { note, ..self }
    }

    /// Adds what the figures are the medians of. Only JSON shows it.
    pub(crate) fn with_rounds(self, rounds: Vec<Figures>) -> Self {
        Self { rounds, ..self }
    }
}

impl Ratio {
    pub(crate) fn new(name: String, rounds: Vec<f64>) -> Self {
        Self { name, median: median(rounds.iter().copied()), rounds }
    }
}

impl fmt::Display for BenchReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name_width = self.rows.iter().map(|row| row.name.len()).max().unwrap_or_default();
        let width_under = |heading: &str| heading.len().max(7);
        write!(out, "  {:name_width$}", "")?;
        for (heading, _) in self.rows.iter().take(1).flat_map(|row| &row.figures) {
            write!(out, "  {heading:>0$}", width_under(heading))?;
        }
        writeln!(out)?;
        for row in &self.rows {
            write!(out, "  {:name_width$}", row.name)?;
            for (heading, value) in &row.figures {
                let decimals = if *value < 100.0 { 2 } else { 0 };
                write!(out, "  {value:>0$.decimals$}", width_under(heading))?;
            }
            writeln!(out)?;
        }
        for row in self.rows.iter().filter(|row| !row.note.is_empty()) {
            writeln!(out, "    {}: {}", row.name, row.note)?;
        }
        self.ratios.iter().try_for_each(|ratio| writeln!(out, "  => {ratio}"))
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {:.2}", self.name, self.median)?;
        if self.rounds.len() > 1 {
            let least = self.rounds.iter().copied().fold(f64::INFINITY, f64::min);
            let most = self.rounds.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            write!(out, " ({least:.2} to {most:.2})")?;
        }
        Ok(())
    }
}

fn as_object<S: Serializer>(figures: &[(&'static str, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(figures.iter().copied())
}
