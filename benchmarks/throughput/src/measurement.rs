//! The names of the measures, as the command line takes them.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Measurement {
    /// Writes, with many callers
    Writes,
    /// Writes, with one caller
    Latency,
    /// Round trips to the database for a write, with one caller
    RoundTrips,
    /// Writes by many callers on one shared budget, 1 ms and 5 ms from the database
    SharedBudget,
    /// One tenant's writes, 5 ms from the database, beside 250 callers of another on one budget or one task
    Crowd,
    /// Write-ahead log and stored bytes for a write
    Storage,
    /// Whole tasks, with 50 tools and Cedar: open, list the tools, three reads, a write, complete
    Realistic,
    /// Writes with 256 tools in the profile, and with 5
    ManyTools,
    /// Writes to an MCP server that lists 500 tools, and 5
    McpTools,
    /// Peak MB of each service, for one reply of 15 MB in small rows
    LargeReply,
    /// Peak MB of each service, for 250 writes of 240 KB at once
    LargeWrites,
    /// Peak MB of each service, for storing, exporting and listing results of 4 MB
    LargeResults,
    /// Reads, denials, writes on one budget and writes on SQLite, with many callers
    OtherWork,
    /// Writes, offered at ten times the rate that many callers reach
    Overload,
    /// Writes on a ledger that holds many tasks, and on a new one
    FullLedger,
}

impl Measurement {
    /// Whether it repeats named runs. The others count bytes, which vary little, and are taken once.
    pub(crate) fn has_rounds(self) -> bool {
        !matches!(self, Self::Storage | Self::LargeReply | Self::LargeWrites | Self::LargeResults)
    }

    /// Its line in `--help`.
    pub(crate) fn description(self) -> String {
        self.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string)).unwrap_or_default()
    }
}
