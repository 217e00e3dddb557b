//! Ordina's CPU back end. Internal: use the ordina crate.
