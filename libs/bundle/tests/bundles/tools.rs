//! What `remit check` accepts in tools, lookups and profiles, Remit honours.
