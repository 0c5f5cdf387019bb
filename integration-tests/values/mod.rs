//! Ordinary bundles and calls that must not get past what a reviewer was told.
