//! Who a command reports to: the terminal, or a program that has called it.

use std::io::{BufWriter, Write};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use indicatif::ProgressBar;

use super::record::Record;
use crate::common::control::Control;
use crate::plot::Figure;

/// What a command prints.
pub enum Printed {
    /// What one row of the corpus gives.
    Line(String),
    /// Whole lines, each with its end.
    Text(String),
    Json(String),
    Record(Record),
}

/// What a command writes into `--out`, for a caller that has no need of files. A name may start with a subfolder.
#[cfg_attr(not(feature = "python"), allow(dead_code, reason = "only Python keeps products"))]
pub enum Product {
    Figure {
        name: String,
        figure: Arc<Figure>,
    },
    Summary {
        name: String,
        json: String,
    },
    /// Writes the file that the window opens into the folder that it is given.
    Results(WriteResults),
}

pub type WriteResults = Box<dyn Fn(&Path) -> Result<()> + Send + Sync>;

/// It is also the [`Control`] by which a command learns that it should stop.
pub trait Audience: Control + Send {
    fn print(&self, printed: Printed) -> Result<()>;

    /// Whether it wants every [`Product`], even without `--out`.
    fn keeps_products(&self) -> bool {
        false
    }

    fn keep(&self, _: Product) {}

    /// A new bar, which draws itself on standard error unless it is told otherwise.
    fn watch(&self, _: &ProgressBar) {}
}

#[derive(Clone)]
pub struct Console(pub Arc<dyn Audience>);

impl Default for Console {
    fn default() -> Self {
        Self(Arc::new(Terminal))
    }
}

impl Deref for Console {
    type Target = dyn Audience;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Control for Console {
    fn proceed(&self) -> Result<()> {
        self.0.proceed()
    }
}

impl Console {
    pub fn print_report(&self, report: &impl serde::Serialize) -> Result<()> {
        self.print(Printed::Json(serde_json::to_string_pretty(report)?))
    }
}

struct Terminal;

/// Ctrl-C ends the whole process.
impl Control for Terminal {
    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

impl Audience for Terminal {
    /// Unlike `println!`, this does not panic on a closed pipe.
    fn print(&self, printed: Printed) -> Result<()> {
        let mut out = BufWriter::new(std::io::stdout().lock());
        match printed {
            Printed::Line(line) => writeln!(out, "{}", line.replace(['\n', '\r'], " "))?,
            Printed::Text(text) => write!(out, "{text}")?,
            Printed::Json(json) => writeln!(out, "{json}")?,
            Printed::Record(record) => {
                serde_json::to_writer(&mut out, &record)?;
                writeln!(out)?;
            }
        }
        Ok(out.flush()?)
    }
}
