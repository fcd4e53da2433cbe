//! A figure or a table, for `headscope.Figure` to wrap.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::anyhow;
use clap::ValueEnum;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::errors;
use crate::plot::export::{self, FontWarning, Page};
use crate::plot::{self, Cell, Format, Paper, Width};

#[pyclass(frozen, module = "headscope._native")]
pub struct Figure {
    pub figure: Arc<plot::Figure>,
    /// As the command's flags chose it.
    pub paper: Paper,
}

#[pymethods]
impl Figure {
    #[getter]
    fn title(&self) -> &str {
        &self.figure.title
    }

    #[getter]
    fn note(&self) -> &str {
        &self.figure.note
    }

    #[getter]
    fn provenance(&self) -> Vec<(&'static str, String)> {
        self.figure.provenance.fields()
    }

    #[getter]
    fn is_picture(&self) -> bool {
        self.figure.formats().contains(&Format::Png)
    }

    /// The columns of its CSV, by name.
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (names, rows) = self.figure.sheet().into_rows();
        let columns = Vec::from_iter(names.iter().map(|_| PyList::empty(py)));
        for row in rows {
            py.check_signals()?;
            columns.iter().zip(row).try_for_each(|(column, cell)| column.append(of_cell(py, cell)?))?;
        }
        let by_name = PyDict::new(py);
        names.into_iter().zip(columns).try_for_each(|(name, column)| by_name.set_item(name, column))?;
        Ok(by_name)
    }

    fn png(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let mut png = Vec::new();
        py.detach(|| Page::new(&self.figure, self.paper).write(Format::Png, &mut png)).map_err(errors::of_work)?;
        Ok(png)
    }

    #[pyo3(signature = (path, width, is_bare))]
    fn save(&self, py: Python<'_>, path: PathBuf, width: Option<&str>, is_bare: Option<bool>) -> PyResult<FontWarning> {
        let save = || {
            let named = |name| Width::from_str(name, false).map_err(|_| anyhow!("there is no width {name}"));
            let width = width.map(named).transpose()?.unwrap_or(self.paper.width);
            export::save(&self.figure, Paper { width, is_bare: is_bare.unwrap_or(self.paper.is_bare) }, &path)
        };
        py.detach(save).map_err(errors::of_work)
    }
}

/// What a CSV leaves empty is `None`.
fn of_cell<'py>(py: Python<'py>, cell: Cell<'_>) -> PyResult<Bound<'py, PyAny>> {
    match cell {
        Cell::Text(text) => text.into_bound_py_any(py),
        Cell::Long(text) => text.into_bound_py_any(py),
        Cell::Count(count) => count.into_bound_py_any(py),
        Cell::Number(number) if number.is_finite() => number.into_bound_py_any(py),
        Cell::Single(number) => number.into_bound_py_any(py),
        Cell::Flag(flag) => flag.into_bound_py_any(py),
        Cell::Number(_) | Cell::Blank => Ok(py.None().into_bound(py)),
    }
}
