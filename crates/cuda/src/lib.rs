//! Ordina's CUDA back end. Internal: use the ordina crate.
