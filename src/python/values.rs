//! What a command prints and makes, as Python's values.

use std::path::PathBuf;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use serde_json::Value as Json;

use super::errors;
use super::figure::Figure;
use crate::cli::console::{Printed, Product, WriteResults};
use crate::cli::record::{Array, Record, Value};
use crate::plot::Paper;

/// Its kind, its name if it has one, and the value.
pub type Item<'py> = (&'static str, String, Bound<'py, PyAny>);

/// The results of a sweep, which the window can open.
#[pyclass(frozen, module = "headscope._native")]
pub struct Results(WriteResults);

#[pymethods]
impl Results {
    fn write(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        py.detach(|| self.0(&folder)).map_err(errors::of_work)
    }
}

pub fn of_printed(py: Python<'_>, printed: Printed) -> PyResult<Item<'_>> {
    let (kind, value) = match printed {
        Printed::Line(line) => ("line", line.into_bound_py_any(py)?),
        Printed::Text(text) => ("text", text.into_bound_py_any(py)?),
        Printed::Json(json) => ("json", json.into_bound_py_any(py)?),
        Printed::Record(record) => ("record", of_record(py, record)?),
    };
    Ok((kind, String::new(), value))
}

pub fn of_product(py: Python<'_>, product: Product, paper: Paper) -> PyResult<Item<'_>> {
    Ok(match product {
        Product::Figure { name, figure } => ("figure", name, Figure { figure, paper }.into_bound_py_any(py)?),
        Product::Summary { name, json } => ("json", name, json.into_bound_py_any(py)?),
        Product::Results(write) => ("results", String::new(), Results(write).into_bound_py_any(py)?),
    })
}

fn of_record(py: Python<'_>, Record(fields): Record) -> PyResult<Bound<'_, PyAny>> {
    let dict = PyDict::new(py);
    for (name, value) in fields {
        let value = match value {
            Value::Plain(json) => of_json(py, &json)?,
            // NumPy takes the numbers over, without a copy.
            Value::Array(Array { shape, numbers }) => PyArray1::from_vec(py, numbers).reshape(shape)?.into_any(),
            Value::Record(record) => of_record(py, record)?,
        };
        dict.set_item(name, value)?;
    }
    Ok(dict.into_any())
}

fn of_json<'py>(py: Python<'py>, json: &Json) -> PyResult<Bound<'py, PyAny>> {
    match json {
        Json::Null => Ok(py.None().into_bound(py)),
        Json::Bool(flag) => flag.into_bound_py_any(py),
        Json::Number(number) if number.is_f64() => number.as_f64().into_bound_py_any(py),
        Json::Number(number) => number.as_i128().into_bound_py_any(py),
        Json::String(text) => text.into_bound_py_any(py),
        Json::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| of_json(py, item)).collect::<PyResult<_>>()?;
            Ok(PyList::new(py, items)?.into_any())
        }
        Json::Object(fields) => {
            let dict = PyDict::new(py);
            fields.iter().try_for_each(|(name, value)| dict.set_item(name, of_json(py, value)?))?;
            Ok(dict.into_any())
        }
    }
}
