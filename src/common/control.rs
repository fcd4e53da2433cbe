//! How a caller pauses or stops work that is under way.

use std::fmt;

use anyhow::Result;

/// Long computations call [`Control::proceed`] between small steps, while they hold no lock.
pub trait Control: Sync {
    /// Blocks while more urgent work runs, and fails with [`Cancelled`] once the result is unwanted.
    fn proceed(&self) -> Result<()>;
}

/// Never pauses and never cancels.
pub struct Uninterrupted;

impl Control for Uninterrupted {
    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cancelled")
    }
}

impl std::error::Error for Cancelled {}
