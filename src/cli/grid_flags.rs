//! The flags that shape a grid of heads.

use anyhow::{Context, Result};
use clap::Args;

use crate::analysis::figures::GridOptions;

#[derive(Args)]
#[command(next_help_heading = "The grid")]
pub struct GridFlags {
    /// Print each cell's value
    #[arg(long)]
    values: bool,
    /// Number all rows from 0, as Zhou et al. do
    #[arg(long)]
    number_rows: bool,
    /// Fix the colour range at plus or minus this
    #[arg(long, value_name = "LIMIT", value_parser = positive)]
    range: Option<f64>,
    /// Lay the layers out from left to right, which makes a low figure
    #[arg(long)]
    wide_grid: bool,
}

fn positive(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| number.is_normal() && *number > 0.0).context("it must be a number above 0")
}

impl GridFlags {
    pub fn options(&self) -> GridOptions {
        GridOptions {
            prints_values: self.values,
            numbers_rows: self.number_rows,
            limit: self.range,
            is_wide: self.wide_grid,
        }
    }
}
