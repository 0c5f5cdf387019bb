use std::time::{Duration, Instant};

/// A running count on standard error, for work that takes more than a moment.
pub struct ProgressCounter {
    what: &'static str,
    done: i64,
    shown_at: Instant,
}

impl ProgressCounter {
    pub fn new(what: &'static str) -> Self {
        Self { what, done: 0, shown_at: Instant::now() }
    }

    pub fn add(&mut self, more: i64) {
        self.done += more;
        if self.shown_at.elapsed() > Duration::from_secs(2) {
            self.shown_at = Instant::now();
            eprintln!("{} {} so far", self.done, self.what);
        }
    }
}
