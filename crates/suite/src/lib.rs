//! Input patterns, the oracle and the tests that every back end passes.

pub mod oracle;
pub mod patterns;
pub mod permutation;
