//! Connections that are slow, idle or not to be trusted.
